"""`corpus clean`: running every filter over a corpus of any size, one block at a time."""

import html
import logging
import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from dragoman.checks.language_id import LanguageFilter
from dragoman.checks.numbers import NumberCheck
from dragoman.corpus.filters import misalignment, rules
from dragoman.corpus.pairs import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.text.languages import base_language
from dragoman.util.options import option
from dragoman.util.progress import track_progress

log = logging.getLogger("dragoman")

# These are the filters that the user can turn off, each with the reasons that it gives.
FILTERS = {
    "duplicates": [rules.DUPLICATE],
    "untranslated": [rules.UNTRANSLATED, rules.MESSAGE_KEY],
    "length": [rules.TOO_SHORT, rules.TOO_LONG, rules.LENGTH_RATIO, rules.ENDLESS_WORD],
    "garbled": [rules.GARBLED],
    "leftovers": [rules.LEFTOVERS],
    "numbers": [rules.NUMBERS_DIFFER],
    "language": [rules.WRONG_LANGUAGE],
    "misaligned": [misalignment.UNRELATED, misalignment.INCOMPLETE],
}
_MAX_BLOCK_SIZE = 100_000
# If more of a block's pairs have leftovers than both of these limits, they are repaired and not dropped.
_MAX_LEFTOVER_SHARE = 0.1
_MAX_LEFTOVER_COUNT = 10

_SUBWORD_JOINT = re.compile(r"@@(?: |$)| @([-,.])@ ")
_ENTITY = re.compile(r"&#?\w+;")


def filter_corpus(
    corpus: Corpus, limits: rules.LengthLimits, keep: Collection[str], threads: int
) -> Iterator[tuple[Pair, str | None]]:
    """Yield each pair, not normalised, with the reason to drop it or None.

    `keep` names the `FILTERS` to turn off.
    """
    block_filter = _BlockFilter(corpus, limits, _find_disabled_reasons(corpus, keep), threads)
    # Blocks are of equal size, since the filters that learn from a block would do badly on a small last one.
    block_count = len(corpus) // _MAX_BLOCK_SIZE + 1
    block_size = math.ceil(len(corpus) / block_count)
    pairs = iter(corpus)
    with track_progress("Cleaning", len(corpus)) as advance:
        while block := list(islice(pairs, block_size)):
            if "leftovers" not in keep:
                block = _repair_widespread_leftovers(block)
            yield from zip(block, block_filter.find_faults(block), strict=True)
            advance(len(block))


def _find_disabled_reasons(corpus: Corpus, keep: Collection[str]) -> set[str]:
    unknown = set(keep) - FILTERS.keys()
    if unknown:
        raise DragomanError(f"unknown filter '{min(unknown)}'; {option('--keep')} takes {', '.join(FILTERS)}")
    disabled = {reason for name in keep for reason in FILTERS[name]}
    if base_language(corpus.source) == base_language(corpus.target):
        disabled.add(rules.UNTRANSLATED)
    return disabled


def _repair_widespread_leftovers(block: list[Pair]) -> list[Pair]:
    affected_count = sum(map(rules.has_leftovers, block))
    if affected_count <= max(_MAX_LEFTOVER_SHARE * len(block), _MAX_LEFTOVER_COUNT):
        return block
    log.warning("Escapes or subword marks are all over this corpus, so they are undone and not dropped.")
    return [Pair(_undo_leftovers(source), _undo_leftovers(target)) for source, target in block]


def _undo_leftovers(text: str) -> str:
    if text.startswith("▁"):
        text = text.replace(" ", "").replace("▁", " ").strip()
    text = _SUBWORD_JOINT.sub(r"\1", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


class _BlockFilter:
    """Judges the blocks of one corpus in order, and remembers their pairs to find duplicates."""

    def __init__(
        self, corpus: Corpus, limits: rules.LengthLimits, disabled_reasons: set[str], threads: int
    ) -> None:
        self._source = base_language(corpus.source)
        self._target = base_language(corpus.target)
        self._limits = limits
        self._disabled_reasons = disabled_reasons
        self._threads = threads
        self._number_check = NumberCheck(corpus.source, corpus.target)
        self._seen_hashes: set[int] = set()
        # These two are learnt anew from each block.
        self._untranslated_copies: set[str] = set()
        self._language_filters: tuple[LanguageFilter, LanguageFilter] | None = None

    def find_faults(self, block: Sequence[Pair]) -> list[str | None]:
        """Return the first reason to drop each pair, or None."""
        normalised_pairs = [pair.normalised() for pair in block]
        masked_pairs = rules.mask_pairs(normalised_pairs)
        self._untranslated_copies = rules.find_untranslated_copies(masked_pairs)
        if rules.WRONG_LANGUAGE not in self._disabled_reasons:
            self._language_filters = self._build_language_filters(masked_pairs)

        faults = []
        for raw, normalised, masked in zip(block, normalised_pairs, masked_pairs, strict=True):
            reasons = self._apply_rules(raw, normalised, masked)
            faults.append(next((reason for reason in reasons if reason not in self._disabled_reasons), None))
        if misalignment.UNRELATED not in self._disabled_reasons:
            self._add_misalignments(masked_pairs, faults)
        return faults

    def _apply_rules(self, raw: Pair, normalised: Pair, masked: Pair) -> Iterator[str]:
        """Yield the reasons to drop a pair. The slow rules come last, and run only if the caller reads on."""
        if fault := rules.find_length_fault(masked, self._limits):
            yield fault
        if hash(normalised) in self._seen_hashes:
            yield rules.DUPLICATE
        self._seen_hashes.add(hash(normalised))
        if fault := rules.find_content_fault(normalised, drop_copies=True):
            yield fault
        if masked.source == masked.target and masked.source in self._untranslated_copies:
            yield rules.UNTRANSLATED
        if rules.is_garbled(raw.source) or rules.is_garbled(raw.target):
            yield rules.GARBLED
        if rules.has_leftovers(normalised):
            yield rules.LEFTOVERS
        if self._has_wrong_language(masked):
            yield rules.WRONG_LANGUAGE
        if rules.numbers_differ(masked, self._number_check):
            yield rules.NUMBERS_DIFFER

    def _build_language_filters(self, pairs: Sequence[Pair]) -> tuple[LanguageFilter, LanguageFilter]:
        source_filter = LanguageFilter(self._source, [pair.source for pair in pairs])
        target_filter = LanguageFilter(self._target, [pair.target for pair in pairs])
        detected = (source_filter.detected_language, target_filter.detected_language)
        if self._source != self._target and detected == (self._target, self._source):
            raise DragomanError(
                f"the corpus seems to be {self._target} to {self._source}; "
                f"swap {option('--from')} and {option('--to')}"
            )
        return source_filter, target_filter

    def _has_wrong_language(self, pair: Pair) -> bool:
        if self._language_filters is None:
            return False
        source_filter, target_filter = self._language_filters
        source, target = pair
        return source_filter.is_foreign(source, target) or target_filter.is_foreign(target, source)

    def _add_misalignments(self, pairs: Sequence[Pair], faults: list[str | None]) -> None:
        """Judge the pairs that have no fault yet, and write the verdicts into `faults`."""
        # A copy is aligned with its source, whether or not it is wanted.
        is_candidate = np.array(
            [fault is None and pair.source != pair.target for fault, pair in zip(faults, pairs, strict=True)]
        )
        verdicts = misalignment.find_misalignments(pairs, is_candidate, self._threads)
        for index in np.flatnonzero(is_candidate).tolist():
            faults[index] = verdicts[index]
