"""Batches in JAX and TensorFlow, recipes from timm, and other libraries' datasets."""

import sys

import datasets
import jax
import numpy as np
import pytest
import shardline as sl
import shardline.jax
import shardline.tensorflow
import tensorflow as tf
import timm
import torch
import torchvision
from commands import execute, shardline
from numpy.testing import assert_array_equal

FIELDS = {
    "x": ("bfloat16", 3),
    "flag": ("bool",),
    "t": ("int16", (0, 2), "ragged"),
    "label": ("int64",),
    "text": sl.Field(kind="text"),
    "tags": sl.Field(kind="texts"),
}


@pytest.fixture
def data():
    with sl.Writer("d", FIELDS) as writer:
        for i in range(30):
            texts = {"text": f"ü{i}", "tags": ["a"] * (i % 3)}
            writer.append(
                {"x": [i, 0.5, -1], "flag": i % 2, "t": np.full((i % 4, 2), i), "label": i} | texts
            )
    return "d"


@pytest.mark.parametrize("tensors", ["jax", "tensorflow"])
def test_batches_hold_numpys_values_and_stay(data, tensors):
    ours, theirs = ([*sl.Loader(data, 4, drop_last=False, tensors=t)] for t in (tensors, "numpy"))
    assert "bfloat16" in str(ours[0]["x"].dtype)
    for batch, expected in zip(ours, theirs, strict=True):
        for name in ("x", "flag", "t", "label"):
            assert_array_equal(np.asarray(batch[name]).astype(expected[name].dtype), expected[name])
        assert_array_equal(batch.valid, expected.valid, strict=True)
        assert_array_equal(batch.lengths("t"), expected.lengths("t"))
        assert batch["text"] == expected["text"]


def test_a_batch_is_a_pytree_that_is_compiled_for_once(data):
    traces = []

    @jax.jit
    def total(batch):
        traces.append(1)
        return batch["label"].sum(where=batch.valid) + batch.lengths("t").sum()

    totals = [total(batch) for batch in sl.Loader(data, 4, drop_last=False, tensors="jax")]
    assert (sum(totals), len(traces)) == (sum(i + i % 4 for i in range(30)), 1)
    batch = next(iter(sl.Loader(data, 4, False, tensors="jax")))
    assert jax.tree.map(lambda array: array[:2], batch).ids.tolist() == [0, 1]


def test_jax_gets_the_slot_itself_and_never_runs_out_of_them():
    loader = sl.Loader(
        [np.full((64, 64), i, "f4") for i in range(600)], 2, prefetch=2, tensors="jax"
    )
    slow, places, totals = jax.jit(lambda x: (x @ x @ x).mean() * 0 + x.mean()), set(), []
    for (x,) in loader:
        totals.append(slow(x))
        places.add(x.unsafe_buffer_pointer())
    assert float(sum(totals)) == sum(range(600)) / 2
    assert len(places) < 100


def test_numbers_that_jax_would_wrap_are_refused():
    with pytest.raises(sl.ArgumentError, match="field n needs more than the 32 bits"):
        [*sl.Loader([{"n": 1}, {"n": 2**40}], 1, False, tensors="jax")]


def test_what_cannot_be_sharded_is_refused(data):
    mesh = jax.sharding.Mesh(jax.devices(), "data")
    packed = sl.Loader(
        data, 2, fields=["t", "t.positions"], collate="pack", max_length=8, tensors="jax"
    )
    assert {batch["t"].shape for batch in sl.jax.ShardedLoader(packed, mesh)} == {(2, 8, 2)}
    with pytest.raises(sl.ArgumentError, match="the shape of t varies"):
        [*sl.jax.ShardedLoader(sl.Loader(data, 4, collate="longest", tensors="jax"), mesh)]
    with pytest.raises(sl.ArgumentError, match="loads the rows 4 to 7, but its devices hold 8"):
        sl.jax.ShardedLoader(sl.Loader(data, 4, tensors="jax", ranks=sl.Ranks(1, 2)), mesh)


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"batch_size": 4, "drop_last": False}, [4, 3, 2]),
        ({"batch_size": 4, "tail": "short", "collate": "longest"}, [None, None, 2]),
        ({"batch_size": 4, "drop_last": False, "collate": "concat"}, [None, 2]),
        ({"batch_tokens": 12}, [None, None, 2]),
    ],
)
def test_a_tf_dataset_has_epochs_and_states(data, options, shape):
    def ids(elements):
        return [element["ids"].numpy().tolist() for element in elements]

    plain = sl.Loader(data, **options)
    epochs = [[batch.ids.tolist() for batch in plain] for _ in range(2)]
    dataset = sl.tensorflow.as_dataset(sl.Loader(data, tensors="tensorflow", **options)).prefetch(4)
    assert dataset.element_spec["t"].shape.as_list() == shape
    elements = [*dataset]
    assert [ids(elements), ids(dataset)] == epochs
    first = epochs[0][0][0]
    assert elements[0]["text"][0].numpy().decode() == f"ü{first}"
    assert elements[0]["tags"].to_list()[0] == [b"a"] * (first % 3)
    assert all(e["label"][0] == e["ids"][0] == tf.cast(e["x"][0, 0], tf.int64) for e in elements)
    resumed = sl.Loader(data, tensors="tensorflow", **options)
    resumed.load_state_dict({"state": elements[2]["state"].numpy().decode()})
    assert ids(sl.tensorflow.as_dataset(resumed)) == epochs[0][3:]


def test_a_tf_dataset_of_a_generator_loses_nothing():
    loader = sl.Loader((np.float32([i]) for i in range(2000)), 100, tensors="tensorflow")
    assert sum(float(tf.reduce_sum(e["0"])) for e in sl.tensorflow.as_dataset(loader)) == sum(
        range(2000)
    )


@pytest.mark.parametrize(
    "name",
    [
        "resnet50.a1_in1k",
        "resnet18.tv_in1k",
        "vit_base_patch16_224",
        "convnext_base.fb_in22k_ft_in1k_384",
    ],
)
def test_timms_recipe_gives_timms_pixels(name):
    shardline("sample", "photos", "--count", 12)
    config = timm.data.resolve_data_config(pretrained_cfg=timm.get_pretrained_cfg(name).to_dict())
    theirs = torchvision.datasets.ImageFolder("photos", timm.data.create_transform(**config))
    image = sl.ImageOptions.of_timm(config, exact_decode=True)
    (batch,) = sl.Loader(torchvision.datasets.ImageFolder("photos"), 12, False, image=image)
    levels = (batch["image"] - torch.stack([x for x, _ in theirs])).abs() * 255 * min(config["std"])
    assert levels.max() < 2.01
    assert batch["label"].tolist() == theirs.targets
    assert sl.ImageOptions.of_timm(config, training=True).recipe == "train"
    with pytest.raises(sl.ArgumentError, match="crop_mode 'border'"):
        sl.ImageOptions.of_timm(config | {"crop_mode": "border"})


def test_the_datasets_of_torch_and_hugging_face():
    pairs = torch.utils.data.TensorDataset(torch.arange(10.0).bfloat16(), torch.arange(10))
    x, labels = [*sl.Loader(pairs, 4, False)][-1]
    assert (x.tolist(), labels.tolist()) == ([8, 9, 0, 0], [8, 9, -100, -100])
    table = datasets.Dataset.from_dict({"t": [[i] * i for i in range(9)], "s": [*"abcdefghi"]})
    for source in (table, table.to_iterable_dataset(), table.with_format("torch")):
        loader = sl.Loader(source, 3)
        for _ in range(2):
            rows = [(s, int(t.sum())) for batch in loader for t, s in zip(*batch, strict=True)]
            assert sorted(rows) == [(s, i * i) for i, s in enumerate("abcdefghi")]


def test_importing_imports_no_framework():
    script = "import shardline, shardline.convert, sys; print(*sys.modules)"
    loaded = {
        name.partition(".")[0] for name in execute([sys.executable, "-c", script]).stdout.split()
    }
    others = "torch lightning accelerate transformers jax tensorflow timm PIL pyarrow lmdb mpi4py"
    assert "numpy" in loaded
    assert not loaded & {*others.split()}
