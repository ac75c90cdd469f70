"""Preprocessing for pretrained models: how each family is told its languages, and what is masked from it."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import regex
from langcodes import Language

from dragoman.engines.neural.text.placeholders import is_inside_word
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
_MAYBE_UNKNOWN = regex.compile(r"\{[0-9]+\}|</?(?:s|unk|pad|extra_id_\d+)>|[^ -~]\p{M}*|[^\w ]")
# NLLB and OPUS-MT learnt from text in which these signs had been replaced.
_PLAIN_SIGNS = dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'") | {"–": "-", "—": " - ", "…": "..."}
# A placeholder is a made-up name such as X11, which these models copy. They may change its case or split it.
_PLACEHOLDER = re.compile(r"[Xx] ?([0-9]{2,4})")
_FIRST_PLACEHOLDER_NUMBER = 11


class EncodedRequest(NamedTuple):
    """A sentence as a pretrained model reads it, and the start of its translation."""

    tokens: list[str]
    originals: dict[str, str]  # By its number, this is the text that each placeholder stands for.
    forced_tokens: list[str]  # These are the target language's token, if there is one, and the prefix.
    prefix: str


def read_languages(folder: Path) -> list[str | None]:
    """Return the source and target language of an OPUS-MT model, with None for a side that has several."""
    if read_origin(folder).kind != "marian":
        return [None, None]
    tokeniser = load_hf_tokeniser(folder)
    languages = []
    for attribute in ("source_lang", "target_lang"):
        tag = parse_language_label(getattr(tokeniser, attribute, None) or "")
        languages.append(tag if tag and len(tag) == 2 else None)  # A family of languages has three letters.
    return languages


class PretrainedProcessor:
    """Preprocesses and postprocesses for one model and one language pair."""

    def __init__(self, folder: Path, source: str, target: str, for_training: bool = False) -> None:
        self.source = source
        self.target = target
        self._tokeniser = load_hf_tokeniser(folder)
        self._lock = threading.Lock()  # Hugging Face's tokenisers switch their own state.
        self._vocabulary = full_vocabulary(self._tokeniser)
        self._is_known = lru_cache(10_000)(self._can_spell)
        origin = read_origin(folder)
        self._has_target_tokeniser = origin.kind == "marian"

        # Each family is told its languages by one or two of these.
        self._prompt = ""
        self._source_language_tokens: list[str] = []
        self._target_language_tokens: list[str] = []
        if origin.kind == "m2m_100":
            self._source_language_tokens = [self._language_token(source, origin)]
            self._target_language_tokens = [self._language_token(target, origin)]
        elif origin.kind == "marian":
            if any(token.startswith(">>") and token.endswith("<<") for token in self._vocabulary):
                self._source_language_tokens = [self._language_token(target, origin)]
        elif f"<2{base_language(target)}>" in self._vocabulary:
            self._prompt = f"<2{base_language(target)}> "
        else:
            source_name = language_name(base_language(source))
            target_name = language_name(base_language(target))
            self._prompt = f"translate {source_name} to {target_name}: "
            if not (for_training or origin.is_tuned):
                _check_t5_task(folder, origin, source, target)

    def _language_token(self, tag: str, origin: Origin) -> str:
        for code in _language_codes(tag):
            if origin.kind == "marian":
                candidates = [f">>{code}<<"]
            elif "_" in code:  # NLLB's codes are bare. Any other bare code could be an ordinary subword.
                candidates = [f"__{code}__", code]
            else:
                candidates = [f"__{code}__"]
            for token in candidates:
                if token in self._vocabulary:
                    return token
        raise DragomanError(f"{origin.name} does not know the language {tag}; use another model")

    def _can_spell(self, text: str) -> bool:
        ids = self._tokeniser.encode(text, add_special_tokens=False)
        return set(ids).isdisjoint(self._tokeniser.all_special_ids) and not text.startswith("{")

    def preprocess(self, text: str, prefix: str = "") -> EncodedRequest:
        """Mask and tokenise a sentence, and the words with which its translation must start."""
        with self._lock:
            masked, originals = self._mask_source(text)
            subwords = self._tokeniser.tokenize(self._prompt + masked)
            tokens = [*self._source_language_tokens, *subwords, self._tokeniser.eos_token]
            forced_tokens = list(self._target_language_tokens)
            if prefix:
                masked_prefix = self._mask_target(prefix, originals)
                unknown_id = self._tokeniser.unk_token_id
                ids = [token_id for token_id in self._target_ids(masked_prefix) if token_id != unknown_id]
                forced_tokens += self._tokeniser.convert_ids_to_tokens(ids)
        return EncodedRequest(tokens, originals, forced_tokens, prefix)

    def encode_pair(self, source: str, target: str) -> tuple[list[int], list[int]] | None:
        """Return a training pair's token ids, or None if the model cannot write the translation."""
        encoded = self.preprocess(source)
        unknown_id = self._tokeniser.unk_token_id
        target_ids = self._target_ids(self._mask_target(target, encoded.originals))
        if unknown_id in target_ids:
            return None
        source_ids = [self._vocabulary.get(token, unknown_id) for token in encoded.tokens]
        language_ids = [self._vocabulary[token] for token in self._target_language_tokens]
        return source_ids, [*language_ids, *target_ids, self._tokeniser.eos_token_id]

    def _mask_source(self, text: str) -> tuple[str, dict[str, str]]:
        """Put a placeholder for each variable, and for each symbol that the model cannot write."""
        taken = {match[1] for match in _PLACEHOLDER.finditer(text)}
        free_numbers = (
            number for number in map(str, count(_FIRST_PLACEHOLDER_NUMBER)) if number not in taken
        )
        originals = {}

        def replace(match: regex.Match[str]) -> str:
            original = match[0]
            if original[0].isalpha() or self._is_known(original):
                return original
            if original in _PLAIN_SIGNS and self._is_known(_PLAIN_SIGNS[original]):
                return _PLAIN_SIGNS[original]
            number = next(free_numbers)
            originals[number] = original
            return f"X{number}"

        return _MAYBE_UNKNOWN.sub(replace, text), originals

    def _mask_target(self, text: str, originals: dict[str, str]) -> str:
        for number, original in originals.items():
            text = text.replace(original, f"X{number}", 1)
        for sign, plain in _PLAIN_SIGNS.items():
            if sign in text and not self._is_known(sign):
                text = text.replace(sign, plain)
        return text

    def _target_ids(self, text: str) -> list[int]:
        if self._has_target_tokeniser:
            encoding = self._tokeniser(text_target=text, add_special_tokens=False)
        else:
            encoding = self._tokeniser(text=text, add_special_tokens=False)
        return list(encoding.input_ids)

    def unknown_words(self, text: str) -> list[Span]:
        """Return the spans of the words with a letter that the model's vocabulary lacks."""
        with self._lock:
            return [
                word.span()
                for word in LETTER_WORD.finditer(text)
                if not word[0].isascii() and not self._is_known(word[0])
            ]

    def postprocess(self, tokens: list[str], encoded: EncodedRequest) -> tuple[str, list[Flag]]:
        """Return a translation with its placeholders unmasked, and a flag for each repair.

        A variable that is lost or repeated, such as `{0}`, is left to `markup.repair`, as for every engine.
        """
        originals = encoded.originals
        pending = {number: text for number, text in originals.items() if not MASK_TOKEN.fullmatch(text)}
        flags = []

        def unmask(match: re.Match[str]) -> str:
            number = match[1]
            if number not in originals:
                return match[0]
            if number in pending:
                return pending.pop(number)
            if MASK_TOKEN.fullmatch(originals[number]):
                return originals[number]
            flags.append(Flag("markup", f"{originals[number]} was repeated, and is kept once"))
            return ""

        text = self._detokenise(tokens)
        if encoded.prefix:
            # The prefix is kept as it was typed, which its tokens may not spell exactly.
            with self._lock:
                masked_prefix = self._mask_target(encoded.prefix, originals)
            for match in _PLACEHOLDER.finditer(masked_prefix):
                pending.pop(match[1], None)
            text = text[len(self._detokenise(encoded.forced_tokens)) :]
            while is_inside_word(encoded.prefix[-1] + text[:1]):
                text = text[1:]  # The last word of a prefix is whole.
        text = encoded.prefix + _PLACEHOLDER.sub(unmask, text)
        flags += [Flag("markup", f"{original} was lost, and is put back") for original in pending.values()]
        return normalise(" ".join([text, *pending.values()])), distinct_flags(flags)

    def _detokenise(self, tokens: list[str]) -> str:
        with self._lock:
            special = {
                *self._tokeniser.all_special_tokens,
                *getattr(self._tokeniser, "lang_token_to_id", ()),
                *self._target_language_tokens,
            }
            subwords = [token for token in tokens if token not in special]
            text: str = self._tokeniser.convert_tokens_to_string(subwords)
        return text


def _check_t5_task(folder: Path, origin: Origin, source: str, target: str) -> None:
    """Refuse a language pair that is not among the translation tasks that a T5 model lists."""
    tasks = getattr(load_hf_config(folder), "task_specific_params", None) or {}
    pairs = [name.removeprefix("translation_") for name in tasks if name.startswith("translation_")]
    if pairs and f"{base_language(source)}_to_{base_language(target)}" not in pairs:
        raise DragomanError(
            f"{origin.name} translates only {', '.join(pairs).replace('_', ' ')}; use another"
        )


def _language_codes(tag: str) -> Iterator[str]:
    """Yield the codes by which a model may know a language, from the most specific on."""
    language = Language.get(tag).maximize()
    base = base_language(tag)
    three_letter_codes = [language.to_alpha3()]
    if base in _STANDARD_FORMS:
        three_letter_codes.insert(0, _STANDARD_FORMS[base])
    if base == "zh":
        three_letter_codes.append("cmn")
    yield tag.replace("-", "_")
    for code in three_letter_codes:
        yield f"{code}_{language.script}"
    yield from three_letter_codes
    yield "no" if base == "nb" else base
