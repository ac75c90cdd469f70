"""Taking a chat model's reply out of the quotation marks, code fence or JSON that it came in."""

import re

import msgspec
import regex

_WRAPPERS = [
    # Each has the sign by which a source shows that the wrapper is its own.
    ("```", re.compile(r"```(?:[\w-]*\n)?((?:(?!```).)+)```", re.DOTALL)),
    ("<", re.compile(r"<translation>([^<]+)</translation>", re.IGNORECASE)),
    ("*", re.compile(r"\*\*([^*]+)\*\*")),
]
_QUOTED = re.compile(r"""["“„«'`](.*)["”“»'`]""")
_QUOTATION_MARK = regex.compile(r"\p{Quotation_Mark}")
_TRANSLATION_KEY = re.compile(r"translat(?:ion|ed)(?:[_ ]?text)?", re.IGNORECASE)


def unwrapped(reply: str, source: str) -> str:
    """Take off one wrapper that holds the whole reply, and that the source does not have."""
    for sign, pattern in _WRAPPERS:
        wrapped = pattern.fullmatch(reply)
        if wrapped and sign not in source:
            return wrapped[1].strip()
    quoted = _QUOTED.fullmatch(reply)
    if quoted and not _QUOTATION_MARK.match(source) and not _QUOTED.search(quoted[1]):
        return quoted[1].strip()
    if reply.startswith("{") and '":' not in source:
        return _translation_in_json(reply) or reply
    return reply


def _translation_in_json(reply: str) -> str | None:
    try:
        fields = msgspec.json.decode(reply, type=dict[str, str])
    except msgspec.DecodeError:
        return None
    translations = [text for key, text in fields.items() if _TRANSLATION_KEY.fullmatch(key)]
    return translations[0].strip() if len(translations) == 1 else None
