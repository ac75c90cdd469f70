"""Training a phrase model. Each costly stage leaves a checkpoint in the job's scratch folder."""

import logging
from pathlib import Path

import msgspec

from dragoman.alignment.aligner import align
from dragoman.engine import TrainingJob
from dragoman.kernels.ragged import Ragged
from dragoman.phrase.extraction import AlignedCorpus
from dragoman.phrase.features import feature_names
from dragoman.phrase.fidelity import find_marks
from dragoman.phrase.fluency import learn_fluency
from dragoman.phrase.gaps import fill_gaps
from dragoman.phrase.lexicon import sides
from dragoman.phrase.model import (
    TABLES,
    Decoding,
    PhraseModel,
    Tables,
    is_complete,
    load_decoding,
    save_all_but_tables,
)
from dragoman.phrase.numbering import NumberedJob, number_job
from dragoman.phrase.scoring import Recipe, score_pairs
from dragoman.phrase.settings import PhraseSettings as Settings
from dragoman.phrase.table import build_table, join_pairs
from dragoman.phrase.tuning.rounds import tune
from dragoman.progress import stage
from dragoman.storage import checkpoint

log = logging.getLogger("dragoman")

_MIN_PAIRS_TO_TUNE = 20
# In the order of `feature_names`: about the mean of what tuning finds for six corpora.
_STARTING_WEIGHTS = [
    0.45,
    0.4,
    0.35,
    -1.0,
    0.4,
    1.0,
    0.5,
    0.2,
    0.5,
    0.4,
    0.15,
    0.45,
    0.45,
    0.25,
    0.35,
    0.1,
    0.1,
]


def train(job: TrainingJob, settings: Settings) -> Path:
    return _train(job, settings, None)


def retrain(job: TrainingJob, settings: Settings, tuned: Path) -> Path:
    """Train on other pairs, and keep the weights of the model in `tuned`."""
    return _train(job, settings, load_decoding(tuned))


def _train(job: TrainingJob, settings: Settings, decoding: Decoding | None) -> Path:
    folder = job.scratch / "phrase"
    if is_complete(folder):
        return folder
    with stage("Tokenising"):
        numbered = number_job(job, settings.lowercase)
    tables = checkpoint(folder / TABLES, Tables, lambda: _build_tables(job, numbered, settings))
    model = PhraseModel(numbered.lexis, tables, decoding or _untuned(tables, settings))
    if settings.tuning != "none" and len(job.dev) >= _MIN_PAIRS_TO_TUNE:
        weights = tune(
            model.for_decoder(), numbered.dev, settings.tuning, settings.tuning_rounds, job.seed, job.threads
        )
        named = dict(zip(model.decoding.weights, weights.tolist(), strict=True))
        model = model._replace(decoding=msgspec.structs.replace(model.decoding, weights=named))
    elif settings.tuning != "none" and job.dev:
        log.warning(
            f"Tuning on under {_MIN_PAIRS_TO_TUNE} pairs does harm, so it is skipped; give a larger --dev."
        )
    save_all_but_tables(model, folder)
    return folder


def _build_tables(job: TrainingJob, numbered: NumberedJob, settings: Settings) -> Tables:
    source, target = numbered.source, numbered.target_text.part(0, numbered.source.rows)
    source_words, target_words = numbered.lexis.source.words, numbered.lexis.target.words
    links = checkpoint(
        job.scratch / "links",
        Ragged,
        lambda: align(source, target, source_words, target_words, job.seed, job.threads),
    )
    recipe = Recipe(
        settings.max_phrase_length,
        smooth=settings.smoothing == "kneser-ney",
        lexical_reordering=settings.reordering == "msd-bidirectional-fe",
        marks=(find_marks(source, source_words), find_marks(target, target_words)),
        prune=True,
    )
    corpus = AlignedCorpus(*sides(source, target, links))
    parts = score_pairs(corpus, recipe, job.threads)
    parts.append(fill_gaps(parts, corpus, source_words, target_words))
    pairs = join_pairs(parts)
    with stage("Counting n-grams"):
        fluency = learn_fluency(
            numbered.target_text, target_words, settings.lm_order, settings.word_classes, job.threads
        )
        return Tables(build_table(pairs, fluency, job.threads), fluency)


def _untuned(tables: Tables, settings: Settings) -> Decoding:
    names = feature_names(tables.phrases.pairs.scores.shape[1])
    weights = dict(zip(names, _STARTING_WEIGHTS, strict=False))
    if not settings.word_classes:
        weights["language_model"], weights["class_model"] = (
            weights["language_model"] + weights["class_model"] / 2,
            0.0,
        )
    return Decoding(weights, 0 if settings.reordering == "none" else settings.distortion_limit)
