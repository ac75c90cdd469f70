"""Preparing the data of a training run: reading it, cleaning it, and keeping its sets apart."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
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
    find_length_fault,
    mask_pairs,
)
from dragoman.corpus.pairs import NoPairsError, Pair
from dragoman.corpus.parts import TrainingCorpus
from dragoman.corpus.reading import open_corpora
from dragoman.corpus.split import MIN_SOURCES_TO_SPLIT, draw_held_out_sets, sample_in_order
from dragoman.errors import DragomanError, FileError
from dragoman.markup.masking import mask_as_one_run
from dragoman.text.languages import base_language, parse_language
from dragoman.text.lines import normalise, read_lines
from dragoman.util.options import option
from dragoman.util.paths import StrPath

log = logging.getLogger("dragoman")

MAX_DEV_PAIRS = 2000
SET_ASIDE = "set aside"  # the name of a test set that was taken from the training corpus
HELD_OUT = "source is in dev or test"  # a reason to drop a training pair


@dataclass(frozen=True)
class PreparedData:
    """The sets of a training run. All text is normalised, and masked but for the user's dev and test sets."""

    corpus: TrainingCorpus
    dev: list[Pair]  # may be empty
    dev_set_aside: bool  # whether the dev set was taken from the training corpus
    tests: dict[str, list[Pair]]  # by name
    mono: list[str]  # monolingual text in the target language
    read: int  # the number of pairs that are trained on, set aside or dropped
    dropped: dict[str, int]  # by reason, the commonest first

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
    """Read and clean the corpora, and make training, dev and test sets that share no source sentence.

    Without `dev`, a dev set is taken from the corpora. If there are no `tests` either, a test set is too.
    """

    def read_pairs(name: StrPath) -> list[Pair]:
        return [pair.normalised() for pair in open_corpora([name], source, target, encoding)]

    # The small files are read first, so that a mistake in them shows at once.
    all_dev_pairs = [] if dev is None else read_pairs(dev)
    test_sets = {os.fspath(name): _select_test_pairs(read_pairs(name), name) for name in tests}
    test_pairs = list(chain.from_iterable(test_sets.values()))
    dev_pairs = [] if dev is None else _select_dev_pairs(all_dev_pairs, dev, test_pairs, limits, seed)
    mono_lines = list(chain.from_iterable(read_lines(path, encoding) for path in mono))
    corpus_pairs = [_require_pairs(read_pairs(name), name) for name in corpora]
    read_count = sum(map(len, corpus_pairs))

    is_out_of_domain = _classify_corpora(corpora, corpus_pairs, dev_pairs, test_pairs)
    # Between two variants of one language, most sentences rightly stay as they are.
    drop_copies = base_language(parse_language(source)) != base_language(parse_language(target))
    clean_pairs, in_domain, dropped = _clean_corpora(corpus_pairs, is_out_of_domain, limits, drop_copies)

    user_held_out = mask_pairs([*all_dev_pairs, *test_pairs])
    set_count = _count_missing_sets(dev, tests)
    train_pairs, drawn_sets = _hold_out(clean_pairs, in_domain, user_held_out, set_count, seed)
    drawn_pairs = list(chain.from_iterable(drawn_sets))
    dropped += Counter({HELD_OUT: len(clean_pairs) - len(train_pairs) - len(drawn_pairs)})
    if not train_pairs:
        reasons = describe_dropped(dropped, limits)
        raise DragomanError(f"nothing is left to train on; all {read_count:,} pairs were dropped: {reasons}")
    if len(drawn_sets) == 2:
        dev_pairs, drawn_test = drawn_sets
        test_sets = {SET_ASIDE: drawn_test}
    elif drawn_sets:
        [dev_pairs] = drawn_sets

    return PreparedData(
        corpus=_label_domains(train_pairs, in_domain),
        dev=dev_pairs,
        dev_set_aside=bool(drawn_sets),
        tests=test_sets,
        mono=_select_mono_lines(mono_lines, user_held_out + drawn_pairs),
        read=read_count,
        dropped=dict(dropped.most_common()),
    )


def _require_pairs(pairs: list[Pair], name: StrPath) -> list[Pair]:
    if not pairs:
        raise NoPairsError(name)
    return pairs


def _select_test_pairs(pairs: list[Pair], name: StrPath) -> list[Pair]:
    filled = _require_pairs([pair for pair in pairs if pair.source and pair.target], name)
    if len(filled) < len(pairs):
        log.warning(f"{name}: {len(pairs) - len(filled):,} test pairs have a blank side and are not scored.")
    return filled


def _select_dev_pairs(
    pairs: list[Pair], name: StrPath, test_pairs: list[Pair], limits: LengthLimits, seed: int
) -> list[Pair]:
    """Return the dev pairs to tune on: within the length limits, not in a test set, and not too many."""
    usable = []
    dropped: Counter[str] = Counter()
    for pair in _require_pairs(pairs, name):
        if fault := find_length_fault(pair, limits):
            dropped[fault] += 1
        else:
            usable.append(pair)
    if not usable:
        raise FileError(name, f"no dev pair is left to tune on: {describe_dropped(dropped, limits)}")
    if dropped:
        log.info(f"{name}: dev pairs left out: {describe_dropped(dropped, limits)}.")

    test_keys = {sentence_key(pair.source) for pair in test_pairs}
    unseen = [pair for pair in usable if sentence_key(pair.source) not in test_keys]
    if not unseen:
        log.warning(
            f"{name}: every dev pair is also a test pair, so nothing is tuned; "
            f"give another {option('--dev')}."
        )
    elif len(unseen) < len(usable):
        overlap = len(usable) - len(unseen)
        log.info(f"{name}: {overlap:,} dev pairs are also test pairs, and are not tuned on.")

    if len(unseen) > MAX_DEV_PAIRS:
        log.info(f"{name}: tuning on a sample of {MAX_DEV_PAIRS:,} of its {len(unseen):,} pairs.")
        return sample_in_order(unseen, MAX_DEV_PAIRS, seed)
    return unseen


def _classify_corpora(
    names: Sequence[StrPath], corpora: list[list[Pair]], dev_pairs: list[Pair], test_pairs: list[Pair]
) -> list[bool]:
    """Tell for each corpus whether it is out of domain, and log those that are."""
    is_out_of_domain = find_out_of_domain(corpora, dev_pairs or test_pairs)
    compared_set = "dev" if dev_pairs else "test"
    for name in compress(names, is_out_of_domain):
        log.info(f"{name} is unlike the {compared_set} pairs, so the rest counts for more.")
    return is_out_of_domain


def _clean_corpora(
    corpora: list[list[Pair]], is_out_of_domain: list[bool], limits: LengthLimits, drop_copies: bool
) -> tuple[list[Pair], set[Pair], Counter[str]]:
    """Return the usable pairs, the in-domain ones among them, and the counts of dropped pairs by reason.

    The in-domain set is empty if no corpus is out of domain. Otherwise the out-of-domain pairs come first.
    """
    in_domain_corpora = compress(corpora, [not is_out for is_out in is_out_of_domain])
    pairs, dropped = filter_training_pairs(chain.from_iterable(in_domain_corpora), limits, drop_copies)
    if not any(is_out_of_domain):
        return pairs, set(), dropped
    in_domain = set(pairs)
    other_corpora = compress(corpora, is_out_of_domain)
    others, others_dropped = filter_training_pairs(chain.from_iterable(other_corpora), limits, drop_copies)
    out_of_domain = [pair for pair in others if pair not in in_domain]
    dropped += others_dropped
    dropped += Counter({DUPLICATE: len(others) - len(out_of_domain)})
    return out_of_domain + pairs, in_domain, dropped


def _count_missing_sets(dev: StrPath | None, tests: Sequence[StrPath]) -> int:
    """Return how many sets to take from the corpus: none, a dev set, or a dev and a test set."""
    if dev is not None:
        return 0
    return 1 if tests else 2


def _hold_out(
    pairs: list[Pair], in_domain: set[Pair], user_held_out: list[Pair], set_count: int, seed: int
) -> tuple[list[Pair], list[list[Pair]]]:
    """Return the training pairs, and the sets drawn from them. No two share a source, the user's included."""
    held_out_keys = {sentence_key(pair.source) for pair in user_held_out}
    key_by_pair = {}
    for pair in pairs:
        key = sentence_key(pair.source)
        if key not in held_out_keys:
            key_by_pair[pair] = key
    if not set_count or not key_by_pair:
        return list(key_by_pair), []

    candidates = {pair: key for pair, key in key_by_pair.items() if pair in in_domain}
    if len(set(candidates.values())) < MIN_SOURCES_TO_SPLIT:
        candidates = key_by_pair
    drawn_sets = draw_held_out_sets(list(candidates), list(candidates.values()), set_count, seed)
    if not any(drawn_sets):
        _warn_of_small_corpus(set_count)
        return list(key_by_pair), []
    drawn_keys = {key_by_pair[pair] for pair in chain.from_iterable(drawn_sets)}
    return [pair for pair, key in key_by_pair.items() if key not in drawn_keys], drawn_sets


def _warn_of_small_corpus(set_count: int) -> None:
    purpose = "tuning"
    options = option("--dev")
    if set_count > 1:
        purpose += " and testing"
        options += f" and {option('--test')}"
    log.warning(
        f"With under {MIN_SOURCES_TO_SPLIT} different sentences, none are set aside for {purpose}; "
        f"add more, or give {options}."
    )


def _label_domains(pairs: list[Pair], in_domain: set[Pair]) -> TrainingCorpus:
    """Split the pairs by domain. If none of them is known to be in-domain, all count as such."""
    if not in_domain or in_domain.isdisjoint(pairs):
        return TrainingCorpus(pairs)
    return TrainingCorpus(
        in_domain=[pair for pair in pairs if pair in in_domain],
        out_of_domain=[pair for pair in pairs if pair not in in_domain],
    )


def _select_mono_lines(lines: list[str], held_out: list[Pair]) -> list[str]:
    """Normalise and mask monolingual lines, and drop blank ones and those that translate a held-out pair."""
    if not lines:
        return []
    held_out_keys = {sentence_key(pair.target) for pair in held_out}
    masked_lines = (mask_as_one_run(normalise(line)).text for line in lines)
    filled = [line for line in masked_lines if line]
    unseen = [line for line in filled if sentence_key(line) not in held_out_keys]
    if len(unseen) < len(filled):
        log.info(
            f"Left out {len(filled) - len(unseen):,} lines of {option('--mono')} "
            "that are dev or test translations."
        )
    return unseen
