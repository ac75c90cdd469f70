"""A server that learns from corrections."""

import httpx
import pytest
from commands import Server, run
from engines import scripted
from fastapi.testclient import TestClient

import dragoman
from dragoman.server.app import create_translation_app
from dragoman.server.corrections import CorrectionFile

HOME = "http://127.0.0.1:5000"
PAIR = {"source": "en", "target": "hr"}


def test_a_correction_is_used_at_once_and_outlives_a_kill(toy_model, tmp_path):
    def post(server, route, **fields):
        # The first use of a correction may have to compile kernels.
        return httpx.post(
            f"{server.told['url']}/{route}", data=PAIR | fields, trust_env=False, timeout=300
        ).json()

    command = "serve", toy_model, "--learn", tmp_path / "corrections.tmx"
    with Server(*command) as server:
        for word in ("aždaju", "zmaja"):
            assert post(server, "suggest", q="The dog sees the dragon.", s=f"Hund vidi {word}.") == {
                "success": True
            }
        assert (
            post(server, "translate", q="The king likes the dragon.")["translatedText"]
            == "Valdor voli zmaja."
        )
    with Server(*command) as server:
        assert (
            post(server, "translate", q="The king likes the dragon.")["translatedText"]
            == "Valdor voli zmaja."
        )
    translated = run(
        "translate", toy_model, "--memory", tmp_path / "corrections.tmx", stdin="The dog sees the dragon."
    )
    assert (translated.stdout, "flagged" in translated.stderr.replace("0 flagged", "")) == (
        "Hund vidi zmaja.\n",
        False,
    )


def test_without_a_file_nothing_is_learnt():
    with TestClient(create_translation_app({"a": scripted(str.upper, "hr")}), HOME) as client:
        assert client.get("/frontend/settings").json()["suggestions"] is False
        assert client.post("/suggest", json=PAIR | {"q": "a", "s": "b"}).status_code == 403
        assert client.post("/translate", json=PAIR | {"q": "a"}).json() == {"translatedText": "A"}


def test_each_pair_of_languages_keeps_its_own_text_as_text(tmp_path):
    file = CorrectionFile(tmp_path / "c.tmx")
    translators = {target: scripted(str.upper, target) for target in ("hr", "pl")}
    source, target = "Say <b>hi</b> & </seg></tu>\nnow", "=Reci <b>bok</b> ]]> &amp;\nsad"
    with TestClient(create_translation_app(translators, "k", corrections=file), HOME) as client:

        def suggest(**fields):
            return client.post("/suggest", json=PAIR | {"api_key": "k", "q": source} | fields).status_code

        assert client.get("/frontend/settings").json()["suggestions"] is True
        assert [suggest(s="x", api_key="wrong"), suggest(), suggest(s=" "), suggest(s="x", target="de")] == [
            403,
            400,
            400,
            400,
        ]
        assert [suggest(s="prvo"), suggest(s="po polsku", target="pl"), suggest(s=target)] == [200] * 3
        assert [entry[:2] for entry in file.entries("en", "hr")] == [(source, target)]
        assert [entry.target for entry in file.entries("en", "pl")] == ["po polsku"]
        assert file.entries("en", "de") == []
        file.path.unlink()
        assert suggest(q="Lost.", s="Izgubljeno.") == 500
    assert translators["hr"].translate(["Lost."]) == ["LOST."]


@pytest.mark.parametrize(("name", "problem"), [("theirs.tmx", "another program"), ("a.csv", "no TMX")])
def test_another_programs_memory_is_never_changed(tmp_path, name, problem):
    text = '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n<header/>\n<body>\n</body>\n</tmx>\n'
    (tmp_path / name).write_text(text)
    with pytest.raises(dragoman.DragomanError, match=problem):
        CorrectionFile(tmp_path / name)
    assert (tmp_path / name).read_text() == text
