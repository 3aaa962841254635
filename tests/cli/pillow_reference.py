"""What Pillow makes of a picture under each recipe, and how far a dump is from that."""

import numpy as np
from PIL import Image, ImageOps


def expected_pixels(path, recipe, size, crop, flip, resize=None, method=Image.BILINEAR):
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    if recipe == "eval":
        shorter = min(picture.size)
        resize = resize or max(size) * 256 // 224
        scaled = [int(resize * side / shorter) for side in picture.size]
        x, y = (round((side - wanted) / 2) for side, wanted in zip(scaled, size, strict=True))
        picture = picture.resize(scaled, method).crop((x, y, x + size[0], y + size[1]))
    else:
        x, y, width, height = crop
        picture = picture.crop((x, y, x + width, y + height)).resize(size, method)
    return np.asarray(picture)[:: -1 if flip & 2 else 1, :: -1 if flip & 1 else 1]


def differences(rows, source, recipe, **options):
    """For each row of a u8, channels-first dump: its absolute differences from Pillow's pixels."""
    columns = (rows[key] for key in ("name", "fields/image", "crop", "flip"))
    for name, image, crop, flip in zip(*columns, strict=True):
        size = image.shape[:0:-1]
        expected = expected_pixels(source / name, recipe, size, crop, flip, **options)
        yield np.abs(image.transpose(1, 2, 0).astype(int) - expected)


def decibels(difference):
    return 10 * np.log10(255**2 / max(np.mean(difference**2.0), 1e-9))
