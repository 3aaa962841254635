#!/usr/bin/env python3
"""Compares a loop in Python with `shardline run`. Needs h5py and the tests' build."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from arrays import WORKLOADS
from inputs import repeat_photos
from turns import BUILD, output_of, print_table, take_turns, warm_rate

LOOP = """
import json, sys, time, shardline
path, fields, epochs, options = json.loads(sys.argv[1])
loader = shardline.Loader(shardline.Dataset(path, fields=fields), device="cpu", **options)
for epoch in range(epochs):
    if epoch == 1:
        start = time.perf_counter()
    for batch in loader:
        values = batch[0]
print((epochs - 1) * len(loader) * len(values) / (time.perf_counter() - start))
"""


def compare(options, path, flags, fields, epochs, settings):
    def command():
        job = ["run", path, *flags, "--epochs", epochs, "--batch", settings["batch_size"]]
        report = output_of(
            BUILD / "bin/shardline", *job, "--tail", "drop", "--device", "cpu", "--json"
        )
        return {"rate": warm_rate(json.loads(report)), "version": "run"}

    def python(tensors):
        job = json.dumps([str(path), fields, epochs, {**settings, "tensors": tensors}])
        return lambda: {"rate": float(output_of(sys.executable, "-c", LOOP, job)), "version": ""}

    os.sync()
    contenders = {"shardline": command} | {
        name: python(name) for name in options.tensors.split(",")
    }
    print_table(take_turns(contenders, options.rounds), "samples/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEG files, a folder per class")
    parser.add_argument("--tensors", default="torch,numpy")
    parser.add_argument("--workloads", default="images,fields,rows", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in options.workloads.split(","):
            print(f"\n{kind}:")
            if kind == "images":
                repeat_photos(options.photos, folder / "photos", 3200)
                output_of(BUILD / "bin/shardline", "pack", folder / "photos", folder / "shards")
                settings = {"batch_size": 64, "image": "train"}
                compare(options, folder / "shards", ["--image", "train"], None, 3, settings)
            else:
                WORKLOADS[kind].write(folder / "a.h5")
                settings = {"batch_size": WORKLOADS[kind].batch}
                compare(options, folder / "a.h5", ["--field", "x=/x"], {"x": "/x"}, 6, settings)


if __name__ == "__main__":
    main()
