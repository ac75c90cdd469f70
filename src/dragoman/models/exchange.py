"""Models in and out of other tools."""

import sys
from importlib import resources
from pathlib import Path

from dragoman.engines.phrase.model import load_model, save_model
from dragoman.engines.phrase.moses.exporting import write_moses
from dragoman.engines.phrase.moses.importing import read_moses
from dragoman.errors import DragomanError, FileError
from dragoman.models.folder import ModelInfo, check_destination, part_files, publish, read_info
from dragoman.text.languages import parse_language
from dragoman.training.workshop import workshop
from dragoman.util.extras import require
from dragoman.util.storage import atomic_path, write_bytes


def import_moses(ini: Path, out: Path, source: str | None, target: str | None, force: bool) -> ModelInfo:
    if (source is None) != (target is None):
        raise DragomanError("give both --from and --to, or neither")
    check_destination(out, force)
    model = read_moses(ini, (parse_language(source), parse_language(target)) if source and target else None)
    conventions = model.lexis.conventions
    info = ModelInfo(source=conventions.source, target=conventions.target, engine="phrase")
    with workshop(out, "import") as scratch:
        save_model(model, scratch / "phrase")
        return publish(scratch / "phrase", info, out)


def _export_moses(files: Path, info: ModelInfo, out: Path) -> None:
    write_moses(load_model(files), out)


def _export_ctranslate2(files: Path, info: ModelInfo, out: Path) -> None:
    require("runtime", "exporting as ctranslate2")
    from dragoman.engines.neural.compiling import export_transformer

    export_transformer(files, out)


def _export_argos(files: Path, info: ModelInfo, out: Path) -> None:
    require("runtime", "exporting as argos")
    from dragoman.engines.neural.argos import export_argos

    assert info.source and info.target
    export_argos(files, info.source, info.target, out)


def _export_agent(folder: Path, out: Path) -> None:
    read_info(folder)
    if out.exists() or out.suffix != ".py":
        raise FileError(out, "cannot be the agent; give --out a new file whose name ends in .py")
    agent = resources.files("dragoman.translate.streaming").joinpath("simuleval_agent.py").read_text("utf-8")
    places = f"DRAGOMAN = {[sys.executable, '-m', 'dragoman']!a}\nMODEL = {str(folder.resolve())!a}\n"
    write_bytes(out, agent.replace('DRAGOMAN = ["dragoman"]\nMODEL = "."\n', places).encode())


# For each format, the engine that it can hold.
_EXPORTS = {
    "moses": ("phrase", _export_moses),
    "ctranslate2": ("transformer", _export_ctranslate2),
    "argos": ("transformer", _export_argos),
}


def export(folder: Path, kind: str, out: Path) -> None:
    if kind.lower() == "simuleval":
        _export_agent(folder, out)
        return
    if kind.lower() not in _EXPORTS:
        raise DragomanError(f"cannot export as '{kind}'; --as takes {', '.join(_EXPORTS)} or simuleval")
    info, (engine, write) = read_info(folder), _EXPORTS[kind.lower()]
    if not (files := part_files(folder, info, engine)):
        raise FileError(
            folder, f"only a {engine} model can be exported as {kind}; train with --engine {engine}"
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileError(out, "exists already; choose another --out")
    with atomic_path(out) as draft:
        write(files, info, draft)
