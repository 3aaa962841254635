"""Pictures with their own channels and all their bits, against Pillow's resizing of floats."""

import h5py
import numpy as np
import pytest
import tifffile
from commands import assert_same_rows, dump, shardline
from PIL import Image, ImageOps
from test_picture_forms import HEIGHT, WIDTH, exif_of, png, scene

TOPS = {"uint8": 255, "uint16": 65535}


def bands(count, dtype="u2"):
    values = np.random.default_rng(count).integers(0, 4096, (HEIGHT, WIDTH, count))
    return {"u1": values // 16, "u2": values * 16, "i2": values - 1024, "f4": values / 7}[
        dtype
    ].astype(dtype)


def resized(values, crop, flip, size, method=Image.BILINEAR):
    x, y, width, height = crop
    planes = [
        np.asarray(
            Image.fromarray(plane.astype("f4"))
            .crop((x, y, x + width, y + height))
            .resize(size, method)
        )
        for plane in values.transpose(2, 0, 1)
    ]
    return np.array(planes)[:, :: -1 if flip & 2 else 1, :: -1 if flip & 1 else 1]


def assert_follows(rows, values, field="image", method=Image.BILINEAR, mean=0, std=1):
    top = TOPS.get(values.dtype.name)
    for got, crop, flip in zip(rows[f"fields/{field}"], rows["crop"], rows["flip"], strict=True):
        wanted = resized(values, crop, flip, got.shape[:0:-1], method)
        wanted = wanted.clip(0, top) / top if top else wanted
        wanted = (wanted - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1))
        assert np.abs(got - wanted).max() <= 2e-6 * max(np.abs(wanted).max(), 1)


def numbers(values):
    return ",".join(map(str, values))


TRAIN = ["--image", "train", "--size", "37x70", "--epochs", 8, "--vertical-flip", 0.5]
TIFFS = {
    "strips": {"rowsperstrip": 7, "planarconfig": "contig"},
    "tiles": {"tile": (16, 32), "planarconfig": "contig", "compression": "zlib", "byteorder": ">"},
    "planes": {"rowsperstrip": 9, "planarconfig": "separate"},
}


@pytest.mark.parametrize("layout", TIFFS)
@pytest.mark.parametrize(("count", "dtype"), [(13, "u2"), (5, "u1"), (2, "i2"), (4, "f4")])
def test_bands_of_a_tiff(tmp_path, layout, count, dtype):
    values = bands(count, dtype)
    (tmp_path / "source").mkdir()
    as_stored = values.transpose(2, 0, 1) if layout == "planes" else values
    tifffile.imwrite("source/a.tif", as_stored, photometric="minisblack", **TIFFS[layout])
    shardline("pack", "source", "d")
    mean, std = np.linspace(-0.2, 0.6, count), np.linspace(0.5, 2, count)
    job = [*TRAIN, "--channels", count, f"--mean={numbers(mean)}", "--std", numbers(std)]
    assert_follows(dump("d", tmp_path / "dump", *job), values, mean=mean, std=std)
    assert f"--channels {count}" in shardline("run", "d", *TRAIN, status=1).stderr


@pytest.mark.parametrize("packing", [[], ["--no-tiles"]])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_png_keeps_its_16_bits(tmp_path, count, packing):
    values = bands(count) + 5
    (tmp_path / "source").mkdir()
    (tmp_path / "source/a.png").write_bytes(png(values.astype(">u2")))
    shardline("pack", "source", "d", *packing)
    whole = [
        "--image",
        "resize",
        "--size",
        f"{WIDTH}x{HEIGHT}",
        "--layout",
        "hwc",
        "--dtype",
        "u16",
    ]
    rows = dump("d", tmp_path / "dump", *whole, "--channels", count)
    assert np.array_equal(rows["fields/image"][0], values)
    job = [*TRAIN, "--channels", count, "--interpolation", "bicubic"]
    job += ["--mean", numbers([0] * count), "--std", numbers([1] * count)]
    assert_follows(dump("d", tmp_path / "dump", *job), values, method=Image.BICUBIC)


def test_arrays_and_their_masks_on_any_ranks(tmp_path):
    values = bands(7)
    with h5py.File("a.h5", "w") as file:
        file["x"] = [values] * 6
        file["y"] = [values[..., 0] // 4096] * 6
    fields = ["--field", "x=/x", "--field", "y=/y", "--masks", "y", "--global-batch", 4]
    job = [*fields, *TRAIN, "--channels", 7]
    rows = dump("a.h5", tmp_path / "one", *job)
    assert_follows(rows, values, "x")
    assert rows["fields/y"].shape[1:] == (70, 37)
    spread = dump("a.h5", tmp_path / "three", *job, ranks=3)
    assert np.array_equal(spread["fields/x"], rows["fields/x"])
    refusal = shardline("run", "a.h5", *fields, *TRAIN, "--pictures", "x", status=2).stderr
    assert "x has 7 x u16 a pixel" in refusal


@pytest.mark.parametrize(("mode", "count"), [("L", 1), ("RGB", 3)])
def test_pictures_of_mixed_kinds_are_upright_and_converted_as_by_pillow(tmp_path, mode, count):
    (tmp_path / "source").mkdir()
    kinds = [("L", "jpg"), ("RGB", "jpg"), ("RGBA", "png"), ("LA", "png"), ("P", "png")]
    for i in range(40):
        scene(kinds[i % 5][0]).save(f"source/{i}.{kinds[i % 5][1]}", exif=exif_of(1 + i % 8))
    shardline("pack", "source", "d")
    rows = dump("d", tmp_path / "dump", *TRAIN, "--channels", count, "--dtype", "u8")
    for name, got, crop, flip in zip(
        *(rows[k] for k in ("name", "fields/image", "crop", "flip")), strict=True
    ):
        upright = ImageOps.exif_transpose(Image.open(f"source/{name}")).convert(mode)
        assert np.abs(got - resized(np.atleast_3d(upright), crop, flip, (37, 70))).max() <= 1.01


def test_padding_erasing_and_the_memory_cache(tmp_path):
    values = bands(2) + 1
    np.save("a.npy", [values] * 4)
    job = ["--field", "x=/", "--channels", 2, "--dtype", "u16", "--size", 50, "--epochs", 6]
    rows = dump("a.npy", tmp_path / "dump", *job, "--image", "pad-crop", "--padding", 30)
    for got, crop, flip in zip(rows["fields/x"], rows["crop"], rows["flip"], strict=True):
        assert np.array_equal(got, resized(values, crop, flip, (50, 50)))
    job += ["--image", "eval"]
    plain = dump("a.npy", tmp_path / "dump", *job)
    assert_same_rows(dump("a.npy", tmp_path / "dump", *job, "--memory-cache", "9M"), plain)
    for layout, axes in (("chw", (0, 1, 2, 3)), ("hwc", (0, 3, 1, 2))):
        erased = dump("a.npy", tmp_path / "dump", *job, "--erase", 1, "--layout", layout)[
            "fields/x"
        ].transpose(axes)
        for got, whole in zip(erased, plain["fields/x"], strict=True):
            y, x = np.nonzero(got[0] == 0)
            wanted = whole.copy()
            wanted[:, y.min() : y.max() + 1, x.min() : x.max() + 1] = 0
            assert np.array_equal(got, wanted)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--channels 5", 1, "the number of its channels is 2, not 5"),
        ("--channels 2 --dtype u16", 1, "i16, which only floats can hold"),
        ("--channels 2 --mean 1,2,3", 2, "a number for each of 2 channels"),
        ("--channels 2 --std 1,0", 2, "positive"),
        ("--channels 2 --mixup 1", 2, "with channels there is no"),
        ("--dtype u16", 2, "with channels, u16"),
    ],
)
def test_mistakes_are_named(options, status, words):
    np.save("a.npy", [bands(2, "i2")])
    job = ["--field", "x=/", "--pictures", "x", "--image", "eval", *options.split()]
    assert words in shardline("run", "a.npy", *job, status=status).stderr


def test_a_preview_shows_the_channels():
    np.save("a.npy", [bands(5)])
    shown = shardline(
        "preview", "a.npy", "a.jpg", "--field", "x=/", "--image", "eval", "--channels", 5
    )
    assert "x, channel 4" in shown.stdout
