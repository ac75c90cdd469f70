"""Which source words and characters a network has met, and so can be trusted with."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import msgspec

from dragoman.neural.text.marks import LETTERS, RESERVED

_TIMES_TO_LEARN_A_MARK = 10
_NAMES_TO_JUDGE_BY = 30
_SHARE_OF_NAMES_KEPT = 0.2


class Lexicon(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    forms: list[str]  # of a word's forms, the usual one is last
    characters: str
    copies_names: bool  # not if capitals mark all nouns, or if names change their script


def learn_lexicon(pairs: Sequence[tuple[str, str]]) -> Lexicon:
    """A word that occurs once, and is copied there, counts as not met: its pair then teaches copying."""
    sentences = [LETTERS.findall(source) for source, _ in pairs]
    inside = Counter(chain.from_iterable(words[1:] for words in sentences if not "".join(words).isupper()))
    forms = Counter(chain.from_iterable(sentences))
    counts: Counter[str] = Counter()
    for form, count in forms.items():
        counts[form.lower()] += count
    rare = {form for form in forms if counts[form.lower()] == 1}
    names_kept = []
    for words, (_, target) in zip(sentences, pairs, strict=True):
        for word in rare.intersection(words):
            if word in target and word in LETTERS.findall(target):
                del forms[word]
            if word.istitle() and inside[word]:
                names_kept.append(word[:4] in target)
    characters = Counter("".join(source for source, _ in pairs))
    met = {char for char, count in characters.items() if count >= _TIMES_TO_LEARN_A_MARK}
    return Lexicon(
        sorted(forms, key=lambda form: (inside[form], form.islower(), forms[form], form)),
        "".join(sorted(met.union(*forms).difference(RESERVED))),
        len(names_kept) < _NAMES_TO_JUDGE_BY or sum(names_kept) >= _SHARE_OF_NAMES_KEPT * len(names_kept),
    )


def extend(base: Lexicon, added: Lexicon) -> Lexicon:
    """For a network that learns more."""
    forms = list(dict.fromkeys(reversed(base.forms + added.forms)))[::-1]
    return msgspec.structs.replace(
        base, forms=forms, characters="".join(sorted({*base.characters, *added.characters}))
    )
