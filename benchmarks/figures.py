#!/usr/bin/env python3
"""Measures the benchmark models of ../shared/bench and compares them with the tables in docs/performance.md.

The counts are exact, so any that is worse fails. With --update, the tables are rewritten instead.
Run it from the project's root, with a Python that has numpy.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

SHARED = Path("../shared")
MODELS = SHARED / "bench" / "models"
PAGE = Path("docs/performance.md")
FIRN = os.environ.get("FIRN", "build/release/firn")


@dataclass
class Figure:
    count: int
    times_better: float | None = None  # than the peer

    def __str__(self) -> str:
        return f"{self.count:,}" + (f" ({self.times_better:.2f}x)" if self.times_better else "")


@dataclass
class Table:
    columns: list[str]
    rows: dict[str, list[Figure]]

    def __str__(self) -> str:
        lines = [["", *self.columns], ["---", *("--:" for _ in self.columns)]]
        lines += [[name, *map(str, figures)] for name, figures in self.rows.items()]
        columns = zip(*self.rows.values(), strict=True)
        ratios = [[f.times_better for f in column if f.times_better] for column in columns]
        if any(ratios):
            lines.append(["geometric mean", *(f"**{geometric_mean(r):.2f}x**" if r else "" for r in ratios)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def against_cmsis_nn(cpu: str, *options: str) -> Table:
    """Through the acceptance rig, which also checks the outputs and the means that `options` ask for."""
    table = Table(["cycles" if cpu == "cortex-m4" else "instructions", "RAM", "flash"], {})
    for line in output_of(sys.executable, SHARED / "acceptance" / "bench", cpu, *options).splitlines()[:-1]:
        pairs = re.findall(r"([\d,]+) +([\d.]+)x", line)
        table.rows[line.split()[0]] = [Figure(int(count.replace(",", "")), float(ratio)) for count, ratio in pairs]
    return table


def bench(model: str, *options: str) -> dict[str, int]:
    return json.loads(output_of(FIRN, "bench", MODELS / model / "model.tflite", "--json", *options))


def portable() -> Table:
    with (SHARED / "bench" / "peers.tsv").open() as file:
        peers = [row for row in csv.DictReader(file, delimiter="\t") if row["peer"] == "tflm-reference"]
    table = Table(["instructions"], {})
    for peer in sorted(peers, key=lambda row: row["model"]):
        ours = bench(peer["model"], "--target", "portable", "--cpu", "cortex-m4")["instructions"]
        table.rows[peer["model"]] = [Figure(ours, int(peer["instructions"]) / ours)]
    return table


def channel_folding() -> Table:
    table = Table(["MACs", "cycles"], {})
    for name, options in (("folded", []), ("`--keep-channels`", ["--keep-channels"])):
        figures = bench("vww", "--target", "cortex-m4", *options)
        table.rows[name] = [Figure(figures["macs"]), Figure(figures["cycles"])]
    return table


def on_risc_v() -> Table:
    table = Table(["instructions", "RAM", "flash"], {})
    for model in sorted(folder.name for folder in MODELS.iterdir()):
        figures = bench(model, "--target", "rv32imac")
        table.rows[model] = [Figure(figures[key]) for key in ("instructions", "ram_bytes", "flash_bytes")]
    return table


def on_the_wide_set(cpu: str, *options: str) -> Table:
    return against_cmsis_nn(cpu, "--set", str(SHARED / "bench" / "wide"), *options)


TABLES: dict[str, Callable[[], Table]] = {
    "cortex-m4": partial(against_cmsis_nn, "cortex-m4", "--speed", "3", "--ram", "3.6", "--flash", "2.25"),
    "cortex-m4-ram": partial(against_cmsis_nn, "cortex-m4", "--optimize", "ram", "--ram", "3.5", "--speed", "1.5"),
    "cortex-m55": partial(against_cmsis_nn, "cortex-m55", "--speed", "3"),
    "cortex-m0plus": partial(against_cmsis_nn, "cortex-m0plus", "--speed", "2.8"),
    "wide-cortex-m4": partial(
        on_the_wide_set, "cortex-m4", "--speed", "3.8", "--each", "2", "--ram", "3.2", "--flash", "1.7"
    ),
    "wide-cortex-m55": partial(on_the_wide_set, "cortex-m55", "--speed", "5", "--each", "2"),
    "wide-cortex-m0plus": partial(on_the_wide_set, "cortex-m0plus", "--speed", "3.1", "--each", "1.2"),
    "rv32imac": on_risc_v,
    "portable": portable,
    "folding": channel_folding,
}


def regressions(name: str, table: Table, published: str) -> list[str]:
    cells = {row[1].strip(): row[2:-1] for row in (line.split("|") for line in published.splitlines())}
    return [
        f"{name}, {row}: {column} went from {cell.strip()} to {figure}"
        for row, figures in table.rows.items()
        for column, figure, cell in zip(table.columns, figures, cells[row], strict=True)
        if figure.count > int(cell.split()[0].replace(",", ""))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="write the measured figures into the page")
    parser.add_argument("--only", action="append", choices=TABLES, help="measure this table alone; may be repeated")
    arguments = parser.parse_args()
    names = arguments.only or list(TABLES)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tables = list(pool.map(lambda name: TABLES[name](), names))
    page, worse = PAGE.read_text(), []
    for name, table in zip(names, tables, strict=True):
        print(f"{name}\n{table}")
        published = re.search(rf"<!-- {name} -->\n((?:\|.*\n)*)", page)
        if published is None:
            sys.exit(f"{PAGE} has no place marked <!-- {name} -->")
        if arguments.update:
            page = page[: published.start(1)] + str(table) + page[published.end(1) :]
        else:
            worse += regressions(name, table, published[1])
    if arguments.update:
        PAGE.write_text(page)
    print("\n".join(worse) or "No count is worse than published.")
    return 1 if worse else 0


if __name__ == "__main__":
    sys.exit(main())
