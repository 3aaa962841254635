#!/bin/bash
# Saves before its time limit, puts itself back in the queue, and resumes, until it is done. Your own
# program can take the place of `shardline run` if it too saves on SIGUSR1 and then exits with 75.
#
#     slurm/submit requeue STATE DATA [options of shardline run]
#
#SBATCH --job-name=shardline-requeue
#SBATCH --nodes=2
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@180
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

state=${1:?name the state file}
shift

# A signal to the whole job reaches this shell too, which must outlive the ranks' saving.
trap : USR1 TERM

# Saving now and then covers what gives no notice, such as a node's failure.
status=0
launch "$SHARDLINE" run --state "$state" --save-every 1000 "$@" || status=$?
if ((status == 75)); then
    echo "Requeueing after launch $((${SLURM_RESTART_COUNT:-0} + 1))"
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
