"""The two language models that judge a translation: one over its words, and one over their classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged
from dragoman.kernels.spilling import open_spill_folder
from dragoman.lm.kneser_ney import estimate_ngrams, fit_mixture
from dragoman.lm.ngram_model import LanguageModel, NGrams, build_language_model, score_phrases
from dragoman.lm.word_classes import cluster_words
from dragoman.text.vocabulary import MARKERS
from dragoman.util.storage import save_arrays

_CLASS_ORDER = 5


class TargetLanguageModels(NamedTuple):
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


class Sample(NamedTuple):
    """What the models are for, where their text is of several kinds."""

    kinds: Array  # of each sentence of their text
    wanted: Ragged


def learn_fluency(
    sentences: Ragged, words: Sequence[str], order: int, classes: int, sample: Sample, folder: Path
) -> None:
    """One model is on disk before the next is begun."""

    def learn(name: str, numbers: Array, size: int, order: int) -> None:
        text, wanted = (part._replace(values=numbers[part.values]) for part in (sentences, sample.wanted))
        with open_spill_folder(folder) as spill:
            mixture = fit_mixture(text, sample.kinds, wanted, size, spill)
            save_arrays(
                build_language_model(estimate_ngrams(text, size, order, spill, mixture), spill), folder / name
            )

    folder.mkdir()
    learn("words", np.arange(len(words), dtype=np.int32), len(words), order)
    if classes:
        class_of = cluster_words(sentences, words, classes)
        learn("classes", class_of, len(MARKERS) + classes, _CLASS_ORDER)
    else:
        model, class_of = no_classes(len(words))
        save_arrays(model, folder / "classes")
    np.save(folder / "class_of.npy", class_of)


def no_classes(words: int) -> tuple[LanguageModel, Array]:
    """A model that scores everything 0, so that the decoder needs no special case."""
    markers, zeros = np.arange(len(MARKERS), dtype=np.int32), np.zeros(len(MARKERS), np.float32)
    return build_language_model([NGrams(np.zeros_like(markers), markers, zeros, zeros)]), np.zeros(
        words, np.int32
    )
