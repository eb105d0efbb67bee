#!/usr/bin/python3
"""Checks that firn refuses each input of oversized.py clearly, within 20 s of CPU time and 2 GB.

    tools/install-packages benchmarks && benchmarks/limits.py [FIRN [PATTERN...]]
"""

import contextlib
import os
import sys
import tempfile
from fnmatch import fnmatch

from cost import measure
from oversized import CASES

MOST_SECONDS = 20
MOST_MEGABYTES = 2000


def is_refused_in_bounds(firn: str, name: str) -> bool:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        arguments = CASES[name]().split()
        before = sorted(os.listdir())
        run = measure(["prlimit", f"--cpu={2 * MOST_SECONDS}", firn, *arguments])
        wrote_nothing = sorted(os.listdir()) == before
    message = next((line for line in run.errors.splitlines() if line.startswith("error[")), "")
    is_clear = run.status == 1 and message != "" and "[internal]" not in run.errors and "help: " in run.errors
    passed = is_clear and wrote_nothing and run.cpu_seconds <= MOST_SECONDS and run.megabytes <= MOST_MEGABYTES
    verdict = "ok" if passed else "FAILED"
    print(f"{verdict:6} {name:28} {run.cpu_seconds:5.1f} s {run.megabytes:5.0f} MB  {message[:100]}", flush=True)
    return passed


def main() -> int:
    firn = os.path.abspath(sys.argv[1] if sys.argv[1:] else "build/release/firn")
    names = [name for name in CASES if any(fnmatch(name, pattern) for pattern in sys.argv[2:] or ["*"])]
    passed = sum(is_refused_in_bounds(firn, name) for name in names)
    print(f"{passed} of {len(names)} passed")
    return int(passed < len(names) or not names)


if __name__ == "__main__":
    sys.exit(main())
