"""Chart data, with positions in per cent. Templates draw the SVG, so its text keeps its size on a phone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from dragoman.report.tables import NumberCell

_TARGET_TICKS = 5


class Axis(NamedTuple):
    """A linear axis with a tick at each step."""

    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        """Return how far along the axis a value lies, in per cent."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Return the position and the label of each tick."""
        n_steps = round((self.high - self.low) / self.step)
        values = [self.low + index * self.step for index in range(n_steps + 1)]
        decimals = max(0, -math.floor(math.log10(self.step)))
        return [(self.at(value), f"{value:z,.{decimals}f}") for value in values]


def fit_axis(values: Iterable[float], min_step: float = 0.0) -> Axis:
    """Make an axis that spans the values, with steps of 1, 2 or 5 times a power of ten."""
    values = list(values)
    low = min(values)
    high = max(values)
    extent = high - low
    if not extent:
        extent = abs(high) if high else 1
    rough_step = max(extent / _TARGET_TICKS, min_step)
    power = 10.0 ** math.floor(math.log10(rough_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough_step)
    first_tick = math.floor(low / step)
    last_tick = max(math.ceil(high / step), first_tick + 1)
    return Axis(first_tick * step, last_tick * step, step)


class Series(NamedTuple):
    """The values of one line, or of one colour of bars, in a `Chart`."""

    name: str
    values: Sequence[float]


class Chart(NamedTuple):
    """A bar or line chart whose series share their x positions."""

    title: str
    series: Sequence[Series]
    y: Axis
    x_positions: Sequence[float]
    ticks: Sequence[tuple[float, str]]  # the positions and labels along the x axis
    x_title: str


def category_chart(
    title: str, categories: Sequence[str], series: Sequence[Series], x_title: str = "", from_zero: bool = True
) -> Chart:
    """Make a chart in which each series has one value for each category."""
    positions = [round(100 * (index + 0.5) / len(categories), 2) for index in range(len(categories))]
    values = _all_values(series)
    y_axis = fit_axis([0, *values] if from_zero else values)
    return Chart(title, series, y_axis, positions, list(zip(positions, categories, strict=True)), x_title)


def line_chart(title: str, x_values: Sequence[float], series: Sequence[Series], x_title: str) -> Chart:
    """Make a chart over a count that starts at 0, such as training steps."""
    x_axis = fit_axis([0, *x_values], min_step=1)
    y_axis = fit_axis(_all_values(series))
    return Chart(title, series, y_axis, list(map(x_axis.at, x_values)), x_axis.ticks, x_title)


def _all_values(series: Sequence[Series]) -> list[float]:
    return list(chain.from_iterable(values for _, values in series))


class ChartPoint(NamedTuple):
    """A point of an `XyChart`, in the units of its axes."""

    x: float
    y: float
    label: str = ""


class PointSeries(NamedTuple):
    """The points of one curve, from left to right."""

    name: str
    points: Sequence[ChartPoint]


class XyChart(NamedTuple):
    """Curves or a scatter plot. Unlike in a `Chart`, each series has its own x values."""

    title: str
    series: Sequence[PointSeries]
    x: Axis
    y: Axis
    x_title: str

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Return the positions and labels along the x axis."""
        return self.x.ticks


def xy_chart(title: str, points: Mapping[str, Sequence[ChartPoint]], x_title: str) -> XyChart:
    """Make a chart from the points of each series, by the series' name."""
    all_points = list(chain.from_iterable(points.values())) or [ChartPoint(0, 0)]
    x_axis = fit_axis([0, *(point.x for point in all_points)])
    y_axis = fit_axis(point.y for point in all_points)
    series = [PointSeries(name, sorted(series_points)) for name, series_points in points.items()]
    return XyChart(title, series, x_axis, y_axis, x_title)


class IntervalChart(NamedTuple):
    """Each system's score as a dot, with its confidence interval as a horizontal line."""

    title: str
    x: Axis
    scores: Mapping[str, NumberCell]


def interval_chart(title: str, scores: Mapping[str, NumberCell]) -> IntervalChart:
    """Make a chart from scores by system name, with an axis that spans their intervals."""
    values: list[float] = []
    for score in scores.values():
        values += [score.value, *(score.interval or ())]
    return IntervalChart(title, fit_axis(values), scores)


class PieSlice(NamedTuple):
    """A slice of a pie chart. Its start and share are in per cent of the circle."""

    name: str
    start: float
    share: float


class PieChart(NamedTuple):
    """A pie chart, with its slices in clockwise order from the top."""

    title: str
    slices: Sequence[PieSlice]


def pie_chart(title: str, amounts: Mapping[str, float]) -> PieChart:
    """Make a pie chart from amounts by name, whose sum must not be 0."""
    total = sum(amounts.values())
    shares = [round(100 * amount / total, 2) for amount in amounts.values()]
    return PieChart(title, list(map(PieSlice, amounts, accumulate(shares, initial=0.0), shares)))
