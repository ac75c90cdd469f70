"""The places of the log-linear model's features in a vector. Values follow Moses; logarithms are natural."""

import math

LANGUAGE_MODEL = 0
CLASS_MODEL = 1
DISTORTION = 2  # minus the sum of the jumps between source phrases
WORD_PENALTY = 3  # minus the number of target words
PHRASE_PENALTY = 4  # the number of phrases
UNKNOWN_PENALTY = 5  # COPY_COST for each word that had to be copied; its weight is never tuned
CONTEXT_MODEL = 6
REORDERING = 7  # six values: three orientations to the previous phrase, then three to the next
TRANSLATION = 13  # one value for each column of the phrase table's scores

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
NEXT = 3

COPY_COST = -100.0
LOG_FLOOR = -100.0
LN_10 = math.log(10)

_ORIENTATIONS = ("monotone", "swap", "discontinuous")


def feature_names(translation_scores: int) -> list[str]:
    return [
        *("language_model", "class_model", "distortion", "word_penalty", "phrase_penalty", "unknown_penalty"),
        "context_model",
        *(
            f"{neighbour}_{orientation}"
            for neighbour in ("previous", "next")
            for orientation in _ORIENTATIONS
        ),
        *(f"translation_{column}" for column in range(translation_scores)),
    ]
