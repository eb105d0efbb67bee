"""Makes the fixtures with the real Keras: `generate.py 2` needs tf_keras, `generate.py 3` Keras 3 on TensorFlow.

`generate.py 3.15 masking` needs Keras 3.15, the last in which recurrent layers pass masks on.

Each fixture is a zip of one model in both formats, with inputs and the outputs that Keras computes for them.
"""
import io
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import tensorflow as tf

KERAS3 = sys.argv[1].startswith("3")
if KERAS3:
    import keras
else:
    import tf_keras as keras

L = keras.layers
RANDOM = np.random.default_rng(1)


def each(x, *layers):
    return [layer(x) for layer in layers]


def spatial():
    image, signal = keras.Input((5, 6, 4)), keras.Input((7, 2))
    return keras.Model([image, signal], each(
        image,
        L.Conv2D(2, (2, 3), strides=2, padding="same", activation="swish"),
        L.Conv2D(2, 2, dilation_rate=2, groups=2, use_bias=False),
        L.DepthwiseConv2D(2, strides=2, depth_multiplier=2),
        L.SeparableConv2D(2, 3, depth_multiplier=2),
        L.Conv2DTranspose(1, (3, 2), strides=2, padding="same"),
        L.Conv2DTranspose(1, (1, 3), strides=2),
        L.Conv2DTranspose(1, 3, strides=2, padding="same", output_padding=1),
        L.AveragePooling2D(3, strides=2, padding="same"),
        L.GlobalMaxPooling2D(data_format="channels_first", keepdims=True),
    ) + each(
        signal,
        L.Conv1D(2, 3, padding="causal", dilation_rate=2),
        L.DepthwiseConv1D(3, padding="same"),
        L.Conv1DTranspose(1, 4, strides=3, padding="same"),
        L.MaxPooling1D(2, padding="same"),
    ))


def reshaping():
    image, signal = keras.Input((3, 4, 2)), keras.Input((4, 2))
    return keras.Model([image, signal], each(
        image,
        L.UpSampling2D((3, 1)), L.UpSampling2D(2, interpolation="bilinear"), L.Resizing(2, 7), L.CenterCrop(2, 1),
        L.ZeroPadding2D(((0, 1), (2, 0))), L.Cropping2D(((1, 0), (0, 1)), data_format="channels_first"),
        L.Flatten(data_format="channels_first"), L.Permute((3, 1, 2)), L.Reshape((-1, 3)), L.RandomFlip(),
        L.Rescaling([2.0, 3.0], -1),
    ) + each(signal, L.UpSampling1D(3), L.ZeroPadding1D((1, 2)), L.Cropping1D((0, 1))))


def pointwise():
    x = keras.Input((2, 4))
    names = ["hard_sigmoid", "selu", "softsign", "gelu", "mish", "softplus", "exponential"]
    newer = [L.Activation("hard_silu"), L.RMSNormalization()] if KERAS3 else [L.ThresholdedReLU(0.5)]
    return keras.Model(x, each(
        x,
        *map(L.Activation, names), *newer,
        L.ReLU(1.0, 0.1, 0.3), L.ELU(0.5), L.PReLU(shared_axes=[1]), L.Softmax(axis=[1, 2]),
        L.Dense(2, activation=L.LeakyReLU(0.1)), L.EinsumDense("abc,cde->abde", (2, 3, 2), bias_axes="d"),
        L.BatchNormalization(axis=1, scale=False), L.LayerNormalization(axis=[1, 2], center=False),
        L.GroupNormalization(2), L.UnitNormalization(axis=1), L.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1]),
    ))


def merging():
    x, y, z = keras.Input((3, 2)), keras.Input((3, 2)), keras.Input((2,))
    return keras.Model([x, y, z], each(
        [x, y], L.Subtract(), L.Maximum(), L.Concatenate(axis=1), L.Dot(1), L.Dot((2, 2), normalize=True),
    ) + [L.Average()([x, y, z]), L.Dot(1)([z, z]), L.Multiply()([x, z])])


def recurrent():
    x, h = keras.Input((4, 2)), keras.Input((3,))
    return keras.Model([x, h], [
        *L.LSTM(3, return_state=True, go_backwards=True, return_sequences=True)(x, initial_state=[h, h]),
        *L.Bidirectional(L.GRU(3, reset_after=False, return_state=True), merge_mode="ave")(x, initial_state=[h, h]),
        *each(x, L.SimpleRNN(2, activation="relu", use_bias=False),
              L.RNN(L.GRUCell(2, recurrent_activation="hard_sigmoid")),
              L.Bidirectional(L.SimpleRNN(2, return_sequences=True), merge_mode="sum")),
    ])


def masking():
    tokens, h = keras.Input((5,), dtype="int32"), keras.Input((2,))
    x = L.Embedding(4, 2, mask_zero=True)(tokens)
    attended = L.Dense(2)(x)  # Keras 3's attention strips its input of the mask
    stepwise = L.TimeDistributed(L.Dense(2))(x)
    return keras.Model([tokens, h], [
        L.GRU(2, return_sequences=True)(x, initial_state=h),
        L.Bidirectional(L.LSTM(2, return_sequences=True))(x),
        L.SimpleRNN(2)(stepwise),
        L.SimpleRNN(1)(L.Bidirectional(L.SimpleRNN(1, return_sequences=True))(x)),
        L.SimpleRNN(1)(L.SimpleRNN(2, return_sequences=True)(x, initial_state=h)),
        L.GlobalAveragePooling1D()(L.Add()([x, L.Dense(2)(x)])),
        L.GlobalAveragePooling1D()(L.Concatenate()([x, L.Conv1D(1, 1)(x)])),
        L.Multiply()([x, L.Dense(2)(x)]),
        L.SimpleRNN(1)(attended),
        L.GlobalAveragePooling1D()(L.Add()([attended, L.MultiHeadAttention(2, 2)(attended, attended)])),
        L.Attention()([x, x]),
        keras.Sequential([L.Dropout(0.5), L.SimpleRNN(2)])(x),
    ])


def attention():
    x, y, image = keras.Input((3, 4)), keras.Input((2, 4)), keras.Input((2, 2, 2))
    return keras.Model([x, y, image], [
        *L.MultiHeadAttention(2, 3, value_dim=1, output_shape=2)(x, y, return_attention_scores=True),
        L.MultiHeadAttention(1, 2, use_bias=False)(x, x, use_causal_mask=True),
        L.MultiHeadAttention(2, 1)(image, image),
        *each([x, y], L.Attention(use_scale=True, score_mode="concat"), L.AdditiveAttention()),
        *([L.GroupQueryAttention(1, 4, 2)(x, y)] if KERAS3 else []),
    ])


def nested():
    def block(*last):
        return keras.Sequential([keras.Input((2,)), L.BatchNormalization(), L.Dense(2), *last])

    shared = L.Dense(2)
    frozen, partly_frozen = block(L.BatchNormalization()), block(L.BatchNormalization(), L.Dense(2))
    frozen.trainable = False
    partly_frozen.layers[1].trainable = False
    inner = keras.Input((2,))
    deep = keras.Model(inner, [block(shared)(partly_frozen(inner)), shared(inner)])
    x = keras.Input((2,))
    first, second = deep(frozen(x))
    steps = L.TimeDistributed(block())(L.RepeatVector(2)(first))
    return keras.Model(x, [steps, deep(second)[1], frozen(second)])


def operations():
    x = keras.Input((3, 4))
    common = [2 - x, x / 4 + np.arange(4, dtype=np.float32), abs(x) ** 0.5, -x[:, ::-1, 1], x[:, None, 1:3]]
    if KERAS3:
        k = keras.ops
        return keras.Model(x, common + [
            k.concatenate([x, k.square(x)], axis=1), k.split(x, [1, 3], axis=2)[1], k.std(x, axis=1, keepdims=True),
            k.pad(x, [(0, 0), (1, 0), (0, 2)], constant_values=2), k.where(x > 0, x, 0.5), k.clip(x, -0.5, 1),
            k.matmul(x, k.transpose(x, (0, 2, 1))), k.einsum("abc,adc->abd", x, x), k.argmax(x, axis=-1),
            k.reshape(x, (-1, 12)), k.gelu(x), keras.activations.relu(x, max_value=1), k.repeat(x, 2, axis=1),
            k.stack(k.unstack(x, axis=1), axis=2), k.take(x, [2, 0], axis=1), k.softmax(x, axis=1), k.hard_swish(x),
            k.squeeze(k.expand_dims(x, 1), 1), k.tile(x, (1, 2)), k.normalize(x), k.cast(x > 0, "float32"),
            x[..., None, 2],
        ])
    return keras.Model(x, common + [
        tf.concat([x, tf.square(x)], 1), tf.split(x, [1, -1, 1], axis=2)[1], tf.math.reduce_std(x, 1, keepdims=True),
        tf.pad(x, [[0, 0], [1, 0], [0, 2]], "REFLECT"), tf.where(x > 0, x, 0.5), tf.clip_by_value(x, -0.5, 1),
        tf.matmul(x, x, transpose_b=True), tf.argmax(x, -1), tf.reshape(x, [tf.shape(x)[0], -1]), tf.nn.gelu(x),
        tf.nn.relu6(x), tf.stack(tf.unstack(x, axis=1), axis=2), tf.gather(x, [2, 0], axis=1), tf.nn.softmax(x),
        tf.squeeze(tf.expand_dims(x, 1), 1), tf.tile(x, [1, 1, 2]), tf.math.l2_normalize(x, -1),
        tf.cast(x > 0, tf.float32), tf.image.resize(x[:, :, :, None], (2, 5)),
    ])


def volumes():
    x, line = keras.Input((3, 4, 5, 2)), keras.Input((7, 2))
    return keras.Model([x, line], each(
        x,
        L.Conv3D(2, (2, 3, 2), strides=2, padding="same", activation="relu"), L.Conv3D(1, 2, dilation_rate=(2, 1, 2)),
        L.MaxPooling3D(2, padding="same"), L.AveragePooling3D((2, 3, 2), strides=2, padding="same"),
        L.UpSampling3D((2, 1, 1)), L.AdaptiveAveragePooling3D((2, 2, 3)), L.AdaptiveMaxPooling3D((1, 3, 5)),
    ) + each(line, L.AdaptiveMaxPooling1D(3), L.AdaptiveAveragePooling1D(2, data_format="channels_first")))


def preprocessing():
    x = keras.Input((5, 8, 3))
    scaling = L.Normalization()
    scaling.adapt(RANDOM.normal(1, 2, (4, 5, 8, 3)).astype(np.float32))
    crop = {"crop_to_aspect_ratio": True}
    return keras.Model(x, each(
        x,
        L.Pipeline([L.RandomFlip(), L.Resizing(3, 3, **crop), scaling]), L.Resizing(2, 7, **crop),
        L.Pipeline([L.RandomInvert(), L.RandomPosterization(4), L.RandomColorDegeneration(0.5),
                    L.RandomElasticTransform(), L.RandAugment(), L.AugMix()]),
    ))


def applications():
    from keras.src.applications import convnext

    x = keras.Input((4, 5, 3))
    k = keras.ops
    return keras.Model(x, [
        convnext.StochasticDepth(0.5)(convnext.LayerScale(0.1, 3)(x)), k.image.rgb_to_grayscale(x),
        k.image.extract_patches(x, 2), k.image.extract_patches(x, (3, 2), 1, (1, 2), "same"),
        k.log2(k.abs(x)), k.log10(k.abs(x)), k.logsumexp(x, 1), k.norm(x, axis=-1, keepdims=True),
        k.norm(x, axis=(1, 2)), k.roll(x, (1, -2), (1, 2)), *k.top_k(x, 2), k.argmin(x, keepdims=True),
    ])


def stateful():
    return keras.Sequential([keras.Input((2, 2), batch_size=1), L.LSTM(2, stateful=True)])


def images():
    x, small = keras.Input((7, 9, 2)), keras.Input((2, 3, 1))
    methods = ["bicubic", "lanczos3", "lanczos5"] + ([] if KERAS3 else ["area", "gaussian", "mitchellcubic"])
    results = [L.Resizing(3, 11, method)(x) for method in methods] + [L.UpSampling2D(2, interpolation="bicubic")(small)]
    if KERAS3:
        results += [L.Resizing(3, 4, method, antialias=True)(x) for method in ["bilinear", "nearest", *methods]]
        results += [L.Resizing(3, 3, pad_to_aspect_ratio=True, fill_value=2)(x),
                    L.Resizing(2, 7, pad_to_aspect_ratio=True)(x), L.CenterCrop(2, 1, data_format="channels_first")(x),
                    keras.ops.image.resize(x, (4, 3), "bicubic", antialias=True, data_format="channels_first")]
    else:
        results += [tf.image.resize(x, (3, 10), method, antialias=True) for method in ["bilinear", *methods]]
        results += [tf.compat.v1.image.resize(x, (3, 4)), tf.compat.v1.image.resize(x, (3, 4), 1, align_corners=True),
                    L.Resizing(2, 2, crop_to_aspect_ratio=True)(x)]
    return keras.Model([x, small], results)


def cropping():
    x = keras.Input((7, 10, 2))
    return keras.Model(x, [L.RandomCrop(*size)(x) for size in [(4, 4), (2, 7), (9, 11), (7, 10)]])


def cells():
    x, line, clip, volume = (keras.Input(shape) for shape in [(3, 2), (3, 5, 2), (2, 4, 3, 1), (2, 2, 3, 2, 1)])
    tokens, h = keras.Input((5,), dtype="int32"), keras.Input((2,))
    words = L.Embedding(4, 2, mask_zero=True)(tokens)
    first, *states = L.ConvLSTM1D(2, 2, dilation_rate=2, return_state=True, return_sequences=True)(line)
    return keras.Model([x, line, clip, volume, tokens, h], tf.nest.flatten([
        L.RNN([L.LSTMCell(3), L.GRUCell(2), L.SimpleRNNCell(1)], return_state=True, go_backwards=True)(x),
        L.RNN([L.GRUCell(2), L.GRUCell(2)], return_sequences=True)(x, initial_state=[h, 2 * h]),
        L.Bidirectional(L.RNN([L.SimpleRNNCell(2), L.LSTMCell(1)], return_sequences=True))(words),
        first, L.ConvLSTM1D(2, 3, padding="same", use_bias=False)(first, initial_state=states),
        L.ConvLSTM2D(2, (2, 3), strides=(2, 1), padding="same", go_backwards=True, return_sequences=True)(clip),
        L.Bidirectional(L.ConvLSTM2D(1, 2, activation="relu", recurrent_activation="hard_sigmoid"))(clip),
        L.ConvLSTM3D(1, (2, 2, 1))(volume),
        L.Conv3DTranspose(2, (3, 2, 1), strides=(2, 1, 2), padding="same", activation="relu")(clip),
        L.Conv3DTranspose(1, (2, 2, 3), strides=(3, 2, 2), output_padding=1)(clip),
    ]))


def arguments():
    x, image, tokens = keras.Input((3, 4)), keras.Input((2, 3, 2)), keras.Input((5,), dtype="int32")
    words = L.Embedding(4, 2, mask_zero=True)(tokens)
    allowed = L.Activation("sigmoid")(L.Dense(3)(x))
    results = [
        *L.MultiHeadAttention(2, 2, attention_axes=2, output_shape=(2, 3))(image, image, return_attention_scores=True),
        L.MultiHeadAttention(2, 1, attention_axes=1)(image, image, attention_mask=image[:, None, :, 0, :] > -1),
        L.SpectralNormalization(L.Dense(2))(x), L.SpectralNormalization(L.Conv2D(1, 2))(image),
        L.GlobalAveragePooling1D()(L.Identity()(words)), L.Softmax()(x[:, :, 1:], mask=allowed),
    ]
    if KERAS3:
        k = keras.ops
        results += [
            L.MultiHeadAttention(1, 2, attention_axes=-2)(image, image),
            L.MultiHeadAttention(1, 2, sliding_window=2)(x, x), k.cumsum(3 * x, axis=1, dtype="int32"),
            k.take(x, tokens - 2, axis=2), k.flip(x), k.sum(k.cast(tokens * 40, "int8")),
            k.prod(k.cast(3 * x, "int32"), axis=1, dtype="int32"),
        ]
    else:
        results += [tf.squeeze(x[:, :1], []), tf.zeros_like(x, tf.int32)]
    return keras.Model([x, image, tokens], results)


def nodes():
    """The layers that TensorFlow 2.3 and earlier made of code between layers."""
    from tf_keras.src.engine.base_layer import TensorFlowOpLayer

    def node(op, inputs, constants, **attributes):
        names = [f"input_{i}" for i in range(len(inputs) + len(constants))]
        definition = {"name": op, "op": op, "input": names, "attr": {"T": {"type": "DT_FLOAT"}, **attributes}}
        return TensorFlowOpLayer(definition, op, {i: np.array(value) for i, value in constants.items()})(inputs)

    x = keras.Input((3, 4))
    indices = {"type": "DT_INT32"}
    bounds = {1: np.int32([0, 1]), 2: np.int32([0, 2]), 3: np.int32([1, 1])}
    masks = {"begin_mask": {"i": "1"}, "end_mask": {"i": "1"}, "shrink_axis_mask": {"i": "2"}}
    return keras.Model(x, [
        node("Sub", [x], {0: np.float32(2)}), node("LeakyRelu", [x], {}, alpha={"f": 0.25}),
        node("Mean", [x], {1: np.int32([1])}, keep_dims={"b": True}, Tidx=indices),
        node("ConcatV2", [x, L.Dense(2)(x)], {2: np.int32(-1)}, N={"i": "2"}, Tidx=indices),
        node("StridedSlice", [x], bounds, Index=indices, **masks),
        node("Split", [x], {0: np.int32(2)}, num_split={"i": "2"})[1],
        node("MaxPool", [L.Reshape((3, 4, 1))(x)], {}, ksize={"list": {"i": ["1", "2", "2", "1"]}},
             strides={"list": {"i": ["1"] * 4}}, padding={"s": "U0FNRQ=="}),
    ])


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(array))
    return buffer.getvalue()


def randomized(model):
    for weight in model.weights:
        if "float" in str(weight.dtype):
            low = 0.2 if "variance" in weight.name else -1
            weight.assign(RANDOM.uniform(low, 1, weight.shape).astype(np.float32))
    return model


def write(name, model, formats):
    inputs = [np.array([[0, 2, 0, 3, 0]], np.int32) if "int" in str(x.dtype)
              else RANDOM.normal(0, 1.5, (1, *x.shape[1:])).astype(np.float32) for x in model.inputs]
    members = {f"input_{i}.npy": npy(x) for i, x in enumerate(inputs)}
    with tempfile.TemporaryDirectory() as folder:
        for file in (f"model.{ending}" for ending in formats):
            model.save(f"{folder}/{file}")
            members[file] = Path(folder, file).read_bytes()
    for _ in range(2):  # the second call shows the state that the first one left
        outputs = model(inputs if len(inputs) > 1 else inputs[0], training=False)
    members |= {f"output_{i}.npy": npy(y) for i, y in enumerate(tf.nest.flatten(outputs))}
    with zipfile.ZipFile(Path(__file__).with_name(f"keras{sys.argv[1]}_{name}.zip"), "w") as archive:
        for file, data in members.items():
            archive.writestr(zipfile.ZipInfo(file), data, zipfile.ZIP_DEFLATED, 9)


def chosen(cases):
    return [case for case in cases if case.__name__ in sys.argv[2:] or not sys.argv[2:]]


if __name__ == "__main__":
    CASES = [spatial, reshaping, pointwise, merging, recurrent, masking, attention, nested, operations, stateful,
             images, cells, arguments, cropping]
    # Keras 3 cannot write its operations to .h5, and masks are operations there.
    ARCHIVE_ONLY = [operations, masking, applications, images, cells, arguments] if KERAS3 else []
    for case in chosen(CASES + ([volumes, preprocessing, applications] if KERAS3 else [nodes])):
        built = case() if case is preprocessing else randomized(case())  # adapt() has set those weights
        write(case.__name__, built, ["keras"] if case in ARCHIVE_ONLY else ["h5"] if case is nodes else ["keras", "h5"])
