"""What a MODEL can be: a folder, `pseudo`, `hub:NAME`, a provider, or several of these joined by `+`."""

import hashlib
import importlib
import logging
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dragoman.engines import pseudo
from dragoman.engines.base import Engine, LoadOptions
from dragoman.engines.pivot import PivotEngine, PivotStep
from dragoman.errors import DragomanError
from dragoman.models.folder import DESCRIPTION, engine_files, read_info
from dragoman.text.languages import fit
from dragoman.util.extras import require

log = logging.getLogger("dragoman")

HUB = "hub:"
_PROVIDERS = ("deepl", "google", "microsoft", "libretranslate", "openai")
# Each module has `load(folder, loading) -> Engine`, and may need an extra. It is imported on demand.
ENGINES = {
    "phrase": ("dragoman.engines.phrase.engine", None),
    "transformer": ("dragoman.engines.neural.engine", "runtime"),
    "lstm": ("dragoman.engines.neural.engine", "neural"),
    "gru": ("dragoman.engines.neural.engine", "neural"),
    "combined": ("dragoman.engines.combination.engine", "runtime"),
    "pretrained": ("dragoman.engines.pretrained.engine", "hub"),
}


class Opened(NamedTuple):
    engine: Engine
    source: str | None
    target: str | None
    identity: str  # equal where the translations would be


def load_engine(name: str, files: Path, loading: LoadOptions) -> Engine:
    if name not in ENGINES:
        raise DragomanError(f"this release has no engine '{name}'; upgrade Dragoman")
    module, extra = ENGINES[name]
    if extra:
        require(extra, f"this {name} model")
    engine: Engine = importlib.import_module(module).load(files, loading)
    return engine


def hub_files(name: str) -> Path:
    require("hub", "a model from Hugging Face")
    from dragoman.engines.pretrained.files import fetched

    return fetched(name.removeprefix(HUB))


def open_model(name: str, loading: LoadOptions) -> Opened:
    if len(chain := _chain(name)) > 1:
        return _open_chain(chain, loading)
    source, target = _languages(name, loading)
    loading = replace(loading, source=source, target=target)
    if _is_folder(name):
        info = read_info(Path(name))
        files = engine_files(Path(name), info)
        digest = hashlib.sha256(Path(name, DESCRIPTION).read_bytes()).hexdigest()
        return Opened(load_engine(info.engine, files, loading), source, target, digest)
    if name == pseudo.NAME:
        return Opened(pseudo.PseudoEngine(), source, target, name)
    if not source or not target:
        raise DragomanError(f"{name.partition(':')[0]} needs the languages; give --from and --to")
    if name.startswith(HUB):
        return Opened(
            load_engine("pretrained", files := hub_files(name), loading), source, target, files.name
        )
    from dragoman.engines.providers import engine

    return Opened(engine.load(name, source, target), source, target, name)


def is_provider(name: str) -> bool:
    """Whether it, or a part of its chain, is reached over HTTP."""
    return any(not _is_folder(one) and one != pseudo.NAME and not one.startswith(HUB) for one in _chain(name))


def short_name(name: str) -> str:
    """For other people: without folders, or a server's address."""
    return "+".join(
        Path(one.removeprefix(HUB)).resolve().name
        if Path(one.removeprefix(HUB)).exists()
        else re.sub(r":https?://.*", "", one)
        for one in _chain(name)
    )


def _is_folder(name: str) -> bool:
    is_other = name == pseudo.NAME or name.startswith(HUB) or name.partition(":")[0].lower() in _PROVIDERS
    return not is_other or (
        ":" not in name and Path(name).is_dir() and (name != pseudo.NAME or Path(name, DESCRIPTION).exists())
    )


def own_languages(name: str) -> list[str | None]:
    if len(chain := _chain(name)) > 1:
        return [own_languages(chain[0])[0], own_languages(chain[-1])[1]]
    if _is_folder(name):
        info = read_info(Path(name))
        return [info.source, info.target]
    if name.startswith(HUB):
        files = hub_files(name)
        from dragoman.engines.pretrained import wording

        return wording.own_languages(files)
    return [None, None]


def _languages(name: str, loading: LoadOptions) -> list[str | None]:
    own, asked = own_languages(name), (loading.source, loading.target)
    if any(ours and theirs and fit(ours, theirs) is None for ours, theirs in zip(own, asked, strict=True)):
        raise DragomanError(
            f"{name} translates {own[0] or 'several'} to {own[1] or 'several'}; leave out --from and --to"
        )
    return [ours or theirs for ours, theirs in zip(own, asked, strict=True)]


def _chain(name: str) -> list[str]:
    """A plus sign may also be part of a folder's name."""
    chain = [""]
    for part in name.split("+") if not Path(name.removeprefix(HUB)).exists() else [name]:
        is_whole = chain[-1] and (not _is_folder(chain[-1]) or Path(chain[-1], DESCRIPTION).exists())
        chain[-1:] = [chain[-1], part] if is_whole else [f"{chain[-1]}+{part}" if chain[-1] else part]
    return chain


def _open_chain(names: list[str], loading: LoadOptions) -> Opened:
    own, languages = list(map(own_languages, names)), [loading.source]
    for at, ((_, written), (read, _)) in enumerate(pairwise(own)):
        if written and read and fit(written, read) is None:
            raise DragomanError(
                f"{names[at]} writes {written}, and {names[at + 1]} reads {read}; check their order"
            )
        if not (written or read):
            log.info(f"Going through English between {names[at]} and {names[at + 1]}.")
        languages.append(written or read or "en")
    opened = [
        open_model(name, replace(loading, source=source, target=target))
        for name, source, target in zip(names, languages, [*languages[1:], loading.target], strict=True)
    ]
    engine = PivotEngine([PivotStep(one.engine, one.source) for one in opened])
    return Opened(engine, opened[0].source, opened[-1].target, "+".join(part.identity for part in opened))
