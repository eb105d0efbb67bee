"""Writes models in each format without their frameworks, which refuse to write most of these."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import h5py
import numpy as np
import onnx
from onnx import helper, numpy_helper

MIB = 1 << 20


def value(name: str, shape: Sequence[int] | None = None, kind: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


def constant(name: str, data: Any, kind: type = np.int64) -> onnx.TensorProto:
    return numpy_helper.from_array(np.asarray(data, kind), name)


def write_onnx(
    nodes: list[onnx.NodeProto],
    shape: Sequence[int] = (1, 4),
    constants: Sequence[onnx.TensorProto] = (),
    functions: Sequence[onnx.FunctionProto] = (),
) -> str:
    """A model from the float input "x" to the last node's first output."""
    graph = helper.make_graph(nodes, "g", [value("x", shape)], [value(nodes[-1].output[0])], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8, functions=functions)
    Path("m.onnx").write_bytes(model.SerializeToString())
    return "m.onnx"


def field(number: int, payload: bytes) -> bytes:
    """A protocol buffer's field of bytes, text or a message."""
    head, size = bytearray([number << 3 | 2]), len(payload)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes(head) + bytes([size]) + payload


def tf_shape(shape: Sequence[int]) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def tf_node(name: str, op: str, *inputs: str, **attributes: str) -> str:
    parts = [f'input: "{source}"' for source in inputs]
    parts += [f'attr {{ key: "{key}" value {{ {text} }} }}' for key, text in attributes.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(parts)} }}\n'


def write_graphdef(nodes: Iterable[str], shape: Sequence[int] = (1, 4)) -> str:
    """A text GraphDef with the float input "x"."""
    with open("m.pbtxt", "w") as file:
        file.write(tf_node("x", "Placeholder", dtype="type: DT_FLOAT", shape=f"shape {{ {tf_shape(shape)} }}"))
        file.writelines(nodes)
    return "m.pbtxt"


def write_zip(name: str, members: dict[str, Iterable[bytes]]) -> str:
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member, pieces in members.items():
            with archive.open(member, "w", force_zip64=True) as file:
                file.writelines(pieces)
    return name


def sequential(layers: list[dict[str, Any]]) -> dict[str, Any]:
    first = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, 4], "dtype": "float32"}}
    return {"class_name": "Sequential", "config": {"name": "model", "layers": [first, *layers]}}


def write_h5(config: dict[str, Any]) -> str:
    """A Keras 2 model without weights."""
    with h5py.File("m.h5", "w") as file:
        file.attrs.update(model_config=json.dumps(config), keras_version="2.15.0")
        file.create_group("model_weights").attrs["layer_names"] = np.array([], "S1")
    return "m.h5"


def write_tflite(
    tensors: list[tuple[list[int], int]], operators: list[tuple[int, list[int], int]], data: bytes = b""
) -> str:
    """Float tensors are (shape, buffer), where buffer 1 holds `data`. Operators are (code, inputs, output)."""
    builder = flatbuffers.Builder(MIB)

    def table(offsets: dict[int, int], numbers: dict[int, int] | None = None) -> int:
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            builder.PrependInt32Slot(slot, number, 0)
        return int(builder.EndObject())

    def integers(numbers: Sequence[int]) -> int:
        return int(builder.CreateNumpyVector(np.array(numbers, np.int32)))

    def tables(offsets: list[int]) -> int:
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    codes = sorted({code for code, _, _ in operators})
    listed = [table({0: integers(shape)}, {2: buffer}) for shape, buffer in tensors]
    calls = [table({1: integers(ins), 2: integers([out])}, {0: codes.index(code)}) for code, ins, out in operators]
    graph = table({0: tables(listed), 1: integers([0]), 2: integers([operators[-1][2]]), 3: tables(calls)})
    buffers = [table({}), table({0: builder.CreateByteVector(data)})]
    kinds = [table({}, {3: code}) for code in codes]
    builder.Finish(table({1: tables(kinds), 2: tables([graph]), 4: tables(buffers)}, {0: 3}), b"TFL3")
    Path("m.tflite").write_bytes(builder.Output())
    return "m.tflite"
