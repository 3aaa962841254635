# Your site's settings, for all scripts in this folder. The environment overrides each.
# shellcheck shell=bash

: "${SHARDLINE:=shardline}"     # the command
: "${SHARDLINE_PYTHON:=python3}" # with torch and shardline, for torchrun.sbatch
: "${SHARDLINE_MPI:=pmix}"      # one of `srun --mpi=list`
: "${SHARDLINE_ACCOUNT:=}"      # empty for the default, as are the partitions
: "${SHARDLINE_GPU_PARTITION:=}"
: "${SHARDLINE_CPU_PARTITION:=}"
: "${SHARDLINE_GPUS_PER_NODE:=4}" # a rank for each
: "${SHARDLINE_CPU_RANKS_PER_NODE:=2}"
: "${SHARDLINE_CPUS_PER_RANK:=8}"
: "${SHARDLINE_LOCAL_DISK:=}" # a folder on each node's own disk; empty for the job's TMPDIR, or /tmp

# Runs at the start of every job. Put your `module load` lines here.
prepare_job() {
    :
}
