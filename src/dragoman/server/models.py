"""The models that are served, and which of them a request means."""

import math
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.server.batching import Batcher
from dragoman.text.languages import base_language, is_right_to_left, language_name, match_language
from dragoman.translate.translator import Translator

_ALIASES = {"pb": "pt-BR", "zt": "zh-Hant"}
_CHARACTERS_TO_DETECT = 2000


class ServedModel(NamedTuple):
    name: str
    source: str
    target: str
    translator: Translator
    batcher: Batcher


class ServedModels:
    def __init__(self, translators: Mapping[str, Translator], remote: Collection[str]) -> None:
        self.models, self._remote = list[ServedModel](), remote
        for name, translator in translators.items():
            if not translator.source or not translator.target:
                raise DragomanError(f"{name} does not know its languages; give --from and --to")
            self.models.append(
                ServedModel(name, translator.source, translator.target, translator, Batcher(translator))
            )
        self.find = lru_cache(1000)(self._find)

    def _find(self, source: str, target: str, name: str) -> ServedModel:
        """Of equally fitting ones, the first."""
        models = [one for one in self.models if name in ("", one.name)]
        fits = [(_fit(source, one.source), _fit(target, one.target), at) for at, one in enumerate(models)]
        ranked = sorted(
            (ours + theirs, at) for ours, theirs, at in fits if ours is not None and theirs is not None
        )
        if not ranked:
            pairs = ", ".join(f"{one.name} ({one.source} to {one.target})" for one in self.models)
            asked = name or f"{source or 'any'} to {target or 'any'}"
            raise DragomanError(f"{asked} is not supported as asked; there are {pairs}")
        return models[ranked[0][1]]

    def detect(self, text: str, target: str | None = None) -> dict[str, object]:
        """With a `target`, the likeliest language that can be translated into it."""
        import py3langid

        sources = [one.source for one in self.models if _fit(target or "", one.target) is not None]
        own = {base_language(tag): tag for tag in [*(one.target for one in self.models), *sources][::-1]}
        if not any(map(str.isalpha, text)):
            return {"confidence": 0, "language": sources[0] if target and sources else "en"}
        ranks = dict(py3langid.rank(text[:_CHARACTERS_TO_DETECT]))
        top = max(ranks.values())
        chances = {code: math.exp(score - top) for code, score in ranks.items()}
        choices = list(map(base_language, sources)) if target and sources else list(chances)
        best = max(choices, key=lambda code: chances.get(code, 0))
        return {
            "confidence": round(100 * chances.get(best, 0) / sum(chances.values())),
            "language": own.get(best, best),
        }

    def languages(self) -> list[dict[str, object]]:
        codes = dict.fromkeys(code for one in self.models for code in (one.source, one.target))
        return [
            named(code)
            | {"targets": list(dict.fromkeys(one.target for one in self.models if one.source == code))}
            for code in codes
        ]

    def described(self) -> list[dict[str, object]]:
        return [
            {
                "name": one.name,
                "source": named(one.source) | {"rtl": is_right_to_left(one.source)},
                "target": named(one.target) | {"rtl": is_right_to_left(one.target)},
                "simultaneous": one.translator.is_simultaneous,
                "remote": one.name in self._remote,
                "wait": one.translator.default_wait,
            }
            for one in self.models
        ]


def named(code: str) -> dict[str, object]:
    return {"code": code, "name": language_name(code)}


def _fit(asked: str, own: str) -> int | None:
    return match_language(_ALIASES.get(asked.lower(), asked), own) if asked else 0
