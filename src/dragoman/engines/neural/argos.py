"""Export of a Transformer as a package for Argos Translate."""

import json
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from dragoman.engines.neural.ct2_conversion import export_transformer
from dragoman.engines.neural.text.tokenisers import SUBWORDS_FILE
from dragoman.engines.registry import Languages
from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.text.languages import base_language, language_name
from dragoman.util.options import setting

_ARGOS_CODES = {"pt-BR": "pb", "zh-Hant": "zt", "zh-TW": "zt"}
# These are ONNX's numbers for two types of tensor, and for one type of attribute.
_FLOAT = 1
_INT64 = 7
_INTS = 7
# The sentence splitter sorts characters into these classes. Class 0 is padding, and 1 is any other character.
_FINAL_MARK = 2
_SPACE = 3
_CAPITAL = 4

_Field = tuple[int, int | str | bytes]  # A protocol buffer field's number and value.


def export_argos(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a package for Argos Translate."""
    assert languages is not None
    codes = [_ARGOS_CODES.get(tag, base_language(tag)) for tag in languages]
    metadata = {"package_version": version("dragoman"), "argos_version": "1.11.0"}
    for side, code, tag in zip(("from", "to"), codes, languages, strict=True):
        metadata[f"{side}_code"] = code
        metadata[f"{side}_name"] = language_name(tag)
    root = f"dragoman-{codes[0]}_{codes[1]}"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as package:
        export_transformer(files, Path(scratch))
        if not Path(scratch, SUBWORDS_FILE).exists():
            raise DragomanError(f"Argos needs subwords; train without {setting('tokens', 'words')}")
        for path in sorted(Path(scratch).iterdir()):
            folder = root if path.name == SUBWORDS_FILE else f"{root}/model"
            package.write(path, f"{folder}/{path.name}")
        package.writestr(f"{root}/metadata.json", json.dumps(metadata, indent=2))
        package.writestr(f"{root}/minisbd/sentences.onnx", _sentence_splitter())


def _sentence_splitter() -> bytes:
    """Return an ONNX model that splits sentences, without which Argos would download its own.

    It is one rule, in the form of a convolution over characters: a sentence ends at . ! or ? before a space
    and a capital, unless a capital is just before it, as in "Dr."
    """
    classes = {"<PAD>": 0, "<UNK>": 1}
    classes |= dict.fromkeys(".!?…", _FINAL_MARK)
    classes[" "] = _SPACE
    classes |= dict.fromkeys(filter(str.isupper, map(chr, range(0x2000))), _CAPITAL)
    properties = {"config": {"feat_funcs": ["space_before"]}, "vocab": {"lang": "", "_unit2id": classes}}
    opset = _message((2, 13))
    fields: list[_Field] = [(1, 7), (8, opset), (7, _splitter_graph())]
    for key, value in properties.items():
        fields.append((14, _message((1, key), (2, json.dumps(value)))))
    return _message(*fields)


def _splitter_graph() -> bytes:
    # The rule is (output, class, position). The outputs are no boundary, a word's end and a sentence's end.
    rule = np.zeros((3, 5, 5), np.float32)
    rule[2, [_CAPITAL, _CAPITAL, _FINAL_MARK, _SPACE, _CAPITAL], range(5)] = -1, -1, 1, 1, 1
    return _message(
        (1, _node("Gather", ["kinds", "units"], "rows")),
        (1, _node("Transpose", ["rows"], "columns", perm=[0, 2, 1])),
        (1, _node("Conv", ["columns", "rule", "bias"], "scores", pads=[2, 2])),
        (1, _node("Transpose", ["scores"], "out", perm=[0, 2, 1])),
        (2, "sentences"),
        (5, _tensor("kinds", np.eye(5))),
        (5, _tensor("rule", rule)),
        (5, _tensor("bias", np.array([2.5, -9, 0]))),
        (11, _value_info("units", _INT64)),
        (11, _value_info("features", _FLOAT)),
        (12, _value_info("out", _FLOAT)),
    )


def _node(operator: str, inputs: list[str], output: str, **attributes: list[int]) -> bytes:
    fields: list[_Field] = [(1, name) for name in inputs]
    fields += [(2, output), (4, operator)]
    for name, values in attributes.items():
        integers = [(8, value) for value in values]
        fields.append((5, _message((1, name), *integers, (20, _INTS))))
    return _message(*fields)


def _tensor(name: str, array: Array) -> bytes:
    dimensions = [(1, size) for size in array.shape]
    return _message(*dimensions, (2, _FLOAT), (8, name), (9, array.astype("<f4").tobytes()))


def _value_info(name: str, element_type: int) -> bytes:
    tensor_type = _message((1, element_type))
    return _message((1, name), (2, _message((1, tensor_type))))


def _message(*fields: _Field) -> bytes:
    """Encode a protocol buffer. A field's key is eight times its number, plus its wire type."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(8 * number), _varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(8 * number + 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    if number < 128:
        return bytes([number])
    return bytes([number % 128 + 128]) + _varint(number // 128)
