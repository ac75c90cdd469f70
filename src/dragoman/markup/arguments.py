"""Variables that a program fills in their order, and the numbers that free a translation from that order.

`%s … %d` may be written `%2$d … %1$s`, in Go `%[2]d … %[1]s`, and `{} … {}` may be written `{1} … {0}`.
"""

import re
from collections.abc import Collection, Sequence

POSIX, GO, BRACES = "posix", "go", "braces"

# `%n` and `%m` take no argument. The others that look like these have a name or a number.
_DIRECTIVE = re.compile(r"%[-+ #0',]*+[\d.*]*+(?:hh?|ll?|[Ljzt])?(?:[a-lo-zA-Z@]|<PRI\w+>)")
_FIELD = re.compile(r"\{(?:[:!][^{}]*)?\}")
_HAS_NUMBER = re.compile(r"%\d+\$|%\[\d|\{\d")


def is_positional(variable: str) -> bool:
    """Tell whether only its place among the others says which argument a variable shows."""
    return bool(_DIRECTIVE.fullmatch(variable) or _FIELD.fullmatch(variable))


def number_variables(variables: Sequence[str], styles: Collection[str] = (POSIX, BRACES)) -> list[str]:
    """Give each positional variable its number. Those of a kind that cannot all have one stay as they are."""
    result = list(variables)
    for style in styles:
        pattern, sign = (_FIELD, "{") if style == BRACES else (_DIRECTIVE, "%")
        indices = [index for index, variable in enumerate(variables) if pattern.fullmatch(variable)]
        is_mixed = any(variable.startswith(sign) and _HAS_NUMBER.match(variable) for variable in variables)
        # An asterisk takes an argument of its own.
        if is_mixed or any("*" in variables[index] for index in indices):
            continue
        for place, index in enumerate(indices):
            number = {POSIX: f"{place + 1}$", GO: f"[{place + 1}]", BRACES: str(place)}[style]
            result[index] = sign + number + variables[index][1:]
    return result


def number_variables_like(
    variables: Sequence[str], translated: Collection[str], styles: Collection[str] = (POSIX, GO, BRACES)
) -> list[str]:
    """Return a source's variables with numbers, if its translation's have them."""
    result = list(variables)
    for style in styles:
        with_numbers = number_variables(result, [style])
        if not (set(with_numbers) - set(result)).isdisjoint(translated):
            result = with_numbers
    return result
