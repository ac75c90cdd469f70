"""From `--settings` and `--set` to an engine's typed settings."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import msgspec.inspect

from dragoman.engines.job import EngineSettings
from dragoman.engines.registry import EngineSpec
from dragoman.errors import DragomanError, FileError
from dragoman.text.lines import read_text
from dragoman.util.options import option


def gather_settings(file: Path | None, assignments: Sequence[str]) -> dict[str, object]:
    """The file's values, with the assignments over them."""
    values: dict[str, object] = {}
    if file is not None:
        try:
            values = tomllib.loads(read_text(file))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise FileError(file, f"is not valid TOML: {error}") from None
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise DragomanError(f"--set {assignment} has no value; write --set KEY=VALUE")
        values[key.strip()] = value.strip()
    return values


def parse_settings(engines: Sequence[EngineSpec], values: Mapping[str, object]) -> dict[str, EngineSettings]:
    """Return each engine's settings by its name. It takes the keys that it has, and some engine must."""
    kinds = {spec.name: spec.load_settings_class() for spec in engines}
    fields = {field.name: field.type for kind in kinds.values() for field in msgspec.structs.fields(kind)}
    chosen = {}
    for written, value in values.items():
        key = written.lower().replace("-", "_")
        if key not in fields:
            close = difflib.get_close_matches(key, fields, 1)
            hint = f"did you mean {close[0]}? " if close else ""
            raise DragomanError(
                f"unknown setting '{written}'; {hint}{option('--set')} takes {', '.join(fields)}"
            )
        try:
            chosen[key] = msgspec.convert(
                value.lower() if isinstance(value, str) else value, fields[key], strict=False
            )
        except msgspec.ValidationError:
            raise DragomanError(
                f"{key} cannot be '{value}'; {option('--set')} {key} takes {_allowed(fields[key])}"
            ) from None
    return {
        name: kind(**{key: chosen[key] for key in kind.__struct_fields__ if key in chosen})
        for name, kind in kinds.items()
    }


def _allowed(annotation: object) -> str:
    kind = msgspec.inspect.type_info(annotation)
    if isinstance(kind, msgspec.inspect.UnionType):  # with None, which leaves it to the engine
        kind = kind.types[0]
    if isinstance(kind, msgspec.inspect.LiteralType):
        return " or ".join(map(str, kind.values))
    if isinstance(kind, msgspec.inspect.IntType | msgspec.inspect.FloatType):
        number = "a whole number" if isinstance(kind, msgspec.inspect.IntType) else "a number"
        return f"{number} from {kind.ge}" + (" up" if kind.le is None else f" to {kind.le}")
    return "true or false"
