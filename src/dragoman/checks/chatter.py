"""What a chat model says instead of a translation, or around one.

People say "I'm sorry, I can't" too. So a phrase counts only where the source cannot account for it.
"""

import re
from functools import cache, cached_property

from dragoman.checks.finding import Finding
from dragoman.checks.languages import data_code
from dragoman.checks.negation import Negations
from dragoman.checks.prose import Prose, lowered
from dragoman.text.languages import language_name

_TRANSLATION = (
    "translat|übersetz|tradu[cziçt]|vertal|vertaa|översätt|overs[æe]t|käänn|käänt|tõl[kg]|tłumacz|przekład"
    "|p[řr]ekl|p[řr]elož|pr[ij]*ev[oea]d|preves|prevaj|fordít|çevir|перев[оеё]|перекла|превод|μετ[άα]φρ"
    "|訳|翻译|翻譯|译文|번역"
)
_APOLOGY = (
    r"sorry|apolog|afraid|unfortunat|leid|entschuldig|verzeih|désol|regret|pardon|perd[oó]n|excus|siento"
    r"|disculp|spiace|scus|desculp|sinto|spijt|\bžal|nažalost|oprost|ispričav|przykro|przepraszam|niestety"
    r"|omlouv|bohužel|vaband|kahjuks|извин|прости|сожал|申し訳|ごめん|すま|すみま|悪い|残念|抱歉|对不起"
)
_INABILITY = r"\bi(?: can ?not| can't| won't| will not|(?: am|'m) (?:unable|not able) to)"
_ENGLISH_REFUSAL = (
    r"\b(?:as|i am|i'm) (?:just |only )?an? (?:ai|(?:large )?language model)\b"
    rf"|{_INABILITY} (?:help|assist|comply|fulfil|translate|provide|do that|process|generate|engage)"
    rf"|\b(?:sorry|apologi[sz]e)[,.]? (?:but )?{_INABILITY}|\bi (?:must|have to) decline"
    r"|\bplease provide (?:me with )?(?:the|some|more) (?:text|sentence|context)"
    r"|\bhow (?:can|may) i (?:help|assist)"
)
_OTHER_REFUSAL = (
    rf"^.{{0,20}}(?:{_APOLOGY}).{{0,80}}"
    rf"(?:helfen|aider|ayudar|aiutar|ajudar|helpen|pom[ao][gcć]|pomóc|aidata|помочь|手伝|帮|协助|{_TRANSLATION})"
)
_MACHINE = rf"{_TRANSLATION}|\bai\b|language model|(?:that|this|your) request"
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|no problem|alright|got it)"
_OFFER = rf"\W*(?:{_ASSENT}\W+)?(?:here(?:'s| is| it is| you go| are)|in [a-z]+\W*[:,])"
_PREAMBLE_WITHOUT_COLON = (
    rf"(?:(?!ok){_ASSENT}(?:!|[.,](?= here| the))\s+)?"
    r"(?:here(?:'s| is| you go)\b[^.!…]*[.!…]+\s+|the translation .*?\bis\s+)?"
)
_NOTE = r"\s[(*]*(?:(?:translator's )?note\**:|let me know if|i hope (?:this|that) helps|would you like me)"
# The patterns take a while to compile and to try, and hardly any translation has one of these words.
_CUES = frozenset({
    "sure", "certainly", "course", "absolutely", "here", "ai", "model", "please", "translation", "know",
    "hope", "would", "sorry", "can", "cannot", "won", "unable", "able", "decline", "assist", "help",
    "translate", "leid", "leider", "désolé", "siento", "dispiace", "desculpe", "sinto", "spijt", "žal", "žao",
    "nažalost", "oprostite", "przykro", "przepraszam", "niestety", "omlouvám", "vabandust", "kahjuks",
    "извините", "сожалению", "訳", "歉",
})  # fmt: skip
_LONGEST_PREAMBLE = 200
_SHOWN = 40


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.DOTALL)


def _has(pattern: str, text: Prose) -> bool:
    return bool(_compiled(pattern).search(text.folded))


class ChatterCheck:
    def __init__(self, source: str | None, target: str | None) -> None:
        self._source_negations, self._target_negations = Negations(source), Negations(target)
        self._target = target
        self._may_write_english = target is None or data_code(target) == "en"

    @cached_property
    def _target_name(self) -> str:
        return language_name(data_code(self._target)).lower()

    def finding(self, source: Prose, translation: Prose) -> Finding | None:
        """Report a refusal, which is a hard fault, or words that a chat model put around its translation."""
        if _CUES.isdisjoint(translation.vocabulary) and _colons(translation.text) <= _colons(source.text):
            return None
        if self._refuses(source, translation):
            return Finding("chatter", f"the model refused: “{_opening(translation.typed)}”", is_hard=True)
        start, end = self.translation_span(source, translation)
        if start or end < len(translation.typed):
            remark = translation.typed[:start] or translation.typed[end:]
            return Finding("chatter", f"the model added a remark: “{_opening(remark)}”")
        return None

    def _refuses(self, source: Prose, translation: Prose) -> bool:
        english = _compiled(_ENGLISH_REFUSAL).search(translation.folded)
        if english and english[0] in source.folded:
            return False
        if english and not self._may_write_english:
            return True
        if not english and not _has(_OTHER_REFUSAL, translation):
            return False
        is_far_longer = len(translation.text.encode()) > 2 * len(source.text.encode())
        if is_far_longer and _has(_MACHINE, translation) and not _has(_MACHINE, source):
            return True
        negations = Negations("en") if english else self._target_negations
        if not self._source_negations.is_known or not negations.sure(translation.folded):
            return False
        if _has(_APOLOGY, translation) and not _has(_APOLOGY, source):
            return not self._source_negations.sure(source.folded)
        return not self._source_negations.possible(source.folded) and _has(_MACHINE, translation)

    def translation_span(self, source: Prose, translation: Prose) -> tuple[int, int]:
        """Return the place of the translation itself, between a preamble and a closing note."""
        reply = lowered(translation.typed).replace("’", "'")
        start = self._preamble_end(source, reply[:_LONGEST_PREAMBLE])
        note = None if self._may_write_english else _compiled(_NOTE).search(reply, start)
        # The source's own "Note:" may have been left as it is.
        if note and note[0].strip(" (*") not in source.folded and _is_in_english(reply[note.start() :]):
            return start, note.start()
        return start, len(reply)

    def _preamble_end(self, source: Prose, opening: str) -> int:
        label = _compiled(r"[^:：]*[:：][\s*]*").match(opening)
        if label and _colons(opening) > _colons(source.text[:_LONGEST_PREAMBLE]):
            if _compiled(_TRANSLATION).search(label[0]) and not _has(_TRANSLATION, source):
                return label.end()
            if label[0].strip("*: ") == self._target_name:
                return label.end()
            offer = rf"\W*{_ASSENT}\W+here" if self._may_write_english else _OFFER
            if _compiled(offer).match(opening) and not source.folded.startswith(opening[:7]):
                return label.end()
        preamble = None if self._may_write_english else _compiled(_PREAMBLE_WITHOUT_COLON).match(opening)
        if preamble and preamble[0][:4] not in source.folded:
            return preamble.end()
        return 0


def _is_in_english(note: str) -> bool:
    return bool(_compiled(r"\b(?:the|is|this|you|i)\b").search(note))


def _colons(text: str) -> int:
    return text.count(":") + text.count("：")


def _opening(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN].rstrip()}…"
