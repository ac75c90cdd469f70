"""Which source words and characters a network has met, and so can be trusted with."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import msgspec

from dragoman.engines.neural.text.symbols import LETTERS, RESERVED
from dragoman.text.truecasing import rank_case_forms

_TIMES_TO_LEARN_A_MARK = 30  # or a letter that stands alone
_NAMES_TO_JUDGE_BY = 30
_SHARE_OF_NAMES_KEPT = 0.2


class KnownWords(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    forms: list[str]  # of a word's forms, the usual one is last
    characters: str
    copies_names: bool  # not if capitals mark all nouns, or if names change their script


def learn_known_words(pairs: Sequence[tuple[str, str]]) -> KnownWords:
    """A word that occurs once, and is copied there, counts as not met: its pair then teaches copying."""
    pairs = list(dict(reversed(pairs)).items())  # A second translation makes no word commoner.
    sources = [source for source, _ in pairs]
    chunks = Counter(chain.from_iterable(map(str.split, sources)))
    opening = Counter(
        chain.from_iterable(source.split()[: None if source.isupper() else 1] for source in sources)
    )
    forms, inside = _count_parts(chunks, LETTERS.findall), _count_parts(chunks - opening, LETTERS.findall)
    counts, characters = _count_parts(forms, lambda form: [form.lower()]), _count_parts(chunks, list)
    lone = (chunk for chunk, count in chunks.items() if count == 1)
    rare = {chunk: [word for word in LETTERS.findall(chunk) if counts[word.lower()] == 1] for chunk in lone}
    names_kept = []
    for source, target in pairs:
        for word in chain.from_iterable(rare[chunk] for chunk in source.split() if chunk in rare):
            if word in target and word in LETTERS.findall(target):
                del forms[word]
            if word.istitle() and inside[word]:
                names_kept.append(word[:4] in target)
    met = {char for char, count in characters.items() if count >= _TIMES_TO_LEARN_A_MARK}
    alphabet = met.union(*forms).difference(RESERVED)
    is_mark = {form: len(form) == 1 and form.lower() != form.upper() for form in forms}
    words = [
        form
        for form in rank_case_forms(forms, inside)
        if not is_mark[form] or counts[form.lower()] >= _TIMES_TO_LEARN_A_MARK
    ]
    return KnownWords(
        words,
        "".join(sorted(alphabet)),
        len(names_kept) < _NAMES_TO_JUDGE_BY or sum(names_kept) >= _SHARE_OF_NAMES_KEPT * len(names_kept),
    )


def _count_parts(wholes: Counter[str], parts_of: Callable[[str], list[str]]) -> Counter[str]:
    parts: Counter[str] = Counter()
    for whole, count in wholes.items():
        for part in parts_of(whole):
            parts[part] += count
    return parts


def merge_known_words(base: KnownWords, added: KnownWords) -> KnownWords:
    """For a network that learns more."""
    forms = list(dict.fromkeys(reversed(base.forms + added.forms)))[::-1]
    return msgspec.structs.replace(
        base, forms=forms, characters="".join(sorted({*base.characters, *added.characters}))
    )
