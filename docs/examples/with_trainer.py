"""Trains a tiny ConvNeXt with Hugging Face's Trainer.

torchrun --nproc_per_node 2 with_trainer.py train.shards validation.shards [--resume CHECKPOINT]
"""

import argparse

import shardline
import shardline.transformers
import torch
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--resume")
    options = parser.parse_args()
    arguments = transformers.TrainingArguments(  # which starts the ranks
        "checkpoints",
        num_train_epochs=3,
        save_steps=4,
        disable_tqdm=True,
        use_cpu=not torch.cuda.is_available(),
    )
    train = shardline.Loader(
        options.train, global_batch_size=96, image=shardline.ImageOptions("train", 8)
    )
    validation = shardline.Loader(
        options.validation, 48, False, image=shardline.ImageOptions("eval", 8)
    )

    def to_inputs(batch: shardline.Batch) -> dict[str, torch.Tensor]:
        """But for the print, this is the default."""
        if model.training:
            print(
                f"step {batch.step} of epoch {batch.epoch}: {batch.ids.tolist()}\n",
                end="",
                flush=True,
            )
        return {"pixel_values": batch["image"], "labels": batch["label"]}

    transformers.set_seed(0)
    sizes = {"num_stages": 1, "hidden_sizes": [8], "depths": [1]}
    config = transformers.ConvNextConfig(num_labels=len(train.dataset.classes), **sizes)
    model = transformers.ConvNextForImageClassification(config)
    trainer = shardline.transformers.Trainer(
        model,
        arguments,
        train_dataset=train,
        eval_dataset=validation,
        to_inputs=to_inputs,
        compute_metrics=lambda results: {"samples": len(results.label_ids)},
    )
    trainer.train(options.resume)
    metrics = trainer.evaluate()
    if trainer.is_world_process_zero():
        print(f"validation: {metrics['eval_samples']} samples, loss {metrics['eval_loss']:.6f}")


if __name__ == "__main__":
    main()
