"""Figures that others have published, or that were recomputed from their data."""

import csv
import json

import numpy as np
import pytest
from commands import run

from dragoman.human_eval.formats.import_export import export_campaign, import_campaign
from dragoman.human_eval.formats.ratings import parse_roles
from dragoman.human_eval.results.agreement import cohens_kappa, krippendorffs_alpha
from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
from dragoman.human_eval.results.page import review_page
from dragoman.human_eval.results.significance import randomisation_p_values
from dragoman.human_eval.tagsets import load_tagset


@pytest.fixture
def kit(shared):
    return shared / "evaluation"


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def by_name(systems):
    return {system["name"]: system for system in systems}


def test_wmts_system_scores_and_their_correlation_with_metrics(kit, tmp_path):
    run("review", "import", kit / "wmt-mqm-ted-ende/mqm_ted_ende.tsv", "--out", tmp_path / "c.db")
    figures = json.loads(run("review", "report", tmp_path / "c.db", "--json").stdout)
    expected = rows(kit / "wmt-mqm-ted-ende/expected-systems.csv")
    assert [system["name"] for system in figures["systems"]] == [row["system"] for row in expected]
    for system, row in zip(figures["systems"], expected, strict=True):
        assert system["mqm"] == pytest.approx(float(row["recomputed"]), abs=1e-6)
        assert system["severities"] == {"major": int(row["major"]), "minor": int(row["minor"])}
        assert system["metrics"].get("bleu", 0) == pytest.approx(float(row["bleu"] or 0), abs=1e-3)
    whole = [
        correlation
        for correlation in figures["correlations"]
        if (correlation["level"], correlation["against"]) == ("system", "mqm")
    ]
    assert [(correlation["n"], round(correlation["pearson"], 3)) for correlation in whole] == [
        (13, -0.620),
        (13, -0.564),
    ]


@pytest.fixture
def annotated(kit):
    return import_campaign(sorted(kit.glob("mqm-eng-cro/original/annotator?.csv")), {}, [], None)


def test_translate5s_counts(kit, annotated):
    figures = analyse_campaign(annotated, AnalysisOptions()).figures
    assert figures["different_texts"] == ["9", "35", "57", "71", "90", "91", "99"]
    for row in rows(kit / "mqm-eng-cro/expected-counts.csv"):
        for rater in figures["raters"]:
            for system in rater["systems"]:
                own = [
                    counts["label"]
                    for path, counts in system["categories"].items()
                    if f"/{path}".endswith(f"/{row['category']}")
                ]
                count = system["errors"] if row["category"] == "TOTAL" else sum(own)
                assert count == int(row[f"{rater['name']}_{system['name']}"]), row


@pytest.mark.parametrize(
    ("name", "all_sentences"), [("expected-kappa.csv", True), ("expected-kappa-93.csv", False)]
)
@pytest.mark.parametrize("pooled", [False, True])
def test_translate5s_kappas(kit, annotated, name, all_sentences, pooled):
    if pooled:  # The authors' script leaves this label out.
        annotated.design.categories[:] = [
            category for category in annotated.design.categories if category[-1] != "Person"
        ]
        for judgement in annotated.judgements:
            judgement.annotation.errors = [
                error for error in judgement.annotation.errors if error.category[-1] != "Person"
            ]
    agreement = analyse_campaign(annotated, AnalysisOptions(all_sentences=all_sentences)).figures["agreement"]
    expected = [row for row in rows(kit / "mqm-eng-cro" / name) if (row["method"] == "pooled") == pooled]
    assert len(expected) >= 7
    for row in expected:
        wanted = "/" if row["category"] in ("ANY", "ALL") else f"/{row['category']}"
        for column, categories in [("all_systems", agreement["categories"]), *agreement["systems"].items()]:
            category_agreement = next(
                (coefficients for path, coefficients in categories.items() if f"/{path}".endswith(wanted)), {}
            )
            kappa = category_agreement.get(row["method"].replace("subtree", "branch"))
            assert kappa == (pytest.approx(float(row[column]), abs=1e-4) if row[column] else None), (
                row,
                column,
            )


@pytest.mark.parametrize(("kind", "out"), [("wmt", "out.tsv"), (None, "out.xlsx"), ("translate5", "out")])
def test_real_annotations_come_back_from_an_export(annotated, tmp_path, kind, out):
    export_campaign(annotated, tmp_path / out, kind)
    back = import_campaign(sorted(tmp_path.glob("out/*")) or [tmp_path / out], {}, [], None)
    original, reimported = (
        by_name(analyse_campaign(campaign, AnalysisOptions()).figures["systems"])
        for campaign in (annotated, back)
    )
    for name, system in original.items():
        assert (reimported[name]["categories"], reimported[name]["mqm"]) == (
            system["categories"],
            system["mqm"],
        )


def test_the_surveys_summaries(kit, tmp_path):
    answers = [
        f"{row['sentence']};{row['system']};{score}\n" * int(row[f"n{score}"])
        for row in rows(kit / "suban-2022/survey-histograms.csv")
        for score in range(1, 6)
    ]
    (tmp_path / "a.csv").write_text("".join(["Sentence;System;Rating\n", *answers]))
    analysis = analyse_campaign(import_campaign([tmp_path / "a.csv"], {}, [], None), AnalysisOptions())
    by_key = {
        (sentence["sentence"], sentence["system"]): sentence for sentence in analysis.figures["sentences"]
    }
    by_key |= {("all", system["name"]): system for system in analysis.figures["systems"]}
    for row in rows(kit / "suban-2022/survey-summary.csv"):
        summary = by_key.pop((row["sentence"], row["system"]))["summary"]["rating"]
        assert round(summary["mean"], len(row["mean"]) - 2) == float(row["mean"])
        assert summary["sd"] == pytest.approx(float(row["sd_population"]), abs=1e-3)
        assert (summary["n"], summary["median"]) == (int(row["n"]), float(row["median"]))
        assert summary["modes"] == list(map(float, row["modes"].split(";")))
    assert not by_key
    assert analysis.figures["agreement"]["measures"]["rating"]["kappa"] is None  # Nobody knows who said what.
    assert "2.71" in review_page(analysis)


def test_the_recomputed_correlations(kit):
    for row in rows(kit / "tonkovic-2019/pearson.csv"):
        roles = parse_roles([f"penalty={row['errors_column']}", f"metric={row['metric']}", "label=text"])
        figures = analyse_campaign(
            import_campaign([kit / "tonkovic-2019/sentences.csv"], roles, [], None), AnalysisOptions()
        ).figures
        [correlation] = [
            candidate
            for candidate in figures["by"][row["text"]]["correlations"]
            if candidate["system"] == row["system"]
        ]
        assert correlation["n"] == int(row["n"])
        assert correlation["pearson"] == pytest.approx(float(row["recomputed_r"]), abs=1e-8)
        assert correlation["spearman"] == pytest.approx(float(row["spearman_rho"]), abs=1e-6)
        assert correlation["p"]["pearson"] == pytest.approx(float(row["p_two_sided"]), abs=1e-4)


def test_the_slavic_tagset_is_the_studys(kit):
    assert load_tagset("Slavic") == load_tagset(str(kit / "tonkovic-2019/mqm-slavic-tagset.yaml"))


def test_alpha_on_krippendorffs_own_example():
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    table = np.array([[np.nan if mark == "." else int(mark) for mark in row] for row in observers])
    assert krippendorffs_alpha(table) == pytest.approx(0.849, abs=5e-4)
    assert krippendorffs_alpha(table, ordinal=True) == pytest.approx(0.815, abs=5e-4)


def test_kappa_on_a_table_worked_by_hand():
    pairs = np.array([(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15 + [(1, np.nan)] * 9).T
    assert cohens_kappa(pairs) == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert cohens_kappa(np.ones((2, 5))) is None


def test_p_is_exact_for_few_and_holds_its_level_for_many():
    assert randomisation_p_values([np.array([1.0, 2, 3, 1, 2, 0]), np.zeros(6)]) == [2 / 32, 1]
    p_values = np.array(randomisation_p_values(list(np.random.default_rng(0).normal(size=(400, 40)))))
    assert 0.02 < (p_values < 0.05).mean() < 0.08
