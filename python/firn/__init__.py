"""firn compiles neural networks for microcontrollers.

Each function runs the command of the same name, and its keywords are that command's options:

    build = firn.compile(model, "out", target="cortex-m4", calibrate=samples)
    print(build.arena_bytes, build.flash_bytes)
"""

from firn._commands import bench, compile, convert, inspect, run
from firn._program import Diagnostic, Error, ModelWarning
from firn._report import Report

__all__ = ["Diagnostic", "Error", "ModelWarning", "Report", "bench", "compile", "convert", "inspect", "run"]
