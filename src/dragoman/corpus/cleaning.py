"""`corpus clean`: every filter, over a corpus of any size, a block at a time."""

import html
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from dragoman.checks.identification import LanguageFilter
from dragoman.checks.numbers import NumberCheck
from dragoman.corpus import faults, mismatches, noise
from dragoman.corpus.reading import Corpus, Pair
from dragoman.errors import DragomanError
from dragoman.markup.segments import mask_pair
from dragoman.text.languages import base_language
from dragoman.util.progress import stage

log = logging.getLogger("dragoman")

# What `--keep` takes, and the reasons that each turns off.
FILTERS = {
    "duplicates": [faults.DUPLICATE],
    "untranslated": [faults.UNTRANSLATED, faults.MESSAGE_KEY],
    "length": [faults.TOO_SHORT, faults.TOO_LONG, faults.RATIO, faults.ENDLESS_WORD],
    "garbled": [faults.GARBLED],
    "leftovers": [noise.LEFTOVERS],
    "numbers": [noise.NUMBERS],
    "language": [noise.WRONG_LANGUAGE],
    "misaligned": [mismatches.UNRELATED, mismatches.INCOMPLETE],
}
_BLOCK = 100_000
_WIDESPREAD = 0.1


def sift(
    corpus: Corpus, limits: faults.Limits, keep: Collection[str], threads: int
) -> Iterator[tuple[Pair, str | None]]:
    """Each pair as it was given, with the reason to drop it."""
    if unknown := set(keep) - FILTERS.keys():
        raise DragomanError(f"unknown filter '{min(unknown)}'; --keep takes {', '.join(FILTERS)}")
    off = {reason for name in keep for reason in FILTERS[name]}
    if base_language(corpus.source) == base_language(corpus.target):
        off.add(faults.UNTRANSLATED)
    seen: set[int] = set()
    pairs, size = iter(corpus), -(-len(corpus) // (len(corpus) // _BLOCK + 1))
    with stage("Cleaning", len(corpus)) as advance:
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
    limits: faults.Limits,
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
        yield faults.length_fault(words, limits)
        yield faults.DUPLICATE if hash(pair) in seen else None
        seen.add(hash(pair))
        yield faults.content_fault(pair, copies_are_faults=True)
        yield faults.UNTRANSLATED if words.source == words.target and words.source in labels else None
        yield faults.GARBLED if any(map(faults.is_garbled, given)) else None
        yield noise.LEFTOVERS if noise.has_leftovers(pair) else None
        yield (
            noise.WRONG_LANGUAGE if any(map(LanguageFilter.is_foreign, checks, words, words[::-1])) else None
        )
        yield noise.NUMBERS if noise.numbers_differ(words, numbers) else None

    found = [
        next((fault for fault in reasons(*forms) if fault and fault not in off), None)
        for forms in zip(block, typed, plain, strict=True)
    ]
    if mismatches.UNRELATED in off:
        return found
    # A copy is its own translation, whether or not it is wanted.
    is_judged = np.array(
        [fault is None and pair.source != pair.target for fault, pair in zip(found, plain, strict=True)]
    )
    judged = mismatches.translation_faults(plain, is_judged, threads)
    return [own if is_own else fault for fault, own, is_own in zip(found, judged, is_judged, strict=True)]


def _language_checks(pairs: Sequence[Pair], corpus: Corpus) -> list[LanguageFilter]:
    languages = [base_language(corpus.source), base_language(corpus.target)]
    checks = [LanguageFilter(languages[side], [pair[side] for pair in pairs]) for side in (0, 1)]
    if languages[0] != languages[1] and [check.likeliest for check in checks] == languages[::-1]:
        raise DragomanError(f"the corpus seems to be {languages[1]} to {languages[0]}; swap --from and --to")
    return checks
