"""Trains under Accelerate, and validates exactly.

accelerate launch with_accelerate.py train.shards validation.shards [--resume CHECKPOINT]
"""

import argparse

import shardline
import shardline.accelerate
import torch
from accelerate import Accelerator
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--resume")
    options = parser.parse_args()
    accelerator = Accelerator()
    train = shardline.Loader(
        options.train, global_batch_size=96, image=shardline.ImageOptions("train", 8)
    )
    validation = shardline.Loader(
        options.validation, 48, False, image=shardline.ImageOptions("eval", 8)
    )

    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, len(train.dataset.classes)))
    model, optimiser = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.01))
    train = shardline.accelerate.prepare(accelerator, train)
    validation = shardline.accelerate.prepare(accelerator, validation, checkpoint=False)
    if options.resume:
        accelerator.load_state(options.resume)

    while train.epoch < 3:
        for batch in train:
            print(
                f"step {batch.step} of epoch {batch.epoch}: {batch.ids.tolist()}\n",
                end="",
                flush=True,
            )
            accelerator.backward(nn.functional.cross_entropy(model(batch["image"]), batch["label"]))
            optimiser.step()
            optimiser.zero_grad()
            if (batch.step + 1) % 4 == 0:
                accelerator.save_state(f"checkpoints/step-{batch.step + 1}")

    with torch.no_grad():
        pairs = [
            accelerator.gather_for_metrics((model(images), labels)) for images, labels in validation
        ]
    scores, labels = map(torch.cat, zip(*pairs, strict=True))
    loss = nn.functional.cross_entropy(scores, labels)
    accelerator.print(f"validation: {len(labels)} samples, loss {loss:.6f}")
    accelerator.end_training()


if __name__ == "__main__":
    main()
