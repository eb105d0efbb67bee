#!/usr/bin/env python3
"""Writes the models of cases.txt into this folder, each with inputs and the outputs that ONNX Runtime gives.

Needs `pip install onnx onnxruntime`. Inputs whose names start with "w" become random weights. The test data goes
into initializers that no node reads, named "given:INPUT" and "expected:OUTPUT".
"""

import zlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper

FOLDER = Path(__file__).resolve().parent


def random_tensor(info: onnx.ValueInfoProto, generator: np.random.Generator) -> NDArray[np.generic]:
    shape = [size.dim_value for size in info.type.tensor_type.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
    if dtype.kind == "f":
        least = 0.5 if "positive" in info.name else -1.0
        return np.asarray(generator.uniform(least, 1, shape)).astype(dtype)
    if dtype.itemsize == 1 and dtype.kind in "iu":
        return np.asarray(generator.integers(0, 256, shape)).astype(dtype)
    return np.asarray(generator.integers(-2, 2, shape)).astype(dtype)


def make_case(text: str) -> onnx.ModelProto:
    opset, _, rest = text.partition("\n")
    imports = f'"" : {opset}, "com.microsoft" : 1, "local" : 1'
    if "ai.onnx.ml" in rest:
        imports += f', "ai.onnx.ml" : {5 if "TreeEnsemble <" in rest else 3}'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>\n{rest}")
    graph = model.graph
    generator = np.random.default_rng(zlib.crc32(graph.name.encode()))
    values = {info.name: random_tensor(info, generator) for info in graph.input}
    for info in [info for info in graph.input if info.name.startswith("w")]:
        graph.initializer.append(numpy_helper.from_array(values.pop(info.name), info.name))
        graph.input.remove(info)

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, values)
    graph.initializer.extend(numpy_helper.from_array(value, f"given:{name}") for name, value in values.items())
    for info, result in zip(graph.output, results, strict=True):
        graph.initializer.append(numpy_helper.from_array(result, f"expected:{info.name}"))
    return model


def main() -> None:
    for text in (FOLDER / "cases.txt").read_text().split("\nopset ")[1:]:
        model = make_case(text)
        onnx.save(model, FOLDER / f"{model.graph.name}.onnx")


if __name__ == "__main__":
    main()
