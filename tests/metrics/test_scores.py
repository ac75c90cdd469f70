import csv
import json

import pytest

from dragoman.errors import DragomanError
from dragoman.metrics.comparison import compare_files
from dragoman.metrics.scores import Scorer
from dragoman.text.lines import read_lines


def corpus_scores(hypotheses, references, language=None):
    return Scorer(references, language).scores(hypotheses)


def test_the_awkward_cases(shared, caplog):
    folders = sorted((shared / "evaluation/cases").iterdir())
    assert len(folders) == 13
    for folder in folders:
        caplog.clear()
        expected = json.loads((folder / "expected.json").read_bytes())
        files = [folder / "hyp.txt"], sorted(folder.glob("ref*.txt"))
        arguments = *files, ["bleu", "chrf++"], expected.get("target_language"), None
        if "error" in expected:
            with pytest.raises(DragomanError, match=r"hyp\.txt has 2 lines but .*ref\.txt has 3"):
                compare_files(*arguments)
            continue
        result = compare_files(*arguments)
        scores = {name: expected[name] for name in ("bleu", "chrf++")}
        assert result.systems[0].scores == pytest.approx(scores, abs=1e-4), folder.name
        assert result.segments == expected["segments"]
        assert expected.get("warning", "") in caplog.text


def test_published_systems(shared):
    def lines(name):
        """The expected scores are of the sentences that have a reference."""
        folder = shared / "evaluation/mqm-eng-cro/plain"
        both = zip(read_lines(folder / f"{name}.hr"), read_lines(folder / "reference.hr"), strict=True)
        return [line for line, reference in both if reference]

    for row in csv.DictReader(read_lines(shared / "evaluation/metrics/expected-scores.csv")):
        scores = corpus_scores(lines(row["system"]), [lines(name) for name in row["references"].split("+")])
        assert scores == pytest.approx({"bleu": float(row["bleu"]), "chrf++": float(row["chrfpp"])}, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "language"), [("我们明天一早一起去海边", "zh-TW"), ("わたしは明日の朝に海へ行きます", "ja")]
)
def test_languages_without_spaces_are_recognised(text, language):
    scores = corpus_scores([text[:-1]], [[text]], language)
    assert 85 < scores["bleu"] < 100
    assert corpus_scores([text[:-1]], [[text]]) == scores


def test_the_ends_of_the_scale():
    assert corpus_scores(["a b c d"], [["a b c d"]]) == {"bleu": 100, "chrf++": 100}
    assert corpus_scores([""], [["a b c d"]]) == {"bleu": 0, "chrf++": 0}


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (["a", "b"], [["a"]], "2 translations but 1 segments"),
        (["a", "b"], [["a"], ["b"]], "one list for each reference set"),
        (["a", "b"], ["ab", "cd"], "list of strings"),
        ("ab", [["a", "b"]], "list of strings"),
        ([["a"]], [["a"]], "list of strings"),
        (["a"], [["a"], ["a", "b"]], "differ in length"),
        ([], [[]], "no references"),
    ],
)
def test_wrong_shapes_are_refused(hypotheses, references, message):
    with pytest.raises(DragomanError, match=message):
        corpus_scores(hypotheses, references)
