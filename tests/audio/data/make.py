"""Writes the front ends of models_test.cpp, each with what its own framework gives for samples.npy.

Needs tensorflow, keras, scipy, onnx and onnxruntime. Run it in this folder.
"""

import keras
import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.ops import gen_audio_ops

LENGTH = 600
rng = np.random.default_rng(0)
samples = 0.3 * np.sin(np.arange(LENGTH) ** 2 / 900) + rng.normal(0, 0.02, LENGTH)
samples = samples.astype(np.float32)[None]
np.save("samples.npy", samples)


def expect(name, outputs):
    np.save(f"{name}.npy", np.concatenate([np.ravel(output) for output in outputs]).astype(np.float32))


def onnx_case(name, body, outputs, **constants):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float[1, {LENGTH}] x) => ({outputs}) {{ {body} }}'
    )
    for key, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
    onnx.save(model, name)
    expect(name, onnxruntime.InferenceSession(name).run(None, {"x": samples}))


def tensorflow_case(name, function, formats):
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec([1, LENGTH], name="x"))
    if "pb" in formats:
        tf.io.write_graph(convert_variables_to_constants_v2(concrete).graph, ".", f"{name}.pb", as_text=False)
        expect(f"{name}.pb", [concrete(samples)])
    if "tflite" in formats:
        converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
        converter.allow_custom_ops = True
        with open(f"{name}.tflite", "wb") as file:
            file.write(converter.convert())
        interpreter = tf.lite.Interpreter(f"{name}.tflite")
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], samples)
        interpreter.invoke()
        expect(f"{name}.tflite", [interpreter.get_tensor(interpreter.get_output_details()[0]["index"])])


def keras_case(name, function):
    x = keras.Input([LENGTH])
    model = keras.Model(x, function(x))
    model.save(name)
    expect(name, keras.tree.flatten(model(samples)))


# As torchaudio exports a MelSpectrogram and AmplitudeToDB.
onnx_case(
    "decibels.onnx",
    """padded = Pad <mode = "reflect"> (x, pads)  signal = Unsqueeze(padded, last)  window = HannWindow(size)
    spectra = STFT(signal, hop, window, size)  turned = Transpose <perm = [0, 2, 1, 3]> (spectra)
    sizes = ReduceL2 <axes = [3], keepdims = 0> (turned)  power = Pow(sizes, two)
    rows = Transpose <perm = [0, 2, 1]> (power)  bank = MelWeightMatrix(bands, size, rate, low, high)
    mel = MatMul(rows, bank)  columns = Transpose <perm = [0, 2, 1]> (mel)  floored = Clip(columns, least)
    logs = Log(floored)  y = Mul(logs, gain)""",
    "float[1, 12, 13] y",
    **dict(pads=[0, 60, 0, 60], last=[2], size=120, hop=50, two=2.0, bands=12, rate=8000, low=60.0, high=3900.0),
    **dict(least=1e-10, gain=10 / np.log(10)),
)
angles = 2 * np.pi * np.outer(np.arange(17), np.arange(32)) / 32
onnx_case(
    "convolutions.onnx",
    """signal = Unsqueeze(x, middle)  re = Conv <strides = [40]> (signal, cosines)
    im = Conv <strides = [40]> (signal, sines)  a = Pow(re, two)  b = Pow(im, two)  power = Add(a, b)
    sizes = Sqrt(power)  lifted = Add(sizes, least)  y = Log(lifted)""",
    "float[1, 17, 15] y",
    **dict(middle=[1], two=2.0, least=1e-3),
    cosines=(np.cos(angles) * np.hamming(32))[:, None],
    sines=(np.sin(angles) * np.hamming(32))[:, None],
)


def log_mel(x):
    sizes = tf.abs(tf.signal.stft(x, 100, 60, 128, pad_end=True))
    return tf.math.log(tf.tensordot(sizes, tf.signal.linear_to_mel_weight_matrix(10, 65, 8000), 1) + 1e-6)


def cosine_transform(x):
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.reshape(x[:, :48], [1, 3, 16]))[..., :7]


def cepstra(x):
    power = gen_audio_ops.audio_spectrogram(tf.transpose(x), 120, 80, magnitude_squared=True)
    return gen_audio_ops.mfcc(power, 8000, 3800, 20, filterbank_channel_count=12, dct_coefficient_count=6)


def complex_arithmetic(x):
    z = tf.signal.rfft(tf.reshape(x[:, :60], [2, 30]))
    shifted = tf.signal.ifft(tf.signal.fft(tf.transpose(z[:, 1:8])) + tf.cast(tf.reshape(x[0, :14], [7, 2]), z.dtype))
    parts = [tf.signal.irfft(z * tf.math.conj(z)), tf.math.real(shifted), tf.math.imag(shifted), plane(x)]
    return tf.concat([tf.reshape(part, [-1]) for part in [*parts, tf.signal.dct(x[:, :10])]], 0)


def plane(x):
    z = tf.signal.rfft2d(tf.reshape(x[:, :96], [2, 3, 16]), [4, 8])
    return tf.math.real(z) - 2 * tf.math.imag(z)


tensorflow_case("log_mel", log_mel, ["pb", "tflite"])
tensorflow_case("cepstra", cepstra, ["pb", "tflite"])
tensorflow_case("dct", cosine_transform, ["pb"])
tensorflow_case("complex", complex_arithmetic, ["pb"])
tensorflow_case("plane", plane, ["tflite"])

layers = keras.layers
keras_case("mel.keras", layers.MelSpectrogram(128, 70, 101, "hamming", 8000, 10, top_db=25, ref_power=2))
keras_case("log_stft.keras", lambda x: layers.STFTSpectrogram("log", 24, 20, padding="same")(x[..., None]))


def stft_modes(x):
    pairs = keras.ops.reshape(x[:, :80], [-1, 40, 2])
    return [
        layers.STFTSpectrogram("psd", 16, expand_dims=True)(pairs),
        layers.STFTSpectrogram("stft", 16, scaling="spectrum")(pairs),
        layers.STFTSpectrogram("magnitude", 16, window="blackman")(pairs),
        *keras.ops.stft(x[:, :50], 12, 9, 16),
        *keras.ops.rfft(keras.ops.extract_sequences(x[:, :50], 10, 15)),
    ]


keras_case("modes.keras", stft_modes)
