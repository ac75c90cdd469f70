"""A training corpus in labelled parts, so that an engine can favour the text that its model is for."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dragoman.text.script import count_words

Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TrainingCorpus:
    """The sentence pairs to train on, by where they come from."""

    in_domain: Pairs
    out_of_domain: Pairs = ()  # from corpora that are unlike the dev pairs
    synthetic: Pairs = ()  # made by back-translation

    def __len__(self) -> int:
        return len(self.synthetic) + len(self.out_of_domain) + len(self.in_domain)

    @cached_property
    def pairs(self) -> Pairs:
        """Return all the pairs: the synthetic part, the out-of-domain part, and last the in-domain part."""
        if not self.is_mixed:
            return self.in_domain
        return [*self.synthetic, *self.out_of_domain, *self.in_domain]

    @property
    def is_mixed(self) -> bool:
        """Return whether any pair is outside the in-domain part."""
        return len(self.in_domain) < len(self)

    @property
    def in_domain_rows(self) -> range:
        """Return the indices in `pairs` of the in-domain part, which always reach to its end."""
        return range(len(self) - len(self.in_domain), len(self))

    def sample(self, size: int, seed: int) -> "TrainingCorpus":
        """Draw at most `size` pairs at random, and drop in-domain pairs only when no others are left to drop.

        The other two parts are drawn from as one, and are the sample's out-of-domain part.
        """
        if size >= len(self):
            return self
        rng = random.Random(seed)
        other_count = max(0, size - len(self.in_domain))
        others = rng.sample([*self.synthetic, *self.out_of_domain], other_count)
        return TrainingCorpus(rng.sample(self.in_domain, size - other_count), others)

    def swap_sides(self) -> "TrainingCorpus":
        """Return the corpus for the opposite direction."""
        parts = (self.in_domain, self.out_of_domain, self.synthetic)
        return TrainingCorpus(*([(target, source) for source, target in part] for part in parts))


def take_words(pairs: Pairs, words: int) -> Pairs:
    """Return as many of the first pairs as it takes to have `words` source words."""
    taken = []
    words_taken = 0
    for source, target in pairs:
        if words_taken >= words:
            break
        taken.append((source, target))
        words_taken += count_words(source)
    return taken


def count_source_words(pairs: Pairs) -> int:
    """Count the words on the source side of all the pairs."""
    return sum(count_words(source) for source, _ in pairs)
