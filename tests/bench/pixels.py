#!/usr/bin/env python3
"""Compares the pixels delivered from a folder of photos with Pillow's. Fails beyond the tolerance.

Usage: tests/bench/pixels.py PHOTOS [EPOCHS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import dump, shardline
from pillow_reference import decibels, differences

CASES = [("train", 224), ("eval", 224), ("resize", 224), ("train", 64), ("eval", 64)]


def compare(photos, scratch, recipe, size, epochs):
    options = [
        scratch / "dump",
        "--image",
        recipe,
        "--size",
        size,
        "--dtype",
        "u8",
        "--epochs",
        epochs,
    ]
    exact = dump(scratch / "tiled", *options, "--exact-decode")
    default = dump(scratch / "plain", *options)
    errors = np.array([(d.max(), d.mean()) for d in differences(exact, photos, recipe)])
    reduced = (exact["fields/image"] != default["fields/image"]).any(axis=(1, 2, 3))
    reduced_rows = {name: column[reduced] for name, column in default.items()}
    quality = min(map(decibels, differences(reduced_rows, photos, recipe)), default=np.inf)
    print(
        f"{recipe} {size}: {len(errors)} crops, largest error {errors[:, 0].max():.0f}, "
        f"mean {errors[:, 1].mean():.3f}, worst crop's mean {errors[:, 1].max():.3f}; "
        f"{reduced.sum()} differ when untiled, the worst at {quality:.1f} dB"
    )
    return errors[:, 0].max() <= 2 and errors[:, 1].max() < 0.5 and quality >= 40


def main(photos, epochs=5):
    with tempfile.TemporaryDirectory() as scratch:
        shardline("pack", photos, Path(scratch) / "tiled")
        shardline("pack", photos, Path(scratch) / "plain", "--no-tiles")
        passed = [compare(Path(photos), Path(scratch), *case, epochs) for case in CASES]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main(*sys.argv[1:])
