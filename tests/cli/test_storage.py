"""Reading ahead, caches and the block shuffle change what is read, never what is delivered."""

import errno
import os

import h5py
import numpy as np
import pytest
from commands import (
    assert_same_rows,
    dump,
    pretending,
    read_dumps,
    report,
    shardline,
    take_counts,
)

random = np.random.default_rng(8)
TRAIN = ["--image", "train", "--size", 24, "--global-batch", 6, "--epochs", 2]
FIELD = ["--field", "x=/x", "--global-batch", 4, "--epochs", 2, "--workers", 2]
WAYS = [
    ["--reads", 5],
    ["--reads", 2, "--read-ahead", "40K", "--direct"],
    ["--reads", 3, "--cache", "cache"],
    ["--reads", 0, "--cache", "small", "--cache-size", "100K"],
]


def check_ways(data, folder, flags, ways=WAYS, **options):
    expected = dump(data, folder / "plain", *flags, "--reads", 0)
    for way in ways:
        assert_same_rows(dump(data, folder / "other", *flags, *way, **options), expected)


@pytest.mark.parametrize("extra", [[], ["--mixup", 1, "--shuffle", "block", "--block", 3]])
def test_pictures(shards, tmp_path, extra):
    faulty = pretending("/shard-", read_ms=1, fault=errno.ESTALE, every_read=11)
    check_ways(shards, tmp_path, [*TRAIN, *extra], ranks=2, within=faulty)


def write_fields(path="a.h5", shape=(30, 4, 900), **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=random.integers(0, 99, shape, "i4"), **options)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, []),
        ({}, ["--set", "x.select=1:3,::7"]),
        ({"chunks": (1, 2, 300), "compression": "gzip"}, []),
        ({"chunks": (7, 4, 900), "compression": "lzf", "shuffle": True}, []),
        ({"chunks": (2, 3, 500)}, []),
        ({"scaleoffset": 0}, []),
    ],
)
def test_own_files(tmp_path, options, settings):
    write_fields(**options)
    check_ways("a.h5", tmp_path, [*FIELD, *settings])


def test_values_of_variable_length(tmp_path):
    with h5py.File("a.h5", "w") as file:
        rows = file.create_dataset("x", (40,), h5py.vlen_dtype("f4"))
        for i in range(40):
            rows[i] = random.random(i * 90, "f4")
    check_ways("a.h5", tmp_path, FIELD)


def test_joined_datasets(shards, pictures, tmp_path):
    shardline("pack", pictures, "second", "--seed", 1)
    check_ways(shards, tmp_path, ["second", *TRAIN])


@pytest.mark.parametrize("options", [{}, {"chunks": (1, 4, 900), "compression": "gzip"}])
def test_own_files_are_read_ahead_and_cached(options):
    write_fields(shape=(200, 4, 900), **options)
    flags = ["run", "a.h5", *FIELD]
    merged = report(*flags, "--shuffle", "block", "--block", 50)["epochs"][0]
    assert merged["source_reads"] < 20
    first, second = report(*flags, "--cache", "cache")["epochs"]
    assert first["source_bytes"] >= first["stored_bytes"]
    assert (second["source_bytes"], second["cache_hit_rate"]) == (0, 1)


def test_the_cache_notices_that_a_file_has_changed(tmp_path):
    write_fields(shape=(300, 4, 900))
    dump("a.h5", tmp_path / "before", *FIELD, "--cache", "cache")
    stamp = os.stat("a.h5")
    with h5py.File("a.h5", "r+") as file:
        file["x"][123, 2, 77] = -1
    os.utime("a.h5", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    rows = dump("a.h5", tmp_path / "after", *FIELD, "--cache", "cache")
    assert list(rows["fields/x"][rows["id"] == 123, 2, 77]) == [-1, -1]


def test_a_nodes_ranks_share_its_cache(shards, tmp_path):
    job = ["run", shards, *TRAIN, "--cache", "cache", "--epochs", 3]
    log = tmp_path / "log"
    epochs = report(*job, ranks=3, within=pretending("/shard-", log=log))["epochs"]
    assert [epoch["source_bytes"] for epoch in epochs] == [take_counts(log)["bytes"], 0, 0]
    assert "(100% from the cache)" in shardline(*job).stdout


def test_nodes_on_their_parts_hit_their_caches(shards, tmp_path):
    job = ["run", shards, *TRAIN, "--cache", "cache", "--shuffle", "local"]
    result = report(*job, ranks=4, within=pretending(ranks_per_node=2))
    assert (result["nodes"], result["epochs"][1]["source_bytes"]) == (2, 0)
    state = ["--state", tmp_path / "state", "--steps", 1]
    assert not shardline(*job, *state, ranks=2, within=pretending(ranks_per_node=1)).stderr
    for ranks, each, batch in ((3, 2, 6), (3, 1, 2), (2, 1, 2)):
        launch = {"ranks": ranks, "within": pretending(ranks_per_node=each)}
        resumed = shardline(*job, *state, "--global-batch", batch, **launch)
        assert "nodes do not keep to their parts" in resumed.stderr


def test_memory_holds_finished_pictures(shards, tmp_path):
    flags = ["--image", "eval", "--size", 24, "--epochs", 3]
    check_ways(shards, tmp_path, flags, [["--memory-cache", size] for size in ("10", "20K", "1G")])
    last = report("run", shards, *flags, "--memory-cache", "1M")["epochs"][-1]
    assert (last["source_bytes"], last["memory_hits"]) == (0, 2 * 26)
    refused = shardline("run", shards, *TRAIN, "--memory-cache", "1M", status=2)
    assert "would repeat the first epoch's augmentation" in refused.stderr


def test_the_block_shuffle_resumes_on_other_ranks(shards, tmp_path):
    job = ["run", shards, "--image", "train", "--size", 24, "--epochs", 2, "--shuffle", "block"]
    first = [*job, "--global-batch", 6, "--block", 4, "--window", 2]
    shardline(*first, "--state", "state", "--steps", 2, "--dump", "0", ranks=2)
    shardline(*job, "--global-batch", 6, "--state", "state", "--steps", 4, "--dump", "1", ranks=3)
    last = shardline(*job, "--global-batch", 5, "--state", "state", "--dump", "2", ranks=4)
    assert "global batch" in last.stderr
    shardline(*first, "--dump", "whole")
    rows, whole = read_dumps(*(tmp_path / name for name in "012")), read_dumps(tmp_path / "whole")
    assert_same_rows({**rows, "step": 0}, {**whole, "step": 0})


def test_opening_waits_out_a_faulty_file_system(shards):
    faulty = pretending(shards, fault=errno.EIO, every_open=2, every_read=5)
    assert report("run", shards, "--workers", 0, within=faulty)["epochs"][0]["retries"] > 0
    shardline("verify", shards, within=faulty)
    broken = pretending("/shard-", fault=errno.EIO, every_read=1)
    failure = shardline("run", shards, "--retries", 1, within=broken, status=1)
    assert "Input/output error" in failure.stderr


def test_collectives_do_not_grow_with_ranks_or_steps(shards, tmp_path):
    def count(ranks, *flags):
        log = tmp_path / "log"
        shardline("run", shards, *flags, ranks=ranks, within=pretending(collectives_log=log))
        return int(log.read_text())

    assert count(2, "--batch", 9) == count(4, "--batch", 1) < count(2, "--epochs", 2)


def test_too_few_descriptors_get_a_warning(pictures):
    shardline("pack", pictures, "many", "--shard-size", 1)
    limited = ["sh", "-c", 'ulimit -n 70 && exec "$@"', "sh"]
    assert "use `ulimit -n 78`" in shardline("run", "many", within=limited).stderr
    assert not shardline("run", "many", "--shuffle", "block", within=limited).stderr


def test_utilisation_is_the_steps_share_of_the_time(shards):
    epoch = report("run", shards, "--step-ms", 5, "--batch", 2)["epochs"][0]
    assert epoch["utilisation"] == pytest.approx(13 * 0.005 / epoch["seconds"])


def test_datasets_and_hdf5_keep_to_the_descriptors_together(pictures):
    shardline("pack", pictures, "many", "--shard-size", 1)
    layout = h5py.VirtualLayout((90, 4, 900), "i4")
    for i in range(90):
        write_fields(f"{i}.h5", (1, 4, 900))
        layout[i] = h5py.VirtualSource(f"{i}.h5", "x", (1, 4, 900))
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    limited = ["sh", "-c", 'ulimit -n 70 && exec "$@"', "sh"]
    result = report("run", *["many"] * 4, "--epochs", 3, "--workers", 2, within=limited)
    assert result["total"]["samples"] == 3 * 4 * 26
    assert "intact" in shardline("verify", *["many"] * 4, within=limited).stdout
    assert report("run", "virtual.h5", *FIELD, within=limited)["total"]["samples"] == 2 * 90
