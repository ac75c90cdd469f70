"""Numbering positional variables, so that a translation can put them in another order.

`%s … %d` may be written `%2$d … %1$s`, in Go `%[2]d … %[1]s`, and `{} … {}` may be written `{1} … {0}`.
"""

import re
from collections.abc import Collection, Sequence

# These are the styles of numbering.
POSIX = "posix"
GO = "go"
BRACES = "braces"

# These match variables without a name or a number. `%n` and `%m` are left out, as they take no argument.
_DIRECTIVE = re.compile(r"%[-+ #0',]*+[\d.*]*+(?:hh?|ll?|[Ljzt])?(?:[a-lo-zA-Z@]|<PRI\w+>)")
_FIELD = re.compile(r"\{(?:[:!][^{}]*)?\}")
_HAS_NUMBER = re.compile(r"%\d+\$|%\[\d|\{\d")


def is_positional(variable: str) -> bool:
    """Tell whether only a variable's position among the others says which argument it shows."""
    return bool(_DIRECTIVE.fullmatch(variable) or _FIELD.fullmatch(variable))


def number_variables(variables: Sequence[str], styles: Collection[str] = (POSIX, BRACES)) -> list[str]:
    """Give each positional variable its number. A style whose variables cannot all have one is skipped."""
    result = list(variables)
    for style in styles:
        pattern = _FIELD if style == BRACES else _DIRECTIVE
        sign = "{" if style == BRACES else "%"
        indices = [index for index, variable in enumerate(variables) if pattern.fullmatch(variable)]
        is_mixed = any(variable.startswith(sign) and _HAS_NUMBER.match(variable) for variable in variables)
        # An asterisk takes an argument of its own.
        if is_mixed or any("*" in variables[index] for index in indices):
            continue
        for argument, index in enumerate(indices):
            result[index] = sign + _format_argument_number(argument, style) + variables[index][1:]
    return result


def _format_argument_number(argument: int, style: str) -> str:
    if style == POSIX:
        return f"{argument + 1}$"
    if style == GO:
        return f"[{argument + 1}]"
    return str(argument)


def number_variables_like(
    variables: Sequence[str], translated: Collection[str], styles: Collection[str] = (POSIX, GO, BRACES)
) -> list[str]:
    """Return a source's variables, numbered in each style that its translation's variables use."""
    result = list(variables)
    for style in styles:
        numbered = number_variables(result, [style])
        new_spellings = set(numbered) - set(result)
        if not new_spellings.isdisjoint(translated):
            result = numbered
    return result
