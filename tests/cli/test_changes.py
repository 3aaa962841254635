"""A file that changes during a run ends it, before any row of the new bytes is delivered."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import SHARDLINE, shardline, wait_until

ROWS = np.repeat(np.arange(3000, dtype="f4"), 256).reshape(3000, 256)


def write(path, rows, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=rows, **options)


def overwrite(path, **options):
    write("other.h5", ROWS[::-1], **options)
    with open(path, "r+b") as file:
        file.write(Path("other.h5").read_bytes())


def run_through(change, *flags):
    job = ["run", "a.h5", "--field", "x=/x", "--batch", 10, "--step-ms", 20, "--epochs", 99]
    job += ["--state", "state", "--save-every", 1, "--on-bad", "skip", "--bad-share", 1]
    words = [str(word) for word in (SHARDLINE, *job, *flags)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        try:
            wait_until(lambda: Path("state").exists() or run.poll() is not None)
            change()
            return run.communicate(timeout=60)[1].decode(), run.returncode
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({}, ["--workers", 0]),
        ({}, ["--reads", 4, "--read-ahead", "1M"]),
        ({}, ["--memory-cache", "99M"]),
        ({}, ["--cache", "cache"]),
        ({}, ["--set", "x.direct=false"]),
        ({"chunks": (2, 256), "compression": "gzip"}, []),
    ],
)
def test_a_file_that_is_overwritten_in_place(options, flags):
    write("a.h5", ROWS, **options)
    errors, status = run_through(lambda: overwrite("a.h5", **options), *flags)
    assert status == 1
    assert "a.h5" in errors
    assert "has been written to or touched since it was opened" in errors


def test_a_file_that_is_cut_and_a_virtual_source_that_is_overwritten():
    write("a.h5", ROWS)
    assert "has been written to" in run_through(lambda: os.truncate("a.h5", 5000))[0]
    os.remove("state")
    write("source.h5", ROWS)
    layout = h5py.VirtualLayout(ROWS.shape, "f4")
    layout[:] = h5py.VirtualSource("source.h5", "x", ROWS.shape)
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert "has been written to" in run_through(lambda: overwrite("source.h5"))[0]


def test_a_new_mode_or_name_is_no_change():
    write("a.h5", ROWS[:400])

    def rename():
        os.chmod("a.h5", 0o400)
        os.link("a.h5", "b.h5")

    assert run_through(rename, "--epochs", 1) == ("", 0)
    shardline("verify", "a.h5", "--field", "x=/x")
