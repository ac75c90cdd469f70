"""What a chat model says before or after its translation.

"Here it is:" may be the translation too. So words are suspected only where the source cannot account for
them, and are certain only if they are wholly a known remark as well.
"""

import re
from functools import cache, cached_property
from typing import NamedTuple

import regex

from dragoman.checks.base import AnalysedText, Finding, excerpt, lower_keeping_offsets
from dragoman.checks.language_data import compile_word_list, data_code, load_language_data
from dragoman.checks.length import check_length, weighted_length
from dragoman.checks.negation import NegationFinder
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
_LONGEST_REMARK = 400  # characters
_MOST_SENTENCES = 4  # of a remark
_SHORTEST_REST = 0.6  # of the usual length
_SHORTEST_STEM = 4


class Remark(NamedTuple):
    start: int
    end: int
    is_certain: bool  # whether it cannot be a part of the translation


class _Phrasebook:
    """The words of which remarks are made in one language. It reads lower-case text."""

    def __init__(self, language: str | None, source: str | None, target: str | None) -> None:
        self._language, self._source, self._target = language, source, target
        self._unspaced, self._words = (
            load_language_data(language).unspaced,
            load_language_data(language).remarks,
        )
        self.is_known = bool(self._words.offer)

    def _name(self, language: str | None) -> str:
        """Return a word list for the name of a language, in any inflected form."""
        locale = locale_of(self._language)
        name = (
            lower_keeping_offsets(locale.languages.get(data_code(language), ""))
            if locale and language
            else ""
        )
        words = re.findall(r"\w+", name)
        if self._unspaced or data_code(self._language) == "en":
            return " ".join(words)
        return " ".join(rf"{word[: max(_SHORTEST_STEM, len(word) - 2)]}\w{{2,4}}" for word in words)

    @cached_property
    def _kinds(self) -> dict[str, regex.Pattern[str]]:
        words = self._words
        lists = {
            "assent": words.assent,
            "offer": words.offer,
            "translation": words.translation,
            "language": self._name(self._target),
        }
        return {kind: compile_word_list(word_list, self._unspaced) for kind, word_list in lists.items()}

    def kinds(self, text: str) -> set[str]:
        """Return the kinds of an opening remark's words that a text has."""
        kinds = {kind for kind, pattern in self._kinds.items() if pattern.search(text)}
        return kinds | {"translation"} if _TRANSLATING.search(text) else kinds

    def has_only_known_words(self, text: str) -> bool:
        """Tell whether a text says nothing but what opening remarks do."""
        fillers = compile_word_list(f"{self._words.fillers} {self._name(self._source)}", self._unspaced)
        for pattern in (*self._kinds.values(), fillers):
            text = pattern.sub(" ", text)
        return bool(_PUNCTUATION.fullmatch(text))

    def may_close(self, text: str) -> bool:
        """Tell whether a text has a word of a closing remark."""
        return bool(compile_word_list(self._words.closing, self._unspaced).search(text))


class RemarkCheck:
    def __init__(self, source: str | None, target: str | None, ratio: float) -> None:
        self._source, self._target, self._english = (
            _Phrasebook(language, source, target) for language in (source, target or "en", "en")
        )
        self._is_english_foreign = target is not None and data_code(target) != "en"
        self._ratio = ratio

    def check(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Report words that a chat model seems to have put around its translation."""
        reply = translation.typed
        if _is_dressed_up(source, translation):
            return _finding(reply)
        remark = self.find_remark(source, reply)
        return _finding(reply[remark.start : remark.end]) if remark else None

    def find_remark(self, source: AnalysedText, reply: str) -> Remark | None:
        """Find a remark at either end of a reply, whose line breaks count as evidence."""
        if not _MAY_HAVE_BREAK.search(reply):
            return None
        reply = lower_keeping_offsets(reply).replace("’", "'")
        breaks = [match.end() for match in _BREAK.finditer(reply)]
        adds_break = len(breaks) > len(_BREAK.findall(source.typed))
        opening = self._opening(source, reply, breaks[:_MOST_SENTENCES], adds_break)
        if opening and opening.is_certain:
            return opening
        return self._closing(source, reply, breaks[-_MOST_SENTENCES:], adds_break) or opening

    def _opening(self, source: AnalysedText, reply: str, ends: list[int], adds_break: bool) -> Remark | None:
        suspected = None
        for end in ends:
            if end > _LONGEST_REMARK:
                break
            head = reply[:end]
            is_label = head.rstrip("* \n").endswith((":", "："))
            is_set_off = _ends_line(head) or (
                _colons(reply) > _colons(source.typed) if is_label else adds_break
            )
            if self._is_english_opening(source, head, is_set_off):
                return Remark(0, end, True)
            if is_set_off and (remark := self._opening_in_target_language(source, reply, end, is_label)):
                if remark.is_certain:
                    return remark
                suspected = remark
            if is_label:
                break
        return suspected

    def _is_english_opening(self, source: AnalysedText, head: str, is_set_off: bool) -> bool:
        """Tell whether it is a known remark in English, where the translation is in another language."""
        if not self._is_english_foreign or not head.isascii() or not self._english.kinds(head):
            return False
        words = AnalysedText(head).vocabulary
        if words <= source.vocabulary or (len(words) == 1 and not is_set_off):
            return False
        return self._english.has_only_known_words(head)

    def _opening_in_target_language(
        self, source: AnalysedText, reply: str, end: int, is_label: bool
    ) -> Remark | None:
        head, rest = reply[:end], reply[end:]
        kinds = self._target.kinds(head)
        if self._is_english_foreign:
            kinds |= self._english.kinds(head) - {"language"}
        if not kinds:
            return None
        in_source = self._source.kinds(source.folded)
        added = kinds - in_source
        if not added:
            return None
        if not self._target.has_only_known_words(head):
            is_suspect = is_label or "translation" in added or len(added) > 1
            return Remark(0, end, False) if is_suspect and self._fits_better(source, rest, reply) else None
        names_the_task = not kinds.isdisjoint(("translation", "language"))
        is_striking = names_the_task or is_label or "!" in head or len(added) > 1
        if not is_striking and not self._fits_better(source, rest, reply):
            return None
        if _ends_line(head):
            is_plain = names_the_task or len(kinds) > 1
        else:
            # A word or two may mean something else: the Russian for a translation is also a bank transfer.
            is_plain = names_the_task and len(kinds) > 1 and count_words(head.strip()) > 2
        is_unaccounted = self._source.is_known and added == kinds
        return Remark(0, end, is_plain and is_unaccounted and self._is_long_enough(source, rest))

    def _closing(
        self, source: AnalysedText, reply: str, starts: list[int], adds_break: bool
    ) -> Remark | None:
        aside = _ASIDE.search(reply) if "(" not in source.typed and "（" not in source.typed else None
        if not adds_break:
            starts = [start for start in starts if _CLOSING.fullmatch(reply, start)]
        starts = [*starts, aside.end()] if aside else starts
        suspected = None
        for start in starts:
            rest, tail = reply[:start], reply[start:]
            if len(tail) > _LONGEST_REMARK or tail[:10] in source.folded:
                continue
            if self._is_certain_closing(source, rest, tail):
                return Remark(start, len(reply), True)
            if self._may_be_closing(source, rest, tail):
                suspected = Remark(start, len(reply), False)
        return suspected

    def _is_certain_closing(self, source: AnalysedText, rest: str, tail: str) -> bool:
        if self._is_english_foreign:
            is_known = _CLOSING.fullmatch(tail) or (_ends_line(rest) and _NOTE.fullmatch(tail))
            return bool(is_known) and self._is_long_enough(source, rest)
        if not (_ends_line(rest) and _CLOSING.fullmatch(tail) and self._source.is_known):
            return False
        return not self._source.may_close(source.folded) and self._fits_better(source, rest, rest + tail)

    def _may_be_closing(self, source: AnalysedText, rest: str, tail: str) -> bool:
        if _TRANSLATING.search(tail) and not _TRANSLATING.search(source.folded):
            return self._fits_better(source, rest, rest + tail)
        if not (self._target.may_close(tail) or self._english.may_close(tail)):
            return False
        is_unaccounted = not self._source.may_close(source.folded)
        signs = is_unaccounted + bool(_CLOSING.fullmatch(tail)) + self._fits_better(source, rest, rest + tail)
        return signs > 1

    def _fits_better(self, source: AnalysedText, part: str, whole: str) -> bool:
        """Tell whether a part of the reply is nearer to the usual length than all of it is."""
        expected = self._ratio * weighted_length(source.typed)
        return abs(weighted_length(part) - expected) < abs(weighted_length(whole) - expected)

    def _is_long_enough(self, source: AnalysedText, part: str) -> bool:
        return weighted_length(part) >= _SHORTEST_REST * self._ratio * weighted_length(source.typed)


def _is_dressed_up(source: AnalysedText, translation: AnalysedText) -> bool:
    """Tell whether a translation opens with a wrapper or an announcement that no break sets off."""
    if _WRAPPER.match(translation.typed):
        return not _WRAPPER.match(source.typed)
    if _LABEL.match(translation.folded):
        return not _colons(source.typed)
    if "translat" in translation.folded and _ANNOUNCEMENT.match(translation.folded.replace("“", '"')):
        return not _TRANSLATING.search(source.folded)
    return False


def _finding(remark: str) -> Finding:
    return Finding("chatter", f"the model added a remark: “{excerpt(remark)}”")


def _ends_line(text: str) -> bool:
    return "\n" in text[len(text.rstrip()) :]


def _colons(text: str) -> int:
    return text.count(":") + text.count("：")


# A chat model's refusal to translate.
#
# People say "I'm sorry, I can't" too. So a phrase counts only where the source cannot account for it.
#


_APOLOGY = (
    r"sorry|apolog|afraid|unfortunat|leid|entschuldig|verzeih|désol|regret|pardon|perd[oó]n|excus|siento"
    r"|disculp|spiace|scus|desculp|sinto|spijt|\bžal|nažalost|oprost|ispričav|przykro|przepraszam|niestety"
    r"|omlouv|bohužel|vaband|kahjuks|извин|прости|сожал|申し訳|ごめん|すま|すみま|悪い|残念|抱歉|对不起"
)
_HELP = r"h[ei]lf|\baid|ayud|aiut|ajud|help|assist|pom[aoóô][gcćčžz]|помо[чгж]|手伝|助|力に|帮|协助"
_INABILITY = r"\bi(?: can ?not| can't| won't| will not|(?: am|'m) (?:unable|not able) to)"
_ENGLISH_REFUSAL = (
    r"\b(?:as|i am|i'm) (?:just |only )?an? (?:ai|(?:large )?language model)\b"
    rf"|{_INABILITY} (?:help|assist|comply|fulfil|translate|provide|do that|process|generate|engage)"
    rf"|\b(?:sorry|apologi[sz]e)[,.]? (?:but )?{_INABILITY}|\bi (?:must|have to) decline"
    r"|\bplease provide (?:me with )?(?:the|some|more) (?:text|sentence|context)"
    r"|\bhow (?:can|may) i (?:help|assist)"
)
_OTHER_REFUSAL = rf"^.{{0,20}}(?:{_APOLOGY}).{{0,80}}(?:{_HELP}|{TRANSLATING})"
_MACHINE = rf"{TRANSLATING}|\bai\b|language model|(?:that|this|your) request"
_STOCK_PHRASE = rf"{_MACHINE}|(?:help|assist)(?: you)? with|comply|(?:dabei|damit) (?:leider )?nicht"
# The patterns take a while to compile and to try, and hardly any translation has one of these words.
_CUES = frozenset({
    "ai", "model", "please", "sorry", "can", "cannot", "won", "unable", "able", "decline", "assist", "help",
    "translate", "leid", "leider", "désolé", "siento", "dispiace", "desculpe", "sinto", "spijt", "žal", "žao",
    "nažalost", "oprostite", "przykro", "przepraszam", "niestety", "omlouvám", "vabandust", "kahjuks",
    "извините", "сожалению", "訳", "歉",
})  # fmt: skip


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.DOTALL)


def _has(pattern: str, text: AnalysedText) -> bool:
    return bool(_compiled(pattern).search(text.folded))


class RefusalCheck:
    def __init__(self, source: str | None, target: str | None, ratio: float) -> None:
        self._source_negations, self._target_negations = NegationFinder(source), NegationFinder(target)
        self._may_write_english = target is None or data_code(target) == "en"
        self._ratio = ratio

    def check(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Report a refusal. It is a hard fault unless it could be the translation."""
        if _CUES.isdisjoint(translation.vocabulary):
            return None
        english = _compiled(_ENGLISH_REFUSAL).search(translation.folded)
        if english and english[0] in source.folded:
            return None
        if not english and not _has(_OTHER_REFUSAL, translation):
            return None
        is_far_longer = len(translation.text.encode()) > 2 * len(source.text.encode())
        is_about_itself = is_far_longer and _has(_MACHINE, translation) and not _has(_MACHINE, source)
        if is_about_itself or (english and not self._may_write_english):
            return _refusal(translation, is_sure=True)
        negations = NegationFinder("en") if english else self._target_negations
        if not negations.sure(translation.folded):
            return None
        return self._unless_accounted_for(source, translation)

    def _unless_accounted_for(self, source: AnalysedText, translation: AnalysedText) -> Finding | None:
        """Judge a refusal in the target language by what the source says."""
        negations = self._source_negations
        is_stock = _has(_STOCK_PHRASE, translation) and not _has(f"{_HELP}|{_MACHINE}", source)
        adds_apology = _has(_APOLOGY, translation) and not _has(_APOLOGY, source)
        if not is_stock and not (adds_apology and not negations.sure(source.folded)):
            return None
        is_affirmative = negations.is_known and not negations.possible(source.folded)
        has_odd_length = bool(check_length(source, translation, self._ratio, ()))
        return _refusal(translation, is_sure=has_odd_length or (is_stock and is_affirmative))


def _refusal(translation: AnalysedText, is_sure: bool) -> Finding:
    verb = "refused" if is_sure else "may have refused"
    return Finding("chatter", f"the model {verb}: “{excerpt(translation.typed)}”", is_sure)
