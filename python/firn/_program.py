"""Runs the firn program, and turns what it says into exceptions and warnings."""

from __future__ import annotations

import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields

_PROGRESS_COLUMNS = 60


@dataclass(frozen=True)
class Diagnostic:
    """One message of the program."""

    message: str
    severity: str = "error"
    code: str = ""
    file: str = ""
    place: str = ""
    notes: list[str] = field(default_factory=list)
    help: str = ""

    def __str__(self) -> str:
        lines = [self.message + (f" [{self.code}]" if self.code else "")]
        if self.file or self.place:
            lines.append("--> " + ": ".join(part for part in (self.file, self.place) if part))
        lines += [f"note: {note}" for note in self.notes]
        return "\n  ".join(lines + ([f"help: {self.help}"] if self.help else []))


class Error(Exception):
    """The model, the data or an option is at fault. `diagnostics` says how."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(str(each) for each in self.diagnostics if each.severity == "error")


class ModelWarning(UserWarning):
    """A warning of the program."""


def failure(code: str, message: str, advice: str) -> Error:
    return Error([Diagnostic(message, code=code, help=advice)])


def program() -> str:
    """The program that came with this package, unless the environment's FIRN names another."""
    if "FIRN" in os.environ:
        return os.environ["FIRN"]
    for file in importlib.metadata.files("firn") or []:
        if file.name in ("firn", "firn.exe"):
            return str(file.locate())
    raise failure("missing-tool", "this installation has no firn program", "install firn again with pip")


def _diagnostic(line: str) -> Diagnostic:
    if not line.startswith("{"):
        return Diagnostic(line)
    given = json.loads(line)
    return Diagnostic(**{each.name: given[each.name] for each in fields(Diagnostic) if each.name in given})


def _show_progress(text: str) -> None:
    """Overwrites the line in a way that notebooks understand too."""
    print(f"\r{text:<{_PROGRESS_COLUMNS}.{_PROGRESS_COLUMNS}}\r", end="", file=sys.stderr, flush=True)


def execute(words: Sequence[str]) -> tuple[str, list[Diagnostic]]:
    """Gives the standard output and the diagnostics, or raises Error."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    command = [program(), *words, "--diagnostics=json"]
    if is_watched:
        command.append("--json-progress")
    diagnostics = []
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE) as child:
            for line in (raw.decode(errors="replace").rstrip() for raw in child.stderr or []):
                if line.startswith('{"progress"'):
                    _show_progress(json.loads(line)["progress"])
                elif line:
                    diagnostics.append(_diagnostic(line))
        if is_watched:
            _show_progress("")
        if child.returncode != 0:
            raise Error(diagnostics or [Diagnostic(f"the firn program ended with status {child.returncode}")])
        output.seek(0)
        return output.read().decode(), diagnostics


def warn_of(diagnostics: Sequence[Diagnostic]) -> None:
    for each in diagnostics:
        if each.severity == "warning":
            warnings.warn(str(each), ModelWarning, stacklevel=4)  # at the user's call
