"""What a command found."""

from __future__ import annotations

import html
from typing import Any

from firn._program import Diagnostic


class Report:
    """The fields of report.json, as attributes. A notebook shows it as the report's page."""

    name: str
    target: str
    macs: int
    arena_bytes: int
    stack_bytes: int
    flash_bytes: int

    def __init__(self, fields: dict[str, Any], page: str | None, diagnostics: list[Diagnostic]) -> None:
        vars(self).update(fields)
        self.fields = fields
        self.diagnostics = diagnostics
        self._page = page

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this report has no {name}; it has {', '.join(vars(self).get('fields', ()))}")

    def __repr__(self) -> str:
        keys = ("name", "target", "arena_bytes", "stack_bytes", "flash_bytes", "macs", "instructions", "cycles")
        return f"firn.Report({', '.join(f'{key}={self.fields[key]!r}' for key in keys if key in self.fields)})"

    def _repr_html_(self) -> str | None:
        if self._page is None:
            return None
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 40em; border: 0"'
            f' srcdoc="{html.escape(self._page)}"></iframe>'
        )
