"""Every format, unusual JPEGs and EXIF's orientations, against Pillow."""

import io
import struct
import zlib

import h5py
import numpy as np
import pytest
from commands import dump, shardline
from PIL import Image, ImageOps
from pillow_reference import decibels, differences

WIDTH, HEIGHT = 83, 59
WHOLE = ["--image", "resize", "--dtype", "u8", "--layout", "hwc", "--size", f"{WIDTH}x{HEIGHT}"]


def scene(mode, size=(WIDTH, HEIGHT)):
    noise = np.random.default_rng(1).integers(0, 256, (9, 12, 4), "u1")
    picture = Image.fromarray(noise).resize(size, Image.BICUBIC)
    return picture.convert(mode) if mode.endswith("A") else picture.convert("RGB").convert(mode)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def png(values, interlaced=False):
    """Pillow writes neither 16 bits of colour nor interlacing."""
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [
        row
        for y, x, dy, dx in (passes if interlaced else [(0, 0, 1, 1)])
        for row in values[y::dy, x::dx]
    ]
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[values.shape[2]]
    head = struct.pack(">2I5B", WIDTH, HEIGHT, 8 * values.itemsize, kind, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = (b"IHDR" + head, b"IDAT" + data, b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x10F], exif[0x112] = "a camera", orientation
    return exif.tobytes()


def bmp(bits, coding, pixels, before=b"", height=HEIGHT):
    """Pillow writes neither bit fields nor run lengths. `before` is the masks or the palette."""
    head = struct.pack("<I2i2HI20x", 40, WIDTH, height, 1, bits, coding) + before
    return b"BM" + struct.pack("<I4xI", 0, 14 + len(head)) + head + pixels


def padded(values):
    rows = values.view("u1").reshape(HEIGHT, -1)
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]).tobytes()


def runs(bits):
    """In each row a run, plain indices, and another run."""
    plain = bytes(range(6 * bits // 8))
    plain += bytes(len(plain) % 2)
    rows = (bytes([30, y, 0, 6]) + plain + bytes([WIDTH - 36, 9, 0, 0]) for y in range(HEIGHT))
    return b"".join(rows) + b"\0\1"


def pnm(kind, most, values):
    head = f"P{kind}\n# a comment\n{WIDTH} {HEIGHT}\n{most}\n".encode()
    return head + (values.tobytes() if kind > 4 else " ".join(map(str, values.flat)).encode())


RGBA = np.asarray(scene("RGBA"))
DEEP = (RGBA.astype("u2") * 256 + 200).astype(">u2")
FORMS = {
    **{f"png {mode}": saved(scene(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "png of 16 colours": saved(scene("RGB").quantize(16), "PNG", bits=4),
    "png with a clear colour": saved(scene("P"), "PNG", transparency=0),
    "png with a profile": saved(scene("RGB"), "PNG", icc_profile=b"no profile"),
    "animated png": saved(scene("RGB"), "PNG", save_all=True, append_images=[scene("L")]),
    "png interlaced": png(RGBA[..., :3], True),
    **{f"png of 16 bits by {n}": png(DEEP[..., :n]) for n in (1, 2, 3, 4)},
    "png of 16 bits interlaced": png(DEEP, True),
    **{f"webp {mode}": saved(scene(mode), "WEBP") for mode in ("RGB", "RGBA")},
    **{
        f"lossless webp {mode}": saved(scene(mode), "WEBP", lossless=True)
        for mode in ("RGB", "RGBA")
    },
    "png without its last chunk": saved(scene("RGB"), "PNG")[:-12],
    "png with half of it": saved(scene("RGB"), "PNG")[:-4],
    **{f"bmp {mode}": saved(scene(mode), "BMP") for mode in ("1", "L", "P", "RGB", "RGBA")},
    "bmp from the top": bmp(24, 0, padded(RGBA[..., :3].copy()), height=-HEIGHT),
    "bmp 555": bmp(16, 0, padded(DEEP[..., 0].copy())),
    "bmp 565": bmp(16, 3, padded(DEEP[..., 0].copy()), struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
    "bmp of 4 bits": bmp(4, 0, padded(RGBA[:, :42, 0].copy()), RGBA.tobytes()[:64]),
    **{
        f"bmp in runs of {n}": bmp(n, 3 - n // 4, runs(n), RGBA.tobytes()[: 4 << n]) for n in (4, 8)
    },
    **{f"pnm {mode}": saved(scene(mode), "PPM") for mode in ("1", "L", "RGB")},
    "pbm as text": pnm(1, "", RGBA[..., 0] % 2),
    "pgm as text": pnm(2, 255, RGBA[..., 0]),
    "ppm as text": pnm(3, 63, RGBA[..., :3] // 4),
    "ppm of 16 bits": pnm(6, 65535, DEEP[..., :3]),
    **{f"gif {mode}": saved(scene(mode), "GIF", interlace=mode == "P") for mode in ("1", "L", "P")},
    "gif with a clear colour": saved(scene("P"), "GIF", transparency=3),
    "animated gif": saved(scene("P"), "GIF", save_all=True, append_images=[scene("L")]),
    **{
        f"tiff {mode}": saved(scene(mode), "TIFF")
        for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")
    },
    **{
        f"tiff in {name}": saved(scene("RGB"), "TIFF", compression=name)
        for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")
    },
    "tiff as a fax": saved(scene("1"), "TIFF", compression="group4"),
    "tiff of 16 bits by 1": saved(Image.fromarray(DEEP[..., 0].astype("u2")), "TIFF"),
    "tiff of two pages": saved(scene("RGB"), "TIFF", save_all=True, append_images=[scene("L")]),
    "tiff upside down": saved(scene("RGB"), "TIFF", tiffinfo={0x112: 3}, compression="tiff_lzw"),
    **{f"jpeg {mode}": saved(scene(mode), "JPEG") for mode in ("L", "RGB", "CMYK")},
    "jpeg 4:4:4": saved(scene("RGB"), "JPEG", subsampling=0),
    "jpeg 4:2:2": saved(scene("RGB"), "JPEG", subsampling=1),
    "progressive jpeg": saved(scene("RGB"), "JPEG", progressive=True),
    "jpeg with a trailer": saved(scene("RGB"), "JPEG") + bytes(5000),
    "two jpegs in one": saved(scene("RGB"), "MPO", save_all=True, append_images=[scene("L")]),
    "jpeg with broken exif": saved(scene("RGB"), "JPEG", exif=exif_of(6)[:14]),
    "jpeg with orientation 9": saved(scene("RGB"), "JPEG", exif=exif_of(9)),
    "jpeg with exif after its scan": saved(scene("RGB"), "JPEG")[:-2]
    + struct.pack(">2H", 0xFFE1, 2 + len(exif_of(6)))
    + exif_of(6)
    + b"\xff\xd9",
}


def expected(form):
    if form.endswith("of 16 bits by 1"):  # which Pillow clips to white
        return RGBA[..., [0, 0, 0]]
    return np.asarray(Image.open(io.BytesIO(FORMS[form])).convert("RGB"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [[], ["--no-tiles"]])
def test_every_form_gives_pillows_pixels_whatever_its_name(tmp_path, options):
    (tmp_path / "source").mkdir()
    for form, data in FORMS.items():
        (tmp_path / f"source/{form}.JPEG").write_bytes(data)
    assert (
        "not be tiled"
        not in shardline("pack", tmp_path / "source", tmp_path / "d", *options).stdout
    )
    rows = dump(tmp_path / "d", tmp_path / "dump", *WHOLE)
    assert len(rows["id"]) == len(FORMS)
    for name, pixels in zip(rows["name"], rows["fields/image"], strict=True):
        assert np.array_equal(pixels, expected(name.removesuffix(".JPEG"))), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["u1", "S"])
def test_files_in_rows_of_one_size(tmp_path, dtype):
    rows = np.array([*FORMS.values()])
    with h5py.File("a.h5", "w") as file:
        file["x"] = rows if dtype == "S" else rows.view("u1").reshape(len(rows), -1)
    assert "--pictures" in shardline("run", "a.h5", "--field", "x=/x", *WHOLE, status=2).stderr
    job = ["--field", "x=/x", "--pictures", "x", "--shuffle", "none", *WHOLE]
    got = dump("a.h5", tmp_path / "dump", *job)["fields/x"]
    for pixels, form in zip(got, FORMS, strict=True):
        assert np.array_equal(pixels, expected(form)), form


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("most", [4095, 40000])
def test_deep_grey_that_comes_out_black_gets_a_warning(tmp_path, kind, most):
    (tmp_path / "source").mkdir()
    values = np.linspace(0, most, WIDTH * HEIGHT).reshape(HEIGHT, WIDTH).astype("u2")
    data = (
        pnm(5, 65535, values.astype(">u2"))
        if kind == "PPM"
        else saved(Image.fromarray(values), kind)
    )
    (tmp_path / f"source/a.{kind}").write_bytes(data)
    assert ("16-bit" in shardline("pack", "source", "d").stderr) == (most == 4095)
    job = ["--image", "train", "--scale", "0.01,0.02", "--epochs", 20]
    assert shardline("run", "d", *job).stderr.count("16-bit") == (most == 4095)


def test_png_masks_follow_the_crop_once_they_are_named(tmp_path):
    labels = RGBA[..., 0] // 16
    in_palette = Image.fromarray(labels, "P")
    in_palette.putpalette(RGBA.tobytes()[:48])
    masks = [saved(in_palette, "PNG"), png(labels[..., None]), png(labels[..., None].astype(">u2"))]
    masks += [png(np.dstack([labels] * 3), interlaced=True)]
    (tmp_path / "a.jpg").write_bytes(FORMS["jpeg RGB"])
    np.save("labels.npy", labels)
    for i, data in enumerate([*masks, FORMS["png RGB"]]):
        (tmp_path / f"{i}.png").write_bytes(data)
    lines = "".join(f"a.jpg,{i}.png,labels.npy\n" for i in range(5))
    (tmp_path / "list.csv").write_text("path,mask,array\n" + lines)
    shardline("pack", "list.csv", "d", "--no-shuffle")
    job = ["--image", "train", "--size", 32]
    assert shardline("run", "d", *job).stderr.count("field mask has files like masks") == 1
    assert "like masks" not in shardline("run", "d", *job, "--pictures", "image,mask").stderr
    job += ["--masks", "mask,array"]
    refusal = shardline("run", "d", *job, status=1).stderr
    assert "sample 4 (a.jpg): field mask: this mask has colours" in refusal
    rows = dump("d", tmp_path / "dump", *job, "--on-bad", "skip")
    assert len(rows["id"]) == 4
    assert np.array_equal(rows["fields/mask"], rows["fields/array"])


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    """Pictures with each orientation, and under their names the pixels upright and as stored."""
    folder = tmp_path_factory.mktemp("turned")
    kinds = [("RGB", "JPEG"), ("L", "JPEG"), ("RGB", "PNG"), ("RGB", "WEBP")]
    for orientation in range(1, 9):
        for mode, kind in kinds:
            data = saved(scene(mode), kind, exif=exif_of(orientation))
            picture = Image.open(io.BytesIO(data))
            plain = {"stored": picture, "upright": ImageOps.exif_transpose(picture)}
            files = {
                side: saved(Image.fromarray(np.asarray(p)), "PNG") for side, p in plain.items()
            }
            for side, contents in {"source": data, **files}.items():
                (folder / side).mkdir(exist_ok=True)
                (folder / side / f"{orientation} {mode} {kind}.jpg").write_bytes(contents)
    for side in ("stored", "upright"):
        shardline("pack", folder / side, folder / f"{side}.shards")
    return folder


@pytest.mark.parametrize("packing", [[], ["--no-tiles"]])
@pytest.mark.parametrize(
    ("recipe", "size"), [("train", "41x150"), ("train", "5x3"), ("eval", 40), ("pad-crop", 70)]
)
def test_orientation_comes_before_the_crop(turned, tmp_path, recipe, size, packing):
    shardline("pack", turned / "source", tmp_path / "d", *packing)
    job = ["--image", recipe, "--size", size, "--dtype", "u8", "--epochs", 5]
    job += ["--vertical-flip", 0.5, "--exact-decode"]
    for side, options in (("upright", []), ("stored", ["--ignore-exif"])):
        rows = dump(tmp_path / "d", tmp_path / "dump", *job, *options)
        plain = dump(turned / f"{side}.shards", tmp_path / "plain", *job)
        for key in ("name", "crop", "fields/image"):
            assert np.array_equal(rows[key], plain[key])
        if recipe != "pad-crop":
            assert max(d.max() for d in differences(rows, turned / side, recipe)) <= 2


def test_lossy_packing_keeps_the_orientation(turned, tmp_path):
    shardline("pack", turned / "source", tmp_path / "d", "--max-side", 70, "--quality", 98)
    for side, options in (("upright", []), ("stored", ["--ignore-exif"])):
        job = ["--image", "resize", "--size", 16, "--dtype", "u8"]
        ours = dump(tmp_path / "d", tmp_path / "dump", *job, *options)["fields/image"]
        theirs = dump(turned / f"{side}.shards", tmp_path / "dump", *job)["fields/image"]
        assert np.abs(ours.astype(int) - theirs).mean(axis=(1, 2, 3)).max() < 4


@pytest.mark.parametrize("packing", [[], ["--no-tiles"]])
@pytest.mark.parametrize("size", [(800, 640), (802, 641)])
def test_turned_pictures_at_reduced_size(tmp_path, size, packing):
    for side in ("source", "upright"):
        (tmp_path / side).mkdir()
    for orientation in range(1, 9):
        scene("RGB", size).save(
            path := tmp_path / f"source/{orientation}.jpg", exif=exif_of(orientation)
        )
        ImageOps.exif_transpose(Image.open(path)).save(tmp_path / "upright" / path.name, "BMP")
    shardline("pack", tmp_path / "source", tmp_path / "d", *packing)
    job = ["--image", "eval", "--size", 20, "--dtype", "u8", "--reduced-decode"]
    rows = dump(tmp_path / "d", tmp_path / "dump", *job)
    assert min(map(decibels, differences(rows, tmp_path / "upright", "eval"))) > 40


def test_a_cut_picture_is_masked_whatever_the_crop(tmp_path):
    whole = [
        saved(scene("RGB"), kind) for kind in ("PNG", "JPEG", "WEBP", "BMP", "PPM", "GIF", "TIFF")
    ]
    files = [*whole, *(data[:-20] for data in whole), b""]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        column = file.create_dataset("x", (len(files),), h5py.vlen_dtype("u1"))
        for i, data in enumerate(files):
            column[i] = np.frombuffer(data, "u1")
    job = [
        "--field",
        "x=/x",
        "--image",
        "train",
        "--scale",
        "0.01,0.02",
        "--epochs",
        9,
        "--batch",
        2,
    ]
    assert "field x: " in shardline("run", tmp_path / "a.h5", *job, status=1).stderr
    rows = dump(tmp_path / "a.h5", tmp_path / "dump", *job, "--on-bad", "skip", "--bad-share", 1)
    assert sorted(rows["id"]) == sorted(9 * [*range(7)])
    assert (rows["step"] // 8 == rows["epoch"]).all()


def test_damaged_and_animated_pictures_are_named(tmp_path):
    flipped = bytearray(FORMS["png RGB"])
    flipped[len(flipped) // 2] ^= 1
    files = {
        "bad PNG": flipped,
        "animated WebP": saved(scene("RGB"), "WEBP", save_all=True, append_images=[scene("L")]),
        "TIFF is no picture": saved(scene("I"), "TIFF"),
        "bad PNG: it is cut short": FORMS["png RGB"][:-13],
        "bad BMP": FORMS["bmp in runs of 8"][:-9],
        "is a web page": b"<html>404</html>",
    }
    for i, (cause, data) in enumerate(files.items()):
        (tmp_path / str(i)).mkdir()
        (tmp_path / f"{i}/a.jpg").write_bytes(data)
        errors = shardline("pack", tmp_path / str(i), tmp_path / "d", status=1).stderr
        assert f"{i}/a.jpg: " in errors
        assert cause in errors
