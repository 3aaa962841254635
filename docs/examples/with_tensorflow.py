"""Trains a Keras model on a tf.data.Dataset.

python with_tensorflow.py train.shards validation.shards
"""

import argparse

import shardline
import shardline.tensorflow
import tensorflow as tf


def open_dataset(path: str, recipe: str) -> tf.data.Dataset:
    """Rows of padding get the weight 0, and a label that Keras takes."""
    image = shardline.ImageOptions(recipe, 8, layout="hwc")
    loader = shardline.Loader(
        path, 96, recipe == "train", image=image, ignore_label=0, tensors="tensorflow"
    )
    batches = shardline.tensorflow.as_dataset(loader)
    return batches.map(lambda b: (b["image"], b["label"], tf.cast(b["valid"], tf.float32)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    options = parser.parse_args()
    train, validation = (
        open_dataset(options.train, "train"),
        open_dataset(options.validation, "eval"),
    )
    layers, classes = tf.keras.layers, len(shardline.Dataset(options.train).classes)
    model = tf.keras.Sequential(
        [layers.Flatten(), layers.Dense(classes, "softmax", kernel_initializer="zeros")]
    )
    loss = "sparse_categorical_crossentropy"
    model.compile(tf.keras.optimizers.SGD(0.01), loss, weighted_metrics=[loss])
    model.fit(train, epochs=3, verbose=0)
    samples = sum(float(tf.reduce_sum(weights)) for _, _, weights in validation)
    print(f"validation: {samples:.0f} samples, loss {model.evaluate(validation, verbose=0)[1]:.6f}")


if __name__ == "__main__":
    main()
