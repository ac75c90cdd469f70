"""The catalogue of pretrained models: which there are for a language pair, and which is best."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from langcodes import Language

from dragoman.text.languages import parse_language

_DATA_FILE = Path(__file__).with_name("catalogue.tsv")
_COMMERCIAL_LICENCES = ("Apache-2.0", "CC-BY-4.0", "MIT")
# Scores on one of these can be compared between models. The most trusted test set comes first.
_SHARED_TEST_SETS = {"F": "FLORES devtest", "T21": "Tatoeba test 2021", "T20": "Tatoeba test 2020"}
_TEST_SET_NAMES = {**_SHARED_TEST_SETS, "T19": "Tatoeba sample"}
# These test sets were cut from the model's own training corpus, so scores on them are inflated.
_RELIGIOUS_TEST_SETS = ("JW300", "Bible")
_MIN_USEFUL_CHRF = 30
# Even a good translation into these languages has a low chrF, since a word has so few characters.
_LOW_CHRF_LANGUAGES = ("zh", "zh-Hant", "yue", "ja", "ko")
_SYNONYMS = {"no": "nb", "cmn": "zh"}


class Score(NamedTuple):
    """A model's published result for one language pair, on scales from 0 to 100."""

    test_set: str
    chrf: float
    bleu: float | None

    @property
    def is_inflated(self) -> bool:
        """Tell whether the test set is too like the training data to say how good the model is."""
        return self.test_set in _RELIGIOUS_TEST_SETS


@dataclass(frozen=True)
class CatalogueEntry:
    """A pretrained model, as it serves one language pair."""

    name: str  # on Hugging Face
    licence: str  # an SPDX identifier
    megabytes: int  # to download
    is_size_estimated: bool
    kind: str  # big, direct, group, broad or multilingual
    token: str | None  # It asks for the target language, in a model that writes several.
    scores: tuple[Score, ...]  # The most trusted comes first.

    @property
    def allows_commercial_use(self) -> bool:
        """Tell whether the licence is one that is known to allow paid work."""
        return self.licence in _COMMERCIAL_LICENCES

    @property
    def score(self) -> Score | None:
        """Return the score on the most trusted test set, or None if the catalogue has none for the pair."""
        return self.scores[0] if self.scores else None

    @property
    def size(self) -> str:
        """Return the download's size for people to read, such as `about 300 MB`."""
        exact = f"{self.megabytes:,} MB"
        return f"about {exact}" if self.is_size_estimated else exact

    def as_json(self) -> dict[str, object]:
        """Return the entry as `dragoman models --json` prints it."""
        score = {**self.score._asdict(), "inflated": self.score.is_inflated} if self.score else None
        return {
            "name": self.name,
            "licence": self.licence,
            "commercial_use": self.allows_commercial_use,
            "megabytes": self.megabytes,
            "megabytes_estimated": self.is_size_estimated,
            "token": self.token,
            "score": score,
        }


class _Row(NamedTuple):
    """A line of the data file, whose header explains the columns."""

    name: str
    licence: str
    megabytes: str
    kind: str
    token_pattern: str
    sources: str
    targets: str
    scores: str


class _Rank(IntEnum):
    """What is expected of a model where no shared test set decides. Lower is better."""

    BIG_TESTED = 0
    DIRECT_TESTED = 1
    BIG_UNTESTED = 2
    GROUP_TESTED = 3
    UNTESTED = 4
    MULTILINGUAL = 5
    WEAK = 6


def find_models(source: str, target: str) -> list[CatalogueEntry]:
    """Return the catalogue's models for a language pair, best first. It needs no network.

    Raise `DragomanError` if a code names no language.
    """
    source_key = _language_key(source)
    target_key = _language_key(target)
    if source_key == target_key:
        return []
    # OPUS-MT's models come first, then the multilingual ones, and then those that are known to be weak.
    tiers: dict[_Rank, list[CatalogueEntry]] = {}
    entries = _read_entries(source_key, target_key, parse_language(target))
    for entry in sorted(entries, key=lambda entry: _rank(entry, target_key)):
        tier = max(_rank(entry, target_key), _Rank.UNTESTED)
        tiers.setdefault(tier, []).append(entry)
    return [entry for tier_entries in tiers.values() for entry in _order_by_scores(tier_entries)]


def find_licence(name: str) -> str | None:
    """Return the licence of the model with this name on Hugging Face, or None if the catalogue lacks it."""
    return next((row.licence for row in _read_rows() if row.name.lower() == name.lower()), None)


def _language_key(code: str) -> str:
    """Return the data file's name for a language: its code, and its script unless that is the usual one."""
    language = Language.get(parse_language(code))
    assert language.language is not None
    base = _SYNONYMS.get(language.language, language.language)
    script = language.update_dict({"language": base}).maximize().script
    return base if script == Language.get(base).maximize().script else f"{base}-{script}"


@cache
def _read_rows() -> list[_Row]:
    lines = _DATA_FILE.read_text(encoding="utf-8").splitlines()
    return [_Row(*line.split("\t")) for line in lines if not line.startswith("#")]


def _read_entries(source_key: str, target_key: str, target_tag: str) -> Iterator[CatalogueEntry]:
    for row in _read_rows():
        if source_key not in row.sources.split():
            continue
        codes = {}
        for target in row.targets.split():
            tag, _, code = target.partition("=")
            codes[tag] = code or tag
        if target_key not in codes:
            continue
        # A few models have a token for a region, such as pt_BR.
        code = codes.get(target_tag, codes[target_key])
        yield CatalogueEntry(
            name=row.name,
            licence=row.licence,
            megabytes=int(row.megabytes.removeprefix("~")),
            is_size_estimated=row.megabytes.startswith("~"),
            kind=row.kind,
            token=row.token_pattern.format(code) or None,
            scores=_parse_scores(row.scores, f"{source_key}>{target_key}:"),
        )


def _parse_scores(column: str, pair_prefix: str) -> tuple[Score, ...]:
    scores = {}
    for field in column.split():
        if field.startswith(pair_prefix):
            _, test_set, chrf, bleu = field.split(":")
            name = _TEST_SET_NAMES.get(test_set, test_set)
            scores[test_set] = Score(name, float(chrf), float(bleu) if bleu else None)
    shared = [scores.pop(test_set) for test_set in _SHARED_TEST_SETS if test_set in scores]
    return (*shared, *scores.values())


def _rank(entry: CatalogueEntry, target_key: str) -> _Rank:
    if entry.kind == "multilingual":
        return _Rank.MULTILINGUAL
    score = entry.score
    has_low_score = score is not None and score.chrf < _MIN_USEFUL_CHRF
    if entry.kind == "broad" or (has_low_score and target_key not in _LOW_CHRF_LANGUAGES):
        return _Rank.WEAK
    is_tested = score is not None and not score.is_inflated
    if entry.kind == "big":
        return _Rank.BIG_TESTED if is_tested else _Rank.BIG_UNTESTED
    if not is_tested:
        return _Rank.UNTESTED
    return _Rank.DIRECT_TESTED if entry.kind == "direct" else _Rank.GROUP_TESTED


def _order_by_scores(entries: list[CatalogueEntry]) -> list[CatalogueEntry]:
    """Let models that share a test set swap places by their chrF on it. The others stay where they are."""
    ordered = list(entries)
    # The most trusted test set comes last, so that it has the last word.
    for test_set in reversed(_SHARED_TEST_SETS.values()):
        chrf_by_place = {
            place: score.chrf
            for place, entry in enumerate(ordered)
            for score in entry.scores
            if score.test_set == test_set
        }
        best_places = sorted(chrf_by_place, key=chrf_by_place.__getitem__, reverse=True)
        best_first = [ordered[place] for place in best_places]
        for place, entry in zip(chrf_by_place, best_first, strict=True):
            ordered[place] = entry
    return ordered
