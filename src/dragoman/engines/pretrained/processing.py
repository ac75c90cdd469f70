"""How each family is told its languages, and how text reaches it unharmed."""

import re
import threading
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import regex
from langcodes import Language

from dragoman.engines.pretrained.files import (
    Origin,
    full_vocabulary,
    load_hf_config,
    load_hf_tokeniser,
    read_origin,
)
from dragoman.errors import DragomanError
from dragoman.hypothesis import Flag, distinct_flags
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.editing import Span
from dragoman.text.languages import base_language, language_name, parse_language_label
from dragoman.text.lines import normalise
from dragoman.text.script import LETTER_WORD

# NLLB names the standard form of a language that has several.
_STANDARD_FORMS = {
    "ar": "arb", "az": "azj", "fa": "pes", "lv": "lvs", "mg": "plt", "mn": "khk", "ms": "zsm", "ne": "npi",
    "no": "nob", "or": "ory", "ps": "pbt", "sq": "als", "sw": "swh", "uz": "uzn", "yi": "ydd", "fil": "tgl",
}  # fmt: skip
_PIECE = regex.compile(r"\{[0-9]+\}|</?(?:s|unk|pad|extra_id_\d+)>|[^ -~]\p{M}*|[^\w ]")
# NLLB and OPUS-MT learnt from text in which these signs had been replaced.
_PLAIN_SIGNS = dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'") | {"–": "-", "—": " - ", "…": "..."}
_MARKER = re.compile(r"[Xx] ?([0-9]{2,4})")


def read_languages(folder: Path) -> list[str | None]:
    """Those of an OPUS-MT model for one pair. A family of languages has a three-letter code."""
    tokeniser = load_hf_tokeniser(folder) if read_origin(folder).kind == "marian" else None
    codes = (getattr(tokeniser, side, None) or "" for side in ("source_lang", "target_lang"))
    return [tag if (tag := parse_language_label(code)) and len(tag) == 2 else None for code in codes]


class PretrainedProcessor:
    def __init__(self, folder: Path, source: str, target: str, will_learn: bool = False) -> None:
        self._tokeniser, origin = load_hf_tokeniser(folder), read_origin(folder)
        self.source, self.target = source, target
        self._lock = threading.Lock()  # The library's tokenisers switch their own state.
        self._cuts_targets_otherwise = origin.kind == "marian"
        self._is_known = lru_cache(10_000)(self._spells)
        self._request, self._opening, self.forced = "", list[str](), list[str]()
        vocabulary = self._numbers = full_vocabulary(self._tokeniser)
        if origin.kind == "m2m_100":
            self._opening, self.forced = (
                [_token(tag, ["__{}__", "{}"], vocabulary, origin)] for tag in (source, target)
            )
        elif origin.kind == "marian" and any(
            token.startswith(">>") and token.endswith("<<") for token in vocabulary
        ):
            self._opening = [_token(target, [">>{}<<"], vocabulary, origin)]
        elif f"<2{base_language(target)}>" in vocabulary:
            self._request = f"<2{base_language(target)}> "
        elif origin.kind != "marian":
            self._request = "translate {} to {}: ".format(
                *(language_name(base_language(tag)) for tag in (source, target))
            )
            tasks = getattr(load_hf_config(folder), "task_specific_params", None) or {}
            known = [name.removeprefix("translation_") for name in tasks if name.startswith("translation_")]
            if (
                known
                and f"{base_language(source)}_to_{base_language(target)}" not in known
                and not (will_learn or origin.is_tuned)
            ):
                raise DragomanError(
                    f"{origin.name} translates only {', '.join(known).replace('_', ' ')}; use another"
                )

    def _spells(self, piece: str) -> bool:
        numbers = self._tokeniser.encode(piece, add_special_tokens=False)
        is_special = not set(numbers).isdisjoint(self._tokeniser.all_special_ids)
        return not is_special and not piece.startswith("{")

    def hide(self, text: str) -> tuple[str, dict[str, str]]:
        """With a made-up name for each stand-in and each symbol that the model cannot write."""
        taken = {found[1] for found in _MARKER.finditer(text)}
        free, hidden = (str(number) for number in count(11) if str(number) not in taken), dict[str, str]()

        def marker(found: regex.Match[str]) -> str:
            if found[0][0].isalpha() or self._is_known(found[0]):
                return found[0]
            if found[0] in _PLAIN_SIGNS and self._is_known(_PLAIN_SIGNS[found[0]]):
                return _PLAIN_SIGNS[found[0]]
            hidden[number := next(free)] = found[0]
            return f"X{number}"

        with self._lock:
            return _PIECE.sub(marker, text), hidden

    def source_tokens(self, text: str) -> list[str]:
        with self._lock:
            return [
                *self._opening,
                *self._tokeniser.tokenize(self._request + text),
                self._tokeniser.eos_token,
            ]

    def numbers(self, source: str, target: str) -> tuple[list[int], list[int]] | None:
        """For training. None if the translation has letters that the model cannot write."""
        source, hidden = self.hide(source)
        for number, piece in hidden.items():
            target = target.replace(piece, f"X{number}", 1)
        for sign, plain in _PLAIN_SIGNS.items():
            if sign in target and not self._is_known(sign):
                target = target.replace(sign, plain)
        tokeniser: Any = self._tokeniser
        side = "text_target" if self._cuts_targets_otherwise else "text"
        written = tokeniser(**{side: target}, add_special_tokens=False).input_ids
        read = [self._numbers.get(token, tokeniser.unk_token_id) for token in self.source_tokens(source)]
        whole = [*map(self._numbers.__getitem__, self.forced), *written, tokeniser.eos_token_id]
        return None if tokeniser.unk_token_id in written else (read, whole)

    def unreadable(self, text: str) -> list[Span]:
        """Return the places of the words with a letter that the model's vocabulary lacks."""
        with self._lock:
            return [
                word.span()
                for word in LETTER_WORD.finditer(text)
                if not word[0].isascii() and not self._is_known(word[0])
            ]

    def text_of(self, tokens: list[str], hidden: dict[str, str]) -> tuple[str, list[Flag]]:
        """Return a translation with what was hidden put back, and a flag for each repair.

        A variable that is lost or repeated, such as `{0}`, is left to `markup.repair`, as for every engine.
        """
        with self._lock:
            special = {
                *self._tokeniser.all_special_tokens,
                *getattr(self._tokeniser, "lang_token_to_id", ()),
                *self.forced,
            }
            text = self._tokeniser.convert_tokens_to_string(
                [token for token in tokens if token not in special]
            )
        owed = {number: piece for number, piece in hidden.items() if not MASK_TOKEN.fullmatch(piece)}
        flags = []

        def piece(marker: re.Match[str]) -> str:
            original = hidden.get(marker[1], marker[0])
            if marker[1] not in hidden or MASK_TOKEN.fullmatch(original) or owed.pop(marker[1], None):
                return original
            flags.append(Flag("markup", f"{original} was repeated, and is kept once"))
            return ""

        text = _MARKER.sub(piece, text)
        flags += [Flag("markup", f"{original} was lost, and is put back") for original in owed.values()]
        return normalise(" ".join([text, *owed.values()])), distinct_flags(flags)


def _token(tag: str, patterns: list[str], vocabulary: dict[str, int], origin: Origin) -> str:
    language, base = Language.get(tag).maximize(), base_language(tag)
    long = [*filter(None, [_STANDARD_FORMS.get(base)]), language.to_alpha3(), "cmn" * (base == "zh")]
    codes = [
        tag.replace("-", "_"),
        *(f"{code}_{language.script}" for code in long),
        *long,
        {"nb": "no"}.get(base, base),
    ]
    tokens = (
        pattern.format(code)
        for code in codes
        for pattern in patterns
        if code and (pattern != "{}" or "_" in code)
    )
    if token := next((token for token in tokens if token in vocabulary), None):
        return token
    raise DragomanError(f"{origin.name} does not know the language {tag}; use another model")
