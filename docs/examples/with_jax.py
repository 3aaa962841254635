"""Trains in JAX, on global batches that are sharded over the devices of all processes.

mpirun -np 2 python with_jax.py train.shards validation.shards
"""

import argparse
import os

import jax
import jax.numpy as jnp
import shardline
import shardline.jax


def total_loss(weights: jax.Array, batch: shardline.Batch) -> jax.Array:
    images, labels = batch
    scores = images.reshape(len(images), -1).astype(jnp.float32) @ weights
    losses = -(jax.nn.log_softmax(scores) * jax.nn.one_hot(labels, weights.shape[1])).sum(1)
    return losses.sum(where=batch.valid)


@jax.jit
def train_step(weights: jax.Array, batch: shardline.Batch) -> jax.Array:
    return weights - 0.01 * jax.grad(total_loss)(weights, batch) / batch.valid.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--coordinator", help="HOST:PORT; by default JAX chooses")
    options = parser.parse_args()
    if "OMPI_COMM_WORLD_SIZE" in os.environ or "SLURM_STEP_NUM_TASKS" in os.environ:
        jax.distributed.initialize(options.coordinator)
    mesh = jax.sharding.Mesh(jax.devices(), "data")

    def open_loader(path: str, recipe: str) -> shardline.jax.ShardedLoader:
        image = shardline.ImageOptions(recipe, 8, dtype="bfloat16", layout="hwc")
        loader = shardline.Loader(
            path, shuffle=recipe == "train", global_batch_size=96, image=image, tensors="jax"
        )
        return shardline.jax.ShardedLoader(loader, mesh, "data")

    train = open_loader(options.train, "train")
    weights = jnp.zeros((8 * 8 * 3, len(train.dataset.classes)))
    for _ in range(3):
        for batch in train:
            weights = train_step(weights, batch)

    loss, samples = 0.0, 0
    for batch in open_loader(options.validation, "eval"):
        loss += float(jax.jit(total_loss)(weights, batch))
        samples += int(batch.valid.sum())
    if jax.process_index() == 0:
        print(f"validation: {samples} samples, loss {loss / samples:.6f}")


if __name__ == "__main__":
    main()
