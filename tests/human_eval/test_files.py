"""Making, importing and exporting campaigns."""

import json
import sqlite3
from contextlib import closing

import campaigns
import openpyxl
import pytest
from commands import run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dragoman.errors import DragomanError
from dragoman.human_eval.campaign import (
    Annotation,
    Campaign,
    CampaignDesign,
    CampaignItem,
    ErrorSpan,
    Judgement,
    Rater,
)
from dragoman.human_eval.formats.import_export import export_campaign, import_campaign
from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
from dragoman.human_eval.results.page import review_page
from dragoman.human_eval.store import FORMAT, CampaignStore
from dragoman.human_eval.tagsets import load_tagset

RATINGS = (
    "rater,sentence,system,score,background: Age\nx,1,A,4.5,old\nx,1,B,2,old\ny,1,A,3,young\ny,1,B,3,young\n"
)


def imported(tmp_path, text, name="a.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return import_campaign([tmp_path / name], {}, [], None)


def test_new_samples_each_label_prints_links_and_overwrites_nothing(tmp_path):
    for name in ("src", "a", "b"):
        (tmp_path / name).write_text("".join(f"{name} {number}\n" for number in range(100)))
    (tmp_path / "by").write_text("news\n" * 80 + "Recipes\n" * 20)
    command = "review", "new", "src", "a", "b", "--by", "by", "--sample", 10, "--raters", "x, y", "-o", "c.db"
    links = json.loads(run(*command, "--json", cwd=tmp_path).stdout)
    assert len({*links["raters"].values(), links["organiser"], links["open"]}) == 4
    items, before = CampaignStore(tmp_path / "c.db").items, (tmp_path / "c.db").read_bytes()
    assert [item.label for item in items] == ["news"] * 8 + ["Recipes"] * 2
    assert all(item.outputs == {name: f"{name} {int(item.key) - 1}" for name in "ab"} for item in items)
    assert "never overwritten" in run(*command, status=2, cwd=tmp_path).stderr
    assert (tmp_path / "c.db").read_bytes() == before
    assert not (tmp_path / "c.db").stat().st_mode & 0o077
    assert "Nothing has been judged" in run("review", "report", "c.db", "-o", "r.html", cwd=tmp_path).stdout


def test_a_question_and_its_options_may_have_colons(tmp_path):
    asked = ["Note: your level: basic|fluent", "When: 9:00|9:30", "Age:young|old", "Remarks: any"]
    questions = campaigns.make(tmp_path / "c.db", questions=asked).design.questions
    assert [(question.text, question.options) for question in questions] == [
        ("Note: your level", ["basic", "fluent"]),
        ("When", ["9:00", "9:30"]),
        ("Age", ["young", "old"]),
        ("Remarks: any", []),
    ]


def test_names_that_an_import_would_take_for_one_are_refused(tmp_path):
    with pytest.raises(DragomanError, match="--raters"):
        campaigns.make(tmp_path / "c.db", raters="ana, Ana")
    with pytest.raises(DragomanError, match="--names"):
        campaigns.make(tmp_path / "c.db", source=["a"], outputs={"mt": ["b"], "MT": ["c"]})


@pytest.mark.parametrize("task", ["rating", "ranking", "mqm"])
def test_a_campaign_without_answers_has_a_page(tmp_path, task):
    assert "Nothing has been judged" in review_page(
        analyse_campaign(campaigns.make(tmp_path / "c", task=task).read_campaign(), AnalysisOptions())
    )


def test_other_files_and_newer_formats_are_refused(tmp_path):
    campaigns.make(tmp_path / "c.db")
    (tmp_path / "cut.db").write_bytes((tmp_path / "c.db").read_bytes()[:5000])
    (tmp_path / "empty.db").touch()
    with closing(sqlite3.connect(tmp_path / "c.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    for name, message in [
        ("c.db", "upgrade Dragoman"),
        ("cut.db", "damaged"),
        ("empty.db", "no campaign"),
        ("x", "no such"),
    ]:
        with pytest.raises(DragomanError, match=message):
            CampaignStore(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "A\r\n\tB/C\r\n\t\tD\r\n\r\nNo\r\n"),
        ("t.yml", "A:\n  B/C: [D]\nNo:\n"),
        ("t.JSON", '[{"A": {"B/C": {"D": null}}}, "No"]'),
    ],
)
def test_tagsets_are_trees(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-16")
    assert load_tagset(str(tmp_path / name)) == [("A",), ("A", "B/C"), ("A", "B/C", "D"), ("No",)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.txt", "A\n    B\n  C\n", "line 3"),
        ("t.yml", "a: &x [b]\nc: *x", "alias"),
        ("t.json", "[" * 2000, "nested over 50"),
        ("t.json", "[a", "no tree"),
        ("t.txt", "", "from 1 to"),
    ],
)
def test_faulty_tagsets_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DragomanError, match=message):
        load_tagset(str(tmp_path / name))


def test_the_weights_and_the_mean_over_raters(tmp_path):
    lines = [
        "A\t1\tx\tt\tNon-translation!\tMinor", "A\t1\ty\tt\tFluency/Punctuation\tMinor", "A\t1\ty\tt\tFluency/Punctuation\tMajor",
        "A\t2\tx\tt\tStyle/Awkward\tNeutral", "A\t3\tx\tt\tNo-error\tNo-error", "A\t4\tx\tt\tNew/Kind\tminor",
    ]  # fmt: skip
    campaign = imported(
        tmp_path, "\n".join(["system\tseg_id\trater\ttarget\tcategory\tseverity", *lines]), "a.tsv"
    )
    assert analyse_campaign(campaign, AnalysisOptions()).figures["systems"][0]["mqm"] == pytest.approx(
        ((25 + 5.1) / 2 + 1) / 4
    )


def test_ratings_read_alike_however_they_were_saved(tmp_path):
    odd = "Our survey\n\n" + RATINGS.replace(",", ";").replace("4.5", "4,5").replace(
        "y;1;A", "\nY;1.0;a"
    ).replace("score", "SCORE ")
    clean, other = (
        analyse_campaign(variant, AnalysisOptions()).figures
        for variant in (
            imported(tmp_path, RATINGS),
            imported(tmp_path, odd.replace("\n", "\r\n"), encoding="utf-16"),
        )
    )
    assert (clean["systems"], clean["groups"]) == (other["systems"], other["groups"])
    assert [
        (group["answer"], group["systems"][0]["summary"]["score"]["mean"]) for group in clean["groups"]
    ] == [
        ("young", 3),
        ("old", 4.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATINGS + "x,1,A,1\n", "line 6: .* before"),
        (RATINGS + "x,2,A,good\n", "line 6: 'good'"),
        (RATINGS + "x,2,,1\n", "line 6: .* missing"),
        ("a,b\n1,2\n", "--column"),
        ("", "--column"),
    ],
)
def test_faulty_ratings_are_refused(tmp_path, text, message):
    with pytest.raises(DragomanError, match=message):
        imported(tmp_path, text)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx"])
def test_exported_ratings_come_back_and_run_no_formula(tmp_path, name):
    campaign = imported(
        tmp_path, 'rater,sentence,system,score,translation,background: Age\n=x,1,@A,-1,"=1+1, ""b""",+3\n'
    )
    export_campaign(campaign, tmp_path / name, None)
    back = import_campaign([tmp_path / name], {}, [], None)
    assert (back.items, back.raters, back.judgements) == (
        campaign.items,
        campaign.raters,
        campaign.judgements,
    )
    if name.endswith("xlsx"):
        assert {
            cell.data_type for cell in openpyxl.load_workbook(tmp_path / name).active[2] if cell.value
        } == {"s", "n"}
    else:
        assert all(f"'{text}" in (tmp_path / name).read_text() for text in ("=x", "@A", "=1+1", "+3"))


words = st.lists(
    st.sampled_from(["a", "😀", "=", '"', "<v>", "</v>", "&lt;v>", "<ins>", "&amp;", "<b>", "ש", "'", " b"]),
    min_size=1,
    max_size=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    words.map("".join).map(str.strip),
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=3),
    st.sampled_from(["wmt", "translate5"]),
)
def test_any_spans_come_back(tmp_path_factory, text, spans, kind):
    category, folder = (
        ("Fluency", "Grammar", "Word form", "Tense/aspect/mood"),
        tmp_path_factory.mktemp("spans"),
    )
    spans = sorted(sorted(round(share * len(text)) for share in span) for span in spans)
    errors = [
        ErrorSpan(start=start, end=end, category=category, severity="major", note=text)
        for start, end in spans
    ]
    design = CampaignDesign(title="", task="mqm", systems=["A"], categories=load_tagset("slavic"))
    campaign = Campaign(
        design,
        [CampaignItem(key="1", source=text, outputs={"A": text})],
        [Rater("x")],
        [Judgement(0, 0, "A", Annotation(errors=errors))],
    )
    export_campaign(campaign, folder / "out.tsv", kind)
    back = import_campaign(list(folder.glob("out.tsv/*")) or [folder / "out.tsv"], {}, [], None)
    assert (back.items, back.judgements) == (campaign.items, campaign.judgements)


def test_a_column_of_remarks_is_no_flawless_system(tmp_path):
    marked = '<mqm:startIssue type="Case" id="1"/>C\u030caj<mqm:endIssue id="1"/> je vruć'
    campaign = imported(tmp_path, f"A\tB\tRemarks\n{marked}\tČaj je vreo\tchecked\n", "a.tsv")
    [error] = campaign.judgements[0].annotation.errors
    assert (campaign.design.systems, error.end, error.category[-2:]) == (["A", "B"], 3, ("Agreement", "Case"))
