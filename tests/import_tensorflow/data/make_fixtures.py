"""Writes the models beside this file with TensorFlow, and for each NAME.expected with what TensorFlow computes.

Each line of NAME.expected is `in` or `out`, a tensor's name, its shape and its values. Several invocations of a
stateful model are separated by a line `next`.
"""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
raw = tf.raw_ops
random = np.random.default_rng(1)
Tensors = Mapping[str, Any]


def noise(*shape: int) -> Any:
    return (random.integers(-99, 100, shape) / 50).astype(np.float32)


def expect(name: str, *invocations: tuple[Tensors, Tensors]) -> None:
    def line(kind: str, key: str, value: Any) -> str:
        array = np.asarray(value)
        numbers = " ".join(f"{number:.6g}" for number in array.astype(np.float64).ravel())
        return f"{kind} {key} {'x'.join(map(str, array.shape)) or 'scalar'} {numbers}\n"

    blocks = [
        "".join(line(kind, *item) for kind, side in (("in", ins), ("out", outs)) for item in side.items())
        for ins, outs in invocations
    ]
    Path(f"{name}.expected").write_text("next\n".join(blocks))


def without_hints(graph: Any) -> Any:
    """Drops placement and cached shapes, which are most of a small graph's bytes."""
    graph.ClearField("debug_info")
    for function in graph.library.function:
        function.ClearField("arg_attr")
        function.ClearField("attr")
    for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
    return graph


def graph_case(name: str, build: Callable[..., Tensors], **inputs: Any) -> None:
    with tf.Graph().as_default() as graph, v1.Session() as session:
        holders = {key: v1.placeholder(value.dtype, value.shape, key) for key, value in inputs.items()}
        outputs = {f"out/{key}": tf.identity(value, f"out/{key}") for key, value in build(**holders).items()}
        expect(name, (inputs, session.run(outputs, {holders[key]: value for key, value in inputs.items()})))
        Path(f"{name}.pb").write_bytes(without_hints(graph.as_graph_def()).SerializeToString(deterministic=True))


def elementwise(x: Any, y: Any) -> Tensors:
    plain = "Abs Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor IsFinite IsInf IsNan Neg Reciprocal Round Sigmoid"
    plain += " Sign Sin Sinh Square Tanh"
    pairs = "Atan2 DivNoNan MulNoNan Greater LessEqual Maximum NotEqual SquaredDifference"
    whole, divisor = tf.cast(x * 10, tf.int32), tf.constant([3, -4, 5])
    return {
        **{op: getattr(raw, op)(x=x) for op in plain.split()},
        **{op: getattr(raw, op)(features=x) for op in "Elu LeakyRelu Relu6 Selu Softplus Softsign".split()},
        **{op: getattr(raw, op)(x=x, y=y) for op in pairs.split()},
        **{op: getattr(raw, op)(x=whole, y=divisor) for op in ("Div", "FloorDiv", "FloorMod", "TruncateMod")},
        "Log1p": tf.math.log1p(tf.abs(x)),
        "AddN": tf.add_n([x, x, x * y]),
        "Clip": raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=1.0),
        "SelectRows": raw.Select(condition=x[:, 0] > 0, x=x, y=-x),
        "Half": tf.cast(tf.constant([0.5, -3, 1e-6], tf.float16), tf.float32) * y,
        "Double": tf.cast(tf.cast(x, tf.float64) + tf.constant(0.25, tf.float64), tf.float32),
    }


def movement(x: Any, i: Any) -> Tensors:
    return {
        "slice": tf.slice(x, [1, 0, 1], [1, -1, 2]),
        "backward": x[::-1, -2::-1, 3:0:-2],
        "ellipsis": x[..., None, -1],
        "new_axes": x[None, 1, :, None],
        "split": tf.split(x, [1, -1, 1], 2)[1],
        "unpack": tf.unstack(x, axis=1)[2],
        "gather": tf.gather(x, i, axis=2),
        "batch_gather": tf.gather(x, i, batch_dims=1),
        "gather_nd": tf.gather_nd(x, i % 2),
        "one_hot": tf.one_hot(i, 3, axis=1),
        "band": tf.linalg.band_part(x, 1, 0),
        "roll": tf.roll(x, [-1, 5], [1, 2]),
        "reverse_sequence": tf.reverse_sequence(x, [2, 3], 1),
        "mirror": tf.pad(x[0], [[1, 2], [0, 1]], "REFLECT"),
        "pad": tf.pad(x[0], [[1, 0], [0, 1]], constant_values=3),
        "tile": tf.tile(x[0, :2], [2, 1]),
        "range": tf.range(0, 0.35, 0.1) + x[0, 0],
        "cumsum": tf.cumsum(x, 1, exclusive=True, reverse=True),
        "top": tf.math.top_k(x).indices,
        "argmin": tf.argmin(x, 1),
        "any": tf.reduce_any(x > 1.5, [0, -1], keepdims=True),
        "matmul": tf.matmul(x, x, transpose_a=True),
    }


def layers(x: Any) -> Tensors:
    spread = tf.space_to_batch(x, [2, 3], [[1, 0], [1, 1]])
    statistics = noise(2), noise(2), noise(2), abs(noise(2))

    def norm(image: Any) -> Any:
        return v1.nn.fused_batch_norm(image, *statistics, is_training=False)[0]

    return {
        "explicit": tf.nn.conv2d(x, noise(2, 2, 2, 1), 2, [[0, 0], [2, 0], [0, 1], [0, 0]]),
        "depthwise": tf.nn.depthwise_conv2d(x, noise(3, 3, 2, 2), [1, 2, 2, 1], "SAME"),
        "up_same": norm(tf.nn.conv2d_transpose(x, noise(3, 3, 2, 2), [1, 9, 8, 2], 2, "SAME")),
        "up_valid": tf.nn.conv2d_transpose(x, noise(2, 1, 1, 2), [1, 11, 8, 1], 2, "VALID"),
        "average": norm(tf.nn.avg_pool2d(x, 3, 2, "SAME")),
        "bilinear": tf.image.resize(x, [3, 5]),
        "nearest": v1.image.resize_nearest_neighbor(x, [3, 6], align_corners=True),
        "lrn": tf.nn.lrn(x, 1, 2, 0.3, 0.75),
        "to_batch": spread,
        "to_space": tf.batch_to_space(spread, [3, 2], [[0, 2], [1, 0]]),
        "to_depth": tf.nn.space_to_depth(x[:, 1:], 2),
    }


def volumes(x: Any) -> Tensors:
    return {
        "strided": tf.nn.conv3d(x, noise(2, 3, 2, 2, 1), [1, 2, 1, 2, 1], "SAME"),
        "valid": tf.nn.conv3d(x, noise(2, 1, 2, 2, 2), [1] * 5, "VALID"),
        "greatest": tf.nn.max_pool3d(x, 2, 2, "SAME"),
        "average": tf.nn.avg_pool3d(x, [3, 2, 2], [2, 1, 3], "SAME"),
    }


def selections(x: Any) -> Tensors:
    top = tf.math.top_k(tf.round(x[0]), 3)
    signed_zeros = x * [0.0, 1.0, -0.0, 1.0]
    return {
        "top_values": top.values,
        "top_indices": top.indices,
        "patches": tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 1, 1], "SAME"),
        "spread_patches": tf.image.extract_patches(x, [1, 2, 1, 1], [1, 1, 2, 1], [1, 2, 1, 1], "VALID"),
        "diagonal": tf.linalg.diag(x[0, 0]),
        "wide_diagonal": tf.linalg.diag(x[0, 0, 0], num_rows=4, num_cols=5),
        "eye": x[0, 0] @ tf.eye(4),
        "sign_bit": tf.bitwise.bitwise_and(tf.bitcast(signed_zeros, tf.int32), tf.int32.min) < 0,
    }


def dilated(x: Any) -> Tensors:
    rows = tf.nn.convolution(x[0], noise(2, 2, 3), padding="VALID", dilations=2)
    return {"image": tf.nn.atrous_conv2d(x, noise(3, 3, 2, 1), 2, "SAME"), "rows": rows}


def fake_quant(x: Any) -> Tensors:
    by_channel = tf.quantization.fake_quant_with_min_max_vars_per_channel
    weights = by_channel(noise(3, 2), [-2.0, -1.0], [2.0, 1.0], narrow_range=True)
    return {
        "dense": tf.quantization.fake_quant_with_min_max_args(x, -1.1, 2) @ weights,
        "four_bits": tf.quantization.fake_quant_with_min_max_vars(x, -0.7, 1.0, 4),
        "channels": by_channel(x, [-1.0, 0.0, 0.3], [1.1, 0.0, 2.0], 5),
    }


def scan(x: Any) -> Tensors:
    """Reads a list backward and a tensor by index, and writes a list."""
    weights, rows = noise(2, 2), tf.TensorArray(tf.float32, 5).unstack(x[0])

    def step(t: Any, state: Any, states: Any) -> tuple[Any, Any, Any]:
        state = tf.tanh((state + rows.read(4 - t)) @ weights) + x[:, t] * tf.cast(t, tf.float32)
        return t + 1, state, states.write(4 - t, state)

    _, last, states = tf.while_loop(lambda t, *_: t < 5, step, [0, tf.zeros([1, 2]), tf.TensorArray(tf.float32, 5)])
    return {"last": last, "all": states.stack()}


def nested_loops(x: Any) -> Tensors:
    def inner(i: Any, total: Any) -> tuple[Any, Any]:
        return i + 1, tf.while_loop(lambda j, _: j < 3, lambda j, t: (j + 1, tf.sin(t + x)), [0, total])[1]

    return {"y": tf.while_loop(lambda i, _: i < 4, inner, [0, x])[1]}


def growing_loop(x: Any) -> Tensors:
    shapes = [tf.TensorShape([]), tf.TensorShape([None])]
    return {"y": tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.concat([y + 1, x], 0)), [0, x], shapes)[1]}


def branches(x: Any) -> Tensors:
    def choose(y: Any) -> Any:
        return tf.cond(y[0] > 0, lambda: tf.cond(y[1] > 0, lambda: y * 2, lambda: tf.ones(2)), lambda: -y)

    return {"then": choose(abs(x)), "inner_else": choose(abs(x) * [1, -1]), "else": choose(-abs(x))}


def cases(x: Any, k: Any) -> Tensors:
    options = [lambda: x * 2, lambda: tf.ones(2), lambda: -x]
    return {"second": tf.switch_case(k, options), "beyond": tf.switch_case(k - 5, options)}


def training_checkpoint() -> None:
    """A negated flag, a dropout rate, batch normalization, a partitioned variable and one saved under another name."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, mode = v1.placeholder(tf.float32, [None, 2, 2, 1], "x"), v1.placeholder(tf.bool, [], "deployed")
        rate = v1.placeholder(tf.float32, None, "amount")
        kernel, gamma, beta, mean = (v1.Variable(noise(*shape)) for shape in ((1, 1, 1, 2), (2,), (2,), (2,)))
        variance = v1.Variable(abs(noise(2)), name="variance")
        image = tf.nn.conv2d(x, kernel, 1, "SAME")
        image = tf.cond(tf.logical_not(mode), lambda: v1.nn.fused_batch_norm(image, gamma, beta)[0],
                        lambda: v1.nn.fused_batch_norm(image, gamma, beta, mean, variance, is_training=False)[0])
        partitioner = v1.fixed_size_partitioner(2, 1)
        weights = v1.get_variable("weights", initializer=tf.constant(noise(8, 3)), partitioner=partitioner)
        logits = tf.matmul(tf.nn.dropout(tf.reshape(image, [-1, 8]), rate), weights, name="logits")
        tf.nn.softmax(logits, name="probs")
        labels = v1.placeholder(tf.int32, [None], "labels")
        tf.identity(raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)[0], "loss")
        wide = v1.get_variable("wide", initializer=tf.range(130.0), partitioner=v1.fixed_size_partitioner(2))
        stored = {"wide": list(wide), "kernel": kernel, "gamma": gamma, "beta": beta, "mean": mean, "renamed": variance}
        saver = v1.train.Saver({**stored, "weights": list(weights)}, save_relative_paths=True)
        session.run(v1.global_variables_initializer())
        saver.save(session, "training/model.ckpt-7", write_meta_graph=False)
        meta = saver.export_meta_graph(strip_default_attrs=True)
        without_hints(meta.graph_def)
        meta.ClearField("meta_info_def")
        meta.ClearField("collection_def")
        Path("training/model.ckpt-7.meta").write_bytes(meta.SerializeToString(deterministic=True))
        sample = noise(1, 2, 2, 1)
        expect("training", ({"x": sample}, {"probs": session.run("probs:0", {x: sample, mode: True, rate: 0})}))


def saved_model() -> None:
    """One signature is a pure function, and the other keeps state."""
    module = tf.Module()
    module.weights, module.total = tf.Variable(noise(2, 2)), tf.Variable(noise(1, 2), name="total")
    row = tf.TensorSpec([1, 2])

    @tf.function(input_signature=[row, row])
    def combine(zeta: Any, alpha: Any) -> Tensors:
        return {"sum": zeta @ module.weights + alpha, "best": tf.argmax(zeta, 1)}

    @tf.function(input_signature=[row])
    def stream(x: Any) -> Tensors:
        before = module.total.read_value()
        module.total.assign(before * 0.5)
        module.total.assign_add(x @ module.weights)
        return {"before": before, "after": module.total * 2}

    tf.saved_model.save(module, "saved_model", {"serving_default": combine, "stream": stream})
    Path("saved_model/fingerprint.pb").unlink()
    Path("saved_model/assets").rmdir()
    inputs = {"alpha": noise(1, 2), "zeta": noise(1, 2)}
    expect("saved_model", (inputs, dict(sorted(combine(**inputs).items()))))
    expect("stream", *[({"x": x}, dict(sorted(stream(x).items()))) for x in noise(3, 1, 2)])


def edges(x: Any) -> Tensors:
    """Results that are tiny or huge are scaled or shifted, so that their last digits count."""
    whole = tf.cast(x * 10, tf.int32)
    small = tf.cast(tf.stack([whole, -whole]), tf.int8)
    return {
        "floor_div": x // 0.1,
        "mod": raw.Mod(x=x * 1e6, y=0.3),
        "erfc_tail": tf.math.log(tf.math.erfc(x + 2)),
        "gelu": x * tf.math.erfc(-x * 0.70710678) / 2,
        "crossed_clip": raw.ClipByValue(t=x, clip_value_min=1.0, clip_value_max=-1.0),
        "wide_pad": tf.pad(whole, [[1, 0]], constant_values=2**24 + 1)[:1] - 2**24,
        "wrapped": tf.cast(tf.cast(whole, tf.uint16) * tf.constant(3000, tf.uint16), tf.int32),
        "wide_product": tf.matmul(small[None], small[None], adjoint_b=True, output_type=tf.int32),
    }


def suppression(boxes: Any, scores: Any) -> Tensors:
    one = {"boxes": boxes[0, :, 0], "scores": scores[0, :, 0], "max_output_size": 14, "iou_threshold": 0.2}
    padded = {**one, "score_threshold": 0.1, "pad_to_max_output_size": True}
    v4 = raw.NonMaxSuppressionV4(**padded)
    soft = raw.NonMaxSuppressionV5(**padded, soft_nms_sigma=0.1)
    apart = tf.image.combined_non_max_suppression(boxes, scores, 3, 5, 0.2, 0.3)
    shared = tf.image.combined_non_max_suppression(boxes[:, :, :1], scores, 4, 20, 0.1, 1.0, True, False)
    return {
        "v1_count": tf.size(raw.NonMaxSuppression(**one)),
        "v3_count": tf.shape(tf.gather(one["boxes"], raw.NonMaxSuppressionV3(**one, score_threshold=0.5))),
        **{
            f"{name}{i}": value
            for name, values in {"v4_": v4, "soft": soft, "apart": apart, "shared": shared}.items()
            for i, value in enumerate(values)
        },
    }


def resampling(x: Any, volume: Any) -> Tensors:
    methods = "bilinear bicubic lanczos3 lanczos5 gaussian mitchellcubic".split()
    return {
        **{method: tf.image.resize(x, [3, 7], method, antialias=True) for method in methods},
        **{f"plain_{method}": tf.image.resize(x, [3, 7], method) for method in ("bicubic", "lanczos3", "area")},
        "old_bicubic": v1.image.resize_bicubic(x, [3, 7]),
        "corners": v1.image.resize_bicubic(x, [7, 3], align_corners=True),
        "shifted": raw.ScaleAndTranslate(images=x, size=[3, 2], scale=[1.5, 0.75], translation=[-2.25, -0.5]),
        "same": tf.nn.conv3d_transpose(volume, noise(3, 2, 3, 1, 2), [1, 4, 2, 5, 1], [2, 1, 2], "SAME"),
        "valid": tf.nn.conv3d_transpose(volume, noise(2, 1, 2, 2, 2), [1, 5, 3, 4, 2], [2, 2, 1], "VALID"),
    }


def main() -> None:
    os.chdir(Path(__file__).parent)
    for folder in ("training", "saved_model"):
        shutil.rmtree(folder, ignore_errors=True)
    graph_case("elementwise", elementwise, x=noise(2, 3), y=np.float32([0, 1.5, -2]))
    graph_case("movement", movement, x=noise(2, 3, 4), i=np.int32([[2, 1], [0, 2]]))
    graph_case("layers", layers, x=noise(1, 5, 4, 2))
    graph_case("dilated", dilated, x=noise(1, 5, 4, 2))
    graph_case("fake_quant", fake_quant, x=noise(4, 3))
    graph_case("nested_loops", nested_loops, x=noise(2))
    graph_case("growing_loop", growing_loop, x=noise(2))
    graph_case("cases", cases, x=noise(2), k=np.int32(1))
    saved_model()
    for version in (2, 1):
        graph_case(f"scan_v{version}", scan, x=noise(1, 5, 2))
        graph_case(f"branches_v{version}", branches, x=noise(2))
        v1.disable_control_flow_v2()
    v1.disable_resource_variables()
    v1.disable_eager_execution()
    training_checkpoint()
    graph_case("volumes", volumes, x=noise(2, 3, 3, 4, 2))
    graph_case("selections", selections, x=noise(1, 3, 3, 4))
    graph_case("edges", edges, x=np.float32([1, 0.5, -0.7, 4, -3]))
    distinct = (random.permutation(48).reshape(2, 12, 2) / 32).astype(np.float32)
    graph_case("suppression", suppression, boxes=noise(2, 12, 2, 4), scores=distinct)
    graph_case("resampling", resampling, x=noise(1, 5, 4, 1), volume=noise(1, 2, 2, 3, 2))


if __name__ == "__main__":
    main()
