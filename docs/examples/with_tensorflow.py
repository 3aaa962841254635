"""Trains a Keras model on a tf.data.Dataset.

python with_tensorflow.py train.shards validation.shards
"""

import argparse

import shardline
import shardline.tensorflow
import tensorflow as tf


def open_dataset(path: str, recipe: str) -> tf.data.Dataset:
    """Keras knows nothing of padding, so the last batch of an evaluation is left short."""
    image, is_training = shardline.ImageOptions(recipe, 8, layout="hwc"), recipe == "train"
    loader = shardline.Loader(
        path,
        96,
        is_training,
        tail="drop" if is_training else "short",
        image=image,
        tensors="tensorflow",
    )
    return shardline.tensorflow.as_dataset(loader).map(lambda b: (b["image"], b["label"]))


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
    model.compile(tf.keras.optimizers.SGD(0.01), "sparse_categorical_crossentropy")
    model.fit(train, epochs=3, verbose=0)
    samples, loss = len(model.predict(validation, verbose=0)), model.evaluate(validation, verbose=0)
    print(f"validation: {samples} samples, loss {loss:.6f}")


if __name__ == "__main__":
    main()
