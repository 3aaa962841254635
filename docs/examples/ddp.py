"""Trains a small network with DistributedDataParallel: gloo on CPUs, and NCCL on GPUs.

    torchrun --standalone --nproc_per_node 2 ddp.py pictures.shards checkpoint.pt

On SIGUSR1 or SIGTERM to any rank it saves and ends. Started again, on any ranks, it goes on.
"""

import argparse
import os

import shardline
import torch
import torch.distributed as dist
from torch import nn


def open_loader(dataset: shardline.Dataset, is_training: bool, batch: int) -> shardline.Loader:
    return shardline.Loader(
        dataset,
        global_batch_size=batch,
        shuffle=is_training,
        sampling=shardline.SamplingOptions(
            split="train" if is_training else "validation", validation_share=0.25
        ),
        image=shardline.ImageOptions("train" if is_training else "eval", 32),
    )


@torch.no_grad()
def validate(model: nn.Module, loader: shardline.Loader, sums: torch.Tensor) -> None:
    """Padded rows have the label -100, so none is ever right. A last batch may hold only those."""
    for batch in loader:
        sums[0] += (model(batch["image"]).argmax(1) == batch["label"]).sum()
        sums[1] += batch.count
    dist.all_reduce(sums)
    if dist.get_rank() == 0:
        print(f"validation: {sums[0]} of {sums[1]} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("checkpoint")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--batch", type=int, default=30, help="over all ranks")
    options = parser.parse_args()
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo")

    dataset = shardline.Dataset(options.data)
    loader = open_loader(dataset, True, options.batch)
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 16, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(16, len(dataset.classes))).to(loader.device)
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    parts = {"model": model, "optimiser": optimiser, "loader": loader}
    if os.path.exists(options.checkpoint):
        for name, state in torch.load(options.checkpoint, map_location="cpu").items():
            parts[name].load_state_dict(state)
    parallel = nn.parallel.DistributedDataParallel(model)

    with shardline.Stopper() as stopper:
        while loader.epoch < options.epochs and not stopper.stopped:
            for images, labels in loader:
                optimiser.zero_grad()
                nn.functional.cross_entropy(parallel(images), labels).backward()
                optimiser.step()
                if stopper.is_due():
                    break
            if dist.get_rank() == 0:
                states = {name: part.state_dict() for name, part in parts.items()}
                torch.save(states, options.checkpoint + ".new")
                os.replace(options.checkpoint + ".new", options.checkpoint)
    sums = torch.zeros(2, dtype=torch.int64, device=loader.device)
    if not stopper.stopped:
        validate(model.eval(), open_loader(dataset, False, options.batch), sums)
    del parallel  # PyTorch can hang if the group outlives the tensor that it reduced last
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
