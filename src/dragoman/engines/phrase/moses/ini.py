"""The `moses.ini` of a standard phrase-based system is read here, and anything beyond that is refused."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import FileError
from dragoman.text.lines import read_lines

CLASS_MODEL = "language model over factor 1"  # This is the kind of a KENLM feature that has `factor=1`.
_KINDS = {
    CLASS_MODEL,
    "PhraseDictionaryMemory",
    "LexicalReordering",
    "KENLM",
    "Distortion",
    "WordPenalty",
    "PhrasePenalty",
    "UnknownWordPenalty",
}
_EQUIVALENT_KINDS = {"SRILM": "KENLM", "IRSTLM": "KENLM"}  # All three read ARPA files.
_ALLOWED_FACTORS = {CLASS_MODEL: "factor=1", "PhraseDictionaryMemory": "output-factor=0,1"}
_Section = list[tuple[int, str]]  # the number and the text of each line


@dataclass(frozen=True)
class Feature:
    """One line of the `[feature]` section, with its weights from `[weight]`."""

    ini_path: Path
    line: int
    name: str
    arguments: dict[str, str]
    weights: list[float]

    def error(self, problem: str) -> FileError:
        """Return an error that names this feature and its line."""
        return FileError(self.ini_path, f"{self.name} {problem}", self.line)

    def integer(self, key: str, default: int) -> int:
        """Return an argument that must be a whole number."""
        return _parse_integer(self.ini_path, self.line, self.arguments.get(key, str(default)))

    def expect_weights(self, count: int) -> list[float]:
        """Return the weights, of which there must be exactly `count`."""
        if len(self.weights) != count:
            raise self.error(f"needs {count} weight(s) under [weight], and has {len(self.weights)}")
        return self.weights

    def find_file(self) -> Path:
        """Find the feature's file. Moses writes absolute paths, so it is looked for beside the ini too."""
        written = self.arguments.get("path", "")
        folder = self.ini_path.parent
        for name in (written, Path(written).name):
            for path in (folder / name, folder / f"{name}.gz"):
                if path.is_file():
                    return path
        raise self.error(
            f"names the file '{written}', which is not there; put it beside {self.ini_path.name}"
        )


@dataclass(frozen=True)
class MosesIni:
    """The contents of a `moses.ini` that has at most one feature of each kind."""

    path: Path
    sections: dict[str, _Section]
    features: dict[str, Feature]  # by kind

    def integer(self, section: str, default: int) -> int:
        """Return the whole number that is a section's first line."""
        lines = self.sections.get(section)
        if not lines:
            return default
        line, text = lines[0]
        return _parse_integer(self.path, line, text)

    def weights(self, kind: str, count: int = 1) -> list[float]:
        """Return the `count` weights of a feature, or zeros if the model lacks it."""
        if kind not in self.features:
            return [0.0] * count
        return self.features[kind].expect_weights(count)

    def require(self, kind: str) -> Feature:
        """Return a feature without which the model cannot be imported."""
        if kind not in self.features:
            raise FileError(self.path, f"has no {kind} under [feature]; give the moses.ini of a text model")
        return self.features[kind]


def read_ini(path: Path) -> MosesIni:
    """Parse a `moses.ini`, and raise an error at the first feature that cannot be imported."""
    sections = _read_sections(path)
    weights = dict(_parse_weights(path, line, text) for line, text in sections.get("weight", []))
    features: dict[str, Feature] = {}
    kind_counts: Counter[str] = Counter()
    for line, text in sections.get("feature", []):
        written_kind, *settings = text.split()
        arguments = {}
        for setting in settings:
            key, _, value = setting.partition("=")
            arguments[key] = value
        # Moses numbers the features that have no name, as in "Distortion0".
        name = arguments.get("name", f"{written_kind}{kind_counts[written_kind]}")
        kind_counts[written_kind] += 1
        feature = Feature(path, line, name, arguments, weights.get(name, []))
        kind = _EQUIVALENT_KINDS.get(written_kind, written_kind)
        if kind == "KENLM" and arguments.get("factor") == "1":
            kind = CLASS_MODEL
        _check_importable(feature, kind, features)
        features[kind] = feature
    return MosesIni(path, sections, features)


def _read_sections(path: Path) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    section: _Section = []
    for number, line in enumerate(read_lines(path), 1):
        text = line.partition("#")[0].strip()
        if text.startswith("[") and text.endswith("]"):
            section = sections.setdefault(text[1:-1].strip().lower(), [])
        elif text:
            section.append((number, text))
    return sections


def _check_importable(feature: Feature, kind: str, earlier: dict[str, Feature]) -> None:
    if kind not in _KINDS:
        is_binary_table = "Phrase" in kind or "PT" in kind
        hint = "; give the moses.ini from before binarising" if is_binary_table else ""
        raise feature.error(f"is a {kind}, which cannot be imported{hint}")
    if kind in earlier:
        raise feature.error(f"is a second {kind}; only one of each kind can be imported")
    for key, value in feature.arguments.items():
        if key.endswith("factor") and value != "0" and f"{key}={value}" != _ALLOWED_FACTORS.get(kind):
            raise feature.error(
                "uses factors other than one class for each target word, which cannot be imported"
            )


def _parse_weights(path: Path, line: int, text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    try:
        weights = [float(value) for value in values.split()]
    except ValueError:
        weights = []
    if not weights or not all(math.isfinite(weight) and abs(weight) < 1e6 for weight in weights):
        raise FileError(path, "this should be a name, '=' and numbers", line)
    return name.strip(), weights


def _parse_integer(path: Path, line: int, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise FileError(path, f"'{text[:40]}' should be a whole number", line) from None
