"""Moses's phrase and reordering tables are read from their text format into arrays."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.features import LOG_FLOOR, N_ORIENTATIONS
from dragoman.engines.phrase.phrase_table import LINK_BITS, PhrasePairs
from dragoman.errors import FileError
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.lines import iter_numbered_lines
from dragoman.text.vocabulary import Vocabulary

MAX_TARGET_WORDS = 100
# The line number, source words, target words, probabilities and links. Plain tuples are made fastest.
_Row = tuple[int, list[str], list[str], list[float], str]


class TableVocabularies(NamedTuple):
    """The vocabularies to which reading a table adds its words."""

    source: Vocabulary
    target: Vocabulary
    classes: dict[str, str] | None  # by target word, if the table writes `word|class`


def read_tables(
    phrase_path: Path, n_scores: int, reordering_path: Path | None, max_length: int, words: TableVocabularies
) -> PhrasePairs:
    """Read both tables. Source phrases over `max_length` are left out, since Moses would never use them."""
    source_ids: dict[tuple[int, ...], int] = {}
    pair_ids: dict[tuple[int, ...], int] = {}  # The key is the source phrase's id and the target words.
    # Typed arrays take a fraction of the memory of lists.
    source_of_pair = array("i")
    target_lengths = array("i")
    target_tokens = array("i")
    link_masks = array("B")
    scores = array("d")
    for line, source, target, probabilities, links in _read_rows(phrase_path, n_scores):
        if len(source) > max_length:
            continue
        source_id = source_ids.setdefault(tuple(words.source.add(source)), len(source_ids))
        if words.classes is None:
            translation = words.target.add(target)
        else:
            translation = words.target.add(_strip_classes(phrase_path, line, target, words.classes))
        pair = len(target_lengths)
        if pair_ids.setdefault((source_id, *translation), pair) != pair:
            raise FileError(phrase_path, "this phrase pair is listed twice", line)
        source_of_pair.append(source_id)
        target_lengths.append(len(translation))
        target_tokens.extend(translation)
        link_masks.extend(_parse_links(phrase_path, line, links, len(source), len(translation)))
        scores.extend(probabilities)
    if not source_ids:
        raise FileError(phrase_path, "holds no phrase pairs")

    reordering = np.ones(
        (len(pair_ids), 2 * N_ORIENTATIONS)
    )  # As in Moses, a pair without an entry scores 0.
    if reordering_path:
        for _, source, target, probabilities, _ in _read_rows(reordering_path, 2 * N_ORIENTATIONS):
            source_id = source_ids.get(tuple(words.source.lookup(source)), -1)
            known_pair = pair_ids.get((source_id, *words.target.lookup(target)))
            if known_pair is not None:
                reordering[known_pair] = probabilities

    order = np.argsort(source_of_pair, kind="stable")
    offsets = lengths_to_offsets(target_lengths)
    return PhrasePairs(
        sources=from_lists(list(source_ids)),
        translation_counts=np.bincount(source_of_pair).astype(np.int32),
        targets=Ragged(np.array(target_tokens, np.int32), offsets).take(order),
        links=Ragged(np.array(link_masks, np.uint8), offsets).take(order).values,
        scores=_floored_logs(np.array(scores).reshape(-1, n_scores)[order]),
        reordering=_floored_logs(reordering[order]),
    )


def _read_rows(path: Path, n_scores: int) -> Iterator[_Row]:
    for number, line in iter_numbered_lines(path):
        if not line.strip():
            continue
        # Missing fields are empty, and fields after the links are ignored.
        source, target, scores, links, *_ = [*line.replace("\t", " ").split("|||"), "", "", ""]
        # A plain split() would also cut at a no-break space, which can be a part of a word.
        source_words = list(filter(None, source.split(" ")))
        target_words = list(filter(None, target.split(" ")))
        try:
            probabilities = [float(score) for score in scores.split()]
        except ValueError:
            probabilities = []
        has_scores = len(probabilities) == n_scores and all(0 <= value < 1e30 for value in probabilities)
        if not (source_words and target_words and has_scores):
            problem = f"this should be 'source ||| target ||| ' and {n_scores} probabilities"
            raise FileError(path, problem, number)
        if len(target_words) > MAX_TARGET_WORDS:
            raise FileError(path, f"a phrase may have at most {MAX_TARGET_WORDS} words", number)
        yield number, source_words, target_words, probabilities, links


def _strip_classes(path: Path, line: int, factored_words: list[str], classes: dict[str, str]) -> list[str]:
    """Return the words without their second factor, and record that factor in `classes`."""
    words = []
    for factored_word in factored_words:
        word, _, word_class = factored_word.partition("|")
        if not word or not word_class or classes.setdefault(word, word_class) != word_class:
            raise FileError(path, f"'{word}' should always have the same second factor, as word|class", line)
        words.append(word)
    return words


def _parse_links(path: Path, line: int, links: str, source_length: int, target_length: int) -> list[int]:
    """Turn links such as `0-0 1-2` into a bit mask over the source phrase for each target word."""
    masks = [0] * target_length
    for link in links.split():
        source, _, target = link.partition("-")
        is_numeric = source.isdecimal() and target.isdecimal() and len(link) < 8
        if not (is_numeric and int(source) < source_length and int(target) < target_length):
            raise FileError(path, f"'{link[:20]}' is not a link inside this phrase pair", line)
        if int(source) < LINK_BITS:
            masks[int(target)] |= 1 << int(source)
    return masks


def _floored_logs(probabilities: Array) -> Array:
    logs: Array = np.log(np.maximum(probabilities, np.exp(LOG_FLOOR))).astype(np.float32)
    return logs
