"""Runs the random operator cases on real TFLM and compares them with firn's evaluator.

It needs the wheel of the reference commit, tflite-micro==0.dev20260820164721, which loads on Python 3.13.

    cmake --build build/dev --target export_operator_cases
    python tests/tflm_oracle/record.py build/dev/tests/tflm_oracle/export_operator_cases \
        --checksums tests/ops/data/tflm_checksums.txt

With --checksums it also records TFLM's outputs for tests/ops/tflm_test.cpp, which uses the default repeats and seed.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tflite_micro import runtime
from tflite_micro.tensorflow.lite.python import schema_py_generated as schema

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def checksum(data: bytes) -> int:
    """32-bit FNV-1a."""
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return value


def run_on_tflm(folder: Path) -> tuple[list[np.ndarray], list[str]]:
    """The outputs, and the names of the operators that gave them."""
    content = (folder / "model.tflite").read_bytes()
    model = schema.Model.GetRootAs(content)
    with contextlib.redirect_stdout(None):
        interpreter = runtime.Interpreter.from_bytes(content, arena_size=32 << 20)
    data, offset = (folder / "inputs.bin").read_bytes(), 0
    for index in range(model.Subgraphs(0).InputsLength()):
        details = interpreter.get_input_details(index)
        array = np.frombuffer(data, details["dtype"], int(np.prod(details["shape"])), offset)
        interpreter.set_input(array.reshape(details["shape"]).copy(), index)
        offset += array.nbytes
    interpreter.invoke()
    outputs = [np.array(interpreter.get_output(index)) for index in range(model.Subgraphs(0).OutputsLength())]
    codes = [model.OperatorCodes(index).BuiltinCode() for index in range(model.OperatorCodesLength())]
    return outputs, sorted(OPERATOR_NAMES[code] for code in codes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exporter", type=Path)
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checksums", type=Path)
    arguments = parser.parse_args()
    lines, total, different = [], 0, 0
    with tempfile.TemporaryDirectory() as root:
        subprocess.run([arguments.exporter, root, str(arguments.repeats), str(arguments.seed)], check=True)
        for folder in sorted(Path(root).glob("*/*")):
            name = folder.relative_to(root)
            print(name, end=": ", flush=True)  # first, since TFLM may abort
            outputs, operators = run_on_tflm(folder)
            got = np.concatenate([output.ravel().view(np.uint8) for output in outputs])
            wrong = int(np.count_nonzero(got != np.fromfile(folder / "outputs.bin", np.uint8)))
            print(f"{wrong} of {got.size} bytes differ ({' '.join(operators)})")
            total, different = total + got.size, different + wrong
            lines.append(f"{name} {checksum(got.tobytes()):08x}\n")
    print(f"{len(lines)} cases: {different} of {total} bytes differ")
    if arguments.checksums:
        arguments.checksums.write_text("".join(lines))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
