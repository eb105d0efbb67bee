#!/usr/bin/env python3
"""Trains model.onnx, from samples to scores, on the words of sounds.py. Needs keras, onnx and onnxruntime."""

import random
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime
import sounds
from numpy.typing import ArrayLike

BANDS = 24


class Graph:
    """An ONNX graph that is one chain of nodes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: ArrayLike, **attributes: int | list[int]) -> str:
        """An input is the name of a result, or a constant."""
        names = [value if isinstance(value, str) else self.constant(np.asarray(value)) for value in inputs]
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(op, names, [name], name, None, None, None, **attributes))
        return name

    def constant(self, value: np.ndarray) -> str:
        stored = value.astype(np.float32) if value.dtype.kind == "f" else value
        self.constants.append(onnx.numpy_helper.from_array(stored, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def model(self, result: str, shape: list[int]) -> onnx.ModelProto:
        samples = onnx.helper.make_tensor_value_info("samples", onnx.TensorProto.FLOAT, [1, sounds.WINDOW])
        output = onnx.helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, shape)
        graph = onnx.helper.make_graph(self.nodes, "keyword", [samples], [output], self.constants)
        return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)


def add_front_end(graph: Graph) -> str:
    spectra = graph.add("STFT", graph.add("Unsqueeze", "samples", [2]), 320, graph.add("HannWindow", 512))
    power = graph.add("ReduceSumSquare", spectra, axes=[3], keepdims=0)
    bands = graph.add("MatMul", power, graph.add("MelWeightMatrix", BANDS, 512, sounds.RATE, 100.0, 4000.0))
    return graph.add("Mul", graph.add("Log", graph.add("Add", bands, 1e-5)), 0.2)


def main() -> None:
    graph = Graph()
    x = add_front_end(graph)
    front_end = onnxruntime.InferenceSession(graph.model(x, [1, 49, BANDS]).SerializeToString())
    rng = random.Random(0)
    labels = np.arange(1500) % len(sounds.LABELS)
    clips = (np.array([sounds.clip(sounds.LABELS[label], rng)], np.float32) for label in labels)
    features = np.concatenate([front_end.run(None, {"samples": clip})[0] for clip in clips])

    keras.utils.set_random_seed(0)
    convolutions = [keras.layers.Conv1D(16, 3, dilation_rate=rate, activation="relu") for rate in (1, 3, 6)]
    head = keras.layers.Dense(len(sounds.LABELS), activation="softmax")
    network = keras.Sequential([*convolutions, keras.layers.GlobalMaxPooling1D(), head])
    network.compile(keras.optimizers.Adam(0.004), "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(features, labels, epochs=30, batch_size=50, validation_split=0.1, verbose=2)

    x = graph.add("Transpose", x, perm=[0, 2, 1])
    for layer in convolutions:
        kernel, bias = layer.get_weights()
        x = graph.add("Relu", graph.add("Conv", x, kernel.T, bias, dilations=list(layer.dilation_rate)))
    x = graph.add("Softmax", graph.add("Gemm", graph.add("ReduceMax", x, axes=[2], keepdims=0), *head.get_weights()))
    onnx.save(graph.model(x, [1, len(sounds.LABELS)]), Path(__file__).with_name("model.onnx"))


if __name__ == "__main__":
    main()
