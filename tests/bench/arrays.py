#!/usr/bin/env python3
"""Compares Shardline with h5py in a PyTorch DataLoader, and with bare pread, on generated files.

All read shuffled rows on the same CPUs, from a warm page cache. Needs h5py and the tests' build.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from turns import BUILD, find_python, output_of, print_table, take_turns, warm_rate

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import helper

HERE = Path(__file__).resolve().parent


@dataclass
class Workload:
    rows: int
    shape: tuple
    dtype: str
    batch: int
    is_compressed: bool = False

    def write(self, path):
        """Small counts, as in CosmoFlow, which gzip brings to about a quarter."""
        random = np.random.default_rng(0)
        storage = {"chunks": (1, *self.shape), "compression": "gzip", "shuffle": True}
        with h5py.File(path, "w") as file:
            x = file.create_dataset(
                "x", (self.rows, *self.shape), self.dtype, **(storage if self.is_compressed else {})
            )
            for first in range(0, self.rows, self.batch):
                count = min(self.batch, self.rows - first)
                x[first : first + count] = random.poisson(8, (count, *self.shape)).astype(
                    self.dtype
                )
            return x.id.get_offset(), x[0].nbytes


WORKLOADS = {
    "rows": Workload(200_000, (32, 32, 3), "u1", 256),
    "fields": Workload(256, (4, 512, 512), "f4", 4),
    "gzip": Workload(2000, (32, 32, 32, 4), "i2", 32, is_compressed=True),
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--python", action="append", default=[], help="look for torch and h5py in this Python too")
    add("--workloads", default=",".join([*WORKLOADS, "open"]), help="default: %(default)s")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=5)
    add("--build", type=Path, default=BUILD)
    return parser.parse_args()


def compare(options, name, path):
    work, threads = WORKLOADS[name], options.threads
    offset, row_bytes = work.write(path)
    os.sync()

    def shardline():
        command = [options.build / "bin/shardline", "run", path, "--field", "x=/x", "--json"]
        command += ["--device", "cpu", "--epochs", 4, "--batch", work.batch, "--workers", threads]
        report = json.loads(output_of(*command))
        return {"rate": warm_rate(report), "version": f"Shardline {report['version']}"}

    def pread():
        job = [path, offset, row_bytes, work.rows, threads, work.batch]
        return {"rate": float(output_of(helper("bare_pread", options.build), *job)), "version": ""}

    contenders = {"shardline": shardline} | ({} if work.is_compressed else {"pread": pread})
    python = find_python("torch, h5py", [*options.python, sys.executable])
    if not python:
        print("h5py in a DataLoader: skipped, not installed", file=sys.stderr)
    for workers in (0, threads) if python else ():
        contenders[f"h5py, {workers} workers"] = lambda workers=workers: json.loads(
            output_of(python, HERE / "h5py_peer.py", path, work.batch, workers)
        )
    print(f"\n{name}: {work.rows} of {row_bytes} bytes, in a file of {path.stat().st_size}\n")
    print_table(take_turns(contenders, options.rounds), "samples/s")


def time_opening(options, path):
    for libver in ("earliest", "v110"):
        with h5py.File(path, "w", libver=(libver, "v110")) as file:
            rows = np.ones((100_000, 64), "f4")
            file.create_dataset("x", data=rows, chunks=(1, 64), compression="gzip")
        seconds = []
        for _ in range(options.rounds):
            start = time.perf_counter()
            output_of(options.build / "bin/shardline", "info", path, "--field", "x=/x")
            seconds.append(time.perf_counter() - start)
        print(f"100,000 chunks, {libver} format: open in {statistics.median(seconds):.2f} s")


def main():
    options = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.h5"
        for name in options.workloads.split(","):
            if name == "open":
                time_opening(options, path)
            elif name in WORKLOADS:
                compare(options, name, path)
            else:
                sys.exit(f"no workload is named {name}")


if __name__ == "__main__":
    main()
