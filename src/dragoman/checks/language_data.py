"""What the checks know of each language. It is read from `data/languages/CODE.toml` on first use.

The word lists there are regular expressions with spaces between them. In one, `~` stands for any letters and
`_` for a space. Each matches whole words in lower case, unless the language is `unspaced`.
"""

from functools import lru_cache
from importlib.resources import files

import msgspec
import regex

from dragoman.text.languages import base_language

_SHARED_DATA = {"bs": "hr", "cnr": "hr", "sh": "hr", "nb": "no", "nn": "no", "ms": "id", "fil": "tl"}
LANGUAGE_CACHE_SIZE = 256  # A server is asked about any code at all.


class NegationData(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The word lists for a language's negations."""

    clause: str = ""  # A clause has one of these at most, so they can be counted.
    other: str = ""  # These negate too, but may join one of the former.
    implied: str = ""  # These can render a negation, but need none in their translation.
    idioms: str = ""  # In these, a negating word needs none in its translation.


class NumberData(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The word lists for numbers that a language spells out."""

    words: str = ""  # A value, then the stems that have it. `x100` multiplies what comes before it.
    endings: str = ""
    joiners: str = ""  # These are as `and` in `a hundred and five`.
    unsure: str = ""  # These are vague, or have another meaning too. In an unspaced language none is needed.
    counters: str = ""  # In an unspaced language, a numeral is a sure number only before one of these.
    hints: str = ""  # A value, then the words that may stand for it, as `both` does for 2.


class RemarkData(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The words of a chat model's remarks, such as "Sure! Here is the translation:"."""

    assent: str = ""
    offer: str = ""
    translation: str = ""
    fillers: str = ""  # An opening remark may have these too.
    closing: str = ""  # A closing remark has one of these.


class LanguageData(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of one language's file. The defaults describe a language of which nothing is known."""

    length: float = 1.0  # This is the usual length of a text, divided by that of its English.
    unspaced: bool = False
    capitalises_nouns: bool = False
    respells_names: bool = False
    foreign_spelling: str = ""  # One regular expression, for letters that its own words hardly ever have.
    negation: NegationData = NegationData()
    numbers: NumberData = NumberData()
    remarks: RemarkData = RemarkData()


def data_code(language: str | None) -> str:
    """Return the code under which a language's words are listed."""
    code = base_language(language or "und")
    return _SHARED_DATA.get(code, code)


@lru_cache(LANGUAGE_CACHE_SIZE)
def load_language_data(language: str | None) -> LanguageData:
    """Return what is known of a language, which may be nothing."""
    path = files(__package__).joinpath(f"data/languages/{data_code(language)}.toml")
    return msgspec.toml.decode(path.read_bytes(), type=LanguageData) if path.is_file() else LanguageData()


def word_list_to_regex(word_list: str) -> str:
    """Turn a word list into one regular expression. An empty list matches nothing."""
    return "|".join(word_list.split()).replace("~", r"\w*").replace("_", " ") or "(?!)"


@lru_cache(8 * LANGUAGE_CACHE_SIZE)
def compile_word_list(word_list: str, unspaced: bool = False) -> regex.Pattern[str]:
    """Compile a word list, to find its words in a lower-case text."""
    if unspaced:
        return regex.compile(word_list_to_regex(word_list))
    # A match neither starts nor ends between two letters.
    return regex.compile(rf"(?<!\w(?=\w))(?:{word_list_to_regex(word_list)})(?!(?<=\w)\w)")
