"""Lossless pictures as they are stored, and reading only the part that a crop needs."""

import io

import h5py
import numpy as np
import pytest
import tifffile
from commands import assert_same_rows, dump, report, shardline, stored
from PIL import Image, PngImagePlugin


def photo(mode="RGB", size=(400, 300), seed=0):
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 250, (9, 12, 4), "u1")).resize(size, Image.BILINEAR)
    picture = Image.fromarray(np.asarray(coarse) + random.integers(0, 6, (*size[::-1], 4), "u1"))
    return picture.convert(mode) if mode.endswith("A") else picture.convert("RGB").convert(mode)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def pack(tmp_path, files, *options):
    (tmp_path / "source").mkdir(exist_ok=True)
    for name, data in files.items():
        (tmp_path / "source" / name).write_bytes(data)
    shardline("pack", "source", folder := "".join(["d", *options]), "--no-shuffle", *options)
    return {name: fields["image"] for name, fields in stored(folder).items()}


def test_what_is_stored_is_a_png_with_the_same_pixels(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "a scan")
    deep = np.asarray(photo("L")).astype("u2") * 200 + 3
    half_flat = Image.new("RGB", (900, 300), "white")
    half_flat.paste(photo(), (300, 0))
    files = {f"{mode}.png": saved(photo(mode), "PNG") for mode in ("L", "LA", "RGB", "RGBA")}
    files |= {
        "notes.png": saved(photo(), "PNG", pnginfo=text, dpi=(300, 300), transparency=(1, 2, 3)),
        "deep.png": saved(Image.fromarray(deep), "PNG"),
        "half flat.png": saved(half_flat, "PNG"),
        "a.bmp": saved(photo(), "BMP"),
        "a.ppm": saved(photo(), "PPM"),
        "a.webp": saved(photo("RGBA"), "WEBP", lossless=True, exact=True, icc_profile=b"colours"),
        "a.tif": saved(photo("RGBA"), "TIFF", compression="tiff_lzw", icc_profile=b"colours"),
        "deep.tif": tiff(deep, byteorder=">", tile=(32, 48)),
        "planar.tif": tiff(np.asarray(photo()).transpose(2, 0, 1), photometric="rgb"),
    }
    for name, data in pack(tmp_path, files).items():
        ours, theirs = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(files[name]))
        assert b"Shardline index" in data[:64], name
        assert np.array_equal(np.asarray(ours), np.asarray(theirs)), name
        assert ours.info.get("icc_profile") == theirs.info.get("icc_profile"), name
        assert name[-3:] != "png" or ours.info == theirs.info, name
        Image.open(io.BytesIO(data)).verify()
    assert pack(tmp_path, files, "--no-tiles") == files
    job = ["--image", "train", "--size", 50, "--dtype", "u8", "--epochs", 20, "--scale", "0.001,1"]
    assert_same_rows(dump("d", tmp_path / "a", *job), dump("d--no-tiles", tmp_path / "b", *job))


def test_what_would_grow_or_lose_anything_stays_as_it_is(tmp_path):
    blobs = np.asarray(photo("L", (24, 18)).resize((800, 600), Image.BICUBIC)) // 64
    files = {
        "mask.png": saved(Image.fromarray(blobs), "PNG"),
        "stripes.png": saved(photo(size=(400, 1)).resize((400, 300)), "PNG"),
        "palette.png": saved(photo("P"), "PNG"),
        "palette.bmp": saved(photo("P"), "BMP"),
        "alpha.bmp": saved(photo("RGBA"), "BMP"),
        "animated.png": saved(photo(), "PNG", save_all=True, append_images=[photo(seed=1)]),
        "pages.tif": saved(photo(), "TIFF", save_all=True, append_images=[photo(seed=1)]),
        "turned.tif": saved(photo(), "TIFF", tiffinfo={0x112: 3}),
        "inks.tif": saved(photo("CMYK"), "TIFF"),
        "infrared.tif": tiff(np.asarray(photo("RGBA")), photometric="rgb", extrasamples=[0]),
        "lossy.tif": saved(photo(), "TIFF", compression="jpeg", quality=100),
        "profile.tif": saved(photo(), "TIFF", icc_profile=bytes(1 << 20)),
        "stack.tif": tiff(np.stack([np.asarray(photo("L"))] * 5), imagej=True, truncate=True),
        "lossy.webp": saved(photo(), "WEBP"),
    }
    assert pack(tmp_path, files) == files


@pytest.mark.parametrize(
    ("values", "options", "channels", "words"),
    [
        (np.ones((9, 8, 2), "u2"), {"planarconfig": "contig"}, 1, "its channels is 2, not 1"),
        (np.ones((3, 9, 8), "u2"), {"imagej": True}, 3, "a page for each channel"),
    ],
)
def test_no_band_is_dropped(tmp_path, values, options, channels, words):
    pack(tmp_path, {"a.tif": tiff(values, photometric="minisblack", **options)})
    assert (
        words in shardline("run", "d", "--image", "eval", "--channels", channels, status=1).stderr
    )


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_lossy_packing_ruins_no_deep_picture(tmp_path, dtype):
    pack(tmp_path, {"a.tif": tiff(np.asarray(photo("L")).astype(dtype) * 16)})
    result = shardline("pack", "source", "e", "--max-side", 20, status=1)
    assert "without --max-side" in result.stderr


def test_packing_again_changes_nothing(tmp_path):
    once = pack(
        tmp_path, {"a.png": saved(photo(), "PNG"), "a.jpg": saved(photo(), "JPEG", quality=99)}
    )
    assert pack(tmp_path, once, "--overwrite") == once


@pytest.fixture(params=["PNG", "JPEG"])
def tall(request, tmp_path):
    """One picture, of which `eval` shows only the middle; where it lies in its shard."""
    pack(tmp_path, {"a.jpg": saved(photo(size=(200, 2000)), request.param, quality=98)})
    with h5py.File("d/shard-00000.h5") as file:
        return file["fields/image"].id.get_offset(), file["fields/image"].size


JOB = ["--image", "eval", "--size", 64, "--dtype", "u8", "--read-ahead", 0, "--epochs", 2]


def test_only_the_crops_rows_are_read(tall):
    _, size = tall
    epoch = report("run", "d", *JOB)["epochs"][1]
    assert size / 12 < epoch["source_bytes"] < size / 6
    assert size <= epoch["stored_bytes"] <= size + 8


@pytest.mark.parametrize(
    ("share", "matters"), [(0.0001, True), (0.2, False), (0.5, True), (0.9, False)]
)
def test_damage_is_found_wherever_it_would_show(tall, tmp_path, share, matters):
    start, size = tall
    sound = dump("d", tmp_path / "dump", *JOB)
    with open("d/shard-00000.h5", "r+b") as file:
        file.seek(place := start + int(share * size))
        byte = file.read(1)[0]
        file.seek(place)
        file.write(bytes([byte ^ 4]))
    assert "checksum mismatch" in shardline("verify", "d", status=1).stderr
    if matters:
        message = shardline("run", "d", *JOB, status=1).stderr
        assert "sample 0 (a.jpg): field image: checksum mismatch" in message
        assert message.count("sample 0") == 1
    else:
        assert_same_rows(dump("d", tmp_path / "dump", *JOB), sound)


def test_the_outcome_does_not_depend_on_the_picture_before(tmp_path):
    files = {"a.png": saved(photo("P"), "PNG"), "b.png": saved(photo(size=(200, 2000)), "PNG")}
    assert len(pack(tmp_path, files)["a.png"]) > 20000
    job = [*JOB, "--shuffle", "none", "--workers", 1]
    sound = dump("d", tmp_path / "dump", *job)
    with h5py.File("d/shard-00000.h5") as file:
        place = file["fields/image"].id.get_offset() + file["fields/image"].size - 5000
    with open("d/shard-00000.h5", "r+b") as file:
        file.seek(place)
        file.write(b"damage")
    assert_same_rows(dump("d", tmp_path / "dump", *job), sound)


def test_masks_in_other_lossless_formats(tmp_path):
    labels = np.asarray(photo("L")) // 16
    np.save("labels.npy", labels)
    (tmp_path / "a.jpg").write_bytes(saved(photo(), "JPEG"))
    (tmp_path / "a.tif").write_bytes(tiff(labels.astype("u2")))
    (tmp_path / "list.csv").write_text("path,mask,array\na.jpg,a.tif,labels.npy\n")
    for options in ([], ["--no-tiles", "--overwrite"]):
        shardline("pack", "list.csv", "d", *options)
        rows = dump("d", tmp_path / "dump", "--image", "train", "--masks", "mask,array")
        assert np.array_equal(rows["fields/mask"], rows["fields/array"])
