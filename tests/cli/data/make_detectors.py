"""Writes two detectors' last operators, inputs for them, and what TensorFlow Lite Micro finds in those.

Each row of NAME.npy holds one sample's boxes, classes, scores and count. builtin.tflite has LiteRT's own suppression,
and builtin.npy its results for `boxes`. Needs tensorflow and tflite-micro.
"""

from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema
from tflite_micro import runtime

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(1)
BOXES, CLASSES, MOST = 70, 3, 30
ANCHORS = np.hstack([RANDOM.uniform(0, 1, (BOXES, 2)), RANDOM.uniform(0.4, 0.9, (BOXES, 2))]).astype(np.float32)


def table(kind, **fields):
    made = kind()
    vars(made).update(fields)
    return made


def tensor(name, shape, scale=None, zero_point=0, buffer=0):
    if scale is None:
        return table(schema.TensorT, name=name, shape=shape, buffer=buffer)
    grid = table(schema.QuantizationParametersT, scale=[scale], zeroPoint=[zero_point])
    return table(schema.TensorT, name=name, shape=shape, type=schema.TensorType.INT8, quantization=grid)


def detector(regular, with_shapes):
    """The converter leaves the outputs without shapes, which only TFLM needs."""
    options = {
        "num_classes": CLASSES,
        "max_detections": MOST,
        "max_classes_per_detection": 1,
        "detections_per_class": 6,
        "use_regular_nms": regular,
        "nms_score_threshold": 0.5,
        "nms_iou_threshold": 0.3,
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    results = {"boxes": [1, MOST, 4], "classes": [1, MOST], "scores": [1, MOST], "count": [1]}
    tensors = [
        tensor("offsets", [1, BOXES, 4], 0.02, 5),
        tensor("chances", [1, BOXES, CLASSES + 1], 1 / 256, -128),
        tensor("real_offsets", [1, BOXES, 4]),
        tensor("real_chances", [1, BOXES, CLASSES + 1]),
        tensor("anchors", [BOXES, 4], buffer=1),
        *(tensor(name, shape if with_shapes else []) for name, shape in results.items()),
    ]
    operators = [table(schema.OperatorT, inputs=[i], outputs=[i + 2]) for i in (0, 1)]
    outputs = [5, 6, 7, 8]
    packed = list(flexbuffers.Dumps(options))
    operators.append(table(schema.OperatorT, opcodeIndex=1, inputs=[2, 3, 4], outputs=outputs, customOptions=packed))
    codes = {schema.BuiltinOperator.DEQUANTIZE: None, schema.BuiltinOperator.CUSTOM: "TFLite_Detection_PostProcess"}
    model = table(
        schema.ModelT,
        version=3,
        operatorCodes=[
            table(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code, customCode=name)
            for code, name in codes.items()
        ],
        subgraphs=[table(schema.SubGraphT, tensors=tensors, operators=operators, inputs=[0, 1], outputs=outputs)],
        buffers=[schema.BufferT(), table(schema.BufferT, data=ANCHORS.view(np.uint8).ravel())],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def found(interpreter, offsets, chances):
    interpreter.set_input(offsets[None], 0)
    interpreter.set_input(chances[None], 1)
    interpreter.invoke()
    *tables, count = (interpreter.get_output(k) for k in range(4))
    for rows in tables:
        rows[0, int(count[0]) :] = 0  # TFLM leaves these as they were
    return np.concatenate([part.ravel() for part in (*tables, count)])


def builtin_suppressions(x):
    given = {"boxes": x[:, :4], "scores": x[:, 4], "max_output_size": 12, "score_threshold": 0.3}
    hard = tf.raw_ops.NonMaxSuppressionV4(**given, iou_threshold=0.1, pad_to_max_output_size=True)
    soft = tf.raw_ops.NonMaxSuppressionV5(**given, iou_threshold=0.3, soft_nms_sigma=0.1, pad_to_max_output_size=True)
    return tf.concat([tf.reshape(tf.cast(part, tf.float32), [-1]) for part in (*hard, *soft)], 0)


def write_builtin():
    boxes = RANDOM.uniform(0, 1, (20, 5)).astype(np.float32)
    concrete = tf.function(builtin_suppressions).get_concrete_function(tf.TensorSpec(boxes.shape))
    model = tf.lite.TFLiteConverter.from_concrete_functions([concrete]).convert()
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], boxes)
    interpreter.invoke()
    (HERE / "builtin.tflite").write_bytes(model)
    np.save(HERE / "boxes.npy", boxes)
    np.save(HERE / "builtin.npy", interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))


def main():
    offsets = RANDOM.integers(-128, 128, (3, BOXES, 4), np.int8)
    # Many candidates with equal scores among them, then few, then none.
    chances = np.stack([RANDOM.integers(-128, top, (BOXES, CLASSES + 1), np.int8) for top in (128, 8, 0)])
    np.save(HERE / "offsets.npy", offsets)
    np.save(HERE / "chances.npy", chances)
    for name, regular in {"fast": False, "regular": True}.items():
        (HERE / f"{name}.tflite").write_bytes(detector(regular, with_shapes=False))
        interpreter = runtime.Interpreter.from_bytes(detector(regular, with_shapes=True), arena_size=1 << 20)
        np.save(HERE / f"{name}.npy", [found(interpreter, *sample) for sample in zip(offsets, chances, strict=True)])
    write_builtin()


if __name__ == "__main__":
    main()
