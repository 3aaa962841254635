#!/bin/bash
# Runs on 1, 2, 4 and so on of the job's nodes, and at last on all. It keeps each report in OUT, and
# prints a table of their last epochs.
#
#     slurm/submit sweep OUT DATA [options of shardline run]
#
#SBATCH --job-name=shardline-sweep
#SBATCH --nodes=8
#SBATCH --time=01:00:00
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

out=${1:?name a folder for the reports}
shift
mkdir -p "$out"

echo "nodes  ranks  samples/s  efficiency"
for ((nodes = 1; ; nodes = 2 * nodes < SLURM_JOB_NUM_NODES ? 2 * nodes : SLURM_JOB_NUM_NODES)); do
    ranks=$((nodes * SLURM_NTASKS_PER_NODE)) report=$out/nodes-$nodes.json
    launch --nodes="$nodes" --ntasks="$ranks" "$SHARDLINE" run --json --epochs 2 "$@" >"$report"
    # The last epoch's comes before the total's.
    rate=$(sed -n 's/.*"samples_per_second": \([^,]*\).*/\1/p' "$report" | tail -n 2 | head -n 1)
    LC_ALL=C awk -v n="$nodes" -v r="$ranks" -v rate="$rate" -v first="${first:=$rate}" \
        'BEGIN { printf "%5d %6d %10.0f %10.0f%%\n", n, r, rate, 100 * rate / (n * first) }'
    ((nodes < SLURM_JOB_NUM_NODES)) || break
done
