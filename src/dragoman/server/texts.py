"""A request's texts, plain or in HTML, on their way through a model's batches."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from dragoman.engines.base import DecodeOptions
from dragoman.formats.document import Document, UnitTranslation
from dragoman.formats.registry import open_document
from dragoman.formats.source import SourceFile
from dragoman.hypothesis import Flag, Hypothesis, without_spans
from dragoman.markup.hypotheses import join_chunks
from dragoman.markup.roles import InlineRole, find_inline_codes
from dragoman.project.render import BROKEN_MARKUP
from dragoman.server.batching import CHARACTERS_IN_A_TURN, Answer
from dragoman.server.models import ServedModel
from dragoman.text.languages import base_language
from dragoman.text.script import sentence_spans
from dragoman.text.segmentation import Chunk
from dragoman.translate.stage import context_at


async def translate_plain(model: ServedModel, texts: Sequence[str], search: DecodeOptions) -> Answer:
    """Translate texts. One that is too long for a turn goes in parts."""
    if max(map(len, texts)) <= CHARACTERS_IN_A_TURN:
        return await model.batcher.translate(texts, search)
    cut = await asyncio.to_thread(lambda: [_parts(text, model.source) for text in texts])
    answers = iter(await model.batcher.translate([part.text for parts in cut for part in parts], search))
    return [join_chunks(parts, list(islice(answers, len(parts))), search.n_best) for parts in cut]


def _parts(text: str, language: str) -> list[Chunk]:
    cuts = [0]
    for place, following in pairwise([*_places_to_cut(text, language), len(text)]):
        if following - cuts[-1] > CHARACTERS_IN_A_TURN:
            cuts.append(place)
    parts = []
    for start, end in pairwise([*cuts, len(text)]):
        # A line end stays with its line. Between sentences, the joining puts what the translation needs.
        part = text[start:end].rstrip(" ") if end < len(text) else text[start:end]
        parts.append(Chunk(part, start, joined=text[start - 1] == "\n"))
    return parts


def _places_to_cut(text: str, language: str) -> Iterator[int]:
    """The starts of lines and sentences, outside any markup and any pair of tags."""
    starts = set()
    for line in re.finditer(r"[^\n]+", text):
        starts.add(line.start())
        for start, _ in sentence_spans(line[0], base_language(language))[1:]:
            # Beside a tag or a second space, the joining could not tell which spaces to put back.
            if line[0][start].isalnum() and not line[0].endswith(("  ", "> "), 0, start):
                starts.add(line.start() + start)
    markup = find_inline_codes(text)[::-1]
    depth = 0
    for start in sorted(starts - {0}):
        while markup and markup[-1].end <= start:
            role = markup.pop().role
            depth += (role is InlineRole.OPEN) - (role is InlineRole.CLOSE)
        if depth == 0 and not (markup and markup[-1].start < start):
            yield start


async def translate_html(model: ServedModel, texts: Sequence[str]) -> Answer:
    """Translate pages, or fragments of them. The blocks of them all share the batches."""
    documents = await asyncio.to_thread(lambda: [_opened(text) for text in texts])
    sources = [[unit.source for unit in document.units] for document in documents]
    blocks = [block for own in sources for block in own]
    contexts = [context_at(own, index) for own in sources for index in range(len(own))]
    best = (hypotheses[0] for hypotheses in await model.batcher.translate(blocks, DecodeOptions(), contexts))
    return await asyncio.to_thread(
        lambda: [
            [_written(document, list(islice(best, len(document.units))), model.target)]
            for document in documents
        ]
    )


def _opened(text: str) -> Document:
    # The byte order mark says UTF-8, whatever the text declares.
    return open_document(SourceFile(Path("q"), text.encode("utf-8-sig")), "html")


def _written(document: Document, hypotheses: Sequence[Hypothesis], language: str) -> Hypothesis:
    translations = {}
    flags = [Flag("omission", skipped.reason) for skipped in document.skipped]
    for number, (unit, hypothesis) in enumerate(zip(document.units, hypotheses, strict=True)):
        flags += without_spans(hypothesis.flags)
        if hypothesis.text == unit.source:
            continue
        places = document.lay_out(unit, hypothesis.text)
        if document.accepts(unit, places):
            translations[number] = UnitTranslation(places, finished=False)
        else:
            flags.append(Flag("markup", BROKEN_MARKUP))
    return Hypothesis(document.write(translations, language).decode("utf-8-sig"), 0.0, flags)
