"""Runs the converter, and reads what it wrote."""

import sys
from pathlib import Path

import shardline as sl
from commands import MPIEXEC, execute

# A child's own peak would include its parent's before the exec.
PEAK = """
import re, runpy
runpy.run_module("shardline.convert", run_name="__main__")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def convert(*words, ranks=None, **options):
    launcher = [MPIEXEC, "-np", ranks] if ranks else []
    return execute(
        [*launcher, sys.executable, "-m", "shardline.convert", *words], timeout=600, **options
    )


def refusal(*words):
    errors = convert(*words, "refused", status=1).stderr
    assert "Traceback" not in errors
    assert not [*Path().glob(".shardline-convert-*"), *Path().glob("refused/manifest*")]
    return errors


def plain(value):
    return value.tolist() if hasattr(value, "tolist") else value


def samples(folder):
    return [{name: plain(value) for name, value in sample.items()} for sample in sl.Dataset(folder)]


def assert_flat_memory(write):
    """`write` makes a source of so many samples of 32 KiB: 40 MiB, and then 400."""
    peaks = []
    for count in (1280, 12800):
        words = [write(count), f"{count}.shards", "--shard-size", 2**23]
        peaks.append(
            int(execute([sys.executable, "-c", PEAK, *words], timeout=600).stdout.split()[-1])
            / 1024
        )
        assert len(sl.Dataset(f"{count}.shards")) == count
    print(f"peaks of {peaks[0]:.0f} and {peaks[1]:.0f} MiB")
    assert peaks[1] < peaks[0] + 36
