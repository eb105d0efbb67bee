"""Trains the small TensorFlow 1 model in checkpoint/, on Debian's dataset-fashion-mnist. Run it in this folder."""

import gzip

import numpy as np
import tensorflow.compat.v1 as tf

DATA = "/usr/share/datasets/fashion-mnist"
BATCH = 64


def load(part: str) -> tuple[np.ndarray, np.ndarray]:
    with gzip.open(f"{DATA}/{part}-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(), np.uint8, offset=16)
    with gzip.open(f"{DATA}/{part}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    return pixels.reshape(-1, 28, 28, 1) / np.float32(255), labels


def network(image: tf.Tensor, keep_prob: tf.Tensor) -> tf.Tensor:
    features = tf.nn.conv2d(image, tf.get_variable("conv/kernel", [4, 4, 1, 8]), 2, "SAME")
    features = tf.nn.relu(tf.nn.bias_add(features, tf.get_variable("conv/bias", [8])))
    features = tf.reshape(tf.nn.max_pool(features, 2, 2, "VALID"), [-1, 392])
    features = tf.nn.dropout(features, rate=1 - keep_prob)
    return tf.nn.xw_plus_b(features, tf.get_variable("dense/kernel", [392, 10]), tf.get_variable("dense/bias", [10]))


def main() -> None:
    tf.disable_eager_execution()
    tf.set_random_seed(1)
    image = tf.placeholder(tf.float32, [None, 28, 28, 1], "image")
    label = tf.placeholder(tf.int32, [None], "label")
    keep_prob = tf.placeholder(tf.float32, [], "keep_prob")
    logits = network(image, keep_prob)
    probs = tf.nn.softmax(logits, name="probs")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=label, logits=logits))
    step = tf.train.GradientDescentOptimizer(0.2).minimize(loss)

    images, labels = load("train")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for start in range(0, len(images), BATCH):
            batch = slice(start, start + BATCH)
            session.run(step, {image: images[batch], label: labels[batch], keep_prob: 0.9})
        tf.train.Saver(save_relative_paths=True).save(session, "checkpoint/model.ckpt")
        images, labels = load("t10k")
        print("top-1:", np.mean(session.run(probs, {image: images, keep_prob: 1}).argmax(1) == labels))


if __name__ == "__main__":
    main()
