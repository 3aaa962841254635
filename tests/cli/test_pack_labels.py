"""Several labels for a sample, and the lists of public datasets."""

from pathlib import Path

import numpy as np
import pytest
from commands import dump, report, shardline, stored
from PIL import Image

PATHS = ["data/a/0.jpg", "data/b/1.jpg", "data/b/2 x.jpg"]


@pytest.fixture(autouse=True)
def files(tmp_path):
    for path in PATHS:
        (tmp_path / path).parent.mkdir(exist_ok=True, parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / path)


def pack(text, *arguments, **options):
    Path("list").write_text(text.format(*PATHS))
    return shardline(
        "pack", "list", "d", "--overwrite", "--no-shuffle", *arguments, **options
    ).stderr


def column(name="label", dtype="i8"):
    values = [sample[name] for sample in stored("d").values()]
    return [(np.frombuffer(v, dtype) if isinstance(v, bytes) else v).tolist() for v in values]


def lines(cells, delimiter="\t"):
    return "".join(f"{{{i}}}{delimiter}{cell}\n" for i, cell in enumerate(cells))


IDS = [[1, 2], [1, 20], [5]]
NAMED = [[0, 1], [1], [0]]
SEVERAL = {
    "commas": (lines(["1,2", "1,20", "5"]), "comma", IDS),
    "after a semicolon": (lines(["1,2", "1,20", "5"], ";"), "comma", IDS),
    "after a space": (lines(["1,2", "1,20", "5"], " "), "comma", IDS),
    "like thousands": (lines(["1,200", "1,201", "5"]), "comma", [[1, 200], [1, 201], [5]]),
    "hot": (lines(["1,0,1", "0,0,1", "0,1,0"]), "comma", [[1, 0, 1], [0, 0, 1], [0, 1, 0]]),
    "spaces": ("id,target\n" + lines(["1 2", "1 20", "5"], ","), "space", IDS),
    "semicolons": (lines(["1;2;", "1; 20", "5"]), "semicolon", IDS),
    "mostly one": (lines(["1|2", "1", "5"]), "bar", [[1, 2], [1], [5]]),
    "python's": (lines(['"[1, 2]"', '"[1, 20]"', "[5]"], ","), "comma", IDS),
    "numpy's": (lines(["[1 2]", "[ 1 20]", "[5]"]), "space", IDS),
    "the rest of the line": (lines(["1 2", "1 20", "5"], " "), "space", IDS),
    "the rest of the row": ("path,labels\n" + lines(["1,2", "1,20", "5"], ","), "comma", IDS),
    "names": (lines(["cat|dog", "dog", "cat"]), "bar", NAMED),
    "names never alone": (lines(["a;b", "b;c", "a;c"]), "semicolon", [[0, 1], [1, 2], [0, 2]]),
    "names with spaces": (lines(["cat dog", "dog", "cat"], " "), "space", NAMED),
    "names in prose": (lines(["cat, dog", "dog", "cat"]), "comma", NAMED),
    "python's names": (lines(["['cat', 'dog']", "['dog']", "['cat']"]), "comma", NAMED),
    "padded": (lines(["01,02", "01,20", "05"], ";"), "comma", IDS),
    "names in further cells": (lines(["cat,dog", "dog", "cat"], ","), "comma", NAMED),
    "sums": (lines(["cat+dog", "dog", "cat"]), "plus", NAMED),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_several_labels_never_become_one(form):
    text, separator, expected = SEVERAL[form]
    assert "--label-separator" in pack(text, status=1)
    pack(text, "--label-separator", separator)
    assert column() == expected


def test_tags_that_only_come_together():
    tags = ["haze", "clear", "road", "water"]
    cells = [f"{a} {b}" for a in tags for b in tags if a != b]
    text = "path,tags\n" + "".join(f"{{0}},{cell}\n" for cell in cells)
    assert "--label-separator" in pack(text, status=1)
    assert "--label-separator" in pack(lines(["a b", "b c", "a c"]))


@pytest.mark.parametrize(
    "names",
    [
        ["tench, Tinca tinca", "maillot", "maillot, tank suit"],
        ["1/2", "AC/DC", "Pepper,_bell"],
    ],
)
def test_names_with_punctuation_stay_whole(names):
    assert not pack(lines(names))
    assert report("info", "d")["classes"] == sorted(names)


def test_a_decimal_comma_that_shows_itself_is_one():
    pack(lines(["1,5", "2,05", "3"], ";"))
    assert column() == [1.5, 2.05, 3]


def test_multi_hot_and_samples_without_labels(tmp_path):
    text = "path,label,weight\n" + lines(["dog|cat,1", ",2", "cat,3"], ",")
    pack(text, "--label-separator", "bar", ranks=2)
    rows = dump("d", tmp_path / "dump", "--fields", "label", "--shuffle", "none")
    assert rows["lengths/label"].tolist() == [2, 0, 1]
    Path("classes.txt").write_bytes("\ufeffdog \r\nbird\r\n\r\ncat".encode())
    pack(text, "--label-separator", "bar", "--multi-hot", "--classes-from", "classes.txt")
    assert column() == [[1, 0, 1], [0, 0, 0], [0, 0, 1]]
    assert column("weight") == [1, 2, 3]
    assert report("info", "d")["classes"] == ["dog", "bird", "cat"]
    hot = ["--label-separator", "comma", "--multi-hot"]
    pack(lines(["0,3", "1", "3"]), *hot)
    assert column() == [[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 1]]
    assert "from 0 to 2" in pack(lines(["0,3"]), *hot, "--classes-from", "classes.txt", status=1)
    assert "twice" in pack(lines(["1,0,1"]), *hot, status=1)


def test_a_column_for_each_label_with_gaps():
    text = "Path,Sex,View,Edema,Fracture,Age\n{0},F,AP,1.0,,60\n{1},M,PA,,-1.0,70\n"
    job = ["--label-column", "Edema:Fracture"]
    assert "--missing" in pack(text, *job, status=1)
    pack(text, *job, "--missing", "0")
    assert (column(), column("Age")) == ([[1, 0], [0, -1]], [60, 70])
    pack(text, *job, "--missing", "nan")
    assert np.array_equal(column(dtype="f8"), [[1, np.nan], [np.nan, -1]], equal_nan=True)


def test_columns_of_indicators_or_of_names():
    text = "path,a,b\n{0},True,False\n{1},False,True\n"
    assert "leave --multi-hot out" in pack(text, "--label-column", "a:b", "--multi-hot", status=2)
    pack(text, "--label-column", "a:b")
    assert column() == [[1, 0], [0, 1]]
    pack("path,a,b\n{0},cat,dog\n{1},dog,\n", "--label-column", "a:b", "--multi-hot")
    assert column() == [[1, 1], [0, 1]]


PUBLIC = {
    "online products": (
        "image_id class_id super_class_id path\n1 7 3 {0}\n2 8 3 {2}\n",
        [],
        [7, 8],
    ),
    "mxnet": ("0\t7.000000\t{0}\n1\t8.000000\t{2}\n", [], [7, 8]),
    "between numbers": ("1 {2} 7\n2 {0} 8\n", [], [7, 8]),
    "a name first": ("dog {0}\ncat {2}\n", [], [1, 0]),
    "cub": ("1 {0}\n2 {2}\n", ["--folder-labels"], [0, 1]),
    "food-101": ("data/b/1\ndata/a/0\n", ["--suffix", ".jpg", "--folder-labels"], [1, 0]),
    "no endings": (
        "7 data/a/0\n8 data/b/1\n",
        ["--suffix", ".jpg", "--path-column", "column2"],
        [7, 8],
    ),
    "aircraft": (
        "data/a/0 Boeing 707\ndata/b/1 A300\n",
        ["--suffix", ".jpg", "--named-labels"],
        [1, 0],
    ),
    "celeba": (
        "2\nBald Smiling\n{0}  1 -1\n{1} -1  1\n",
        ["--short-header", "--label-column", "Smiling"],
        [-1, 1],
    ),
    "r": ('"path" "w" "label"\n"1" "{0}" 640 7\n', ["--short-header"], [7]),
    "deepfashion": (
        "2\nname labels\n{0} 1 -1\n{1} -1 1\n",
        ["--label-separator", "space"],
        [[1, -1], [-1, 1]],
    ),
    "mxnet, several": (
        "0\t1\t2\t{0}\n",
        ["--label-column", "column2", "--label-separator", "tab"],
        [[1, 2]],
    ),
}


@pytest.mark.parametrize("form", PUBLIC)
def test_the_path_may_be_in_any_column(form):
    text, options, expected = PUBLIC[form]
    pack(text, *options)
    assert column() == expected
    assert stored("d").keys() <= {*PATHS}
    if "--folder-labels" in options:
        assert report("info", "d")["classes"] == ["a", "b"]


def test_a_running_number_is_no_label():
    assert "--folder-labels" in pack("".join(f"{i + 1} {{{i % 3}}}\n" for i in range(20)))
    assert [field["name"] for field in report("info", "d")["fields"]] == ["image", "column1"]


def test_a_path_that_starts_with_a_number_stays_whole():
    for name in ("1 a.jpg", "a.jpg"):
        Image.new("RGB", (8, 8)).save(name)
    pack("1 a.jpg 7\n")
    assert (list(stored("d")), column()) == (["1 a.jpg"], [7])


def test_classes_from_a_folder():
    Path("data/0").mkdir()
    pack("{0} b\n", "--classes-from", "data")
    assert (report("info", "d")["classes"], column()) == (["0", "a", "b"], [2])
    Path("twice.txt").write_text("b\nb\n")
    assert "more than one class b" in pack("{0} b\n", "--classes-from", "twice.txt", status=1)
