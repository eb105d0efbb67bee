"""The commands, with keywords for their options."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from firn._data import Array, Samples, as_array, is_path, samples_of
from firn._models import input_count, model_file
from firn._program import Diagnostic, execute, failure, warn_of
from firn._report import Report

_DATA = ("input", "calibrate", "validate")
_WITH_COMMAS = ("inputs", "outputs", "columns", "classes", "mean", "std")
_OF_THE_MODEL = ("inputs", "outputs", "shape", "set", "checkpoint", "signature", "ops", "io_layout")


class _Call:
    """One command line, and the files that it needs."""

    def __init__(self, model: Any, options: dict[str, Any], folder: Path) -> None:
        self.folder = folder
        self._model = model
        self._example = options.pop("example", None)
        self._options = {key: value for key, value in options.items() if value is not None and value is not False}
        self._samples: dict[str, Samples] = {}
        self._saved = 0
        self._file = None
        self._file = model_file(model, folder, self._first_sample)

    def _data(self, key: str) -> Samples:
        if key not in self._samples:
            count = input_count(self._model)
            self._samples[key] = samples_of(self._options[key], count, self._first_input_rank, key == "calibrate")
        return self._samples[key]

    def _first_input_rank(self) -> int:
        if self._file is None:  # the data is asked for to trace the model, whose call takes batches
            return 0
        options = {key: value for key, value in self._options.items() if key in _OF_THE_MODEL}
        return len(json.loads(execute(self._words("inspect", {**options, "json": True}))[0])["inputs"][0]["shape"])

    def _first_sample(self) -> list[Array]:
        if self._example is not None:
            arrays = samples_of(self._example, 1, self._first_input_rank, False).arrays()
        else:
            given = (self._data(key).arrays() for key in _DATA if key in self._options)
            arrays = [array[:1] for array in next(filter(None, given), [])]
        if not arrays:
            raise failure("missing-shape", "this model does not state its inputs' shapes", "give example=ARRAY")
        return [array.astype(np.float32) if array.dtype == np.float64 else array for array in arrays]

    def _text(self, key: str, value: Any) -> str:
        if is_path(value):
            return os.fsdecode(value)
        if key == "shape":
            return "x".join(map(str, value))
        if np.ndim(value) == 0:
            return str(value).lower()
        self._saved += 1
        path = self.folder / f"{key}_{self._saved}.npy"
        np.save(path, as_array(value), allow_pickle=False)
        return str(path)

    def _values(self, key: str, value: Any) -> list[str]:
        """One for each time that the option is given."""
        if key in _DATA:
            return [(f"{name}=" if name else "") + self._text(key, each) for name, each in self._data(key).inputs]
        if isinstance(value, Mapping):
            return [f"{name}={self._text(key, each)}" for name, each in value.items()]
        if is_path(value) or np.ndim(value) == 0 or key == "labels":
            return [self._text(key, value)]
        return [",".join(map(str, value))] if key in _WITH_COMMAS else [self._text(key, each) for each in value]

    def _words(self, command: str, options: dict[str, Any]) -> list[str]:
        assert self._file is not None
        path = self._file.path
        words = [command, os.path.join(".", path) if path.startswith("-") else path]
        for key, value in {**self._file.options, **options}.items():
            option = "--" + key.replace("_", "-")
            words += [option] if value is True else [f"{option}={text}" for text in self._values(key, value)]
        return words

    def execute(self, command: str, **more: Any) -> tuple[str, list[Diagnostic]]:
        labels = self._data("validate").labels if "validate" in self._options else None
        if labels is not None and labels.dtype.kind in "iu":
            self._options.setdefault("labels", labels)
        output, diagnostics = execute(self._words(command, {**self._options, **more}))
        warn_of(diagnostics)
        return output, diagnostics


@contextmanager
def _call(model: Any, options: dict[str, Any]) -> Iterator[_Call]:
    with tempfile.TemporaryDirectory(prefix="firn-") as folder:
        yield _Call(model, options, Path(folder))


def compile(model: Any, output: str | os.PathLike[str], **options: Any) -> Report:
    """Writes standalone C, a TFLM bundle and the report into the folder `output`."""
    with _call(model, options) as call:
        text, diagnostics = call.execute("compile", output=output, json=True)
    return Report(json.loads(text), Path(output, "report.html").read_text("utf-8"), diagnostics)


def convert(model: Any, output: str | os.PathLike[str], **options: Any) -> Path:
    """Writes one .tflite or .onnx file, and gives its path. The options of `compile` give the same model."""
    with _call(model, options) as call:
        call.execute("convert", output=output)
    return Path(output)


def run(model: Any, *inputs: Any, **options: Any) -> list[Array]:
    """Runs the model on one sample or many, and gives an array for each output.

    With the options of `compile`, `target` and the budgets among them, it computes what the firmware will.
    """
    if inputs:
        options["input"] = inputs[0] if len(inputs) == 1 else inputs
    with _call(model, options) as call:
        folder = call.folder / "outputs"
        call.execute("run", output=folder)
        return [np.load(folder / f"output_{k}.npy") for k in range(len(list(folder.glob("output_*.npy"))))]


def inspect(model: Any, **options: Any) -> Report:
    """The model as `compile` would build it."""
    with _call(model, options) as call:
        page = Path(options.get("html") or call.folder / "report.html")
        text, diagnostics = call.execute("inspect", html=page, json=True)
        return Report(json.loads(text), page.read_text("utf-8"), diagnostics)


def bench(model: Any, **options: Any) -> Report:
    """Builds for the target, runs that in QEMU, checks the outputs and measures."""
    with _call(model, options) as call:
        text, diagnostics = call.execute("bench", json=True)
    return Report(json.loads(text), None, diagnostics)
