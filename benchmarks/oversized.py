"""Inputs that ask too much of firn. Each case writes its files to the current folder, and returns the arguments."""

import itertools
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import onnx
from model_files import (
    MIB,
    constant,
    field,
    sequential,
    tf_node,
    tf_shape,
    value,
    write_graphdef,
    write_h5,
    write_onnx,
    write_tflite,
    write_zip,
)
from onnx import helper
from onnx.helper import make_node

CASES: dict[str, Callable[[], str]] = {}
LARGE = [8192, 8192]  # the largest float tensor
NODES = 200_000
TFLITE_ADD, TFLITE_TANH = 0, 28


def case(write: Callable[[], str]) -> Callable[[], str]:
    CASES[write.__name__] = write
    return write


def compiled(model: str) -> str:
    return f"compile {model} -o out"


def calibrated(data: str, shape: tuple[int, ...] = (1, 4)) -> str:
    return f"compile {write_onnx([make_node('Relu', ['x'], ['y'])], shape)} --calibrate {data} -o out"


def chain(kind: str, length: int) -> list[onnx.NodeProto]:
    return [make_node(kind, [f"v{k}" if k else "x"], [f"v{k + 1}"]) for k in range(length)]


def loop(source: str, result: str, body: Callable[[str, str], list[onnx.NodeProto]]) -> onnx.NodeProto:
    """Applies `body` to `source` as often as the constant "steps" says."""
    step, go, before, after = (f"{result}_{part}" for part in ("step", "go", "before", "after"))
    inputs = [value(step, [], onnx.TensorProto.INT64), value(go, [], onnx.TensorProto.BOOL), value(before)]
    graph = helper.make_graph(body(before, after), result, inputs, [inputs[1], value(after)])
    return make_node("Loop", ["steps", "", source], [result], body=graph)


def tanh(source: str, result: str) -> list[onnx.NodeProto]:
    return [make_node("Tanh", [source], [result])]


def nested_loops(source: str, result: str) -> onnx.NodeProto:
    return loop(source, result, lambda before, after: [loop(before, after, tanh)])


# Files and archives


@case
def file_size() -> str:
    with open(write_onnx(chain("Relu", 1)), "ab") as file:
        file.truncate(513 * MIB)
    return compiled("m.onnx")


@case
def onnx_empty_nodes() -> str:
    Path("m.onnx").write_bytes(b"\x08\x08" + field(7, field(1, b"") * (250 * MIB)))
    return compiled("m.onnx")


@case
def onnx_packed_integers() -> str:
    Path("m.onnx").write_bytes(b"\x08\x08" + field(7, field(5, field(7, bytes(500 * MIB)))))
    return compiled("m.onnx")


@case
def onnx_shared_external_data() -> str:
    with open("w.bin", "wb") as file:
        file.truncate(500 * MIB)
    weights = [onnx.TensorProto(name=f"w{k}", dims=LARGE, data_type=1, data_location=1) for k in range(50)]
    for tensor in weights:
        tensor.external_data.add(key="location", value="w.bin")
    return compiled(write_onnx(chain("Relu", 1), constants=weights))


@case
def graphdef_tiny_nodes() -> str:
    Path("m.pb").write_bytes(field(1, field(1, b"a") + field(2, b"b")) * (63 * MIB))
    return compiled("m.pb")


@case
def graphdef_long_text() -> str:
    numbers = "float_val: 1 " * (39 * MIB)
    return compiled(write_graphdef([tf_node("c", "Const", value=f"tensor {{ {numbers} }}"), "cut off {"]))


@case
def keras_archive() -> str:
    return compiled(write_zip("m.keras", {"config.json": itertools.repeat(b" " * MIB, 600)}))


@case
def keras_archive_members() -> str:
    members = {name: [b" " * MIB] * 500 + [text] for name, text in [("config.json", b"{}"), ("metadata.json", b"{}")]}
    return compiled(write_zip("m.keras", {**members, "model.weights.h5": []}))


@case
def keras_json_values() -> str:
    return compiled(write_zip("m.keras", {"config.json": [b"[", *[b"{}," * MIB] * 20, b"0]"]}))


@case
def h5_compressed_weights() -> str:
    with h5py.File(write_h5(sequential([])), "a") as file:
        for k in range(20):
            file.create_dataset(f"w{k}", LARGE, "f4", compression="gzip", chunks=(64, 64))[0, 0] = 1
    return compiled("m.h5")


@case
def npz_archive() -> str:
    return calibrated(write_zip("x.npz", {"x.npy": itertools.repeat(bytes(MIB), 600)}))


@case
def csv_row() -> str:
    Path("x.csv").write_bytes(b"1," * (250 * MIB))
    return calibrated("x.csv")


@case
def png_pixels() -> str:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16000, 16000, 8, 0, 0, 0, 0))
    Path("images").mkdir()
    Path("images/0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b""))
    return calibrated("images", (1, 8, 8, 1))


# Tensors


@case
def tensor_size() -> str:
    return compiled(write_onnx(chain("Relu", 1), [8192, 8193]))


@case
def tensor_rank() -> str:
    return compiled(write_onnx(chain("Relu", 1), [1] * 9))


@case
def graphdef_repeated_constants() -> str:
    nodes = []
    for k in range(100):
        tensor = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {tf_shape(LARGE)} }} float_val: {k + 1} }}"
        nodes.append(tf_node(f"c{k}", "Const", dtype="type: DT_FLOAT", value=tensor))
        nodes.append(tf_node(f"v{k + 1}", "Maximum", f"v{k}" if k else "x", f"c{k}"))
    return compiled(write_graphdef(nodes, LARGE))


@case
def tflite_shared_buffer() -> str:
    size, count = 16 * MIB, 2000
    tensors = [([size], 0)] * (count + 1) + [([size], 1)] * count
    operators = [(TFLITE_ADD, [k, count + 1 + k], k + 1) for k in range(count)]
    return compiled(write_tflite(tensors, operators, np.ones(size, np.float32).tobytes()))


@case
def arena_size() -> str:
    count = 8
    nodes = chain("Tanh", count) + [make_node("Max", [f"v{k + 1}" for k in range(count)], ["y"])]
    nodes.append(make_node("Min", [f"v{k + 1}" for k in range(count)], ["z"]))
    return compiled(write_onnx([*nodes, make_node("Sub", ["y", "z"], ["d"])], LARGE))


# Nodes and nesting


@case
def onnx_nodes() -> str:
    return compiled(write_onnx(chain("Tanh", NODES + 1)))


@case
def graphdef_nodes() -> str:
    return compiled(write_graphdef(tf_node(f"v{k + 1}", "Tanh", f"v{k}" if k else "x") for k in range(NODES + 1)))


@case
def keras_nodes() -> str:
    layers = [{"class_name": "Activation", "config": {"name": f"a{k}", "activation": "tanh"}} for k in range(NODES + 1)]
    return compiled(write_h5(sequential(layers)))


@case
def tflite_nodes() -> str:
    return compiled(write_tflite([([4], 0)] * (NODES + 2), [(TFLITE_TANH, [k], k + 1) for k in range(NODES + 1)]))


@case
def onnx_unknown_operators() -> str:
    return compiled(write_onnx([make_node(f"Op{k}", [f"v{k}" if k else "x"], [f"v{k + 1}"]) for k in range(NODES)]))


@case
def onnx_missing_tensors() -> str:
    return compiled(write_onnx([make_node("Relu", [f"u{k}"], [f"v{k}"]) for k in range(NODES)]))


@case
def graphdef_unknown_operators() -> str:
    return compiled(write_graphdef(tf_node(f"v{k + 1}", f"Op{k}", f"v{k}" if k else "x") for k in range(NODES - 1)))


@case
def graphdef_missing_nodes() -> str:
    return compiled(write_graphdef(tf_node(f"v{k}", "Relu", f"u{k}") for k in range(NODES - 1)))


@case
def onnx_doubling_functions() -> str:
    def calls(level: int) -> list[onnx.NodeProto]:
        kind, domain = (f"f{level - 1}", "local") if level else ("Tanh", "")
        return [make_node(kind, ["x"], ["t"], domain=domain), make_node(kind, ["t"], ["y"], domain=domain)]

    opsets = [helper.make_opsetid("", 17)]
    functions = [helper.make_function("local", f"f{k}", ["x"], ["y"], calls(k), opsets) for k in range(30)]
    return compiled(write_onnx(calls(30), functions=functions))


@case
def onnx_nesting() -> str:
    def call(level: int) -> list[onnx.NodeProto]:
        return [make_node(f"f{level - 1}", ["x"], ["y"], domain="local")] if level else tanh("x", "y")

    opsets = [helper.make_opsetid("", 17)]
    functions = [helper.make_function("local", f"f{k}", ["x"], ["y"], call(k), opsets) for k in range(34)]
    return compiled(write_onnx(call(34), functions=functions))


@case
def keras_nesting() -> str:
    model = sequential([])
    for _ in range(34):
        model = sequential([model])
    return compiled(write_h5(model))


# Loops, folding and arithmetic


@case
def loop_steps() -> str:
    return compiled(write_onnx([loop("x", "y", tanh)], constants=[constant("steps", 10**9)]))


@case
def unrolling() -> str:
    model = write_onnx([nested_loops("x", "y")], constants=[constant("steps", 1000)])
    return f"convert {model} -o out.tflite"


@case
def running_nested_loops() -> str:
    np.save("x.npy", np.ones((1, 4), np.float32))
    return f"run {write_onnx([nested_loops('x', 'y')], constants=[constant('steps', 100_000)])} --input x.npy -o out"


@case
def folding_nested_loops() -> str:
    constants = [constant("steps", 100_000), constant("c", [[1, 2, 3, 4]], np.float32)]
    return compiled(write_onnx([nested_loops("c", "d"), make_node("Add", ["x", "d"], ["y"])], constants=constants))


def with_large_constant(nodes: list[onnx.NodeProto], shape: list[int], *constants: onnx.TensorProto) -> str:
    """Adds to "x" the last result of `nodes`, which read "c": 0.5 in this shape."""
    fill = make_node("ConstantOfShape", ["shape"], ["c"], value=constant("half", [0.5], np.float32))
    add = make_node("Add", ["x", nodes[-1].output[0]], ["y"])
    return compiled(write_onnx([fill, *nodes, add], [1], [constant("shape", shape), *constants]))


@case
def folding_bytes() -> str:
    nodes = [make_node("Erf", [f"d{k}" if k else "c"], [f"d{k + 1}"]) for k in range(50)]
    return with_large_constant(nodes, [4096, 4096])


@case
def folding_products() -> str:
    nodes = [make_node("MatMul", [f"d{k}" if k else "c", "c"], [f"d{k + 1}"]) for k in range(50)]
    return with_large_constant(nodes, [1000, 1000])


@case
def folding_reductions() -> str:
    count = 2000
    nodes = [make_node("ReduceMax", ["c"], [f"d{k}"]) for k in range(count)]
    return with_large_constant([*nodes, make_node("Sum", [f"d{k}" for k in range(count)], ["d"])], LARGE)


@case
def folding_windows() -> str:
    nodes = [make_node("MaxPool", ["c"], [f"d{k}"], kernel_shape=[200, 200]) for k in range(200)]
    return with_large_constant([*nodes, make_node("Sum", [f"d{k}" for k in range(200)], ["d"])], [1, 1, 400, 400])


@case
def calibrating_arithmetic() -> str:
    np.save("x.npy", np.ones((1, 1), np.float32))
    nodes = [make_node("Expand", ["x", "shape"], ["wide"]), make_node("MatMul", ["wide", "wide"], ["y"])]
    return f"compile {write_onnx(nodes, [1, 1], [constant('shape', LARGE)])} --calibrate x.npy -o out"
