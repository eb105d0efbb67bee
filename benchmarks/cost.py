"""What one run of a program costs. Needs GNU time (Debian: time)."""

import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    status: int
    errors: str
    wall_seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory


def measure(command: list[str], environment: dict[str, str] | None = None) -> Run:
    # A child of this process would inherit Python's own peak, which is near firn's. GNU time is far smaller.
    with tempfile.NamedTemporaryFile("r") as figures:
        timed = ["/usr/bin/time", "--quiet", "--format=%U %S %M", f"--output={figures.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, env=environment, capture_output=True, text=True, errors="replace", check=False)
        wall_seconds = time.perf_counter() - start
        user, system, kibibytes = map(float, figures.read().split())
    return Run(done.returncode, done.stderr, wall_seconds, user + system, kibibytes * 1024 / 1e6)
