"""Statistics, the verdict, traces, the page, `preview` and `tune`."""

import json
import os
import shlex
from collections import defaultdict
from html.parser import HTMLParser
from itertools import pairwise

import h5py
import numpy as np
import pytest
from commands import dump, pretending, report, shardline
from PIL import Image

LONG = ["--epoch-length", 200, "--batch", 4]


def test_each_kind_of_data_shows_its_own_stages(shards):
    def stages(*job):
        statistics = report("run", *job, *LONG)["epochs"][0]["statistics"]
        return {name for name in ("decompress", "decode", "transform") if statistics[name]["mean"]}

    with h5py.File("a.h5", "w") as file:
        file["x"] = np.ones((200, 50000), "u1")
        file.create_dataset("z", data=file["x"], chunks=(1, 50000), compression="gzip")
    shardline("pack", "a.h5", "packed", "--field", "x=/x", "--compression", 1)
    assert stages(shards) == stages("a.h5", "--field", "x=/x") == set()
    assert stages(shards, "--image", "train") == {"decode", "transform"}
    assert stages("a.h5", "--field", "x=/x", "--set", "x.dtype=f32") == {"transform"}
    assert stages("a.h5", "--field", "x=/z") == {"decompress", "transform"}
    assert stages("packed") == {"decompress"}


@pytest.mark.parametrize("reads", [0, 2])
def test_the_verdict_on_slow_storage(shards, reads):
    job = ["run", shards, "--batch", 1, "--reads", reads, "--read-ahead", "500K"]
    verdict = report(*job, within=pretending("/shard-", read_ms=60))["verdict"]
    assert verdict["limit"] == "storage"
    assert f"--reads {4 * reads or 32}" in verdict["text"]


def test_the_verdict_on_too_few_workers(shards):
    cpus = report("run", shards)["workers"]
    if cpus == 1:
        pytest.skip("there is only one CPU")
    verdict = report("run", shards, *LONG, "--image", "eval", "--workers", 0)["verdict"]
    assert verdict["limit"] == "workers"
    assert f"--workers to {cpus}" in verdict["text"]


def test_the_verdict_on_what_only_hdf5_can_read():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset(
            "x", data=np.arange(2000000).reshape(40, -1), chunks=(8, 50000), scaleoffset=0
        )
    job = ["run", "a.h5", "--field", "x=/x", "--batch", 2, "--chunk-cache", 1]
    assert report(*job)["verdict"]["limit"] == "hdf5"


def test_the_verdict_on_a_slow_step(shards):
    job = ["run", shards, "--fields", "label", "--epoch-length", 80, "--batch", 4, "--step-ms", 100]
    assert shardline(*job, "--prefetch", 3).stdout.split("\n\n")[-1].startswith("The training step")


def test_a_trace_has_all_ranks_and_threads(shards):
    job = [*LONG, "--image", "train", "--size", 32, "--workers", 2, "--reads", 2]
    shardline("run", shards, *job, "--trace", "t.json", ranks=3)
    with open("t.json") as file:
        events = json.load(file)["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    ranks = [e["args"]["name"].split()[1] for e in events if e["name"] == "process_name"]
    assert ranks == ["0", "1", "2"]
    threads, seen = defaultdict(list), defaultdict(set)
    for event in (event for event in events if event["ph"] == "X"):
        threads[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        seen[event["pid"]].add((names[event["tid"]].split()[0], event["name"]))
    wanted = [("caller", name) for name in ("next", "step", "barrier")]
    wanted += [("worker", "fill rows"), ("fetcher", "read ahead")]
    assert [each >= set(wanted) for each in seen.values()] == [True] * 3
    for spans in threads.values():
        assert all(end <= start + 0.01 for (_, end), (start, _) in pairwise(sorted(spans)))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], defaultdict(str)
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attributes).keys()

    def handle_data(self, text):
        self.texts[self.tags[-1] if self.tags else ""] += text


def test_the_page_stands_alone_and_repeats_the_run(shards, tmp_path):
    name = "it's <script>&"
    os.symlink(shards, name)
    job = [name, *LONG, "--fields", "label,image", "--report", "r.html"]
    result = report("run", *job, ranks=2)
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert "polyline" in page.tags
    assert result["verdict"]["text"] in page.texts["p"]
    assert page.texts["td"].count("(slowest)") == 1
    assert all(word in page.texts["th"] for word in ("HDF5", "MPI", "CPU", "workers"))
    command = shlex.split(page.texts["pre"].splitlines()[1])
    assert command[command.index("run") + 1 :] == [*map(str, job), "--json"]


@pytest.mark.parametrize("option", ["--trace", "--report"])
def test_a_file_that_cannot_be_written_is_named(shards, option):
    early = shardline("run", shards, option, "missing/x", ranks=2, status=1)
    assert (early.stderr.count("missing/x: No such file"), early.stdout) == (1, "")
    assert "No space left" in shardline("run", shards, option, "/dev/full", status=1).stderr


@pytest.mark.parametrize("option", ["--trace", "--report"])
def test_results_replace_only_their_like_and_only_after_steps(shards, tmp_path, option):
    (tmp_path / "mine").write_text("my data")
    assert "holds something else" in shardline("run", shards, option, "mine", status=1).stderr
    assert (tmp_path / "mine").read_text() == "my data"
    job = ["run", shards, option, "out"]
    shardline(*job)
    shardline(*job, "--state", "state")
    written = (tmp_path / "out").read_text()
    assert written.count(written[:15]) == 1
    assert "finished already" in shardline(*job, "--state", "state").stdout
    shardline(*job, "--fields", "wrong", status=2)
    assert (tmp_path / "out").read_text() == written


def test_a_preview_spreads_over_slices_and_leaves_padding_out():
    with h5py.File("a.h5", "w") as file:
        file["volume"] = np.full((2, 32, 32, 32), np.nan)
        lists = file.create_dataset("list", (2,), h5py.vlen_dtype("f4"))
        lists[0], lists[1] = [100], [101, 102, 103]
    fields = ["--field", "volume=/volume", "--field", "list=/list"]
    text = shardline("preview", "a.h5", "a.jpg", *fields).stdout
    assert "tile 8: volume, channel 30, without a finite" in text
    assert "list, channel 0, from 100 (blue) to 103" in text


@pytest.mark.parametrize("flags", [[], ["--dtype", "bf16", "--layout", "hwc"], ["--dtype", "u8"]])
def test_a_preview_shows_the_batch(shards, tmp_path, flags):
    job = ["--image", "train", "--size", 64, "--batch", 2, "--grey", 0.3]
    shardline("preview", shards, "a.jpg", *job, *flags, "--tile", 64)
    rows = dump(shards, tmp_path / "dump", *job, "--dtype", "u8", "--layout", "hwc")
    sheet = np.asarray(Image.open("a.jpg"), int)
    for cell in range(2):
        tile = sheet[8:72, 8 + 72 * cell : 72 + 72 * cell]
        assert np.abs(tile - rows["fields/image"][cell]).mean() < 4


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_channels_become_heat_maps(axes):
    x = np.zeros((1, 2, 40, 40), "f4")
    x[0, 0, :20], x[0, 1, :, :20], x[0, 1, :, 20:] = 5, np.nan, -1
    with h5py.File("a.h5", "w") as file:
        file["x"] = x.transpose(axes)
    text = shardline("preview", "a.h5", "a.jpg", "--field", "x=/x", "--tile", 40).stdout
    assert "tile 1: x, channel 0, from 0 (blue) to 5 (yellow)" in text
    sheet = np.asarray(Image.open("a.jpg"), int)
    for (y, x), colour in {
        (18, 28): (250, 235, 50),
        (38, 28): (25, 15, 80),
        (28, 60): (255, 0, 255),
    }.items():
        assert np.abs(sheet[y, x] - colour).max() < 12


def test_a_preview_overwrites_no_data_and_needs_an_array(shards):
    assert "must name a .jpg" in shardline("preview", shards, "b.h5", status=2).stderr
    assert "add --image" in shardline("preview", shards, "a.jpg", status=2).stderr


def test_tune_finds_that_slow_storage_needs_reads_in_flight():
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.ones((3000, 6000), "u1")
    job = ["a.h5", "--field", "x=/x", "--batch", 2, "--workers", 1]
    slow = pretending("/a.h5", read_ms=10)
    result = report("tune", *job, "--seconds", 0.2, "--rounds", 1, ranks=2, within=slow)
    chosen = {trial["option"]: trial["value"] for trial in result["trials"] if trial["chosen"]}
    assert chosen.keys() == {"reads", "prefetch"}
    assert chosen["reads"] != "0"
    expected = [word for k, v in chosen.items() if v != "auto" for word in (f"--{k}", v)]
    assert result["flags"].split() == expected
    shardline("run", *job, *expected)
