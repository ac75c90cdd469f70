"""The two language models that judge a translation: one over its words, and one over their classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.lm.classes import find_classes
from dragoman.lm.estimation import estimate
from dragoman.lm.model import LanguageModel, NGrams, build_model, score_phrases
from dragoman.text.vocabulary import MARKERS

_CLASS_ORDER = 5


class Fluency(NamedTuple):
    words: LanguageModel
    classes: LanguageModel
    class_of: Array  # int32, by target word; every copied word has the class of UNKNOWN

    @property
    def has_classes(self) -> bool:
        return bool(self.class_of.any())

    def estimates(self, phrases: Ragged) -> Array:
        """Both models' log10 probabilities for each phrase, out of context."""
        classes = Ragged(self.class_of[phrases.values], phrases.offsets)
        return np.stack([score_phrases(self.words, phrases), score_phrases(self.classes, classes)], axis=1)


def learn_fluency(sentences: Ragged, words: Sequence[str], order: int, classes: int) -> Fluency:
    over_words = build_model(estimate(sentences, len(words), order))
    if not classes:
        return Fluency(over_words, *no_classes(len(words)))
    class_of = find_classes(sentences, words, classes)
    text = Ragged(class_of[sentences.values], sentences.offsets)
    return Fluency(over_words, build_model(estimate(text, len(MARKERS) + classes, _CLASS_ORDER)), class_of)


def no_classes(words: int) -> tuple[LanguageModel, Array]:
    """A model that scores everything 0, so that the decoder needs no special case."""
    markers, zeros = np.arange(len(MARKERS), dtype=np.int32), np.zeros(len(MARKERS), np.float32)
    return build_model([NGrams(np.zeros_like(markers), markers, zeros, zeros)]), np.zeros(words, np.int32)
