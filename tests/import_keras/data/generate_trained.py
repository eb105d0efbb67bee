"""Makes the fixtures of quantization-aware training, pruning and clustering: `generate_trained.py 2`.

It needs tf_keras with TF_USE_LEGACY_KERAS=1, tensorflow-model-optimization and qkeras.
"""
import numpy as np
import qkeras as q
import tensorflow as tf
import tensorflow_model_optimization as toolkit
from generate import RANDOM, L, chosen, each, keras, randomized, write
from tensorflow.python.util import nest

Q = toolkit.quantization.keras
prune = toolkit.sparsity.keras.prune_low_magnitude
nest.is_sequence = nest.is_nested  # QKeras's recurrent layers need the old name


def cluster(model, **options):
    start = toolkit.clustering.keras.CentroidInitialization.LINEAR
    return toolkit.clustering.keras.cluster_weights(model, 3, start, **options)


def network():
    image = keras.Input((6, 6, 2))
    x = L.ReLU()(L.BatchNormalization()(L.Conv2D(3, 2)(image)))
    x = L.DepthwiseConv2D(2, depth_multiplier=2, activation="relu")(x)
    x = L.Add()([x, L.SeparableConv2D(6, 1)(x)])
    x = L.Flatten()(L.Conv2DTranspose(1, 2)(L.AveragePooling2D()(x)))
    return randomized(keras.Model(image, [
        L.Dense(3, activation="softmax")(x), L.Activation("swish")(L.Dense(2, use_bias=False)(x)),
        L.Dense(2, activation="gelu")(x),
    ]))


def trained(model):
    """A few steps that set the ranges and move the weights off their grids."""
    for _ in range(2):
        with tf.GradientTape() as tape:
            x = RANDOM.normal(0, 1.5, (4, *model.input_shape[1:])).astype(np.float32)
            loss = sum(tf.reduce_mean(y**2) for y in tf.nest.flatten(model(x, training=True)))
        weights = model.trainable_weights
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            if gradient is not None:
                weight.assign_sub(0.02 * tf.sign(gradient))
    model(x)  # brings the clusters' indices up to date
    return model


def quantized():
    return trained(Q.quantize_model(network()))


def narrow():
    scheme = Q.experimental.default_n_bit.DefaultNBitQuantizeScheme(num_bits_weight=4, num_bits_activation=6)
    model = Q.quantize_apply(Q.quantize_annotate_model(randomized(keras.Sequential([
        keras.Input((4, 4, 2)), L.Conv2D(3, 2, activation="relu"), L.Flatten(), L.Dense(4),
    ]))), scheme)
    config = Q.default_8bit.Default8BitQuantizeRegistry().get_quantize_config(L.Dense(2))
    return trained(keras.Sequential([keras.Input((4, 4, 2)), model, Q.QuantizeWrapper(L.Dense(2), config)]))


def preserving():
    plain = toolkit.clustering.keras.strip_clustering(cluster(keras.Sequential([keras.Input((6,)), L.Dense(5)])))
    scheme = toolkit.experimental.combine.Default8BitClusterPreserveQuantizeScheme()
    return trained(Q.quantize_apply(Q.quantize_annotate_model(plain), scheme))


def with_masks(model):
    for weight in randomized(model).weights:
        if "/mask" in weight.name:
            weight.assign(RANDOM.integers(0, 2, weight.shape).astype(np.float32))
    return model


def pruned():
    image = keras.Input((6, 6, 2))
    narrow_dense = prune(q.QDense(2, kernel_quantizer="quantized_bits(4)"))
    return with_masks(keras.Model(image, [*prune(network())(image), narrow_dense(image)]))


def pruned_sequences():
    tokens = keras.Input((5,), dtype="int32")
    x = L.LSTM(2, return_sequences=True)(L.Embedding(4, 2, mask_zero=True)(tokens))
    return with_masks(prune(keras.Model(tokens, x)))


def clustered():
    image = keras.Input((6, 6, 2))
    rows = keras.Sequential([keras.Input((6, 6, 2)), L.Reshape((4, 18)),
                             L.Bidirectional(L.GRU(2, return_sequences=True)), L.LSTM(2)])
    sparse = keras.Sequential([keras.Input((6, 6, 2)), L.Dense(4)])
    sparse.weights[0].assign(sparse.weights[0] * [1, 0, 1, 0])
    return trained(keras.Model(image, [
        *cluster(network(), cluster_per_channel=True)(image), cluster(rows)(image),
        cluster(sparse, preserve_sparsity=True)(image),
    ]))


def qkeras_weights():
    x = keras.Input((6,))
    return randomized(keras.Model(x, [q.QDense(3, kernel_quantizer=name, bias_quantizer=name)(x) for name in [
        "quantized_bits(4)", "quantized_bits(6,1,alpha='auto')", "quantized_bits(3,0,0,alpha=0.5)",
        "quantized_bits(8,0,keep_negative=False,alpha=1)", "quantized_bits(12,2,alpha=1)", "quantized_bits(1,alpha=1)",
        "binary", "binary(True,'auto')", "stochastic_binary(alpha=1)", "ternary", "ternary(1,0.5)",
        "stochastic_ternary('auto')", "quantized_po2(4)", "quantized_po2(3,1,log2_rounding='floor')",
    ]]))


def qkeras_activations():
    x = keras.Input((24,))
    ties = q.QActivation("quantized_bits(6,2)")(x)
    return keras.Model(x, [q.QActivation(function)(ties) for function in [
        "quantized_relu(3,1)", "quantized_relu(4, 1, negative_slope=0.25)", q.quantized_bits(4, 1, 1), "binary", "ternary",
        q.quantized_tanh(3), "quantized_tanh(4,use_real_tanh=True)", "quantized_sigmoid(3,1)", "quantized_relu_po2(3)",
        "hard_sigmoid", "softmax",
    ]] + each(x, q.QActivation("quantized_relu(8,2)"), L.Activation(q.quantized_bits(8, 1, 1))))


def qkeras_layers():
    image = keras.Input((4, 4, 2))
    rows = L.Reshape((4, 8))(image)
    four = "quantized_bits(4,0,1)"
    kernel = {"kernel_quantizer": four, "bias_quantizer": "quantized_bits(6)"}
    separable = {"depthwise_quantizer": four, "pointwise_quantizer": "ternary"}
    return randomized(keras.Model(image, each(
        image,
        q.QConv2D(3, 2, activation="quantized_relu(4,2)", **kernel), q.QSeparableConv2D(2, 2, **separable),
        q.QDepthwiseConv2D(2, depth_multiplier=2, depthwise_quantizer=four, bias_quantizer=four),
        q.QBatchNormalization(), q.QBatchNormalization(scale=False), q.QConv2DBatchnorm(2, 2, **kernel),
        q.QDepthwiseConv2DBatchnorm(2, depthwise_quantizer=four, use_bias=False),
        q.QAveragePooling2D(3, average_quantizer="quantized_bits(5)", activation="quantized_tanh(5)"),
        q.QGlobalAveragePooling2D(average_quantizer="quantized_bits(4)"),
    ) + each(
        rows,
        q.QConv1D(2, 2, **kernel), q.QSeparableConv1D(2, 2, **separable),
        q.QLSTM(2, recurrent_quantizer=four, **kernel), q.QGRU(2, recurrent_quantizer=four, **kernel),
        q.QBidirectional(q.QSimpleRNN(2, recurrent_quantizer=four, **kernel)),
    )))


for case in chosen([quantized, narrow, preserving, pruned, pruned_sequences, clustered, qkeras_weights,
                    qkeras_activations, qkeras_layers]):
    # The toolkit cannot write two masks of one layer to .h5.
    write(case.__name__, case(), ["keras"] if case is pruned_sequences else ["keras", "h5"])
