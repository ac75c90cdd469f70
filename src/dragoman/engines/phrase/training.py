"""Training a phrase model. Each costly stage leaves a checkpoint in the job's scratch folder."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np

from dragoman.alignment.word_aligner import align_words
from dragoman.engines.job import CURVES_FILE, TrainingJob, TrainingResult
from dragoman.engines.phrase.context.network import ContextNetwork, no_context
from dragoman.engines.phrase.context.training import learn_context
from dragoman.engines.phrase.features import feature_names
from dragoman.engines.phrase.language_models import Sample, TargetLanguageModels, learn_fluency
from dragoman.engines.phrase.model import (
    CONTEXT,
    FLUENCY,
    PHRASES,
    DecoderConfig,
    ModelArrays,
    PhraseModel,
    is_complete,
    load_decoding,
    save_all_but_tables,
)
from dragoman.engines.phrase.phrase_pairs.backoff_pairs import add_backoff_pairs
from dragoman.engines.phrase.phrase_pairs.lexical_table import LinkedText, estimate_lexical_table, index_links
from dragoman.engines.phrase.phrase_pairs.pair_filter import PairFilter
from dragoman.engines.phrase.phrase_pairs.phrase_scoring import ScoringOptions, score_pairs
from dragoman.engines.phrase.phrase_table import PhrasePairs, PhraseTable, write_table
from dragoman.engines.phrase.settings import PhraseSettings
from dragoman.engines.phrase.training_data import (
    NumberedText,
    learn_lexis,
    number_dev,
    number_source,
    number_target,
)
from dragoman.engines.phrase.tuning.tuner import DevSet, tune
from dragoman.kernels.ragged import Ragged
from dragoman.kernels.spilling import SpillFolder, open_spill_folder
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_text_file, load_or_build_arrays, read_json, save_arrays, write_json
from dragoman.util.threads import in_background, parallel_map

log = logging.getLogger("dragoman")

_FOLDER = "phrase"
_MIN_PAIRS_TO_TUNE = 20
# A little slower than one core of the benchmark's machine. Both languages count.
_CHARACTERS_PER_SECOND, _SECONDS_TO_TUNE, _FEWEST_SECONDS = 200_000, 10, 4
# About the mean of what tuning finds for six corpora.
_STARTING_WEIGHTS = {
    "language_model": 0.45,
    "class_model": 0.4,
    "distortion": 0.35,
    "word_penalty": -1.0,
    "phrase_penalty": 0.4,
    "unknown_penalty": 1.0,
    "context_model": 0.9,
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
    "translation_5": 0.5,
}
_WITHOUT_CLASSES = {"language_model": 0.65, "class_model": 0.0}


def train(job: TrainingJob, settings: PhraseSettings) -> TrainingResult:
    job = _within_time(job)
    return TrainingResult(_train(job, settings, None), settings, len(job.pairs))


def retrain(job: TrainingJob, settings: PhraseSettings, tuned: Path) -> TrainingResult:
    """Train on other pairs, and keep the weights of the model in `tuned`."""
    folder = _train(job, settings, load_decoding(tuned))
    if (tuned / CURVES_FILE).exists():
        shutil.copy(tuned / CURVES_FILE, folder)
    return TrainingResult(folder, settings, len(job.pairs))


def _within_time(job: TrainingJob) -> TrainingJob:
    """With a sample of the pairs, if all would take too long. A run that is resumed keeps its sample."""
    remaining = job.budget.remaining()
    if remaining is None:
        return job
    if not (path := job.scratch / "phrase-pairs.json").exists():
        seconds = (remaining - _SECONDS_TO_TUNE) * min(job.threads, 4) ** 0.6
        characters = sum(len(source) + len(target) for source, target in job.pairs)
        share = max(seconds, _FEWEST_SECONDS) * _CHARACTERS_PER_SECOND / characters
        write_json(path, min(len(job.pairs), round(share * len(job.pairs))))
    return job.subsample(read_json(path, int))


def _train(job: TrainingJob, settings: PhraseSettings, decoding: DecoderConfig | None) -> Path:
    folder = job.scratch / _FOLDER
    if is_complete(folder):
        return folder
    with ExitStack() as background:
        with track_progress("Tokenising and counting"):
            target = number_target(job, settings.lowercase)
            fluency = background.enter_context(
                in_background(lambda: _fluency(job, target, settings), job.threads)
            )
            source = number_source(job, settings.lowercase)
        lexis = background.enter_context(
            in_background(lambda: learn_lexis(job, source, target, settings.lowercase), job.threads)
        )
        spill = background.enter_context(open_spill_folder(job.scratch))
        text = _linked(job, source, target)
        context = background.enter_context(in_background(lambda: _context(job, text, settings), job.threads))
        pairs = _learn_pairs(job, text, settings, spill)
        phrases = load_or_build_arrays(
            folder / PHRASES,
            PhraseTable,
            lambda draft: write_table(pairs, fluency, draft, spill, job.threads),
        )
    tables = ModelArrays(phrases, fluency(), context())
    model = PhraseModel(lexis(), tables, decoding or _untuned(tables, settings))
    if settings.tuning != "none" and job.dev and not decoding:
        model = model._replace(decoding=_tuned(model, number_dev(job, model.lexis, target), job, settings))
    save_all_but_tables(model, folder)
    return folder


def _fluency(job: TrainingJob, target: NumberedText, settings: PhraseSettings) -> TargetLanguageModels:
    in_domain = len(job.corpus.in_domain)
    kinds = np.repeat([0, 1, 2], [len(job.corpus) - in_domain, in_domain, len(job.mono)])
    arguments = target.sentences, target.vocabulary.words, settings.lm_order, settings.word_classes
    sample = Sample(kinds, target.known([reference for _, reference in job.dev]))
    folder = job.scratch / _FOLDER / FLUENCY
    return load_or_build_arrays(
        folder, TargetLanguageModels, lambda draft: learn_fluency(*arguments, sample, draft)
    )


def _linked(job: TrainingJob, source: NumberedText, target: NumberedText) -> LinkedText:
    sentences = source.sentences, target.sentences.slice_rows(0, source.sentences.n_rows)
    words = source.vocabulary.words, target.vocabulary.words
    links = load_or_build_arrays(
        job.scratch / "links",
        Ragged,
        lambda draft: save_arrays(align_words(*sentences, *words, job.seed, job.threads), draft),
    )
    return LinkedText(*sentences, links, words)


def _context(job: TrainingJob, text: LinkedText, settings: PhraseSettings) -> ContextNetwork:
    if not settings.context_model:
        return no_context()
    return load_or_build_arrays(
        job.scratch / _FOLDER / CONTEXT,
        ContextNetwork,
        lambda draft: save_arrays(learn_context(text, job.corpus.in_domain_rows, job.seed), draft),
    )


def _learn_pairs(
    job: TrainingJob, text: LinkedText, settings: PhraseSettings, spill: SpillFolder
) -> Iterator[PhrasePairs]:
    in_domain = job.corpus.in_domain_rows if job.corpus.is_mixed else None
    recipe = ScoringOptions(
        settings.max_phrase_length,
        smooth=settings.smoothing == "kneser-ney",
        lexical_reordering=settings.reordering == "msd-bidirectional-fe",
        fidelity=PairFilter(text.source, text.target, *text.words),
        prune=True,
        in_domain=in_domain,
    )
    corpus = index_links(text.source, text.target, text.links, spill)
    lexicons = list(
        parallel_map(
            lambda sides: estimate_lexical_table(*sides, in_domain), (corpus, corpus[::-1]), job.threads
        )
    )
    parts = score_pairs(corpus, lexicons, recipe, spill, job.threads)
    yield from add_backoff_pairs(parts, corpus, lexicons[1], *text.words)


def _tuned(model: PhraseModel, dev: DevSet, job: TrainingJob, settings: PhraseSettings) -> DecoderConfig:
    if len(job.dev) < _MIN_PAIRS_TO_TUNE:
        log.warning(f"Tuning on under {_MIN_PAIRS_TO_TUNE} pairs is skipped; give a larger --dev.")
        return model.decoding
    weights, curve = tune(
        model.for_decoder(), dev, settings.tuning, settings.tuning_rounds, job.seed, job.threads
    )
    with atomic_text_file(job.scratch / _FOLDER / CURVES_FILE) as file:
        file.writelines(
            ["round,dev_bleu\n", *(f"{number},{bleu:.2f}\n" for number, bleu in enumerate(curve))]
        )
    return msgspec.structs.replace(
        model.decoding, weights=dict(zip(model.decoding.weights, weights.tolist(), strict=True))
    )


def _untuned(tables: ModelArrays, settings: PhraseSettings) -> DecoderConfig:
    start = _STARTING_WEIGHTS if settings.word_classes else _STARTING_WEIGHTS | _WITHOUT_CLASSES
    start = start if settings.context_model else start | {"context_model": 0.0}
    weights = {name: start[name] for name in feature_names(tables.phrases.pairs.scores.shape[1])}
    return DecoderConfig(weights, 0 if settings.reordering == "none" else settings.distortion_limit)
