"""Recognising measures that a translator rightly converted, such as miles to kilometres."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from dragoman.checks.base import AnalysedText
from dragoman.checks.quantities import Quantity

# For each English unit, what one of it is in the metric units that a translation may choose.
_FACTORS = {
    r"(?:square |sq\.? ?)mi(?:les?)?": [2.59],
    r"(?:square |sq\.? ?)f(?:ee|oo)?t": [0.0929],
    r"miles?|mph|mi": [1.609],
    r"inch(?:es)?|in\)": [2.54, 25.4],
    r"f(?:ee|oo)?t": [0.3048, 30.48],
    r"yards?|yds?": [0.9144],
    r"pounds?|lbs?": [0.4536],
    r"ounces?|oz": [28.35],
    r"gallons?": [3.785, 4.546],
    r"acres?": [0.4047],
}
_FAHRENHEIT = r"(?:[°º] ?f|degrees|fahrenheit)"
_REST_OF_RANGE = r"(?:\s?(?:to|and|or|by|x|[-–])\s?[\d.,]+)?[\s-]?"
_METRIC = (
    r"\d[\s-]?(?:[kcm]?m|k?g|l|ha|[кс]?м|кг|[°º] ?c)\b|m[eèé]{1,2}t[eraěi]|kilo|gram|lit[erai]|he[ck]t"
    r"|cel[sz]|метр|грамм|メートル|キロ|センチ|米|公[里斤]"
)
_TOLERANCE = 0.12  # Translators round.
_TOLERANCE_IN_DEGREES = 1.5


@cache
def _unit_pattern(unit: str) -> re.Pattern[str]:
    return re.compile(rf"{_REST_OF_RANGE}(?:{unit})(?!\w)")


def find_conversions(
    english: AnalysedText, measures: Sequence[Quantity], other: AnalysedText, numbers: Sequence[Quantity]
) -> list[Quantity]:
    """Return each English measure that the other text has in metric units, and its number there."""
    if not re.search(_METRIC, other.folded):
        return []
    by_value = sorted((number for number in numbers if isinstance(number.forms[0][0], Decimal)), key=_value)
    converted: list[Quantity] = []
    for measure in measures:
        for lowest, highest in _metric_ranges(measure, english.folded):
            first = bisect_left(by_value, lowest, key=_value)
            near = [number for number in by_value[first : first + 3] if _value(number) <= highest]
            if near:
                converted += [measure, *near]
    return converted


def _value(quantity: Quantity) -> float:
    return float(quantity.forms[0][0])


def _metric_ranges(measure: Quantity, text: str) -> list[tuple[float, float]]:
    """Return the lowest and highest value that a measure may have in each metric unit."""
    if not isinstance(measure.forms[0][0], Decimal):
        return []
    if _unit_pattern(_FAHRENHEIT).match(text, measure.end):
        celsius = abs(_value(measure) - 32) * 5 / 9
        return [(celsius - _TOLERANCE_IN_DEGREES, celsius + _TOLERANCE_IN_DEGREES)]
    for unit, factors in _FACTORS.items():
        if _unit_pattern(unit).match(text, measure.end):
            values = [_value(measure) * factor for factor in factors]
            return [(value * (1 - _TOLERANCE), value * (1 + _TOLERANCE)) for value in values]
    return []
