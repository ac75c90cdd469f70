"""A Transformer as a package for Argos Translate."""

import json
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from dragoman.engines.neural.ct2 import export_transformer
from dragoman.engines.neural.text.tokenisers import SUBWORDS_FILE
from dragoman.engines.registry import Languages
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.text.languages import base_language, language_name

_ITS_CODES = {"pt-BR": "pb", "zh-Hant": "zt", "zh-TW": "zt"}
_FLOAT, _INT64, _INTS = 1, 7, 7  # as ONNX numbers two types of tensor, and one of attribute


def export_argos(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a package for Argos Translate."""
    assert languages is not None
    codes = [_ITS_CODES.get(tag, base_language(tag)) for tag in languages]
    metadata = {"package_version": version("dragoman"), "argos_version": "1.11.0"}
    for side, code, tag in zip(("from", "to"), codes, languages, strict=True):
        metadata |= {f"{side}_code": code, f"{side}_name": language_name(tag)}
    root = "dragoman-{}_{}".format(*codes)
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as package:
        export_transformer(files, Path(scratch))
        if not Path(scratch, SUBWORDS_FILE).exists():
            raise DragomanError("Argos needs subwords; train without --set tokens=words")
        for path in sorted(Path(scratch).iterdir()):
            package.write(path, f"{root}/{'' if path.name == SUBWORDS_FILE else 'model/'}{path.name}")
        package.writestr(f"{root}/metadata.json", json.dumps(metadata, indent=2))
        package.writestr(f"{root}/minisbd/sentences.onnx", _sentence_splitter())


def _sentence_splitter() -> bytes:
    """Without one, Argos downloads its own. This is one rule in the form of a convolution over characters.

    A sentence ends at . ! or ? before a space and a capital, unless a capital is just before it, as in "Dr."
    """
    letters = map(chr, range(0x2000))
    kinds = dict.fromkeys(".!?…", 2) | {" ": 3} | dict.fromkeys(filter(str.isupper, letters), 4)
    vocabulary = {"lang": "", "_unit2id": {"<PAD>": 0, "<UNK>": 1, **kinds}}
    rule = np.zeros((3, 5, 5), np.float32)  # [nothing, a word's end or a sentence's, kind, place]
    rule[2, [4, 4, 2, 3, 4], range(5)] = -1, -1, 1, 1, 1
    tensors = {"kinds": np.eye(5, dtype=np.float32), "rule": rule, "bias": np.array([2.5, -9, 0], np.float32)}
    nodes = [
        _node("Gather", ["kinds", "units"], "rows"),
        _node("Transpose", ["rows"], "columns", perm=[0, 2, 1]),
        _node("Conv", ["columns", "rule", "bias"], "scores", pads=[2, 2]),
        _node("Transpose", ["scores"], "out", perm=[0, 2, 1]),
    ]
    graph = _message(
        *((1, node) for node in nodes),
        (2, "sentences"),
        *((5, _tensor(*named)) for named in tensors.items()),
        (11, _value("units", _INT64)),
        (11, _value("features", _FLOAT)),
        (12, _value("out", _FLOAT)),
    )
    told = {"config": {"feat_funcs": ["space_before"]}, "vocab": vocabulary}
    notes = ((14, _message((1, key), (2, json.dumps(value)))) for key, value in told.items())
    return _message((1, 7), (8, _message((2, 13))), (7, graph), *notes)


def _node(operator: str, inputs: list[str], output: str, **attributes: list[int]) -> bytes:
    told = (
        _message((1, name), *((8, one) for one in values), (20, _INTS)) for name, values in attributes.items()
    )
    return _message(*((1, name) for name in inputs), (2, output), (4, operator), *((5, one) for one in told))


def _tensor(name: str, array: Array) -> bytes:
    return _message(
        *((1, size) for size in array.shape), (2, _FLOAT), (8, name), (9, array.astype("<f4").tobytes())
    )


def _value(name: str, kind: int) -> bytes:
    return _message((1, name), (2, _message((1, _message((1, kind))))))


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """A protocol buffer, from each field's number and value."""
    parts = []
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        parts += (
            [_varint(8 * number), _varint(data)]
            if isinstance(data, int)
            else [_varint(8 * number + 2), _varint(len(data)), data]
        )
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)
