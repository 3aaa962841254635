# What every job starts with.
# shellcheck shell=bash

# shellcheck source=slurm/site.sh
source "$SHARDLINE_SLURM/site.sh"
# Any line of it that fails ends the job, unless this file is sourced before an `||`, where Bash
# heeds only its last. Modules' scripts often use unset variables.
set -e
prepare_job
# shellcheck disable=SC2181 # an `||` would turn -e off
(($? == 0)) || exit
set -uo pipefail

# launch [options of srun] PROGRAM [arguments]
# The srun of Slurm 22.05 and 23.02 does not inherit --cpus-per-task. A site's WaitTime or
# KillOnBadExit would kill ranks that are still saving after another has ended, with 0 or with 75.
launch() {
    srun --mpi="$SHARDLINE_MPI" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --wait=0 \
        --kill-on-bad-exit=0 "$@"
}
