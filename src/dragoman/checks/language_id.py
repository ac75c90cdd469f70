"""Language identification: telling that a text is in another language than it should be.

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
_SIMILAR_LANGUAGES = [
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

_SAMPLE_SIZE = 200  # At most this many lines of a document, or words of a segment, are looked at.
_MAX_LINE_LENGTH = 1000
_BLOCK_LENGTH = 150
_MIN_LETTERS = 20
_MIN_DOCUMENT_BYTES = 40
_MIN_COMMON_WORDS = 3
_MIN_SENTENCE_WORDS = 5
# These two are shares of a language's common words among all the words of a text.
_USUAL_SHARE = 0.2
_MIN_SHARE = 0.05
_NEARLY_ALL = 0.8
# The detected language must lead by this much in log odds, times the square root of the text's bytes.
_SEGMENT_MARGIN = 2.0
_DOCUMENT_MARGIN = 1.0

_detector_lock = threading.Lock()


@cache
def _load_common_words() -> dict[str, frozenset[str]]:
    table = tomllib.loads(files(__package__).joinpath("data/common_words.toml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in table.items()}


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in _load_common_words().items():
        for word in words:
            languages.setdefault(word, []).append(language)
    return languages


@lru_cache(256)
def common_words(language: str | None) -> frozenset[str]:
    """Return a language's commonest words, or none if they are not known."""
    code = data_code(language)
    if code == "sr":
        return _load_common_words()["sr"] | _load_common_words()["hr"]
    return _load_common_words().get(code, frozenset())


def similar_languages(language: str) -> set[str]:
    """Return a language's code, and the codes of those that can pass for it."""
    code = base_language(language)
    return {code}.union(*(row for row in _SIMILAR_LANGUAGES if code in row))


@lru_cache(256)
def _foreign_letter_pattern(language: str) -> regex.Pattern[str]:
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
    return not _foreign_letter_pattern(language).match("a")


def find_foreign_letters(text: str, language: str) -> list[str]:
    """Return the runs of letters in a text that are not of the language's script."""
    if writes_latin(language) and (text.isascii() or not BEYOND_LATIN.search(text)):
        return []
    return _foreign_letter_pattern(language).findall(text)


def _classify(text: str) -> str:
    with _detector_lock:
        import py3langid

        return str(py3langid.classify(text)[0])


def _detect_other_language(text: str, expected: Collection[str], margin: float) -> str | None:
    """Return the text's language, if that is far likelier than each expected one."""
    if _classify(text) in expected:
        return None
    import py3langid

    ranks: list[tuple[str, float]] = py3langid.rank(text)
    language, best_score = ranks[0]
    expected_score = next((score for code, score in ranks if code in expected), None)
    required_lead = margin * math.sqrt(len(text.encode(errors="replace")))
    if expected_score is None or best_score - expected_score <= required_lead:
        return None
    return language


def _count_common_words(words: Collection[str]) -> Counter[str]:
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
        self._language = language
        self._own_words = common_words(language)
        self._foreign_words = (
            frozenset(word for word in _languages_by_word() if len(word) > 1) - self._own_words
        )

    def detect_foreign(self, text: AnalysedText, ignored: Set[str] = frozenset()) -> str | None:
        """Return the other language that a text is in, or None.

        The `ignored` words, such as those that its source has too, are no evidence.
        """
        if not self._language or len(text.lowered) < _MIN_SENTENCE_WORDS:
            return None
        has_foreign_words = len(self._foreign_words & text.vocabulary) >= _MIN_COMMON_WORDS - 1
        if not has_foreign_words and not find_foreign_letters(text.text, self._language):
            return None
        return self._confirm_foreign([word for word in text.lowered if word not in ignored], self._language)

    def _confirm_foreign(self, words: list[str], language: str) -> str | None:
        if len(words) < _MIN_SENTENCE_WORDS:
            return None
        expected = similar_languages(language)
        candidates = self._find_candidates(set(words)) - expected
        if not candidates and not _is_in_another_script(words, language):
            return None
        detected = _detect_other_language(_join_words(words[:_SAMPLE_SIZE]), expected, _SEGMENT_MARGIN)
        if not detected or detected == _NO_LANGUAGE:
            return None
        is_sure = candidates & similar_languages(detected) or _is_confirmed_by_words(
            detected, words, language
        )
        return _usual_code(detected) if is_sure else None

    def _find_candidates(self, words: set[str]) -> set[str]:
        """Return the languages that have far more of their common words here than the expected one."""
        own_count = sum(1 if len(word) > 1 else 0.5 for word in self._own_words & words)
        threshold = max(_MIN_COMMON_WORDS, 2 * own_count + 1, _MIN_SHARE * min(len(words), _SAMPLE_SIZE))
        return {language for language, count in _count_common_words(words).items() if count >= threshold}


def _usual_code(detected: str) -> str:
    # Croatian, which has far more documents, often passes for Bosnian.
    return "hr" if detected == "bs" else detected


def _join_words(words: Sequence[str]) -> str:
    """Join words, but not the single characters that count as words in scripts without spaces."""
    return regex.sub(r"(?<=[^\0-\u0dff]\p{M}*) (?=[^\0-\u0dff]\p{M}*(?: |$))", "", " ".join(words))


def _sample_lines(texts: Sequence[str]) -> list[AnalysedText]:
    """Choose lines from all over a document, leaving out those that look like code or names."""
    lines = list(dict.fromkeys(line for text in texts for line in text.splitlines() if line.strip()))
    sample = (AnalysedText(line[:_MAX_LINE_LENGTH]) for line in lines[:: len(lines) // _SAMPLE_SIZE + 1])
    return [line for line in sample if not _is_name(line.words) and len(_CODE_SIGNS.findall(line.text)) < 2]


def _is_name(words: Sequence[str]) -> bool:
    """Tell whether there are no more words than a name has, such as `Jean de la Fontaine`."""
    return not words or (len(words) < _MIN_SENTENCE_WORDS and words[0].istitle() and words[-1].istitle())


def _join_into_blocks(sample: Sequence[AnalysedText]) -> Iterator[str]:
    """Join short lines, of which the detector could say little."""
    block = ""
    for line in sample:
        block += f"{_join_words(line.lowered)} "
        if len(block) >= _BLOCK_LENGTH:
            yield block
            block = ""
    if len(block) >= _MIN_LETTERS:
        yield block


def detect_wrong_language(texts: Sequence[str], language: str) -> str | None:
    """Return the language that nearly all of the texts clearly are in, if it is not the given one."""
    sample = _sample_lines(texts)
    words = [word for line in sample for word in line.lowered]
    if len("".join(words).encode(errors="replace")) < _MIN_DOCUMENT_BYTES:
        return None
    if not _is_suspect(sample, words, language):
        return None
    votes: Counter[str | None] = Counter()
    for block in _join_into_blocks(sample):
        votes[_detect_other_language(block, similar_languages(language), _DOCUMENT_MARGIN)] += len(block)
    detected = max(votes, key=votes.__getitem__, default=None)
    if not detected or detected == _NO_LANGUAGE:
        return None
    if sum(votes[code] for code in similar_languages(detected)) < _NEARLY_ALL * votes.total():
        return None
    return _usual_code(detected) if _is_confirmed_by_words(detected, words, language) else None


def _is_confirmed_by_words(detected: str, words: Sequence[str], language: str) -> bool:
    """Tell whether the words agree with the detector, which gives even a list of names some language."""
    known = common_words(detected)
    if len(known.intersection(words)) >= _MIN_COMMON_WORDS:
        return True
    if _is_in_another_script(words, language):
        # Any language may be typed in Latin letters.
        return _is_in_another_script(words, "en")
    return not known


def _is_suspect(sample: Sequence[AnalysedText], words: Sequence[str], language: str) -> bool:
    if _is_in_another_script(words, language):
        return True
    if base_language(language) == "ja":
        return len(words) > _BLOCK_LENGTH and not _KANA.search("".join(words))
    own_words = common_words(language)
    own_count = sum(len(word) > 1 and word in own_words for word in words)
    expected = similar_languages(language)
    foreign_counts = [count for code, count in _count_common_words(words).items() if code not in expected]
    min_share = _MIN_SHARE if own_words else _USUAL_SHARE
    if max(foreign_counts, default=0) > max(1.2 * own_count, min_share * len(words)):
        return True
    # Whole sentences without the language's common words may be in one whose words are not listed.
    return bool(own_words) and own_count < _MIN_SHARE * len(words) and _is_mostly_sentences(sample)


def _is_mostly_sentences(sample: Sequence[AnalysedText]) -> bool:
    sentences = [line for line in sample if sum(map(str.islower, line.words)) >= _MIN_SENTENCE_WORDS]
    return 2 * len(sentences) > len(sample)


def guess_language(texts: Sequence[str]) -> str | None:
    """Name the language of texts that came without one, by their script or common words, if those tell."""
    words = [word for line in _sample_lines(texts) for word in line.lowered]
    letters = "".join(words)
    if 2 * sum(map(len, find_foreign_letters(letters, "en"))) > len(letters):
        for language, script in _SCRIPTS_OF_ONE_LANGUAGE:
            if sum(map(len, regex.findall(f"[{script}]+", letters))) > _USUAL_SHARE * len(letters):
                return language
    ranked = [*_count_common_words(words).most_common(2), ("", 0), ("", 0)]
    language, count = ranked[0]
    _, second_count = ranked[1]
    is_clear = count > second_count and count >= max(_MIN_COMMON_WORDS, _MIN_SHARE * len(words))
    if not is_clear:
        return None
    # The commonest words of a language that is not listed match few of a listed one's.
    variety = len(common_words(language).intersection(words)) / len(common_words(language))
    return language if variety >= min(0.6, len(words) / 1000) else None


class LanguageFilter:
    """Finds a corpus's lines in other languages. It trusts the detector only if a sample confirms it."""

    def __init__(self, language: str, lines: Sequence[str]) -> None:
        long_lines = [text for text in lines if sum(map(str.isalpha, text)) >= _MIN_LETTERS]
        votes = Counter(_classify(text) for text in long_lines[:: len(long_lines) // _SAMPLE_SIZE + 1])
        self.detected_language = max(sorted(votes), key=votes.__getitem__, default=None)
        # Croatian often passes for Bosnian, and a small language for its neighbour.
        self._accepted = {code for code, count in votes.items() if count > _USUAL_SHARE * votes.total()}
        self._is_trusted = base_language(language) in self._accepted

    def is_foreign(self, text: str, other_side: str) -> bool:
        """Tell whether a line is in another language. Names and code that both sides have say nothing."""
        shared = set(other_side.split())
        unshared = " ".join(word for word in text.split() if word not in shared)
        if not self._is_trusted or sum(map(str.isalpha, unshared)) < _MIN_LETTERS:
            return False
        return _detect_other_language(unshared, self._accepted, _SEGMENT_MARGIN) is not None
