"""The server, as raters' pages use it."""

import random
import sqlite3
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import campaigns
import httpx
import pytest
from commands import Server, run
from fastapi.testclient import TestClient

from dragoman.human_eval.app import create_review_app
from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
from dragoman.human_eval.store import CampaignStore


def serve(tmp_path, **options):
    store = campaigns.make(tmp_path / "c.db", **options)
    return (
        store,
        TestClient(create_review_app(store)),
        [f"/rate/{rater.token}" for rater in store.read_progress()],
    )


def change(item, score, device="a", sequence=1, base=0, name="quality"):
    verdicts = [{"scores": {name: score(text)}} for text in item["texts"]]
    return {"device": device, "sequence": sequence, "base": base, "verdicts": verdicts}


def test_raters_are_blind_and_a_shared_text_is_judged_once(tmp_path):
    store, client, links = serve(tmp_path, count=20)
    # With a random order, one of the three texts would never come first in one run out of sixty.
    store.secrets = store.secrets._replace(shuffle="fixed")
    replies = [client.get(f"{link}/work") for link in links]
    assert not any(word in reply.text for reply in replies for word in ("system-", "news", "ja."))
    works = [reply.json()["items"] for reply in replies]
    assert [item["source"] for item in works[0]] != [item["source"] for item in works[1]]
    assert len({item["texts"][0].split()[-1] for item in works[0]}) == 3
    assert sorted(len(item["texts"]) for item in works[0]) == [2] * 10 + [3] * 10
    for link, items in zip(links, works, strict=True):
        for place, item in enumerate(items):
            reply = client.put(
                f"{link}/answers/{place}",
                json=change(item, lambda text: 5 if "hier" in text else 2 if "da." in text else 1),
            )
            assert reply.json() == {"revision": 1}
    figures = analyse_campaign(store.read_campaign(), AnalysisOptions()).figures
    assert [(system["name"], system["quality"]) for system in figures["systems"]] == [
        ("system-alpha", 5),
        ("system-gamma", 3),
        ("system-beta", 2),
    ]
    assert (figures["agreement"]["translations"], figures["agreement"]["measures"]["quality"]) == (
        50,
        {"kappa": 1, "alpha": 1},
    )
    assert figures["differences"][0]["p"] < 0.001
    assert [part["judged_sentences"] for part in figures["by"].values()] == [10, 10]
    assert "system-alpha is judged best" in client.get(f"/organise/{store.secrets.organiser}/report").text


def test_ranks_count_once_all_are_given(tmp_path):
    store, client, links = serve(tmp_path, task="ranking")
    for link in links:
        for place, item in enumerate(client.get(f"{link}/work").json()["items"]):
            whole = change(item, lambda text: 1 if "hier" in text else 2, name="rank")
            client.put(f"{link}/answers/{place}", json=whole | {"verdicts": [{}, *whole["verdicts"][1:]]})
            assert len(store.read_campaign().judgements) == 3 * (place + 6 * links.index(link))
            assert len(store.read_campaign().unfinished) == 1
            client.put(f"{link}/answers/{place}", json=whole | {"sequence": 2})
    figures = analyse_campaign(store.read_campaign(), AnalysisOptions()).figures
    assert [system["rank"] for system in figures["systems"]] == [1, 1.5, 2.5]
    assert figures["agreement"]["measures"]["rank"]["kappa"] == 1


def test_a_link_opens_only_its_own(tmp_path):
    store, client, (link, other_link) = serve(tmp_path)
    client.put(
        f"{link}/answers/0", json=change(client.get(f"{link}/work").json()["items"][0], lambda text: 3)
    )
    assert not any(item["answer"]["revision"] for item in client.get(f"{other_link}/work").json()["items"])
    token, invitation = link.split("/")[-1], store.secrets.open
    for path in (
        f"/organise/{token}/report",
        f"/organise/{token}/progress",
        f"/organise/{invitation}/report",
        f"/join/{token}",
        f"/rate/{invitation}/work",
        "/rate/č/work",
        "/organise/č",
        "/static/..%2Fstore.py",
    ):
        assert client.get(path).status_code == 404
    assert client.get(link).headers["referrer-policy"] == "no-referrer"


def test_repeated_late_and_rival_changes(tmp_path):
    store, client, (link, _) = serve(tmp_path)
    item = client.get(f"{link}/work").json()["items"][0]

    def put(score, **origin):
        status = client.put(f"{link}/answers/0", json=change(item, lambda text: score, **origin)).status_code
        return status, [
            judgement.annotation.scores["quality"] for judgement in store.read_campaign().judgements
        ]

    assert put(2, sequence=2) == put(2, sequence=2) == put(1, sequence=1) == (200, [2] * 3)
    assert put(3, sequence=3) == (200, [3] * 3)
    assert put(4, device="b", base=1) == (409, [3] * 3)
    assert put(4, device="b", base=2) == (200, [4] * 3)
    assert put(5, sequence=4, base=2) == (409, [4] * 3)


@pytest.mark.parametrize(
    "verdict",
    [{"scores": {"quality": 3}}, {"text": "x"}]
    + [
        {"errors": [{"start": 0, "end": 1, "category": ["Other"], "severity": "minor"} | fault]}
        for fault in (
            {"end": 99},
            {"start": 2},
            {"start": None},
            {"category": ["No"]},
            {"severity": "x"},
            {"note": "x" * 3000},
        )
    ],
)
def test_what_no_page_would_send_is_refused(tmp_path, verdict):
    store, client, (link, _) = serve(tmp_path, task="mqm", source=["a"], outputs={"A": ["b c"]})
    body = {"device": "a", "sequence": 1, "base": 0, "done": True, "verdicts": [verdict]}
    assert client.put(f"{link}/answers/0", json=body).status_code == 400
    assert client.put(f"{link}/answers/1", json=body).status_code == 404
    assert client.put(f"{link}/answers/0", content=b"[" * 2_000_000).status_code == 413
    assert not store.read_campaign().judgements


def test_a_volunteer_joins_once(tmp_path):
    store, client, _ = serve(tmp_path, raters="0", questions=["Age: young|old"])
    first, again, other = (
        client.post(f"/join/{store.secrets.open}", json={"ticket": mark * 32}).json()["token"]
        for mark in "aab"
    )
    assert first == again != other
    assert [describe(client, f"/rate/{first}", 0, age).status_code for age in ("old", "9")] == [200, 400]
    assert describe(client, f"/rate/{first}", 1, "old").status_code == 404
    assert [rater.background for rater in store.read_campaign().raters] == [{"Age": "old"}, {}]


def describe(client, link, question, text, device="a", sequence=1, base=0):
    body = {"device": device, "sequence": sequence, "base": base, "text": text}
    return client.put(f"{link}/background/{question}", json=body)


def test_background_answers_survive_late_requests_and_other_devices(tmp_path):
    store, client, (link, _) = serve(tmp_path, questions=["Age: young|old", "Town"])

    def put(question, text, **origin):
        status = describe(client, link, question, text, **origin).status_code
        return status, store.read_campaign().raters[0].background

    assert put(1, "Split", sequence=5) == put(1, "Spl", sequence=3) == (200, {"Town": "Split"})
    both = {"Town": "Split", "Age": "old"}
    assert put(0, "old", device="b") == (200, both)
    assert put(1, "Split", device="b", sequence=2) == (200, both)
    assert put(1, "Pula", device="b", sequence=3) == (409, both)
    assert describe(client, link, 1, "Pula", device="b").json() == {"text": "Split", "revision": 1}
    assert put(1, "", device="b", sequence=4, base=1) == (200, {"Age": "old"})
    assert put(1, "Spli", sequence=4) == (409, {"Age": "old"})


def test_a_campaign_of_format_1_is_read_as_it_is_and_upgraded_by_its_first_answer(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored/format-1.tar.xz") as archive:
        archive.extract("./rating.db", tmp_path, filter="data")
    path = tmp_path / "rating.db"
    with closing(sqlite3.connect(path)) as database, database:
        questions = '[{"text": "Age"}, {"text": "Town"}]'
        database.execute("UPDATE campaign SET design = json_set(design, '$.questions', json(?))", [questions])
        database.execute("UPDATE raters SET rater = json_set(rater, '$.background.Age', '40')")
    stored = path.read_bytes()
    store = CampaignStore(path)
    client = TestClient(create_review_app(store))
    link = f"/rate/{store.read_progress()[0].token}"
    judgements = store.read_campaign().judgements
    assert [answer["text"] for answer in client.get(f"{link}/work").json()["background"]] == ["40", ""]
    assert (len(judgements), path.read_bytes()) == (18, stored)

    assert describe(client, link, 1, "Split").json() == {"revision": 1}
    assert describe(client, link, 1, "Pula", device="b").status_code == 409
    campaign = CampaignStore(path).read_campaign()
    assert (campaign.judgements, campaign.raters[0].background) == (
        judgements,
        {"Age": "40", "Town": "Split"},
    )
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_marks_count_without_done_and_the_report_says_so(tmp_path):
    store, client, (link, _) = serve(tmp_path, task="mqm", source=["a"], outputs={"A": ["x"], "B": ["y"]})
    error = {"start": 0, "end": 1, "category": ["Other"], "severity": "major"}
    texts = client.get(f"{link}/work").json()["items"][0]["texts"]
    verdicts = [{"errors": [error] if text == "x" else []} for text in texts]

    def scores(**change):
        client.put(f"{link}/answers/0", json={"device": "a", "base": 0, "verdicts": verdicts, **change})
        figures = analyse_campaign(store.read_campaign(), AnalysisOptions()).figures
        return {system["name"]: system["mqm"] for system in figures["systems"]}, figures["unfinished"]

    assert scores(sequence=1) == ({"A": 5}, 1)
    note = "marked and left without Done: 1."
    assert note in client.get(f"/organise/{store.secrets.organiser}/report").text
    assert note in run("review", "report", tmp_path / "c.db").stdout
    assert scores(sequence=2, done=True) == ({"A": 5, "B": 0}, 0)


def test_fifty_raters_lose_nothing_when_the_server_is_killed(tmp_path):
    campaigns.make(tmp_path / "c.db", count=8, raters="50")
    acknowledged, failures, midway = {}, [], threading.Event()

    def rate(client, name, link):
        def until_answered(method, path, **options):
            for _ in range(600):
                try:
                    return client.request(method, link + path, **options).raise_for_status().json()
                except httpx.TransportError:
                    failures.append(name)
                    time.sleep(0.2)
            raise TimeoutError

        for place, item in enumerate(until_answered("GET", "/work")["items"]):
            scores = {text: random.Random(name + text).randint(1, 5) for text in item["texts"]}
            assert until_answered("PUT", f"/answers/{place}", json=change(item, scores.get)) == {
                "revision": 1
            }
            acknowledged.update({(name, text): score for text, score in scores.items()})
            if len(acknowledged) > 400:
                midway.set()

    def stored():
        campaign = CampaignStore(tmp_path / "c.db").read_campaign()
        return [
            (
                (campaign.raters[judgement.rater].name, campaign.judged_text(judgement)),
                judgement.annotation.scores["quality"],
            )
            for judgement in campaign.judgements
        ]

    with (
        Server("review", "serve", tmp_path / "c.db") as server,
        httpx.Client(timeout=60, trust_env=False) as client,
        ThreadPoolExecutor(50) as pool,
    ):
        address = httpx.URL(server.told["organiser"])
        assert address.host == "127.0.0.1"
        runs = [pool.submit(rate, client, *name_and_link) for name_and_link in server.told["raters"].items()]
        assert midway.wait(60)
        server.kill()
        assert dict(acknowledged).items() <= dict(stored()).items()
        with Server("review", "serve", tmp_path / "c.db", port=address.port):
            [rating.result() for rating in runs]
    assert failures
    assert (len(stored()), dict(stored())) == (50 * 8 * 3, acknowledged)
