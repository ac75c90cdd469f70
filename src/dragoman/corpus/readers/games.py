"""A game and its translation as a corpus."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import Pair
from dragoman.corpus.sentence_alignment.scenes import Line, paired_lines
from dragoman.errors import FileError
from dragoman.formats.detection import detect_format
from dragoman.formats.document import Document, GameScript, strip_outer_markup
from dragoman.formats.games.base import GameOptions
from dragoman.formats.games.detection import find_game, is_monolingual_script
from dragoman.formats.inline import NUMBERED_TAG
from dragoman.formats.registry import open_document
from dragoman.formats.source import read_source
from dragoman.markup.wrapping import join_lines
from dragoman.text.languages import best_language_labels

if TYPE_CHECKING:
    from dragoman.formats.games.renpy.game import RenpyGame

log = logging.getLogger("dragoman")

Scenes = dict[tuple[str, str, int], list[Line]]  # by file, label and which of its passages


def add_game(folder: Path, collector: PairCollector, encoding: str | None) -> bool:
    """Says whether the folder is a game."""
    if (game := find_game(folder, GameOptions(encoding=encoding))) is None:
        return False
    from dragoman.formats.games.renpy.game import RenpyGame

    if not isinstance(game, RenpyGame):
        raise FileError(folder, "is a game in one language; give it and its translated copy as SRC,TGT")
    if not game.translations and not game.has_dialogue:  # as a `tl` folder by itself
        return False
    _add_renpy(game, collector)
    return True


def _add_renpy(game: "RenpyGame", collector: PairCollector) -> None:
    """Its scripts are in whichever of the two languages it has no translation into."""
    names = game.languages
    sides = []
    for language in (collector.source, collector.target):
        own = [names[code] for code in best_language_labels(names, language)[:1]]
        units = (unit for name in own for one in game.translation_files(name) for unit in one.units)
        sides.append({unit.key: unit for unit in units if unit.finished and unit.source})
    sources, targets = sides
    if not sources and not targets:
        found = (
            f"it has {', '.join(game.translations)}" if game.translations else "it has no tl folder with any"
        )
        raise FileError(
            game.folder, f"has no translation into {collector.target} or {collector.source}; {found}"
        )
    # A few corrections to the scripts' own language do not make that a translation.
    is_pivoted = min(len(sources), len(targets)) * 4 >= max(len(sources), len(targets))
    if is_pivoted:
        pairs = [(sources[key].target, unit.target) for key, unit in targets.items() if key in sources]
    elif len(targets) > len(sources):
        pairs = [
            (sources[key].target if key in sources else unit.source, unit.target)
            for key, unit in targets.items()
        ]
    else:
        pairs = [
            (unit.target, targets[key].target if key in targets else unit.source)
            for key, unit in sources.items()
        ]
    collector.add((collector.source, collector.target), (strip_pair(*one, collector) for one in pairs))


def is_copy_of_game(path: Path) -> bool:
    return path.is_dir() or is_monolingual_script(path)


def add_two_copies(source: Path, target: Path, collector: PairCollector, encoding: str | None) -> None:
    ours, theirs = (_scenes(path, encoding) for path in (source, target))
    both = [(lines, theirs[key]) for key, lines in ours.items() if key in theirs]
    pairs, matching = paired_lines(both)
    if not pairs:
        raise FileError(target, f"has no passage that matches one of {source}; give the same game")
    if differing := len(ours.keys() | theirs.keys()) - matching:
        left = sum(map(len, ours.values())) - sum(len(own) for own, _ in pairs)
        log.warning(
            f"{source},{target}: passages whose lines differ: {differing:,}. Lines left out: {left:,}."
        )
    texts = [[join_lines([line.text for line in side]) for side in pair] for pair in pairs]
    collector.unfinished += sum(one == other for one, other in texts)
    collector.add(
        (collector.source, collector.target),
        (strip_pair(one, other, collector) for one, other in texts if one != other),
    )


def _scenes(path: Path, encoding: str | None) -> Scenes:
    scenes: Scenes = {}
    for file, document in _scripts(path, encoding):
        if not isinstance(document, GameScript):
            raise FileError(path, "is a Ren'Py game, which holds its own translations; give its folder alone")
        lines = zip(document.units, document.anchors, strict=True)
        for label, passage in groupby(lines, key=lambda line: line[0].scene):
            repeat = 0
            while (file, label, repeat) in scenes:
                repeat += 1
            scenes[file, label, repeat] = [
                Line(unit.source, unit.speaker, anchor) for unit, anchor in passage
            ]
    return scenes


def _scripts(path: Path, encoding: str | None) -> Iterator[tuple[str, Document]]:
    if not path.is_dir():
        yield "", open_document(read_source(path, encoding), detect_format(path))
        return
    if (game := find_game(path, GameOptions(encoding=encoding))) is None:
        raise FileError(path, "is a folder, but no KiriKiri or NScripter game; give SRC,TGT as two files")
    # NScripter joins its files, and a translation may have them as one.
    yield from (
        ("" if game.joined_script else file.name.lower(), one) for file, one in game.documents(None).items()
    )
    for error in game.errors:
        log.warning(f"Left out {error}.")


def strip_pair(source: str, target: str, collector: PairCollector) -> Pair:
    """Take the tags out of a pair, or only those around it if the collector wants tags."""
    if collector.tags:
        return Pair(strip_outer_markup(source), strip_outer_markup(target))
    variables = list(dict.fromkeys(re.findall(r"<v\d+/>", source + target)))

    def plain(tag: re.Match[str]) -> str:
        return f"{{{variables.index(tag[0])}}}" if tag[0] in variables else " " * tag[0].startswith("<seg")

    return Pair(*(" ".join(NUMBERED_TAG.sub(plain, text).split()) for text in (source, target)))
