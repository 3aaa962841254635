"""Stores a small dataset, and states with what follows from them, in a new folder:

    python3 tests/releases/store.py tests/releases/format-N

Run it once for each new format version. Stored folders never change.
"""

import hashlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import BUILD, dump, fingerprint, shardline

sys.path.insert(0, str(BUILD / "python"))
import shardline as package

JOBS = {
    "global": ["--seed", 3],
    "none": ["--shuffle", "none", "--tail", "drop"],
    "block": ["--shuffle", "block", "--block", 2, "--window", 2],
    "local": ["--shuffle", "local", "--nodes", 2],
    "split": ["--split", "train", "--validation-share", 0.25, "--repeats", 2],
    "balanced": ["--balance", "label", "--epoch-length", 20],
}


def write_shards(folder):
    chance = np.random.default_rng(1)
    options = {"ragged": ["tokens"], "classes": ["a", "é"], "shard_size": 8000, "compression": 1}
    with package.Writer(folder, **options) as writer:
        for i in range(12):
            exif, file = Image.Exif(), io.BytesIO()
            exif[0x112] = 1 + i % 8
            picture = Image.fromarray(chance.integers(0, 256, (3, 4, 3), "u1")).resize((40 + i, 20))
            picture.convert("L" if i == 2 else "RGB").save(
                file, "PNG" if i == 5 else "JPEG", exif=exif
            )
            sample = {
                "image": file.getvalue(),
                "label": int(i > 8),
                "x": np.full((8, 9), i / 2, "f4"),
            }
            writer.append(
                {**sample, "tokens": np.arange(i, dtype="i2"), "note": b"n" * i}, f"sample {i}"
            )


def contents(shards, scratch):
    """A hash of each field, as it is stored and with pictures decoded."""
    whole = ["--image", "resize", "--size", 16, "--dtype", "u8"]
    plain = dump(shards, scratch / "dump", "--shuffle", "none")
    plain["pixels"] = dump(shards, scratch / "dump", "--shuffle", "none", *whole)["fields/image"]
    plain["name"] = np.array([*plain["name"]], "S")
    hashes = {key: hashlib.sha256(rows).hexdigest()[:16] for key, rows in plain.items()}
    return {"fingerprint": fingerprint(shards), **hashes}


def sequel(shards, job, state, scratch):
    (scratch / "state").write_bytes(state.read_bytes())
    options = ["--global-batch", 4, "--epochs", 3, "--state", scratch / "state"]
    return " ".join(map(str, dump(shards, scratch / "dump", *job, *options)["id"]))


def observe(folder, jobs, scratch):
    shards = folder / "shards"
    ids = {
        name: sequel(shards, job, folder / f"{name}.state", scratch) for name, job in jobs.items()
    }
    return {"jobs": jobs, "contents": contents(shards, scratch), "ids": ids}


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    write_shards(folder / "shards")
    for name, job in JOBS.items():
        stopping = [
            "--global-batch",
            4,
            "--epochs",
            3,
            "--steps",
            4,
            "--state",
            folder / f"{name}.state",
        ]
        shardline("run", folder / "shards", *job, *stopping)
    with tempfile.TemporaryDirectory() as scratch:
        expected = observe(folder, JOBS, Path(scratch))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
