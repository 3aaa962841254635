#!/usr/bin/env python3
"""Measures how well each shuffle mixes, beside NumPy's true shuffle. Needs NumPy.

The samples are points around a centre for each class. They lie sorted by class, as a user's own
file may have them, or in random order, as `pack` leaves them.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
from turns import BUILD, output_of

SAMPLES, CLASSES, DIMENSIONS, BATCH, EPOCHS = 204_800, 100, 32, 256, 2
SHUFFLES = {
    "true shuffle": None,
    "global": [],
    "block": ["--shuffle", "block"],
    "block, `--window 256`": ["--shuffle", "block", "--window", 256],
    "local, 8 nodes": ["--shuffle", "local", "--nodes", 8],
    "none": ["--shuffle", "none"],
}


def batches_of(build, flags, seed, epoch):
    if flags is None:
        return np.random.default_rng([seed, epoch]).permutation(SAMPLES).reshape(-1, BATCH)
    command = [build / "bin/shardline", "order", "--samples", SAMPLES, "--global-batch", BATCH]
    ids = output_of(*command, "--seed", seed, "--epoch", epoch, *flags).split()
    return np.array(ids, int).reshape(-1, BATCH)


def meeting_again(first, second):
    """Of the pairs that share a batch in one epoch, the share that do in the next."""
    step_of = np.argsort(second.ravel()) // BATCH
    together = np.concatenate([np.unique(step_of[ids], return_counts=True)[1] for ids in first])
    return (together * (together - 1)).sum() / (SAMPLES * (BATCH - 1))


def draw_points(labels, seed):
    centres = np.random.default_rng(0).normal(0, 0.6, (CLASSES, DIMENSIONS))
    noise = np.random.default_rng(seed).normal(size=(len(labels), DIMENSIONS))
    return np.column_stack([centres[labels] + noise, np.ones(len(labels))])


def train(points, labels, batches):
    """Softmax regression by plain SGD; returns the accuracy on other points."""
    weights = np.zeros((DIMENSIONS + 1, CLASSES))
    for ids in batches:
        scores = points[ids] @ weights
        chances = np.exp(scores - scores.max(1, keepdims=True))
        chances /= chances.sum(1, keepdims=True)
        chances[np.arange(BATCH), labels[ids]] -= 1
        weights -= 0.5 * points[ids].T @ chances / BATCH
    truth = np.arange(50_000) % CLASSES
    return np.mean((draw_points(truth, 2) @ weights).argmax(1) == truth)


def measure(epochs):
    batches, row = np.concatenate(epochs), [100 * meeting_again(*epochs)]
    in_order = np.arange(SAMPLES) * CLASSES // SAMPLES
    for labels in (np.random.default_rng(3).permutation(in_order), in_order):
        row.append(np.mean([len(np.unique(labels[ids])) for ids in batches]))
        row.append(100 * train(draw_points(labels, 1), labels, batches))
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    print(
        "| shuffle | pairs meet again | packed: classes | accuracy | sorted: classes | accuracy |"
    )
    print("| --- | --: | --: | --: | --: | --: |")
    for name, flags in SHUFFLES.items():
        rows = [
            measure([batches_of(options.build, flags, seed, epoch) for epoch in range(EPOCHS)])
            for seed in range(options.seeds)
        ]
        medians = map(statistics.median, zip(*rows, strict=True))
        print("| {} | {:.2f}% | {:.1f} | {:.1f}% | {:.1f} | {:.1f}% |".format(name, *medians))


if __name__ == "__main__":
    main()
