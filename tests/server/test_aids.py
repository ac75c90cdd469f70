"""Glossaries and memories beside models of several pairs."""

import pytest
from fastapi.testclient import TestClient

from dragoman.cli.serve import serve
from dragoman.errors import DragomanError
from dragoman.server.resources import ServedPair, assign_resources

SLOVENE, POLISH, BACK = ServedPair("en", "sl"), ServedPair("en", "pl"), ServedPair("sl", "en")
TMX = '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>A file.</seg></tuv><tuv xml:lang="sl"><seg>Datoteka.</seg></tuv></tu></body></tmx>'


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


def test_each_model_gets_the_files_of_its_own_pair(toy_model, write, monkeypatch):
    apps = []
    monkeypatch.setattr(
        "dragoman.util.web.server.run_server", lambda app, listener: apps.append(app) or listener.close()
    )
    glossaries = [write("hr.csv", "en,hr\ndog,ker\n"), write("sl.csv", "en,sl\ndog,pes\n")]
    memory = str(write("sl.tmx", TMX))
    serve([str(toy_model), "pseudo"], port=0, glossary=glossaries, memory=[memory], target="sl", threads=1)
    with TestClient(apps[0], "http://127.0.0.1") as client:
        answers = {
            target: client.post(
                "/translate", json={"q": ["dog", "A file."], "source": "en", "target": target}
            ).json()["translatedText"]
            for target in ("hr", "sl")
        }
    assert answers["sl"] == ["pes", "Datoteka."]
    assert answers["hr"][0] == "ker"
    assert "Datoteka" not in answers["hr"][1]


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("en,sl\nfile,datoteka\n", [SLOVENE, BACK]),
        ("English;Polish;Slovenian\nfile;plik;datoteka\n", [SLOVENE, POLISH, BACK]),
        ("Pepper\nCarrot\n", [SLOVENE, POLISH, BACK]),
    ],
)
def test_a_glossary_goes_to_the_pairs_that_it_suits(write, caplog, text, pairs):
    shares = assign_resources([write("terms.csv", text)], [], [SLOVENE, POLISH, BACK], None)
    assert [pair for pair, aids in shares.items() if aids.glossaries] == pairs
    assert ("Not used for en to pl" in caplog.text) == (POLISH not in pairs)


@pytest.mark.parametrize("other", [POLISH, BACK])
@pytest.mark.parametrize("head", ["", "source,target\n"])
def test_a_file_that_names_no_languages_is_refused_with_the_remedy(write, head, other):
    path = write("a.csv", f"{head}Save the file.,Shranite datoteko.\n")
    with pytest.raises(DragomanError, match=f"could be for en to sl or for {other}; add a first row"):
        assign_resources([path], [], [SLOVENE, other], None)
    with pytest.raises(DragomanError, match=f"could be for en to sl or for {other}; give it as TMX"):
        assign_resources([], [str(path)], [SLOVENE, other], None)


def test_two_regions_of_one_language_share_a_file_without_a_header(write):
    path = write("a.csv", "file,arquivo\n")
    shares = assign_resources([path], [str(path)], [ServedPair("en", "pt"), ServedPair("en", "pt-PT")], None)
    assert list(shares.values()) == [([path], [str(path)])] * 2


def test_a_file_that_suits_no_pair_is_refused(write):
    with pytest.raises(DragomanError, match="has no en-sl"):
        assign_resources([write("a.csv", "en,de\nfile,Datei\n")], [], [SLOVENE, POLISH], None)
    with pytest.raises(DragomanError, match="has no en-pl"):
        assign_resources([], [str(write("a.tmx", TMX))], [POLISH, ServedPair("en", "de")], None)
