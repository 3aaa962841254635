"""Augmentations as `run` delivers them."""

import numpy as np
import pytest
from commands import assert_same_rows, dump, shardline
from PIL import Image, ImageOps

TRAIN = ["--image", "train", "--size", "40x30", "--epochs", 2]
EVERYTHING = [
    *["--image", "train", "--sizes", "24,40", "--epochs", 2, "--interpolation", "bicubic"],
    *["--vertical-flip", 0.5, "--jitter", ".4,.4,.4,.1", "--grey", 0.2, "--policy", "rand"],
    *["--mixup", 0.8, "--cutmix", 1, "--mix-chance", 0.9, "--erase", 0.5],
]


@pytest.fixture(scope="module")
def odd_shards(tmp_path_factory):
    """An odd number of samples, so that the last has no partner of its own."""
    folder = tmp_path_factory.mktemp("odd")
    shardline("sample", folder / "pictures", "--count", 13)
    shardline("pack", folder / "pictures", folder / "shards")
    return folder / "shards"


@pytest.mark.parametrize(("ranks", "batch", "workers"), [(2, 5, 1), (3, 7, 3), (4, 3, 0)])
def test_pixels_depend_on_neither_ranks_nor_batch(odd_shards, tmp_path, ranks, batch, workers):
    expected = dump(odd_shards, tmp_path / "a", *EVERYTHING, "--batch", 16)
    options = ["--global-batch", batch, "--workers", workers]
    rows = dump(odd_shards, tmp_path / "b", *EVERYTHING, *options, ranks=ranks)
    del rows["step"], expected["step"]
    assert_same_rows(rows, expected)
    images = rows["fields/image"]
    assert not images[:13, :, 24:].any()
    assert images[13:, :, 24:].any()


@pytest.mark.parametrize("method", ["--mixup", "--cutmix"])
def test_a_mixture_is_made_of_two_neighbours_by_its_weight(odd_shards, tmp_path, method):
    plain = dump(odd_shards, tmp_path, *TRAIN, "--dtype", "u8")
    mixed = dump(odd_shards, tmp_path, *TRAIN, "--dtype", "u8", method, 1, "--mix-chance", 0.8)
    partners = np.array([1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 11])
    partners = np.concatenate([partners, partners + 13])
    assert np.array_equal(mixed["fields/label"], plain["fields/label"])
    assert np.array_equal(mixed["fields/partner_label"], plain["fields/label"][partners])
    weights, own = mixed["fields/mix_weight"], plain["fields/image"].astype(float)
    assert 0 < np.sum(weights == 1) < 13
    for image, weight, a, b in zip(mixed["fields/image"], weights, own, own[partners], strict=True):
        if method == "--mixup":
            assert np.abs(image - (weight * a + (1 - weight) * b)).max() <= 0.501
            continue
        changed = (image != a).any(axis=0)
        box = np.outer(changed.any(axis=1), changed.any(axis=0))
        assert np.array_equal(image, np.where(box, b, a))
        assert box.mean() == pytest.approx(1 - weight, abs=1e-6)


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_erasing_zeroes_one_box_after_normalising(shards, tmp_path, layout):
    options = [*TRAIN, "--layout", layout]
    plain = dump(shards, tmp_path, *options)["fields/image"]
    erased = dump(shards, tmp_path, *options, "--erase", 1, "--erase-scale", ".2,.2")[
        "fields/image"
    ]
    assert np.array_equal(erased, np.where(erased == 0, 0, plain))
    for zero in (erased == 0).all(axis=1 if layout == "chw" else 3):
        assert np.array_equal(zero, np.outer(zero.any(axis=1), zero.any(axis=0)))
        assert zero.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("edit", [["--grey", 1], ["--jitter", ".4,0,0,0"], ["--policy", "trivial"]])
def test_edits_change_pixels_and_leave_the_crops(shards, tmp_path, edit):
    plain, edited = (dump(shards, tmp_path, *TRAIN, "--dtype", "u8", *e) for e in ([], edit))
    assert np.array_equal(plain["crop"], edited["crop"])
    assert (plain["fields/image"] != edited["fields/image"]).any(axis=(1, 2, 3)).mean() > 0.7
    assert np.ptp(edited["fields/image"], axis=1).any() == (edit[0] != "--grey")


def test_pad_and_crop_takes_every_offset(tmp_path):
    (tmp_path / "source/a").mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "source/a/0.jpg")
    shardline("pack", tmp_path / "source", tmp_path / "d")
    options = [
        "--image",
        "pad-crop",
        "--dtype",
        "u8",
        "--layout",
        "hwc",
        "--batch",
        1,
        "--epochs",
        100,
    ]
    rows = dump(tmp_path / "d", tmp_path / "dump", *options)
    assert set(rows["crop"][:, 0]) == set(rows["crop"][:, 1]) == set(range(-4, 5))
    source = Image.open(tmp_path / "source/a/0.jpg")
    for image, (x, y, _, _), flip in zip(
        rows["fields/image"], rows["crop"], rows["flip"], strict=True
    ):
        expected = source.crop((x, y, x + 32, y + 32))
        assert np.array_equal(image, ImageOps.mirror(expected) if flip else expected)


def test_resize_belongs_to_the_last_size(shards, tmp_path):
    options = [shards, tmp_path, "--image", "eval", "--resize", 80, "--epochs", 2]
    growing, fixed = (
        dump(*options, "--sizes", "20,40")["crop"],
        dump(*options, "--size", 40)["crop"],
    )
    assert np.array_equal(growing[26:], fixed[26:])
    assert np.abs(growing[:26] - fixed[:26]).max() < 12  # the same view, to a pixel of the output
