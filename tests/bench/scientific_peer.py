"""The other loaders of scientific.py. Each prints JSON, and takes batches of four."""

import json
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np

BATCH, TIMES, STEPS, NAMES = 4, 400, 3, "uvt"


def write(path, version):
    """As WeatherBench 2 at 1.5 degrees, a step to a chunk. Version 3 has shards of 32 steps."""
    import xarray as xr
    import zarr.codecs

    random, shape = np.random.default_rng(0), (TIMES, 13, 240, 121)
    dims = "time", "level", "longitude", "latitude"
    data = xr.Dataset(
        {n: (dims, 250 + random.standard_normal(shape, "f4").cumsum(-1)) for n in NAMES}
    )
    storage = {"chunks": (1, *shape[1:])}
    if version == "2":
        import numcodecs

        storage["compressors"] = [numcodecs.Blosc("lz4", 5, 1)]
    else:
        storage |= {"shards": (32, *shape[1:]), "compressors": [zarr.codecs.ZstdCodec()]}
    data.to_zarr(path, zarr_format=int(version), encoding=dict.fromkeys(NAMES, storage))


def time_loader(length, read, workers, about):
    import torch

    class Samples(torch.utils.data.Dataset):
        def __len__(self):
            return length

        def __getitem__(self, index):
            return read(index)

    torch.set_num_threads(1)
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    loader = torch.utils.data.DataLoader(Samples(), BATCH, shuffle=True, **options)
    time_epoch(lambda: deque(loader, 0), length, f"{about}, torch {torch.__version__}")


def time_epoch(epoch, length, about):
    epoch()  # starts workers, and opens files
    start = time.perf_counter()
    epoch()
    print(json.dumps({"rate": length / (time.perf_counter() - start), "version": about}))


def with_h5py(folder, workers, count):
    """Each worker keeps its datasets open, with as much chunk cache in all as Shardline has."""
    import h5py

    paths, opened = sorted(Path(folder).iterdir()), {}

    def read(index):
        if (number := index % len(paths)) not in opened:
            file = h5py.File(
                paths[number], rdcc_nbytes=(128 << 20) // len(paths), rdcc_nslots=10007
            )
            opened[number] = file["x"], file["y"]
        x, y = opened[number]
        box = tuple(
            slice(start, start + 64) for start in np.random.randint(np.subtract(x.shape, 63))
        )
        return x[box], y[box]

    time_loader(int(count), read, int(workers), f"h5py {h5py.__version__}")


def with_xarray(path, workers):
    import xarray as xr
    import zarr

    opened = []

    def read(t):
        if not opened:
            opened.append(xr.open_zarr(path, chunks=None))
        window = opened[0].isel(time=slice(t, t + STEPS))
        return np.stack([window[name].values for name in NAMES], 1)

    length = TIMES - STEPS + 1
    time_loader(length, read, int(workers), f"xarray {xr.__version__}, zarr {zarr.__version__}")


def with_tensorstore(path, threads):
    """Without a DataLoader: two batches are in flight, each read straight into a kept buffer."""
    from importlib.metadata import version

    import tensorstore as ts

    settings = {
        "cache_pool": {"total_bytes_limit": 256 << 20},
        "data_copy_concurrency": {"limit": int(threads)},
    }
    spec = {
        "driver": "zarr3" if Path(path, "zarr.json").exists() else "zarr",
        "recheck_cached_data": False,
    }
    context = ts.Context(settings)
    arrays = [
        ts.open(spec | {"kvstore": f"file://{path}/{n}"}, context=context).result() for n in NAMES
    ]
    length, shape = TIMES - STEPS + 1, (BATCH, STEPS, len(NAMES), *arrays[0].shape[1:])
    buffers = [
        ts.array(np.zeros(shape, "f4"), copy=False, write=True, context=context) for _ in range(3)
    ]

    def epoch():
        pending, order = deque(), np.random.permutation(length).tolist()
        for step, first in enumerate(range(0, length, BATCH)):
            rows = enumerate(order[first : first + BATCH])
            to = buffers[step % 3]
            pending.append(
                [
                    to[i, :, k].write(a[t : t + STEPS].translate_to[0])
                    for i, t in rows
                    for k, a in enumerate(arrays)
                ]
            )
            while len(pending) > (2 if first + BATCH < length else 0):
                for future in pending.popleft():
                    future.result()

    time_epoch(epoch, length, f"tensorstore {version('tensorstore')}")


if __name__ == "__main__":
    peers = {
        "write": write,
        "h5py": with_h5py,
        "xarray": with_xarray,
        "tensorstore": with_tensorstore,
    }
    peers[sys.argv[1]](*sys.argv[2:])
