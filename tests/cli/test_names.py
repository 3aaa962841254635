"""Names from users' data stay text, wherever they are shown."""

import csv
import json
import os
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import SHARDLINE, execute, report

# Markup, quotes, a shell's substitutions, printf's, and a terminal's codes in both forms.
TEXT = "=<script>\"'&$(touch made)`touch made`%n%s\\"
NAME = TEXT + "\x1b[31m\x9b1m\r\n\a"
CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")


def printed(*arguments, **options):
    result = execute([SHARDLINE, *arguments], **options)
    assert not CONTROL.search(result.stdout + result.stderr)
    assert not os.path.exists("made")
    return result.stdout + result.stderr


@pytest.fixture
def packed(pictures):
    shutil.copytree(pictures / "dots", folder := Path("source", NAME))
    shutil.copytree(pictures / "rings", os.fsdecode(b"source/not utf-8 \xff"))
    for ending in ("jpg", "txt"):
        (folder / f"{NAME}.{ending}").touch()
    assert TEXT in printed("pack", "source", NAME, "--on-bad", "skip")
    return NAME


def test_in_csv(packed):
    with open(f"{packed}/skipped.csv", newline="") as file:
        _, (name, cause) = csv.reader(file)
    assert name == f"'{TEXT}?[31m?1m???/{TEXT}?[31m?1m???.jpg"
    assert "it is empty" in cause


def test_on_the_terminal_and_in_json(packed):
    assert TEXT in printed("info", packed)
    assert TEXT in printed("verify", packed)
    printed("preview", packed, "sheet.jpg", "--image", "eval")
    printed("stage", packed, NAME + "2")
    assert report("info", packed)["classes"] == [NAME, "not utf-8 ?"]
    shard = Path(packed, "shard-00000.h5")
    shard.write_bytes(shard.read_bytes()[:-50_000] + bytes(50_000))
    assert TEXT in printed("run", packed, status=1)


def test_in_the_page_and_the_trace(packed):
    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag != "script"

        def handle_data(self, data):
            texts.append(data)

    printed("run", packed, "--report", "a.html", "--trace", "a.json")
    texts = []
    Tags().feed(Path("a.html").read_text())
    assert "<script>" in "".join(texts)
    assert json.loads(Path("a.json").read_text())["traceEvents"]


def test_in_hdf5_files_and_the_command_that_info_suggests():
    with h5py.File("a.h5", "w") as file:
        file[TEXT], file[NAME] = np.ones((4, 9)), np.ones(5)
    suggested = printed("info", "a.h5").splitlines()[-1]
    execute(["bash", "-c", suggested.replace("shardline", '"$0"', 1), SHARDLINE])
    assert not os.path.exists("made")
    assert json.dumps("/" + NAME) in json.dumps(report("info", "a.h5"))
    assert "control characters" in printed("stats", "a.h5", "--field", f"a\x9b=/{TEXT}", status=2)


def test_in_a_lists_header(pictures):
    rows = [["path", "label", f"../{NAME}"], [pictures / "dots/00001.jpg", 1, 2]]
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    printed("pack", "a.csv", "d")
    printed("stats", "d")
    printed("run", "d", "--dump", "dump")
    assert report("info", "d")["fields"][2]["name"].startswith(f".._{TEXT}_[31m")
    assert sorted(os.listdir()) == ["a.csv", "d", "dump"]
