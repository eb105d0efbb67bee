"""Live Keras, PyTorch and scikit-learn models, to C that must give the framework's own outputs."""

import ctypes
import subprocess
import tempfile
import unittest
from pathlib import Path

import firn
import numpy as np

RANDOM = np.random.default_rng(1)


def through_c(model, *inputs, **options):
    """The outputs of the compiled C for one sample of float inputs."""
    with tempfile.TemporaryDirectory() as folder:
        build = firn.compile(model, folder, name="net", **options)
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", "net.c", "-lm", "-o", "net.so"], cwd=folder, check=True)
        library = ctypes.CDLL(str(Path(folder, "net.so")))
    arena = ctypes.create_string_buffer(build.arena_bytes + 16)

    def port(name):
        function = getattr(library, name)
        function.restype = ctypes.c_void_p
        return function(arena)

    library.net_init(arena)
    for k, x in enumerate(inputs):
        ctypes.memmove(port(f"net_input{k}"), x.tobytes(), x.nbytes)
    assert library.net_invoke(arena) == 0
    return [np.frombuffer(ctypes.string_at(port(f"net_output{k}"), y["bytes"]), y["dtype"]).reshape(y["shape"]) for k, y in enumerate(build.outputs)]


def samples(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


class Keras(unittest.TestCase):
    def test_lambda_dropout_and_the_order_of_ports(self):
        import keras

        z, a = keras.Input((8, 8, 2), name="z"), keras.Input((4,), name="a")
        x = keras.layers.Lambda(lambda t: t * t + 1)(keras.layers.Conv2D(4, 3)(z))
        x = keras.layers.Dropout(0.5)(keras.layers.GlobalAveragePooling2D()(keras.layers.BatchNormalization()(x)))
        model = keras.Model([z, a], [keras.layers.Dense(3)(x), x - a])
        inputs = [samples(1, 8, 8, 2), samples(1, 4)]
        for got, wanted in zip(through_c(model, *inputs), model(inputs), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-4)

    def test_a_subclass_takes_its_shape_from_the_data(self):
        import keras

        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.dense = keras.layers.Dense(2)

            def call(self, x):
                return keras.ops.tanh(self.dense(x))

        model, x = Net(), samples(5, 3)
        wanted = model(x)
        np.testing.assert_allclose(firn.run(model, x)[0], wanted, atol=1e-5)
        self.assertRaisesRegex(firn.Error, "example=", firn.inspect, model)

    def test_data_sets_with_and_without_batches(self):
        import keras
        import tensorflow as tf

        model = keras.Sequential([keras.Input((6, 3)), keras.layers.LSTM(4)])
        x = samples(10, 6, 3)
        data = tf.data.Dataset.from_tensor_slices((x, np.arange(10)))
        for each in (data, data.batch(4)):
            np.testing.assert_allclose(firn.run(model, each)[0], model(x), atol=1e-5)


class PyTorch(unittest.TestCase):
    def test_a_module_in_training_mode(self):
        import torch
        from torch import nn

        model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(), nn.Flatten(), nn.Linear(144, 3))
        x = samples(1, 2, 8, 8)
        (got,) = through_c(model, x, example=x)
        self.assertTrue(model.training and model[1].training)
        np.testing.assert_allclose(got, model.eval()(torch.tensor(x)).detach(), atol=1e-5)

    def test_a_loader_with_two_inputs_and_labels(self):
        import torch
        from torch.utils.data import DataLoader, TensorDataset

        class Net(torch.nn.Module):
            def forward(self, a, b, gain=2.0):
                return a - gain * b

        a, b = torch.tensor(samples(2, 10, 4))
        data = TensorDataset(a, b, torch.arange(10))
        for each in (data, DataLoader(data, batch_size=4)):
            np.testing.assert_allclose(firn.run(Net(), each)[0], a - 2 * b, atol=1e-6)


class ScikitLearn(unittest.TestCase):
    def test_a_pipeline(self):
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        x = samples(200, 5)
        model = make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=1)).fit(x, x.argmax(1))
        np.testing.assert_array_equal(firn.run(model, x)[0].ravel(), model.predict(x))


if __name__ == "__main__":
    unittest.main()
