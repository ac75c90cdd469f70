"""Telling the strings that a player may see from the names of files, labels and variables."""

import re

from dragoman.text.script import has_unspaced_script

_FILE_OR_LABEL = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,3}$|\w[/\\]\w.*\.|^[*&#]\S*$")
_TWO_WORDS = re.compile(r"[^\W\d_][,.!?:]? +[^\W\d_]")
_CODE_IN_TEXT = re.compile(r"\[[^\[\]]*+\]|\{[^{}]*+\}")


def has_words(text: str) -> bool:
    """Tell whether a string has letters outside its tags and variables, and names no file."""
    return any(map(str.isalpha, _CODE_IN_TEXT.sub("", text))) and not _FILE_OR_LABEL.search(text)


def is_prose(text: str) -> bool:
    """Tell whether a string reads as a phrase, where nothing else says that it is shown."""
    words = _CODE_IN_TEXT.sub("", text)
    is_phrase = _TWO_WORDS.search(words) and (not words.islower() or words.endswith(tuple(".!?")))
    return has_words(text) and bool(is_phrase or has_unspaced_script(words))
