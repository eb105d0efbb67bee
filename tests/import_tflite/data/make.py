"""Writes the fixtures: NAME.tflite from TensorFlow's converter, and NAME.bin from a real interpreter.

NAME.bin holds three consecutive invocations, each as the bytes of its inputs and then of its outputs. They come
from TensorFlow Lite Micro for the names that end in _tflm, and else from LiteRT's own kernels.
Needs the tensorflow and tflite-micro packages. Arguments, if any, choose the names.
"""

import sys
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tflite_micro import runtime

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(1)
OP, TYPE = schema.BuiltinOperator, schema.TensorType


def noise(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def serialized(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def converted(function, shape, mode="float"):
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec(shape))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
    if mode != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    elif mode != "float":
        converter.representative_dataset = lambda: ([noise(*shape)] for _ in range(20))
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(mode)
    if mode == "int16":
        converter.target_spec.supported_ops = [
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        ]
    model = schema.ModelT.InitFromPackedBuf(converter.convert())
    model.metadata = model.signatureDefs = None
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            tensor.name = None
    return serialized(model)


def layers(x):
    y = tf.nn.relu6(tf.nn.conv2d(x, noise(3, 2, 4, 4), 2, "SAME") + noise(4))
    z = tf.nn.depthwise_conv2d(x, noise(3, 3, 4, 2), [1] * 4, "VALID")
    up = tf.nn.conv2d_transpose(y, noise(3, 3, 2, 4), [1, 5, 6, 2], 2, "SAME")
    rows = tf.nn.relu(tf.matmul(tf.reshape(y, [-1, 4]), noise(4, 3)) + noise(3))
    pools = tf.nn.avg_pool2d(x, 3, 2, "SAME") + tf.nn.max_pool2d(y, 2, 1, "SAME")
    return z, up, tf.nn.softmax(rows), pools, tf.reduce_mean(z, [1, 2]), tf.tanh(y) * tf.sigmoid(y) - y


def int8_functions(x):
    flat = tf.reshape(x, [2, 3, 4])
    return (
        tf.nn.leaky_relu(x, 0.1),
        tf.abs(x),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.nn.log_softmax(x),
        tf.math.squared_difference(x, noise(4)),
        tf.reduce_sum(x, 1),
        tf.reduce_max(x, [1, 3]),
        tf.image.resize(x, [3, 5]),
        tf.image.resize(x, [4, 4], "nearest"),
        tf.matmul(flat, flat, transpose_a=True),
        tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]]),
        tf.math.l2_normalize(x, -1),
        tf.argmax(x, 3, tf.int32),
    )


def moves(x):
    first, second = tf.split(x, [1, 3], 3)
    picks = tf.argmax(x, 1, tf.int32)
    blocks = tf.space_to_batch(x, [2, 2], [[0, 0], [1, 1]])
    return (
        x[:, ::-1, 1:, -1],
        x[..., tf.newaxis, 1:3],
        tf.concat([second, first], -1),
        tf.stack(tf.unstack(x, axis=1)[::-1], 2),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], "REFLECT"),
        tf.pad(x, [[0, 0], [1, 0], [0, 0], [0, 1]], constant_values=2.5),
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x, 2),
        tf.tile(first, [1, 2, 1, 3]),
        tf.reverse(x, [2]),
        blocks,
        tf.batch_to_space(blocks * 2, [2, 2], [[1, 0], [0, 1]]),
        tf.transpose(x, [0, 3, 1, 2]),
        tf.gather(noise(4, 2), picks),
        tf.gather(x[0, :2], picks[0] % 2, axis=1, batch_dims=1),
        tf.one_hot(picks, 4, axis=1),
        tf.gather_nd(x[0], picks[0, :, :2] % 2),
        tf.cumsum(x, 2, exclusive=True, reverse=True),
        *tf.math.top_k(x[0, 0], 3),
        tf.raw_ops.MatrixDiag(diagonal=x[0, 0]),
    )


def functions(x):
    y = x[::-1] + 1.5
    return (
        tf.nn.gelu(x, approximate=True),
        tf.nn.elu(x),
        tf.sign(x),
        tf.pow(y, x),
        tf.atan2(x, y - 1),
        tf.where(x > y - 1, x, y),
        tf.reduce_prod(y, 1),
        tf.reduce_any(x > 0.8, 0),
        x // y,
        x % y,
        tf.add_n([x, y, x * y]),
        tf.clip_by_value(x * 3, -1, 1),
        tf.round(x * 3),
        tf.math.rsqrt(y),
        tf.cast(x * 9, tf.int32),
        tf.square(x),
        tf.nn.local_response_normalization(x[None, None], 1, 1.5, 0.3, 0.75),
    )


def control_flow(x):
    weights = noise(4, 4)
    _, state = tf.while_loop(
        lambda i, _: i < 3, lambda i, h: (i + 1, tf.tanh(tf.matmul(h, weights) + x[i])), (0, tf.zeros([1, 4]))
    )
    return state, tf.cond(x[0, 0] > 0, lambda: tf.exp(x), lambda: tf.sin(x))


class OneOperator:
    """For the operators that today's converter does not write from plain TensorFlow."""

    def __init__(self):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.buffers, self.model.subgraphs = 3, [schema.BufferT()], [self.graph]
        self.graph.tensors = []

    def tensor(self, dtype, shape, scale=None, zero=0, role="activation"):
        tensor = schema.TensorT()
        tensor.type, tensor.shape, tensor.isVariable = getattr(TYPE, dtype.upper()), shape, role == "variable"
        if scale:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero]
        if role == "constant":
            values = noise(*shape) * (127 if scale else 1) + zero
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(values.astype(dtype).tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def finish(self, code, inputs, output, options_name, **fields):
        kind, op = schema.OperatorCodeT(), schema.OperatorT()
        kind.builtinCode = kind.deprecatedBuiltinCode = code
        op.inputs, op.outputs = inputs, [output]
        op.builtinOptionsType, op.builtinOptions = (
            getattr(schema.BuiltinOptions, options_name),
            getattr(schema, options_name + "T")(),
        )
        vars(op.builtinOptions).update(fields)
        self.model.operatorCodes, self.graph.operators = [kind], [op]
        self.graph.inputs, self.graph.outputs = inputs[:1], [output]
        return serialized(self.model)


def lstm(dtype, time_major, cell_scale=None):
    m, unit = OneOperator(), {"float32": 0, "int8": 1 / 128, "int16": 1 / 32768}[dtype]
    weights, biases = {"float32": ("float32", "float32"), "int8": ("int8", "int32"), "int16": ("int8", "int64")}[dtype]
    zero, step, rows = (5 if dtype == "int8" else 0), (0.01 if unit else 0), [4, 2] if time_major else [2, 4]
    inputs = [m.tensor(dtype, [*rows, 3], 2 * unit, -zero)]
    inputs += [m.tensor(weights, [5, depth], step, role="constant") for depth in [3] * 4 + [5] * 4] + [-1] * 3
    inputs += [m.tensor(biases, [5], 2 * unit * step, role="constant") for _ in range(4)] + [-1] * 2
    inputs += [
        m.tensor(dtype, [2, 5], unit, zero, "variable"),
        m.tensor("int16" if unit else dtype, [2, 5], cell_scale, role="variable"),
    ]
    output = m.tensor(dtype, [*rows, 5], unit, zero)
    return m.finish(
        OP.UNIDIRECTIONAL_SEQUENCE_LSTM,
        inputs + [-1] * 4,
        output,
        "UnidirectionalSequenceLSTMOptions",
        fusedActivationFunction=4,
        cellClip=0.9,
        timeMajor=time_major,
    )


def svdf(memory):
    m, unit = OneOperator(), 0 if memory == "float32" else 0.01
    data, bias = ("int8", "int32") if unit else (memory, memory)
    step = unit * (3 if memory == "int8" else 0.1)
    inputs = [
        m.tensor(data, [2, 4], unit, 3),
        m.tensor(data, [6, 4], unit, role="constant"),
        m.tensor(memory, [6, 3], unit, role="constant"),
        m.tensor(bias, [3], step * unit, role="constant"),
        m.tensor(memory, [2, 18], step, 2 * (memory == "int8"), "variable"),
    ]
    return m.finish(
        OP.SVDF, inputs, m.tensor(data, [2, 3], 3 * unit, -7), "SVDFOptions", rank=2, fusedActivationFunction=1
    )


def asymmetric_uint8_conv():
    m = OneOperator()
    inputs = [
        m.tensor("uint8", [1, 4, 4, 2], 0.01, 120),
        m.tensor("uint8", [3, 2, 2, 2], 0.01, 127, "constant"),
        m.tensor("int32", [3], 1e-4, role="constant"),
    ]
    return m.finish(
        OP.CONV_2D, inputs, m.tensor("uint8", [1, 4, 4, 3], 0.03, 130), "Conv2DOptions", strideW=1, strideH=1
    )


MODELS = {
    "layers_float16": lambda: converted(layers, [1, 5, 6, 4], "float16"),
    "layers_int8_tflm": lambda: converted(layers, [1, 5, 6, 4], "int8"),
    "layers_int16_tflm": lambda: converted(layers, [1, 5, 6, 4], "int16"),
    "uint8_ports_tflm": lambda: converted(tf.tanh, [2, 5], "uint8"),
    "functions_int8_tflm": lambda: converted(int8_functions, [1, 2, 3, 4], "int8"),
    "moves": lambda: converted(moves, [1, 4, 2, 4]),
    "functions": lambda: converted(functions, [3, 4]),
    "control_flow": lambda: converted(control_flow, [3, 4]),
    "lstm_float_tflm": lambda: lstm("float32", False),
    "lstm_int8_tflm": lambda: lstm("int8", False, 2**-11),
    "lstm_int16_tflm": lambda: lstm("int16", True, 2**-14),
    "svdf_float_tflm": lambda: svdf("float32"),
    "svdf_int8_tflm": lambda: svdf("int8"),
    "svdf_int16_tflm": lambda: svdf("int16"),
    "asymmetric_uint8": asymmetric_uint8_conv,
}


def invocations(model, on_tflm):
    lite = tf.lite.Interpreter(
        model_content=model,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    (port,), outputs = lite.get_input_details(), lite.get_output_details()
    micro = runtime.Interpreter.from_bytes(model, arena_size=1 << 20) if on_tflm else lite.allocate_tensors()
    for _ in range(3):
        x = noise(*port["shape"])
        if port["dtype"] != np.float32:
            x = RANDOM.integers(np.iinfo(port["dtype"]).min, np.iinfo(port["dtype"]).max, x.shape, port["dtype"])
        yield x
        if on_tflm:
            micro.set_input(x, 0)
            micro.invoke()
            yield from (micro.get_output(k) for k in range(len(outputs)))
        else:
            lite.set_tensor(port["index"], x)
            lite.invoke()
            yield from (lite.get_tensor(output["index"]) for output in outputs)


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        model = MODELS[name]()
        (HERE / f"{name}.tflite").write_bytes(model)
        (HERE / f"{name}.bin").write_bytes(
            b"".join(array.tobytes() for array in invocations(model, name.endswith("_tflm")))
        )
