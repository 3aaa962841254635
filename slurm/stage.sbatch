#!/bin/bash
# Copies data to each node's own disk, and streams it from there with a rank for each GPU.
#
#     slurm/submit stage DATA [options of shardline run]
#
#SBATCH --job-name=shardline-stage
#SBATCH --nodes=2
#SBATCH --time=01:00:00
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

data=${1:?name the data}
shift

# A later job on the same node finds the copy there, and checks it instead of reading the source.
read -r number _ < <(realpath -- "$data" | cksum)
copy=${SHARDLINE_LOCAL_DISK:-${TMPDIR:-/tmp}}/shardline-$UID-$number
launch "$SHARDLINE" stage "$data" "$copy"
if [[ -e $data/manifest.shl ]]; then
    launch "$SHARDLINE" run "$data" --cache "$copy" "$@" # falls back on the source
else
    launch "$SHARDLINE" run "$copy" "$@"
fi
