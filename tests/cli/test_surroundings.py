"""Machines that are not as one would like them."""

import os
import signal
import sys
import tarfile
from pathlib import Path

import h5py
import pytest
from commands import (
    ROOT,
    SHARDLINE,
    execute,
    fingerprint,
    helper,
    kill_switch,
    on_own_tmpfs,
    pretending,
    read_state,
    report,
    shardline,
)


def test_a_tiny_dev_shm_serves_and_a_kill_leaves_nothing_there(shards):
    within = on_own_tmpfs("/dev/shm", "64k") or pytest.skip("cannot mount a file system")
    job = '"$0" run "$1" --image train --workers 4 --state state --save-every 1 --epochs'
    script = f"""{job} 999999 >/dev/null & until [ -s state ]; do sleep 0.05; done; kill -9 $!; wait
        ls -A /dev/shm; {job} 999999 --steps 2 >&2 && ls -A /dev/shm"""
    assert (
        execute([*within, "sh", "-c", script, SHARDLINE, shards], env={"TMPDIR": "."}).stdout == ""
    )


def test_a_file_system_without_flock(pictures):
    with h5py.File("a.h5", "w") as file:
        file["x"] = range(6)
    without = {"LD_PRELOAD": str(helper("libno_locks.so"))}
    assert report("run", "a.h5", "--field", "x=/x", env=without)["total"]["samples"] == 6
    shardline("pack", pictures, "d", env=without)
    assert "intact" in shardline("verify", "d", env=without).stdout


def test_many_workers_on_one_cpu_get_a_warning(shards):
    bound = ["taskset", "-c", min(os.sched_getaffinity(0))]
    assert (
        "--bind-to none" in shardline("run", shards, "--workers", 8, within=bound, ranks=2).stderr
    )


def test_one_shard_serves_two_ranks(pictures):
    shardline("pack", pictures, "d")
    assert report("info", "d")["shards"] == 1
    assert report("run", "d", "--batch", 5, ranks=2)["total"]["samples"] == 26


def test_a_full_disk_leaves_the_last_state(shards, tmp_path):
    job = ["run", shards, "--batch", 2, "--state", tmp_path / "state", "--save-every", 1]
    full = pretending(tmp_path / "state", room=4 * 256 + 100)
    assert "No space left" in shardline(*job, within=full, status=1).stderr
    assert 0 < (saved := read_state(Path("state"))["steps"]) < 13
    assert os.listdir() == ["state"]
    assert report(*job)["total"]["samples"] == 26 - 2 * saved


@pytest.fixture
def archive(pictures):
    with tarfile.open("a.tgz", "w:gz", compresslevel=1) as tar:
        tar.add(pictures, "pictures")
    return "a.tgz"


def test_a_full_disk_while_unpacking(archive):
    full = pretending(".incomplete/scratch", room=100_000)
    errors = shardline("pack", archive, "d", "--on-bad", "skip", within=full, status=1).stderr
    assert "unpacking it into d/" in errors
    assert "No space left" in errors
    assert os.listdir() == [archive]


def test_pack_again_after_a_kill_clears_its_scratch(archive, shards):
    switch = kill_switch("part-0", 1)
    shardline("pack", archive, "d", env=switch, status=-signal.SIGKILL)
    assert [*Path("d").glob(".incomplete/scratch-*")]
    shardline("pack", archive, "d", ranks=2)
    assert fingerprint("d") == fingerprint(shards)
    assert sorted(os.listdir("d")) == ["manifest.shl", "shard-00000.h5", "shard-00001.h5"]


def test_benchmarks_can_start_more_ranks_than_cores_without_ctest():
    ranks = os.cpu_count() + 1
    script = f"from commands import *; print(shardline('up', program='echo', ranks={ranks}).stdout)"
    bare = ["env", *(f"--unset={name}" for name in os.environ if name.startswith(("OMPI", "PRTE")))]
    result = execute([*bare, sys.executable, "-B", "-c", script], cwd=ROOT / "tests/cli")
    assert result.stdout.count("up") == ranks


def test_a_benchmark_refuses_to_measure_without_its_slow_file_system(tmp_path):
    (tmp_path / "bin").symlink_to(SHARDLINE.parent)
    command = [sys.executable, "-B", ROOT / "tests/bench/storage.py", "--only", "hits"]
    result = execute(command, status=1, env={"SHARDLINE_BUILD": str(tmp_path)})
    assert "libslow_fs.so is missing; ./setup.sh test builds it" in result.stderr
