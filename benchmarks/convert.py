"""Times firn and TensorFlow's converter as each takes one Keras model to an int8 .tflite with the same samples.

    python benchmarks/convert.py MODEL.h5 SAMPLES.npy [--firn build/release/firn] [--runs 5]

Both run as whole processes, by turns. Needs TensorFlow in this Python, and GNU time (Debian: time).
"""

import argparse
import os
import statistics
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

from cost import measure

# What TensorFlow's guide to post-training integer quantization has a user write.
TENSORFLOW = """
import sys
import numpy as np
import tensorflow as tf

model = tf.keras.models.load_model(sys.argv[1], compile=False)
samples = np.load(sys.argv[2]).astype(np.float32).reshape(-1, 1, *model.input_shape[1:])
converter = tf.lite.TFLiteConverter.from_keras_model(model)
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([sample] for sample in samples)
converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
converter.inference_input_type = converter.inference_output_type = tf.int8
with open(sys.argv[3], "wb") as file:
    file.write(converter.convert())
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory


def conversion_cost(command: list[str], output: Path, environment: dict[str, str]) -> Cost:
    """Runs a command that must write a .tflite file to `output`."""
    output.unlink(missing_ok=True)
    run = measure(command, environment)
    if run.status != 0 or not output.exists() or output.read_bytes()[4:8] != b"TFL3":
        sys.exit(f"{command[0]} wrote no model:\n{run.errors[-2000:]}")
    return Cost(run.wall_seconds, run.cpu_seconds, run.megabytes)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a Keras .h5 or .keras file with one input")
    parser.add_argument("samples", help="a .npy file of calibration samples")
    parser.add_argument("--firn", default="build/release/firn", help="the program to measure")
    parser.add_argument("--runs", type=int, default=5, help="of each converter; the medians are reported")
    parser.add_argument("--keras2", action="store_true", help="load the model with the tf-keras package")
    arguments = parser.parse_args()
    environment = {**os.environ, "TF_USE_LEGACY_KERAS": "1" if arguments.keras2 else "0"}

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "model.tflite"
        commands = {
            "firn": [arguments.firn, "convert", arguments.model, "--calibrate", arguments.samples, "-o", str(output)],
            "TensorFlow": [sys.executable, "-c", TENSORFLOW, arguments.model, arguments.samples, str(output)],
        }
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        for _ in range(arguments.runs):
            for name, command in commands.items():
                costs[name].append(conversion_cost(command, output, environment))

    for name, runs in costs.items():
        fastest, slowest = min(c.seconds for c in runs), max(c.seconds for c in runs)
        middle = median(runs)
        wall = f"{middle.seconds:6.2f} s ({fastest:.2f} to {slowest:.2f})"
        print(f"{name:10} {wall} {middle.cpu_seconds:6.2f} s of CPU {middle.megabytes:6.0f} MB")
    ours, theirs = median(costs["firn"]), median(costs["TensorFlow"])
    speedup, saving = theirs.seconds / ours.seconds, theirs.megabytes / ours.megabytes
    print(f"firn is {speedup:.1f} times as fast, in 1/{saving:.1f} of the memory")


if __name__ == "__main__":
    main()
