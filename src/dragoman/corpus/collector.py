"""TODO."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import repeat, starmap

from dragoman.corpus.pairs import Corpus, LanguageLabels, Pair, PairRun
from dragoman.errors import FileError
from dragoman.formats.pairs import BilingualUnit, PairSink
from dragoman.text.languages import LanguageMatch, best_language_labels, match_language, parse_language_label
from dragoman.util.paths import StrPath

log = logging.getLogger("dragoman")

_LANGUAGES_SHOWN = 40


class PairCollector(PairSink):
    """Gathers the pairs of one corpus. Which regional variants serve best is known only at its end."""

    def __init__(self, source: str, target: str, tags: bool = False, corpus: Corpus | None = None) -> None:
        self.source, self.target = source, target
        self.corpus = Corpus(source, target) if corpus is None else corpus
        self.document = ""  # which the next pairs come from
        self.tags = tags  # Whether all inline codes are wanted, as numbered tags.
        self.found: set[str] = set()
        self.unpaired = 0  # Units that lack one of the two languages.
        self.unfinished = 0  # Units in the right languages, but not translated yet.
        self._runs: list[PairRun] = []
        self._choices: dict[tuple[str, ...], LanguageLabels | None] = {}

    def choose(self, labels: Iterable[str], name: StrPath) -> LanguageLabels | None:
        """Which of the labels stand for the source and the target language, if both are there."""
        key = tuple(labels)
        if key not in self._choices:
            self.found.update(key)
            self._choices[key] = self._choose(key, name)
        return self._choices[key]

    def add(self, labels: LanguageLabels, pairs: Iterable[tuple[str, str]]) -> None:
        """Take pairs that are known to be in these two languages."""
        before = len(self.corpus.spool)
        self.corpus.spool.extend(starmap(Pair, pairs))
        self._run(labels).size += len(self.corpus.spool) - before
        if self.corpus.units is not None:
            self.corpus.units.extend(repeat("", len(self.corpus.spool) - len(self.corpus.units)))

    def add_unit(
        self,
        texts: Mapping[str, str],
        name: StrPath,
        finished: bool = True,
        origin: BilingualUnit | None = None,
    ) -> bool:
        """Take texts by their language labels, and tell whether the wanted languages are among them."""
        labels = self.choose(texts, name)
        if labels is None:
            self.unpaired += 1
        elif finished:
            self._add_finished(labels, texts[labels[0]], texts[labels[1]], origin)
        else:
            self._add_unfinished(labels, texts[labels[0]])
        return labels is not None

    def other_language(self, label: str) -> str:
        """The language of an unlabelled text that translates a labelled one."""
        is_target = (
            match_language(label, self.target) is not None and match_language(label, self.source) is None
        )
        return self.source if is_target else self.target

    def note_language(self, label: str) -> None:
        self.found.add(label)

    def add_tmx_header(self, header: str) -> None:
        self.corpus.headers[header] = None

    def finish(self, name: StrPath) -> Corpus:
        """Tells the user what was left out."""
        if self.found and not any(self._choices.values()):
            raise FileError(name, f"has no {self.source}-{self.target} pairs; {self._why_none()}")
        if self.unpaired:
            log.info(f"{name}: units left out for lack of {self.source} or {self.target}: {self.unpaired:,}.")
        if self.unfinished:
            log.warning(f"{name}: entries left out as untranslated or fuzzy: {self.unfinished:,}.")
        sizes: Counter[LanguageLabels] = Counter()
        for run in self._runs:
            sizes[run.labels] += run.size
        kept = self._best_variants(+sizes, name)
        for run in self._runs:
            run.is_kept = run.labels in kept
        self.corpus.runs += self._runs
        return self.corpus

    def _run(self, labels: LanguageLabels) -> PairRun:
        if not self._runs or self._runs[-1].labels != labels or self._runs[-1].document != self.document:
            self._runs.append(PairRun(labels, self.document))
        return self._runs[-1]

    def _add_finished(
        self, labels: LanguageLabels, source: str, target: str, origin: BilingualUnit | None
    ) -> None:
        if origin and self.corpus.units is not None:
            self.corpus.units.extend([origin.as_tmx(labels, (source, target))])
        self.add(labels, [(source, target)])

    def _add_unfinished(self, labels: LanguageLabels, source: str) -> None:
        self.unfinished += 1

    def _why_none(self) -> str:
        sources, targets = (
            best_language_labels(self.found, self.source),
            best_language_labels(self.found, self.target),
        )
        if sources and targets and sources != targets:
            return "it has both languages, but never as translations of each other; give another corpus"
        found = sorted({parse_language_label(label) or label for label in self.found})
        shown = ", ".join(found[:_LANGUAGES_SHOWN]) + (" and more" if len(found) > _LANGUAGES_SHOWN else "")
        return f"languages found: {shown}; check --from and --to"

    def _choose(self, labels: tuple[str, ...], name: StrPath) -> LanguageLabels | None:
        sources, targets = (
            best_language_labels(labels, self.source),
            best_language_labels(labels, self.target),
        )
        if len(sources) == 1 and sources == targets:  # As for en-US to en-GB: the closer side gets it.
            others = [label for label in labels if label != sources[0]]
            source_fit, target_fit = self._fits((sources[0], sources[0]))
            if source_fit <= target_fit:
                targets = best_language_labels(others, self.target)
            else:
                sources = best_language_labels(others, self.source)
        elif len(targets) == 1:
            sources = [label for label in sources if label not in targets]
        targets = [label for label in targets if label not in sources]
        if not sources or not targets:
            return None
        for option, rivals in (("--from", sources), ("--to", targets)):
            if len(set(map(parse_language_label, rivals))) > 1:
                raise FileError(name, f"holds both {' and '.join(rivals)}; choose one with {option}")
        return sources[0], targets[0]

    def _fits(self, labels: LanguageLabels) -> tuple[LanguageMatch, LanguageMatch]:
        return match_language(labels[0], self.source) or LanguageMatch.SAME, match_language(
            labels[1], self.target
        ) or LanguageMatch.SAME

    def _best_variants(self, sizes: Counter[LanguageLabels], name: StrPath) -> set[LanguageLabels]:
        best = min((self._fits(labels)[::-1] for labels in sizes), default=())  # The target matters more.
        kept = {labels for labels in sizes if self._fits(labels)[::-1] == best}
        for labels in sorted(sizes.keys() - kept):
            log.warning(
                f"{name}: left out {sizes[labels]:,} pairs in another variant, {' to '.join(labels)}."
            )
        for side, wanted in enumerate((self.source, self.target)):
            tags = sorted({parse_language_label(labels[side]) or "" for labels in kept})
            if len(tags) > 1 or any(
                (match_language(tag, wanted) or LanguageMatch.SAME) >= LanguageMatch.OTHER_REGION
                for tag in tags
            ):
                log.warning(f"{name}: reading {' and '.join(tags)} as {wanted}.")
        return kept
