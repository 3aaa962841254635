"""Pictures with their own depth and channels, and reduced decoding, from Python."""

import numpy as np
import pytest
import shardline as sl
from commands import dump, shardline
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


def only_picture(picture, name, tmp_path):
    (tmp_path / "source/a").mkdir(parents=True)
    picture.save(tmp_path / "source/a" / name)
    shardline("pack", "source", "d")


def load(**options):
    return next(iter(sl.Loader("d", 1, image=sl.ImageOptions("resize", **options))))["image"]


def test_sixteen_bits_arrive(tmp_path):
    values = np.random.default_rng(0).integers(0, 65536, (40, 40), "u2")
    only_picture(Image.fromarray(values), "1.png", tmp_path)
    assert_array_equal(load(size=40, channels=1, dtype="uint16")[0, 0], values)
    floats = load(size=40, channels=1, mean=[0.25], std=[0.5])[0, 0]
    assert_allclose(floats, (values / 65535 - 0.25) / 0.5, atol=1e-6)
    with pytest.raises(sl.ArgumentError, match="each of 1 channels"):
        load(channels=1, mean=[0, 0, 0])


def test_reduced_decoding_is_the_commands(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), "u1")
    only_picture(Image.fromarray(noise).resize((800, 800)), "1.jpg", tmp_path)
    job = ["--image", "resize", "--size", 96, "--dtype", "u8", "--reduced-decode"]
    reduced = load(size=96, dtype="uint8", reduced_decode=True)
    assert_array_equal(reduced, dump("d", tmp_path / "dump", *job)["fields/image"])
    assert not np.array_equal(reduced, load(size=96, dtype="uint8"))


def test_a_grey_model_of_timms_gets_one_channel(tmp_path):
    only_picture(Image.new("RGB", (30, 30), "white"), "1.png", tmp_path)
    config = {"input_size": (1, 8, 8), "mean": (0.5,), "std": (0.25,)}
    batch = next(iter(sl.Loader("d", 1, image=sl.ImageOptions.of_timm(config, training=True))))
    assert_allclose(batch["image"], np.full((1, 1, 8, 8), 2), atol=1e-5)
