"""Workers meet once for many rows, however many they are. This counts, and times nothing."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import helper, report, shardline

FIELDS = ["--field", "x=/x", "--field", "y=/y"]


def locks_a_row(*job):
    """Of the workers, in the epochs after the first."""
    counts = []
    for epochs in (1, 3):
        counting = {"LD_PRELOAD": str(helper("libcount_locks.so")), "LOCKS_LOG": "log"}
        options = ["--workers", 16, "--read-ahead", 0, "--epochs", epochs]
        samples = report("run", *job, *options, env=counting)["total"]["samples"]
        counts.append((int(Path("log").read_text()), samples))
    return (counts[1][0] - counts[0][0]) / (counts[1][1] - counts[0][1])


@pytest.mark.parametrize("job", [["d"], ["a.h5", *FIELDS]])
def test_small_rows_take_no_lock_each(job):
    with h5py.File("a.h5", "w") as file:
        file["x"], file["y"] = np.ones((8192, 100), "u1"), np.arange(8192)
    shardline("pack", "a.h5", "d", *FIELDS, "--shard-size", "200K")
    assert 0 < locks_a_row(*job, "--batch", 1024) < 0.1


def test_pictures_take_no_lock_each(shards):
    job = ["--image", "train", "--size", 16, "--batch", 512, "--epoch-length", 1024]
    assert 0 < locks_a_row(shards, *job) < 0.6
