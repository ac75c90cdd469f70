"""The work before training: a vocabulary, a lexicon, and the corpus as numbers on disk."""

import random
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from dragoman.engines.job import TrainingJob
from dragoman.engines.neural.data.encoding import Pairs, hide, training_examples
from dragoman.engines.neural.data.examples import load_examples, save_examples
from dragoman.engines.neural.data.waiting import pace_of
from dragoman.engines.neural.model import Description, NeuralModel, save_model
from dragoman.engines.neural.planning import Plan
from dragoman.engines.neural.shape import MAX_TOKENS, is_simultaneous
from dragoman.engines.neural.sizing import check_shape
from dragoman.engines.neural.text.lexicon import extend, learn_lexicon
from dragoman.engines.neural.text.standins import StandIns
from dragoman.engines.neural.text.tokens import Tokens, learn_subwords, learn_words
from dragoman.engines.neural.text.wording import lower
from dragoman.engines.neural.tuning import USUAL_REWARD
from dragoman.errors import DragomanError
from dragoman.text.casing import capitalises
from dragoman.util.progress import stage

EXAMPLES = "examples"
_PAIRS_FOR_SUBWORDS, _PAIRS_FOR_LEXICON = 100_000, 500_000
_SHARE_TOO_LONG = 0.002
_LONGEST_WORDS = 16, 100


def prepare(job: TrainingJob, plan: Plan, lowercase: bool, base: NeuralModel | None, folder: Path) -> None:
    job = job.subsample(plan.pairs)
    pairs = in_case(random.Random(job.seed).sample(job.pairs, plan.pairs), lowercase)
    with stage("Learning the vocabulary"):
        lexicon = learn_lexicon(pairs[:_PAIRS_FOR_LEXICON])
        lexicon = extend(base.lexicon, lexicon) if base else lexicon
        stand_ins = StandIns(lexicon, job.source)
        tokens = base.tokens.extended(pairs) if base else _learn_tokens(pairs, stand_ins, plan)
    linked = min(plan.pairs_to_link, len(pairs))
    folder.mkdir()
    repeated = list(in_case(job.corpus.in_domain, lowercase)) * (plan.repeats - 1)
    save_examples(
        training_examples([*pairs, *repeated], linked, stand_ins, tokens, job.seed, job.threads),
        folder / EXAMPLES,
    )
    examples = load_examples(folder / EXAMPLES)
    if not examples.source.rows:
        raise DragomanError(f"every pair has over {MAX_TOKENS} tokens; split them, or raise --set vocabulary")
    words = np.quantile(
        [source.count(" ") + 1 for source, _ in pairs[:_PAIRS_FOR_SUBWORDS]], 1 - _SHARE_TOO_LONG
    )
    shape = msgspec.structs.replace(
        plan.shape, source_tokens=len(tokens.source.words), target_tokens=len(tokens.target.words)
    )
    description = Description(
        shape=check_shape(shape),
        lowercase=lowercase,
        longest_words=int(
            np.clip(max(1.2 * words, base.description.longest_words if base else 0), *_LONGEST_WORDS)
        ),
        length_ratio=round(len(examples.target.values) / len(examples.source.values), 3),
        length_reward=USUAL_REWARD,
        wait=plan.wait,
        pace=pace_of(pairs[:_PAIRS_FOR_SUBWORDS]) if is_simultaneous(shape) and not plan.wait else 1.0,
        capitalises=msgspec.UNSET if lowercase or capitalises(job.corpus.in_domain or job.pairs) else False,
    )
    save_model(NeuralModel(description, tokens, lexicon), folder)


def in_case(pairs: Pairs, lowercase: bool) -> Pairs:
    return [(lower(source), lower(target)) for source, target in pairs] if lowercase else pairs


def _learn_tokens(pairs: Sequence[tuple[str, str]], stand_ins: StandIns, plan: Plan) -> Tokens:
    if plan.tokens == "words":
        return learn_words(hide(pairs[:_PAIRS_FOR_LEXICON], stand_ins), plan.shape.target_tokens)
    subwords = learn_subwords(hide(pairs[:_PAIRS_FOR_SUBWORDS], stand_ins), plan.shape.target_tokens)
    return subwords.extended(pairs[_PAIRS_FOR_SUBWORDS:_PAIRS_FOR_LEXICON])
