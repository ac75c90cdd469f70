"""Text in, translations out, whatever the engine."""

import copy
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.glossaries import read_glossaries
from dragoman.corpus.reading import read_memory_entries
from dragoman.engines.base import (
    MAX_BEAM,
    DecodeOptions,
    Engine,
    LoadOptions,
    Request,
    Simultaneous,
    StreamingDecoder,
)
from dragoman.engines.pseudo import PseudoEngine
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis, Span
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.locating import located, tagged_spans
from dragoman.markup.repair import reassemble
from dragoman.markup.segments import Passage, Segment, mask
from dragoman.markup.wrapping import visible
from dragoman.models.ref import open_model, short_name
from dragoman.text.escaping import ESCAPED
from dragoman.text.languages import parse_language
from dragoman.text.lines import normalise
from dragoman.translate import pieces
from dragoman.translate.checking import Checker
from dragoman.translate.context import Context
from dragoman.translate.glossary import Glossary
from dragoman.translate.memory import Memory
from dragoman.translate.plurals import with_plurals
from dragoman.translate.recalling import Part, recall, with_links
from dragoman.translate.sentences import SentenceTranslator
from dragoman.translate.streaming.retranslating import Retranslator
from dragoman.translate.streaming.stream import FULL, USUAL_WAIT, Stream, parse_wait
from dragoman.translate.terms import ProperName
from dragoman.util.paths import Name, several
from dragoman.util.threads import thread_count

MAX_N_BEST = 1000
_DEPENDENCY_DIGITS = 16
_COLDEST, _HOTTEST = 0.01, 10


class _PlannedPassage(NamedTuple):
    passage: Passage
    parts: list[Part]
    request: Request  # for all of it


class _Plan(NamedTuple):
    """How one text is translated: whole by the memory, or passage by passage."""

    passages: list[_PlannedPassage]
    segment: Segment | None = None  # A line with Moses's escapes is not taken apart.
    match: Hypothesis | None = None


class Translator:
    """An engine with a memory, a glossary and the checks around it. Threads may share one."""

    def __init__(
        self,
        engine: Engine,
        source: str | None,
        target: str | None,
        threads: int | None = None,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
        fingerprint: str = "",
        name: str = "a model",
    ) -> None:
        self.source, self.target, self.memory = source, target, memory
        self.name = name
        self.fingerprint = fingerprint  # of the engine alone; `dependencies` covers the memory and glossary
        self._glossary, self._takes_escapes = glossary, engine.appetite.escapes
        self._engine, self._threads = engine, thread_count(threads)
        self.checker = Checker(engine, source, target)
        self._sentences = SentenceTranslator(engine, source, self._threads, glossary)

    def translate(
        self, texts: Iterable[str], *, beam: int | None = None, sample: float | None = None, seed: int = 1
    ) -> list[str]:
        """One translation for each text. A text may hold several sentences."""
        found = self.hypotheses(texts, beam=beam, details=False, sample=sample, seed=seed)
        return [hypotheses[0].text for hypotheses in found]

    def hypotheses(
        self,
        texts: Iterable[str],
        *,
        n_best: int = 1,
        beam: int | None = None,
        details: bool = True,
        sample: float | None = None,
        seed: int = 1,
    ) -> list[list[Hypothesis]]:
        """Up to `n_best` translations of each text, best first. Links point into the normalised text.

        With `sample`, they are drawn at random at that temperature.
        """
        if isinstance(texts, str):
            raise DragomanError("give a list of texts, not one string: translate([text])")
        return self.segments(list(map(normalise, texts)), checked_search(n_best, beam, details, sample, seed))

    @property
    def is_pseudo(self) -> bool:
        """Whether it only shows what a real model would translate."""
        return isinstance(self._engine, PseudoEngine)

    @property
    def knows_names(self) -> bool:
        """Whether it is a service or a chat model, which can tell a name from the words that it spells."""
        return self._engine.appetite.context

    @property
    def is_simultaneous(self) -> bool:
        return isinstance(self._engine, Simultaneous)

    @property
    def usual_wait(self) -> int:
        return (self._engine.wait if isinstance(self._engine, Simultaneous) else None) or USUAL_WAIT

    def stream(self, wait: int | str | None = None) -> Stream:
        """For translating `wait` words behind the source. `"full"` waits for each sentence's end."""
        engine, words = self._engine, self.usual_wait if wait is None else parse_wait(wait)
        is_own = words != FULL and not self._glossary and not self.memory

        latest: list[str] = []  # the doubts about the last whole translation of the sentence at hand

        def translate(text: str) -> str:
            [[best]] = self.hypotheses([text], details=False)
            latest[:] = best.doubts
            return best.text

        def listen() -> StreamingDecoder:
            if is_own and isinstance(engine, Simultaneous):
                return engine.listen(words)
            return Retranslator(translate, words)

        def check(sentence: str, written: str) -> list[str]:
            [[checked]] = self.checker.checked([sentence], [[Hypothesis(written, 0.0, doubts=list(latest))]])
            latest.clear()
            return list(checked.doubts)

        return Stream(listen, check, self.source, engine.appetite)

    def with_names(self, names: Sequence[ProperName]) -> "Translator":
        """Make a translator that keeps to these names too."""
        named = copy.copy(self)
        if names:
            named._glossary = (self._glossary or Glossary((), self.source, self.target)).with_names(names)
            named._sentences = SentenceTranslator(self._engine, self.source, self._threads, named._glossary)
        return named

    def segments(
        self, texts: Sequence[str], search: DecodeOptions, contexts: Sequence[Context] | None = None
    ) -> list[list[Hypothesis]]:
        """Translate a document's texts, whose line feeds, tabs and outer spaces stay."""
        contexts = contexts or [Context()] * len(texts)
        results = self._segments(search, texts, contexts)
        translate = partial(self._segments, replace(search, n_best=1))
        return with_plurals(texts, contexts, results, translate, (self.source, self.target))

    def _segments(
        self, search: DecodeOptions, texts: Sequence[str], contexts: Sequence[Context]
    ) -> list[list[Hypothesis]]:
        plans = self._plans(texts, contexts)
        answers = iter(self._passages([passage for plan in plans for passage in plan.passages], search))
        results = []
        for plan in plans:
            translations = list(islice(answers, len(plan.passages)))
            if plan.match:
                results.append([plan.match])
            elif plan.segment:
                results.append(reassemble(plan.segment, translations, search.n_best))
            else:
                results.append(translations[0])
        return self.checker.checked(texts, results)

    def dependencies(self, texts: Sequence[str], contexts: Sequence[Context] | None = None) -> list[str]:
        """Give each text a short string that changes when the matches, terms or names for that text do.

        It is empty where none applies. A translation stays valid while this and `fingerprint` stay the same.
        """
        if self.memory:
            applied = map(self._applied_in, self._plans(texts, contexts))
        elif self._glossary:  # Terms are found without the cost of cutting a text into sentences.
            applied = map(self._glossary.applied_to, map(normalise, map(visible, texts)))
        else:
            return [""] * len(texts)
        return [_digest(fields)[:_DEPENDENCY_DIGITS] if fields else "" for fields in applied]

    def _applied_in(self, plan: _Plan) -> list[object]:
        fields: list[object] = [plan.match.text, *plan.match.doubts] if plan.match else []
        for passage in plan.passages:
            for piece, match in passage.parts:
                if match:
                    fields.append([piece.start, match.text, match.links, *match.doubts])
                elif self._glossary:
                    sentences = self._sentences.split(piece.text)
                    fields += chain.from_iterable(self._glossary.applied_to(text) for text, *_ in sentences)
        return fields

    def _plans(self, texts: Sequence[str], contexts: Sequence[Context] | None) -> list[_Plan]:
        return list(map(self._plan, texts, contexts or repeat(Context())))

    def _plan(self, text: str, context: Context) -> _Plan:
        if self.memory and (match := self.memory.match(text, context)):
            return _Plan([], match=self._checked(text, match))
        find_terms = self._glossary.changing_spans if self._glossary else None
        segment = None if self._is_for_moses(text) else mask(text, find_terms)
        passages = segment.passages if segment else [Passage(text, text)]
        planned = (
            _PlannedPassage(passage, self._parts(passage, context), self._request(passage, context))
            for passage in passages
        )
        return _Plan(list(planned), segment)

    def _parts(self, passage: Passage, context: Context) -> list[Part]:
        if not self.memory:
            return [Part(pieces.Piece(passage.text, 0, False))]
        parts = recall(passage, context, self.memory, self.source)
        return [Part(piece, match and self._checked(piece.text, match)) for piece, match in parts]

    def _checked(self, text: str, match: Hypothesis) -> Hypothesis:
        return self._glossary.checked_match(text, match) if self._glossary else match

    def _request(self, passage: Passage, context: Context) -> Request:
        if not self._engine.appetite.context or not (context.before or context.after):
            return Request(passage.text, context.speaker)
        before, after = (
            [said for text in texts if (said := normalise(visible(text)))]
            for texts in (context.before, context.after)
        )
        return Request(passage.text, context.speaker, before=before, after=after)

    def _is_for_moses(self, text: str) -> bool:
        placeholders = find_placeholders(text) if self._takes_escapes and text == normalise(text) else []
        return bool(placeholders) and all(ESCAPED.fullmatch(piece.text) for piece in placeholders)

    def _passages(self, passages: Sequence[_PlannedPassage], search: DecodeOptions) -> list[list[Hypothesis]]:
        results: dict[int, list[Hypothesis]] = {}
        for details in (False, True):  # Links take time, and only tags and variables need them.
            chosen = {
                index: planned
                for index, planned in enumerate(passages)
                if details == bool(search.details or planned.passage.tags or planned.passage.variables)
            }
            answers = iter(self._unmatched(chosen.values(), replace(search, details=details)))
            for index, planned in chosen.items():
                translations = [
                    [with_links(piece.text, match) if details else match] if match else next(answers)
                    for piece, match in planned.parts
                ]
                results[index] = pieces.join(
                    [part.piece for part in planned.parts], translations, search.n_best
                )
        return [results[index] for index in range(len(passages))]

    def _unmatched(
        self, passages: Iterable[_PlannedPassage], search: DecodeOptions
    ) -> list[list[Hypothesis]]:
        """Have the engine translate each part that the memory lacks."""
        requests: list[Request] = []
        tagged: list[list[Span]] = []
        for planned in passages:
            spans = tagged_spans(planned.passage)
            for (text, offset, _), match in planned.parts:
                if not match:
                    requests.append(replace(planned.request, text=text))
                    moved = ((start - offset, end - offset) for start, end in spans)
                    tagged.append([(start, end) for start, end in moved if start >= 0 and end <= len(text)])
        results = self._sentences(requests, search)
        # For an engine without links, what each pair of tags holds is translated alone, and looked for.
        unlinked = [index for index, spans in enumerate(tagged) if spans and not results[index][0].links]
        held = [
            Request(requests[index].text[slice(*span)].strip())
            for index in unlinked
            for span in tagged[index]
        ]
        alone = (hypotheses[0].text for hypotheses in self._sentences(held, DecodeOptions()))
        for index in unlinked:
            parts = list(zip(tagged[index], alone, strict=False))
            results[index] = [
                located(requests[index].text, hypothesis, parts) for hypothesis in results[index]
            ]
        return results


def _digest(fields: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def checked_search(
    n_best: int, beam: int | None, details: bool, sample: float | None, seed: int
) -> DecodeOptions:
    if not 1 <= n_best <= MAX_N_BEST:
        raise DragomanError(f"--n-best must be from 1 to {MAX_N_BEST:,}")
    if beam is not None and not 1 <= beam <= MAX_BEAM:
        raise DragomanError(f"--beam must be from 1 to {MAX_BEAM:,}")
    if sample is not None and not _COLDEST <= sample <= _HOTTEST:
        raise DragomanError(f"--sample takes a temperature from {_COLDEST} to {_HOTTEST}, such as 0.8")
    if sample is not None and beam is not None:
        raise DragomanError("--sample takes the place of a search; leave out --beam")
    return DecodeOptions(n_best, beam, details, sample or 0.0, seed)


def load(
    model: Name,
    *,
    threads: int | None = None,
    checkpoint: int | None = None,
    precision: str | None = None,
    glossary: Name | Sequence[Name] = (),
    memory: Name | Sequence[Name] = (),
    source: str | None = None,
    target: str | None = None,
    encoding: str | None = None,
) -> Translator:
    """Open a model folder, `pseudo`, `hub:NAME`, a provider, or `A+B`.

    `source` and `target` are for a model that does not know its own.
    """
    source, target = (code and parse_language(code) for code in (source, target))
    loading = LoadOptions(thread_count(threads), checkpoint, precision, source, target)
    engine, source, target, identity = open_model(os.fspath(model), loading)
    terms = read_glossaries(map(Path, several(glossary)), source, target, encoding)
    memories = [read_memory_entries(corpus, source, target, encoding) for corpus in several(memory)]
    fingerprint = _digest([identity, checkpoint, precision, source, target])
    return Translator(
        engine,
        source,
        target,
        threads,
        Glossary(*terms) if terms.pairs or terms.forbidden else None,
        Memory(*memories, source=source, target=target) if memories else None,
        fingerprint,
        os.fsencode(short_name(os.fspath(model))).decode(errors="replace"),
    )
