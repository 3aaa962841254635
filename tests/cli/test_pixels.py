"""Delivered pixels against Pillow's."""

import shutil

import numpy as np
import pytest
from commands import assert_same_rows, dump, shardline
from PIL import Image
from pillow_reference import decibels, differences


def packed(folder, *options):
    shardline("pack", folder, folder.with_suffix(".shards"), *options)
    return folder, folder.with_suffix(".shards")


def checkerboard(side, square):
    y, x = np.indices((side, side)) // square
    return Image.fromarray(((x + y) % 2 * 255).astype(np.uint8))


@pytest.fixture(scope="module")
def assorted(pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assorted") / "source"
    (folder / "a").mkdir(parents=True)
    photo = Image.open(pictures / "rings/00002.jpg")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (301, 403, 3), np.uint8))
    inks = Image.fromarray(np.random.default_rng(1).integers(0, 256, (90, 70, 4), np.uint8))
    for subsampling in range(3):
        noise.save(folder / f"a/noise-{subsampling}.jpg", quality=95, subsampling=subsampling)
    photo.save(folder / "a/progressive.jpg", progressive=True)
    photo.convert("L").save(folder / "a/grey.jpg")
    Image.merge("CMYK", inks.split()).save(folder / "a/cmyk.jpg")
    checkerboard(1024, 1).save(folder / "a/checkerboard.jpg", quality=100)
    for width, height in [(1, 1), (3, 200), (700, 5), (224, 224)]:
        noise.resize((width, height)).save(folder / f"a/{width}x{height}.jpg")
    return packed(folder)


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", ["224", "37x61"])
@pytest.mark.parametrize("recipe", ["train", "eval", "resize"])
def test_pixels_are_pillows(assorted, tmp_path, recipe, size, method):
    source, data = assorted
    options = ["--image", recipe, "--size", size, "--dtype", "u8", "--interpolation", method]
    rows = dump(data, tmp_path, *options, "--flip", 0.5, "--vertical-flip", 0.5, "--epochs", 4)
    assert set(rows["flip"]) == {0, 1, 2, 3}
    errors = differences(rows, source, recipe, method=getattr(Image, method.upper()))
    for name, difference in zip(rows["name"], errors, strict=True):
        assert difference.max() <= 2, name
        assert difference.mean() < 0.5, name


def test_tiles_change_no_pixel(assorted, tmp_path):
    source, tiled = assorted
    shardline("pack", source, tmp_path / "plain", "--no-tiles")
    options = [tmp_path / "dump", "--image", "train", "--size", 50, "--exact-decode", "--epochs", 5]
    assert_same_rows(dump(tiled, *options), dump(tmp_path / "plain", *options))


def test_recipe_parameters_take_effect(assorted, tmp_path):
    source, data = assorted
    rows = dump(
        data, tmp_path / "a", "--image", "eval", "--resize", 300, "--dtype", "u8", "--exact-decode"
    )
    assert not rows["flip"].any()
    assert max(d.max() for d in differences(rows, source, "eval", resize=300)) <= 2
    rows = dump(data, tmp_path / "b", "--image", "train", "--scale", "0.25,0.25", "--ratio", "2,2")
    assert list(rows["crop"][rows["name"] == "a/checkerboard.jpg"][0, 2:]) == [724, 362]


@pytest.mark.parametrize(("packing", "asking"), [(["--no-tiles"], []), ([], ["--reduced-decode"])])
@pytest.mark.parametrize("size", [24, 60, 130])
@pytest.mark.parametrize("recipe", ["train", "eval", "resize"])
def test_reduced_decoding_stays_within_40_db(pictures, tmp_path, recipe, size, packing, asking):
    (tmp_path / "source/a").mkdir(parents=True)
    for path in sorted(pictures.glob("*/0000[0-3].jpg")):
        Image.open(path).resize((1201, 903)).save(tmp_path / "source/a" / path.name)
    for square in (1, 3, 7):
        checkerboard(1024, square).save(tmp_path / f"source/a/board-{square}.jpg", quality=100)
    y, x = np.mgrid[:1200, :1608]
    waves = np.dstack([128 + 100 * np.sin(x / (20 + 7 * c) + y / 31) for c in range(3)])
    Image.fromarray(waves.astype("u1")).save(tmp_path / "source/a/waves.jpg", subsampling="4:2:2")
    source, data = packed(tmp_path / "source", *packing)
    job = ["--image", recipe, "--size", size, "--dtype", "u8", "--epochs", 3]
    rows = dump(data, tmp_path / "dump", *job, *asking)
    quality = [decibels(d) for d in differences(rows, source, recipe)]
    assert min(quality) >= 40, rows["name"][np.argmin(quality)]
    exact = dump(data, tmp_path / "dump", *job, "--exact-decode")
    assert not np.array_equal(rows["fields/image"], exact["fields/image"])


@pytest.mark.parametrize("layout", ["chw", "hwc"])
@pytest.mark.parametrize(
    ("dtype", "precision"), [("f32", 2**-20), ("f16", 2**-11), ("bf16", 2**-8)]
)
def test_floats_are_the_normalised_bytes(assorted, tmp_path, layout, dtype, precision):
    common = [assorted[1], tmp_path, "--image", "train", "--size", "45x31"]
    pixels = dump(*common, "--dtype", "u8")["fields/image"].transpose(0, 2, 3, 1)
    norm = ["--mean", "0.5,-0.1,0", "--std", "0.2,1,3"] if layout == "hwc" else []
    mean, std = (
        ([0.5, -0.1, 0], [0.2, 1, 3]) if norm else ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )
    floats = dump(*common, "--dtype", dtype, "--layout", layout, *norm)["fields/image"]
    floats = floats.transpose(0, 2, 3, 1) if layout == "chw" else floats
    np.testing.assert_allclose(floats, (pixels / 255 - mean) / std, rtol=precision, atol=1e-6)


def test_copies_of_a_picture_get_their_own_crops(pictures, tmp_path):
    (tmp_path / "source/a").mkdir(parents=True)
    for copy in range(8):
        shutil.copy(pictures / "dots/00001.jpg", tmp_path / f"source/a/{copy}.jpg")
    _, data = packed(tmp_path / "source")
    options = ["--image", "train", "--size", 16, "--workers", 4, "--epochs", 2]
    first, again = (dump(data, tmp_path / "dump", *options)["crop"] for _ in range(2))
    assert len(np.unique(first, axis=0)) == 16
    assert np.array_equal(first, again)
