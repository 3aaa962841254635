#!/bin/bash
# Streams a dataset on nodes without GPUs.
#
#     slurm/submit cpu DATA [options of shardline run]
#
#SBATCH --job-name=shardline-cpu
#SBATCH --nodes=2
#SBATCH --time=00:30:00
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

launch "$SHARDLINE" run --device cpu "$@"
