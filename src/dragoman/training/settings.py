"""Turning the settings that a user gave into each engine's typed settings."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import msgspec.inspect

from dragoman.engines.job import EngineSettings
from dragoman.engines.registry import EngineSpec
from dragoman.errors import DragomanError
from dragoman.util.options import option


def setting_name(spelling: str) -> str:
    """Return the name of the setting that a user means by this spelling."""
    return spelling.lower().replace("-", "_")


def setting_names(engines: Sequence[EngineSpec]) -> set[str]:
    """Return the names of the settings that any of these engines has."""
    return {name for spec in engines for name in spec.load_settings_class().__struct_fields__}


def parse_settings(engines: Sequence[EngineSpec], values: Mapping[str, object]) -> dict[str, EngineSettings]:
    """Return each engine's settings, by the engine's name.

    An engine takes the keys that it knows, and every key must be known to one of them. A value may be a
    string, as it is on the command line.
    """
    classes = {spec.name: spec.load_settings_class() for spec in engines}
    field_types: dict[str, Any] = {}
    for settings_class in classes.values():
        field_types |= {field.name: field.type for field in msgspec.structs.fields(settings_class)}
    converted = {}
    for spelling, value in values.items():
        key = setting_name(spelling)
        if key not in field_types:
            close = difflib.get_close_matches(key, field_types, n=1)
            hint = f"did you mean {close[0]}? " if close else ""
            raise DragomanError(
                f"unknown setting '{spelling}'; {hint}{option('--set')} takes {', '.join(field_types)}"
            )
        converted[key] = _convert_value(key, value, field_types[key])
    settings = {}
    for name, settings_class in classes.items():
        arguments = {
            key: value for key, value in converted.items() if key in settings_class.__struct_fields__
        }
        settings[name] = settings_class(**arguments)
    return settings


def _convert_value(key: str, value: object, field_type: Any) -> Any:
    try:
        return msgspec.convert(value.lower() if isinstance(value, str) else value, field_type, strict=False)
    except msgspec.ValidationError:
        allowed = _describe_allowed_values(field_type)
        raise DragomanError(f"{key} cannot be '{value}'; {option('--set')} {key} takes {allowed}") from None


def _describe_allowed_values(field_type: object) -> str:
    info = msgspec.inspect.type_info(field_type)
    if isinstance(info, msgspec.inspect.UnionType):  # Its other member is None, which the engine fills in.
        info = info.types[0]
    if isinstance(info, msgspec.inspect.LiteralType):
        return " or ".join(map(str, info.values))
    if isinstance(info, msgspec.inspect.IntType | msgspec.inspect.FloatType):
        number = "a whole number" if isinstance(info, msgspec.inspect.IntType) else "a number"
        upper_bound = "up" if info.le is None else f"to {info.le}"
        return f"{number} from {info.ge} {upper_bound}"
    return "true or false"
