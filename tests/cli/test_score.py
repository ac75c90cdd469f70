import json
import math

import pytest
from commands import run


@pytest.fixture
def folder(tmp_path):
    for name, text in {
        "ref": "a b c d e\n",
        "same": "a b c d e\n",
        "short": "a b c d\n",
        "two": "a\nb\n",
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_json(folder):
    done = run("score", "--ref", "ref", "same", "short", "--metrics", "BLEU", "--json", cwd=folder)
    result = json.loads(done.stdout)
    assert result["segments"] == 1
    assert result["systems"] == [
        {"name": "same", "scores": {"bleu": 100}},
        {"name": "short", "scores": {"bleu": pytest.approx(100 * math.exp(1 - 5 / 4))}},
    ]


def test_the_table_has_scores_and_signatures(folder):
    table = run("score", "--ref", "ref", "--ref", "short", "same", cwd=folder).stdout
    assert table.split()[:6] == ["system", "BLEU", "chrF++", "same", "100.00", "100.00"]
    assert "BLEU: nrefs:2|case:mixed|eff:no|tok:13a" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["two"], "two has 2 lines but ref has 1"),
        (["none"], "none: no such file"),
        (["same", "--metrics", "blue"], "--metrics takes bleu, chrf++"),
    ],
)
def test_a_mistake_gets_one_line(folder, arguments, message):
    (line,) = run("score", "--ref", "ref", *arguments, cwd=folder, status=2).stderr.splitlines()
    assert message in line
