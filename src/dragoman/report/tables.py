"""A table, and its forms for a terminal, a spreadsheet, Markdown and LaTeX. In each, text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dragoman.formats.tables import escape_formula

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!]")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


class NumberCell(NamedTuple):
    value: float
    decimals: int = 2
    interval: tuple[float, float] | None = None
    is_best: bool = False

    def __str__(self) -> str:
        return f"{self.value:z,.{self.decimals}f}"

    @property
    def bounds(self) -> list[str]:
        return [f"{bound:z.{self.decimals}f}" for bound in self.interval or ()]


ReportCell = str | NumberCell | None


class ReportTable(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[ReportCell]]

    @property
    def numeric(self) -> list[bool]:
        return [
            any(isinstance(row[column], NumberCell) for row in self.rows) for column in range(len(self.head))
        ]


def format_text(table: ReportTable) -> str:
    rows = [list(table.head), *([_written(cell, str, "{}") for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        "  ".join(map(lambda text, width, right: f"{text:{'<>'[right]}{width}}", row, widths, table.numeric))
        for row in rows
    )
    return "".join(f"{line.rstrip()}\n" for line in aligned)


def format_csv(table: ReportTable) -> str:
    """An interval gets two columns of its own."""
    ranged = [
        any(isinstance(cell, NumberCell) and cell.interval for cell in column)
        for column in zip(table.head, *table.rows, strict=True)
    ]
    head = [
        f"{name}{part}"
        for name, wide in zip(table.head, ranged, strict=True)
        for part in ("", " low", " high")[: 1 + 2 * wide]
    ]
    rows = (
        [value for cell, wide in zip(row, ranged, strict=True) for value in _values(cell)[: 1 + 2 * wide]]
        for row in table.rows
    )
    return format_csv_rows([head, *rows])


def format_csv_rows(rows: Iterable[Sequence[str | float | None]], separator: str = ",") -> str:
    """With the byte order mark by which Excel knows UTF-8, and an apostrophe before what it would run."""
    text = io.StringIO("\ufeff")
    text.seek(1)
    csv.writer(text, delimiter=separator).writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def format_markdown(table: ReportTable) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))

    rows = [
        map(escape, table.head),
        ("--:" if right else ":--" for right in table.numeric),
        *([_written(cell, escape, "**{}**") for cell in row] for row in table.rows),
    ]
    return f"**{escape(table.title)}**\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def format_latex(table: ReportTable) -> str:
    def escape(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    def line(row: Sequence[ReportCell]) -> str:
        return " & ".join(_written(cell, escape, r"\textbf{{{}}}") for cell in row) + r" \\"

    columns = "".join("lr"[right] for right in table.numeric)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
    ]
    lines += [r"\hline", line(table.head), r"\hline", *map(line, table.rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


class TableFormat(NamedTuple):
    name: str
    write: Callable[[ReportTable], str]


TABLE_FORMATS = {
    ".csv": TableFormat("CSV", format_csv),
    ".md": TableFormat("Markdown", format_markdown),
    ".tex": TableFormat("LaTeX", format_latex),
}


def _written(cell: ReportCell, escape: Callable[[str], str], bold: str) -> str:
    if not isinstance(cell, NumberCell):
        return escape(cell or "")
    value = bold.format(cell) if cell.is_best else str(cell)
    return f"{value} ({' to '.join(cell.bounds)})" if cell.interval else value


def _values(cell: ReportCell) -> list[str | float | None]:
    if not isinstance(cell, NumberCell):
        return [cell, None, None]
    figures = (cell.value, *(cell.interval or (None, None)))
    return [None if figure is None else round(figure, cell.decimals + 2) for figure in figures]
