"""Charts as places in per cent. Templates draw them, so their text keeps its size on a phone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

_TICKS = 5


class Axis(NamedTuple):
    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [
            self.low + number * self.step for number in range(round((self.high - self.low) / self.step) + 1)
        ]
        decimals = max(0, -math.floor(math.log10(self.step)))
        return [(self.at(value), f"{value:z,.{decimals}f}") for value in values]


class Series(NamedTuple):
    name: str
    values: Sequence[float]


class Chart(NamedTuple):
    title: str
    series: Sequence[Series]
    y: Axis
    places: Sequence[float]  # of each value, along the bottom
    ticks: Sequence[tuple[float, str]]
    x_title: str


def fit_axis(values: Iterable[float], least_step: float = 0.0) -> Axis:
    """Round numbers that span the values."""
    given = list(values)
    low, high = min(given), max(given)
    rough = max((high - low or abs(high) or 1) / _TICKS, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step)
    return Axis(first * step, max(math.ceil(high / step), first + 1) * step, step)


def category_chart(
    title: str, categories: Sequence[str], series: Sequence[Series], x_title: str = "", from_zero: bool = True
) -> Chart:
    places = [round(100 * (number + 0.5) / len(categories), 2) for number in range(len(categories))]
    y = fit_axis([0] * from_zero + [value for one in series for value in one.values])
    return Chart(title, series, y, places, list(zip(places, categories, strict=True)), x_title)


def line_chart(title: str, moments: Sequence[float], series: Sequence[Series], x_title: str) -> Chart:
    x, y = fit_axis([0, *moments], least_step=1), fit_axis(value for one in series for value in one.values)
    return Chart(title, series, y, list(map(x.at, moments)), x.ticks, x_title)


class ChartPoint(NamedTuple):
    x: float
    y: float
    label: str = ""


class PointSeries(NamedTuple):
    name: str
    points: Sequence[ChartPoint]


class XyChart(NamedTuple):
    """Unlike in a `Chart`, each series has its own places along the bottom."""

    title: str
    series: Sequence[PointSeries]
    x: Axis
    y: Axis
    x_title: str

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return self.x.ticks


def xy_chart(title: str, points: Mapping[str, Sequence[ChartPoint]], x_title: str) -> XyChart:
    every = [point for some in points.values() for point in some] or [ChartPoint(0, 0)]
    x, y = fit_axis([0, *(point.x for point in every)]), fit_axis(point.y for point in every)
    return XyChart(title, [PointSeries(name, sorted(some)) for name, some in points.items()], x, y, x_title)


class PieSlice(NamedTuple):
    name: str
    start: float
    share: float


class PieChart(NamedTuple):
    title: str
    slices: Sequence[PieSlice]


def pie_chart(title: str, amounts: Mapping[str, float]) -> PieChart:
    shares = [round(100 * amount / sum(amounts.values()), 2) for amount in amounts.values()]
    return PieChart(title, list(map(PieSlice, amounts, accumulate(shares, initial=0.0), shares)))
