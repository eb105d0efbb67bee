#!/usr/bin/python3
"""Checks that ten times the layers take at most 15 times the CPU time and memory.

    tools/install-packages benchmarks && benchmarks/scaling.py [FIRN [BLOCKS]]

The networks are blocks of x + relu(conv(x)), each with weights of its own.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from cost import measure
from model_files import constant, tf_node, tf_shape, write_graphdef, write_h5, write_onnx
from onnx.helper import make_node

MOST_GROWTH = 15
SHAPE = (1, 8, 8, 8)
LAYERS_PER_BLOCK = 3
RUNS = 3


def kernels(blocks: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.1 / blocks, (blocks, 3, 3, 8, 8)).astype(np.float32)


def source(block: int) -> str:
    return f"add{block - 1}" if block else "x"


def onnx_network(blocks: int) -> str:
    nodes = []
    for k in range(blocks):
        nodes += [
            make_node("Conv", [source(k), f"w{k}"], [f"conv{k}"], f"conv{k}", pads=[1, 1, 1, 1]),
            make_node("Relu", [f"conv{k}"], [f"relu{k}"], f"relu{k}"),
            make_node("Add", [source(k), f"relu{k}"], [f"add{k}"], f"add{k}"),
        ]
    return write_onnx(nodes, SHAPE, [constant(f"w{k}", w.T, np.float32) for k, w in enumerate(kernels(blocks))])


def graphdef_network(blocks: int) -> str:
    nodes = []
    for k, kernel in enumerate(kernels(blocks)):
        content = "".join(f"\\{byte:03o}" for byte in kernel.tobytes())
        tensor = f'tensor {{ dtype: DT_FLOAT tensor_shape {{ {tf_shape(kernel.shape)} }} tensor_content: "{content}" }}'
        nodes += [
            tf_node(f"w{k}", "Const", dtype="type: DT_FLOAT", value=tensor),
            tf_node(f"conv{k}", "Conv2D", source(k), f"w{k}", strides="list { i: [1, 1, 1, 1] }", padding='s: "SAME"'),
            tf_node(f"relu{k}", "Relu", f"conv{k}"),
            tf_node(f"add{k}", "AddV2", source(k), f"relu{k}"),
        ]
    return write_graphdef(nodes, SHAPE)


def keras_network(blocks: int) -> str:
    def layer(kind: str, name: str, *inputs: str, **options: Any) -> dict[str, Any]:
        calls = [[[tensor, 0, 0, {}] for tensor in inputs]] if inputs else []
        return {"class_name": kind, "name": name, "config": {"name": name, **options}, "inbound_nodes": calls}

    layers = [layer("InputLayer", "x", batch_input_shape=SHAPE, dtype="float32")]
    for k in range(blocks):
        layers += [
            layer("Conv2D", f"conv{k}", source(k), filters=8, kernel_size=3, padding="same", use_bias=False),
            layer("Activation", f"relu{k}", f"conv{k}", activation="relu"),
            layer("Add", f"add{k}", source(k), f"relu{k}"),
        ]
    config = {"name": "m", "layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [[source(blocks), 0, 0]]}
    name = write_h5({"class_name": "Functional", "config": config})
    with h5py.File(name, "a") as file:
        for k, kernel in enumerate(kernels(blocks)):
            file[f"model_weights/conv{k}/kernel"] = kernel
            file[f"model_weights/conv{k}"].attrs["weight_names"] = [b"kernel"]
    return name


def recurrent_network(blocks: int) -> str:
    """An LSTM with a step for each layer of the other networks. For TFLM it is unrolled."""
    random = np.random.default_rng(0)
    weights = [constant(name, random.normal(size=(1, 32, 8)), np.float32) for name in "wr"]
    lstm = make_node("LSTM", ["x", "w", "r"], ["y"], hidden_size=8)
    return write_onnx([lstm], (blocks * LAYERS_PER_BLOCK, 1, 8), weights)


INT8 = "--calibrate x.npy --target cortex-m4"
# Each job has its model and its commands; the last of those is measured.
JOBS: dict[str, tuple[Callable[[int], str], list[str]]] = {
    "ONNX to float C": (onnx_network, ["compile {} -o out"]),
    "ONNX to int8 C": (onnx_network, [f"compile {{}} {INT8} -o out"]),
    "ONNX, frozen": (onnx_network, ["freeze {} -o frozen.onnx"]),
    "ONNX LSTM, by steps": (recurrent_network, ["compile {} -o out"]),
    "GraphDef to float C": (graphdef_network, ["compile {} -o out"]),
    "GraphDef, frozen": (graphdef_network, ["freeze {} -o frozen.pb"]),
    "Keras to float C": (keras_network, ["compile {} -o out"]),
    ".tflite to int8 C": (
        onnx_network,
        ["convert {} --calibrate x.npy -o m.tflite", "compile m.tflite --target cortex-m4 -o out"],
    ),
}


def cost(firn: str, arguments: str) -> tuple[float, float]:
    run = measure([firn, *arguments.split()])
    if run.status != 0:
        sys.exit(run.errors)
    return max(run.cpu_seconds, 0.01), run.megabytes


def main() -> int:
    firn = os.path.abspath(sys.argv[1] if sys.argv[1:] else "build/release/firn")
    blocks = int(sys.argv[2]) if sys.argv[2:] else 100
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.save("x.npy", np.random.default_rng(1).normal(size=(4, *SHAPE)).astype(np.float32))
        for job, (write_model, commands) in JOBS.items():
            costs = []
            for size in (blocks, 10 * blocks):
                model = write_model(size)
                for command in commands[:-1]:
                    cost(firn, command.format(model))
                seconds, memory = min(cost(firn, commands[-1].format(model)) for _ in range(RUNS))
                print(f"{job:20} {size * LAYERS_PER_BLOCK:6} layers {seconds:7.2f} s {memory:6.0f} MB", flush=True)
                costs.append((seconds, memory))
            worst = max(worst, *(large / small for small, large in zip(*costs, strict=True)))
    print(f"the worst growth is {worst:.1f} times; the limit is {MOST_GROWTH}")
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
