"""Draws `docs/quality.svg` from the first table of `docs/benchmarks.md`: `make benchmark-chart`."""

import math
import re
from collections.abc import Iterator
from html import escape
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from dragoman.report.charts import fit_axis

DOCS = Path(__file__).parents[1] / "docs"
CELL = re.compile(r"([\d.]+) in ([\d,]+) s")
PANEL_WIDTH = 250
PANEL_HEIGHT = 240
LEFT_MARGIN = 40
TOP_MARGIN = 34
PANEL_STRIDE = LEFT_MARGIN + PANEL_WIDTH + 10
LINE_HEIGHT = 13
TIME_TICKS = {"10 s": 10, "1 min": 60, "10 min": 600}
MIN_SECONDS = 4
MAX_SECONDS = 1500
CAPTION = "Training time on one core; blue is Dragoman"


class Point(NamedTuple):
    """One system's result on one corpus."""

    system: str
    bleu: float
    seconds: float


def read_points() -> dict[str, list[Point]]:
    """Read the table, and return the points of each corpus."""
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    lines = takewhile(bool, page[page.index("\n|") + 1 :].split("\n"))
    header, _, *rows = ([cell.strip().replace("`", "") for cell in line.split("|")[1:-1]] for line in lines)
    points: dict[str, list[Point]] = {corpus: [] for corpus in header[1:]}
    for system, *cells in rows:
        for corpus, cell in zip(points, cells, strict=True):
            if match := CELL.match(cell):
                points[corpus].append(Point(system, float(match[1]), float(match[2].replace(",", ""))))
    return points


def x_of(seconds: float) -> int:
    """Place a time on the logarithmic axis."""
    return round(PANEL_WIDTH * math.log(seconds / MIN_SECONDS) / math.log(MAX_SECONDS / MIN_SECONDS))


def y_of(per_cent: float) -> int:
    """Place a share of the vertical axis, which SVG counts from the top."""
    return round(PANEL_HEIGHT * (1 - per_cent / 100))


def draw_panel(corpus: str, points: list[Point]) -> Iterator[str]:
    """Yield the SVG elements of one corpus's panel."""
    scores = [point.bleu for point in points]
    axis = fit_axis([min(scores) - 0.3, max(scores) + 0.3])
    yield f'<text y="-14" font-weight="bold">{escape(corpus)}: test BLEU</text>'
    for per_cent, label in axis.ticks:
        yield f'<path d="M0 {y_of(per_cent)}h{PANEL_WIDTH}" stroke="#e4e4e4"/>'
        yield f'<text x="-6" y="{y_of(per_cent) + 4}" text-anchor="end">{label}</text>'
    for label, seconds in TIME_TICKS.items():
        yield f'<text x="{x_of(seconds)}" y="{PANEL_HEIGHT + 18}" text-anchor="middle">{label}</text>'
    label_y = -LINE_HEIGHT
    for point in sorted(points, key=lambda point: -point.bleu):
        x = x_of(point.seconds)
        y = y_of(axis.at(point.bleu))
        colour = "#0b62c4" if point.system.startswith("Dragoman") else "#777"
        # Labels of close scores move down, so that they do not cover each other.
        label_y = max(y + 4, label_y + LINE_HEIGHT)
        place = f'x="{x - 8}" text-anchor="end"' if point.seconds > 300 else f'x="{x + 8}"'
        name = escape(point.system.removeprefix("Dragoman, "))
        yield f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'
        yield f'<text {place} y="{label_y}" fill="{colour}">{name}</text>'


def main() -> None:
    """Write the chart."""
    points = read_points()
    width = len(points) * PANEL_STRIDE
    height = TOP_MARGIN + PANEL_HEIGHT + 46
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        f'font-size="12"><rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="{width // 2}" y="{height - 8}" text-anchor="middle">{CAPTION}</text>',
    ]
    for number, corpus in enumerate(points):
        elements.append(f'<g transform="translate({LEFT_MARGIN + number * PANEL_STRIDE} {TOP_MARGIN})">')
        elements.extend(draw_panel(corpus, points[corpus]))
        elements.append("</g>")
    elements.append("</svg>\n")
    (DOCS / "quality.svg").write_text("\n".join(elements), encoding="utf-8")


if __name__ == "__main__":
    main()
