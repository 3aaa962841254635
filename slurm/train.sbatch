#!/bin/bash
# Streams a dataset on two nodes of four GPUs, a rank per GPU:
#
#     sbatch slurm/train.sbatch photos.shards [more options of shardline run]
#
# Give sbatch your site's --partition and --account. Set SHARDLINE if the command is not on PATH,
# and SHARDLINE_MPI if `srun --mpi=list` has no pmix. For real training, put your own program in
# place of `shardline run`.
#
#SBATCH --job-name=shardline
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=00:30:00
# Per node, not per task: a rank that sees only its own GPU can lose NCCL's direct transport.
#SBATCH --gpus-per-node=4
set -euo pipefail

data=${1:?usage: sbatch train.sbatch DATA [options of shardline run]}
shift

# The srun of Slurm 22.05 and 23.02 does not inherit --cpus-per-task.
srun --mpi="${SHARDLINE_MPI:-pmix}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    "${SHARDLINE:-shardline}" run "$data" --image train --batch 256 --epochs 3 "$@"
