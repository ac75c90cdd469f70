"""The work before training: a vocabulary, a lexicon, and the corpus as numbers on disk."""

import random
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from dragoman.engines.job import TrainingJob
from dragoman.engines.neural.config import MAX_TOKENS, is_simultaneous
from dragoman.engines.neural.data.dataset import load_examples, save_examples
from dragoman.engines.neural.data.encoding import Pairs, make_training_examples, mask_training_pairs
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
from dragoman.util.progress import track_progress

EXAMPLES_FOLDER = "examples"
_PAIRS_FOR_SUBWORDS, _PAIRS_FOR_LEXICON = 100_000, 500_000
_SHARE_TOO_LONG = 0.002
_LONGEST_WORDS = 16, 100


def prepare(
    job: TrainingJob, plan: TrainingPlan, lowercase: bool, base: NeuralModel | None, folder: Path
) -> None:
    job = job.subsample(plan.pairs)
    pairs = apply_case(random.Random(job.seed).sample(job.pairs, plan.pairs), lowercase)
    with track_progress("Learning the vocabulary"):
        lexicon = learn_known_words(pairs[:_PAIRS_FOR_LEXICON])
        lexicon = merge_known_words(base.known_words, lexicon) if base else lexicon
        stand_ins = PlaceholderMasker(lexicon, job.source)
        tokens = base.tokeniser.extended(pairs) if base else _learn_tokens(pairs, stand_ins, plan)
    linked = min(plan.pairs_to_link, len(pairs))
    folder.mkdir()
    repeated = list(apply_case(job.corpus.in_domain, lowercase)) * (plan.repeats - 1)
    save_examples(
        make_training_examples([*pairs, *repeated], linked, stand_ins, tokens, job.seed, job.threads),
        folder / EXAMPLES_FOLDER,
    )
    examples = load_examples(folder / EXAMPLES_FOLDER)
    if not examples.source.n_rows:
        raise DragomanError(f"every pair has over {MAX_TOKENS} tokens; split them, or raise --set vocabulary")
    words = np.quantile(
        [source.count(" ") + 1 for source, _ in pairs[:_PAIRS_FOR_SUBWORDS]], 1 - _SHARE_TOO_LONG
    )
    shape = msgspec.structs.replace(
        plan.shape, source_tokens=len(tokens.source.words), target_tokens=len(tokens.target.words)
    )
    description = NetworkDescription(
        shape=check_config(shape),
        lowercase=lowercase,
        longest_words=int(
            np.clip(max(1.2 * words, base.description.longest_words if base else 0), *_LONGEST_WORDS)
        ),
        length_ratio=round(len(examples.target.values) / len(examples.source.values), 3),
        length_reward=DEFAULT_LENGTH_REWARD,
        wait=plan.wait,
        pace=estimate_pace(pairs[:_PAIRS_FOR_SUBWORDS]) if is_simultaneous(shape) and not plan.wait else 1.0,
        capitalises=msgspec.UNSET
        if lowercase or capitalises_sentences(job.corpus.in_domain or job.pairs)
        else False,
    )
    save_model(NeuralModel(description, tokens, lexicon), folder)


def apply_case(pairs: Pairs, lowercase: bool) -> Pairs:
    return (
        [(lower_same_length(source), lower_same_length(target)) for source, target in pairs]
        if lowercase
        else pairs
    )


def _learn_tokens(
    pairs: Sequence[tuple[str, str]], stand_ins: PlaceholderMasker, plan: TrainingPlan
) -> NetworkTokeniser:
    if plan.tokens == "words":
        return learn_words(
            mask_training_pairs(pairs[:_PAIRS_FOR_LEXICON], stand_ins), plan.shape.target_tokens
        )
    subwords = learn_subwords(
        mask_training_pairs(pairs[:_PAIRS_FOR_SUBWORDS], stand_ins), plan.shape.target_tokens
    )
    return subwords.extended(pairs[_PAIRS_FOR_SUBWORDS:_PAIRS_FOR_LEXICON])
