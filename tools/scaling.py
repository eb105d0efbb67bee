#!/usr/bin/python3
"""Checks that ten times the layers take at most 15 times the CPU time and memory: scaling.py [FIRN [BLOCKS]]

Needs `tools/install-packages scaling`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

MOST_GROWTH = 15
SHAPE = (1, 8, 8, 8)
LAYERS_PER_BLOCK = 3
RUNS = 3


def residual_network(blocks: int) -> onnx.ModelProto:
    """Blocks of x + relu(conv(x)), each with weights of its own."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for k in range(blocks):
        kernel = random.normal(0, 0.1 / blocks, (SHAPE[1], SHAPE[1], 3, 3)).astype(np.float32)
        weights.append(numpy_helper.from_array(kernel, f"w{k}"))
        nodes += [
            helper.make_node("Conv", [f"x{k}", f"w{k}"], [f"conv{k}"], f"conv{k}", pads=[1, 1, 1, 1]),
            helper.make_node("Relu", [f"conv{k}"], [f"relu{k}"], f"relu{k}"),
            helper.make_node("Add", [f"x{k}", f"relu{k}"], [f"x{k + 1}"], f"add{k}"),
        ]
    first, last = (helper.make_tensor_value_info(f"x{k}", onnx.TensorProto.FLOAT, SHAPE) for k in (0, blocks))
    graph = helper.make_graph(nodes, "residual", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def cost(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds and peak MiB. GNU time measures, since a child of Python would inherit Python's peak."""
    timed = ["time", "-f", "%U %S %M", "-o", "cost.txt", *command]
    done = subprocess.run(timed, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    user, system, kibibytes = map(float, (folder / "cost.txt").read_text().split())
    return max(user + system, 0.01), kibibytes / 1024


def main() -> int:
    firn = os.path.abspath(sys.argv[1] if sys.argv[1:] else "build/release/firn")
    blocks = int(sys.argv[2]) if sys.argv[2:] else 100
    jobs = {
        "float C": "compile m.onnx -o out",
        "int8 for the M4": "compile m.onnx --calibrate x.npy --target cortex-m4 -o out",
        "freeze": "freeze m.onnx -o frozen.onnx",
    }
    worst = 0.0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", np.random.default_rng(1).normal(size=(4, *SHAPE)).astype(np.float32))
        for job, arguments in jobs.items():
            costs = []
            for size in (blocks, 10 * blocks):
                onnx.save(residual_network(size), folder / "m.onnx")
                seconds, memory = min(cost([firn, *arguments.split()], folder) for _ in range(RUNS))
                print(f"{job:16} {size * LAYERS_PER_BLOCK:6} layers {seconds:7.2f} s {memory:6.0f} MiB", flush=True)
                costs.append((seconds, memory))
            worst = max(worst, *(large / small for small, large in zip(*costs, strict=True)))
    print(f"the worst growth is {worst:.1f} times; the limit is {MOST_GROWTH}")
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
