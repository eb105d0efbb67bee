"""Checks with Arm's Vela that converting a model costs it no layer on an Ethos-U.

    python benchmarks/ethos_u.py build/release/firn MODEL.tflite ...

For each model it prints the operators that Vela leaves to the CPU, in the file as it is and in firn's .tflite.
It fails if firn's has one more there, or if Vela's own memory plan does not stand alone. Needs ethos-u-vela.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def cpu_operators(model: Path, accelerator: str, folder: Path) -> Counter[str]:
    options = ["--accelerator-config", accelerator, "--show-cpu-operations", "--output-dir", str(folder)]
    vela = [sys.executable, "-m", "ethosu.vela", str(model), *options]
    summary = subprocess.run(vela, check=True, capture_output=True, text=True).stdout
    plans = (folder / f"{model.stem}_vela.tflite").read_bytes().count(b"OfflineMemoryAllocation")
    if plans != 1:
        raise SystemExit(f"{model}: Vela's output holds {plans} memory plans")
    return Counter(re.findall(r"^\s*CPU: (\w+)", summary, re.MULTILINE))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("firn")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--accelerator", default="ethos-u55-128")
    arguments = parser.parse_args()
    worse = 0
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as name:
            converted = Path(name) / "converted.tflite"
            subprocess.run([arguments.firn, "convert", model, "-o", converted], check=True, capture_output=True)
            before, after = (cpu_operators(file, arguments.accelerator, Path(name)) for file in (model, converted))
        print(f"{model}: on the CPU {dict(before)} before, {dict(after)} after", flush=True)
        worse += after.total() > before.total()
    return 1 if worse else 0


if __name__ == "__main__":
    sys.exit(main())
