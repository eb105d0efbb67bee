"""Has a live model's own framework write it to a file, in inference mode."""

from __future__ import annotations

import importlib
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from firn._data import Array, comes_from, is_path
from firn._program import Error, execute, failure

Example = Callable[[], list[Array]]  # one sample of each input, with a batch of 1


@dataclass
class ModelFile:
    path: str
    options: dict[str, Any] = field(default_factory=dict)  # that reading it needs


def _is_keras(model: object) -> bool:
    return comes_from(model, "keras", "tf_keras")


def input_count(model: Any) -> int:
    """How many arrays a PyTorch module takes. Other frameworks' data sets keep the features together."""
    if _is_keras(model) or not comes_from(model, "torch") or not hasattr(model, "forward"):
        return 1
    parameters = inspect.signature(model.forward).parameters.values()
    return max(1, sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters))


def _needed(package: str, reason: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as problem:
        raise failure("missing-tool", f"{reason} needs {package}", f"pip install {package}") from problem


def _from_torch(model: Any, stem: Path, example: Example) -> ModelFile:
    torch = importlib.import_module("torch")
    if not isinstance(model, torch.export.ExportedProgram):
        # Each part gets its own mode back, since some may be frozen.
        modes = [(part, part.training) for part in model.modules()]
        device = next((each.device for each in model.parameters()), "cpu")
        try:
            exported = torch.export.export(model.eval(), tuple(torch.tensor(x, device=device) for x in example()))
        finally:
            for part, training in modes:
                part.training = training
        model = exported
    torch.export.save(model, f"{stem}.pt2")
    return ModelFile(f"{stem}.pt2")


def _traced_keras(model: Any, stem: Path, example: Example) -> ModelFile:
    tf = _needed("tensorflow", "a Keras model with code of its own")
    if getattr(model, "inputs", None):
        names = [each.name.partition(":")[0].replace("/", "_") for each in model.inputs]
        specs = [tf.TensorSpec([1, *x.shape[1:]], x.dtype, name) for x, name in zip(model.inputs, names, strict=True)]
    else:
        specs = [tf.TensorSpec(x.shape, x.dtype, f"input_{i}") for i, x in enumerate(example())]
    layout = getattr(model, "input", None)
    outputs: list[str] = []

    def serve(*inputs: Any) -> dict[str, Any]:
        given = tf.nest.pack_sequence_as(layout, list(inputs)) if isinstance(layout, dict) else list(inputs)
        results = tf.nest.flatten(
            model(given[0] if len(inputs) == 1 and isinstance(given, list) else given, training=False)
        )
        outputs[:] = [f"output_{i}" for i in range(len(results))]
        return dict(zip(outputs, results, strict=True))

    function = tf.function(serve).get_concrete_function(*specs)
    holder = tf.Module()
    holder.variables_ = list(function.variables)
    tf.saved_model.save(holder, str(stem), signatures=function)
    # A SavedModel would have them sorted by name.
    return ModelFile(str(stem), {"inputs": [spec.name for spec in specs], "outputs": outputs})


def _from_keras(model: Any, stem: Path, example: Example) -> ModelFile:
    # Keras's own file keeps whole layers and their state, but names code without holding what it computes.
    try:
        model.save(f"{stem}.keras")
        execute(["check", f"{stem}.keras"])
    except (Error, NotImplementedError, TypeError, ValueError):
        return _traced_keras(model, stem, example)
    return ModelFile(f"{stem}.keras")


def _from_onnx(model: Any, stem: Path) -> ModelFile:
    Path(f"{stem}.onnx").write_bytes(model.SerializeToString())
    return ModelFile(f"{stem}.onnx")


def _from_scikit_learn(model: Any, stem: Path, example: Example) -> ModelFile:
    converter = _needed("skl2onnx", "a scikit-learn model")
    sample = np.zeros((1, model.n_features_in_)) if hasattr(model, "n_features_in_") else example()[0]
    return _from_onnx(converter.to_onnx(model, sample.astype(np.float32)), stem)


def model_file(model: Any, folder: Path, example: Example) -> ModelFile:
    if is_path(model):
        return ModelFile(os.fspath(model))
    stem = folder / "model"
    try:
        if _is_keras(model):  # first, since it is a torch module too under that backend
            return _from_keras(model, stem, example)
        if comes_from(model, "torch"):
            return _from_torch(model, stem, example)
        if comes_from(model, "sklearn"):
            return _from_scikit_learn(model, stem, example)
        if type(model).__name__ == "ModelProto":
            return _from_onnx(model, stem)
    except Error:
        raise
    except Exception as problem:
        message = f"the framework cannot export this {type(model).__name__}: {problem}"
        raise failure("export-failed", message, "see the framework's own error, above") from problem
    raise failure(
        "not-a-model",
        f"a {type(model).__name__} is no model that firn knows",
        "give a path, or a Keras, PyTorch, ONNX or scikit-learn model",
    )
