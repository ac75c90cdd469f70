"""`corpus clean`: every filter, over a corpus of any size, a block at a time."""

import html
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from dragoman.checks.language_id import LanguageFilter
from dragoman.checks.numbers import NumberCheck
from dragoman.corpus.filters import misalignment, rules
from dragoman.corpus.filters import rules as noise
from dragoman.corpus.reading import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.markup.masking import mask_pair
from dragoman.text.languages import base_language
from dragoman.util.progress import track_progress

log = logging.getLogger("dragoman")

# What `--keep` takes, and the reasons that each turns off.
FILTERS = {
    "duplicates": [rules.DUPLICATE],
    "untranslated": [rules.UNTRANSLATED, rules.MESSAGE_KEY],
    "length": [rules.TOO_SHORT, rules.TOO_LONG, rules.LENGTH_RATIO, rules.ENDLESS_WORD],
    "garbled": [rules.GARBLED],
    "leftovers": [noise.LEFTOVERS],
    "numbers": [noise.NUMBERS],
    "language": [noise.WRONG_LANGUAGE],
    "misaligned": [misalignment.UNRELATED, misalignment.INCOMPLETE],
}
_BLOCK = 100_000
_WIDESPREAD = 0.1


def filter_corpus(
    corpus: Corpus, limits: rules.LengthLimits, keep: Collection[str], threads: int
) -> Iterator[tuple[Pair, str | None]]:
    """Each pair as it was given, with the reason to drop it."""
    if unknown := set(keep) - FILTERS.keys():
        raise DragomanError(f"unknown filter '{min(unknown)}'; --keep takes {', '.join(FILTERS)}")
    off = {reason for name in keep for reason in FILTERS[name]}
    if base_language(corpus.source) == base_language(corpus.target):
        off.add(rules.UNTRANSLATED)
    seen: set[int] = set()
    pairs, size = iter(corpus), -(-len(corpus) // (len(corpus) // _BLOCK + 1))
    with track_progress("Cleaning", len(corpus)) as advance:
        while block := list(islice(pairs, size)):
            if noise.LEFTOVERS not in off and sum(map(noise.has_leftovers, block)) > max(
                _WIDESPREAD * len(block), 10
            ):
                log.warning(
                    "Escapes or subword marks are all over this corpus, so they are undone and not dropped."
                )
                block = [Pair(*map(_mended, pair)) for pair in block]
            yield from zip(block, _faults(block, corpus, limits, off, seen, threads), strict=True)
            advance(len(block))


def _mended(text: str) -> str:
    text = text.replace(" ", "").replace("▁", " ").strip() if text.startswith("▁") else text
    return re.sub(
        r"&#?\w+;", lambda found: html.unescape(found[0]), re.sub(r"@@(?: |$)| @([-,.])@ ", r"\1", text)
    )


def _faults(
    block: Sequence[Pair],
    corpus: Corpus,
    limits: rules.LengthLimits,
    off: Collection[str],
    seen: set[int],
    threads: int,
) -> list[str | None]:
    typed = list(map(Pair.normalised, block))
    plain = [Pair(*mask_pair(*pair)) for pair in typed]
    numbers = NumberCheck(corpus.source, corpus.target)
    labels = noise.untranslated_labels(plain)
    checks = [] if noise.WRONG_LANGUAGE in off else _language_checks(plain, corpus)

    def reasons(given: Pair, pair: Pair, words: Pair) -> Iterator[str | None]:
        yield rules.length_fault(words, limits)
        yield rules.DUPLICATE if hash(pair) in seen else None
        seen.add(hash(pair))
        yield rules.content_fault(pair, copies_are_faults=True)
        yield rules.UNTRANSLATED if words.source == words.target and words.source in labels else None
        yield rules.GARBLED if any(map(rules.is_garbled, given)) else None
        yield noise.LEFTOVERS if noise.has_leftovers(pair) else None
        yield (
            noise.WRONG_LANGUAGE if any(map(LanguageFilter.is_foreign, checks, words, words[::-1])) else None
        )
        yield noise.NUMBERS if noise.numbers_differ(words, numbers) else None

    found = [
        next((fault for fault in reasons(*forms) if fault and fault not in off), None)
        for forms in zip(block, typed, plain, strict=True)
    ]
    if misalignment.UNRELATED in off:
        return found
    # A copy is its own translation, whether or not it is wanted.
    is_judged = np.array(
        [fault is None and pair.source != pair.target for fault, pair in zip(found, plain, strict=True)]
    )
    judged = misalignment.translation_faults(plain, is_judged, threads)
    return [own if is_own else fault for fault, own, is_own in zip(found, judged, is_judged, strict=True)]


def _language_checks(pairs: Sequence[Pair], corpus: Corpus) -> list[LanguageFilter]:
    languages = [base_language(corpus.source), base_language(corpus.target)]
    checks = [LanguageFilter(languages[side], [pair[side] for pair in pairs]) for side in (0, 1)]
    if languages[0] != languages[1] and [check.detected_language for check in checks] == languages[::-1]:
        raise DragomanError(f"the corpus seems to be {languages[1]} to {languages[0]}; swap --from and --to")
    return checks
