#!/usr/bin/env python3
"""Measures the accuracy tables of docs/quantization.md, and prints them. With --update, rewrites them in the page.

Run it from the project's root, with a Python that has numpy. It needs ../shared and Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

SHARED = Path("../shared").resolve()
FASHION = Path("/usr/share/datasets/fashion-mnist")
PAGE = Path("docs/quantization.md")
FIRN = Path(os.environ.get("FIRN", "build/release/firn")).resolve()
TARGET = ["--target", "cortex-m4"]
FLASH_SHARE = 0.65

CLASSIFIERS = {
    "MobileNetV2-like, uneven channels": "acc_onnx_mobilenetv2_uneven",
    "ResNet": "acc_onnx_resnet",
    "Vision transformer": "acc_onnx_vit",
    "Depthwise-separable CNN": "acc_tf_keras_dscnn",
    "MobileNetV3-like": "acc_tf_keras_mobilenetv3",
    "CNN with batch normalization": "acc_tf_v1_cnn_bn_dropout",
}
UNEVEN = {
    "Weather, from raw units": "quant_raw_units_weather",
    "Boxes beside scores": "quant_boxes_and_scores",
    "Battery, unlike outputs": "quant_unlike_outputs_battery",
}

Array: TypeAlias = NDArray[Any]
Row = list[str]


def firn(*words: object, may_not_fit: bool = False) -> bool:
    """Returns whether the model met its flash budget."""
    done = subprocess.run([FIRN, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode and not (may_not_fit and "[flash-budget]" in done.stderr):
        sys.exit(done.stderr)
    return done.returncode == 0


@dataclass(frozen=True)
class Build:
    report: dict[str, Any]
    outputs: Array  # real numbers

    def cycles(self) -> int:
        return sum(layer["estimated_cycles"] for layer in self.report["layers"])

    def layers(self, precision: str) -> int:
        return sum(layer["precision"] == precision for layer in self.report["quantization"]["layers"])


def run(model: list[object], inputs: Path) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        firn("run", *model, "--input", inputs, "-o", folder)
        return np.asarray(np.load(Path(folder) / "output_0.npy"), np.float64)


def build_within(model: list[object], inputs: Path, flash: int | None) -> Build | None:
    with tempfile.TemporaryDirectory() as name:
        budget = ["--flash", flash] if flash else []
        if not firn("compile", *model, *TARGET, *budget, "--name", "net", "-o", name, may_not_fit=bool(flash)):
            return None
        report = json.loads((Path(name) / "report.json").read_text())
        about = report["outputs"][0]
        stored = run([Path(name) / "net.tflite"], inputs)
    return Build(report, (stored - about.get("zero_point", 0)) * about.get("scale", 1))


def build(model: list[object], inputs: Path) -> Build:
    built = build_within(model, inputs, None)
    assert built is not None
    return built


def fashion(name: str, header: int) -> Array:
    return np.frombuffer(gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)


class Classifier:
    """A network for Fashion-MNIST, calibrated on the first 200 training images and run on all test images."""

    def __init__(self, case: str, work: Path) -> None:
        folder = SHARED / "corpus" / case
        about = json.loads((folder / "case.json").read_text())
        shape = np.load(folder / "input_0.npy").shape[1:]
        self.tests, samples = work / f"{case}-tests.npy", work / f"{case}-samples.npy"
        np.save(samples, fashion("train-images-idx3", 16).reshape(-1, *shape)[:200] / np.float32(255))
        np.save(self.tests, fashion("t10k-images-idx3", 16).reshape(-1, *shape) / np.float32(255))
        self.labels = fashion("t10k-labels-idx1", 8)
        self.peer = about["accuracy"]
        self.source: list[object] = [folder / about["model"], *about["args"]]
        self.model: list[object] = [*self.source, "--calibrate", samples]
        self.int8 = build(self.model, self.tests)

    def top1(self, outputs: Array) -> str:
        return f"{np.mean(outputs.reshape(len(self.labels), -1).argmax(1) == self.labels):.2%}"

    def int8_row(self) -> Row:
        exact = run(self.source, self.tests)
        sqnr_db = 10 * np.log10(np.sum(exact**2) / np.sum((self.int8.outputs.reshape(exact.shape) - exact) ** 2))
        top1 = [self.top1(exact), f"{self.peer['peer_int8']:.2%}", self.top1(self.int8.outputs)]
        return [*top1, f"{self.peer['peer_sqnr_db']:.1f} dB", f"{sqnr_db:.1f} dB"]

    def int4_row(self) -> Row:
        flash = self.int8.report["flash_bytes"]
        narrow = build([*self.model, "--weights", "int4"], self.tests)
        fitted = build_within(self.model, self.tests, int(FLASH_SHARE * flash))
        row = [f"{flash:,}", self.top1(self.int8.outputs)]
        row += [f"{narrow.report['flash_bytes'] / flash:.0%}", self.top1(narrow.outputs)]
        if fitted is None:
            return [*row, "does not fit", ""]
        return [*row, f"{fitted.layers('int4')} of {narrow.layers('int4')}", self.top1(fitted.outputs)]


def uneven_row(case: str) -> Row:
    folder = SHARED / "faults" / case
    model: list[object] = [folder / "model.onnx", "--calibrate", folder / "calibrate.npy"]
    wanted = np.load(folder / "output_0.npy")
    wanted = wanted.reshape(-1, wanted.shape[-1])
    builds = [build([*model, *options], folder / "input_0.npy") for options in (["--min-sqnr", 0], [])]
    errors = [np.sqrt(np.mean((b.outputs.reshape(wanted.shape) - wanted) ** 2, 0)) / wanted.std(0) for b in builds]
    return [*(f"{error.max():.1%}" for error in errors), *(f"{b.cycles():,}" for b in builds)]


def table(columns: Row, cases: dict[str, Any], row: Callable[[Any], Row]) -> str:
    lines = [["Network", *columns], ["---", *("--:" for _ in columns)]]
    lines += [[name, *row(case)] for name, case in cases.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def measure_tables(work: Path) -> dict[str, str]:
    networks = {name: Classifier(case, work) for name, case in CLASSIFIERS.items()}
    int8 = ["Top-1, float", "Top-1, peer", "Top-1, firn", "SQNR, peer", "SQNR, firn"]
    int4 = ["Flash, int8", "Top-1, int8", "Flash, int4", "Top-1, int4", "Narrowed for 65%", "Top-1 at 65%"]
    mixed = ["Error, int8", "Error, default", "Cycles, int8", "Cycles, default"]
    return {
        "int8": table(int8, networks, Classifier.int8_row),
        "int4": table(int4, networks, Classifier.int4_row),
        "mixed": table(mixed, UNEVEN, uneven_row),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--update", action="store_true", help="rewrite the tables of the page")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        tables = measure_tables(Path(work))
    print(*tables.values(), sep="\n", end="")
    if not arguments.update:
        return
    page = PAGE.read_text()
    for name, text in tables.items():
        page, found = re.subn(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{text}", page)
        if found != 1:
            sys.exit(f"{PAGE} has no table marked <!-- {name} -->")
    PAGE.write_text(page)


if __name__ == "__main__":
    main()
