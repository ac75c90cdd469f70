"""Language models in the ARPA text format."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from dragoman.errors import FileError
from dragoman.kernels.ragged import Array
from dragoman.lm.ngram_model import MAX_ORDER, NGrams
from dragoman.text.lines import iter_numbered_lines
from dragoman.text.vocabulary import MARKERS, SENTENCE_END, SENTENCE_START, UNKNOWN, Vocabulary

_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})")
_IMPOSSIBLE = -100.0  # what KenLM gives to <unk> in a model that lacks it
_Lines = Iterator[tuple[int, str]]


class _Section(NamedTuple):
    words: Array  # one row for each n-gram
    log_probs: Array
    backoffs: Array
    lines: Array


def write_arpa(orders: Sequence[NGrams], spellings: Sequence[str], out: TextIO) -> None:
    out.write("\\data\\\n")
    out.writelines(f"ngram {order}={len(grams.word)}\n" for order, grams in enumerate(orders, 1))
    contexts = [""]
    for order, grams in enumerate(orders, 1):
        out.write(f"\n\\{order}-grams:\n")
        longer_contexts = []
        for context, word, log_prob, backoff in zip(*(column.tolist() for column in grams), strict=True):
            text = contexts[context] + spellings[word]
            if order == len(orders):
                out.write(f"{log_prob:.9g}\t{text}\n")
            else:
                out.write(f"{log_prob:.9g}\t{text}\t{backoff:.9g}\n")
                longer_contexts.append(text + " ")
        contexts = longer_contexts
    out.write("\n\\end\\\n")


def read_arpa(path: Path) -> tuple[list[NGrams], Vocabulary]:
    lines = ((number, text) for number, line in iter_numbered_lines(path) if (text := line.strip(" \t\r")))
    counts, heading = _read_header(path, lines)
    vocabulary = Vocabulary()
    numbers = {marker: number for number, marker in enumerate(MARKERS)} | {"<UNK>": UNKNOWN}
    orders: list[NGrams] = []
    keys: list[Array] = []
    for order, count in enumerate(counts, 1):
        _expect(path, heading, f"\\{order}-grams:")
        section, heading = _read_section(path, lines, order, numbers, vocabulary)
        if len(section.lines) != count:
            problem = f"has {len(section.lines):,} {order}-grams where its header says {count:,}"
            raise FileError(path, f"{problem}; is the file complete?", heading[0])
        orders.append(_index(path, section, keys) if orders else _unigrams(path, section, vocabulary))
    _expect(path, heading, "\\end\\")
    return orders, vocabulary


def _expect(path: Path, found: tuple[int | None, str], expected: str) -> None:
    if found[1] != expected:
        raise FileError(path, f"{expected} should come here; is the file complete?", found[0])


def _read_header(path: Path, lines: _Lines) -> tuple[list[int], tuple[int | None, str]]:
    if not any(text == "\\data\\" for _, text in lines):
        raise FileError(path, "is not an ARPA model: it has no \\data\\ line; give the model as ARPA text")
    counts: list[int] = []
    for number, text in lines:
        found = _COUNT.fullmatch(text)
        if not found and counts:
            return counts, (number, text)
        if not found or int(found[1]) != len(counts) + 1:
            raise FileError(path, f"'ngram {len(counts) + 1}=COUNT' should come here", number)
        if len(counts) == MAX_ORDER:
            raise FileError(path, f"orders above {MAX_ORDER} are not supported", number)
        counts.append(int(found[2]))
    raise FileError(path, "ends before its n-grams; is the file complete?")


def _read_section(
    path: Path, lines: _Lines, order: int, numbers: dict[str, int], vocabulary: Vocabulary
) -> tuple[_Section, tuple[int | None, str]]:
    words, log_probs, backoffs, places = array("i"), array("d"), array("d"), array("q")
    heading: tuple[int | None, str] = (None, "")
    for number, text in lines:
        if text[0] == "\\":
            heading = (number, text)
            break
        # Not split(): a no-break space can be a part of a word.
        fields = list(filter(None, text.replace("\t", " ").split(" ")))
        try:
            log_prob = max(float(fields[0]), -1e30)
            backoff = max(float(fields[-1]), -1e30) if len(fields) == order + 2 else 0.0
        except ValueError:
            log_prob = backoff = math.nan
        if not (order < len(fields) <= order + 2 and log_prob <= 1e-4 and backoff < 1e30):
            problem = f"this should be a log probability, {order} word(s) and perhaps a back-off weight"
            raise FileError(path, problem, number)
        if order == 1 and fields[1] not in numbers:
            numbers[fields[1]] = vocabulary[fields[1]]
        try:
            words.extend([numbers[word] for word in fields[1 : order + 1]])
        except KeyError as error:
            raise FileError(path, f"the word {error} is not among the 1-grams", number) from None
        log_probs.append(log_prob)
        backoffs.append(backoff)
        places.append(number)
    grams = np.array(words, np.int32).reshape(-1, order)
    return _Section(grams, np.array(log_probs, "f4"), np.array(backoffs, "f4"), np.array(places)), heading


def _unigrams(path: Path, section: _Section, vocabulary: Vocabulary) -> NGrams:
    listed = section.words[:, 0]
    _refuse_repeats(path, listed, section.lines)
    for marker in (SENTENCE_START, SENTENCE_END):
        if marker not in listed:
            raise FileError(path, f"has no 1-gram {MARKERS[marker]}, so it cannot score sentences")
    words = np.arange(len(vocabulary.words), dtype=np.int32)
    log_probs, backoffs = np.full(len(words), _IMPOSSIBLE, np.float32), np.zeros(len(words), np.float32)
    log_probs[listed], backoffs[listed] = section.log_probs, section.backoffs
    return NGrams(np.zeros_like(words), words, log_probs, backoffs)


def _index(path: Path, section: _Section, keys_below: list[Array]) -> NGrams:
    """Find each n-gram's context among the sorted keys of the orders below, and add this order's."""
    context = section.words[:, 0].astype(np.int64)
    for column, keys in enumerate(keys_below, 1):
        wanted = context << 32 | section.words[:, column]
        context = np.searchsorted(keys, wanted)
        missing = np.append(keys, -1)[context] != wanted
        if missing.any():
            problem = "this n-gram's first words are not listed as an n-gram of their own"
            raise FileError(path, problem, int(section.lines[missing.argmax()]))
    keys = context << 32 | section.words[:, -1]
    _refuse_repeats(path, keys, section.lines)
    by_key = np.argsort(keys)
    keys_below.append(keys[by_key])
    columns = (context.astype(np.int32), section.words[:, -1], section.log_probs, section.backoffs)
    return NGrams(*(column[by_key] for column in columns))


def _refuse_repeats(path: Path, keys: Array, lines: Array) -> None:
    repeated = np.ones(len(keys), bool)
    repeated[np.unique(keys, return_index=True)[1]] = False
    if repeated.any():
        raise FileError(path, "this n-gram is listed twice", int(lines[repeated.argmax()]))
