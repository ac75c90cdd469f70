"""Reading the model that a training run starts from."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from dragoman.engines.registry import ENGINES
from dragoman.errors import DragomanError, FileError
from dragoman.models.catalogue import find_licence
from dragoman.models.folder import Provenance, engine_files, part_files, read_model_info
from dragoman.models.ref import ModelRef
from dragoman.text.languages import base_language, match_language
from dragoman.util.options import option

NO_BASE = "none"


class BaseModel(NamedTuple):
    """The model that a run fine-tunes."""

    engine: str
    lowercase: bool
    files: Path
    fingerprint: str
    provenance: Provenance | None


def read_base(name: str, source: str, target: str) -> BaseModel:
    """Read a folder or fetch a published model, and refuse one that cannot be fine-tuned for the pair."""
    if ModelRef.single(name).is_downloaded:
        return _read_hub_base(name, source, target)
    return _read_folder_base(Path(name), source, target)


def _read_hub_base(name: str, source: str, target: str) -> BaseModel:
    ref = ModelRef.single(name).resolve(source, target)
    assert ref.spec is not None
    model_source, model_target = ref.own_languages()
    for language, requested in ((model_source, source), (model_target, target)):
        if language and match_language(language, requested) is None:
            raise DragomanError(
                f"{name} translates {model_source} to {model_target}; give the same {language_options()}"
            )
    files = ref.download()
    provenance = Provenance(
        ref.short_name if Path(ref.location).exists() else ref.location, find_licence(ref.location)
    )
    return BaseModel(ref.spec.name, False, files, files.name, provenance)


def _read_folder_base(folder: Path, source: str, target: str) -> BaseModel:
    info = read_model_info(folder)
    if info.engine not in ENGINES:
        raise FileError(folder, f"has the engine '{info.engine}', which this release lacks; upgrade Dragoman")
    # Of a model with several parts, the one that can be fine-tuned is taken.
    tunable = (spec.name for spec in ENGINES.values() if spec.can_fine_tune)
    engine = next((name for name in tunable if part_files(folder, info, name)), None)
    if engine is None:
        raise FileError(
            folder,
            f"is a {info.engine} model, which {option('--base')} cannot fine-tune; "
            "train on both corpora at once",
        )
    for language, requested in ((info.source, source), (info.target, target)):
        if base_language(language or "und") != base_language(requested):
            raise FileError(
                folder, f"translates {info.source} to {info.target}; give the same {language_options()}"
            )
    files = engine_files(folder, info)
    digest = hashlib.sha256()
    for name in sorted(info.files):
        digest.update((files / name).read_bytes())
    part = part_files(folder, info, engine)
    assert part is not None
    return BaseModel(engine, info.settings["lowercase"], part, digest.hexdigest(), info.built_on)


def language_options() -> str:
    """Name the two options that give the languages, for a message."""
    return f"{option('--from')} and {option('--to')}"
