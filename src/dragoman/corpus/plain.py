"""Corpora of two plain files, one for each language, that correspond line by line."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, repeat, zip_longest
from operator import itemgetter
from pathlib import Path

from dragoman.corpus.pairing import Collector, Pair
from dragoman.errors import DragomanError
from dragoman.text.compression import is_compressed, uncompressed_name
from dragoman.text.languages import fit, label_language
from dragoman.text.lines import each_line

Sides = dict[str, Path]  # By language label.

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
    return any(fit(label, language) is not None for label in sides for language in languages)


def add_sides(sides: Sides, collector: Collector, name: Path, encoding: str | None) -> list[Path]:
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
    for document, rows in groupby(
        zip(pairs, chain(each_line(names, encoding) if names else (), repeat(None)), strict=False),
        key=itemgetter(1),
    ):
        collector.document = collector.document if document is None else f"{name}:{document}"
        collector.add(labels, map(itemgetter(0), rows))
    return [source, target]


def add_two_files(source: Path, target: Path, collector: Collector, encoding: str | None) -> None:
    def is_named(path: Path, language: str) -> bool:
        named = _split_name(path)
        return named is not None and fit(named[1], language) is not None

    swapped = is_named(source, collector.target) and is_named(target, collector.source)
    if swapped and not is_named(source, collector.source):
        raise DragomanError(f"the source file comes first: write {target},{source}, or swap --from and --to")
    collector.add((collector.source, collector.target), _pair_lines(source, target, encoding))


def _split_name(path: Path) -> tuple[str, str] | None:
    name = uncompressed_name(path)
    found = _SIDE_NAME.fullmatch(name.stem if name.suffix.lower() == ".txt" else name.name)
    return (found[1] or "", found[2]) if found and label_language(found[2]) else None


def _pair_lines(source: Path, target: Path, encoding: str | None) -> Iterator[Pair]:
    sources, targets, has_extra_text = 0, 0, False
    for ours, theirs in zip_longest(each_line(source, encoding), each_line(target, encoding)):
        sources, targets = sources + (ours is not None), targets + (theirs is not None)
        if sources == targets:
            yield Pair(ours, theirs)
        else:
            has_extra_text = has_extra_text or bool((ours or theirs or "").strip())
    if sources != targets:
        if has_extra_text:
            remedy = "each line of one must translate the same line of the other"
        else:
            remedy = "the extra lines at the end are blank: remove them if the rest corresponds"
        raise DragomanError(f"{source} has {sources} lines but {target} has {targets}; {remedy}")
