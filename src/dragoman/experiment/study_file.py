"""A study's file."""

import difflib
import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from dragoman.errors import DragomanError, FileError
from dragoman.text.lines import read_text

Value = TypeVar("Value")
Count = Annotated[int, Meta(ge=1)]
Minutes = Annotated[float, Meta(gt=0)]
Seed = Annotated[int, Meta(ge=0)]
Word = Annotated[str, Meta(pattern=r"\A[\w.:,@-]+\Z")]  # It goes into a batch script.

_NAME = re.compile(r"\w[\w .+-]{0,59}")
_MOST_BYTES, _DEEPEST = 1 << 20, 10


class CorpusConfig(Struct, forbid_unknown_fields=True):
    read: str | None = None
    mix: list[str] = []
    size: Count | list[Count] | None = None
    dev: Count | str | None = None  # so many pairs are split off, or it is read from there
    test: Count | str | None = None


class SystemConfig(Struct, forbid_unknown_fields=True):
    """It is trained, or is a `model` already, or has only its `outputs`."""

    train: str | list[str] | None = None
    dev: str | None = None
    engine: str | list[str] = "auto"
    settings: dict[str, Any] = {}
    minutes: Minutes | list[Minutes] | None = None
    steps: Count | list[Count] | None = None
    seeds: Seed | list[Seed] | None = None
    base: str | list[str] | None = None
    teacher: str | list[str] | None = None
    originals: bool | list[bool] = True
    simultaneous: bool = False
    model: str | list[str] | None = None
    outputs: dict[str, str] = {}
    wait: Count | str | list[Count | str] | None = None
    beam: Count | list[Count] | None = None
    checkpoint: Count | list[Count] | None = None


class ReviewConfig(Struct, forbid_unknown_fields=True):
    test: str | list[str] | None = None
    systems: list[str] = []
    with_reference: bool = False  # as one more system
    task: str | None = None
    scale: str | None = None
    tagset: str | None = None
    sample: Count | None = None
    raters: Seed | list[str] = 1
    ask: list[str] = []


class SlurmConfig(Struct, forbid_unknown_fields=True):
    memory: Word = "8GB"
    walltime: Word = "24:00:00"
    queue: Word | None = None
    account: Word | None = None
    gres: Word | None = None
    host: Word | None = None


class Study(Struct, kw_only=True, forbid_unknown_fields=True):
    title: str = ""
    source: str = field(name="from")
    target: str = field(name="to")
    tests: Annotated[list[str], Meta(min_length=1)]
    metrics: list[str] = field(default_factory=lambda: ["bleu", "chrf++"])
    tokenise: str | None = None
    lowercase: bool = False
    char_order: Count = 6
    minutes: Minutes | None = None
    seeds: Seed | list[Seed] = 1
    threads: Count = 1
    corpora: dict[str, CorpusConfig]
    systems: dict[str, SystemConfig]
    review: ReviewConfig | None = None
    slurm: SlurmConfig = field(default_factory=SlurmConfig)
    extends: str | None = None
    skip: list[str] = []


def as_list(given: Value | list[Value]) -> list[Value]:
    return given if isinstance(given, list) else [given]


def describe_unknown(what: str, name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, 1, 0.5)
    return f"unknown {what} '{name}'; " + (
        f"did you mean {close[0]}?" if close else f"there are {', '.join(known) or 'none'}"
    )


def read_study(path: Path, replacements: Sequence[str] = ()) -> Study:
    """Its paths are absolute. Each replacement is NAME=CORPUS."""
    given = _tables(path, 0)
    try:
        study = msgspec.convert(given, Study)
    except msgspec.ValidationError as error:
        raise FileError(
            path, str(error).replace("`$.", "`").replace("Object missing", "It lacks the")
        ) from None
    for name in study.skip:
        if name not in (*study.systems, *study.corpora):
            raise FileError(
                path, describe_unknown("system or corpus", name, [*study.systems, *study.corpora])
            )
        (study.systems if name in study.systems else study.corpora).pop(name)
    for replacement in replacements:
        name, _, place = replacement.partition("=")
        if name not in study.corpora or not place:
            raise DragomanError(
                f"--corpus takes NAME=CORPUS: {describe_unknown('corpus', name, study.corpora)}"
            )
        study.corpora[name].read, study.corpora[name].mix = _absolute(place, Path()), []
    for corpus in study.corpora.values():
        _take_parts(corpus)
    study.title = study.title or path.stem
    return study


def _take_parts(corpus: CorpusConfig) -> None:
    """A folder of nothing but train, dev and test, as `corpus split` leaves one, has those parts."""
    folder = Path(corpus.read or "")
    parts = {
        part: found
        for part in ("train", "dev", "test")
        if corpus.read and (found := sorted(folder.glob(f"{part}.*")))
    }
    named = {part: str(found[0] if len(found) == 1 else folder / part) for part, found in parts.items()}
    others = (
        path for path in folder.glob("[!.]*") if path.name.partition(".")[0] not in (*parts, "left-out")
    )
    if ("train" in named or "test" in named) and not any(others):
        corpus.read, corpus.dev, corpus.test = (
            named.get("train"),
            named.get("dev", corpus.dev),
            named.get("test", corpus.test),
        )


def _tables(path: Path, depth: int) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES or depth > _DEEPEST:
        raise FileError(path, "is over 1 MB, or extends itself; check that it is the right file")
    try:
        given = tomllib.loads(text := read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not valid TOML: {error}") from None
    _check_keys(given, Study, path, text)
    for key, inner in (("review", ReviewConfig), ("slurm", SlurmConfig)):
        _check_keys(given.get(key), inner, path, text)
    for key, kind in (("corpora", CorpusConfig), ("systems", SystemConfig)):
        for name, table in given[key].items() if isinstance(given.get(key), dict) else ():
            _check_keys(table, kind, path, text)
            if not _NAME.fullmatch(name):
                raise FileError(
                    path, f"'{name}' cannot be a name; use up to 60 letters, digits, spaces and . + -"
                )
            try:
                msgspec.convert(table, kind)
            except msgspec.ValidationError as error:
                raise FileError(path, str(error).replace("`$", f"`{key}.{name}")) from None
    _anchor(given, path.parent)
    if not isinstance(parent := given.get("extends"), str):
        return given
    inherited = _tables(path.parent / parent, depth + 1)
    merged = {
        key: inherited.get(key, {}) | given[key]
        for key in ("corpora", "systems")
        if isinstance(given.get(key), dict)
    }
    return inherited | given | merged


def _check_keys(table: object, kind: type[Struct], path: Path, text: str) -> None:
    known = [one.encode_name for one in msgspec.structs.fields(kind)]
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            found = re.search(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(key)}\"?\s*[=.\]]", text)
            raise FileError(
                path, describe_unknown("key", key, known), found and text.count("\n", 0, found.start()) + 1
            )


def _anchor(given: dict[str, Any], folder: Path) -> None:
    """Paths count from the file that has them."""

    def tables(key: str) -> list[dict[str, Any]]:
        return list(given[key].values()) if isinstance(given.get(key), dict) else []

    def if_there(name: str) -> str:
        parts = (
            (prefix, part.removeprefix(prefix))
            for part in name.split("+")
            for prefix in ["hub:" * part.startswith("hub:")]
        )
        whole = _absolute(name, folder)
        return (
            whole
            if name and Path(whole).exists()
            else "+".join(
                prefix + (_absolute(rest, folder) if rest and (folder / rest).exists() else rest)
                for prefix, rest in parts
            )
        )

    for corpus in tables("corpora"):
        corpus |= {
            key: _absolute(corpus[key], folder)
            for key in ("read", "dev", "test")
            if isinstance(corpus.get(key), str)
        }
    for system in tables("systems"):
        system["outputs"] = {
            test: str((folder / file).resolve()) for test, file in system.get("outputs", {}).items()
        }
        for key in {"model", "base"} & set(system):
            system[key] = (
                list(map(if_there, system[key])) if isinstance(system[key], list) else if_there(system[key])
            )
    if isinstance(review := given.get("review"), dict) and isinstance(review.get("tagset"), str):
        review["tagset"] = if_there(review["tagset"])


def _absolute(corpus: str, folder: Path) -> str:
    if corpus.startswith("opus:"):
        return corpus
    parts = [corpus] if (folder / corpus).exists() else corpus.split(",")
    return ",".join(str((folder / Path(part).expanduser()).resolve()) for part in parts)
