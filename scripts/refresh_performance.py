#!/usr/bin/env python3
"""Copies the figures that the `ratios` and `sweep` benchmarks printed into docs/performance.md.

The page chooses the rows and the columns. In each table whose first column is "Work", a row has
the name that the benchmark prints, and `figure` says which other columns are filled in. A table
of the sweep's worst cases keeps its length, and takes the first rows that were printed.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
# The starts of the sentences that the page takes whole.
SENTENCES = ("GPU: ", "The driver copies ", "Inputs of 512 MiB", "Inputs of 4 MiB")
# The columns that the page takes as they are.
COPIED = (
    *("GB/s", "TFLOP/s", "Of the copy rate", "Kernels"),
    *("Cases", "Median", "Tenth percentile", "Worst", "Under their target"),
)
WORST = "Worst on the "

# A line of a table, by the names of its columns.
Line = dict[str, str]


def with_cells(text: str) -> Iterator[tuple[str, Line]]:
    """Each line of the text, with its cells if it is in a table of work or of worst cases."""
    columns: list[str] = []
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        is_body = bool(cells and columns) and not line.startswith("|--")
        yield line, dict(zip(columns, cells, strict=False)) if is_body else {}
        if not cells or cells[0] == "Work" or cells[0].startswith(WORST):
            columns = cells


def measured(output: str) -> dict[str, list[Line]]:
    """The lines of each row that has a time, where those after the first are further peers, and
    the lines of each table of worst cases, by its heading."""
    rows: dict[str, list[Line]] = {}
    work = ""
    for _, line in with_cells(output):
        if line and "FAILED" not in line.values():
            work = line.get("Work", next(iter(line))) or work
            rows.setdefault(work, []).append(line)
    return rows


def figure(rows: dict[str, list[Line]], work: str, column: str) -> str | None:
    """A cell of the page, or None in a column of prose. Raises KeyError if it was not measured."""
    if column.startswith("2^"):
        return f"{float(rows[f'{work}, {column}'][0]['Ratio']):.2f}"
    if column == "Seconds":
        return f"{float(rows[work][0]['Ours, µs']) / 1e6:.2f}"
    if column == "µs":
        return rows[work][0].get("Ours, µs") or rows[work][0][column]
    if column in COPIED:
        return rows[work][0][column]
    if column == "Times as fast as":
        if not all(line["Ratio"] for line in rows[work]):
            raise KeyError(work)
        return ", ".join(f"{line['Peer']} {float(line['Ratio']):.2f}" for line in rows[work])
    return None


def refreshed(rows: dict[str, list[Line]], line: Line) -> list[str]:
    """The cells of a line of the page. Raises LookupError if they were not measured."""
    if "Work" in line:
        return [figure(rows, line["Work"], column) or old for column, old in line.items()]
    next_worst = rows[next(iter(line))].pop(0)
    return [next_worst[column] for column in line]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "outputs",
        nargs="+",
        type=argparse.FileType(encoding="utf-8"),
        help="what `ratios` and `sweep` printed",
    )
    output = "\n".join(file.read() for file in parser.parse_args().outputs)
    rows, page, stale = measured(output), [], []
    for text, line in with_cells(PAGE.read_text(encoding="utf-8")):
        new = text
        if line:
            try:
                new = f"| {' | '.join(refreshed(rows, line))} |"
            except LookupError:
                stale.append(next(iter(line.values())))
        for start in filter(text.startswith, SENTENCES):
            new = next(
                (printed for printed in output.splitlines() if printed.startswith(start)), text
            )
        page.append(new)
    PAGE.write_text("\n".join(page) + "\n", encoding="utf-8")
    if stale:
        print(
            "Not in the output, or without a peer, so left as they were:",
            *stale,
            sep="\n",
            file=sys.stderr,
        )
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
