"""Reads everything that a training run needs, and makes clean sets that do not overlap."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

from dragoman.corpus.dedup import sentence_key
from dragoman.corpus.domains import find_out_of_domain
from dragoman.corpus.filters.rules import (
    DUPLICATE,
    LengthLimits,
    describe_dropped,
    filter_training_pairs,
    length_fault,
    mask_pairs,
)
from dragoman.corpus.pairs import NoPairsError
from dragoman.corpus.parts import TrainingCorpus
from dragoman.corpus.reading import Pair, open_corpora
from dragoman.corpus.split import MIN_SOURCES_TO_SPLIT, sample_in_order, set_aside
from dragoman.errors import DragomanError, FileError
from dragoman.markup.masking import mask_as_one_run
from dragoman.text.languages import base_language, parse_language
from dragoman.text.lines import normalise, read_lines
from dragoman.util.paths import StrPath

log = logging.getLogger("dragoman")

MAX_DEV_PAIRS = 2000
SET_ASIDE = "set aside"
HELD_OUT = "source is in dev or test"


@dataclass(frozen=True)
class PreparedData:
    """All text is normalised, and masked but for the user's own dev and test sets.

    `read` is the sum of the pairs in training, set aside and dropped.
    """

    corpus: TrainingCorpus
    dev: list[Pair]  # May be empty.
    dev_set_aside: bool
    tests: dict[str, list[Pair]]
    mono: list[str]
    read: int
    dropped: dict[str, int]

    @property
    def train(self) -> Sequence[tuple[str, str]]:
        """Return the training pairs of all parts of the corpus."""
        return self.corpus.pairs


def prepare_data(
    corpora: Sequence[StrPath],
    source: str,
    target: str,
    *,
    dev: StrPath | None,
    tests: Sequence[StrPath],
    mono: Sequence[Path],
    limits: LengthLimits,
    seed: int,
    encoding: str | None,
) -> PreparedData:
    def read(corpus: StrPath) -> list[Pair]:
        return [pair.normalised() for pair in open_corpora([corpus], source, target, encoding)]

    # The small files come first, so that a mistake in them shows at once.
    whole_dev = [] if dev is None else read(dev)
    test_sets = {os.fspath(test): _scorable(read(test), test) for test in tests}
    dev_pairs = [] if dev is None else _tunable(whole_dev, dev, test_sets, limits, seed)
    mono_lines = [line for path in mono for line in read_lines(path, encoding)]
    by_corpus = [_not_empty(read(corpus), corpus) for corpus in corpora]
    pairs_read, tested = sum(map(len, by_corpus)), list(chain.from_iterable(test_sets.values()))
    unlike = find_out_of_domain(by_corpus, dev_pairs or tested)
    for corpus in compress(corpora, unlike):
        log.info(
            f"{corpus} is unlike the {'dev' if dev_pairs else 'test'} pairs, so the rest counts for more."
        )

    # Between two variants of one language, most sentences rightly stay as they are.
    languages_differ = base_language(parse_language(source)) != base_language(parse_language(target))
    usable, in_domain, dropped = _cleaned(by_corpus, unlike, limits, languages_differ)
    given = mask_pairs([*whole_dev, *tested])
    train, aside = _hold_out(usable, in_domain, given, 0 if dev is not None else 1 if tests else 2, seed)
    dropped += Counter({HELD_OUT: len(usable) - len(train) - sum(map(len, aside))})
    if not train:
        reasons = describe_dropped(dropped, limits)
        raise DragomanError(f"nothing is left to train on; all {pairs_read:,} pairs were dropped: {reasons}")
    if aside:
        dev_pairs = aside[0]
    if len(aside) > 1:
        test_sets = {SET_ASIDE: aside[1]}
    mono_lines = _usable_mono(mono_lines, [*given, *chain.from_iterable(aside)])
    return PreparedData(
        _label_domains(train, in_domain),
        dev_pairs,
        bool(aside),
        test_sets,
        mono_lines,
        pairs_read,
        dict(dropped.most_common()),
    )


def _cleaned(
    corpora: list[list[Pair]], unlike: list[bool], limits: LengthLimits, languages_differ: bool
) -> tuple[list[Pair], set[Pair], Counter[str]]:
    """Return the usable pairs, the in-domain ones if there are others too, and counts of the dropped."""

    def clean_all(chosen: Iterable[bool]) -> tuple[list[Pair], Counter[str]]:
        return filter_training_pairs(chain.from_iterable(compress(corpora, chosen)), limits, languages_differ)

    own, dropped = clean_all(not one for one in unlike)
    if not any(unlike):
        return own, set(), dropped
    in_domain, (others, faulty) = set(own), clean_all(unlike)
    new = [pair for pair in others if pair not in in_domain]
    return new + own, in_domain, dropped + faulty + Counter({DUPLICATE: len(others) - len(new)})


def _label_domains(pairs: list[Pair], in_domain: set[Pair]) -> TrainingCorpus:
    """Split the pairs by domain. If none of them is known to be in-domain, all count as such."""
    if not in_domain or in_domain.isdisjoint(pairs):
        return TrainingCorpus(pairs)
    return TrainingCorpus(
        in_domain=[pair for pair in pairs if pair in in_domain],
        out_of_domain=[pair for pair in pairs if pair not in in_domain],
    )


def _not_empty(pairs: list[Pair], corpus: StrPath) -> list[Pair]:
    if not pairs:
        raise NoPairsError(corpus)
    return pairs


def _scorable(pairs: list[Pair], corpus: StrPath) -> list[Pair]:
    kept = _not_empty([pair for pair in pairs if all(pair)], corpus)
    if len(kept) < len(pairs):
        log.warning(f"{corpus}: {len(pairs) - len(kept):,} test pairs have a blank side and are not scored.")
    return kept


def _tunable(
    pairs: list[Pair], corpus: StrPath, tests: dict[str, list[Pair]], limits: LengthLimits, seed: int
) -> list[Pair]:
    faults = [length_fault(pair, limits) for pair in _not_empty(pairs, corpus)]
    sound = [pair for pair, fault in zip(pairs, faults, strict=True) if fault is None]
    dropped = describe_dropped(Counter(filter(None, faults)), limits)
    if not sound:
        raise FileError(corpus, f"no dev pair is left to tune on: {dropped}")
    if dropped:
        log.info(f"{corpus}: dev pairs left out: {dropped}.")
    tested = {sentence_key(pair.source) for test in tests.values() for pair in test}
    kept = [pair for pair in sound if sentence_key(pair.source) not in tested]
    if not kept:
        log.warning(f"{corpus}: every dev pair is also a test pair, so nothing is tuned; give another --dev.")
    elif len(kept) < len(sound):
        log.info(f"{corpus}: {len(sound) - len(kept):,} dev pairs are also test pairs, and are not tuned on.")
    if len(kept) > MAX_DEV_PAIRS:
        log.info(f"{corpus}: tuning on a sample of {MAX_DEV_PAIRS:,} of its {len(kept):,} pairs.")
        return sample_in_order(kept, MAX_DEV_PAIRS, seed)
    return kept


def _hold_out(
    pairs: list[Pair], in_domain: set[Pair], given: list[Pair], sets: int, seed: int
) -> tuple[list[Pair], list[list[Pair]]]:
    """The training pairs and the sets taken from them, none sharing a source with another or with `given`."""
    taken = {sentence_key(pair.source) for pair in given}
    free = {pair: key for pair in pairs if (key := sentence_key(pair.source)) not in taken}
    if not sets or not free:
        return list(free), []
    eligible = {pair: key for pair, key in free.items() if pair in in_domain}
    eligible = eligible if len(set(eligible.values())) >= MIN_SOURCES_TO_SPLIT else free
    aside = set_aside(list(eligible), list(eligible.values()), sets, seed)
    if not aside[0]:
        lost, options = ("tuning", "--dev") if sets == 1 else ("tuning and testing", "--dev and --test")
        log.warning(
            f"With under {MIN_SOURCES_TO_SPLIT} different sentences, none are set aside for {lost}; "
            f"add more, or give {options}."
        )
        return list(free), []
    taken = {free[pair] for part in aside for pair in part}
    return [pair for pair, key in free.items() if key not in taken], aside


def _usable_mono(lines: list[str], held_out: list[Pair]) -> list[str]:
    if not lines:
        return []
    targets = {sentence_key(pair.target) for pair in held_out}
    filled = [text for line in lines if (text := mask_as_one_run(normalise(line)).text)]
    kept = [line for line in filled if sentence_key(line) not in targets]
    if len(kept) < len(filled):
        log.info(f"Left out {len(filled) - len(kept):,} lines of --mono that are dev or test translations.")
    return kept
