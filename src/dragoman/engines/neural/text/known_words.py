"""The source words and characters that a network saw in training, and so can be trusted with."""

from collections import Counter
from collections.abc import Callable, Sequence

import msgspec

from dragoman.engines.neural.text.symbols import LETTERS, RESERVED
from dragoman.text.truecasing import rank_case_forms

_MIN_SYMBOL_COUNT = 30  # A symbol, or a letter that stands alone, is known once it has occurred this often.
_MIN_NAMES_TO_JUDGE = 30
_MIN_SHARE_OF_NAMES_COPIED = 0.2


class KnownWords(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of lexicon.json."""

    forms: list[str]  # Of a word's forms in different letter case, the usual one is last.
    characters: str
    copies_names: bool  # It is false if capitals mark all nouns, or if names change their script.


def learn_known_words(pairs: Sequence[tuple[str, str]]) -> KnownWords:
    """Collect the source side's words and characters.

    A word that occurs once, and is copied there, counts as unknown, so that its pair teaches copying.
    """
    pairs = list(dict(reversed(pairs)).items())  # A second translation makes no word commoner.
    # A chunk is the text between two spaces. Counting chunks first spares most of the regex work.
    chunk_counts: Counter[str] = Counter()
    initial_chunk_counts: Counter[str] = Counter()  # The capitals in these say nothing about a word.
    for source, _ in pairs:
        chunks = source.split()
        chunk_counts.update(chunks)
        initial_chunk_counts.update(chunks if source.isupper() else chunks[:1])
    form_counts = _count_parts(chunk_counts, LETTERS.findall)
    mid_sentence_counts = _count_parts(chunk_counts - initial_chunk_counts, LETTERS.findall)
    word_counts = _count_parts(form_counts, lambda form: [form.lower()])

    name_is_copied = []
    for word, target in _singletons(pairs, chunk_counts, word_counts):
        if word in target and word in LETTERS.findall(target):
            del form_counts[word]
        if word.istitle() and mid_sentence_counts[word]:
            name_is_copied.append(word[:4] in target)
    n_names = len(name_is_copied)
    copies_names = (
        n_names < _MIN_NAMES_TO_JUDGE or sum(name_is_copied) >= _MIN_SHARE_OF_NAMES_COPIED * n_names
    )

    forms = [
        form
        for form in rank_case_forms(form_counts, mid_sentence_counts)
        if not _is_single_letter(form) or word_counts[form.lower()] >= _MIN_SYMBOL_COUNT
    ]
    return KnownWords(forms, _known_characters(chunk_counts, form_counts), copies_names)


def _singletons(
    pairs: Sequence[tuple[str, str]], chunk_counts: Counter[str], word_counts: Counter[str]
) -> list[tuple[str, str]]:
    """Return each source word that occurs only once, with the translation of its sentence."""
    singletons = []
    for source, target in pairs:
        for chunk in source.split():
            if chunk_counts[chunk] == 1:
                words = LETTERS.findall(chunk)
                singletons += [(word, target) for word in words if word_counts[word.lower()] == 1]
    return singletons


def _known_characters(chunk_counts: Counter[str], form_counts: Counter[str]) -> str:
    character_counts = _count_parts(chunk_counts, list)
    frequent = {character for character, count in character_counts.items() if count >= _MIN_SYMBOL_COUNT}
    return "".join(sorted(frequent.union(*form_counts).difference(RESERVED)))


def _is_single_letter(form: str) -> bool:
    return len(form) == 1 and form.lower() != form.upper()


def _count_parts(counts: Counter[str], split: Callable[[str], list[str]]) -> Counter[str]:
    part_counts: Counter[str] = Counter()
    for whole, count in counts.items():
        for part in split(whole):
            part_counts[part] += count
    return part_counts


def merge_known_words(base: KnownWords, added: KnownWords) -> KnownWords:
    """Add the words of a fine-tuning corpus, whose usual letter case then takes precedence."""
    last_first = dict.fromkeys(reversed(base.forms + added.forms))
    characters = "".join(sorted({*base.characters, *added.characters}))
    return KnownWords(list(reversed(last_first)), characters, base.copies_names)
