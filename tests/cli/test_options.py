"""Mistyped options get the nearest right one, and no value of any option crashes the command."""

import re

import pytest
from commands import shardline


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pakc", "pack"),
        ("verfy", "verify"),
        ("run d --epoch 3", "--epochs"),
        ("run d --batch_size=3", "--batch"),
        ("run d --num-workers 3", "--workers"),
        ("run d -seed 3", "--seed"),
        ("run d --gray 1", "--grey"),
        ("run d --Shuffle none", "--shuffle"),
        ("run d --shuffle blocks", "block"),
        ("pack a b --shardsize 1G", "--shard-size"),
        ("info a --field x=/x --set x.dtpye=f16", "dtype"),
    ],
)
def test_the_nearest_is_named(typed, meant):
    assert f"(did you mean {meant}?)" in shardline(*typed.split(), status=2).stderr


def test_nothing_far_is_suggested():
    assert "did you mean" not in shardline("run", "d", "--qwxz", status=2).stderr


def options_of(command):
    """The name, and the form of the value, of each that takes one."""
    return re.findall(r"^  (--\S+) (\S+)", shardline(command, "--help").stdout, re.MULTILINE)


# Those for which a huge number is a sound request for a long time or a full disk.
ENDLESS = {"--steps", "--step-ms", "--count", "--seconds", "--rounds"}


@pytest.mark.parametrize("command", ["order", "pack", "preview", "run", "sample", "stats"])
def test_no_value_crashes(command, pictures, shards):
    start = {
        "order": ["--samples", 10, "--global-batch", 2, "--steps", 1],
        "pack": [pictures / "dots", "out", "--overwrite"],
        "preview": [shards, "out.jpg", "--image", "eval", "--size", 8],
        "run": [shards, "--image", "train", "--size", 8, "--steps", 1],
        "sample": ["out", "--count", 1],
        "stats": [shards],
    }[command]
    tried_in_run = set(options_of("run")) if command in ("preview", "stats") else set()
    for option, form in sorted(set(options_of(command)) - tried_in_run):
        for value in ["", "0", "-1", "%n=,"] + ([] if option in ENDLESS else [str(2**63)]):
            words = [command, *start, option, ",".join((form.count(",") + 1) * [value])]
            result = shardline(*words, status=None, timeout=60)
            assert result.returncode in (0, 1, 2), words
            assert result.returncode == 0 or result.stderr.startswith("shardline: "), words
