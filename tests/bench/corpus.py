#!/usr/bin/env python3
"""Decodes each picture of a folder whole, tiled and not. Fails unless it gives Pillow's very
pixels, or both refuse it.

Usage: tests/bench/corpus.py PICTURES
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import dump, shardline


def judge(path, scratch, *options):
    (scratch / "source").mkdir()
    (scratch / "source/a.jpg").symlink_to(path.resolve())
    packed = shardline("pack", scratch / "source", scratch / "d", *options, status=None)
    try:
        expected = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    except OSError:
        return "refused by both" if packed.returncode else "WRONG: Pillow refuses it"
    if packed.returncode:
        return f"WRONG: {packed.stderr}"
    whole = ["--image", "resize", "--dtype", "u8", "--layout", "hwc", "--batch", 1]
    rows = dump(scratch / "d", scratch / "dump", *whole, "--size", "{}x{}".format(*expected.size))
    return "identical" if np.array_equal(rows["fields/image"][0], expected) else "WRONG pixels"


if __name__ == "__main__":
    verdicts = []
    for path in sorted(Path(sys.argv[1]).iterdir()):
        for options in ([], ["--no-tiles"]):
            with tempfile.TemporaryDirectory() as scratch:
                verdicts.append(judge(path, Path(scratch), *options))
            print(path.name, *options, verdicts[-1])
    sys.exit(any("WRONG" in verdict for verdict in verdicts))
