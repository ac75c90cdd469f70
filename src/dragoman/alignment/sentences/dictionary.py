"""The sentence aligner induces a bilingual dictionary of stems, from spelling and from word alignment."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from dragoman.alignment.word_aligner import MAX_SENTENCE_TOKENS, align_words
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.numbers import ascii_digits
from dragoman.text.script import HAN, LETTER_WORD, UNSPACED
from dragoman.util.progress import hide_progress

_TOKEN = regex.compile(
    r"\d+"
    rf"|[{HAN}]"
    r"|[\p{Katakana}ー]+"  # Katakana spells whole words.
    rf"|[[{UNSPACED}]--[{HAN}\p{{Katakana}}]]{{1,2}}"  # In other unspaced scripts, two letters make a token.
    rf"|{LETTER_WORD.pattern}"
    r"|[?!(:\"«»„“”%]",  # Translations tend to keep these marks.
    regex.V1,
)
_ACCENT_OR_DOUBLED_LETTER = regex.compile(r"[\u0300-\u036f]|(.)(?=\1)")
# This transliterates Cyrillic, and merges the letters and quotation marks that languages use for each other.
_SPELLING_VARIANTS = str.maketrans(
    dict(zip("kzyjwабвгдезиклмнопрстуфхцчшэ«»„“”", 'cciivabvgdeciclmnoprstufhccse"""""', strict=True))
)
_STEM_LENGTH = 5
_MAX_DIGITS = 20
_ALIGNMENT_EFFORT = 0.15
# This is the chance that a stem's cognate in the other text is its translation, and in the matching sentence.
_COGNATE_PROB = 0.6
_UNSEEN_LINKS = 1.0  # Each stem's count is raised by this, for translations that it has not shown yet.
_MAX_TOTAL_PROB = 0.9  # This bounds the sum over a stem's listed translations.
_MIN_TRANSLATION_PROB = 0.005


class StemDictionary(NamedTuple):
    """The translations of each stem, in one direction."""

    translations: Ragged  # int32, with a row for each stem
    likelihood_ratios: Array  # for each of translations.values: p(translation | stem) / p(translation)
    unlisted_probs: Array  # [stem]: the probability that is left for all other translations


class DictionaryPair(NamedTuple):
    """The dictionaries from source to target, and from target to source."""

    forward: StemDictionary
    reverse: StemDictionary


class StemEncoder:
    """Turns text into stem ids. Both languages share the ids, so names, numbers and cognates are equal."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}

    @property
    def size(self) -> int:
        """Return the length of an array by stem id, which is at least 1 even for text without stems."""
        return len(self._ids) + 1

    def encode(self, texts: Iterable[str]) -> Ragged:
        """Return a row of ids for each text. New stems get new ids."""
        ids = self._ids
        rows = []
        for text in texts:
            rows.append([ids.setdefault(_stem(token), len(ids)) for token in _TOKEN.findall(text)])
        return from_lists(rows)


@lru_cache(1 << 17)
def _stem(token: str) -> str:
    if token.isdecimal():
        return ascii_digits(token[:_MAX_DIGITS])
    letters = _ACCENT_OR_DOUBLED_LETTER.sub("", unicodedata.normalize("NFKD", token.casefold()))
    letters = letters.replace("ph", "f").replace("th", "t")
    return letters.translate(_SPELLING_VARIANTS)[:_STEM_LENGTH]


def build_dictionaries(
    source: Ragged, target: Ragged, pairs: tuple[Ragged, Ragged] | None, n_stems: int, threads: int
) -> DictionaryPair:
    """Build the dictionaries for two texts from their cognates, and from any aligned `pairs`."""
    source_counts = np.bincount(source.values, minlength=n_stems)
    target_counts = np.bincount(target.values, minlength=n_stems)
    if pairs is None:
        pairs = source.slice_rows(0, 0), target.slice_rows(0, 0)
    pair_sources, pair_targets = pairs
    source_stems, target_stems = _find_linked_stems(pair_sources, pair_targets, n_stems, threads)
    return DictionaryPair(
        forward=_build_dictionary(source_counts, target_counts, source_stems, target_stems, pair_sources),
        reverse=_build_dictionary(target_counts, source_counts, target_stems, source_stems, pair_targets),
    )


def _find_linked_stems(source: Ragged, target: Ragged, n_stems: int, threads: int) -> tuple[Array, Array]:
    """Return the source and target stem of each word link. A sentence pair counts once for any two stems."""
    is_short = np.maximum(source.lengths(), target.lengths()) <= MAX_SENTENCE_TOKENS
    if not is_short.all():
        source = source.take(np.flatnonzero(is_short))
        target = target.take(np.flatnonzero(is_short))
    if not source.n_rows:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    # The word aligner does not shorten numerals, so spelling each stem as its id keeps them all apart.
    spellings = [str(stem) for stem in range(n_stems)]
    with hide_progress():
        links = align_words(source, target, spellings, spellings, 1, threads, _ALIGNMENT_EFFORT)
    rows = links.row_indices().astype(np.int64)
    source_stems = source.values[source.offsets[rows] + links.values["source"]].astype(np.int64)
    target_stems = target.values[target.offsets[rows] + links.values["target"]].astype(np.int64)
    distinct_links = np.unique(rows * n_stems**2 + source_stems * n_stems + target_stems)
    return np.divmod(distinct_links % n_stems**2, n_stems)


def _build_dictionary(
    given_counts: Array,
    predicted_counts: Array,
    given_stems: Array,
    predicted_stems: Array,
    aligned_sentences: Ragged,
) -> StemDictionary:
    """Build one direction from the stems' counts in both texts, and from the links of `aligned_sentences`."""
    n_stems = len(given_counts)
    aligned_counts = np.bincount(aligned_sentences.values, minlength=n_stems)
    keys, link_counts = np.unique(given_stems * n_stems + predicted_stems, return_counts=True)
    # One link is discounted, or a sentence pair would vouch for itself.
    is_repeated = link_counts > 1
    stems, translations = np.divmod(keys[is_repeated], n_stems)
    probs = (link_counts[is_repeated] - 1) / (aligned_counts[stems] - 1 + _UNSEEN_LINKS)
    is_likely = probs >= _MIN_TRANSLATION_PROB
    stems = stems[is_likely]
    translations = translations[is_likely]
    probs = probs[is_likely]
    probs *= _MAX_TOTAL_PROB / np.maximum(np.bincount(stems, probs, n_stems), 1)[stems]

    # A cognate gets some of the remaining probability, and more if it is about as frequent in both texts.
    cognates = np.flatnonzero((given_counts > 0) & (predicted_counts > 0))
    remaining = _MAX_TOTAL_PROB - np.bincount(stems, probs, n_stems)[cognates]
    balance = (
        np.minimum(given_counts, predicted_counts)[cognates]
        / np.maximum(given_counts, predicted_counts)[cognates]
    )
    probs = np.concatenate([probs, _COGNATE_PROB * np.sqrt(balance) * remaining])
    stems = np.concatenate([stems, cognates])
    translations = np.concatenate([translations, cognates])

    by_stem = np.argsort(stems, kind="stable")
    offsets = lengths_to_offsets(np.bincount(stems, minlength=n_stems))
    ratios = probs * predicted_counts.sum() / np.maximum(predicted_counts[translations], 1)
    return StemDictionary(
        translations=Ragged(translations[by_stem].astype(np.int32), offsets),
        likelihood_ratios=ratios[by_stem],
        unlisted_probs=1 - np.bincount(stems, probs, n_stems),
    )
