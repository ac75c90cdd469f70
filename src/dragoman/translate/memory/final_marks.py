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
_AS_ASCII = str.maketrans(
    {
        own: mark
        for marks in (*_MARKS_OF_SCRIPTS.values(), *_MARKS_OF_LANGUAGES.values())
        for mark, own in marks.items()
        if own
    }
)
_OPENING = {"?": "¿", "!": "¡"}


def is_question(marks: str) -> bool:
    """Tell whether a text's final marks ask a question."""
    return "?" in marks.translate(_AS_ASCII)


def final_mark_edits(text: str, span: Span, old: str, new: str, language: str | None) -> list[TextEdit]:
    """Give the changes to a translation whose source's final marks were `old`, and are now `new`.

    `span` is where its own marks are, or would be.
    """
    language = base_language(language or "und")
    old, new = (marks.translate(_AS_ASCII) for marks in (old, new))
    start, end = span
    if is_question(old) and start == end and text.endswith(";", 0, end):  # as Greek is typed
        start -= 1
    if start == end and ends_sentence(text[:end]) and new == ".":  # The full stop is inside quotes.
        return []
    if not old and start < end:
        # The translator's own mark, as after an abbreviation, stays.
        if not new or text.endswith(new, 0, end):
            return []
        start = end
    written = _in_script(new, text, language)
    if language == "fr" and new[:1] in tuple("?!:"):
        written = f"\xa0{written}"
    return [*_opening_changes(text, old, new, language), TextEdit(start, end, written)]


def _in_script(marks: str, text: str, language: str) -> str:
    if marks.startswith(".."):
        return marks
    own = _MARKS_OF_LANGUAGES.get(language)
    if own is None:
        letters = sum(map(str.isalpha, text))
        # A symbol such as π, or a name in another script, does not decide.
        fitting = (
            marks_of_script
            for script, marks_of_script in _MARKS_OF_SCRIPTS.items()
            if 4 * len(regex.findall(script, text)) > letters
        )
        own = next(fitting, {})
    return "".join(own.get(mark, mark) for mark in unicodedata.normalize("NFC", marks))


def _opening_changes(text: str, old: str, new: str, language: str) -> list[TextEdit]:
    """Spanish also marks where a question or an exclamation begins."""
    changes = []
    for mark, opening in _OPENING.items():
        if mark in old and mark not in new and opening in text:
            changes.append(TextEdit(text.rindex(opening), text.rindex(opening) + 1, ""))
        elif mark in new and mark not in old and language == "es":
            start = sentence_spans(text, language)[-1][0]
            changes.append(TextEdit(start, start, opening))
    return changes
