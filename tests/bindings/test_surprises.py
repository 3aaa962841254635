"""What users write without the manual at hand, and what would otherwise go wrong in silence."""

import os
import pickle
import signal
import sys
import warnings

import h5py
import numpy as np
import pytest
import shardline as sl
from commands import execute, pretending, shardline, take_counts


def test_ragged_labels_end_in_the_label_to_ignore():
    with sl.Writer("d", ragged=["y", "boxes"]) as writer:
        writer.append({"y": [0, 1, 2], "boxes": np.ones((2, 4), "f4")})
        writer.append({"y": [0], "boxes": []})
    (batch,) = sl.Loader("d", 3, False, labels=["y"])
    assert batch["y"].tolist() == [[0, 1, 2], [0, -100, -100], [-100] * 3]
    assert batch.lengths("boxes").tolist() == [2, 0, 0]
    assert not batch["boxes"][1].any()


def test_evaluating_with_samples_left_out_gets_a_warning(shards):
    with pytest.warns(UserWarning, match="leaves 2 of 52 samples out"):
        assert len(sl.Loader(shards, 5, image="eval")) == 10
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sl.Loader(shards, 4, image="eval")
        sl.Loader(shards, 5, False, image="eval")
        sl.Loader(shards, 5, image=sl.ImageOptions("eval"), drop_last=True)


def test_a_recipe_as_the_command_spells_it(shards):
    first, second = (
        next(iter(sl.Loader(shards, 2, image=sl.ImageOptions(name, 32))))["image"]
        for name in ("pad-crop", "pad_crop")
    )
    assert np.array_equal(first, second)


def test_fields_as_tuples(shards):
    extra = {"a": ("float32", (2,)), "b": (np.int16, 3), "c": ("f8",)}
    batch = next(
        iter(sl.Loader(shards, 4, fields="label", extra_fields=extra, transform=lambda _: None))
    )
    forms = [(batch[name].dtype, batch[name].shape) for name in extra]
    assert forms == [("f4", (4, 2)), ("i2", (4, 3)), ("f8", (4,))]
    with pytest.raises(sl.ArgumentError, match="field a is a Field or a tuple"):
        sl.Loader(shards, 4, extra_fields={"a": ((2,), "float32")})


def test_numpy_gets_bfloat16_as_float32():
    given = [1.5, 1 + 2**-8, 1 + 3 * 2**-8, -np.inf, np.nan]
    rounded = [1.5, 1, 1 + 2**-6, -np.inf, np.nan]
    with sl.Writer("d", {"x": ("bfloat16", 5), "y": ("bfloat16",)}) as writer:
        writer.append({"x": given, "y": 3})
        with pytest.raises(sl.ArgumentError, match="cannot hold"):
            writer.append({"x": given, "y": np.finfo("f4").max})
    np.testing.assert_array_equal(sl.Dataset("d")[0]["x"], rounded)
    ((x, y),) = sl.Loader("d", 1, tensors="numpy", transform=lambda s: {"y": s["y"] * s["x"][0]})
    np.testing.assert_array_equal(x, [rounded])
    assert (x.dtype, y.tolist()) == ("f4", [4.5])


@pytest.mark.parametrize(
    "raised", [KeyError("k"), OSError(2, "gone", "a"), MemoryError(), sl.DataError("bad")]
)
def test_a_transforms_exception_is_caught_as_itself(shards, raised):
    def transform(sample):
        raise raised

    with pytest.raises(type(raised), match=r"sample \d+ .*the transform raised") as caught:
        list(sl.Loader(shards, 4, transform=transform))
    assert isinstance(caught.value, sl.Error)
    assert caught.value.__cause__ is raised
    assert getattr(caught.value, "filename", None) == getattr(raised, "filename", None)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_cannot_go_on_with_an_iterator(shards):
    batches = iter(sl.Loader(shards, 2))
    next(batches)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            list(batches)
        except sl.ArgumentError as failure:
            os._exit(7 * ("after a fork" in str(failure)))
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert len(list(batches)) == 25


def test_ctrl_c_stops_the_opening_of_many_files(tmp_path):
    for i in range(40):
        with h5py.File(f"slow-{i:02}.h5", "w") as file:
            file["x"] = [i]
    with open("slow-last.h5", "w") as file:
        file.write("opening fails if it gets this far")
    script = (
        "import shardline, signal\n"
        "signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.05)\n"
        "shardline.Dataset('slow-*.h5', fields={'x': 'x'})"
    )
    slowly = pretending("slow-", open_ms=100, log=tmp_path / "log")
    errors = execute([*slowly, sys.executable, "-c", script], status=None).stderr
    assert errors.endswith("KeyboardInterrupt\n")
    assert take_counts(tmp_path / "log")["opens"] < 30


def test_four_datasets_of_550_shards_under_256_descriptors():
    for name in "abcd":
        with sl.Writer(name, shard_size=1) as writer:
            for i in range(550):
                writer.append({"x": np.full(9, i)})
    script = (
        "import shardline as sl, os\n"
        "def total(*batches): return sum(int(b['x'][:, 0].sum()) for b in batches)\n"
        "loaders = [sl.Loader(name, 10, workers=2, reads=16) for name in 'abcd']\n"
        "print(sum(total(*step) for step in zip(*loaders)))\n"
        "joined = sl.Loader(sl.Dataset(*'abcd'), 10)\n"
        "print(sum(map(total, joined)))\n"
        "try:\n"
        "    while True: os.open('/dev/null', 0)\n"
        "except OSError:\n"
        "    print(sum(map(total, loaders[0])) * 4)"
    )
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    assert (
        execute([*limited, sys.executable, "-c", script]).stdout.split() == [str(2 * 549 * 550)] * 3
    )
    assert (
        "intact: 2200 samples"
        in shardline("verify", *"abcd", "--workers", 300, within=limited).stdout
    )
