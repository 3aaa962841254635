#!/usr/bin/env python3
"""Compares this build's speed with a release's, which `.ci/full release` builds. Needs h5py.

The release runs twice in each round, so that its ratio to itself shows the noise. The order within
a round goes round too.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from inputs import repeat_photos
from storage import generate
from turns import warm_rate

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import BUILD, pretending, report, shardline


def workloads(folder, photos, release):
    """Each one's name, the release's job and this build's, and the words before the program."""

    def pictures(kind):
        """Each build runs on what it has packed itself."""
        repeat_photos(photos, folder / kind, kind=kind)
        for name, build in (("old", release), ("new", BUILD)):
            shardline("pack", folder / kind, folder / name / kind, program=build / "bin/shardline")
        shutil.rmtree(folder / kind)
        return (
            [folder / name / kind, "--image", "train", "--epochs", 4] for name in ("old", "new")
        )

    slow = pretending("/shard-", read_ms=2)
    old, new = pictures("jpeg")
    yield "photos", old, new, []
    if report("run", *new, "--steps", 1)["kernels"] == "avx512":
        yield "photos, AVX2", old, new, ["env", "SHARDLINE_KERNELS=avx2"]
    yield "photos, the release's shards", old, old, []
    yield "photos, 2 ms a read", old, new, slow
    yield "photos as PNG", *pictures("png"), []
    for kind, name in (("large", "12 megapixels"), ("turned", "12 megapixels, turned")):
        old, new = pictures(kind)
        yield name, old, new, []
        yield f"{name}, `--reduced-decode`", old, [*new, "--reduced-decode"], []
    small = ["--batch", 256, "--epochs", 10]
    rows = [generate(folder, 3072, 200_000, keep=folder / "rows.h5"), *small]
    own = [folder / "rows.h5", "--field", "x=/x", "--field", "y=/y", *small]
    yield "3 kB rows, shards", rows, rows, []
    yield "3 kB rows, HDF5", own, own, []
    yield "3 kB rows, 2 ms, by blocks", *2 * [[*rows, "--shuffle", "block"]], slow


def describe(rates, reference):
    ratios = [a / b for a, b in zip(rates, reference, strict=True)]
    low, middle, high = statistics.quantiles(ratios, n=4)
    return f"{middle:.3f} ({low:.2f} to {high:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEG files, a folder per class")
    parser.add_argument("release", type=Path, help="its build folder")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", default="", help="the workloads with this in their name")
    options = parser.parse_args()
    builds = [options.release, BUILD, options.release]
    print("| workload | the release, a second | this build / it | it / itself |")
    print("| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        for name, old, new, within in workloads(Path(folder), options.photos, options.release):
            if options.only not in name:
                continue
            os.sync()
            rates = [[] for _ in builds]
            for number in range(options.rounds):
                for turn in range(number, number + len(builds)):
                    program = builds[turn % len(builds)] / "bin/shardline"
                    job = (old, new, old)[turn % len(builds)]
                    result = report("run", *job, program=program, within=within)
                    rates[turn % len(builds)].append(warm_rate(result))
            release, ours, again = rates
            ratios = f"{describe(ours, release)} | {describe(again, release)}"
            print(f"| {name} | {statistics.median(release):,.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
