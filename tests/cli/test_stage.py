"""`stage`, on pretended nodes that each have a folder of their own."""

import errno
import fcntl
import filecmp
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import (
    assert_same_rows,
    dump,
    kill_switch,
    pretending,
    report,
    shardline,
    take_counts,
    wait_until,
)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Five shards, of which four take two messages each."""
    folder = tmp_path_factory.mktemp("large")
    with h5py.File(folder / "a.h5", "w") as file:
        file["x"] = np.random.default_rng(9).integers(0, 255, (85, 500000), "u1")
    shardline("pack", folder / "a.h5", folder / "shards", "--field", "x=/x", "--shard-size", "10M")
    return folder / "shards"


def files_in(folder):
    return sorted(name for name in os.listdir(folder) if name != ".staged")


def assert_copied(source, copy):
    names = files_in(source)
    assert files_in(copy) == names
    assert filecmp.cmpfiles(source, copy, names, shallow=False)[0] == names


def decay(path):
    """Unlike an edit, this leaves the file's time."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.write(b"damage")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def write_file(path, value, rows=9):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["x"] = np.full((rows, 1000), value)


def shard_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("shard-*"))


@pytest.mark.parametrize(("ranks", "each"), [(1, 1), (3, 2), (4, 1)])
def test_all_nodes_get_what_is_read_once(large, tmp_path, ranks, each):
    log = tmp_path / "log"
    launch = {"ranks": ranks, "within": pretending(f"{large}/shard-", each, log=log)}
    result = report("stage", large, "my copy", **launch)
    assert take_counts(log)["bytes"] == result["source_bytes"] == shard_bytes(large)
    assert result["nodes"] == -(-ranks // each)
    for node in range(result["nodes"]):
        assert_copied(large, tmp_path / f"node-{node}/my copy")
    for data in (["my copy"], [large, "--cache", "my copy"]):
        assert report("run", *data, "--batch", 2, **launch)["total"]["samples"] == 85
    assert report("stage", large, "my copy", **launch)["source_bytes"] == 0
    assert not take_counts(log)


def test_only_what_is_missing_or_damaged_is_fetched_again(large, tmp_path):
    launch = {"ranks": 3, "within": pretending(ranks_per_node=1)}
    shardline("stage", large, "copy", **launch)
    os.remove("node-0/copy/shard-00001.h5")
    decay("node-2/copy/shard-00004.h5")
    lost = sum((large / f"shard-0000{i}.h5").stat().st_size for i in (1, 4))
    assert report("stage", large, "copy", **launch)["source_bytes"] == lost
    for node in range(3):
        assert_copied(large, tmp_path / f"node-{node}/copy")


@pytest.mark.parametrize("batch", [6, 7])
def test_each_node_can_hold_only_its_part(large, tmp_path, batch):
    log, flags = tmp_path / "log", ["--global-batch", batch]
    launch = {"ranks": 3, "within": pretending(f"{large}/shard-", 1, log=log)}
    shardline("stage", large, "part", "--parts", *flags, **launch)
    assert take_counts(log)["bytes"] == shard_bytes(large)
    assert all(len(files_in(f"node-{node}/part")) <= 4 for node in range(3))
    flags += ["--shuffle", "local", "--epochs", 2]
    rows = dump(large, tmp_path / "dump", *flags, "--cache", "part", **launch)
    assert not take_counts(log)
    assert_same_rows(rows, dump(large, tmp_path / "alone", *flags, "--nodes", 3))
    shardline("run", large, "--cache", "part", "--batch", 2, **launch)
    assert take_counts(log)["bytes"] > 0
    assert "only a part was staged" in shardline("run", "node-1/part", status=1).stderr


def test_a_damaged_copy_is_passed_over(shards, tmp_path):
    shardline("stage", shards, "copy")
    with open("copy/shard-00000.h5", "r+b") as file:
        file.seek(100000)
        file.write(b"damage")
    os.truncate("copy/shard-00001.h5", 5000)
    rows = dump(shards, tmp_path / "dump", "--cache", "copy")
    assert_same_rows(rows, dump(shards, tmp_path / "plain"))


def test_own_files_are_copied_until_they_match(tmp_path):
    source = tmp_path / "source"
    launch = {"ranks": 2, "within": pretending(ranks_per_node=1)}
    for names in ("abc", "b"):
        for name in names:
            write_file(source / f"{name}.h5", len(names))
        result = report("stage", source, "copy", **launch)
        assert result["source_bytes"] == len(names) * (source / "b.h5").stat().st_size
        assert_copied(source, tmp_path / "node-1/copy")


def test_copies_of_other_files_do_not_stay_behind(tmp_path):
    for path, value in (("train/a.h5", 1), ("train/b.h5", 1), ("test/a.h5", 2)):
        write_file(path, value)
        os.utime(path, (1, 1))
    for source in ("train", "test"):
        shardline("stage", source, "copy")
        assert_copied(tmp_path / source, tmp_path / "copy")


def test_a_file_that_changes_meanwhile_is_refused():
    write_file("a.h5", 1)
    with ThreadPoolExecutor() as pool:
        slow = pretending("/a.h5", read_ms=3000)
        run = pool.submit(shardline, "stage", "a.h5", "copy", within=slow, status=1)
        wait_until(Path("copy/.staged/token").exists)
        os.utime("a.h5")
        assert "changed while it was copied" in run.result().stderr
    assert files_in("copy") == []


def test_jobs_take_turns_with_a_folder(shards, large, tmp_path):
    with ThreadPoolExecutor() as pool:
        slow = pretending(f"{large}/shard-", read_ms=2000)
        first = pool.submit(shardline, "stage", large, "copy", within=slow)
        wait_until(Path("copy/.staged/token").exists)
        shardline("stage", shards, "copy")
        first.result()
    assert_copied(shards, tmp_path / "copy")
    folder = os.open("copy", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "still staging" in shardline("stage", large, "copy", "--timeout", 0.5, status=1).stderr
    os.close(folder)


@pytest.mark.parametrize("flags", [[], ["--parts"]])
def test_nodes_may_share_the_folder(large, tmp_path, flags):
    for _ in range(2):
        job = ["stage", large, tmp_path / "copy", *flags]
        shardline(*job, ranks=3, within=pretending(ranks_per_node=1))
        assert_copied(large, tmp_path / "copy")


def test_what_was_put_beside_copies_or_over_them_is_kept(shards, large, pictures):
    write_file("a.h5", 1)
    shardline("stage", shards, "copy")
    assert "onto itself" in shardline("stage", "copy/*.h5", "copy", status=2).stderr
    write_file("copy/a.h5", 2)
    assert "copy/a.h5 was not staged" in shardline("stage", "a.h5", "copy", status=1).stderr
    shardline("pack", pictures, "copy", "--overwrite", "--seed", 5)
    assert "changed since" in shardline("stage", large, "copy", status=1).stderr
    write_file("b.h5", 1)
    shardline("stage", "b.h5", "copy")
    shardline("verify", "copy")
    assert {"a.h5", "b.h5"} < set(files_in("copy"))


def test_another_dataset_replaces_the_copy(shards, large, tmp_path):
    for data in (large, shards, large):
        shardline("stage", data, "copy")
        assert_copied(data, tmp_path / "copy")


def test_a_killed_run_leaves_no_dataset_and_is_finished_by_the_next(shards, tmp_path):
    for point in range(1, len(files_in(shards)) + 1):
        shutil.rmtree("copy", ignore_errors=True)
        env = kill_switch("copy/", point)
        shardline("stage", shards, "copy", env=env, status=-signal.SIGKILL)
        assert not any(name.startswith("manifest") for name in files_in("copy"))
        shardline("stage", shards, "copy")
        assert_copied(shards, tmp_path / "copy")


def test_faults_are_got_over_or_named_once(large, tmp_path):
    def stage(source, status, **faults):
        within = pretending(source, 1, **faults)
        return shardline("stage", large, "copy", ranks=3, within=within, status=status).stderr

    full = stage("node-1/copy", 1, room=12000000)
    assert full.count("No space left") == full.count("--parts") == 1
    assert stage(f"{large}/shard-00002", 1, fault=errno.EACCES, every_read=1).count("00002") == 1
    stage(large, 0, fault=errno.ESTALE, every_read=3)
    assert_copied(large, tmp_path / "node-1/copy")


def test_a_damaged_source_is_not_spread(shards):
    shutil.copytree(shards, "source")
    decay("source/shard-00001.h5")
    assert "shard-00001.h5: its copy does not" in shardline("stage", "source", "b", status=1).stderr
    assert "shard-00001.h5" not in files_in("b")


def test_nothing_that_was_not_staged_is_overwritten(shards, large, tmp_path):
    shutil.copytree(shards, "mine")
    assert "was not staged" in shardline("stage", large, "mine", status=1).stderr
    assert "onto itself" in shardline("stage", "mine", "./mine", status=2).stderr
    assert_copied(shards, tmp_path / "mine")
    assert "by itself" in shardline("stage", shards, large, "b", status=2).stderr
    assert "only shards" in shardline("stage", large / "../a.h5", "b", "--parts", status=2).stderr
    shutil.copy(large / "../a.h5", ".")
    assert "same name" in shardline("stage", large / "../a.h5", "a.h5", "b", status=2).stderr
    shardline("stage", shards, status=2)
