"""A campaign that is exported and imported again gives the same figures."""

import csv
import json
import random

import campaigns
import pytest
from commands import run

from dragoman.errors import DragomanError
from dragoman.human_eval import creation, store
from dragoman.human_eval.campaign import RANK, SEVERITIES, Annotation, ErrorSpan
from dragoman.human_eval.formats.import_export import export_campaign, import_campaign
from dragoman.human_eval.formats.ratings import parse_roles
from dragoman.human_eval.rater_view import RaterView
from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
from dragoman.metrics.evaluation_set import EvaluationSet

SYSTEMS = ["zeta", "reference", "Alpha"]
TAGSET = "Meaning\n  Omission\n  Made up\nGrammar\n  Other\nSpelling/Punctuation\nStyle\n  Other\n  Unused\n"
TABLES = [(None, "out.csv"), (None, "out.tsv"), (None, "out.xlsx")]


def half_finished(folder, labels=2, **asked):
    """Systems often share a text. Raters skip sentences, or leave them half done, and one never comes."""
    chance = random.Random(3)
    count = 26
    outputs = {
        name: [f"猫が{number}匹{chance.choice(['いる', 'いた', 'います'])}, =a" for number in range(count)]
        for name in SYSTEMS
    }
    references = {"ref": [f"猫が{number}匹います" for number in range(count)]}
    source = [f'There are {number} "cats".' for number in range(count)]
    material = EvaluationSet(
        outputs, references, source, [f"text {number % labels}" for number in range(count)]
    )
    questions = ["Age: young|old", "Your town: which?"]
    design = creation.new_design(creation.CampaignOptions(questions=questions, target="ja", **asked), SYSTEMS)
    raters = creation.parse_raters("Zoe Z., absent, rater 10, rater 2")
    made = store.create_store(folder / "c.db", creation.new_campaign(design, material, raters, None, 1))
    for rater in (0, 2, 3):
        made.save_background(rater, "Age", "old" if rater else "young", store.ChangeOrigin("a", 1, 0))
        made.save_background(rater, "Your town: which?", f"+town {rater}", store.ChangeOrigin("a", 1, 0))
        for number, item in list(enumerate(made.items))[not rater : -1]:
            texts = sorted(set(item.outputs.values()))
            is_done = number > 0 and chance.random() < 0.8
            by_text = {text: verdict(chance, design, len(texts), is_done) for text in texts}
            annotations = {system: by_text[text] for system, text in item.outputs.items()}
            made.save_answer(
                rater, number, store.ItemAnswer(annotations, is_done), store.ChangeOrigin("a", 1, 0)
            )
    return made.read_campaign()


def verdict(chance, design, count, is_done):
    if design.task == "ranking":
        return Annotation({RANK: chance.randint(1, count)})
    if design.task == "rating":
        # Only the top of the scale is used, which must not make it another scale.
        scales = [scale for scale in design.scales if is_done or chance.random() < 0.5]
        return Annotation({scale.name: scale.high - chance.randint(0, 2) for scale in scales})
    errors = [
        ErrorSpan(
            side=chance.choice(["source", "target"]),
            start=1,
            end=3,
            category=chance.choice(design.categories[:7]),
            severity=chance.choice(SEVERITIES),
        )
        for _ in range(chance.randint(0, 2))
    ]
    return Annotation(errors=errors)


def figures_of(campaign):
    figures = analyse_campaign(campaign, AnalysisOptions(metrics=["bleu"])).figures
    for part in (figures, *figures["by"].values()):
        # A file holds neither the order of a question's options nor that of a tagset.
        part["groups"].sort(key=lambda group: group["answer"])
        part["correlations"].sort(key=lambda row: (row["metric"], row["against"]))
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 8))
    return rounded | {"title": ""}


def through(campaign, out, kind=None):
    export_campaign(campaign, out, kind)
    imported = import_campaign(sorted(out.iterdir()) if out.is_dir() else [out], {}, [], None)
    return store.create_store(out.with_name(f"{out.name}.db"), imported).read_campaign()


@pytest.mark.parametrize(
    "asked", [{"scale": "0-100"}, {"scale": "adequacy-fluency"}, {"task": "ranking"}], ids=str
)
def test_ratings_and_ranks(tmp_path, asked):
    campaign = half_finished(tmp_path, **asked)
    expected = figures_of(campaign) | {"unfinished": 0}  # Ranks that were given in part are not exported.
    assert expected["agreement"]["translations"] < 3 * expected["judged_sentences"]
    for _, name in TABLES:
        campaign = through(campaign, tmp_path / name)
        assert figures_of(campaign) == expected, name


@pytest.mark.parametrize("is_own", [False, True])
def test_errors(tmp_path, is_own):
    (tmp_path / "tags.txt").write_text(TAGSET)
    campaign = half_finished(tmp_path, tagset=str(tmp_path / "tags.txt") if is_own else "core")
    expected = figures_of(campaign)
    assert expected["unfinished"] > 0
    assert len(expected["groups"]) == 5
    for kind, name in [("translate5", "folder"), *TABLES]:
        assert figures_of(through(campaign, tmp_path / name, kind)) == expected, name


def test_more_labels_than_wmt_has_documents(tmp_path):
    campaign = half_finished(tmp_path, labels=25, task="mqm")
    back = through(campaign, tmp_path / "out.tsv")
    assert [(item.label, item.key) for item in back.items] == [
        (item.label, item.key) for item in campaign.items[:-1]
    ]


def test_a_flawless_system_is_no_column_of_remarks(tmp_path):
    made = campaigns.make(tmp_path / "c.db", task="mqm", source=["a"], outputs={"A": ["xyz"], "B": ["猫"]})
    error = ErrorSpan(start=0, end=1, category=("Other",), severity="minor")
    for number, errors in enumerate([[], [error]]):
        answer = store.ItemAnswer({"A": Annotation(errors=errors), "B": Annotation()}, True)
        made.save_answer(0, 0, answer, store.ChangeOrigin("a", number, 0))
        back = through(made.read_campaign(), tmp_path / str(number), "translate5")
        assert figures_of(back) == figures_of(made.read_campaign())


def test_columns_that_the_user_named_need_no_naming_again(tmp_path):
    rows = [
        f"x,{number},{system},{number * len(system)},0.{number}"
        for number in (1, 2, 4)
        for system in ("AA", "B")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["rater,sentence,system,Greške,meteor", *rows]))
    campaign = import_campaign(
        [tmp_path / "a.csv"], parse_roles(["penalty=Greške", "metric=meteor"]), [], None
    )
    figures = figures_of(through(campaign, tmp_path / "out.csv"))
    assert figures == figures_of(campaign)
    assert [(system["name"], list(system["metrics"])) for system in figures["systems"]] == [
        ("B", ["meteor"]),
        ("AA", ["meteor"]),
    ]


def test_equal_texts_that_were_judged_apart_stay_apart(tmp_path):
    rows = [f"{rater},1,{system},3,Same words" for rater in "xy" for system in "AB"]
    (tmp_path / "a.csv").write_text("\n".join(["rater,sentence,system,score,translation", *rows]))
    campaign = through(import_campaign([tmp_path / "a.csv"], {}, [], None), tmp_path / "out.csv")
    assert figures_of(campaign)["agreement"]["translations"] == 2


def test_extra_columns_as_a_person_writes_them(tmp_path):
    table = "Sentence,System,Score,Scale: Score,Target Language\n1,A,3,{},Japanese\n１,B,4,,\n"
    (tmp_path / "a.csv").write_text(table.format("0 to 100"))
    campaign = import_campaign([tmp_path / "a.csv"], {}, [], None)
    assert (campaign.design.scales[0].high, campaign.design.target, len(campaign.items)) == (100, "ja", 1)
    (tmp_path / "a.csv").write_text(table.format("wide"))
    with pytest.raises(DragomanError, match="line 2: the scale"):
        import_campaign([tmp_path / "a.csv"], {}, [], None)


def test_the_commands_carry_background_answers_and_the_language(tmp_path):
    made = campaigns.make(tmp_path / "c.db", task="mqm", questions=["Age"], target="ja")
    made.save_answer(
        0,
        0,
        RaterView(made, 0).parse_answer(0, [Annotation(), Annotation()], True),
        store.ChangeOrigin("a", 1, 0),
    )
    made.save_background(0, "Age", "40", store.ChangeOrigin("a", 1, 0))
    run("review", "export", "c.db", "-o", "out.tsv", cwd=tmp_path)
    rows = list(csv.DictReader((tmp_path / "out.tsv").read_text().splitlines(), delimiter="\t"))
    assert [(row["background: Age"], row["same as"]) for row in rows] == [
        ("40", ""),
        ("40", ""),
        ("40", "system-alpha"),
    ]
    run("review", "import", "out.tsv", "-o", "back.db", cwd=tmp_path)
    assert store.CampaignStore(tmp_path / "back.db").design.target == "ja"
