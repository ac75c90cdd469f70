"""The engines that can be trained, and the model that one may go on from."""

import hashlib
import importlib
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.engines.job import EngineSettings
from dragoman.engines.neural.settings import PretrainedSettings, RecurrentSettings, TransformerSettings
from dragoman.engines.phrase.settings import PhraseSettings
from dragoman.errors import DragomanError, FileError
from dragoman.models.folder import COMBINED, engine_files, part_files, read_info
from dragoman.models.ref import HUB, hub_files, own_languages
from dragoman.text.languages import base_language, fit
from dragoman.util.extras import require
from dragoman.util.launch import place


class Trainer(NamedTuple):
    """The module has `train(job, settings)` and, if it is cheap, `retrain(job, settings, tuned)`."""

    module: str
    settings: type[EngineSettings]
    extra: str | None = None


TRAINERS = {
    "phrase": Trainer("dragoman.engines.phrase.training", PhraseSettings),
    "transformer": Trainer("dragoman.engines.neural.training", TransformerSettings, "neural"),
    "lstm": Trainer("dragoman.engines.neural.training", RecurrentSettings, "neural"),
    "gru": Trainer("dragoman.engines.neural.training", RecurrentSettings, "neural"),
    "pretrained": Trainer("dragoman.engines.pretrained.training", PretrainedSettings, "hub"),
}
AUTOMATIC = ["phrase", "transformer"]


class BaseModel(NamedTuple):
    engine: str
    lowercase: bool
    files: Path
    fingerprint: str


def trainer_module(engine: str) -> Any:
    return importlib.import_module(TRAINERS[engine].module)


def engines_to_train(asked: str, base: BaseModel | None, simultaneous: bool = False) -> list[str]:
    name = asked.lower()
    if name not in ("auto", *TRAINERS, COMBINED):
        raise DragomanError(
            f"unknown engine '{asked}'; --engine takes auto, {', '.join(TRAINERS)}, {COMBINED}"
        )
    if base and name not in ("auto", base.engine):
        raise DragomanError(f"the --base model's engine is {base.engine}; leave out --engine")
    if base:
        name = base.engine
    if simultaneous and name not in ("auto", "transformer"):
        raise DragomanError(
            f"only a Transformer trains to wait; a {name} model streams without --simultaneous"
        )
    name = "transformer" if simultaneous else name
    if name == "pretrained" and not base:
        raise DragomanError("say which pretrained model to fine-tune, with --base hub:NAME")
    if place().processes > 1 and name in ("auto", "phrase", "pretrained", COMBINED):
        raise DragomanError(
            "only a network trains in several processes; add --engine transformer, lstm or gru"
        )
    if name == COMBINED:
        require("neural", "training the combined engine")
    if name in ("auto", COMBINED):
        return AUTOMATIC
    if extra := TRAINERS[name].extra:
        require(extra, f"training the {name} engine")
    return [name]


def read_base(name: str, source: str, target: str) -> BaseModel:
    own = own_languages(name) if name.startswith(HUB) else [None, None]
    if any(ours and fit(ours, asked) is None for ours, asked in zip(own, (source, target), strict=True)):
        raise DragomanError(f"{name} translates {own[0]} to {own[1]}; give the same --from and --to")
    if name.startswith(HUB):
        return BaseModel("pretrained", False, files := hub_files(name), files.name)
    info = read_info(folder := Path(name))
    if info.engine == "phrase":
        raise FileError(
            folder, "is a phrase model, which --base cannot fine-tune; train on both corpora at once"
        )
    engine = "transformer" if info.engine == COMBINED else info.engine
    if engine not in TRAINERS:
        raise FileError(folder, f"has the engine '{info.engine}', which this release lacks; upgrade Dragoman")
    if [base_language(code or "und") for code in (info.source, info.target)] != [
        base_language(source),
        base_language(target),
    ]:
        raise FileError(folder, f"translates {info.source} to {info.target}; give the same --from and --to")
    files, digest = engine_files(folder, info), hashlib.sha256()
    for file in sorted(info.files):
        digest.update((files / file).read_bytes())
    return BaseModel(
        engine, info.settings["lowercase"], part_files(folder, info, engine) or files, digest.hexdigest()
    )
