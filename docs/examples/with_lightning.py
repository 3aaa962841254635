"""Trains under Lightning, on any number of devices, with plain Loaders.

python with_lightning.py train.shards validation.shards --devices 2 [--resume CHECKPOINT]
"""

import argparse

import lightning
import shardline
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn


class Classifier(lightning.LightningModule):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, classes))

    def training_step(self, batch: shardline.Batch) -> torch.Tensor:
        images, labels = batch
        print(
            f"step {batch.step} of epoch {batch.epoch}: {batch.ids.tolist()}\n", end="", flush=True
        )
        return nn.functional.cross_entropy(self.layers(images), labels)

    def validation_step(self, batch: shardline.Batch) -> None:
        images, labels = batch
        self.log("loss", nn.functional.cross_entropy(self.layers(images), labels), sync_dist=True)
        self.log("samples", float(batch.count), reduce_fx="sum", sync_dist=True)

    def configure_optimizers(self) -> tuple[list, list]:
        optimiser = torch.optim.SGD(self.parameters(), 0.01)
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--devices", type=int, default=1)
    parser.add_argument("--resume")
    options = parser.parse_args()
    train = shardline.Loader(
        options.train, global_batch_size=96, image=shardline.ImageOptions("train", 8)
    )
    validation = shardline.Loader(
        options.validation, 48, False, image=shardline.ImageOptions("eval", 8)
    )

    lightning.seed_everything(0)
    model = Classifier(len(train.dataset.classes))
    saving = [
        ModelCheckpoint(
            "checkpoints",
            "step-{step}",
            save_top_k=-1,
            every_n_train_steps=5,
            auto_insert_metric_name=False,
        ),
        ModelCheckpoint(
            "checkpoints", "epoch-{epoch}", save_top_k=-1, auto_insert_metric_name=False
        ),
    ]
    trainer = lightning.Trainer(
        max_epochs=3,
        devices=options.devices,
        callbacks=saving,
        logger=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, train, validation, ckpt_path=options.resume)
    metrics = trainer.callback_metrics
    trainer.print(f"validation: {metrics['samples']:.0f} samples, loss {metrics['loss']:.6f}")


if __name__ == "__main__":
    main()
