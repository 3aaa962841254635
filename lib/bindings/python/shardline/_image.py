"""How pictures become tensors."""

from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Literal, get_args

from ._fields import DTYPES
from ._library import assign, choose, defaults
from ._structs import shl_image_options

Recipe = Literal["train", "eval", "resize", "pad_crop", "pad-crop"]


@dataclass(frozen=True)
class ImageOptions:
    """A recipe and its settings, as in docs/images.md. None leaves the recipe's default."""

    recipe: Recipe
    size: int | tuple[int, int] | None = None  # height and width, as in torchvision
    _: KW_ONLY
    max_output_side: int | None = None
    resize: int | None = None
    padding: int | None = None
    scale: tuple[float, float] | None = None
    ratio: tuple[float, float] | None = None
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    ignore_exif: bool = False
    exact_decode: bool = False
    flip: float | None = None
    vertical_flip: float | None = None
    jitter: tuple[float, float, float, float] | None = None
    jitter_chance: float | None = None
    grey: float | None = None
    policy: Literal["rand", "trivial"] | None = None
    rand_operations: int | None = None
    rand_magnitude: int | None = None
    mixup: float | None = None
    cutmix: float | None = None
    mix_chance: float | None = None
    mean: tuple[float, float, float] | None = None
    std: tuple[float, float, float] | None = None
    erase: float | None = None
    erase_scale: tuple[float, float] | None = None
    erase_ratio: tuple[float, float] | None = None
    dtype: Literal["float32", "float16", "bfloat16", "uint8"] = "float32"
    layout: Literal["chw", "hwc"] = "chw"


def sides_of(size: int | tuple[int, int]) -> tuple[int, int]:
    return (size[0], size[1]) if isinstance(size, tuple | list) else (size, size)


def image_options(image: ImageOptions) -> Any:
    values = asdict(image)
    # The last is the command line's spelling of the one before.
    recipe = min(choose("recipe", values.pop("recipe"), get_args(Recipe)), 3)
    if (size := values.pop("size")) is not None:
        values["height"], values["width"] = sides_of(size)
    for name, choices in (
        ("interpolation", ("bilinear", "bicubic")),
        ("policy", (None, "rand", "trivial")),
        ("dtype", DTYPES),
        ("layout", ("chw", "hwc")),
    ):
        values[name] = choose(name, values[name], choices)
    options = defaults(shl_image_options, recipe)
    assign(options, **values)
    return options
