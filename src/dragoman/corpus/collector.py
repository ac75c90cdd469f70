"""Picking the source and the target language out of texts that their files label with languages."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import repeat, starmap

from typing_extensions import override

from dragoman.corpus.pairs import Corpus, LanguageLabels, Pair, PairRun
from dragoman.errors import FileError
from dragoman.formats.pairs import BilingualUnit, PairSink
from dragoman.text.languages import LanguageMatch, best_language_labels, match_language, parse_language_label
from dragoman.util.options import option
from dragoman.util.paths import StrPath

log = logging.getLogger("dragoman")

_LANGUAGES_SHOWN = 40


class PairCollector(PairSink):
    """Gathers the pairs of one corpus, which may consist of many files.

    Which regional variants match the languages best is known only after the last file. Pairs are therefore
    recorded in runs by their labels, and `finish` decides which runs to keep.
    """

    def __init__(self, source: str, target: str, tags: bool = False, corpus: Corpus | None = None) -> None:
        self.source = source
        self.target = target
        self.tags = tags
        self.corpus = Corpus(source, target) if corpus is None else corpus
        self.document = ""  # the name of the document that the next pairs come from
        self.seen_labels: set[str] = set()
        self.unfinished_count = 0  # units in the right languages that are not translated yet
        self._unpaired_count = 0  # units that lack one of the two languages
        self._runs: list[PairRun] = []
        self._choices: dict[tuple[str, ...], LanguageLabels | None] = {}

    @override
    def choose(self, labels: Iterable[str], name: StrPath) -> LanguageLabels | None:
        key = tuple(labels)
        if key not in self._choices:
            self.seen_labels.update(key)
            self._choices[key] = self._choose_labels(key, name)
        return self._choices[key]

    def add(self, labels: LanguageLabels, pairs: Iterable[tuple[str, str]]) -> None:
        """Add pairs that are known to be in the two languages that `labels` names."""
        spool = self.corpus.spool
        size_before = len(spool)
        spool.extend(starmap(Pair, pairs))
        self._current_run(labels).size += len(spool) - size_before
        units = self.corpus.tmx_units
        if units is not None:
            units.extend(repeat("", len(spool) - len(units)))

    @override
    def add_unit(
        self,
        texts: Mapping[str, str],
        name: StrPath,
        finished: bool = True,
        origin: BilingualUnit | None = None,
    ) -> bool:
        labels = self.choose(texts, name)
        if labels is None:
            self._unpaired_count += 1
            return False
        source_label, target_label = labels
        if finished:
            self._add_finished(labels, texts[source_label], texts[target_label], origin)
        else:
            self._add_unfinished(labels, texts[source_label])
        return True

    @override
    def other_language(self, label: str) -> str:
        if match_language(label, self.target) is not None and match_language(label, self.source) is None:
            return self.source
        return self.target

    @override
    def note_language(self, label: str) -> None:
        self.seen_labels.add(label)

    @override
    def add_tmx_header(self, header: str) -> None:
        self.corpus.tmx_headers[header] = None

    def finish(self, name: StrPath) -> Corpus:
        """Keep the best regional variants, log what was left out, and return the corpus."""
        if self.seen_labels and not any(self._choices.values()):
            raise FileError(name, f"has no {self.source}-{self.target} pairs; {self._explain_no_pairs()}")
        if self._unpaired_count:
            log.info(
                f"{name}: units left out for lack of {self.source} or {self.target}: "
                f"{self._unpaired_count:,}."
            )
        if self.unfinished_count:
            log.warning(f"{name}: entries left out as untranslated or fuzzy: {self.unfinished_count:,}.")
        sizes: Counter[LanguageLabels] = Counter()
        for run in self._runs:
            if run.size:
                sizes[run.labels] += run.size
        best_variants = self._select_variants(sizes, name)
        for run in self._runs:
            run.is_kept = run.labels in best_variants
        self.corpus.runs += self._runs
        return self.corpus

    def _current_run(self, labels: LanguageLabels) -> PairRun:
        if not self._runs or self._runs[-1].labels != labels or self._runs[-1].document != self.document:
            self._runs.append(PairRun(labels, self.document))
        return self._runs[-1]

    def _add_finished(
        self, labels: LanguageLabels, source: str, target: str, origin: BilingualUnit | None
    ) -> None:
        if origin and self.corpus.tmx_units is not None:
            self.corpus.tmx_units.extend([origin.as_tmx(labels, (source, target))])
        self.add(labels, [(source, target)])

    def _add_unfinished(self, labels: LanguageLabels, source: str) -> None:
        self.unfinished_count += 1

    def _explain_no_pairs(self) -> str:
        sources = best_language_labels(self.seen_labels, self.source)
        targets = best_language_labels(self.seen_labels, self.target)
        if sources and targets and sources != targets:
            return "it has both languages, but never as translations of each other; give another corpus"
        languages = sorted({parse_language_label(label) or label for label in self.seen_labels})
        listing = ", ".join(languages[:_LANGUAGES_SHOWN])
        if len(languages) > _LANGUAGES_SHOWN:
            listing += " and more"
        return f"languages found: {listing}; check {option('--from')} and {option('--to')}"

    def _choose_labels(self, labels: tuple[str, ...], name: StrPath) -> LanguageLabels | None:
        sources = best_language_labels(labels, self.source)
        targets = best_language_labels(labels, self.target)
        if len(sources) == 1 and sources == targets:
            # One label suits both sides, as from en-US to en-GB. The side that it matches better gets it.
            [shared] = sources
            others = [label for label in labels if label != shared]
            if _match_quality(shared, self.source) <= _match_quality(shared, self.target):
                targets = best_language_labels(others, self.target)
            else:
                sources = best_language_labels(others, self.source)
        elif len(targets) == 1:
            sources = [label for label in sources if label not in targets]
        targets = [label for label in targets if label not in sources]
        if not sources or not targets:
            return None
        for flag, candidates in ((option("--from"), sources), (option("--to"), targets)):
            if len(set(map(parse_language_label, candidates))) > 1:
                raise FileError(name, f"holds both {' and '.join(candidates)}; choose one with {flag}")
        return sources[0], targets[0]

    def _rank_variant(self, labels: LanguageLabels) -> tuple[LanguageMatch, LanguageMatch]:
        """Return a sort key for a pair of labels. Lower is better, and the target matters more."""
        source_label, target_label = labels
        return _match_quality(target_label, self.target), _match_quality(source_label, self.source)

    def _select_variants(self, sizes: Counter[LanguageLabels], name: StrPath) -> set[LanguageLabels]:
        best_rank = min(map(self._rank_variant, sizes), default=None)
        best = {labels for labels in sizes if self._rank_variant(labels) == best_rank}
        for labels in sorted(sizes.keys() - best):
            log.warning(
                f"{name}: left out {sizes[labels]:,} pairs in another variant, {' to '.join(labels)}."
            )
        _warn_of_other_variants([source for source, _ in best], self.source, name)
        _warn_of_other_variants([target for _, target in best], self.target, name)
        return best


class LabelsFoundError(Exception):
    """A `LanguageProbe` has seen what it came for, and ends the reading."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = list(labels)


class LanguageProbe(PairCollector):
    """Reads a corpus only as far as its first language labels, or its first pairs without any."""

    def __init__(self, source: str | None, target: str | None) -> None:
        # A reader needs two languages. Any two will do until it shows its own.
        super().__init__(source or "en", target or "hr")

    @override
    def choose(self, labels: Iterable[str], name: StrPath) -> LanguageLabels | None:
        raise LabelsFoundError(labels)

    @override
    def add(self, labels: LanguageLabels, pairs: Iterable[tuple[str, str]]) -> None:
        raise LabelsFoundError(())

    @override
    def other_language(self, label: str) -> str:
        raise LabelsFoundError([label])

    @override
    def note_language(self, label: str) -> None:
        raise LabelsFoundError([self.source, label])


def _match_quality(label: str, language: str) -> LanguageMatch:
    return match_language(label, language) or LanguageMatch.SAME


def _warn_of_other_variants(labels: list[str], language: str, name: StrPath) -> None:
    tags = sorted({parse_language_label(label) or "" for label in labels})
    if len(tags) > 1 or any(_match_quality(tag, language) >= LanguageMatch.OTHER_REGION for tag in tags):
        log.warning(f"{name}: reading {' and '.join(tags)} as {language}.")
