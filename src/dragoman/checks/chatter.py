"""The check for remarks that a chat model makes before or after its translation.

"Here it is:" may be the translation too. So words are suspected only where the source cannot account for
them, and are certain only if they are wholly a known remark as well.
"""

import re
from functools import cached_property
from typing import NamedTuple

import regex

from dragoman.checks.base import AnalysedText, Finding, excerpt, lower_keeping_offsets
from dragoman.checks.language_data import compile_word_list, data_code, load_language_data
from dragoman.checks.length import weighted_length
from dragoman.text.numbers import locale_of
from dragoman.text.script import SENTENCE_MARKS, count_words

# These stems are found in other words too, so they give reason for no more than a suspicion.
TRANSLATING = (
    "translat|übersetz|tradu[cziçt]|vertal|vertaa|översätt|overs[æe]t|käänn|käänt|tõl[kg]|tłumacz|przekład"
    "|p[řr]ekl|p[řr]elož|pr[ij]*ev[oea]d|preves|prevaj|fordít|çevir|перев[оеё]|перекла|превод|μετ[άα]φρ"
    "|訳|翻译|翻譯|译文|번역|terjemah"
)
_TRANSLATING = re.compile(TRANSLATING)
# A colon, the end of a sentence or a line break, with more text after it.
_BREAK = regex.compile(rf"(?:[:…{SENTENCE_MARKS}][*\"”»)]{{0,3}}\s|[：。！？]|\n)\s*+(?=\S)")
_MAY_HAVE_BREAK = re.compile(r"[^\w\s,]\s|[：。！？].|\n| \(")
_ASIDE = re.compile(r" (?=\([^()]*\)\W*$)")
_WRAPPER = re.compile(r"""```|\{\s*["']\w|\[\s*"|<(?:translation|output|answer|result)>|> """)
_LABEL = re.compile(r"(?:output|answer|result|response):")
_ANNOUNCEMENT = re.compile(r'[^.!?]{0,40}\btranslat(?:es (?:to|as) "|ion (?:of "|is "|[-–—] ))')
_CLOSING = re.compile(
    r"(?:(?:(?:please |just |feel free to )?(?:let me know|ask) if (?:you(?: need|'d like| would like| have)"
    r"|there(?:'s| is)) (?:any(?:thing)? )?(?:else|more|other|further)"
    r"(?: (?:help|assistance|questions|translations?|translated|i can help(?: you)? with))?"
    r"|(?:i )?hope (?:this|that|it) helps"
    r"|is there anything else (?:i can help(?: you)? with|you(?: need|'d like| would like)(?: translated)?)"
    r")[.!?]*\s*)+"
)
_NOTE = re.compile(r"[(*]*(?:translator's )?note\**:(?=.*\b(?:the|is|this|you|i)\b).*")
_PUNCTUATION = re.compile(r"(?:[\s,.!:'*#…¡–—、。，：！-]|\(\s*\))*")
_MAX_REMARK_LENGTH = 400
_MAX_REMARK_SENTENCES = 4
_MIN_REST_RATIO = 0.6  # Without its remark, a reply must have this share of the usual length.
_MIN_STEM_LENGTH = 4


class Remark(NamedTuple):
    """The span of a reply in which a chat model talks to its user."""

    start: int
    end: int
    is_certain: bool  # A certain remark cannot be a part of the translation.


class _RemarkVocabulary:
    """The words of which remarks are made in one language. It reads lower-case text."""

    def __init__(self, language: str | None, source: str | None, target: str | None) -> None:
        data = load_language_data(language)
        self._language = language
        self._source = source
        self._target = target
        self._unspaced = data.unspaced
        self._words = data.remarks
        self.is_known = bool(self._words.offer)

    def _language_name_words(self, language: str | None) -> str:
        """Return a word list for the name of a language, in any inflected form."""
        locale = locale_of(self._language)
        if not locale or not language:
            return ""
        name = lower_keeping_offsets(locale.languages.get(data_code(language), ""))
        words = re.findall(r"\w+", name)
        if self._unspaced or data_code(self._language) == "en":
            return " ".join(words)
        return " ".join(rf"{word[: max(_MIN_STEM_LENGTH, len(word) - 2)]}\w{{2,4}}" for word in words)

    @cached_property
    def _patterns_by_kind(self) -> dict[str, regex.Pattern[str]]:
        words = self._words
        lists = {
            "assent": words.assent,
            "offer": words.offer,
            "translation": words.translation,
            "language": self._language_name_words(self._target),
        }
        return {kind: compile_word_list(word_list, self._unspaced) for kind, word_list in lists.items()}

    def find_kinds(self, text: str) -> set[str]:
        """Return the kinds of an opening remark's words that a text has."""
        kinds = {kind for kind, pattern in self._patterns_by_kind.items() if pattern.search(text)}
        return kinds | {"translation"} if _TRANSLATING.search(text) else kinds

    def has_only_known_words(self, text: str) -> bool:
        """Tell whether a text says nothing but what opening remarks do."""
        fillers = compile_word_list(
            f"{self._words.fillers} {self._language_name_words(self._source)}", self._unspaced
        )
        for pattern in (*self._patterns_by_kind.values(), fillers):
            text = pattern.sub(" ", text)
        return bool(_PUNCTUATION.fullmatch(text))

    def has_closing_word(self, text: str) -> bool:
        """Tell whether a text has a word of a closing remark."""
        return bool(compile_word_list(self._words.closing, self._unspaced).search(text))


class RemarkCheck:
    """Finds a chat model's remarks, in English or in the target language.

    `ratio` is the usual length of a translation divided by its source's.
    """

    def __init__(self, source: str | None, target: str | None, ratio: float) -> None:
        self._source = _RemarkVocabulary(source, source, target)
        self._target = _RemarkVocabulary(target or "en", source, target)
        self._english = _RemarkVocabulary("en", source, target)
        self._is_english_foreign = target is not None and data_code(target) != "en"
        self._ratio = ratio

    def check(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Report words that a chat model seems to have put around its translation."""
        reply = translation.typed
        if _starts_with_wrapper(source, translation):
            return _remark_finding(reply)
        remark = self.find_remark(source, reply)
        return _remark_finding(reply[remark.start : remark.end]) if remark else None

    def find_remark(self, source: AnalysedText, reply: str) -> Remark | None:
        """Find a remark at either end of a reply, whose line breaks count as evidence."""
        if not _MAY_HAVE_BREAK.search(reply):
            return None
        reply = lower_keeping_offsets(reply).replace("’", "'")
        breaks = [match.end() for match in _BREAK.finditer(reply)]
        adds_break = len(breaks) > len(_BREAK.findall(source.typed))
        opening = self._find_opening(source, reply, breaks[:_MAX_REMARK_SENTENCES], adds_break)
        if opening and opening.is_certain:
            return opening
        return self._find_closing(source, reply, breaks[-_MAX_REMARK_SENTENCES:], adds_break) or opening

    def _find_opening(
        self, source: AnalysedText, reply: str, ends: list[int], adds_break: bool
    ) -> Remark | None:
        suspected = None
        for end in ends:
            if end > _MAX_REMARK_LENGTH:
                break
            head = reply[:end]
            is_label = head.rstrip("* \n").endswith((":", "："))
            adds_separator = _count_colons(reply) > _count_colons(source.typed) if is_label else adds_break
            is_set_off = _ends_line(head) or adds_separator
            if self._is_english_opening(source, head, is_set_off):
                return Remark(0, end, is_certain=True)
            remark = self._find_target_opening(source, reply, end, is_label) if is_set_off else None
            if remark and remark.is_certain:
                return remark
            suspected = remark or suspected
            if is_label:
                break
        return suspected

    def _is_english_opening(self, source: AnalysedText, head: str, is_set_off: bool) -> bool:
        """Tell whether a reply opens with a known remark in English, but should be in another language."""
        if not self._is_english_foreign or not head.isascii() or not self._english.find_kinds(head):
            return False
        words = AnalysedText(head).vocabulary
        if words <= source.vocabulary or (len(words) == 1 and not is_set_off):
            return False
        return self._english.has_only_known_words(head)

    def _find_target_opening(
        self, source: AnalysedText, reply: str, end: int, is_label: bool
    ) -> Remark | None:
        """Judge the start of a reply by the kinds of a remark's words that it has, and its source has not."""
        head = reply[:end]
        rest = reply[end:]
        kinds = self._target.find_kinds(head)
        if self._is_english_foreign:
            kinds |= self._english.find_kinds(head) - {"language"}
        added = kinds - self._source.find_kinds(source.folded) if kinds else set()
        if not added:
            return None
        if not self._target.has_only_known_words(head):
            is_suspect = is_label or "translation" in added or len(added) > 1
            if is_suspect and self._fits_better(source, rest, reply):
                return Remark(0, end, is_certain=False)
            return None
        is_striking = is_label or _names_the_task(kinds) or "!" in head or len(added) > 1
        if not is_striking and not self._fits_better(source, rest, reply):
            return None
        return Remark(0, end, added == kinds and self._is_certain_opening(source, head, rest, kinds))

    def _is_certain_opening(self, source: AnalysedText, head: str, rest: str, kinds: set[str]) -> bool:
        if _ends_line(head):
            is_unambiguous = _names_the_task(kinds) or len(kinds) > 1
        else:
            # A word or two may mean something else: the Russian for a translation is also a bank transfer.
            is_unambiguous = _names_the_task(kinds) and len(kinds) > 1 and count_words(head.strip()) > 2
        return is_unambiguous and self._source.is_known and self._is_long_enough(source, rest)

    def _find_closing(
        self, source: AnalysedText, reply: str, starts: list[int], adds_break: bool
    ) -> Remark | None:
        aside = _ASIDE.search(reply) if "(" not in source.typed and "（" not in source.typed else None
        if not adds_break:
            starts = [start for start in starts if _CLOSING.fullmatch(reply, start)]
        if aside:
            starts = [*starts, aside.end()]
        suspected = None
        for start in starts:
            rest = reply[:start]
            tail = reply[start:]
            if len(tail) > _MAX_REMARK_LENGTH or tail[:10] in source.folded:
                continue
            if self._is_certain_closing(source, rest, tail):
                return Remark(start, len(reply), is_certain=True)
            if self._may_be_closing(source, rest, tail):
                suspected = Remark(start, len(reply), is_certain=False)
        return suspected

    def _is_certain_closing(self, source: AnalysedText, rest: str, tail: str) -> bool:
        if self._is_english_foreign:
            is_known = _CLOSING.fullmatch(tail) or (_ends_line(rest) and _NOTE.fullmatch(tail))
            return bool(is_known) and self._is_long_enough(source, rest)
        if not (_ends_line(rest) and _CLOSING.fullmatch(tail) and self._source.is_known):
            return False
        return not self._source.has_closing_word(source.folded) and self._fits_better(
            source, rest, rest + tail
        )

    def _may_be_closing(self, source: AnalysedText, rest: str, tail: str) -> bool:
        if _TRANSLATING.search(tail) and not _TRANSLATING.search(source.folded):
            return self._fits_better(source, rest, rest + tail)
        if not (self._target.has_closing_word(tail) or self._english.has_closing_word(tail)):
            return False
        evidence = [
            not self._source.has_closing_word(source.folded),
            bool(_CLOSING.fullmatch(tail)),
            self._fits_better(source, rest, rest + tail),
        ]
        return evidence.count(True) >= 2

    def _fits_better(self, source: AnalysedText, part: str, whole: str) -> bool:
        """Tell whether a part of the reply is nearer to the usual length than all of it is."""
        expected = self._ratio * weighted_length(source.typed)
        return abs(weighted_length(part) - expected) < abs(weighted_length(whole) - expected)

    def _is_long_enough(self, source: AnalysedText, part: str) -> bool:
        return weighted_length(part) >= _MIN_REST_RATIO * self._ratio * weighted_length(source.typed)


def _names_the_task(kinds: set[str]) -> bool:
    return "translation" in kinds or "language" in kinds


def _starts_with_wrapper(source: AnalysedText, translation: AnalysedText) -> bool:
    """Tell whether a translation opens with a wrapper or an announcement that no break sets off."""
    if _WRAPPER.match(translation.typed):
        return not _WRAPPER.match(source.typed)
    if _LABEL.match(translation.folded):
        return not _count_colons(source.typed)
    if "translat" in translation.folded and _ANNOUNCEMENT.match(translation.folded.replace("“", '"')):
        return not _TRANSLATING.search(source.folded)
    return False


def _remark_finding(remark: str) -> Finding:
    return Finding("chatter", f"the model added a remark: “{excerpt(remark)}”")


def _ends_line(text: str) -> bool:
    return "\n" in text[len(text.rstrip()) :]


def _count_colons(text: str) -> int:
    return text.count(":") + text.count("：")
