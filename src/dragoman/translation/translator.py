"""Text in, translations out, whatever the engine."""

import copy
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from dragoman.corpus.glossaries import read_glossaries
from dragoman.corpus.reading import read_memory
from dragoman.engine import (
    MAX_BEAM,
    Engine,
    Hypothesis,
    Listener,
    Loading,
    Request,
    Search,
    Simultaneous,
)
from dragoman.errors import DragomanError
from dragoman.kernels.threads import thread_count
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.locating import located, tagged_spans
from dragoman.markup.repair import reassemble
from dragoman.markup.segments import Passage, take_apart
from dragoman.markup.wrapping import visible
from dragoman.paths import Name, several
from dragoman.text.escaping import ESCAPED
from dragoman.text.languages import parse_language
from dragoman.text.lines import normalise
from dragoman.translation.checking import Checker
from dragoman.translation.context import Context
from dragoman.translation.glossary import Glossary
from dragoman.translation.memory import Memory
from dragoman.translation.models import open_model
from dragoman.translation.sentences import SentenceTranslator
from dragoman.translation.streaming.retranslating import Retranslator
from dragoman.translation.streaming.stream import FULL, USUAL_WAIT, Stream, parse_wait
from dragoman.translation.terms import ProperName

MAX_N_BEST = 1000
_DEPENDENCY_DIGITS = 16
_COLDEST, _HOTTEST = 0.01, 10


class Translator:
    def __init__(
        self,
        engine: Engine,
        source: str | None,
        target: str | None,
        threads: int | None = None,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
        fingerprint: str = "",
    ) -> None:
        self.source, self.target, self.memory = source, target, memory
        self.fingerprint = fingerprint  # of the engine alone; `dependencies` covers the memory and glossary
        self._glossary, self._takes_escapes = glossary, engine.appetite.escapes
        self._engine = engine
        self.checker = Checker(engine, source, target)
        self._sentences = SentenceTranslator(engine, source, thread_count(threads), memory)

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
    def is_simultaneous(self) -> bool:
        return isinstance(self._engine, Simultaneous)

    @property
    def usual_wait(self) -> int:
        return (self._engine.wait if isinstance(self._engine, Simultaneous) else None) or USUAL_WAIT

    def stream(self, wait: int | str | None = None) -> Stream:
        """For translating `wait` words behind the source. `"full"` waits for each sentence's end."""
        engine, words = self._engine, self.usual_wait if wait is None else parse_wait(wait)
        is_own = words != FULL and not self._glossary and not self.memory

        def listen() -> Listener:
            if is_own and isinstance(engine, Simultaneous):
                return engine.listen(words)
            return Retranslator(lambda text: self.translate([text])[0], words)

        return Stream(listen, self.source, engine.appetite)

    def with_names(self, names: Sequence[ProperName]) -> "Translator":
        """One that keeps to these names too."""
        named = copy.copy(self)
        if names:
            named._glossary = Glossary(
                self._glossary.pairs if self._glossary else (), self.source, self.target, names
            )
        return named

    def segments(
        self, texts: Sequence[str], search: Search, contexts: Sequence[Context] | None = None
    ) -> list[list[Hypothesis]]:
        """For a document's texts, whose line feeds, tabs and outer spaces stay."""
        remembered = [self.memory and self.memory.exact(text) for text in texts]
        escaped = [at for at, text in enumerate(texts) if not remembered[at] and self._is_for_moses(text)]
        ready = dict(
            zip(
                escaped,
                self._passages(
                    [(Passage(texts[at], texts[at]), Request(texts[at])) for at in escaped], search
                ),
                strict=True,
            )
        )
        ready |= {at: [found] for at, found in enumerate(remembered) if found}
        segments = {at: take_apart(text) for at, text in enumerate(texts) if at not in ready}
        passages = [
            (passage, self._request(passage, contexts[at]) if contexts else Request(passage.text))
            for at, one in segments.items()
            for passage in one.passages
        ]
        answers = iter(self._passages(passages, search))
        translated = (
            reassemble(one, list(islice(answers, len(one.passages))), search.n_best)
            for one in segments.values()
        )
        results = [ready[at] if at in ready else next(translated) for at in range(len(texts))]
        return self.checker.checked(texts, results)

    def dependencies(self, texts: Sequence[str], contexts: Sequence[Context] | None = None) -> list[str]:
        """Give each text a short string that changes when the matches, terms or names for that text do.

        It is empty where none applies. A translation stays valid while this and `fingerprint` stay the same.
        """
        applied = (self._applied_to(text) for text in texts)
        return [_digest(fields)[:_DEPENDENCY_DIGITS] if fields else "" for fields in applied]

    def _applied_to(self, text: str) -> list[object]:
        match = self.memory.exact(text) if self.memory else None
        if match:
            return [match.text, *match.doubts]
        if not self.memory and not self._glossary:
            return []
        fields: list[object] = []
        for passage in take_apart(text).passages:
            for sentence in self._sentences.split(passage.text):
                match = self.memory.exact(sentence.text) if self.memory else None
                if match:
                    fields += [sentence.text, match.text, *match.doubts]
                elif self._glossary:
                    fields += self._glossary.applied_to(sentence.text)
        return fields

    def _request(self, passage: Passage, context: Context) -> Request:
        if not self._engine.appetite.context:
            return Request(passage.text, context.speaker)
        before, after = (
            [said for text in some if (said := normalise(visible(text)))]
            for some in (context.before, context.after)
        )
        return Request(passage.text, context.speaker, before=before, after=after)

    def _is_for_moses(self, text: str) -> bool:
        pieces = find_placeholders(text) if self._takes_escapes and text == normalise(text) else []
        return bool(pieces) and all(ESCAPED.fullmatch(piece.text) for piece in pieces)

    def _passages(
        self, passages: Sequence[tuple[Passage, Request]], search: Search
    ) -> list[list[Hypothesis]]:
        results: dict[int, list[Hypothesis]] = {}
        for details in (False, True):  # Links take time, and only tags and variables need them.
            chosen = [
                at
                for at, (one, _) in enumerate(passages)
                if details == bool(search.details or one.tags or one.variables)
            ]
            requests = [passages[at][1] for at in chosen]
            asked = replace(search, details=details)
            found = (
                self._glossary.translate(requests, asked, self._sentences)
                if self._glossary
                else self._sentences(requests, asked)
            )
            results.update(zip(chosen, found, strict=True))
        unlinked = {
            at: spans
            for at, (one, _) in enumerate(passages)
            if one.tags and not results[at][0].links and (spans := tagged_spans(one))
        }
        asked_alone = [
            Request(passages[at][0].text[slice(*span)].strip()) for at in unlinked for span in unlinked[at]
        ]
        alone = (found[0].text for found in self._sentences(asked_alone, Search()))
        for at, spans in unlinked.items():
            parts = list(zip(spans, alone, strict=False))
            results[at] = [located(passages[at][0].text, one, parts) for one in results[at]]
        return [results[at] for at in range(len(passages))]


def _digest(fields: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def checked_search(n_best: int, beam: int | None, details: bool, sample: float | None, seed: int) -> Search:
    if not 1 <= n_best <= MAX_N_BEST:
        raise DragomanError(f"--n-best must be from 1 to {MAX_N_BEST:,}")
    if beam is not None and not 1 <= beam <= MAX_BEAM:
        raise DragomanError(f"--beam must be from 1 to {MAX_BEAM:,}")
    if sample is not None and not _COLDEST <= sample <= _HOTTEST:
        raise DragomanError(f"--sample takes a temperature from {_COLDEST} to {_HOTTEST}, such as 0.8")
    if sample is not None and beam is not None:
        raise DragomanError("--sample takes the place of a search; leave out --beam")
    return Search(n_best, beam, details, sample or 0.0, seed)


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
    loading = Loading(thread_count(threads), checkpoint, precision, source, target)
    engine, source, target, identity = open_model(os.fspath(model), loading)
    terms = read_glossaries(map(Path, several(glossary)), source, target, encoding)
    pairs = [pair for corpus in several(memory) for pair in read_memory(corpus, source, target, encoding)]
    fingerprint = _digest([identity, checkpoint, precision, source, target])
    aids = Glossary(*terms) if terms.pairs else None, Memory(pairs) if pairs else None
    return Translator(engine, source, target, threads, *aids, fingerprint)
