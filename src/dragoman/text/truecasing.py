"""Truecasing, which removes the capitals that a word owes to its position, and recasing, which adds them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.script import is_sentence_mark

_VARIABLE_OPENERS = "%{$"
_STEM_LENGTH = 4
_MIN_NAME_LENGTH = 4
_SAMPLE_PAIRS = 5000
_MIN_SENTENCE_WORDS = 3
_MIN_VOCABULARY_WITH_NAMES = 1000


def train_truecaser(sentences: Iterable[Sequence[str]]) -> dict[str, str]:
    """Map each word in lower case to its commonest form inside sentences, where the two differ."""
    inside: Counter[str] = Counter()
    initial: Counter[str] = Counter()
    for tokens in sentences:
        inside.update(tokens)
        for position in _positions_to_truecase(tokens):
            initial[tokens[position]] += 1
    inside.subtract(initial)
    usual_forms = index_by_lower_case(rank_case_forms(inside + initial, inside))

    # A word that only ever opens sentences follows the words with its stem, or else rare words in general.
    # A positive sum of votes is for a capital.
    stem_votes: Counter[str] = Counter()
    rare_word_votes = 0
    for lower, form in usual_forms.items():
        if inside[form] and form.isalpha():
            vote = 1 if form != lower else -1
            stem_votes[lower[:_STEM_LENGTH]] += vote
            if inside[form] == 1:
                rare_word_votes += vote

    truecaser = {}
    for lower, form in usual_forms.items():
        if form == lower:
            continue
        votes = stem_votes[lower[:_STEM_LENGTH]] or rare_word_votes
        if inside[form] or not form.istitle() or votes > 0:
            truecaser[lower] = form
    return truecaser


def rank_case_forms(everywhere: Counter[str], inside: Counter[str]) -> list[str]:
    """Sort word forms by their counts, so that each word's usual form comes after its other forms.

    What matters most is how often a form stood `inside` a sentence, where its position gave it no capital.
    """
    return sorted(everywhere, key=lambda form: (inside[form], form.islower(), everywhere[form], form))


def index_by_lower_case(ranked: Iterable[str]) -> dict[str, str]:
    """Map each word in lower case to its usual form, from the result of `rank_case_forms`."""
    return {form.lower(): form for form in ranked}


def truecase(tokens: Sequence[str], usual_forms: Mapping[str, str] | None) -> list[str]:
    """Give its usual form to each sentence's first word, or to every word of a text in capitals.

    `usual_forms` comes from `train_truecaser`. If it is None, the tokens stay as they are.
    """
    cased = list(tokens)
    if usual_forms is None:
        return cased
    for position in _positions_to_truecase(tokens):
        cased[position] = truecase_token(tokens[position], usual_forms)
    return cased


def truecase_token(token: str, usual_forms: Mapping[str, str]) -> str:
    """Return a token's usual form, which is lower case unless it is listed. Protected text stays as it is."""
    if not token.isalpha() and PROTECTED_TOKEN.fullmatch(token):
        return token
    lower = token.lower()
    return usual_forms.get(lower, lower)


def recase(tokens: Sequence[str], source: Sequence[str]) -> list[str]:
    """Give a translation the capitals that its source has."""
    if is_all_caps(source):
        return [token if token in source else token.upper() for token in tokens]
    source_starts = _find_first_words(source)
    cased = _recase_names(tokens, source, source_starts)
    for position, source_position in zip(_find_first_words(tokens), source_starts, strict=False):
        token = cased[position]
        is_code = not token.isalpha() and token in source
        source_is_lower = source[source_position][0].islower()
        if token.islower() and token[0].isalpha() and not is_code and not source_is_lower:
            cased[position] = capitalise_first(token)
    return cased


def _recase_names(tokens: Sequence[str], source: Sequence[str], source_starts: list[int]) -> list[str]:
    """Capitalise the source's names, which are in lower case if they only opened sentences in training."""
    names = {
        word.lower(): word
        for index, word in enumerate(source)
        if word.istitle() and index not in source_starts
    }
    return [
        names[token] if token in names and len(token) >= _MIN_NAME_LENGTH and token not in source else token
        for token in tokens
    ]


def is_all_caps(tokens: Sequence[str]) -> bool:
    """Tell whether a text is all in capitals. Tags, variables and a single letter such as I do not count."""
    for token in tokens:
        if token[0].islower():
            return False
    text = "".join([token for token in tokens if token[0].isalnum()])
    if not text.isupper():
        return False
    letter_count = sum(map(str.isalpha, text))
    return letter_count > 1 and sum(map(str.isupper, text)) == letter_count


def capitalises_sentences(pairs: Sequence[tuple[str, str]]) -> bool:
    """Tell whether a corpus's translations begin with a capital where their sources allow for one."""
    capitalised = 0
    uncapitalised = 0
    lower_case_sentences = 0  # The source is in lower case too.
    for source, target in pairs[:: 1 + len(pairs) // _SAMPLE_PAIRS]:
        letter = first_letter(target)
        if first_letter(source).islower():
            # A list of words in lower case says nothing about sentences.
            if letter.islower() and len(target.split()) >= _MIN_SENTENCE_WORDS:
                lower_case_sentences += 1
        elif letter.istitle():
            capitalised += 1
        elif letter.islower():
            uncapitalised += 1
    if capitalised or uncapitalised:
        return capitalised >= uncapitalised
    return lower_case_sentences == 0


def has_capitals(words: Collection[str]) -> bool:
    """Tell from a truecased vocabulary whether its text had capitals. A large one would have names."""
    return len(words) < _MIN_VOCABULARY_WITH_NAMES or not all(word == word.lower() for word in words)


def first_letter(text: str) -> str:
    """Return the first letter or digit of a text, or an empty string."""
    return next(filter(str.isalnum, text), "")


def capitalise_first(text: str) -> str:
    """Return a text with its first letter as a capital, unless a digit comes before that."""
    letter = first_letter(text)
    return text.replace(letter, letter.title(), 1)


def _positions_to_truecase(tokens: Sequence[str]) -> Sequence[int]:
    """Return the positions at which a capital says nothing about the word itself."""
    return range(len(tokens)) if is_all_caps(tokens) else _find_first_words(tokens)


def _find_first_words(tokens: Sequence[str]) -> list[int]:
    """Return the position of each sentence's first word. A variable counts as a word."""
    if len(tokens) > 1 and tokens[0][0].isalnum() and not any(map(is_sentence_mark, tokens[:-1])):
        return [0]
    positions = []
    expects_word = True
    for position, token in enumerate(tokens):
        if is_sentence_mark(token):
            expects_word = True
        elif expects_word and (token[0].isalnum() or (token[0] in _VARIABLE_OPENERS and len(token) > 1)):
            positions.append(position)
            expects_word = False
    return positions
