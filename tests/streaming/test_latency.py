"""Latency, against SimulEval's figures."""

import json

import pytest
from commands import run

from dragoman.errors import DragomanError
from dragoman.metrics.latency import SentenceTiming, corpus_latency, read_instances

ROW = {"delays": [1, 2], "source_length": 2, "source": "a b", "reference": "x y\n"}


def write_log(path, rows, encoding="utf-8", end="\n"):
    path.write_bytes("".join(json.dumps(row) + end for row in rows).encode(encoding))
    return path


def test_every_case_of_simulevals(shared, tmp_path):
    cases = json.loads((shared / "evaluation/latency/latency-cases.json").read_text())["cases"]
    assert len(cases) == 11
    for case in cases:
        rows = [
            {**sentence, "reference": " ".join("w" * sentence["reference_length"]) + "\n", "index": index}
            | {"source": ["a.wav"] if case["source_type"] == "speech" else "w " * sentence["source_length"]}
            for index, sentence in enumerate(case["sentences"])
        ]
        instances = read_instances(write_log(tmp_path / "instances.log", rows))
        for key, by_reference in (("expected", True), ("expected_no_use_ref_len", False)):
            scores = corpus_latency([instance.timing(by_reference) for instance in instances])
            assert {name: scores[name] for name in case[key]} == pytest.approx(case[key], abs=1e-6), case[
                "name"
            ]


def test_the_command_gives_the_atd_that_simuleval_loses(shared):
    scores = json.loads(run("latency", shared / "evaluation/latency", "--json").stdout)["scores"]
    assert scores == pytest.approx(
        {"AL": 2.792, "LAAL": 2.792, "AP": 1.105, "DAL": 2.667, "ATD": 2.667}, abs=1e-3
    )
    assert "2.792 words" in run("latency", shared / "evaluation/latency/instances.log").stdout


def test_computing_adds_to_the_lag_and_queues_up_behind_a_fast_speaker():
    timing = SentenceTiming([2, 3, 4, 4], 4, 4, computing=[100, 100, 100, 100])
    assert corpus_latency([timing], rate=60)["AL_CA"] == pytest.approx(2100)
    # A word every 50 ms: the first three are written at 250, 350 and 450, and the source ends at 200.
    assert corpus_latency([timing], rate=1200)["AL_CA"] == pytest.approx(250)
    assert "AL_CA" not in corpus_latency([timing._replace(computing=())])


@pytest.mark.parametrize(("encoding", "end"), [("utf-16", "\r\n"), ("utf-8-sig", "\n\n")])
def test_a_log_reads_alike_however_it_was_saved(tmp_path, encoding, end):
    clean = read_instances(write_log(tmp_path / "a", [ROW, ROW]))
    assert read_instances(write_log(tmp_path / "b", [ROW, ROW], encoding, end)) == clean
    assert len(clean) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"delays": [2, 1]},
        {"delays": [-1]},
        {"delays": "1"},
        {"source_length": 0},
        {"elapsed": [5]},
        {"computing": [1]},
    ],
)
def test_a_faulty_log_is_refused_at_its_line(tmp_path, change):
    with pytest.raises(DragomanError, match="line 2"):
        read_instances(write_log(tmp_path / "a", [ROW, ROW | change]))


def test_a_log_without_translations_is_refused(tmp_path):
    done = run("latency", write_log(tmp_path / "a", [ROW | {"delays": []}]), status=2)
    assert "no translated sentence" in done.stderr
