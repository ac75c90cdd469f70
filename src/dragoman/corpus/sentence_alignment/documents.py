"""`corpus align`: from two documents, or two folders of them, to sentence pairs."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dragoman.alignment.sentences.aligner import AlignerSentence, Bead, align_sentences
from dragoman.corpus.sentence_alignment.sentences import (
    TaggedSentence,
    joined,
    marked_sentences,
    plain_pair,
    with_shared_keys,
)
from dragoman.corpus.sentence_alignment.untranslated import find_untranslated_pairs
from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import detect_format
from dragoman.formats.folders import walk_files
from dragoman.formats.games.base import GameOptions
from dragoman.formats.games.detection import find_game
from dragoman.formats.registry import document_spec, open_document
from dragoman.formats.source import read_source
from dragoman.formats.xml.inline_codes import SegmentPart
from dragoman.report.pages import render_page
from dragoman.text.compression import uncompressed_name
from dragoman.text.languages import base_language, language_code_for_name, match_language
from dragoman.text.lines import normalise, read_lines
from dragoman.translate.translator import Translator

log = logging.getLogger("dragoman")

_NAMES_SHOWN = 5


class ReadOptions(NamedTuple):
    lines: bool = False  # whether each line is one sentence already
    format: str | None = None
    encoding: str | None = None


class AlignedPair(NamedTuple):
    """The two sides of a bead, one of which may be empty."""

    source: str
    target: str
    confidence: float
    parts: tuple[Sequence[SegmentPart], Sequence[SegmentPart]]
    is_untranslated: bool


class AlignedDocument(NamedTuple):
    name: str
    beads: Sequence[Bead]
    pairs: Sequence[AlignedPair]  # one for each bead


def align_documents(
    source: Path,
    target: Path,
    languages: tuple[str, str],
    reading: ReadOptions,
    model: Translator | None,
    threads: int,
) -> list[AlignedDocument]:
    if source.is_dir() != target.is_dir() and source.exists() and target.exists():
        raise DragomanError("give two files, or two folders")
    ours, theirs = (
        _texts(path, language, reading) for path, language in zip((source, target), languages, strict=True)
    )
    names = (
        _paired_names(ours, theirs, languages, not source.samefile(target))
        if source.is_dir()
        else [(source.name, target.name)]
    )
    marked = [(ours[one], theirs[other]) for one, other in names]
    texts = [([one.sentence for one in own], [one.sentence for one in other]) for own, other in marked]
    if model:
        hints = iter(model.translate(one.text for sentences, _ in texts for one in sentences))
        texts = [
            ([one._replace(hint=hint) for one, hint in zip(own, islice(hints, len(own)), strict=True)], other)
            for own, other in texts
        ]
    languages_differ = base_language(languages[0]) != base_language(languages[1])
    return [
        AlignedDocument(name, beads, _pairs(*sides, beads, languages_differ))
        for (name, _), sides, beads in zip(names, marked, _without_blanks(texts, threads), strict=True)
    ]


def _pairs(
    source: Sequence[TaggedSentence],
    target: Sequence[TaggedSentence],
    beads: Sequence[Bead],
    languages_differ: bool,
) -> list[AlignedPair]:
    groups = [
        ([source[index] for index in bead.source], [target[index] for index in bead.target]) for bead in beads
    ]
    texts = [
        ([one.sentence.text for one in ours], [one.sentence.text for one in theirs])
        for ours, theirs in groups
    ]
    untranslated = find_untranslated_pairs(texts) if languages_differ else set()
    pairs = []
    for number, (source_group, target_group) in enumerate(groups):
        parts = with_shared_keys(joined(source_group), joined(target_group))
        confidence = 0.0 if number in untranslated else beads[number].confidence
        pairs.append(AlignedPair(*plain_pair(*parts), confidence, parts, number in untranslated))
    return pairs


def _without_blanks(
    texts: Sequence[tuple[Sequence[AlignerSentence], Sequence[AlignerSentence]]], threads: int
) -> Iterator[list[Bead]]:
    """Blank lines keep their numbers: each is unpaired, or inside the bead around it."""
    places = [[[at for at, one in enumerate(side) if one.text] for side in pair] for pair in texts]
    filled = [
        ([one for one in ours if one.text], [one for one in theirs if one.text]) for ours, theirs in texts
    ]
    for pair, numbers, found in zip(texts, places, align_sentences(filled, threads), strict=True):
        beads, done = [], [0, 0]
        for bead in [*found, None]:
            if bead is None:
                spans = [range(len(side), len(side)) for side in pair]
            else:
                spans = [
                    range(own[part[0]], own[part[-1]] + 1) if part else range(at, at)
                    for own, part, at in zip(numbers, (bead.source, bead.target), done, strict=True)
                ]
            beads += [Bead(range(at, at + 1), range(0), 1.0) for at in range(done[0], spans[0].start)]
            beads += [Bead(range(0), range(at, at + 1), 1.0) for at in range(done[1], spans[1].start)]
            beads += [Bead(spans[0], spans[1], bead.confidence)] if bead else []
            done = [span.stop for span in spans]
        yield beads


def _texts(path: Path, language: str, reading: ReadOptions) -> dict[str, list[TaggedSentence]]:
    if not path.is_dir():
        sentences = _read(path, language, reading)
        if not any(one.sentence.text for one in sentences):
            raise FileError(path, "holds no text to align; check that it is the right file")
        return {path.name: sentences}
    if (
        game := find_game(path, GameOptions(encoding=reading.encoding), reading.format)
    ) and not game.is_bilingual:
        scripts: dict[str, list[TaggedSentence]] = {}
        for file, document in game.documents(None).items():
            scripts.setdefault(game.joined_script or file.name, []).extend(
                marked_sentences(document, language)
            )
        return scripts
    files = (
        file
        for file in walk_files(path, path / ".dragoman")
        if file.is_file() and not file.name.startswith((".", "~$"))
    )
    readable = (
        file
        for file in files
        if _is_document(file) or _names_language(uncompressed_name(file).suffix[1:], language)
    )
    return {file.relative_to(path).as_posix(): _read(file, language, reading) for file in readable}


def _is_document(path: Path) -> bool:
    spec = document_spec(path)
    return spec is not None and not spec.is_review_sheet


def _read(path: Path, language: str, reading: ReadOptions) -> list[TaggedSentence]:
    if reading.lines:
        return [
            TaggedSentence(AlignerSentence(line), [line])
            for line in map(normalise, read_lines(path, reading.encoding))
        ]
    document = open_document(read_source(path, reading.encoding), detect_format(path, reading.format))
    return list(marked_sentences(document, language))


def _names_language(word: str, language: str) -> bool:
    return (bool(word) and match_language(word, language) is not None) or language_code_for_name(
        word
    ) == base_language(language)


def _paired_names(
    ours: dict[str, list[TaggedSentence]],
    theirs: dict[str, list[TaggedSentence]],
    languages: tuple[str, str],
    is_apart: bool,
) -> list[tuple[str, str]]:
    """By their paths without the language, and if need be without the ending. The two folders may be one."""

    def key(name: str, side: int, with_ending: bool) -> tuple[str, ...] | None:
        plain = uncompressed_name(Path(name))
        words = re.split(r"[\s./_-]+", (plain if with_ending else plain.with_suffix("")).as_posix().lower())
        own = [
            word
            for word in words
            if _names_language(word, languages[side]) or word in languages[side].lower().split("-")
        ]
        is_other = not own and any(_names_language(word, languages[1 - side]) for word in words)
        return None if is_other and not is_apart else tuple(word for word in words if word not in own)

    pairs: dict[str, str] = {}
    for with_ending in (True, False):
        taken = set(pairs.values())
        free = {found: name for name in theirs if name not in taken and (found := key(name, 1, with_ending))}
        for name in ours:
            if (
                name not in pairs
                and (found := key(name, 0, with_ending)) in free
                and found
                and (is_apart or free[found] != name)
            ):
                pairs[name] = free.pop(found)
    # A word such as "it" or "no" in both names is no language's.
    alike = ours.keys() & theirs.keys() - {*pairs, *pairs.values()}
    pairs |= {name: name for name in alike if is_apart}
    if not pairs:
        raise DragomanError(
            "no file in one folder is named like one in the other; name them as a.en.txt and a.hr.txt"
        )
    if alone := sorted({*ours, *theirs} - {*pairs, *pairs.values()}):
        log.warning(
            f"Files left out without a partner: {len(alone):,}, such as {', '.join(alone[:_NAMES_SHOWN])}."
        )
    return sorted(pairs.items())


def render_report(aligned: Sequence[AlignedDocument], languages: tuple[str, str], least: float) -> str:
    return render_page("alignment.html", aligned=aligned, languages=languages, least=least)
