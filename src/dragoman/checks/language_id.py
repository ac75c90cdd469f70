"""Telling that a text is in another language than it should be.

The detector takes a second to load. So common words and scripts are looked at first, and it is only asked to
confirm a suspicion that they raise.
"""

import math
import re
import threading
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence, Set
from functools import cache, lru_cache
from importlib.resources import files

import regex
from langcodes import Language

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import data_code
from dragoman.text.languages import base_language
from dragoman.text.script import HAN, KANA

# The detector cannot be trusted to tell the languages of a row apart.
_NEIGHBOURS = [
    {"hr", "bs", "sr", "cnr", "sh"},
    {"no", "nb", "nn", "da"},
    {"id", "ms", "jv", "ace"},
    {"es", "gl", "an", "ast", "ext"},
    {"pt", "gl"},
    {"ca", "oc"},
    {"nl", "af"},
    {"en", "pcm", "sco"},
    {"zh", "yue", "wuu"},
    {"ar", "ary", "arz"},
    {"he", "hbo"},
    {"el", "grc"},
    {"lv", "ltg"},
    {"tl", "fil", "bcl"},
    {"tr", "crh"},
    {"zu", "xh"},
]
_SCRIPTS = {
    "Jpan": ["Han", "Hiragana", "Katakana"],
    "Kore": ["Hangul", "Han"],
    "Hans": ["Han"],
    "Hant": ["Han"],
}
_TWO_ALPHABETS = ("sr", "bs", "cnr", "uz", "kk")
_SCRIPTS_OF_ONE_LANGUAGE = [("ja", KANA), ("ko", r"\p{Hangul}"), ("zh", HAN), ("th", r"\p{Thai}")]
BEYOND_LATIN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2c00-\ufffb\U00010000-\U0003ffff]")
_NO_LANGUAGE = "zxx"
_KANA = regex.compile(f"[{KANA}]")
_CODE_SIGNS = regex.compile(r"[={}\[\]<>|\\_]|\w\(")

_SAMPLE, _LONGEST_SAMPLED, _BLOCK = 200, 1000, 150
_FEWEST_LETTERS = 20
_FEWEST_IN_A_DOCUMENT = 40  # letters
_FEWEST_COMMON_WORDS = 3
_WORDS_IN_A_SENTENCE = 5
_USUAL_SHARE, _LEAST_SHARE = 0.2, 0.05  # of common words among all words
_NEARLY_ALL = 0.8
_MARGIN = 2.0  # in log odds, for the root of each byte
_DOCUMENT_MARGIN = 1.0

_loading = threading.Lock()


@cache
def _common_words() -> dict[str, frozenset[str]]:
    table = tomllib.loads(files(__package__).joinpath("data/common_words.toml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in table.items()}


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in _common_words().items():
        for word in words:
            languages.setdefault(word, []).append(language)
    return languages


@lru_cache(256)
def common_words(language: str | None) -> frozenset[str]:
    """Return a language's commonest words, or none if they are not known."""
    code = data_code(language)
    if code == "sr":
        return _common_words()["sr"] | _common_words()["hr"]
    return _common_words().get(code, frozenset())


def similar_languages(language: str) -> set[str]:
    """Return a language's code, and the codes of those that can pass for it."""
    code = base_language(language)
    return {code}.union(*(row for row in _NEIGHBOURS if code in row))


@lru_cache(256)
def _foreign_letters(language: str) -> regex.Pattern[str]:
    """Return a pattern for a run of letters of other scripts than the language's own."""
    script = Language.get(language).maximize().script or "Latn"
    scripts = (
        ["Latn", "Cyrl"] if base_language(language) in _TWO_ALPHABETS else _SCRIPTS.get(script, [script])
    )
    own = "".join(rf"\p{{Script={name}}}" for name in scripts)
    try:
        return regex.compile(rf"[\p{{L}}--[{own}\p{{Common}}]][[\p{{L}}\p{{M}}]--[{own}]]*", regex.V1)
    except regex.error:  # Unicode does not have this script, so nothing can be said.
        return regex.compile("(?!)")


@lru_cache(256)
def writes_latin(language: str) -> bool:
    """Tell whether a language is written in Latin letters."""
    return not _foreign_letters(language).match("a")


def find_foreign_letters(text: str, language: str) -> list[str]:
    """Return the runs of letters in a text that are not of the language's script."""
    if writes_latin(language) and (text.isascii() or not BEYOND_LATIN.search(text)):
        return []
    return _foreign_letters(language).findall(text)


def _likeliest(text: str) -> str:
    with _loading:
        import py3langid

        return str(py3langid.classify(text)[0])


def _detected(text: str, own: Collection[str], margin: float) -> str | None:
    """Return the text's language, if that is far likelier than each of `own`."""
    if _likeliest(text) in own:
        return None
    import py3langid

    ranks: list[tuple[str, float]] = py3langid.rank(text)
    language, best = ranks[0]
    expected = next((score for code, score in ranks if code in own), None)
    if expected is None or best - expected <= margin * math.sqrt(len(text.encode(errors="replace"))):
        return None
    return language


def _common_word_counts(words: Collection[str]) -> Counter[str]:
    languages = _languages_by_word()
    # Single letters are as often variables or initials.
    return Counter(language for word in words if len(word) > 1 for language in languages.get(word, ()))


def _is_in_another_script(words: Sequence[str], language: str) -> bool:
    letters = "".join(words)
    foreign = sum(map(len, find_foreign_letters(letters, language)))
    return foreign > _NEARLY_ALL * len(letters)


class SegmentLanguageCheck:
    """Tells when one segment clearly is in another language than the expected one."""

    def __init__(self, language: str | None) -> None:
        self._language, self._own_words = language, common_words(language)
        self._rival_words = (
            frozenset(word for word in _languages_by_word() if len(word) > 1) - self._own_words
        )

    def detect_foreign(self, text: AnalysedText, ignored: Set[str] = frozenset()) -> str | None:
        """Return that language. The `ignored` words, such as those that its source has too, say nothing."""
        if not self._language or len(text.lowered) < _WORDS_IN_A_SENTENCE:
            return None
        has_rival_words = len(self._rival_words & text.vocabulary) >= _FEWEST_COMMON_WORDS - 1
        if not has_rival_words and not find_foreign_letters(text.text, self._language):
            return None
        words = [word for word in text.lowered if word not in ignored]
        rivals = self._rivals(set(words)) - similar_languages(self._language)
        if len(words) < _WORDS_IN_A_SENTENCE or not (rivals or _is_in_another_script(words, self._language)):
            return None
        detected = _detected(_joined(words[:_SAMPLE]), similar_languages(self._language), _MARGIN)
        if not detected or detected == _NO_LANGUAGE:
            return None
        is_sure = rivals & similar_languages(detected) or _is_borne_out(detected, words, self._language)
        return _usual_name(detected) if is_sure else None

    def _rivals(self, words: set[str]) -> set[str]:
        """Return the languages that have far more of their common words here than the expected one."""
        own = sum(1 if len(word) > 1 else 0.5 for word in self._own_words & words)
        least = max(_FEWEST_COMMON_WORDS, 2 * own + 1, _LEAST_SHARE * min(len(words), _SAMPLE))
        return {language for language, count in _common_word_counts(words).items() if count >= least}


def _usual_name(detected: str) -> str:
    # Croatian, which has far more documents, often passes for Bosnian.
    return "hr" if detected == "bs" else detected


def _joined(words: Sequence[str]) -> str:
    """Join words, but not the single characters that count as words in scripts without spaces."""
    return regex.sub(r"(?<=[^\0-\u0dff]\p{M}*) (?=[^\0-\u0dff]\p{M}*(?: |$))", "", " ".join(words))


def _sample(texts: Sequence[str]) -> list[AnalysedText]:
    """Choose lines from all over a document, leaving out those that look like code or names."""
    lines = list(dict.fromkeys(line for text in texts for line in text.splitlines() if line.strip()))
    sample = (AnalysedText(line[:_LONGEST_SAMPLED]) for line in lines[:: len(lines) // _SAMPLE + 1])
    return [line for line in sample if not _is_name(line.words) and len(_CODE_SIGNS.findall(line.text)) < 2]


def _is_name(words: Sequence[str]) -> bool:
    """Tell whether there are no more words than a name has, such as `Jean de la Fontaine`."""
    return not words or (len(words) < _WORDS_IN_A_SENTENCE and words[0].istitle() and words[-1].istitle())


def _blocks(sample: Sequence[AnalysedText]) -> Iterator[str]:
    """Join short lines, of which the detector could say little."""
    block = ""
    for line in sample:
        block += f"{_joined(line.lowered)} "
        if len(block) >= _BLOCK:
            yield block
            block = ""
    if len(block) >= _FEWEST_LETTERS:
        yield block


def detect_wrong_language(texts: Sequence[str], language: str) -> str | None:
    """Return the language that nearly all of the texts clearly are in, if it is not the given one."""
    sample = _sample(texts)
    words = [word for line in sample for word in line.lowered]
    if len("".join(words).encode(errors="replace")) < _FEWEST_IN_A_DOCUMENT:
        return None
    if not _is_suspect(sample, words, language):
        return None
    votes: Counter[str | None] = Counter()
    for block in _blocks(sample):
        votes[_detected(block, similar_languages(language), _DOCUMENT_MARGIN)] += len(block)
    detected = max(votes, key=votes.__getitem__, default=None)
    if not detected or detected == _NO_LANGUAGE:
        return None
    if sum(votes[code] for code in similar_languages(detected)) < _NEARLY_ALL * votes.total():
        return None
    return _usual_name(detected) if _is_borne_out(detected, words, language) else None


def _is_borne_out(detected: str, words: Sequence[str], language: str) -> bool:
    """Tell whether the words agree with the detector, which gives even a list of names some language."""
    known = common_words(detected)
    if len(known.intersection(words)) >= _FEWEST_COMMON_WORDS:
        return True
    if _is_in_another_script(words, language):
        # Any language may be typed in Latin letters.
        return _is_in_another_script(words, "en")
    return not known


def _is_suspect(sample: Sequence[AnalysedText], words: Sequence[str], language: str) -> bool:
    if _is_in_another_script(words, language):
        return True
    if base_language(language) == "ja":
        return len(words) > _BLOCK and not _KANA.search("".join(words))
    own_words = common_words(language)
    own = sum(len(word) > 1 and word in own_words for word in words)
    counts = _common_word_counts(words)
    rival = max(
        (count for code, count in counts.items() if code not in similar_languages(language)), default=0
    )
    if rival > max(1.2 * own, (_LEAST_SHARE if own_words else _USUAL_SHARE) * len(words)):
        return True
    # Whole sentences without the language's common words may be in one whose words are not listed.
    sentences = [line for line in sample if sum(map(str.islower, line.words)) >= _WORDS_IN_A_SENTENCE]
    return bool(own_words) and own < _LEAST_SHARE * len(words) and 2 * len(sentences) > len(sample)


def guess_language(texts: Sequence[str]) -> str | None:
    """Name the language of texts that came without one, by their script or common words, if those tell."""
    words = [word for line in _sample(texts) for word in line.lowered]
    letters = "".join(words)
    if 2 * sum(map(len, find_foreign_letters(letters, "en"))) > len(letters):
        for language, script in _SCRIPTS_OF_ONE_LANGUAGE:
            if sum(map(len, regex.findall(f"[{script}]+", letters))) > _USUAL_SHARE * len(letters):
                return language
    ranked = [*_common_word_counts(words).most_common(2), ("", 0), ("", 0)]
    (language, count), (_, second_count) = ranked[:2]
    is_clear = count > second_count and count >= max(_FEWEST_COMMON_WORDS, _LEAST_SHARE * len(words))
    if not is_clear:
        return None
    # The commonest words of a language that is not listed match few of a listed one's.
    variety = len(common_words(language).intersection(words)) / len(common_words(language))
    return language if variety >= min(0.6, len(words) / 1000) else None


class LanguageFilter:
    """Finds a corpus's lines in other languages. It trusts the detector only where a sample bears it out."""

    def __init__(self, language: str, lines: Sequence[str]) -> None:
        long = [text for text in lines if sum(map(str.isalpha, text)) >= _FEWEST_LETTERS]
        votes = Counter(_likeliest(text) for text in long[:: len(long) // _SAMPLE + 1])
        self.detected_language = max(sorted(votes), key=votes.__getitem__, default=None)
        # Croatian often passes for Bosnian, and a small language for its neighbour.
        self._own = {code for code, count in votes.items() if count > _USUAL_SHARE * votes.total()}
        self._is_trusted = base_language(language) in self._own

    def is_foreign(self, text: str, other_side: str) -> bool:
        """Tell whether a line is in another language. Names and code that both sides have say nothing."""
        shared = set(other_side.split())
        own = " ".join(word for word in text.split() if word not in shared)
        if not self._is_trusted or sum(map(str.isalpha, own)) < _FEWEST_LETTERS:
            return False
        return _detected(own, self._own, _MARGIN) is not None
