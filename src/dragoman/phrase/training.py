"""Training a phrase model. Each costly stage leaves a checkpoint in the job's scratch folder."""

import logging
import random
import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from dragoman.alignment.aligner import align
from dragoman.engine import CURVES, Trained, TrainingJob
from dragoman.kernels.ragged import Ragged
from dragoman.kernels.threads import meanwhile
from dragoman.phrase.extraction import AlignedCorpus
from dragoman.phrase.features import feature_names
from dragoman.phrase.fidelity import Fidelity
from dragoman.phrase.fluency import Fluency, learn_fluency
from dragoman.phrase.gaps import fill_gaps
from dragoman.phrase.lexicon import sides
from dragoman.phrase.model import (
    FLUENCY,
    PHRASES,
    Decoding,
    PhraseModel,
    Tables,
    is_complete,
    load_decoding,
    save_all_but_tables,
)
from dragoman.phrase.numbering import NumberedText, learn_lexis, number_dev, number_source, number_target
from dragoman.phrase.scoring import Recipe, score_pairs
from dragoman.phrase.settings import PhraseSettings
from dragoman.phrase.table import PhrasePairs, PhraseTable, build_table, join_pairs
from dragoman.phrase.tuning.rounds import DevSet, tune
from dragoman.progress import stage
from dragoman.storage import checkpoint, read_json, write_json, writing_text

log = logging.getLogger("dragoman")

_FOLDER = "phrase"
_MIN_PAIRS_TO_TUNE = 20
# A little slower than one core of the benchmark's machine. Both languages count.
_CHARACTERS_A_SECOND, _SECONDS_TO_TUNE, _FEWEST_SECONDS = 240_000, 10, 4
# About the mean of what tuning finds for six corpora.
_STARTING_WEIGHTS = {
    "language_model": 0.45,
    "class_model": 0.4,
    "distortion": 0.35,
    "word_penalty": -1.0,
    "phrase_penalty": 0.4,
    "unknown_penalty": 1.0,
    "previous_monotone": 0.5,
    "previous_swap": 0.2,
    "previous_discontinuous": 0.5,
    "next_monotone": 0.4,
    "next_swap": 0.15,
    "next_discontinuous": 0.45,
    "translation_0": 0.45,
    "translation_1": 0.25,
    "translation_2": 0.35,
    "translation_3": 0.1,
    "translation_4": 0.1,
}
_WITHOUT_CLASSES = {"language_model": 0.65, "class_model": 0.0}


def train(job: TrainingJob, settings: PhraseSettings) -> Trained:
    job = _within_time(job)
    return Trained(_train(job, settings, None), settings, len(job.pairs))


def retrain(job: TrainingJob, settings: PhraseSettings, tuned: Path) -> Trained:
    """Train on other pairs, and keep the weights of the model in `tuned`."""
    folder = _train(job, settings, load_decoding(tuned))
    if (tuned / CURVES).exists():
        shutil.copy(tuned / CURVES, folder)
    return Trained(folder, settings, len(job.pairs))


def _within_time(job: TrainingJob) -> TrainingJob:
    """With a sample of the pairs, if all would take too long. A run that is resumed keeps its sample."""
    if job.deadline is None:
        return job
    if not (path := job.scratch / "phrase-pairs.json").exists():
        seconds = (job.deadline - time.monotonic() - _SECONDS_TO_TUNE) * min(job.threads, 4) ** 0.6
        characters = sum(len(source) + len(target) for source, target in job.pairs)
        share = max(seconds, _FEWEST_SECONDS) * _CHARACTERS_A_SECOND / characters
        write_json(path, min(len(job.pairs), round(share * len(job.pairs))))
    count = read_json(path, int)
    return (
        job
        if count == len(job.pairs)
        else replace(job, pairs=random.Random(job.seed).sample(job.pairs, count))
    )


def _train(job: TrainingJob, settings: PhraseSettings, decoding: Decoding | None) -> Path:
    folder = job.scratch / _FOLDER
    if is_complete(folder):
        return folder
    with ExitStack() as background:
        with stage("Tokenising and counting"):
            target = number_target(job, settings.lowercase)
            fluency = background.enter_context(
                meanwhile(lambda: _fluency(folder, target, settings), job.threads)
            )
            source = number_source(job, settings.lowercase)
        lexis = background.enter_context(
            meanwhile(lambda: learn_lexis(job, source, target, settings.lowercase), job.threads)
        )
        phrases = checkpoint(
            folder / PHRASES,
            PhraseTable,
            lambda: build_table(_learn_pairs(job, source, target, settings), fluency(), job.threads),
        )
    tables = Tables(phrases, fluency())
    model = PhraseModel(lexis(), tables, decoding or _untuned(tables, settings))
    if settings.tuning != "none" and job.dev:
        model = model._replace(decoding=_tuned(model, number_dev(job, model.lexis, target), job, settings))
    save_all_but_tables(model, folder)
    return folder


def _fluency(folder: Path, target: NumberedText, settings: PhraseSettings) -> Fluency:
    arguments = target.sentences, target.vocabulary.words, settings.lm_order, settings.word_classes
    return checkpoint(folder / FLUENCY, Fluency, lambda: learn_fluency(*arguments))


def _learn_pairs(
    job: TrainingJob, source: NumberedText, target: NumberedText, settings: PhraseSettings
) -> PhrasePairs:
    sentences = source.sentences, target.sentences.part(0, source.sentences.rows)
    words = source.vocabulary.words, target.vocabulary.words
    with meanwhile(lambda: Fidelity(*sentences, *words), job.threads) as fidelity:
        links = checkpoint(
            job.scratch / "links", Ragged, lambda: align(*sentences, *words, job.seed, job.threads)
        )
    recipe = Recipe(
        settings.max_phrase_length,
        smooth=settings.smoothing == "kneser-ney",
        lexical_reordering=settings.reordering == "msd-bidirectional-fe",
        fidelity=fidelity(),
        prune=True,
    )
    corpus = AlignedCorpus(*sides(*sentences, links))
    parts = score_pairs(corpus, recipe, job.threads)
    parts.append(fill_gaps(parts, corpus, *words))
    return join_pairs(parts)


def _tuned(model: PhraseModel, dev: DevSet, job: TrainingJob, settings: PhraseSettings) -> Decoding:
    if len(job.dev) < _MIN_PAIRS_TO_TUNE:
        log.warning(f"Tuning on under {_MIN_PAIRS_TO_TUNE} pairs is skipped; give a larger --dev.")
        return model.decoding
    weights, curve = tune(
        model.for_decoder(), dev, settings.tuning, settings.tuning_rounds, job.seed, job.threads
    )
    with writing_text(job.scratch / _FOLDER / CURVES) as file:
        file.writelines(
            ["round,dev_bleu\n", *(f"{number},{bleu:.2f}\n" for number, bleu in enumerate(curve))]
        )
    return msgspec.structs.replace(
        model.decoding, weights=dict(zip(model.decoding.weights, weights.tolist(), strict=True))
    )


def _untuned(tables: Tables, settings: PhraseSettings) -> Decoding:
    start = _STARTING_WEIGHTS if settings.word_classes else _STARTING_WEIGHTS | _WITHOUT_CLASSES
    weights = {name: start[name] for name in feature_names(tables.phrases.pairs.scores.shape[1])}
    return Decoding(weights, 0 if settings.reordering == "none" else settings.distortion_limit)
