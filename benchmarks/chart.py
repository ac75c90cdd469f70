"""Draws `docs/quality.svg` from the first table of `docs/benchmarks.md`: `make benchmark-chart`."""

import math
import re
from collections.abc import Iterator
from html import escape
from itertools import takewhile
from pathlib import Path

from dragoman.report.charts import fit_axis

DOCS = Path(__file__).parents[1] / "docs"
CELL = re.compile(r"([\d.]+) in ([\d,]+) s")
WIDTH, HEIGHT, LEFT, TOP = 250, 240, 40, 34
TIMES = {"10 s": 10, "1 min": 60, "10 min": 600}
SOONEST, LATEST = 4, 1500
OURS, THEIRS = "#0b62c4", "#777"
CAPTION = "Time on one core; blue is Dragoman"


def panel(title: str, points: list[tuple[str, float, float]]) -> Iterator[str]:
    scale = fit_axis([bleu + margin for _, bleu, _ in points for margin in (-0.3, 0.3)])

    def x(seconds: float) -> int:
        return round(WIDTH * math.log(seconds / SOONEST) / math.log(LATEST / SOONEST))

    def y(per_cent: float) -> int:
        return round(HEIGHT * (1 - per_cent / 100))

    yield f'<text y="-14" font-weight="bold">{escape(title)}: test BLEU</text>'
    for place, label in scale.ticks:
        yield f'<path d="M0 {y(place)}h{WIDTH}" stroke="#e4e4e4"/>'
        yield f'<text x="-6" y="{y(place) + 4}" text-anchor="end">{label}</text>'
    for label, seconds in TIMES.items():
        yield f'<text x="{x(seconds)}" y="{HEIGHT + 18}" text-anchor="middle">{label}</text>'
    for name, bleu, seconds in points:
        across, down = x(seconds), y(scale.at(bleu))
        colour = OURS if name.startswith("Dragoman") else THEIRS
        beside, anchor = (across - 8, "end") if seconds > 300 else (across + 8, "start")
        yield f'<circle cx="{across}" cy="{down}" r="4" fill="{colour}"/>'
        style = f'text-anchor="{anchor}" fill="{colour}"'
        yield f'<text x="{beside}" y="{down + 4}" {style}>{escape(name.removeprefix("Dragoman, "))}</text>'


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    lines = takewhile(bool, page[page.index("\n|") + 1 :].split("\n"))
    (_, *corpora), _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    width, height = len(corpora) * (WIDTH + LEFT + 10), TOP + HEIGHT + 46
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        f'font-size="12"><rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="{width // 2}" y="{height - 8}" text-anchor="middle">{CAPTION}</text>',
    ]
    for number, corpus in enumerate(corpora):
        found = ((row[0].replace("`", ""), CELL.match(row[1 + number])) for row in rows)
        points = [(name, float(cell[1]), float(cell[2].replace(",", ""))) for name, cell in found if cell]
        parts += [f'<g transform="translate({LEFT + number * (WIDTH + LEFT + 10)} {TOP})">']
        parts += [*panel(corpus, points), "</g>"]
    (DOCS / "quality.svg").write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
