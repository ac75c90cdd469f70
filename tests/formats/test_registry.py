"""A format that is one module and one FormatSpec works wherever the built-in ones do."""

from dataclasses import replace
from pkgutil import resolve_name

import pytest
from roundtrip import PSEUDO, saved, without_accents

import dragoman
from dragoman.corpus.reading import read_corpus
from dragoman.errors import DragomanError, FileError
from dragoman.formats.detection import detect_format
from dragoman.formats.document import BilingualDocument, TextUnit
from dragoman.formats.inline import TextFragment
from dragoman.formats.registry import FORMATS, FormatSpec, upload_suffixes

# The suffix is one that is refused until a format claims it.
SPEC = FormatSpec(name="equals", document=f"{__name__}:EqualsDocument", suffixes=(".ini",))


class EqualsDocument(BilingualDocument):
    """Lines of the form `source=target`."""

    languages = None, None

    def __init__(self, source):
        super().__init__(source)
        self.units = []
        for line in source.lines():
            text, _, target = line.text.partition("=")
            unit = TextUnit(
                line.number, text, [TextFragment(text)], key=text, target=target, finished=bool(target)
            )
            self.units.append(unit)

    def write(self, translations, language):
        lines = []
        for index, unit in enumerate(self.units):
            target = translations[index].texts[0] if index in translations else unit.target
            lines.append(f"{unit.source}={target}\n")
        return "".join(lines).encode()

    def inherit(self, earlier, keys):
        return self


def read_equals_pairs(file):
    source, target = file.path.read_text().split("=")
    return file.sink.add_unit({"en": source, "hr": target}, file.path)


@pytest.mark.parametrize("spec", FORMATS.values(), ids=FORMATS)
def test_all_that_a_spec_names_exists(spec):
    names = [value for value in vars(spec).values() if isinstance(value, str) and ":" in value]
    assert names or spec.is_table
    assert all(map(resolve_name, names))


def test_registering_a_format_lifts_the_refusal_of_its_suffix(tmp_path, monkeypatch):
    path = saved(tmp_path, "a.ini", "Open=\n")
    with pytest.raises(FileError, match="would be damaged"):
        detect_format(path)
    monkeypatch.setitem(FORMATS, SPEC.name, SPEC)
    assert detect_format(path) == detect_format(path, "ini") == "equals"
    assert upload_suffixes()[-1] == ".ini"


def test_a_folder_has_its_files_of_a_new_format_translated(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, SPEC.name, SPEC)
    (tmp_path / "in").mkdir()
    saved(tmp_path / "in", "a.ini", "Open=\nClose=Zatvori\n")
    dragoman.translate_file(PSEUDO, tmp_path / "in", tmp_path / "out")
    first, second = (tmp_path / "out/a.ini").read_text(encoding="utf-8").splitlines()
    assert "Open" in without_accents(first.removeprefix("Open="))
    assert second == "Close=Zatvori"


@pytest.mark.parametrize("pair_reader", [None, f"{__name__}:read_equals_pairs"])
def test_a_new_format_is_a_corpus_alone_and_in_a_folder(tmp_path, monkeypatch, pair_reader):
    monkeypatch.setitem(FORMATS, SPEC.name, replace(SPEC, corpus_suffixes=(".ini",), pair_reader=pair_reader))
    path = saved(tmp_path, "a.ini", "Close=Zatvori")
    assert read_corpus(path, "en", "hr") == read_corpus(tmp_path, "en", "hr") == [("Close", "Zatvori")]


def test_a_format_that_is_only_a_corpus_cannot_be_asked_for(tmp_path):
    with pytest.raises(DragomanError, match=r"unknown format 'tmx'; .* nscripter, xlsx$"):
        detect_format(tmp_path / "a", "tmx")
