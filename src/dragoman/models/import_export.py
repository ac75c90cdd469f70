"""Importing models from other tools, and exporting them."""

import sys
from importlib import resources
from pathlib import Path

from dragoman.engines.registry import ENGINES
from dragoman.errors import DragomanError, FileError
from dragoman.models.folder import ModelInfo, check_destination, part_files, publish_model, read_model_info
from dragoman.models.workdir import open_workdir
from dragoman.text.languages import parse_language
from dragoman.util.environment import require_extra
from dragoman.util.options import option
from dragoman.util.storage import atomic_path, write_bytes


def import_moses(ini: Path, out: Path, source: str | None, target: str | None, force: bool) -> ModelInfo:
    """Make a model folder of the Moses model that a `moses.ini` describes."""
    if (source is None) != (target is None):
        raise DragomanError(f"give both {option('--from')} and {option('--to')}, or neither")
    check_destination(out, force)
    languages = (parse_language(source), parse_language(target)) if source and target else None
    spec = next(spec for spec in ENGINES.values() if "moses" in spec.importers)
    with open_workdir(out, "import") as scratch:
        files = scratch / spec.name
        source, target = spec.load_importer("moses")(ini, files, languages)
        return publish_model(files, ModelInfo(source=source, target=target, engine=spec.name), out)


def _export_agent(folder: Path, out: Path) -> None:
    read_model_info(folder)
    if out.exists() or out.suffix != ".py":
        raise FileError(out, f"cannot be the agent; give {option('--out')} a new file whose name ends in .py")
    agent = resources.files("dragoman.translate.streaming").joinpath("simuleval_agent.py").read_text("utf-8")
    settings = f"DRAGOMAN = {[sys.executable, '-m', 'dragoman']!a}\nMODEL = {str(folder.resolve())!a}\n"
    write_bytes(out, agent.replace('DRAGOMAN = ["dragoman"]\nMODEL = "."\n', settings).encode())


def export_model(folder: Path, kind: str, out: Path) -> None:
    """Write a model in another tool's format, or write an agent through which SimulEval can run it."""
    if kind.lower() == "simuleval":
        _export_agent(folder, out)
        return
    specs = {name: spec for spec in ENGINES.values() for name in spec.exporters}
    if kind.lower() not in specs:
        raise DragomanError(
            f"cannot export as '{kind}'; {option('--as')} takes {', '.join(specs)} or simuleval"
        )
    spec = specs[kind.lower()]
    info = read_model_info(folder)
    files = part_files(folder, info, spec.name)
    if files is None:
        raise FileError(
            folder,
            f"only a {spec.name} model can be exported as {kind}; train with {option('--engine', spec.name)}",
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileError(out, f"exists already; choose another {option('--out')}")
    if spec.extra:
        require_extra(spec.extra, f"exporting as {kind.lower()}")
    languages = (info.source, info.target) if info.source and info.target else None
    with atomic_path(out) as staged:
        spec.load_exporter(kind.lower())(files, staged, languages)
