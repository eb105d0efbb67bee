"""Records what real TFLM makes of each case of tests/import_tflite/kernel_cases.cpp.

    cmake --build build/dev --target export_kernel_cases
    build/dev/tests/tflm_oracle/export_kernel_cases |
        python tests/tflm_oracle/verdicts.py tests/import_tflite/data/verdicts.txt

Each case gets a letter. R: TFLM refuses it or aborts. D: its outputs differ from those of LiteRT's reference kernels.
a: they agree. u: TFLM runs it, but LiteRT does not. Needs the tensorflow and tflite-micro packages.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
from tflite_micro import runtime
from tflite_micro.tensorflow.lite.python import schema_py_generated as schema

Outputs = list[np.ndarray]


def sample(details: dict, position: int) -> np.ndarray:
    """Positive values, so that roots and quotients exist."""
    dtype, random = np.dtype(details["dtype"]), np.random.default_rng(position)
    if dtype.kind == "f":
        return np.array(random.uniform(0.5, 1.5, details["shape"]), dtype)
    low, high = {"bool": (0, 2), "int8": (-20, 20), "uint8": (108, 148), "int16": (8000, 16000)}.get(dtype.name, (1, 9))
    return np.array(random.integers(low, high, details["shape"]), dtype)


def on_tflm(model: bytes) -> Outputs:
    graph = schema.Model.GetRootAs(model).Subgraphs(0)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=1 << 16)
    for k in range(graph.InputsLength()):
        interpreter.set_input(sample(interpreter.get_input_details(k), k), k)
    interpreter.invoke()
    return [np.array(interpreter.get_output(k)) for k in range(graph.OutputsLength())]


def on_litert(model: bytes) -> Outputs:
    resolver = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for k, details in enumerate(interpreter.get_input_details()):
        interpreter.set_tensor(details["index"], sample(details, k))
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def outputs_of(run: Callable[[bytes], Outputs], models: list[bytes]) -> list[Outputs | None]:
    """In child processes, since a kernel may abort: the next child goes on after that model."""
    results: list[Outputs | None] = []
    while len(results) < len(models):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            for model in models[len(results) :]:
                signal.alarm(20)
                try:
                    outputs = run(model)
                except (RuntimeError, ValueError):
                    outputs = None
                os.write(writer, pickle.dumps(outputs))
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            while pipe.peek(1):
                results.append(pickle.load(pipe))
        if os.waitpid(child, 0)[1] != 0:
            results.append(None)
    return results[: len(models)]


def agree(a: np.ndarray, b: np.ndarray) -> bool:
    tolerance = {"float32": 1e-3, "int8": 2, "uint8": 2, "int16": 64}.get(a.dtype.name, 0)
    return a.size == b.size and np.allclose(a.ravel().astype(float), b.ravel().astype(float), 0, tolerance, True)


def main() -> None:
    groups = [line.split() for line in sys.stdin]
    models = [bytes.fromhex(word) for group in groups for word in group[1:]]
    micro = outputs_of(on_tflm, models)
    lite = iter(outputs_of(on_litert, [model for model, got in zip(models, micro, strict=True) if got is not None]))

    def verdict(got: Outputs | None) -> str:
        if got is None:
            return "R"
        wanted = next(lite)
        return "u" if wanted is None else "a" if all(map(agree, got, wanted)) else "D"

    letters = map(verdict, micro)
    lines = [f"{group[0]} {''.join(next(letters) for _ in group[1:])}\n" for group in groups]
    Path(sys.argv[1]).write_text("".join(lines))


if __name__ == "__main__":
    main()
