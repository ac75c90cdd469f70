"""What to score, from files or from a program's lists. Whatever could give a wrong number is refused."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import has_markup
from dragoman.metrics.chrf import Chrf
from dragoman.metrics.tokenisation import MetricOptions, References
from dragoman.text.lines import normalise, read_lines


@dataclass(frozen=True)
class EvaluationSet:
    """Normalised lines, equally many in each list. Systems and references go by name."""

    hypotheses: Mapping[str, Sequence[str]]
    references: Mapping[str, Sequence[str]]
    source: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    paths: Mapping[str, str] = field(default_factory=dict)  # of the systems that were files

    def path_or_name(self, system: str) -> str:
        """People read a file's short name. Programs get back the path that they gave."""
        return self.paths.get(system, system)

    @property
    def segments(self) -> int:
        return len(next(iter(self.hypotheses.values())))


MAX_SYSTEMS, MAX_LABELS = 50, 10_000
NO_LABEL = "(none)"
_CLEARLY_BETTER = 1.2
_NOTHING_TO_BREAK_DOWN = "--by breaks scores down, and scores need --ref"

Lines = Iterable[str]
Named = tuple[str, list[str]]


def read_evaluation_set(
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    source: Path | None,
    labels: Path | None,
    encoding: str | None,
    is_scored: bool = True,
) -> EvaluationSet:
    if labels and not references and is_scored:
        raise DragomanError(_NOTHING_TO_BREAK_DOWN)

    def read(path: Path) -> Named:
        if has_markup(path):
            raise FileError(path, "its markup would be scored as words; give plain text, one segment a line")
        return str(path), list(map(normalise, read_lines(path, encoding)))

    optional = (None if path is None else read(path) for path in (source, labels))
    given = _checked(list(map(read, hypotheses)), list(map(read, references)), *optional)
    systems = _by_short_name(hypotheses, given.hypotheses)
    paths = dict(zip(systems, map(str, hypotheses), strict=True))
    return replace(
        given, hypotheses=systems, references=_by_short_name(references, given.references), paths=paths
    )


def _by_short_name(paths: Sequence[Path], texts: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """Only as many folders as tell the files apart, since a report is sent to other people."""
    depth = next(
        depth
        for depth in count(1)
        if len({path.parts[-depth:] for path in paths}) == len({path.parts for path in paths})
    )
    names = (os.fsencode(Path(*path.parts[-depth:])).decode(errors="replace") for path in paths)
    return _distinct(list(zip(names, texts.values(), strict=True)))


def make_evaluation_set(
    outputs: Lines | Mapping[str, Lines],
    references: Iterable[str | None]
    | Iterable[Iterable[str | None]]
    | Mapping[str, Iterable[str | None]]
    | None,
    source: Lines | None,
    labels: Lines | None,
) -> EvaluationSet:
    systems = outputs if isinstance(outputs, Mapping) else {"system": outputs}
    named = [(str(name), _lines(lines, "the translations")) for name, lines in systems.items()]
    if not named:
        raise DragomanError("there are no translations; give a list of them, or several lists by name")
    sets = [] if references is None else _reference_sets(references, named[0][1])
    if labels is not None and not sets:
        raise DragomanError(_NOTHING_TO_BREAK_DOWN)
    optional = ("the source", source), ("the labels", labels)
    return _checked(
        named, sets, *(None if lines is None else (what, _lines(lines, what)) for what, lines in optional)
    )


def _items(given: object, what: str) -> list[object]:
    if isinstance(given, str | bytes | os.PathLike | set | frozenset | Mapping) or not isinstance(
        given, Iterable
    ):
        remedy = "read a file's lines first, and put one sentence in brackets"
        raise DragomanError(f"{what} must be a list of strings, not a {type(given).__name__}; {remedy}")
    return list(given)


def _lines(given: object, what: str, gaps: bool = False) -> list[str]:
    items = ["" if item is None and gaps else item for item in _items(given, what)]
    lines = [item for item in items if isinstance(item, str)]
    if len(lines) < len(items):
        number, odd = next((at, item) for at, item in enumerate(items) if not isinstance(item, str))
        raise DragomanError(f"{what} must be a list of strings, and item {number} is a {type(odd).__name__}")
    if lines and what != "the labels" and all("." in line and os.path.isfile(line) for line in lines):  # noqa: PTH113
        raise DragomanError(f"{what} are names of files, such as {lines[0]}; give the lines that they hold")
    return list(map(normalise, lines))


def _reference_sets(given: object, output: list[str]) -> list[Named]:
    if isinstance(given, Mapping):
        return [(str(name), _lines(lines, "each reference set", gaps=True)) for name, lines in given.items()]
    items = _items(given, "the references")
    if all(item is None or isinstance(item, str) for item in items):
        return [("the reference", _lines(items, "the references", gaps=True))]
    sets = [_lines(item, "each reference set", gaps=True) for item in items]
    if len(sets) == len(output) > 1 and _is_by_sentence(sets, output):
        raise DragomanError(
            "the references are nested the wrong way, with one list for each sentence; give one list for "
            "each reference set, as long as the translations, or a dictionary of such lists"
        )
    return [(f"reference set {number}", lines) for number, lines in enumerate(sets, 1)]


def _is_by_sentence(lists: list[list[str]], output: list[str]) -> bool:
    if any(len(lines) != len(output) for lines in lists):
        return True

    # As many sets as sentences: only the text can tell. The diagonal is the same either way, and is left out.
    def fit(by_sentence: bool) -> float:
        places = [(at, (at + 1) % len(output)) for at in range(len(output))]
        others = [lists[at][other] if by_sentence else lists[other][at] for at, other in places]
        return Chrf(References([others], MetricOptions(tokenise="none"))).corpus_score(output)

    return fit(True) > _CLEARLY_BETTER * fit(False)


def _checked(
    outputs: list[Named], references: list[Named], source: Named | None, labels: Named | None
) -> EvaluationSet:
    if not references and not source:
        raise DragomanError(
            "there is nothing to compare with; give references (--ref), the source (--src) or both"
        )
    if len(outputs) > MAX_SYSTEMS:
        raise DragomanError(f"{len(outputs)} systems are too many; compare at most {MAX_SYSTEMS} at once")
    every: list[Named] = [*references, *filter(None, [source, labels]), *outputs]
    first, first_lines = every[0]
    if not any(any(lines) for _, lines in references or [(first, first_lines)]):
        raise DragomanError(f"{first} is empty; it needs one segment a line")
    for name, lines in every[1:]:
        if len(lines) != len(first_lines):
            longer = max(lines, first_lines, key=len)
            blank = "" if any(longer[min(len(lines), len(first_lines)) :]) else ", with none blank at the end"
            raise DragomanError(
                f"{name} has {len(lines)} lines but {first} has {len(first_lines)}; "
                f"each needs one line for each segment{blank}"
            )
    return EvaluationSet(
        _distinct(outputs), _distinct(references), source and source[1], labels and _labels(*labels)
    )


def _distinct(named: Sequence[tuple[str, Sequence[str]]]) -> dict[str, Sequence[str]]:
    distinct: dict[str, Sequence[str]] = {}
    for name, lines in named:
        names = (name, *(f"{name} ({number})" for number in range(2, len(named) + 1)))
        distinct[next(free for free in names if free not in distinct)] = lines
    return distinct


def _labels(name: str, lines: list[str]) -> list[str]:
    """`News` and `news` are one label, spelt as it first was."""
    spelling: dict[str, str] = {}
    labels = [spelling.setdefault(line.casefold(), line or NO_LABEL) for line in lines]
    if len(spelling) > MAX_LABELS:
        raise DragomanError(
            f"{name} has {len(spelling):,} different labels; --by takes at most {MAX_LABELS:,}"
        )
    return labels
