"""Corrected terms: the words that a person wrote where the network was about to write another.

Nearest neighbours carry a correction only into like contexts. Here it follows its source word instead:
while the network looks at that word, the probability of the rejected one goes to the person's.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.int8.network import DecoderTree
from dragoman.kernels.ragged import Array

_MIN_LETTERS = 4
_MAX_LETTERS = 40
_STEM_LETTERS = 5


class CorrectionWeights(NamedTuple):
    """What counts as a correction. These trade BLEU on dev documents against the terms that carry over."""

    min_surprise: float = 4.0  # the least negative log-probability of the person's word
    full_surprise: float = 12.0
    min_rejected: float = 0.1  # the least probability of the token that the network would have written
    min_share: float = 0.25  # of the attention to words, for the source word
    other_surprises: float = 3.0  # the power of the share of the sentence's words that were no surprise
    half_life: float = 80.0  # After so many later pairs, a correction counts half.
    min_sureness: float = 0.3
    full_sureness: float = 0.7
    full_attention: float = 0.2
    max_share: float = 0.9995  # So much of the rejected word's probability may go.
    later_odds: float = 2000.0  # for each further token of the person's word


CORRECTION_WEIGHTS = CorrectionWeights()


class Correction(NamedTuple):
    """What a person wrote for a source word."""

    word: str  # in lower case
    rejected: Array  # the columns of the token that the network would have written, and of its other forms
    columns: Sequence[int]  # the person's word, from where it differs
    sureness: float  # from 0 to 1


CorrectionsByWord = dict[str, Correction | None]  # It has all of an example's long source words.


class ReadTranslation(NamedTuple):
    """An example's translation as the network read it. Each field has an item for each token."""

    spellings: Sequence[str]
    columns: Array  # -1 for a token that must not be copied
    log_probabilities: Array
    likeliest: Array  # the column that the network would have written
    likeliest_probabilities: Array
    attention: Array  # (tokens, source tokens)


def word_ranges(spellings: Sequence[str]) -> Iterator[tuple[str, range]]:
    """Yield each word in lower case, with its tokens."""
    start = 0
    while start < len(spellings):
        stop = start + 1
        while stop < len(spellings) and spellings[stop].isalpha():
            stop += 1
        word = "".join(spellings[start:stop]).strip()
        if word.isalpha() and len(word) <= _MAX_LETTERS:
            yield word.lower(), range(start, stop)
        start = stop


def source_words(spellings: Sequence[str]) -> dict[str, list[int]]:
    """Return the positions of the tokens of each word that is long enough to be a term."""
    positions: dict[str, list[int]] = {}
    for word, tokens in word_ranges(spellings):
        if len(word) >= _MIN_LETTERS:
            positions.setdefault(word, []).extend(tokens)
    return positions


def writing_attention(attention: Array) -> Array:
    """Reduce (nodes, layers, source) to the layers that look at what is written next (Garg et al. 2019)."""
    middle = max(1, attention.shape[1] // 2)
    weights: Array = attention[:, -middle:][:, : max(1, middle - 1)].mean(axis=1)
    return weights


def find_corrections(
    source: Sequence[str], translation: ReadTranslation, forms_of: Callable[[int], Array]
) -> CorrectionsByWord:
    """Return an example's long source words, each with its correction if it has one.

    `forms_of` gives the columns of the tokens that start like a column's.
    """
    by = CORRECTION_WEIGHTS
    corrections: CorrectionsByWord = dict.fromkeys(source_words(source))
    in_source = list(word_ranges(source))
    is_long = np.array([word in corrections for word, _ in in_source])
    words = [(word, tokens) for word, tokens in word_ranges(translation.spellings) if len(word) > 2]
    surprises = [-translation.log_probabilities[tokens].sum() for _, tokens in words]
    n_surprising = sum(surprise > by.min_surprise for surprise in surprises)
    usual_share = 1 - max(0, n_surprising - 1) / (len(words) + 1)
    for (written, tokens), surprise in zip(words, surprises, strict=True):
        place = _find_difference(translation, tokens) if surprise > by.min_surprise and in_source else None
        if place is None:
            continue
        rejected = forms_of(int(translation.likeliest[place]))
        shares = np.array([translation.attention[place, span].sum() for _, span in in_source])
        best = int((shares * is_long).argmax())
        word = in_source[best][0]
        # A word that the translation has later on was only moved.
        is_moved = np.isin(translation.columns[tokens.stop : tokens.stop + 6], rejected).any()
        if word in corrections and shares[best] >= by.min_share * shares.sum() and not is_moved:
            sureness = min(1.0, surprise / by.full_surprise) * usual_share**by.other_surprises
            columns = translation.columns[place : tokens.stop].tolist()
            earlier = corrections[word]
            if earlier is None or earlier.sureness < sureness:
                corrections[word] = Correction(written, rejected[rejected != columns[0]], columns, sureness)
    return corrections


def _find_difference(translation: ReadTranslation, tokens: range) -> int | None:
    """Return where a word leaves the network's own choice, unless only its ending does."""
    if (translation.columns[tokens] < 0).any():
        return None
    for place in tokens:
        if len("".join(translation.spellings[tokens.start : place])) > _MIN_LETTERS:
            return None
        if translation.likeliest[place] != translation.columns[place]:
            is_sure = translation.likeliest_probabilities[place] >= CORRECTION_WEIGHTS.min_rejected
            return place if is_sure else None
    return None


def stem_of(spelling: str) -> str | None:
    """Return the start that a token shares with other forms of its word, if it has a word's start."""
    return spelling[: _STEM_LETTERS + 1] if spelling[:1] == " " and len(spelling) > _MIN_LETTERS else None


class Term(NamedTuple):
    """A correction that applies to a sentence."""

    positions: list[int]  # of its source tokens
    correction: Correction
    share: float  # of the rejected word's probability, which goes to the correction


def find_terms(source: Sequence[str], latest_first: Sequence[tuple[int, CorrectionsByWord]]) -> list[Term]:
    """Take each source word's correction from the latest example that has it. Each comes after its age."""
    by = CORRECTION_WEIGHTS
    terms = []
    for word, positions in source_words(source).items():
        found = [(age, words[word]) for age, words in latest_first if word in words]
        if not found or found[0][1] is None:
            continue
        (age, correction), *earlier = found
        assert correction is not None
        # The nearest neighbours would go on offering an earlier correction.
        replaced = [old.columns[0] for _, old in earlier if old and old.columns[0] != correction.columns[0]]
        if replaced:
            correction = correction._replace(rejected=np.union1d(correction.rejected, replaced))
        sureness = correction.sureness * 0.5 ** (age / by.half_life)
        share = (sureness - by.min_sureness) / (by.full_sureness - by.min_sureness)
        if share > 0:
            terms.append(Term(positions, correction, min(share, by.max_share)))
    return terms


class CorrectedTerms:
    """Applies terms to the sentences of one `DecoderTree`."""

    def __init__(self, sources: Sequence[Sequence[str]], terms: Sequence[Sequence[Term]]) -> None:
        self._terms = {sentence: of_sentence for sentence, of_sentence in enumerate(terms) if of_sentence}
        self._word_positions = {
            sentence: [position for _, tokens in word_ranges(sources[sentence]) for position in tokens]
            for sentence in self._terms
        }
        self._rest_after: dict[int, Sequence[int]] = {}  # for a node, the columns that may follow it

    def apply(self, tree: DecoderTree, nodes: Array, logits: Array, normalisers: Array) -> None:
        """Change these nodes' logits and log-normalisers in place. A node must come after its parent."""
        sentences = tree.sentences[nodes]
        rows = np.flatnonzero(np.isin(sentences, list(self._terms)))
        for row, attention in zip(rows.tolist(), writing_attention(tree.attention[nodes[rows]]), strict=True):
            node = int(nodes[row])
            rest = self._rest_after.get(tree.parent(node), ())
            if len(rest) > 1 and tree.network.column_of_token[tree.tokens[node]] == rest[0]:
                self._rest_after[node] = rest[1:]
                odds = CORRECTION_WEIGHTS.later_odds
                logits[row, rest[1]] = np.logaddexp(logits[row, rest[1]], normalisers[row] + math.log(odds))
                normalisers[row] += math.log(1 + odds)
                continue
            on_words = attention[self._word_positions[sentences[row]]].sum() + 1e-9
            for positions, correction, share in self._terms[sentences[row]]:
                focus = attention[positions].sum() / on_words / CORRECTION_WEIGHTS.full_attention
                if focus > 0.3 and _move(
                    logits[row], normalisers[row], correction, share * min(1.0, focus) ** 2
                ):
                    self._rest_after[node] = correction.columns


def _move(logits: Array, normaliser: float, correction: Correction, share: float) -> bool:
    """Move a share of the rejected word's probability, and tell whether that is most of the correction's."""
    moved = share * np.exp(logits[correction.rejected] - normaliser).sum()
    own = math.exp(logits[correction.columns[0]] - normaliser)
    logits[correction.rejected] += math.log(1 - share)
    logits[correction.columns[0]] = normaliser + math.log(own + moved + 1e-30)
    return bool(moved > own)
