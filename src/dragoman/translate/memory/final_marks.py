"""Giving a translation another final mark, in its own script and by its own language's rules."""

import unicodedata

import regex

from dragoman.text.editing import Span, TextEdit
from dragoman.text.languages import base_language
from dragoman.text.script import HAN, KANA, ends_sentence, sentence_spans

_MARKS_OF_SCRIPTS = {
    f"[{HAN}{KANA}]": {".": "。", "?": "？", "!": "！", ":": "："},
    r"[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}]": {".": "।"},
    r"\p{Arabic}": {"?": "؟"},
    r"\p{Greek}": {"?": ";"},
    r"\p{Armenian}": {".": "։"},
    r"\p{Ethiopic}": {".": "።"},
    r"\p{Khmer}": {".": "។"},
    r"\p{Myanmar}": {".": "။"},
    r"[\p{Thai}\p{Lao}]": {".": ""},
}
_MARKS_OF_LANGUAGES = {"ur": {".": "۔", "?": "؟"}, "mr": {}}
_ALL_MARKS = [*_MARKS_OF_SCRIPTS.values(), *_MARKS_OF_LANGUAGES.values()]
_TO_ASCII = str.maketrans({local: mark for marks in _ALL_MARKS for mark, local in marks.items() if local})
_OPENING = {"?": "¿", "!": "¡"}


def is_question(marks: str) -> bool:
    """Tell whether a text's final marks ask a question."""
    return "?" in marks.translate(_TO_ASCII)


def final_mark_edits(text: str, span: Span, old: str, new: str, language: str | None) -> list[TextEdit]:
    """Return the edits to a translation whose source's final marks were `old`, and are now `new`.

    `span` is where its own marks are, or would be.
    """
    language = base_language(language or "und")
    old = old.translate(_TO_ASCII)
    new = new.translate(_TO_ASCII)
    start, end = span
    if is_question(old) and start == end and text.endswith(";", 0, end):  # Greek is typed so.
        start -= 1
    if start == end and ends_sentence(text[:end]) and new == ".":  # The full stop is inside quotes.
        return []
    if not old and start < end:
        # The translator's own mark, as after an abbreviation, stays.
        if not new or text.endswith(new, 0, end):
            return []
        start = end
    marks = _localise_marks(new, text, language)
    if language == "fr" and new.startswith(("?", "!", ":")):
        marks = f"\xa0{marks}"
    return [*_opening_mark_edits(text, old, new, language), TextEdit(start, end, marks)]


def _localise_marks(marks: str, text: str, language: str) -> str:
    if marks.startswith(".."):
        return marks
    local = _MARKS_OF_LANGUAGES.get(language)
    if local is None:
        letters = sum(map(str.isalpha, text))
        # A symbol such as π, or a name in another script, does not decide.
        fitting = (
            marks_of_script
            for script, marks_of_script in _MARKS_OF_SCRIPTS.items()
            if 4 * len(regex.findall(script, text)) > letters
        )
        local = next(fitting, {})
    return "".join(local.get(mark, mark) for mark in unicodedata.normalize("NFC", marks))


def _opening_mark_edits(text: str, old: str, new: str, language: str) -> list[TextEdit]:
    """Spanish also marks where a question or an exclamation begins."""
    edits = []
    for mark, opening in _OPENING.items():
        if mark in old and mark not in new and opening in text:
            edits.append(TextEdit(text.rindex(opening), text.rindex(opening) + 1, ""))
        elif mark in new and mark not in old and language == "es":
            start, _ = sentence_spans(text, language)[-1]
            edits.append(TextEdit(start, start, opening))
    return edits
