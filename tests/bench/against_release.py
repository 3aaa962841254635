#!/usr/bin/env python3
"""Compares this build's speed with a release's, which `.ci/full release` builds. Needs h5py.

The release runs twice in each round, so that its ratio to itself shows the noise. The order within
a round goes round too.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from images import repeat_photos
from storage import generate
from turns import warm_rate

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import BUILD, pretending, report, shardline


def workloads(folder, photos):
    """The words of each job, and those before its program."""
    repeat_photos(photos, folder / "photos", 3200)
    shardline("pack", folder / "photos", folder / "shards")
    rows = generate(folder, 3072, 200_000, keep=folder / "rows.h5")
    os.sync()
    train = [folder / "shards", "--image", "train", "--epochs", 6]
    small = ["--batch", 256, "--epochs", 16]
    return {
        "photos": (train, []),
        "3 kB rows, shards": ([rows, *small], []),
        "3 kB rows, HDF5": ([folder / "rows.h5", "--field", "x=/x", "--field", "y=/y", *small], []),
        "photos, 2 ms a read": (train, pretending("/shard-", read_ms=2)),
        "3 kB rows, 2 ms, by blocks": (
            [rows, *small, "--shuffle", "block"],
            pretending("/shard-", read_ms=2),
        ),
    }


def describe(rates, reference):
    ratios = [a / b for a, b in zip(rates, reference, strict=True)]
    low, middle, high = statistics.quantiles(ratios, n=4)
    return f"{middle:.3f} ({low:.2f} to {high:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEG files, a folder per class")
    parser.add_argument("release", type=Path, help="its build folder")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    builds = [options.release, BUILD, options.release]
    print("| workload | the release, a second | this build / it | it / itself |")
    print("| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        for name, (job, within) in workloads(Path(folder), options.photos).items():
            rates = [[] for _ in builds]
            for number in range(options.rounds):
                for turn in range(number, number + len(builds)):
                    program = builds[turn % len(builds)] / "bin/shardline"
                    result = report("run", *job, program=program, within=within)
                    rates[turn % len(builds)].append(warm_rate(result))
            release, ours, again = rates
            ratios = f"{describe(ours, release)} | {describe(again, release)}"
            print(f"| {name} | {statistics.median(release):,.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
