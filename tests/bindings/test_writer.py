"""Writing from Python, and reading single samples."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import shardline as sl
from commands import shardline
from numpy.testing import assert_array_equal
from PIL import Image


def test_what_is_written_comes_back(shards):
    pictures = sl.Dataset(shards)
    samples = [
        {
            "image": pictures[i]["image"],
            "x": np.arange(12, dtype=">f4").reshape(3, 4).T * i,
            "tokens": np.arange(i, dtype="u2"),
            "text": "é" * i,
            "label": i % 2,
        }
        for i in range(7)
    ]
    with sl.Writer("d", ragged=["tokens"], classes=["even", "odd"], compression=3) as writer:
        for i, sample in enumerate(samples):
            writer.append(sample, f"row {i}")
    shardline("verify", "d")
    dataset = sl.Dataset("d", "d")
    assert (len(dataset), dataset.classes, dataset.name(-1)) == (14, ["even", "odd"], "row 6")
    assert dataset.fields["image"].kind == "image"
    assert dataset.fields["tokens"] == sl.Field("uint16", (0,), "ragged")
    assert dataset.scalars("label").tolist() == [0, 1, 0, 1, 0, 1, 0] * 2
    for ours, theirs in zip(dataset, samples * 2, strict=True):
        assert ours["text"].decode() == theirs["text"]
        for name in ("x", "tokens", "label"):
            assert_array_equal(ours[name], theirs[name])
    (batch,) = sl.Loader("d", 7, False, image=sl.ImageOptions("eval", 8))
    assert batch.lengths("tokens").tolist() == [*range(7)]
    assert batch.lengths("x") is None


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ({"x": [1, 2, 3]}, "name it in `ragged`"),
        ({"x": [1, 300]}, "cannot hold"),
        ({"x": [1, 0.5]}, "cannot hold"),
        ({"x": ["a", "b"]}, "list of str, but takes numbers"),
        ({"y": [1, 2]}, "has the fields"),
    ],
)
def test_a_wrong_sample_is_refused_and_others_follow(sample, words):
    with sl.Writer("d", {"x": sl.Field("uint8", (2,))}) as writer:
        with pytest.raises(sl.ArgumentError, match=words):
            writer.append(sample)
        writer.append({"x": [1.0, 255]})
    assert [sample["x"].tolist() for sample in sl.Dataset("d")] == [[1, 255]]


@pytest.mark.parametrize(
    ("sample", "words"), [({"x": []}, "has no type"), ({"y": [1]}, "names x, which")]
)
def test_fields_are_not_guessed(sample, words):
    with pytest.raises(sl.ArgumentError, match=words), sl.Writer("d", ragged="x") as writer:
        writer.append(sample)


def test_an_exception_leaves_the_old_dataset():
    def write(value, **options):
        with sl.Writer("d", **options) as writer:
            writer.append({"x": value})
            writer.append({"x": 1 / value})

    write(2.0)
    files = sorted(os.listdir("d"))
    with pytest.raises(sl.Error, match="d: "):
        write(4.0)
    with pytest.raises(ZeroDivisionError):
        write(0.0, overwrite=True)
    assert (sl.Dataset("d")[1]["x"], sorted(os.listdir("d"))) == (0.5, files)


def written(samples, **options):
    with sl.Writer("d", overwrite=True, **options) as writer:
        for sample in samples:
            writer.append(sample)
    return [
        {k: v.tolist() if hasattr(v, "tolist") else v for k, v in s.items()}
        for s in sl.Dataset("d")
    ]


def test_dicts_and_lists_of_dicts_become_fields():
    samples = [
        {"a": {"b": {"c": 1}}, "objects": []},
        {"a": None, "objects": [{"box": [1, 2], "name": "x"}, {"box": [3, 4], "name": "y"}]},
        {"a": {"b": {"c": 3}}, "objects": []},
    ]
    first, second, third = written(samples)
    assert first == {"a.b.c": 1, "objects.box": [], "objects.name": [], "a.b.c.present": True}
    assert [*second.values()] == [0, [[1, 2], [3, 4]], ["x", "y"], False]
    assert third["a.b.c"] == 3


def test_pictures_keep_their_file_until_they_are_changed():
    Image.linear_gradient("L").save("a.jpg")
    changed = Image.open("a.jpg")
    changed.putpixel((0, 0), 99)
    struct = {"bytes": None, "path": "a.jpg"}
    files = [
        s["p"]
        for s in written([{"p": p} for p in (Image.open("a.jpg"), struct, changed)], tiles=False)
    ]
    assert files[:2] == [Path("a.jpg").read_bytes()] * 2
    assert Image.open(io.BytesIO(files[2])).tobytes() == changed.tobytes()
    assert sl.Dataset("d").fields["p"].kind == "image"


def test_missing_values_are_never_taken_for_data():
    whole = {"f": 0.5, "label": 1, "s": "a", "n": 1}
    with pytest.warns(UserWarning, match="is missing in a sample") as warned:
        last = written([whole, dict.fromkeys(whole), dict.fromkeys(whole)], optional="n")[-1]
    assert str(last) == "{'f': nan, 'label': -100, 's': b'', 'n': 0, 'n.present': False}"
    assert len(warned) == 3


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (1, None, "x is missing in a sample; name it in `optional`"),
        (Image.new("L", (1, 1)), None, "name it in `optional`"),
        ([1, 2], [1, None], "x is a list of None and int"),
        ([[1], [2, 3]], None, "x holds lists of different lengths"),
        (Image.new("F", (1, 1)), None, "x is a picture of mode F"),
        ({"bytes": None, "path": "gone.png"}, None, "x holds only a path"),
        (np.ma.array([1, 2], mask=[0, 1]), None, "x is a masked array"),
        ({1, 2}, None, "field x takes numbers, not set"),
    ],
)
def test_what_cannot_be_stored_names_its_field_and_a_remedy(first, second, words):
    with pytest.raises(sl.ArgumentError, match=words):
        written([{"x": first}, {"x": second}])


def test_large_numbers_and_masks_are_kept():
    (sample,) = written([{"n": [2**63 + 1, 1], "m": np.ma.array([1.0, 2], mask=[0, 1])}])
    assert (sample["n"], str(sample["m"])) == ([2**63 + 1, 1], "[1.0, nan]")
