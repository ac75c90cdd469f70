"""The work before training: learning the vocabulary, and writing the corpus to disk as token ids."""

import random
from pathlib import Path

import msgspec
import numpy as np

from dragoman.corpus.parts import Pairs
from dragoman.engines.job import TrainingJob
from dragoman.engines.neural.config import MAX_TOKENS, is_simultaneous
from dragoman.engines.neural.data.dataset import load_examples, save_examples
from dragoman.engines.neural.data.encoding import make_training_examples, mask_training_pairs
from dragoman.engines.neural.data.wait_k import estimate_pace
from dragoman.engines.neural.model import NetworkDescription, NeuralModel, save_model
from dragoman.engines.neural.planning import TrainingPlan, check_config
from dragoman.engines.neural.text.known_words import learn_known_words, merge_known_words
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.processing import lower_same_length
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser, learn_subwords, learn_words
from dragoman.engines.neural.tuning import DEFAULT_LENGTH_REWARD
from dragoman.errors import DragomanError
from dragoman.text.truecasing import capitalises_sentences
from dragoman.util.options import option
from dragoman.util.progress import track_progress

EXAMPLES_FOLDER = "examples"
_PAIRS_FOR_SUBWORDS = 100_000
_PAIRS_FOR_WORDS = 500_000
_SHARE_TOO_LONG = 0.002
_WORD_LIMIT_RANGE = 16, 100


def prepare(
    job: TrainingJob, plan: TrainingPlan, lowercase: bool, base: NeuralModel | None, folder: Path
) -> None:
    """Write the training examples into `folder`, with all of the model but its weights."""
    job = job.subsample(plan.pairs)
    pairs = apply_case(random.Random(job.seed).sample(job.pairs, plan.pairs), lowercase)
    with track_progress("Learning the vocabulary"):
        known_words = learn_known_words(pairs[:_PAIRS_FOR_WORDS])
        if base:
            known_words = merge_known_words(base.known_words, known_words)
        masker = PlaceholderMasker(known_words, job.source)
        tokeniser = base.tokeniser.extended(pairs) if base else _learn_tokeniser(pairs, masker, plan)

    folder.mkdir()
    oversampled = list(apply_case(job.corpus.in_domain, lowercase)) * (plan.oversampling - 1)
    pairs_to_align = min(plan.pairs_to_align, len(pairs))
    save_examples(
        make_training_examples(
            [*pairs, *oversampled], pairs_to_align, masker, tokeniser, job.seed, job.threads
        ),
        folder / EXAMPLES_FOLDER,
    )
    examples = load_examples(folder / EXAMPLES_FOLDER)
    if not examples.source.n_rows:
        raise DragomanError(
            f"every pair has over {MAX_TOKENS} tokens; split them, or raise vocabulary with {option('--set')}"
        )

    config = msgspec.structs.replace(
        plan.config, source_tokens=len(tokeniser.source.words), target_tokens=len(tokeniser.target.words)
    )
    check_config(config)
    sample = pairs[:_PAIRS_FOR_SUBWORDS]
    capitalises = lowercase or capitalises_sentences(job.corpus.in_domain or job.pairs)
    description = NetworkDescription(
        config=config,
        lowercase=lowercase,
        longest_words=_word_limit(sample, base),
        length_ratio=round(len(examples.target.values) / len(examples.source.values), 3),
        length_reward=DEFAULT_LENGTH_REWARD,
        wait=plan.wait,
        pace=estimate_pace(sample) if is_simultaneous(config) and not plan.wait else 1.0,
        capitalises=msgspec.UNSET if capitalises else False,
    )
    save_model(NeuralModel(description, tokeniser, known_words), folder)


def apply_case(pairs: Pairs, lowercase: bool) -> Pairs:
    """Return the pairs in lower case if `lowercase` is set, and otherwise as they are."""
    if not lowercase:
        return pairs
    return [(lower_same_length(source), lower_same_length(target)) for source, target in pairs]


def _learn_tokeniser(pairs: Pairs, masker: PlaceholderMasker, plan: TrainingPlan) -> NetworkTokeniser:
    size = plan.config.target_tokens
    if plan.tokens == "words":
        return learn_words(mask_training_pairs(pairs[:_PAIRS_FOR_WORDS], masker), size)
    subwords = learn_subwords(mask_training_pairs(pairs[:_PAIRS_FOR_SUBWORDS], masker), size)
    return subwords.extended(pairs[_PAIRS_FOR_SUBWORDS:_PAIRS_FOR_WORDS])


def _word_limit(pairs: Pairs, base: NeuralModel | None) -> int:
    """Return the most source words that the network will be given at once."""
    lengths = [source.count(" ") + 1 for source, _ in pairs]
    limit = 1.2 * float(np.quantile(lengths, 1 - _SHARE_TOO_LONG))
    if base:
        limit = max(limit, base.description.longest_words)
    return int(np.clip(limit, *_WORD_LIMIT_RANGE))
