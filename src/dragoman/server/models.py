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
    """A model that is served, with its languages and its queue."""

    name: str
    source: str
    target: str
    translator: Translator
    batcher: Batcher


class ServedModels:
    """The served models, in the order in which they were named."""

    def __init__(self, translators: Mapping[str, Translator], remote: Collection[str]) -> None:
        self.models: list[ServedModel] = []
        self._remote = remote
        for name, translator in translators.items():
            if not translator.source or not translator.target:
                raise DragomanError(f"{name} does not know its languages; give --from and --to")
            self.models.append(
                ServedModel(name, translator.source, translator.target, translator, Batcher(translator))
            )
        self.find = lru_cache(1000)(self._find)

    def matching(self, source: str, target: str, name: str = "") -> list[ServedModel]:
        """Return the models that fit, with the best fit first. An empty argument fits every model."""
        candidates = []
        for index, model in enumerate(self.models):
            if name and name != model.name:
                continue
            source_distance = _language_distance(source, model.source)
            target_distance = _language_distance(target, model.target)
            if source_distance is not None and target_distance is not None:
                candidates.append((source_distance + target_distance, index))
        return [self.models[index] for _, index in sorted(candidates)]

    def _find(self, source: str, target: str, name: str) -> ServedModel:
        """Return the model that fits best, or refuse the request."""
        candidates = self.matching(source, target, name)
        if not candidates:
            pairs = ", ".join(f"{model.name} ({model.source} to {model.target})" for model in self.models)
            requested = name or f"{source or 'any'} to {target or 'any'}"
            raise DragomanError(f"{requested} is not supported as asked; there are {pairs}")
        return candidates[0]

    def detect(self, text: str, target: str | None = None) -> dict[str, object]:
        """Identify a text's language. With a `target`, choose among those that are translated into it."""
        sources = [
            model.source
            for model in self.models
            if _language_distance(target or "", model.target) is not None
        ]
        is_restricted = bool(target and sources)
        if not any(map(str.isalpha, text)):
            return {"confidence": 0, "language": sources[0] if is_restricted else "en"}
        likelihoods = _language_likelihoods(text)
        candidates = list(map(base_language, sources)) if is_restricted else list(likelihoods)
        best = max(candidates, key=lambda code: likelihoods.get(code, 0))
        # The answer uses a model's own tag, such as pt-BR, where one has that language.
        served_tags = [*(model.target for model in self.models), *sources]
        language = next((tag for tag in served_tags if base_language(tag) == best), best)
        confidence = round(100 * likelihoods.get(best, 0) / sum(likelihoods.values()))
        return {"confidence": confidence, "language": language}

    def describe_languages(self) -> list[dict[str, object]]:
        """List each served language with those that it is translated into, for `/languages`."""
        targets: dict[str, list[str]] = {}
        for model in self.models:
            targets.setdefault(model.source, []).append(model.target)
            targets.setdefault(model.target, [])
        return [describe_language(code) | {"targets": list(dict.fromkeys(targets[code]))} for code in targets]

    def describe_models(self) -> list[dict[str, object]]:
        """List each model with what the page needs to know of it, for `/models`."""
        return [
            {
                "name": model.name,
                "source": describe_language(model.source) | {"rtl": is_right_to_left(model.source)},
                "target": describe_language(model.target) | {"rtl": is_right_to_left(model.target)},
                "simultaneous": model.translator.is_simultaneous,
                "remote": model.name in self._remote,
                "wait": model.translator.default_wait,
            }
            for model in self.models
        ]


def _language_likelihoods(text: str) -> dict[str, float]:
    """Return each language's likelihood for a text, relative to that of the likeliest."""
    import py3langid

    log_likelihoods = dict(py3langid.rank(text[:_CHARACTERS_TO_DETECT]))
    highest = max(log_likelihoods.values())
    return {code: math.exp(score - highest) for code, score in log_likelihoods.items()}


def describe_language(code: str) -> dict[str, object]:
    """Return a language's code and name, as LibreTranslate's API gives them."""
    return {"code": code, "name": language_name(code)}


def _language_distance(requested: str, served: str) -> int | None:
    return match_language(_ALIASES.get(requested.lower(), requested), served) if requested else 0
