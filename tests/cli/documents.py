"""Documents of any lengths in a flat array, and dumps of them as lists of values."""

import shutil
from pathlib import Path

import h5py
import numpy as np
from commands import report, shardline
from described import flags, write

TOKENS = {"fields": {"tokens": {"offsets": "offsets"}}}


def documents(lengths):
    """No token comes twice, and none is 0."""
    offsets = np.cumsum([0, *lengths])
    tokens = np.arange(1, offsets[-1] + 1, dtype="i4")
    write("a.h5", tokens=tokens, offsets=offsets)
    return np.split(tokens, offsets[1:-1])


def packed_documents(lengths, *arguments):
    made = documents(lengths)
    shardline(
        "pack", "a.h5", "d", *flags(TOKENS), "--no-shuffle", "--shard-size", "64K", *arguments
    )
    return made


def log_normal(count, median, longest=None):
    lengths = np.random.default_rng(0).lognormal(np.log(median), 1, count).astype(int)
    return lengths.clip(1, longest)


def run(*arguments, data="d", **options):
    shutil.rmtree("dump", ignore_errors=True)
    return report("run", data, "--dump", "dump", *arguments, **options)


def table(name, cut=False):
    """The step and value of each row, in the global batches' order. `cut` drops padding."""
    rows = []
    for rank in range(len([*Path("dump").iterdir()])):
        with h5py.File(f"dump/rank-{rank}.h5") as file:
            steps = file["samples/step" if name.startswith("samples/") else "step"][:]
            values = [*file[name][:]]
            if cut:
                lengths = file[name.replace("fields/", "lengths/")][:]
                values = [value[:length] for value, length in zip(values, lengths, strict=True)]
            rows += [(step, value.tolist()) for step, value in zip(steps, values, strict=True)]
    return sorted(rows, key=lambda row: row[0])


def values(name, cut=False):
    return [value for _, value in table(name, cut)]
