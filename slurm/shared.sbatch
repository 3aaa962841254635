#!/bin/bash
# Reads the data once: each rank keeps its share in memory, and serves it to the others.
#
#     slurm/submit shared DATA BYTES [options of shardline run]
#
# BYTES is a rank's room, such as 20G: a twentieth more than the data's size over the ranks. With
# `--cache DIR` among the options, it is room in that folder of each node.
#
#SBATCH --job-name=shardline-shared
#SBATCH --nodes=2
#SBATCH --mem=0
#SBATCH --time=01:00:00
set -e
# shellcheck source=slurm/common.sh
source "${SHARDLINE_SLURM:?start it with slurm/submit}/common.sh"

data=${1:?name the data}
room=${2:?give the bytes that each rank keeps}
launch "$SHARDLINE" run "$data" --shared-cache "$room" "${@:3}"
