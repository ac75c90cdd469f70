"""Reading `moses.ini`, for the standard phrase-based system."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import FileError
from dragoman.text.lines import read_lines

CLASS_MODEL = "language model over factor 1"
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
_SAME_AS = {"SRILM": "KENLM", "IRSTLM": "KENLM"}  # all three read ARPA files
_CLASS_FACTORS = {CLASS_MODEL: "factor=1", "PhraseDictionaryMemory": "output-factor=0,1"}
_Section = list[tuple[int, str]]


@dataclass(frozen=True)
class Feature:
    ini: Path
    line: int
    name: str
    arguments: dict[str, str]
    weights: list[float]

    def error(self, problem: str) -> FileError:
        return FileError(self.ini, f"{self.name} {problem}", self.line)

    def number(self, key: str, default: int) -> int:
        return _whole_number(self.ini, self.line, self.arguments.get(key, str(default)))

    def expect_weights(self, count: int) -> list[float]:
        if len(self.weights) != count:
            raise self.error(f"needs {count} weight(s) under [weight], and has {len(self.weights)}")
        return self.weights

    def file(self) -> Path:
        """Moses writes absolute paths, so a moved model's file is looked for beside the ini too."""
        written = self.arguments.get("path", "")
        for name in (written, Path(written).name):
            for path in (self.ini.parent / name, self.ini.parent / f"{name}.gz"):
                if path.is_file():
                    return path
        raise self.error(f"names the file '{written}', which is not there; put it beside {self.ini.name}")


@dataclass(frozen=True)
class MosesIni:
    path: Path
    sections: dict[str, _Section]
    features: dict[str, Feature]  # by kind

    def number(self, section: str, default: int) -> int:
        lines = self.sections.get(section)
        return _whole_number(self.path, *lines[0]) if lines else default

    def weights(self, kind: str, count: int = 1) -> list[float]:
        return self.features[kind].expect_weights(count) if kind in self.features else [0.0] * count

    def require(self, kind: str) -> Feature:
        if kind not in self.features:
            raise FileError(self.path, f"has no {kind} under [feature]; give the moses.ini of a text model")
        return self.features[kind]


def read_ini(path: Path) -> MosesIni:
    sections: dict[str, _Section] = {}
    section: _Section = []
    for number, line in enumerate(read_lines(path), 1):
        text = line.partition("#")[0].strip()
        if text.startswith("[") and text.endswith("]"):
            section = sections.setdefault(text[1:-1].strip().lower(), [])
        elif text:
            section.append((number, text))
    weights = dict(_weights(path, *line) for line in sections.get("weight", []))
    features: dict[str, Feature] = {}
    seen: Counter[str] = Counter()
    for number, text in sections.get("feature", []):
        written, *settings = text.split()
        arguments = {key: value for key, _, value in (setting.partition("=") for setting in settings)}
        name = arguments.get("name", f"{written}{seen[written]}")
        seen[written] += 1
        feature, kind = (
            Feature(path, number, name, arguments, weights.get(name, [])),
            _SAME_AS.get(written, written),
        )
        if kind == "KENLM" and arguments.get("factor") == "1":
            kind = CLASS_MODEL
        _check(feature, kind, features)
        features[kind] = feature
    return MosesIni(path, sections, features)


def _check(feature: Feature, kind: str, earlier: dict[str, Feature]) -> None:
    if kind not in _KINDS:
        hint = "; give the moses.ini from before binarising" if "Phrase" in kind or "PT" in kind else ""
        raise feature.error(f"is a {kind}, which cannot be imported{hint}")
    if kind in earlier:
        raise feature.error(f"is a second {kind}; only one of each kind can be imported")
    factors = {
        f"{key}={value}"
        for key, value in feature.arguments.items()
        if key.endswith("factor") and value != "0"
    }
    if factors - {_CLASS_FACTORS.get(kind)}:
        raise feature.error(
            "uses factors other than one class for each target word, which cannot be imported"
        )


def _weights(path: Path, number: int, text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    try:
        weights = [float(value) for value in values.split()]
    except ValueError:
        weights = []
    if not weights or not all(math.isfinite(weight) and abs(weight) < 1e6 for weight in weights):
        raise FileError(path, "this should be a name, '=' and numbers", number)
    return name.strip(), weights


def _whole_number(path: Path, line: int, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise FileError(path, f"'{text[:40]}' should be a whole number", line) from None
