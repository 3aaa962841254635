"""The loader, with NumPy's arrays on one rank."""

import copy
import gc
import json
import os
import pickle
import signal
import threading
import time
import weakref

import h5py
import numpy as np
import pytest
import shardline as sl
from commands import dump
from numpy.testing import assert_array_equal

SMALL = sl.ImageOptions("train", 16)


def ids_of(batches):
    return [i for batch in batches for i in batch.ids[: batch.count].tolist()]


@pytest.mark.parametrize("prefetch", [None, 0, 6])
def test_kept_batches_are_those_of_the_command(shards, tmp_path, prefetch):
    image = sl.ImageOptions(
        "train", (16, 24), policy="rand", mixup=0.5, dtype="float16", layout="hwc"
    )
    with sl.Loader(shards, 5, image=image, drop_last=False, seed=3, prefetch=prefetch) as loader:
        batches = list(loader) + list(loader)
    flags = ["--image", "train", "--size", "24x16", "--policy", "rand", "--mixup", 0.5, "--seed", 3]
    flags += ["--dtype", "f16", "--layout", "hwc", "--batch", 5, "--epochs", 2]
    rows = dump(shards, tmp_path / "dump", *flags)
    assert ids_of(batches) == rows["id"].tolist()
    for name in ("image", "label", "partner_label", "mix_weight"):
        assert_array_equal(
            np.concatenate([b[name][b.valid] for b in batches]), rows[f"fields/{name}"]
        )
    assert_array_equal(np.concatenate([b.crops("image")[b.valid] for b in batches]), rows["crop"])
    assert_array_equal(np.concatenate([b.flips("image")[b.valid] for b in batches]), rows["flip"])
    last = batches[-1]
    assert last["label"][2:].tolist() == last["partner_label"][2:].tolist() == [-100] * 3
    assert (last.count, last.global_count, last.epoch, last.step) == (2, 2, 1, 21)


def test_a_loop_copies_nothing_and_a_kept_slice_holds_its_slot(shards):
    loader = sl.Loader(shards, 2, image=SMALL, prefetch=2)
    assert not any(images.flags.owndata for images, _ in loader)
    kept = [(batch["image"][1, 0], batch["image"][1, 0].copy()) for batch in loader]
    del loader
    gc.collect()
    for view, values in kept:
        assert_array_equal(view, values)


def test_only_a_loader_that_shuffles_drops_its_tail(shards):
    for options, steps in (({}, 10), ({"shuffle": False}, 11), ({"shuffle": "block"}, 10)):
        loader = sl.Loader(shards, 5, **options)
        assert len(loader) == len(list(loader)) == steps


def test_epochs_advance_and_can_be_set(shards):
    loader = sl.Loader(shards, 4, fields="label")
    first, second = ids_of(loader), ids_of(loader)
    assert (sorted(first), loader.epoch) == (sorted(second), 2)
    assert first != second
    loader.set_epoch(0)
    stale = iter(loader)
    assert ids_of([next(stale), next(stale)]) == first[:8]
    assert ids_of(loader) == second
    with pytest.raises(sl.ArgumentError, match="iterated anew"):
        next(stale)


def test_one_look_is_taken_back_but_not_a_habit_of_them(shards):
    loader = sl.Loader(shards, 4, fields="label")
    ids = ids_of(loader)
    loader.set_epoch(0)
    state = [loader.state_dict() for _ in loader][2]
    for sets_epoch in (False, True):
        loader.load_state_dict(state)
        next(iter(loader))
        if sets_epoch:
            loader.set_epoch(loader.epoch)
        assert ids_of(loader) == ids[12:]
    assert [next(iter(loader)).epoch for _ in range(4)] == [1, 1, 2, 3]


@pytest.mark.parametrize("steps", [3, 13])
def test_a_state_goes_on_in_the_usual_loop(shards, steps):
    whole, loader = sl.Loader(shards, 4), sl.Loader(shards, 4)
    seen = ids_of(batch for _, batch in zip(range(steps), loader, strict=False))
    state = json.loads(json.dumps(loader.state_dict()))
    loader = sl.Loader(shards, 2)
    loader.load_state_dict(state)
    for epoch in range(loader.epoch, 2):
        loader.set_epoch(epoch)
        seen += ids_of(loader)
    assert seen == ids_of(whole) + ids_of(whole)
    with pytest.raises(sl.MismatchError, match="seed"):
        sl.Loader(shards, 2, seed=1).load_state_dict(state)
    with pytest.raises(sl.ArgumentError, match="no state_dict"):
        loader.load_state_dict({})


def test_own_files_with_sampling_masks_and_sizes():
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.full((9, 20, 20, 3), 7, "u1")
        file["m"] = np.ones((9, 20, 20), "i8")
        file["b"] = np.arange(9) % 2 == 0
    dataset = sl.Dataset("a.h5", fields={"x": "/x", "m": "/m", "b": "/b"})
    image, chosen = (
        sl.ImageOptions("resize", 8, max_output_side=12),
        sl.SamplingOptions(subset=[8, 3, 4]),
    )
    loader = sl.Loader(dataset, 4, False, sampling=chosen, image=image, masks=["m"])
    loader.set_size(12)
    (batch,) = loader
    assert batch.ids.tolist() == [8, 3, 4, -1]
    assert batch["b"].dtype == bool
    assert batch["m"][:, 11, 11].tolist() == [1, 1, 1, 255]
    assert dict(batch).keys() == {"x", "m", "b"}
    assert loader.statistics()["steps"] == 1


def noisy(sample):
    sample["image"] += sample.random.normal(size=sample["image"].shape).astype("f4")
    return {"mean": sample["image"].mean((1, 2)), "label": sample.id}


def test_a_transform_gives_the_same_on_any_workers(shards):
    options = {
        "image": SMALL,
        "transform": noisy,
        "extra_fields": {"mean": sl.Field("float32", (3,))},
    }
    one, two = (list(sl.Loader(shards, 4, workers=n, **options)) for n in (0, 3))
    for a, b in zip(one, two, strict=True):
        assert_array_equal(a["image"], b["image"])
        assert_array_equal(a["label"], a.ids)
        np.testing.assert_allclose(b["mean"], b["image"].mean((2, 3)), atol=1e-5)
    assert (one[0]["image"] != next(iter(sl.Loader(shards, 4, image=SMALL)))["image"]).all()


@pytest.mark.parametrize(
    ("transform", "words", "cause"),
    [
        (lambda sample: 1 / 0, "ZeroDivisionError", ZeroDivisionError),
        (lambda sample: {"label": [1, 2]}, "declare a field", sl.ArgumentError),
        (lambda sample: {"image": sample["image"] + np.float32(300)}, "hold", sl.ArgumentError),
        (lambda sample: {"other": 1}, "no field other", sl.ArgumentError),
    ],
)
def test_a_failing_transform_is_the_cause(shards, transform, words, cause):
    with pytest.raises(sl.Error, match=rf"sample \d+ .*{words}") as failure:
        list(sl.Loader(shards, 4, transform=transform))
    assert isinstance(failure.value.__cause__, cause)


def test_a_transform_has_arrays_of_its_own(shards):
    kept, extra = [], {"before": sl.Field("int64")}

    def swap(sample):
        kept.append((sample["label"], int(sample["label"])))
        return {"label": sample["label"] + 9, "before": sample["label"]}

    with sl.Loader(shards, 4, fields="label", transform=swap, extra_fields=extra) as loader:
        assert all((label == before + 9).all() for label, before in loader)
    assert all(array == value for array, value in kept)


def test_a_loader_whose_transform_refers_to_it_is_collected(shards):
    class Owner:
        def __init__(self):
            self.loader = sl.Loader(shards, 4, workers=0, transform=self.transform)

        def transform(self, sample):
            pass

    reference = weakref.ref(Owner().loader)
    gc.collect()
    assert reference() is None


def test_a_dataset_and_a_sampler_can_be_copied(shards):
    dataset, sampler = (
        pickle.loads(pickle.dumps(sl.Dataset(shards))),
        copy.copy(sl.DistributedSampler(5)),
    )
    gc.collect()
    assert (copy.copy(dataset).name(3), sorted(sampler)) == (dataset.name(3), [*range(5)])


def test_ctrl_c_ends_a_wait_and_other_threads_run_meanwhile(shards):
    released = threading.Event()
    loader = sl.Loader(shards, 4, workers=1, transform=lambda sample: released.wait(60) and None)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        next(iter(loader))
    released.set()
    loader.set_epoch(0)
    assert len(ids_of(loader)) == 52


def test_a_loader_can_be_collected_on_its_own_worker(shards):
    threads, is_dropped = len(os.listdir("/proc/self/task")), threading.Event()
    cycle = [
        sl.Loader(
            shards, 4, transform=lambda _: (is_dropped.wait(60) and gc.collect() and None) or None
        )
    ]
    cycle.append(cycle)
    del cycle
    is_dropped.set()
    deadline = time.monotonic() + 60
    while len(os.listdir("/proc/self/task")) > threads:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch_size": None}, "give either a batch"),
        ({"batch_size": -1}, "batch cannot be -1"),
        ({"workers": 2**32 + 1}, "workers cannot be"),
        ({"seed": 1.5}, "seed cannot be"),
        ({"shuffle": "random"}, "shuffle is one of"),
        ({"fields": ["imag"]}, "imag"),
        ({"image": sl.ImageOptions("train", mean=(1, 2))}, "mean cannot be"),
        ({"device": "cuda", "tensors": "numpy"}, "no arrays on a GPU"),
        ({"sampling": sl.SamplingOptions(subset=[0.5])}, "whole"),
        ({"sampling": sl.SamplingOptions(weights=[1])}, "weights"),
    ],
)
def test_wrong_options_are_named(shards, options, words):
    with pytest.raises(ValueError, match=words):
        sl.Loader(shards, **{"batch_size": 2, **options})


def test_wrong_places_and_times_are_named(shards, monkeypatch):
    with pytest.raises(OSError, match="missing: No such file"):
        sl.Loader("missing", 2)
    with sl.Loader(shards, 2) as loader:
        pass
    with pytest.raises(sl.ArgumentError, match="closed"):
        list(loader)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(sl.ArgumentError, match="each process would take all samples"):
        sl.Loader(shards, 2)
    halves = [ids_of(sl.Loader(shards, 2, ranks=sl.Ranks(rank, 2))) for rank in range(2)]
    assert sorted(halves[0] + halves[1]) == [*range(52)]


@pytest.mark.parametrize("shuffle", [True, False])
def test_the_sampler_repeats_nothing(shuffle):
    samplers = [sl.DistributedSampler(range(11), 3, rank, shuffle) for rank in range(3)]
    epoch = [list(sampler) for sampler in samplers]
    assert [*map(len, epoch)] == [*map(len, samplers)] == ([3, 3, 3] if shuffle else [4, 4, 3])
    assert len({i for ids in epoch for i in ids}) == (9 if shuffle else 11)
    assert (list(samplers[0]) != epoch[0]) == shuffle
    samplers[0].set_epoch(0)
    assert list(samplers[0]) == epoch[0]
