"""The protocols of translators' and players' tools, with the requests that those tools send."""

import json
import socket
import subprocess
import threading
from pathlib import Path

import httpx
import pytest
from commands import Server
from engines import scripted, unruly, word_by_word
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from serving import LONG_ENOUGH, running, until

import dragoman
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.server.app import create_translation_app
from dragoman.server.corrections import CorrectionFile

HOME = "http://127.0.0.1:8500"
DOG, HUND = "The dog sees the cat.", "Hund vidi mirra."
OPUS = "/MtRestService"
CODES = {"tokenCode": "0", "srcLangCode": "en", "trgLangCode": "hr", "modelTag": ""}
# Each is followed by the text.
ADDRESSES = [
    f"{OPUS}/TranslateJson?tokenCode=0&srcLangCode=en&trgLangCode=hr&modelTag=&input=",
    "/MTRestService/TranslateJson?modelTag=&srcLangCode=en-US&tokenCode=0&trgLangCode=hr-HR&input=",
    "/translate?markUnknown=no&langpair=en|hr&key=&q=",
    "/xunity?from=en&to=hr&text=",
]
EACH_ADDRESS = pytest.mark.parametrize("address", ADDRESSES, ids=["trados", "omegat", "apertium", "xunity"])


@pytest.fixture(scope="module")
def translators(toy_model):
    return {
        "toy": dragoman.load(toy_model),
        "loud": scripted(str.upper, "hr"),
        "brazil": scripted(str.swapcase, "pt-BR"),
        "german": scripted(str.lower, "en", "de"),
    }


@pytest.fixture
def client(translators):
    with TestClient(create_translation_app(translators), HOME) as client:
        yield client


def serving(translator, **options):
    return TestClient(create_translation_app({"a": translator}, **options), HOME)


def opus(client, action, **fields):
    return client.get(f"{OPUS}/{action}", params=CODES | fields)


def with_tags(answer, tags):
    """Does as the plug-ins do. `tags` maps a number of source pieces to the tags that follow them."""
    pieces = [piece.replace("▁", " ") for piece in answer["SegmentedTranslation"]]
    before = [""] * (len(pieces) + 1)
    for place, tag in tags.items():
        before[answer["SegmentedAlignmentSourceToTarget"][str(place)][0]] += tag
    return "".join(tag + piece for tag, piece in zip(before, [*pieces, ""], strict=True))


def test_trados_learns_the_pairs_and_chooses_a_model_by_its_tag(client):
    assert opus(client, "ListSupportedLanguagePairs").json() == ["en-hr", "en-pt", "de-en"]
    tags = [opus(client, "GetLanguagePairModelTags", trgLangCode=code).json() for code in ("hr", "pt", "fi")]
    assert tags == [["toy", "loud"], ["brazil"], []]
    assert opus(client, "CheckModelStatus").json() == "Dragoman translates en to hr with toy."
    missing = opus(client, "CheckModelStatus", trgLangCode="fi")
    assert missing.status_code == 200
    assert missing.json().startswith("Dragoman cannot translate this: en to fi")
    # Trados names a type of body even for a GET.
    client.headers["content-type"] = "application/json"
    answers = [opus(client, "TranslateJson", input=DOG, modelTag=tag).json() for tag in ("", "loud")]
    assert [answer["translation"] for answer in answers] == [HUND, DOG.upper()]
    assert opus(client, "TranslateJson", input=DOG, modelTag="gone").status_code == 400
    assert client.post(f"{OPUS}/Customize", params=CODES, json={}).status_code == 501


def test_the_tags_of_trados_follow_their_words(client):
    source = "The  TAGPAIRSTART red TAGPAIREND   TAGPAIRSTART dog TAGPAIREND  sees  PLACEHOLDER ."
    answer = opus(client, "TranslateJson", input=source).json()
    assert answer["translation"] == "Hund crven vidi."
    assert answer["SegmentedSourceSentence"] == ["The▁", "red", "▁", "dog", "▁sees▁", "."]
    tags = {1: "<b>", 2: "</b>", 3: "<i>", 4: "</i>", 5: "<x/>"}
    assert with_tags(answer, tags) == "<i>Hund</i> <b>crven</b> vidi <x/>."


def test_memoq_has_three_letter_codes_and_gets_the_word_alignment(client):
    def translate(source, target, text):
        fields = {"srcLangCode": source, "trgLangCode": target, "modelTag": '""'}
        return opus(client, "TranslateJson", input=text, **fields).json()

    answer = translate("eng-GB", "hrv", "The red dog sees the cat.")
    assert with_tags(answer, {2: "<a/>", 4: "<b/>", 8: "<c/>"}) == "Hund<a/> crven<b/> vidi mirra.<c/>"
    assert answer["SegmentedSourceSentence"][:3] == ["▁", "The", "▁red"]
    assert translate("ger", "eng", "Hund")["translation"] == "hund"
    assert with_tags(translate("eng", "por-BR", "One two"), {1: "<a/>", 2: "<b/>"}) == "<a/>oNE<b/> TWO"
    # Its plug-in would take an object for an empty translation.
    assert translate("eng", "fin", DOG).startswith("eng to fin is not supported")


def test_omegats_plug_in_is_told_the_encoding(client):
    reply = client.get(ADDRESSES[1] + "č")
    assert reply.headers["content-type"] == "application/json; charset=utf-8"


def test_a_word_without_a_link_goes_with_the_next():
    with serving(word_by_word("vidi/3 pas/2")) as client:
        answer = opus(client, "TranslateJson", input="so the dog sees", trgLangCode="pl").json()
    assert answer["AlignmentString"] == "0-0 1-0 2-1 3-1 4-0 5-2"


MARKERS = [" TAGPAIRSTART ", " TAGPAIREND ", " PLACEHOLDER "]


@given(
    st.lists(st.sampled_from([*MARKERS, "dog", "Red cat", " ", ".", "%s", "語", "\n"]), max_size=8),
    st.integers(),
)
def test_every_tag_has_a_place_whatever_the_model_writes(bits, seed):
    with serving(unruly(["pas", "crvena mačka", "."], seed)) as client:
        answer = opus(client, "TranslateJson", input="".join(bits), trgLangCode="pl").json()
    pieces = len(answer["SegmentedSourceSentence"])
    places = {0, pieces}
    if set(bits) & set(MARKERS):
        runs = "".join("|" if bit in MARKERS else bit for bit in bits).split("|")
        assert [piece.replace("▁", " ") for piece in answer["SegmentedSourceSentence"]] == [
            *filter(None, runs)
        ]
        places = {len([*filter(None, runs[:count])]) for count in range(1, len(runs))}
    assert with_tags(answer, dict.fromkeys(places, "¤")).count("¤") == len(places)
    assert not any(word in answer["translation"] for word in ("TAGPAIR", "PLACEHOLDER", "trados"))


def test_ordered_texts_are_translated_once_and_again_after_a_correction(tmp_path):
    translator = scripted(str.upper, "hr")
    with serving(translator, corrections=CorrectionFile(tmp_path / "a.tmx")) as client:
        for texts in (["one", "two"], ["two", "three"]):
            assert client.post(f"{OPUS}/PreOrderBatch", params=CODES, json=texts).status_code == 200
        until(lambda: "three" in translator.asked)
        assert opus(client, "TranslateJson", input="two").json()["translation"] == "TWO"
        assert translator.asked == ["one", "two", "three"]
        client.post("/suggest", json={"source": "en", "target": "hr", "q": "two", "s": "dva"})
        assert opus(client, "TranslateJson", input="two").json()["translation"] == "dva"


def test_ordered_texts_have_limits_and_are_forgotten(monkeypatch):
    monkeypatch.setattr("dragoman.server.tools.preorders.MAX_HELD_TEXTS", 2)
    translator = scripted(str.upper, "hr")
    with serving(translator) as client:

        def order(texts):
            return client.post(f"{OPUS}/PreOrderBatch", params=CODES, json=texts).status_code

        assert [order(texts) for texts in ({}, [1], ["a"] * 1001, ["a", "b", "c"])] == [400, 400, 413, 429]
        for text in ("one", "two", "three", "three", "one"):
            order([text])
            opus(client, "TranslateJson", input=text)
        assert translator.asked == ["one", "two", "three", "one"]
    monkeypatch.setattr("dragoman.server.tools.preorders.HELD_SECONDS", 0)
    with serving(translator) as client:
        order(["four"])
        until(lambda: opus(client, "TranslateJson", input="four") and translator.asked.count("four") > 1)


@pytest.mark.parametrize("pair", ["en|hr", "eng|hrv", "en_US|hr_HR"])
def test_apertium_takes_a_get_and_a_post(client, pair):
    fields = {"langpair": pair, "q": DOG, "markUnknown": "no"}
    replies = [client.get("/translate", params=fields), client.post("/translate", data=fields)]
    expected = {"responseData": {"translatedText": HUND}, "responseDetails": None, "responseStatus": 200}
    assert [reply.json() for reply in replies] == [expected] * 2


def test_apertium_lists_its_pairs_translates_html_and_explains_errors(client):
    pairs = [tuple(pair.values()) for pair in client.get("/listPairs").json()["responseData"]]
    assert pairs == [("en", "hr"), ("en", "pt_BR"), ("de", "en")]
    fields = {"langpair": "en|hr", "q": f"<p>{DOG}</p><script>the dog</script>", "format": "html"}
    translated = client.get("/translate", params=fields).json()["responseData"]["translatedText"]
    assert translated == f"<p>{HUND}</p><script>the dog</script>"
    for query in (
        "q=a",
        "q=a&langpair=en",
        "q=a&langpair=|hr",
        "q=a&langpair=en|fi",
        "q=a&langpair=en|hr|de",
    ):
        reply = client.get(f"/translate?{query}")
        assert (reply.status_code, reply.json()["responseStatus"]) == (400, 400)
    reply = client.get("/translate?q=a&langpair=en|fi", headers={"user-agent": "OmegaT 6.1.0 Java/17"})
    assert (reply.status_code, reply.json()["responseStatus"]) == (200, 400)
    assert reply.json()["responseDetails"].startswith("en to fi is not supported")


def test_xunity_gets_plain_text_with_its_stand_ins_unchanged(client):
    def translate(source, target, text):
        return client.get("/xunity", params={"from": source, "to": target, "text": text})

    reply = translate("auto", "en", "Der Hund hat ZMCZ Äpfel und <color=red>ZMDZ</color> Nüsse.\nJA")
    assert reply.text == "der hund hat ZMCZ äpfel und <color=red>ZMDZ</color> nüsse.\nja"
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert [translate(*pair, "a").status_code for pair in (("en", "fi"), ("", "hr"), ("en", ""))] == [400] * 3


def test_weblates_check_passes_without_passing_for_a_translation(client):
    def ask(client, q, target="de"):
        return client.post("/translate", json={"api_key": "", "q": q, "source": "en", "target": target})

    assert ask(client, ["test"]).json() == {
        "translatedText": [""],
        "doubts": [["no model translates en to de"]],
    }
    for request in (["test"], "fi"), ("test",), (["Test"],), (["test", "test"],):
        assert ask(client, *request).status_code == 400
    with serving(scripted(str.upper, "de")) as german:
        assert ask(german, ["test"]).json()["translatedText"] == ["TEST"]
    with serving(scripted(str.upper, "hr"), key="k") as keyed:
        assert ask(keyed, ["test"]).status_code == 403


def test_weblates_stand_ins_come_back_unchanged(client):
    texts = ["Hund [X5X] und [X12X]Katze[X20X]", "Hund {X5X}"]
    answer = client.post("/translate", json={"q": texts, "source": "de", "target": "en"}).json()
    assert answer["translatedText"] == ["hund [X5X] und [X12X]katze[X20X]", "hund {X5X}"]


@EACH_ADDRESS
def test_a_failed_translation_is_an_error(address):
    failing = scripted(lambda text: [Hypothesis(text, 0.0, [Flag("failed", "no answer")], failed=True)], "hr")
    with serving(failing) as client:
        reply = client.get(address + DOG)
    assert (reply.status_code, "no answer" in reply.text) == (502, True)


@EACH_ADDRESS
def test_the_key_is_needed_and_may_be_in_the_path(translators, address):
    with TestClient(create_translation_app(translators, "a/k"), "http://server.example") as client:
        for prefix in ("", "/key/wrong", "/key/a%2F", "/key/%C4%8D"):
            reply = client.get(prefix + address + DOG)
            assert (reply.status_code, HUND in reply.text) == (403, False)
        for prefix in ("/key/a%2Fk", "/key/a%2Fk/", "/key/a%2Fk/:8500"):
            assert HUND in client.get(prefix + address + DOG).text
        assert HUND in client.get(f"{address}{DOG}&api_key=a/k").text
        assert HUND in client.get(address + DOG, headers={"authorization": "Bearer a/k"}).text


def test_every_route_of_the_tools_needs_the_key_and_takes_it_by_its_own_name():
    with serving(scripted(str.upper, "hr"), key="k") as client:
        for key, status in (("0", 403), ("k", 200)):
            actions = (
                "TranslateJson",
                "ListSupportedLanguagePairs",
                "GetLanguagePairModelTags",
                "CheckModelStatus",
            )
            replies = [opus(client, action, tokenCode=key) for action in actions]
            replies += [
                client.post(f"{OPUS}/PreOrderBatch", params=CODES | {"tokenCode": key}, json=["a"]),
                client.get("/listPairs", params={"key": key}),
                client.post("/translate", data={"langpair": "en|hr", "q": "a", "key": key}),
            ]
            assert [reply.status_code for reply in replies] == [status] * 7
        # The page is not served there, so the key stays out of a browser's history.
        assert client.get("/key/k/").status_code == 404


@EACH_ADDRESS
def test_the_limits_and_the_host_check_hold(client, address, monkeypatch):
    assert client.get(address + DOG, headers={"host": "site.example:8500"}).status_code == 403
    monkeypatch.setattr("dragoman.server.texts.MAX_CHARACTERS", 10)
    assert client.get(address + DOG).status_code == 413
    monkeypatch.setattr("dragoman.server.batching.MAX_WAITING_JOBS", 0)
    reply = client.get(address + "dog")
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")


BROWSER = {"user-agent": "Mozilla/5.0 (X11; Linux x86_64)"}


@EACH_ADDRESS
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-mode": "navigate"}, 403),
        ({"sec-fetch-site": "none", "sec-purpose": "prefetch"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"referer": "http://other.example/"}, 403),
        (BROWSER, 403),
        (BROWSER | {"authorization": "Basic YTpi"}, 403),
        (BROWSER | {"authorization": "Bearer"}, 200),
        (BROWSER | {"sec-fetch-site": "none"}, 200),
        (BROWSER | {"sec-fetch-site": "cross-site", "origin": "http://site.example"}, 200),
        ({"user-agent": "Weblate/5.14.3", "referer": "https://weblate.example/"}, 200),
    ],
    ids=str,
)
def test_a_get_is_judged_by_where_it_comes_from(address, headers, status):
    with serving(scripted(str.upper, "hr"), origins=["http://site.example"]) as client:
        assert client.get(address + DOG, headers=headers).status_code == status


def test_a_get_whose_client_leaves_is_dropped():
    go = threading.Event()
    translator = scripted(lambda text: go.wait(LONG_ENOUGH) and text.upper(), "hr")
    with running(create_translation_app({"a": translator})) as server:

        def start(address, text):
            return server.open(f"GET {address}{text} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

        with start(ADDRESSES[0], "first"):
            until(lambda: translator.asked)
            leaving = [start(address, "gone") for address in ADDRESSES]
            until(lambda: len(server.state.tasks) == 5)
            for client in leaving:
                client.close()
            until(lambda: len(server.state.tasks) == 1)
            go.set()
        assert httpx.get(server.url + ADDRESSES[3] + "last", trust_env=False).text == "LAST"
    assert translator.asked == ["first", "last"]


def test_no_text_and_no_key_is_logged():
    with Server("serve", "pseudo", "--to", "hr", "--api-key", "hushed", stderr=subprocess.PIPE) as server:
        url = httpx.URL(server.told["url"])
        with httpx.Client(base_url=url, trust_env=False) as client:
            for address in [*ADDRESSES, "/xunity?from=en&to=fi&text=", "/xunity?text=", "/nowhere?q="]:
                statuses = [client.get(f"{key}{address}secret").status_code for key in ("", "/key/hushed")]
                assert (statuses == [403, 200]) == (address in ADDRESSES)
        with socket.create_connection((url.host, url.port), LONG_ENOUGH) as client:
            client.sendall(f"GET {ADDRESSES[3]}{'secret' * 11_000} HTTP/1.1\r\n\r\n".encode())
            assert client.recv(100).startswith(b"HTTP/1.1 400")
        server.process.terminate()
        logged = b"".join(server.process.communicate())
    assert logged == b"Ctrl-C stops it.\n"


@pytest.mark.slow
def test_weblates_own_clients(peer, translators):
    def run(url, key):
        script = Path(__file__).with_name("weblate_clients.py")
        command = [peer("weblate", "python"), script, url, key, "The dog sees %s."]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    with running(create_translation_app(translators, "k")) as server:
        results, refused = run(server.url, "k"), run(server.url, "wrong")
    assert "en to de is not supported" in results["libretranslate"].pop("de")
    assert results["apertium"].pop("de") == []
    expected = {"setup": None, "hr": ["Hund vidi %s."], "pt_BR": ["tHE DOG SEES %s."]}
    assert results == {"libretranslate": expected, "apertium": expected}
    assert ["Invalid API key" in result["setup"] for result in refused.values()] == [True, True]
