#!/usr/bin/env python3
"""Runs Shardline and each installed peer in turn on a folder of photos, and compares their speed.

All run the `train` recipe (224, f32, channels first) on the same CPUs, from a warm page cache.
Each is started anew in every round, and timed after an epoch of warming up.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import PEERS

HERE = Path(__file__).resolve().parent


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="JPEG files, a folder per class")
    add("--python", action="append", default=[], help="look for peers in this Python too")
    add("--peers", default=",".join(PEERS), help="default: %(default)s")
    add("--samples", type=int, default=3200, help="the photos are copied up to this many")
    add("--threads", type=int, default=2)
    add("--batch", type=int, default=64)
    add("--rounds", type=int, default=5)
    add("--shardline", default=HERE.parents[1] / "build/bin/shardline")
    return parser.parse_args()


def output_of(*command):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False
    )
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def repeat_photos(photos, pictures, samples):
    """Copies, not links: each sample has bytes of its own, as in a real dataset."""
    files = sorted(p for p in photos.glob("*/*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{photos} has no JPEG files in class folders")
    for number, path in zip(range(samples), itertools.cycle(files)):
        (pictures / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, pictures / path.parent.name / f"{number}.jpg")


def find_python(module, candidates):
    for python in candidates:
        if (
            subprocess.run(
                [python, "-c", f"import {module}"], capture_output=True, check=False
            ).returncode
            == 0
        ):
            return python
    return None


def shardline_contender(options, shards, workers):
    def measure():
        recipe = ["--image", "train", "--batch", options.batch, "--device", "cpu"]
        report = json.loads(
            output_of(
                options.shardline,
                "run",
                shards,
                *recipe,
                "--workers",
                workers,
                "--epochs",
                4,
                "--json",
            )
        )
        timed = report["epochs"][1:]
        rate = sum(e["samples"] for e in timed) / sum(e["seconds"] for e in timed)
        return {"rate": rate, "version": f"Shardline {report['version']}, {report['kernels']}"}

    return measure


def peer_contenders(options, pictures, scratch):
    contenders = {}
    for name in filter(None, options.peers.split(",")):
        if name not in PEERS:
            sys.exit(f"no peer is named {name}; there are {', '.join(PEERS)}")
        python = find_python(PEERS[name][1], [*options.python, sys.executable])
        if not python:
            print(f"{name}: skipped, not installed", file=sys.stderr)
            continue
        command = [
            python,
            HERE / "peers.py",
            name,
            pictures,
            scratch,
            options.threads,
            options.batch,
        ]
        contenders[name] = lambda command=command: json.loads(output_of(*command).splitlines()[-1])
    return contenders


def print_table(results):
    """A ratio is the median of the rounds' ratios, in which the machine's drift cancels."""
    print("| loader | images/s | range | Shardline is | version |\n| --- | --: | --: | --: | --- |")
    ours = [result["rate"] for result in results["shardline"]]
    for name, rounds in results.items():
        rates = [result["rate"] for result in rounds]
        ratio = statistics.median(a / b for a, b in zip(ours, rates, strict=True))
        spread = f"{min(rates):.0f} to {max(rates):.0f}"
        cells = [name, f"{statistics.median(rates):.0f}", spread, f"{ratio:.2f}x"]
        print("|", " | ".join(cells), "|", rounds[0]["version"], "|")


def main():
    options = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pictures, shards = scratch / "pictures", scratch / "shards"
        repeat_photos(options.photos, pictures, options.samples)
        print(output_of(options.shardline, "pack", pictures, shards), end="", file=sys.stderr)
        contenders = {"shardline": shardline_contender(options, shards, options.threads)}
        contenders |= peer_contenders(options, pictures, scratch)
        results = {name: [] for name in contenders}
        for number in range(options.rounds):
            for name, measure in contenders.items():
                results[name].append(measure())
                print(
                    f"round {number + 1}: {name}: {results[name][-1]['rate']:.0f}", file=sys.stderr
                )
    print_table(results)


if __name__ == "__main__":
    main()
