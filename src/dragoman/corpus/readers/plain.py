"""Corpora of two plain files, one for each language, that correspond line by line."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path

from dragoman.corpus.collector import PairCollector
from dragoman.errors import DragomanError
from dragoman.text.compression import is_compressed, uncompressed_name
from dragoman.text.languages import match_language, parse_language_label
from dragoman.text.lines import iter_lines

Sides = dict[str, Path]  # By language label.

_BATCH = 10_000
_SIDE_NAME = re.compile(r"(?:(.*)\.)?([^.]+)")


def group_sides(files: Iterable[Path]) -> dict[Path, Sides]:
    """Files named like `train.en`, `train.en.xz`, `train.en.txt` or `en.txt`, by their prefix."""
    groups: dict[Path, Sides] = {}
    for path in sorted(files, key=is_compressed):  # A file beside its own archive wins.
        if named := _split_name(path):
            prefix, label = named
            groups.setdefault(path.parent / prefix, {}).setdefault(label, path)
    return groups


def has_side(sides: Sides, *languages: str) -> bool:
    return any(match_language(label, language) is not None for label in sides for language in languages)


def add_sides(sides: Sides, collector: PairCollector, name: Path, encoding: str | None) -> list[Path]:
    """Returns the files that were read."""
    labels = collector.choose(sides, name)
    if labels is None:
        return []
    source, target = sides[labels[0]], sides[labels[1]]
    pairs = _pair_lines(source, target, encoding)
    # A third file may name each pair's document.
    beside = uncompressed_name(source).with_suffix(".docid")
    names = next(
        (path for ending in ("", ".xz", ".gz", ".bz2") if (path := Path(f"{beside}{ending}")).is_file()), None
    )
    if names is None:
        collector.add(labels, pairs)
        return [source, target]
    for document, lines in groupby(iter_lines(names, encoding)):
        collector.document = f"{name}:{document}"
        collector.add(labels, islice(pairs, sum(1 for _ in lines)))
    collector.add(labels, pairs)
    return [source, target]


def add_two_files(source: Path, target: Path, collector: PairCollector, encoding: str | None) -> None:
    def is_named(path: Path, language: str) -> bool:
        named = _split_name(path)
        return named is not None and match_language(named[1], language) is not None

    swapped = is_named(source, collector.target) and is_named(target, collector.source)
    if swapped and not is_named(source, collector.source):
        raise DragomanError(f"the source file comes first: write {target},{source}, or swap --from and --to")
    collector.add((collector.source, collector.target), _pair_lines(source, target, encoding))


def _split_name(path: Path) -> tuple[str, str] | None:
    name = uncompressed_name(path)
    found = _SIDE_NAME.fullmatch(name.stem if name.suffix.lower() == ".txt" else name.name)
    return (found[1] or "", found[2]) if found and parse_language_label(found[2]) else None


def _pair_lines(source: Path, target: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    sources, targets = iter_lines(source, encoding), iter_lines(target, encoding)
    count = 0
    while True:
        source_lines, target_lines = list(islice(sources, _BATCH)), list(islice(targets, _BATCH))
        if len(source_lines) != len(target_lines):
            break
        if not source_lines:
            return
        count += len(source_lines)
        yield from zip(source_lines, target_lines, strict=True)
    counts = [count, count]
    has_extra_text = False
    for lines in zip_longest(chain(source_lines, sources), chain(target_lines, targets)):
        counts = [total + (line is not None) for total, line in zip(counts, lines, strict=True)]
        if None in lines and (lines[0] or lines[1] or "").strip():
            has_extra_text = True
    if has_extra_text:
        remedy = "each line of one must translate the same line of the other"
    else:
        remedy = "the extra lines at the end are blank: remove them if the rest corresponds"
    raise DragomanError(f"{source} has {counts[0]} lines but {target} has {counts[1]}; {remedy}")
