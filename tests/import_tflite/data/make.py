"""Writes the fixtures: NAME.tflite from TensorFlow's converter, and NAME.bin from a real interpreter.

NAME.bin holds consecutive invocations, each as the bytes of its inputs and then of its outputs. They come
from TensorFlow Lite Micro for the names that end in _tflm, and else from LiteRT's own kernels.
Needs the tensorflow and tflite-micro packages. Arguments, if any, choose the names.
"""

import sys
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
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
    if mode in ("float16", "int8", "uint8", "int16"):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "sparse":
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif mode == "flex":
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        converter._experimental_lower_tensor_list_ops = False
    elif mode == "float16":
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


def sparse_layers(x):
    scattered = noise(3, 3, 4, 4) * (noise(3, 3, 4, 4) > 0.6)
    blocks = noise(16, 8) * np.repeat(noise(4, 8) > 0.5, 4, 0)
    return tf.matmul(tf.reshape(tf.nn.conv2d(x, scattered, 1, "VALID"), [1, 16]), blocks)


def recurrent(x):
    """Forwards over all steps, backwards, and for the last step alone, as Keras spells these."""
    weights = np.random.default_rng(2).uniform(-1, 1, (3, 3)).astype(np.float32)
    rows = tf.TensorArray(tf.float32, 12, element_shape=[1, 3]).unstack(tf.transpose(x, [1, 0, 2]))

    def run(size, read_at, write_at):
        def step(i, state, states):
            state = tf.tanh(tf.matmul(state, weights) + rows.read(read_at(i)))
            return i + 1, state, states.write(write_at(i), state)

        first = (0, tf.zeros([1, 3]), tf.TensorArray(tf.float32, size, element_shape=[1, 3]))
        return tf.while_loop(lambda i, *_: i < 12, step, first)[2].stack()

    return (
        run(12, lambda i: i, lambda i: i),
        run(12, lambda i: 11 - i, lambda i: 11 - i),
        run(1, lambda i: i, lambda _: 0),
    )


class Handmade:
    """For the operators that today's converter does not write from plain TensorFlow."""

    def __init__(self):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.buffers, self.model.subgraphs = 3, [schema.BufferT()], [self.graph]
        self.model.operatorCodes, self.graph.tensors, self.graph.operators = [], [], []

    def tensor(self, dtype, shape, scale=None, zero=0, role="activation"):
        tensor = schema.TensorT()
        tensor.type, tensor.shape, tensor.isVariable = getattr(TYPE, dtype.upper()), shape, role == "variable"
        if scale:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero]
        self.graph.tensors.append(tensor)
        if role == "constant":
            self.fill((noise(*shape) * (127 if scale else 1) + zero).astype(dtype))
        return len(self.graph.tensors) - 1

    def fill(self, values):
        """Makes the latest tensor constant."""
        self.graph.tensors[-1].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)

    def constant(self, values, dtype):
        index = self.tensor(dtype, list(np.shape(values)))
        self.fill(np.asarray(values).astype(dtype))
        return index

    def add(self, code, inputs, outputs, options_name=None, raw=None, **fields):
        """A custom operator has a name for its code, and `raw` options or else a FlexBuffer of the fields."""
        kind, op = schema.OperatorCodeT(), schema.OperatorT()
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.operatorCodes), inputs, outputs
        if isinstance(code, str):
            kind.customCode, code = code, OP.CUSTOM
            op.customOptions = list(np.int32(raw).tobytes() if raw else flexbuffers.Dumps(fields))
        elif options_name:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, options_name)
            op.builtinOptions = getattr(schema, options_name + "T")()
            vars(op.builtinOptions).update(fields)
        kind.builtinCode, kind.deprecatedBuiltinCode = code, min(code, 127)
        self.model.operatorCodes.append(kind)
        self.graph.operators.append(op)
        return outputs if len(outputs) > 1 else outputs[0]

    def with_ports(self, source, outputs):
        self.graph.inputs, self.graph.outputs = [source], outputs
        return serialized(self.model)

    def finish(self, code, inputs, output, options_name, **fields):
        return self.with_ports(inputs[0], [self.add(code, inputs, [output], options_name, **fields)])


def lstm(dtype, time_major, cell_scale=None):
    m, unit = Handmade(), {"float32": 0, "int8": 1 / 128, "int16": 1 / 32768}[dtype]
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
    m, unit = Handmade(), 0 if memory == "float32" else 0.01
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
    m = Handmade()
    inputs = [
        m.tensor("uint8", [1, 4, 4, 2], 0.01, 120),
        m.tensor("uint8", [3, 2, 2, 2], 0.01, 127, "constant"),
        m.tensor("int32", [3], 1e-4, role="constant"),
    ]
    return m.finish(
        OP.CONV_2D, inputs, m.tensor("uint8", [1, 4, 4, 3], 0.03, 130), "Conv2DOptions", strideW=1, strideH=1
    )


def int4_layers():
    m = Handmade()

    def operands(shape, channels, axis=0):
        weights, scales = m.tensor("int4", shape, 1), [0.1 + c / 50 for c in range(channels)]
        nibbles = np.resize(RANDOM.integers(0, 16, np.prod(shape)), (np.prod(shape) + 1) // 2 * 2).astype(np.uint8)
        m.fill(nibbles[::2] | nibbles[1::2] << 4)
        vars(m.graph.tensors[-1].quantization).update(scale=scales, zeroPoint=[0] * channels, quantizedDimension=axis)
        return [weights, m.tensor("int32", [shape[axis]], 0.001, role="constant")]

    x, window = m.tensor("int8", [1, 3, 3, 3], 0.01, 5), {"strideW": 1, "strideH": 1}
    y, z, rows = (m.tensor("int8", shape, 0.05, -3) for shape in ([1, 3, 3, 5], [1, 3, 3, 3], [9, 5]))
    m.add(OP.CONV_2D, [x, *operands([5, 3, 3, 3], 5)], [y], "Conv2DOptions", **window)
    depthwise = [x, *operands([1, 3, 3, 3], 3, 3)]
    m.add(OP.DEPTHWISE_CONV_2D, depthwise, [z], "DepthwiseConv2DOptions", depthMultiplier=1, **window)
    m.add(OP.FULLY_CONNECTED, [x, *operands([5, 3], 1)], [rows], "FullyConnectedOptions")
    return m.with_ports(x, [y, z, rows])


def mediapipe():
    m, pool = Handmade(), [2, 2, 2, 2, 2, 0, 0, 0, 0, 0]
    x, least, places, spread, up = (m.tensor("float32", [1, h, h * 3 // 2, 2]) for h in (4, 2, 2, 4, 8))
    m.add("MaxPoolingWithArgmax2D", [x], [least, places], raw=pool)
    m.add("MaxUnpooling2D", [least, places], [spread], raw=pool)
    operands = [x, m.constant(noise(2, 4, 4, 2), "float32"), m.constant(noise(2), "float32")]
    m.add("Convolution2DTransposeBias", operands, [up], raw=[1, 2, 2])
    return m.with_ports(x, [least, spread, up])


def signal_front_end():
    m = Handmade()
    x, scale = m.tensor("int16", [60]), m.tensor("int32", [])

    def step(name, inputs, dtype, size, *others, **fields):
        result = m.tensor(dtype, [size])
        m.add("Signal" + name, inputs, [result, *others], **fields)
        return result

    def table(low, high, size):
        return m.constant(RANDOM.integers(low, high, size), "int16")

    y = step("Window", [x, table(0, 600, 20)], "int16", 60, shift=12)
    loud = step("Window", [x, table(-9000, 9000, 60)], "int16", 60, shift=12)
    y = step("Rfft", [step("FftAutoScale", [y], "int16", 60, scale)], "int16", 66, T=TYPE.INT16, fft_length=64)
    energy = step("Energy", [y], "uint32", 33, start_index=0, end_index=33)
    layout = [m.constant(values, "int16") for values in (range(1, 29, 4), range(0, 28, 4), [4, 4, 3, 4, 0, 4, 4])]
    bank = step("FilterBank", [energy, table(0, 4096, 28), table(0, 4096, 28), *layout], "uint64", 6, num_channels=6)
    roots = step("FilterBankSquareRoot", [bank, scale], "uint32", 6)
    outputs = [loud, scale, energy, bank, roots]
    smoothing = {"smoothing": 6000, "one_minus_smoothing": 10384, "smoothing_bits": 10, "spectral_subtraction_bits": 14}
    smoothing |= {"alternate_smoothing": 15000, "alternate_one_minus_smoothing": 1384, "min_signal_remaining": 819}
    for clamping in (True, False):
        estimate = m.tensor("uint32", [6])
        fields = smoothing | {"clamping": clamping, "num_channels": 6}
        outputs += [step("FilterBankSpectralSubtraction", [roots], "uint32", 6, estimate, **fields), estimate]
    gained = step("PCAN", [*outputs[-2:], table(0, 40, 125)], "uint32", 6, snr_shift=6)
    logs = step("FilterBankLog", [energy], "int16", 33, input_correction_bits=3, output_scale=1600)
    return m.with_ports(x, [*outputs, gained, logs, m.add(OP.CAST, [energy], [m.tensor("float32", [33])])])


def signal_transforms():
    m = Handmade()
    x = m.tensor("int16", [2, 6])
    wide = m.add(OP.CAST, [x], [m.tensor("int32", [2, 6])])
    wide = m.add(OP.MUL, [wide, m.constant(60001, "int32")], [m.tensor("int32", [2, 6])], "MulOptions")
    real = m.add(OP.CAST, [x], [m.tensor("float32", [2, 6])])
    real = m.add(OP.MUL, [real, m.constant(2**-15, "float32")], [m.tensor("float32", [2, 6])], "MulOptions")
    outputs = []
    for source, dtype, lengths in ((x, "int16", (6, 16, 60)), (wide, "int32", (24, 20)), (real, "float32", (8, 30))):
        for length in lengths:
            fields = {"T": getattr(TYPE, dtype.upper()), "fft_length": length}
            outputs.append(m.add("SignalRfft", [source], [m.tensor(dtype, [2, length + 2])], **fields))
            outputs.append(m.add("SignalIrfft", outputs[-1:], [m.tensor(dtype, [2, length])], **fields))
    return m.with_ports(x, outputs)


def signal_buffers():
    m = Handmade()
    x = m.tensor("int16", [2, 4])
    row = m.add(OP.RESHAPE, [x], [m.tensor("int16", [8])])
    outputs = [m.add("SignalDelay", [x], [m.tensor("int16", [2, 4])], delay_length=n) for n in (0, 3, 9)]

    def add_if_valid(name, source, shape, **fields):
        """TFLM leaves the first result unwritten while the second is false."""
        data, valid = m.add(name, [source], [m.tensor("int16", shape), m.tensor("bool", [])], **fields)
        outputs.extend([valid, m.add(OP.SELECT_V2, [valid, data, m.constant(0, "int16")], [m.tensor("int16", shape)])])

    for size, step, prefill in ((9, 4, False), (7, 2, False), (5, 2, True)):
        add_if_valid("SignalFramer", x, [2, 4 // step, size], frame_size=size, frame_step=step, prefill=prefill)
    frames = outputs[-1]
    outputs.append(m.add("SignalOverlapAdd", [frames], [m.tensor("int16", [2, 4])], T=TYPE.INT16, frame_step=2))
    real = m.add(OP.CAST, [frames], [m.tensor("float32", [2, 2, 5])])
    outputs.append(m.add("SignalOverlapAdd", [real], [m.tensor("float32", [2, 6])], T=TYPE.FLOAT32, frame_step=3))
    for left, right, step in ((2, 0, 1), (1, 2, 3)):
        fields = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
        add_if_valid("SignalStacker", row, [8 * (left + right + 1)], num_channels=8, **fields)
    return m.with_ports(x, outputs)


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
    "int4_tflm": int4_layers,
    "sparse": lambda: converted(sparse_layers, [1, 4, 4, 4], "sparse"),
    "recurrent": lambda: converted(recurrent, [1, 12, 3]),
    "recurrent_flex": lambda: converted(recurrent, [1, 12, 3], "flex"),
    "mediapipe": mediapipe,
    "signal_front_end_tflm": signal_front_end,
    "signal_transforms_tflm": signal_transforms,
    "signal_buffers_tflm": signal_buffers,
}


def invocations(name, model):
    on_tflm, resolvers = name.endswith("_tflm"), tf.lite.experimental.OpResolverType
    lite = tf.lite.Interpreter(
        # LiteRT has no Flex kernels, and only its default delegate has MediaPipe's.
        model_content=MODELS["recurrent"]() if name == "recurrent_flex" else model,
        experimental_op_resolver_type=resolvers.AUTO
        if name == "mediapipe"
        else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    (port,), outputs = lite.get_input_details(), lite.get_output_details()
    micro = runtime.Interpreter.from_bytes(model, arena_size=1 << 20) if on_tflm else lite.allocate_tensors()
    for _ in range(7 if name.startswith(("signal_front", "signal_buffers")) else 3):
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
        (HERE / f"{name}.bin").write_bytes(b"".join(array.tobytes() for array in invocations(name, model)))
