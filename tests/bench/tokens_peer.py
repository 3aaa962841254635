"""The loaders of tokens.py, in Python. Each prints JSON. Only tokens that are no padding count."""

import json
import sys
import time
from importlib.metadata import version
from itertools import islice

import numpy as np

BATCH, ROWS, LENGTH, SECONDS = 16, 8, 2048, 3


def documents(prefix):
    count = int(np.fromfile(f"{prefix}.idx", "u8", 1, offset=18)[0])
    lengths = np.fromfile(f"{prefix}.idx", "i4", count, offset=34)
    return np.split(np.fromfile(f"{prefix}.bin", "u2").astype("i4"), np.cumsum(lengths)[:-1])


def write(prefix):
    import datasets

    datasets.Dataset.from_dict({"input_ids": documents(prefix)}).save_to_disk(f"{prefix}.arrow")
    print("{}")


def measure(loader, count, about):
    """`count` gives a batch's tokens and its size."""
    batches = (count(batch) for _ in range(10**6) for batch in loader)
    for _ in islice(batches, 100):
        pass
    start, tokens, size = time.perf_counter(), 0, 0
    for own, whole in batches:
        tokens, size = tokens + own, size + whole
        if (seconds := time.perf_counter() - start) > SECONDS:
            break
    print(
        json.dumps(
            {"rate": tokens / seconds, "version": f"{about}; {100 * tokens / size:.2f}% filled"}
        )
    )


def count_masked(ids, mask):
    return np.count_nonzero(mask.numpy()), ids.numel()


def padded(prefix, workers):
    import shardline
    import torch  # noqa: F401

    loader = shardline.Loader(
        f"{prefix}.shards",
        BATCH,
        fields=["tokens", "tokens.mask"],
        collate=shardline.Collation("longest", dtype="int64"),
        workers=int(workers),
    )
    measure(loader, lambda batch: count_masked(*batch), f"Shardline {shardline.__version__}")


def packed(prefix, workers):
    import shardline

    loader = shardline.Loader(
        f"{prefix}.shards",
        ROWS,
        fields=["tokens", "tokens.positions", "tokens.samples"],
        collate=shardline.Collation("pack", LENGTH, "cut", dtype="int32"),
        workers=int(workers),
    )
    about = f"Shardline {shardline.__version__}"
    measure(loader, lambda batch: (batch.global_tokens, ROWS * LENGTH), about)


def with_datasets(prefix, workers):
    """Tensors straight from Arrow, and PyTorch's own padding: faster than a tokenizer's `pad`."""
    import datasets
    import torch

    def collate(samples):
        rows = [torch.from_numpy(sample["input_ids"]) for sample in samples]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).long()
        return ids, ids != 0

    torch.set_num_threads(1)
    dataset = datasets.load_from_disk(f"{prefix}.arrow").with_format("numpy")
    options = {"num_workers": int(workers), "persistent_workers": int(workers) > 0}
    loader = torch.utils.data.DataLoader(
        dataset, BATCH, shuffle=True, collate_fn=collate, **options
    )
    about = f"datasets {version('datasets')}, torch {version('torch')}"
    measure(loader, lambda batch: count_masked(*batch), about)


def with_grain(prefix, workers):
    """First fit, with the documents in memory already, and cut to a row."""
    import grain
    from absl import flags

    flags.FLAGS.mark_as_parsed()
    source = grain.MapDataset.source([{"tokens": each[:LENGTH]} for each in documents(prefix)])
    samples = source.shuffle(seed=0).repeat().to_iter_dataset(grain.ReadOptions(0, 0))
    rows = grain.experimental.FirstFitPackIterDataset(
        samples, length_struct={"tokens": LENGTH}, num_packing_bins=128
    ).batch(ROWS)
    if int(workers):
        rows = rows.mp_prefetch(grain.MultiprocessingOptions(int(workers)))
    about = f"grain {version('grain')}"
    measure(rows, lambda batch: (np.count_nonzero(batch["tokens"]), ROWS * LENGTH), about)


if __name__ == "__main__":
    peers = {"write": write, "padded": padded, "packed": packed}
    peers |= {"datasets": with_datasets, "grain": with_grain}
    peers[sys.argv[1]](*sys.argv[2:])
