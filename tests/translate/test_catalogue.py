"""The catalogue of pretrained models, and `dragoman models`."""

import json
import subprocess
import sys

import pytest
from commands import run

from dragoman.models import catalogue
from dragoman.models.catalogue import find_models

OPUS = "Helsinki-NLP/opus-mt-"
PAIRS = ["en-hr", "en-sl", "en-et", "en-pl", "en-de", "ja-en", "de-hr", "it-sl"]


def names(source, target):
    return [entry.name for entry in find_models(source, target)]


def test_every_line_of_the_data_file_is_whole():
    rows = catalogue._read_rows()
    assert len({row.name for row in rows}) == len(rows) > 1400
    for row in rows:
        assert row.licence in ("Apache-2.0", "CC-BY-4.0", "MIT", "CC-BY-NC-4.0")
        assert row.kind in ("big", "direct", "group", "broad", "multilingual")
        assert int(row.megabytes.removeprefix("~")) > 100
        assert all(0 <= score.chrf <= 100 for score in catalogue._parse_scores(row.scores.strip("-"), ""))


def test_every_language_is_stored_under_the_key_that_finds_it():
    sources = {tag for row in catalogue._read_rows() for tag in row.sources.split()}
    assert [tag for tag in sources if catalogue._language_key(tag) != tag] == []


@pytest.mark.parametrize("pair", PAIRS)
def test_a_common_pair_has_a_small_free_model_and_lists_nllb_as_not_free(pair):
    entries = find_models(*pair.split("-"))
    assert entries[0].allows_commercial_use
    assert any(entry.allows_commercial_use and entry.megabytes <= 1000 for entry in entries)
    assert {entry.allows_commercial_use for entry in entries if "nllb" in entry.name} == {False}


def test_opus_comes_before_the_multilingual_models_and_those_before_t5():
    expected = [f"{OPUS}tc-big-gmw-gmw", f"{OPUS}en-de", "facebook/m2m100_418M"]
    expected += ["google-t5/t5-base", "google-t5/t5-small", f"{OPUS}en-mul"]
    assert [name for name in names("en", "de") if name in expected] == expected
    assert not [name for name in names("de", "en") + names("en", "hr") if "t5" in name]


def test_a_shared_test_set_overrules_the_kind_of_model():
    listed = names("en", "hi")
    assert listed.index(f"{OPUS}en-inc") < listed.index(f"{OPUS}en-hi")


def test_scores_on_religious_text_do_not_raise_a_model():
    assert not [name for name in names("en", "ja") + names("ja", "en") if "jap" in name]
    entries = find_models("en", "sw")
    inflated = next(entry for entry in entries if entry.score and entry.score.is_inflated)
    assert inflated.score.chrf > entries[0].score.chrf


@pytest.mark.parametrize(
    ("target", "name", "token"),
    [
        ("hr", f"{OPUS}tc-base-en-sh", ">>hrv<<"),
        ("sr", f"{OPUS}tc-base-en-sh", ">>srp_Cyrl<<"),
        ("sr-Latn", f"{OPUS}tc-base-en-sh", ">>srp_Latn<<"),
        ("sh", f"{OPUS}tc-base-en-sh", ">>srp_Latn<<"),
        ("zh", f"{OPUS}en-zh", ">>cmn_Hans<<"),
        ("zh-TW", f"{OPUS}en-zh", ">>cmn_Hant<<"),
        ("pt-BR", f"{OPUS}en-ROMANCE", ">>pt_BR<<"),
        ("pt-AO", f"{OPUS}en-ROMANCE", ">>pt<<"),
        ("no", f"{OPUS}tc-big-en-gmq", ">>nob<<"),
        ("nb", "facebook/m2m100_418M", "__no__"),
        ("lv", "facebook/nllb-200-distilled-600M", "lvs_Latn"),
        ("de-CH", f"{OPUS}en-de", None),
    ],
)
def test_a_tag_finds_its_token(target, name, token):
    assert {entry.name: entry.token for entry in find_models("en-GB", target)}[name] == token


def test_a_model_for_another_script_is_not_listed():
    assert "facebook/m2m100_418M" not in names("en", "zh-Hant")


def test_a_serbo_croatian_model_reads_croatian():
    assert f"{OPUS}sh-uk" in names("hr", "uk")


def test_the_command_prints_json_and_a_table():
    models = json.loads(run("models", "--from", "en", "--to", "et", "--json").stdout)["models"]
    assert models[0] == {
        "name": f"{OPUS}tc-big-en-et",
        "licence": "CC-BY-4.0",
        "commercial_use": True,
        "megabytes": 470,
        "megabytes_estimated": True,
        "token": None,
        "score": {"test_set": "FLORES devtest", "chrf": 61.3, "bleu": 28.3, "inflated": False},
    }
    table = run("models", "--from", "en", "--to", "et").stdout
    assert [line.split()[0] for line in table.splitlines()[1:]] == [f"hub:{row['name']}" for row in models]
    for text in ("about 470 MB", "non-commercial", "none in the catalogue"):
        assert text in table


def test_the_command_explains_a_pair_without_models_and_a_bad_language():
    result = run("models", "--from", "tlh", "--to", "nv", "--json")
    assert json.loads(result.stdout) == {"models": []}
    assert "no pretrained model from tlh to nv" in result.stderr
    assert "its code, hr" in run("models", "--from", "en", "--to", "Croatian", status=2).stderr
    assert "two languages" in run("models", "--from", "en", "--to", "eng", status=2).stderr


def test_listing_imports_no_heavy_library():
    code = "import sys, dragoman.cli.model_table; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "torch", "transformers", "huggingface_hub"} & set(modules.split())
