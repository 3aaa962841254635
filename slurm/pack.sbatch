#!/bin/bash
# Packs on many nodes, and then checks every byte.
#
#     slurm/submit pack SOURCE OUT [options of shardline pack]
#
#SBATCH --job-name=shardline-pack
#SBATCH --nodes=2
#SBATCH --time=02:00:00
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

source=${1:?name the source} out=${2:?name the folder to make}
shift 2

launch "$SHARDLINE" pack "$source" "$out" "$@"
launch "$SHARDLINE" verify "$out"
