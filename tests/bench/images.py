#!/usr/bin/env python3
"""Runs Shardline and each installed peer in turn on a folder of photos, and compares their speed.

All run the `train` recipe (224, f32, channels first) on the same CPUs, from a warm page cache.
Each is started anew in every round, and timed after an epoch of warming up. Each peer first gets a
short search for its best settings. The limit only reads a crop's bytes and writes a batch's.
"""

import argparse
import json
import os
import platform
import statistics
import sys
import tempfile
import time
from pathlib import Path

from chart import bar_chart
from inputs import INPUTS, repeat_photos
from peers import PEERS
from turns import BUILD, find_python, output_of, print_table, take_turns, warm_rate

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import helper

HERE = Path(__file__).resolve().parent
ROW_BYTES = 3 * 224 * 224 * 4

MODERN = [
    "--interpolation",
    "bicubic",
    "--policy",
    "trivial",
    "--mixup",
    0.2,
    "--cutmix",
    1,
    "--erase",
    0.1,
]

# Shardline in other settings: options of pack, options of run, and the kernels.
VARIANTS = {
    "shardline": ([], [], ""),
    "shardline-1-worker": ([], ["--workers", 1], ""),
    "shardline-avx2": ([], [], "avx2"),
    "shardline-no-tiles": (["--no-tiles"], [], ""),
    "shardline-reduced": ([], ["--reduced-decode"], ""),
    "shardline-augmented": ([], MODERN, ""),
    "shardline-shrunk": (["--max-side", 256, "--quality", 90], [], ""),
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="JPEG files, a folder per class")
    add("--input", choices=INPUTS, default="jpeg", help="what is made of them")
    add("--python", action="append", default=[], help="look for peers in this Python too")
    add("--peers", default=",".join(PEERS), help="default: %(default)s")
    add("--variants", default=",".join(list(VARIANTS)[1:]), help="default: %(default)s")
    add("--chart", type=Path, help="also draw the medians, as SVG")
    add("--samples", type=int, help="the photos are copied up to this many")
    add("--threads", type=int, default=2)
    add("--batch", type=int, default=64)
    add("--rounds", type=int, default=5)
    add("--shardline", default=BUILD / "bin/shardline")
    return parser.parse_args()


def pack_on_one_core(options, pictures, shards, flags):
    start, core = time.perf_counter(), min(os.sched_getaffinity(0))
    output_of("taskset", "-c", core, options.shardline, "pack", pictures, shards, *flags)
    rate = len(list(pictures.glob("*/*"))) / (time.perf_counter() - start)
    sizes = [sum(p.stat().st_size for p in f.rglob("*.*")) for f in (shards, pictures)]
    print(f"{' '.join(map(str, ['pack', *flags]))}: {rate:.0f} photos/s on one core, ", end="")
    print(f"to {sizes[0] / sizes[1]:.1%} of their size", flush=True)


def shardline_contender(options, pictures, scratch, name):
    packing, running, kernels = VARIANTS[name]
    shards = scratch / "".join(map(str, ["shards", *packing]))
    if not shards.exists():
        pack_on_one_core(options, pictures, shards, packing)
    command = ["env", f"SHARDLINE_KERNELS={kernels}", options.shardline, "run", shards, "--json"]
    command += ["--image", "train", "--batch", options.batch, "--device", "cpu", "--epochs", 5]

    def measure():
        report = json.loads(output_of(*command, "--workers", options.threads, *running))
        rate = warm_rate(report)
        return {"rate": rate, "version": f"Shardline {report['version']}, {report['kernels']}"}

    return measure


def limit_contender(options, scratch):
    """As many bytes as Shardline reads for a sample, from anywhere in a shard."""
    job = ["run", scratch / "shards", "--image", "train", "--device", "cpu", "--read-ahead", 0]
    epoch = json.loads(output_of(options.shardline, *job, "--epochs", 2, "--json"))["epochs"][1]
    size, shard = epoch["source_bytes"] // epoch["samples"], scratch / "shards/shard-00000.h5"
    job = [shard, 0, size, shard.stat().st_size // size, options.threads, options.batch, ROW_BYTES]
    about = f"{size:,} bytes read and {ROW_BYTES:,} written"
    return lambda: {"rate": float(output_of(helper("bare_pread"), *job)), "version": about}


def search(name, measure, knobs):
    """Changes one setting at a time, and keeps what is faster."""
    best = {knob: values[0] for knob, values in knobs.items()}
    rate = measure(best)["rate"]
    for knob, values in knobs.items():
        for value in values[1:]:
            tried = measure(best | {knob: value})["rate"]
            print(f"{name}: {knob} {value}: {tried / rate:.2f} of the best", file=sys.stderr)
            if tried > rate:
                best, rate = best | {knob: value}, tried
    return best


def peer_contender(options, python, name, pictures, scratch):
    command = [python, HERE / "peers.py", name, pictures, scratch, options.threads, options.batch]

    def measure(settings):
        result = json.loads(output_of(*command, json.dumps(settings)).splitlines()[-1])
        return result | {"version": f"{result['version']}, {settings}"}

    best = search(name, measure, PEERS[name].knobs)
    return lambda: measure(best)


def peer_contenders(options, pictures, scratch):
    contenders = {}
    for name in filter(None, options.peers.split(",")):
        if name not in PEERS:
            sys.exit(f"no peer is named {name}; there are {', '.join(PEERS)}")
        python = find_python(PEERS[name].module, [*options.python, sys.executable])
        if not python:
            print(f"{name}: skipped, not installed", file=sys.stderr)
            continue
        contenders[name] = peer_contender(options, python, name, pictures, scratch)
    return contenders


def main():
    options = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pictures = scratch / "pictures"
        repeat_photos(options.photos, pictures, options.samples, options.input)
        names = ["shardline", *filter(None, options.variants.split(","))]
        if platform.machine() != "x86_64":
            names = [name for name in names if name != "shardline-avx2"]
        contenders = {name: shardline_contender(options, pictures, scratch, name) for name in names}
        contenders |= peer_contenders(options, pictures, scratch)
        contenders["limit"] = limit_contender(options, scratch)
        os.sync()
        results = take_turns(contenders, options.rounds)
    print_table(results, "images/s")
    if options.chart:
        medians = {
            name: statistics.median(r["rate"] for r in rounds) for name, rounds in results.items()
        }
        del medians["limit"]
        options.chart.write_text(
            bar_chart(f"images per second on {options.threads} cores", medians)
        )


if __name__ == "__main__":
    main()
