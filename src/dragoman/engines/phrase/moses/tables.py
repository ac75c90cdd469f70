"""Reading Moses's phrase and reordering tables."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.features import LOG_FLOOR
from dragoman.engines.phrase.table import LINK_BITS, PhrasePairs
from dragoman.errors import FileError
from dragoman.kernels.ragged import Array, Ragged, from_lists, offsets_of
from dragoman.text.lines import numbered_lines
from dragoman.text.vocabulary import Vocabulary

MAX_TARGET_WORDS = 100
_Row = tuple[int, list[str], list[str], list[float], str]


class Words(NamedTuple):
    """What reading a table adds to."""

    source: Vocabulary
    target: Vocabulary
    classes: dict[str, str] | None  # by target word, if the table writes `word|class`


def read_tables(
    phrases: Path, columns: int, reordering: Path | None, max_length: int, found: Words
) -> PhrasePairs:
    """Source phrases longer than `max_length` are left out, since Moses would never use them either."""
    source, target, classes = found
    sources: dict[tuple[int, ...], int] = {}
    pair_numbers: dict[tuple[int, ...], int] = {}
    source_of_pair, lengths, words, links, scores = array("i"), array("i"), array("i"), array("B"), array("d")
    for number, source_words, target_words, values, linked in _rows(phrases, columns):
        if len(source_words) > max_length:
            continue
        phrase = sources.setdefault(tuple(source.add(source_words)), len(sources))
        translation = target.add(
            target_words if classes is None else _strip_classes(phrases, number, target_words, classes)
        )
        if pair_numbers.setdefault((phrase, *translation), len(lengths)) != len(lengths):
            raise FileError(phrases, "this phrase pair is listed twice", number)
        source_of_pair.append(phrase)
        lengths.append(len(translation))
        words.extend(translation)
        links.extend(_link_masks(phrases, number, linked, len(source_words), len(translation)))
        scores.extend(values)
    if not sources:
        raise FileError(phrases, "holds no phrase pairs")
    orientations = np.ones((len(lengths), 6))  # a pair without an entry scores nothing, as in Moses
    for _, source_words, target_words, values, _ in _rows(reordering, 6) if reordering else ():
        phrase = sources.get(tuple(source.known(source_words)), -1)
        if (pair := pair_numbers.get((phrase, *target.known(target_words)))) is not None:
            orientations[pair] = values
    order, offsets = np.argsort(source_of_pair, kind="stable"), offsets_of(lengths)
    return PhrasePairs(
        from_lists(list(sources)),
        np.bincount(source_of_pair).astype(np.int32),
        Ragged(np.array(words, np.int32), offsets).take(order),
        Ragged(np.array(links, np.uint8), offsets).take(order).values,
        _logs(np.array(scores).reshape(-1, columns)[order]),
        _logs(orientations[order]),
    )


def _strip_classes(path: Path, line: int, factored: list[str], classes: dict[str, str]) -> list[str]:
    words = []
    for word, _, word_class in (written.partition("|") for written in factored):
        if not word or not word_class or classes.setdefault(word, word_class) != word_class:
            raise FileError(path, f"'{word}' should always have the same second factor, as word|class", line)
        words.append(word)
    return words


def _logs(probabilities: Array) -> Array:
    logs: Array = np.log(np.maximum(probabilities, np.exp(LOG_FLOOR))).astype(np.float32)
    return logs


def _rows(path: Path, columns: int) -> Iterator[_Row]:
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        # Not split(): a no-break space can be a part of a word.
        source, target, scores, links, *_ = (*line.replace("\t", " ").split("|||"), "", "", "")
        source_words, target_words = (list(filter(None, phrase.split(" "))) for phrase in (source, target))
        try:
            values = [float(score) for score in scores.split()]
        except ValueError:
            values = []
        if not (
            source_words and target_words and len(values) == columns and all(0 <= v < 1e30 for v in values)
        ):
            raise FileError(
                path, f"this should be 'source ||| target ||| ' and {columns} probabilities", number
            )
        if len(target_words) > MAX_TARGET_WORDS:
            raise FileError(path, f"a phrase may have at most {MAX_TARGET_WORDS} words", number)
        yield number, source_words, target_words, values, links


def _link_masks(path: Path, line: int, links: str, source_length: int, target_length: int) -> list[int]:
    masks = [0] * target_length
    for link in links.split():
        source, _, target = link.partition("-")
        numeric = source.isdecimal() and target.isdecimal() and len(link) < 8
        if not (numeric and int(source) < source_length and int(target) < target_length):
            raise FileError(path, f"'{link[:20]}' is not a link inside this phrase pair", line)
        masks[int(target)] |= 1 << int(source) if int(source) < LINK_BITS else 0
    return masks
