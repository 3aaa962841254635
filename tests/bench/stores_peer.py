"""stores_peer.py LOADER WORKERS: one loader of stores.py, in its folder, timed from its open."""

import json
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from torchvision.io import decode_jpeg
from torchvision.transforms import v2

# The peers' libraries read other variables too, and must ask no server but the benchmark's.
os.environ["S3_ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL"]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", LITDATA_DISABLE_VERSION_CHECK="1")
for unset in [name for name, value in os.environ.items() if not value]:
    del os.environ[unset]

BATCH = 64
STEPS = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, True)]
RECIPE = v2.Compose([*STEPS, v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])


def decode(sample):
    data = torch.frombuffer(bytearray(sample["image"]), dtype=torch.uint8)
    return RECIPE(decode_jpeg(data, "RGB")), sample["label"]


def read(path):
    return {"image": Path(path).read_bytes(), "label": 0}


def write(workers):
    from litdata.streaming.cache import Cache
    from streaming import MDSWriter

    cache = Cache("litdata", chunk_bytes="64MB")
    with MDSWriter(out="mds", columns={"image": "bytes", "label": "int"}) as writer:
        for index, path in enumerate(sorted(Path("photos").rglob("*.*"))):
            writer.write(read(path))
            cache[index] = read(path)
    cache.done()
    cache.merge()
    return {}


def two_epochs(start, loader, its_version):
    rates = []
    for _ in range(2):
        count = sum(len(images) for images, _ in loader)
        rates.append(count / (time.perf_counter() - start))
        start = time.perf_counter()
    return {"rate": rates[0], "second": rates[1], "version": its_version}


def shardline(workers):
    import shardline as sl

    start, data = time.perf_counter(), sl.Dataset("s3://lab/shards", cache="cache")
    loader = sl.Loader(data, BATCH, "block", image="train", workers=workers, device="cpu")
    return two_epochs(start, loader, sl.__version__)


def litdata(workers):
    from litdata import StreamingDataLoader, StreamingDataset
    from litdata.streaming import downloader

    downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True  # for which it has no setting
    start = time.perf_counter()
    data = StreamingDataset("s3://lab/litdata", "cache", shuffle=True, transform=decode)
    loader = StreamingDataLoader(data, batch_size=BATCH, num_workers=workers)
    return two_epochs(start, loader, version("litdata"))


def mosaic(workers):
    from streaming import StreamingDataset

    class Photos(StreamingDataset):
        def __getitem__(self, index):
            return decode(super().__getitem__(index))

    start = time.perf_counter()
    data = Photos(remote="s3://lab/mds", local="cache", shuffle=True, batch_size=BATCH)
    data.streams[0]._downloader.clean_up()  # or the forked workers would share its connection
    loader = DataLoader(data, BATCH, num_workers=workers, persistent_workers=True)
    return two_epochs(start, loader, version("mosaicml-streaming"))


def some_seconds(batches, its_version):
    """From the first batch on."""
    next(batches := iter(batches))
    start, count = time.perf_counter(), 0
    for batch in batches:
        count += len(batch)
        if time.perf_counter() > start + 5:
            break
    return {"rate": count / (time.perf_counter() - start), "version": its_version}


def own_shardline(workers):
    import shardline as sl

    data = sl.Dataset("s3://lab/own.h5", fields={"x": "/x"})
    loader = sl.Loader(data, 8, workers=workers, device="cpu")
    return some_seconds((batch["x"] for _ in range(99) for batch in loader), sl.__version__)


def own_h5py(workers):
    """Without s3fs's read-ahead, which only costs under a shuffle."""
    import h5py
    import s3fs

    class Rows(torch.utils.data.Dataset):
        rows = None

        def __len__(self):
            return 2000

        def __getitem__(self, index):
            if self.rows is None:
                file = s3fs.S3FileSystem().open("lab/own.h5", cache_type="none")
                self.rows = h5py.File(file)["x"]
            return self.rows[index]

    return some_seconds(DataLoader(Rows(), 8, True, num_workers=workers), version("s3fs"))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](int(sys.argv[2]))))
