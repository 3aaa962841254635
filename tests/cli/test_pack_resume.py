"""A killed `pack` goes on from its finished shards, unless they would now be others."""

import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import fingerprint, kill_switch, shardline, stored

JOB = ["--shard-size", "200K", "--on-bad", "skip", "--no-tiles"]


def files(folder):
    return {(s.st_ino, s.st_mtime_ns) for s in map(os.stat, Path(folder).glob("*.h5"))}


def kill(*source, ranks=None, point=8):
    """Returns the shards that are there."""
    switch = ["env", *(f"{k}={v}" for k, v in kill_switch("/part-", point).items())]
    result = shardline("pack", *source, "d", *JOB, within=switch, ranks=ranks, status=None)
    assert result.returncode in (-signal.SIGKILL, signal.SIGKILL, 128 + signal.SIGKILL)
    return files("d/.incomplete")


def assert_like_a_whole_run(*source):
    shardline("pack", *source, "whole", *JOB)
    assert fingerprint("d") == fingerprint("whole")
    assert list(stored("d")) == list(stored("whole"))
    shardline("verify", "d")
    assert not Path("d/.incomplete").exists()


@pytest.fixture(params=["folder", "archive", "arrays", "hdf5"])
def source(request, pictures):
    """Its words, and a function that changes the first sample and keeps all sizes."""
    rows = np.random.default_rng(0).random((2000, 100))

    def save():
        if request.param == "arrays":
            np.save("x.npy", np.asfortranarray(rows))
        elif request.param == "hdf5":
            with h5py.File("x.h5", "w") as file:
                file["x"] = rows
        else:
            for i, row in enumerate(np.split(rows, 100)):
                np.save(f"x/{i:03}.npy", row)
            shutil.make_archive("x", "zip", "x")

    def change():
        rows[777:] += 1
        save()

    os.mkdir("x")
    save()
    words = {"folder": "x", "archive": "x.zip", "arrays": "x.npy", "hdf5": "x.h5 --field x=/x"}
    return words[request.param].split(), change


@pytest.mark.parametrize(("before", "after"), [(None, None), (2, 3), (None, 2)])
def test_finished_shards_are_kept_on_any_number_of_ranks(source, before, after):
    finished = kill(*source[0], ranks=before)
    assert "going on from" in shardline("pack", *source[0], "d", *JOB, ranks=after).stderr
    assert len(finished & files("d")) >= 3
    assert_like_a_whole_run(*source[0])


def test_a_changed_source_is_packed_anew(source):
    words, change = source
    finished = kill(*words)
    change()
    assert "differ" in shardline("pack", *words, "d", *JOB).stderr
    assert not finished & files("d")
    assert_like_a_whole_run(*words)


def test_only_the_shard_of_a_changed_line_is_packed_anew(pictures):
    paths = sorted(pictures.glob("*/*"))
    text = "".join(f"{path}\t{i % 3}\n" for i, path in enumerate(paths))
    Path("list").write_text(text.replace(".jpg", "-gone.jpg", 1))
    finished = kill("list", "--no-shuffle", point=12)
    Path("list").write_text(text)
    errors = shardline("pack", "list", "--no-shuffle", "d", *JOB).stderr
    assert "left 1 shard of" in errors
    assert finished & files("d")
    assert_like_a_whole_run("list", "--no-shuffle")


def test_skipped_samples_stay_listed_and_a_mistake_loses_nothing(pictures):
    shutil.copytree(pictures, "x")
    Path("x/dots/0.jpg").touch()
    finished = kill("x", "--no-shuffle")
    shardline("pack", "mistyped", "d", *JOB, status=1)
    os.truncate(sorted(Path("d/.incomplete").glob("*.h5"), key=os.path.getmtime)[1], 100)
    assert "1 skipped" in shardline("pack", "x", "--no-shuffle", "d", *JOB).stdout
    assert len(finished & files("d")) == 2
    assert_like_a_whole_run("x", "--no-shuffle")
    assert Path("d/skipped.csv").read_text() == Path("whole/skipped.csv").read_text()


def test_other_options_start_from_the_top(pictures):
    finished = kill(pictures, "--seed", 1)
    shardline("pack", pictures, "d", *JOB)
    assert not finished & files("d")
    assert_like_a_whole_run(pictures)


def test_another_array_under_the_same_name_starts_from_the_top():
    np.savez("z.npz", x=np.zeros((2000, 100), order="F"), y=np.ones((2000, 100), order="F"))
    kill("z.npz", "--keep", "a=x")
    shardline("pack", "z.npz", "--keep", "a=y", "d", *JOB)
    assert_like_a_whole_run("z.npz", "--keep", "a=y")
