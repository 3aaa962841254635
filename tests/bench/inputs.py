"""The pictures that benchmarks run on, made from a folder of photos. Needs Pillow."""

import io
import itertools
import random
import sys

from PIL import Image

LARGE = (4000, 3000)
ORIENTATION = 0x0112


def saved(picture, form, **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def as_png(path, _):
    return saved(Image.open(path).convert("RGB"), "PNG")


def mosaic(path, files):
    """Twelve megapixels with the detail of the photos: they are laid side by side at twice their
    size, which gives about a phone's three bits a pixel."""
    picture, chance = Image.new("RGB", LARGE), random.Random(path.name)
    for corner in itertools.product(range(0, LARGE[0], 1000), range(0, LARGE[1], 750)):
        picture.paste(Image.open(chance.choice(files)).resize((1000, 750), Image.BICUBIC), corner)
    return picture


def as_large(path, files):
    return saved(mosaic(path, files), "JPEG", quality=95)


def as_turned(path, files):
    """As a phone that is held upright stores it."""
    (exif := Image.Exif())[ORIENTATION] = 6
    return saved(mosaic(path, files), "JPEG", quality=95, exif=exif)


# How a photo becomes a file, its suffix, how many photos are taken, and the samples they make.
INPUTS = {
    "jpeg": (lambda path, _: path.read_bytes(), "jpg", None, 3200),
    "png": (as_png, "png", None, 1600),
    "large": (as_large, "jpg", 16, 256),
    "turned": (as_turned, "jpg", 16, 256),
}


def repeat_photos(photos, pictures, samples=None, kind="jpeg"):
    """Copies, not links: each sample has bytes of its own, as in a real dataset."""
    make, suffix, most, usual = INPUTS[kind]
    files = sorted(p for p in photos.glob("*/*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{photos} has no JPEG files in class folders")
    made = ((path.parent.name, make(path, files)) for path in files[:most])
    for number, (label, data) in zip(range(samples or usual), itertools.cycle(made)):
        (pictures / label).mkdir(parents=True, exist_ok=True)
        (pictures / label / f"{number}.{suffix}").write_bytes(data)
