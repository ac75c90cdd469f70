"""Truecasing: undoing the capitals that a word owes to its place, and putting them back."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.script import is_sentence_mark

_VARIABLE_OPENERS = "%{$"
_STEM = 4
_PAIRS_TO_JUDGE_BY = 5000
_SHORTEST_SENTENCE = 3
_WORDS_WITH_A_NAME = 1000


def sentence_starts(tokens: Sequence[str]) -> list[int]:
    """The position of each sentence's first word."""
    if len(tokens) > 1 and tokens[0][0].isalnum() and not any(map(is_sentence_mark, tokens[:-1])):
        return [0]
    starts, expected = [], True
    for position, token in enumerate(tokens):
        if is_sentence_mark(token):
            expected = True
        elif expected and (token[0].isalnum() or (token[0] in _VARIABLE_OPENERS and len(token) > 1)):
            starts.append(position)
            expected = False
    return starts


def is_all_caps(tokens: Sequence[str]) -> bool:
    """Whether all is in capitals. A single letter, such as I, says nothing; nor does a tag or a variable."""
    for token in tokens:
        if token[0].islower():
            return False
    text = "".join([token for token in tokens if token[0].isalnum()])
    return text.isupper() and sum(map(str.isupper, text)) == sum(map(str.isalpha, text)) > 1


def rank_case_forms(everywhere: Counter[str], inside: Counter[str]) -> list[str]:
    """Order the forms of words so that each word's usual one comes last, from how often each was seen.

    What counts first is how often a form stood `inside` a sentence, where its place gave it no capital.
    """
    return sorted(everywhere, key=lambda form: (inside[form], form.islower(), everywhere[form], form))


def index_by_lower_case(ranked: Iterable[str]) -> dict[str, str]:
    """Map each word in lower case to its usual form, from the result of `ranked_forms`."""
    return {form.lower(): form for form in ranked}


def capitalises_sentences(pairs: Sequence[tuple[str, str]]) -> bool:
    """Tell whether a corpus's translations begin with a capital where their sources allow for one."""
    starts: Counter[bool] = Counter()
    lower_case_sentences = 0
    for source, target in pairs[:: 1 + len(pairs) // _PAIRS_TO_JUDGE_BY]:
        first = first_letter(target)
        if not first.islower() and not first.istitle():
            continue
        if not first_letter(source).islower():
            starts[first.istitle()] += 1
        elif first.islower() and len(target.split()) >= _SHORTEST_SENTENCE:
            lower_case_sentences += 1
    # A list of words in lower case says nothing about sentences.
    return starts[True] >= starts[False] if starts else not lower_case_sentences


def has_capitals(words: Collection[str]) -> bool:
    """Tell from a truecased vocabulary whether its text had capitals. A large one would have names."""
    return len(words) < _WORDS_WITH_A_NAME or not all(word == word.lower() for word in words)


def first_letter(text: str) -> str:
    """Return the first letter or digit of a text, or nothing."""
    return next(filter(str.isalnum, text), "")


def capitalise_first(text: str) -> str:
    """Return a text with its first letter as a capital, unless a digit comes before that."""
    letter = first_letter(text)
    return text.replace(letter, letter.title(), 1)


def train_truecaser(sentences: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each word's commonest form inside sentences, by its lower case, where the two differ."""
    inside: Counter[str] = Counter()
    opening: Counter[str] = Counter()
    for tokens in sentences:
        inside.update(tokens)
        for position in range(len(tokens)) if is_all_caps(tokens) else sentence_starts(tokens):
            opening[tokens[position]] += 1
    inside.subtract(opening)
    usual = index_by_lower_case(rank_case_forms(inside + opening, inside))
    # A word that only ever opens sentences goes by words with its stem, or else by rare words in general.
    capitals: Counter[str] = Counter()
    for lower, form in usual.items():
        if inside[form] and form.isalpha():
            vote = 1 if form != lower else -1
            capitals[lower[:_STEM]] += vote
            capitals[""] += vote * (inside[form] == 1)
    return {
        lower: form
        for lower, form in usual.items()
        if lower != form
        and (inside[form] or not form.istitle() or (capitals[lower[:_STEM]] or capitals[""]) > 0)
    }


def truecase_token(token: str, usual_forms: Mapping[str, str]) -> str:
    if not token.isalpha() and PROTECTED_TOKEN.fullmatch(token):
        return token
    lower = token.lower()
    return usual_forms.get(lower, lower)


def truecase(tokens: Sequence[str], usual_forms: Mapping[str, str] | None) -> list[str]:
    cased = list(tokens)
    if usual_forms is None:
        return cased
    for position in range(len(tokens)) if is_all_caps(tokens) else sentence_starts(tokens):
        cased[position] = truecase_token(tokens[position], usual_forms)
    return cased


def recase(tokens: Sequence[str], source: Sequence[str]) -> list[str]:
    """Give a translation the capitals that its source has."""
    if is_all_caps(source):
        return [token if token in source else token.upper() for token in tokens]
    source_starts = sentence_starts(source)
    # A name that training saw only at the start of sentences may have been stored in lower case.
    names = {
        word.lower(): word for at, word in enumerate(source) if word.istitle() and at not in source_starts
    }
    cased = [
        names[token] if token in names and len(token) >= _STEM and token not in source else token
        for token in tokens
    ]
    for position, source_position in zip(sentence_starts(tokens), source_starts, strict=False):
        token = cased[position]
        is_code = not token.isalpha() and token in source
        if token.islower() and not is_code and not source[source_position][0].islower():
            cased[position] = capitalise_first(token) if token[0].isalpha() else token
    return cased
