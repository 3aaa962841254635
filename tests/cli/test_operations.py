"""Each augmenting operation against torchvision's, where that is installed, and against Pillow's,
which torchvision calls for Pillow images."""

import colorsys
import math
import subprocess

import numpy as np
import pytest
from commands import BUILD
from PIL import Image, ImageEnhance, ImageOps

# In the order of shl_operation, under torchvision's names, with amounts to try.
OPERATIONS = {
    "Identity": [0],
    "ShearX": [-0.99, 0.09, 0.297],
    "ShearY": [-0.297, 0.561],
    "TranslateX": [-30.5, 7.9],
    "TranslateY": [-1.2, 101],
    "Rotate": [-9, 31.5, 135],
    "Brightness": [0.01, 0.73, 1.9],
    "Color": [0.01, 0.73, 1.99],
    "Contrast": [0.01, 0.73, 1.99],
    "Sharpness": [0.01, 0.73, 1.99],
    "Posterize": [2, 7, 8],
    "Solarize": [0, 178.5, 255],
    "AutoContrast": [0],
    "Equalize": [0],
    "Hue": [-0.5, -0.07, 0.2],
    "Grey": [0],
}
MOVING = list(OPERATIONS)[1:6]
EXACT = ["Identity", "TranslateX", "TranslateY", "Posterize", "Solarize", "Equalize"]


def shardline_result(name, amount, pixels):
    height, width, _ = pixels.shape
    arguments = map(str, [list(OPERATIONS).index(name), amount, width, height])
    command = [BUILD / "tests/apply_operation", *arguments]
    planes = pixels.transpose(2, 0, 1).tobytes()
    output = subprocess.run(
        command, input=planes, capture_output=True, check=True, timeout=60
    ).stdout
    return np.frombuffer(output, np.uint8).reshape(3, height, width).transpose(1, 2, 0)


def torchvision_result(name, amount, pixels):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    image, functional = v2.functional.to_image(pixels.copy()), v2.functional
    if name == "Hue":
        image = functional.adjust_hue(image, amount)
    elif name == "Grey":
        image = functional.rgb_to_grayscale(image, 3)
    else:
        is_factor = name in ("Brightness", "Color", "Contrast", "Sharpness")
        magnitude = amount / 255 if name == "Solarize" else amount - is_factor
        policy = v2.RandAugment()
        image = policy._apply_image_or_video_transform(
            image, name, magnitude, policy.interpolation, policy._fill
        )
    return image.permute(1, 2, 0).numpy()


def turn_hue(pixels, turns):
    """Exactly, since Pillow rounds the hue to a byte."""

    def turn(rgb):
        hue, saturation, value = colorsys.rgb_to_hsv(*map(float, rgb))
        return colorsys.hsv_to_rgb((hue + turns) % 1, saturation, value)

    return np.apply_along_axis(turn, 2, pixels).round()


def pillow_result(name, amount, pixels):
    image = Image.fromarray(pixels)
    matrices = {
        "ShearX": (1, amount, 0, 0, 1, 0),
        "ShearY": (1, 0, 0, amount, 1, 0),
        "TranslateX": (1, 0, -math.trunc(amount), 0, 1, 0),
        "TranslateY": (1, 0, 0, 0, 1, -math.trunc(amount)),
    }
    if name in matrices:
        return image.transform(image.size, Image.AFFINE, matrices[name])
    if hasattr(ImageEnhance, name):
        return getattr(ImageEnhance, name)(image).enhance(amount)
    return {
        "Identity": lambda: image,
        "Rotate": lambda: image.rotate(amount),
        "Posterize": lambda: ImageOps.posterize(image, amount),
        "Solarize": lambda: ImageOps.solarize(image, amount),
        "AutoContrast": lambda: ImageOps.autocontrast(image),
        "Equalize": lambda: ImageOps.equalize(image),
        "Hue": lambda: turn_hue(pixels, amount),
        "Grey": lambda: image.convert("L").convert("RGB"),
    }[name]()


@pytest.mark.parametrize("reference", [torchvision_result, pillow_result])
@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_matches(pictures, reference, name):
    photo = np.asarray(Image.open(pictures / "rings/00002.jpg").resize((120, 120)))
    noise = np.random.default_rng(0).integers(0, 256, (75, 131, 3), np.uint8)
    for pixels in (photo, noise, noise // 3 + 40, np.full((2, 1, 3), 9, np.uint8)):
        for amount in OPERATIONS[name]:
            expected = np.asarray(reference(name, amount, pixels)).astype(int)
            difference = np.abs(shardline_result(name, amount, pixels) - expected)
            if name in EXACT:
                assert difference.max() == 0
            elif name in MOVING:  # a centre that lands on an edge between pixels may take either
                assert difference.any(axis=2).mean() < 0.01
            else:
                assert difference.max() <= (1 if reference is torchvision_result else 2)
