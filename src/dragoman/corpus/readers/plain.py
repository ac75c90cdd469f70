"""Reading line-aligned corpora: two plain files, one for each language."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.collector import PairCollector
from dragoman.errors import DragomanError
from dragoman.text.compression import is_compressed, uncompressed_name
from dragoman.text.languages import match_language, parse_language_label
from dragoman.text.lines import iter_lines
from dragoman.util.options import option

# The files that share a prefix, by their language label.
SideFiles = dict[str, Path]

_BATCH_SIZE = 10_000
_SIDE_NAME = re.compile(r"(?:(?P<prefix>.*)\.)?(?P<label>[^.]+)")


class _SideName(NamedTuple):
    prefix: str
    label: str


def group_sides(files: Iterable[Path]) -> dict[Path, SideFiles]:
    """Group files named like `train.en`, `train.en.xz`, `train.en.txt` or `en.txt` by their prefix."""
    groups: dict[Path, SideFiles] = {}
    for path in sorted(files, key=is_compressed):  # A file is preferred to its compressed copy.
        if name := _parse_side_name(path):
            groups.setdefault(path.parent / name.prefix, {}).setdefault(name.label, path)
    return groups


def has_side(sides: SideFiles, *languages: str) -> bool:
    """Tell whether there is a file for any of the languages."""
    return any(match_language(label, language) is not None for label in sides for language in languages)


def add_side_files(
    sides: SideFiles, collector: PairCollector, prefix: Path, encoding: str | None
) -> list[Path]:
    """Add the pairs of the two files in the wanted languages, and return those files, if both exist."""
    labels = collector.choose(sides, prefix)
    if labels is None:
        return []
    source, target = (sides[label] for label in labels)
    pairs = _pair_lines(source, target, encoding)
    if docid_file := _find_docid_file(source):
        for document, lines in groupby(iter_lines(docid_file, encoding)):
            collector.document = f"{prefix}:{document}"
            line_count = sum(1 for _ in lines)
            collector.add(labels, islice(pairs, line_count))
    collector.add(labels, pairs)
    return [source, target]


def add_two_files(source: Path, target: Path, collector: PairCollector, encoding: str | None) -> None:
    """Add the pairs of two files. Refuse them if their names show that they are in the wrong order."""
    seem_swapped = _is_named_for(source, collector.target) and _is_named_for(target, collector.source)
    if seem_swapped and not _is_named_for(source, collector.source):
        raise DragomanError(
            f"the source file comes first: write {target},{source}, "
            f"or swap {option('--from')} and {option('--to')}"
        )
    collector.add((collector.source, collector.target), _pair_lines(source, target, encoding))


def _parse_side_name(path: Path) -> _SideName | None:
    plain = uncompressed_name(path)
    match = _SIDE_NAME.fullmatch(plain.stem if plain.suffix.lower() == ".txt" else plain.name)
    if not match or not parse_language_label(match["label"]):
        return None
    return _SideName(match["prefix"] or "", match["label"])


def _is_named_for(path: Path, language: str) -> bool:
    name = _parse_side_name(path)
    return name is not None and match_language(name.label, language) is not None


def _find_docid_file(side: Path) -> Path | None:
    """Find the file beside a corpus that names each line's document."""
    plain = uncompressed_name(side).with_suffix(".docid")
    candidates = (Path(f"{plain}{suffix}") for suffix in ("", ".xz", ".gz", ".bz2"))
    return next((path for path in candidates if path.is_file()), None)


def _pair_lines(source: Path, target: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Yield the lines of two files side by side, and raise an error if one file is longer."""
    source_lines = iter_lines(source, encoding)
    target_lines = iter_lines(target, encoding)
    paired_count = 0
    while True:
        source_batch = list(islice(source_lines, _BATCH_SIZE))
        target_batch = list(islice(target_lines, _BATCH_SIZE))
        if len(source_batch) != len(target_batch):
            break
        if not source_batch:
            return
        paired_count += len(source_batch)
        yield from zip(source_batch, target_batch, strict=True)
    rest = zip_longest(chain(source_batch, source_lines), chain(target_batch, target_lines))
    raise _line_count_error(source, target, paired_count, rest)


def _line_count_error(
    source: Path, target: Path, paired_count: int, rest: Iterable[tuple[str | None, str | None]]
) -> DragomanError:
    source_count = target_count = paired_count
    has_extra_text = False
    for source_line, target_line in rest:
        if source_line is not None:
            source_count += 1
        if target_line is not None:
            target_count += 1
        if source_line is None or target_line is None:
            extra_line = source_line or target_line or ""
            has_extra_text |= bool(extra_line.strip())
    if has_extra_text:
        remedy = "each line of one must translate the same line of the other"
    else:
        remedy = "the extra lines at the end are blank: remove them if the rest corresponds"
    return DragomanError(f"{source} has {source_count} lines but {target} has {target_count}; {remedy}")
