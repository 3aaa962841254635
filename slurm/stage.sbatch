#!/bin/bash
# Copies shards to each node's own disk, and streams them from there with a rank for each GPU.
#
#     slurm/submit stage DATA [options of shardline run]
#
#SBATCH --job-name=shardline-stage
#SBATCH --nodes=2
#SBATCH --time=01:00:00
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh" || exit

data=${1:?name the shards}
shift

# A later job on the same node finds the copy there, and checks it instead of reading the source.
copy=${SHARDLINE_LOCAL_DISK:-${TMPDIR:-/tmp}}/shardline-$UID-$(basename -- "$data")
launch "$SHARDLINE" stage "$data" "$copy"
launch "$SHARDLINE" run "$data" --cache "$copy" "$@"
