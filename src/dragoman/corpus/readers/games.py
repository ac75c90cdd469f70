"""Reading a game and its translation as a corpus."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.pairs import Pair
from dragoman.corpus.sentence_alignment.scenes import VARIABLE_TAG, DialogueLine, align_scenes
from dragoman.errors import FileError
from dragoman.formats.detection import detect_format
from dragoman.formats.document import Document, GameScript, strip_outer_markup
from dragoman.formats.games.base import GameOptions
from dragoman.formats.games.detection import find_game, is_monolingual_script
from dragoman.formats.inline import NUMBERED_TAG
from dragoman.formats.registry import open_document
from dragoman.formats.source import read_source
from dragoman.markup.wrapping import join_lines

log = logging.getLogger("dragoman")

# A scene is known by its file, its label, and how many earlier scenes of the file have that label.
_SceneKey = tuple[str, str, int]


def add_bilingual_game(folder: Path, collector: PairCollector, encoding: str | None) -> bool:
    """Add the pairs of a game that holds its own translations. Return False if the folder is no game."""
    game = find_game(folder, GameOptions(encoding=encoding))
    if game is None:
        return False
    if not game.is_bilingual:
        raise FileError(folder, "is a game in one language; give it and its translated copy as SRC,TGT")
    pairs = game.read_pairs(collector.source, collector.target)
    if pairs is None:
        return False
    _add_tagged_pairs(pairs, collector)
    return True


def is_game_copy(path: Path) -> bool:
    """Tell whether the first path of `SRC,TGT` stands for a game or a script, as opposed to plain lines."""
    return path.is_dir() or is_monolingual_script(path)


def add_game_copies(source: Path, target: Path, collector: PairCollector, encoding: str | None) -> None:
    """Add the pairs of a game, or of one script, and its translated copy, by aligning their scenes."""
    source_scenes = _read_scenes(source, encoding)
    target_scenes = _read_scenes(target, encoding)
    scenes = [(lines, target_scenes[key]) for key, lines in source_scenes.items() if key in target_scenes]
    line_groups, parallel_count = align_scenes(scenes)
    if not line_groups:
        raise FileError(target, f"has no passage that matches one of {source}; give the same game")

    differing_count = len(source_scenes.keys() | target_scenes.keys()) - parallel_count
    if differing_count:
        paired_count = sum(len(source_lines) for source_lines, _ in line_groups)
        left_out_count = sum(map(len, source_scenes.values())) - paired_count
        log.warning(
            f"{source},{target}: passages whose lines differ: {differing_count:,}. "
            f"Lines left out: {left_out_count:,}."
        )

    pairs = []
    for source_lines, target_lines in line_groups:
        source_text = join_lines([line.text for line in source_lines])
        target_text = join_lines([line.text for line in target_lines])
        if source_text == target_text:
            collector.unfinished_count += 1
        else:
            pairs.append((source_text, target_text))
    _add_tagged_pairs(pairs, collector)


def strip_pair(source: str, target: str, keep_inner_tags: bool) -> Pair:
    """Remove the numbered tags from a pair, and turn its variables into mask tokens.

    With `keep_inner_tags`, only the tags around each text are removed.
    """
    if keep_inner_tags:
        return Pair(strip_outer_markup(source), strip_outer_markup(target))
    variables = list(dict.fromkeys(VARIABLE_TAG.findall(source + target)))

    def replace_tag(match: re.Match[str]) -> str:
        tag = match[0]
        if tag in variables:
            return f"{{{variables.index(tag)}}}"
        return " " if tag.startswith("<seg") else ""

    def strip_text(text: str) -> str:
        return " ".join(NUMBERED_TAG.sub(replace_tag, text).split())

    return Pair(strip_text(source), strip_text(target))


def _add_tagged_pairs(pairs: list[tuple[str, str]], collector: PairCollector) -> None:
    stripped = (strip_pair(source, target, collector.tags) for source, target in pairs)
    collector.add((collector.source, collector.target), stripped)


def _read_scenes(path: Path, encoding: str | None) -> dict[_SceneKey, list[DialogueLine]]:
    scenes: dict[_SceneKey, list[DialogueLine]] = {}
    for file_name, script in _open_scripts(path, encoding):
        if not isinstance(script, GameScript):
            raise FileError(path, "is a Ren'Py game, which holds its own translations; give its folder alone")
        lines = (
            DialogueLine(unit.source, unit.speaker, anchor, unit.scene)
            for unit, anchor in zip(script.units, script.anchors, strict=True)
        )
        for label, scene in groupby(lines, key=lambda line: line.scene):
            occurrence = 0
            while (file_name, label, occurrence) in scenes:
                occurrence += 1
            scenes[file_name, label, occurrence] = list(scene)
    return scenes


def _open_scripts(path: Path, encoding: str | None) -> Iterator[tuple[str, Document]]:
    """Yield each script, with the name by which to find its counterpart in the other copy."""
    if not path.is_dir():
        yield "", open_document(read_source(path, encoding), detect_format(path))
        return
    game = find_game(path, GameOptions(encoding=encoding))
    if game is None:
        raise FileError(path, "is a folder, but no KiriKiri or NScripter game; give SRC,TGT as two files")
    for file, script in game.documents(None).items():
        # If the engine joins its scripts, a translation may have them as one file.
        file_name = "" if game.joined_script else file.name.lower()
        yield file_name, script
    for error in game.errors:
        log.warning(f"Left out {error}.")
