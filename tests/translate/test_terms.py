"""A glossary's terms in sentences: where they are found, and what a translation must do with them."""

from itertools import pairwise

import engines
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.hypothesis import Hypothesis, Link
from dragoman.text.morphology import Inflection
from dragoman.translate.terminology.glossary import Glossary
from dragoman.translate.terminology.source_terms import ProperName, SourceTerms
from dragoman.translate.terminology.term_index import TermIndex


def translator_with(answers, pairs, forbidden=(), source="en", target="sl"):
    """Its engine gives the candidates that `answers` has for a text, parted by bars."""

    def answer(text):
        if not isinstance(answers[text], str):
            return answers[text]
        return [Hypothesis(candidate, -rank) for rank, candidate in enumerate(answers[text].split("|"))]

    translator = engines.scripted(answer, target, source, glossary=Glossary(pairs, source, target, forbidden))
    translator.checker.check = lambda texts, results: results
    return translator


def best(translator, text):
    [[hypothesis]] = translator.hypotheses([text], details=False)
    return hypothesis.text, list(hypothesis.doubts)


def linked(source, target, *pairs):
    def span(text, word):
        return text.index(word), text.index(word) + len(word)

    return Hypothesis(target, 0.0, [Link(span(source, word), span(target, other)) for word, other in pairs])


@pytest.mark.parametrize(
    ("language", "name", "inside", "alone"),
    [
        ("ja", "レン", "カレンダーを見て レンズだ", "レンは来た あ、レン！ レンくんと レン・スミス レンサン"),
        ("ja", "林", "森林を歩く 小林さん 林檎", "林さん 林先生は 私は林です"),
        ("ja", "京都", "東京都に 京都府", "京都に行く"),
        ("ja", "光", "星が光る 観光", "光は笑った"),
        ("ja", "ゆい", "かゆいよ ゆいしょ", "ゆいちゃん 私とゆいが"),
        (None, "田中", "山田中学の", "あの田中が"),
        ("zh", "明", "明天见", "明，你好"),
        ("zh", "小明", "", "我和小明去学校"),
        ("th", "มา", "แมา", "ฉันมาแล้ว"),
        ("ko", "민수", "민수기를", "민수가 민수에게는 민수"),
        ("en", "Anne", "Anne-Marie Mary-Anne Annes O'Anne", "Anne's Anne-chan A-Anne! Anne--no"),
        ("en", "Don", "Don't Don’t Dons", "Don."),
        ("de", "Daniel", "Daniela", "Daniels"),
        ("ru", "Анна", "Анна-Мария", "Анной"),
    ],
)
def test_a_name_is_not_found_inside_another_word(language, name, inside, alone):
    terms = SourceTerms((), (), [ProperName(name, "X", False)], language)
    assert [text for text in f"{inside} {alone}".split() if terms.find(text)[0]] == alone.split()


def test_a_compound_counts_only_if_all_of_it_is_terms():
    terms = SourceTerms([("魔法", "magic"), ("学校", "school"), ("mail", "pošta")], (), (), "ja")
    matches = [[use.raw for use in terms.find(text)[0]] for text in ("魔法学校へ", "魔法瓶と学校", "e-mail")]
    assert matches == [["魔法", "学校"], ["学校"], []]


@pytest.mark.parametrize("language", ["en", "sl", "hr", "de", "et", "ko", None])
@given(st.lists(st.text("aeiksc", min_size=1, max_size=6), min_size=2, max_size=30))
def test_the_index_finds_what_a_scan_finds(language, lemmas):
    inflection = Inflection(language)
    words = [
        lemma[:cut] + ending for lemma in lemmas[:5] for cut in (-1, 9) for ending in ("s", "ami", "e", "가")
    ]
    terms = {*zip(lemmas), *pairwise(lemmas)}
    scanned = {
        (start, start + len(term), term)
        for term in terms
        for start in range(len(words) - len(term) + 1)
        if all(
            word[0] == lemma[0] and inflection.is_form_of(word, lemma)
            for word, lemma in zip(words[start:], term, strict=False)
        )
    }
    assert set(TermIndex(terms, inflection).occurrences(words)) == scanned


@pytest.mark.parametrize(
    ("pairs", "forbidden", "candidates", "expected"),
    [
        ([], ("folder", "imenik"), "V imeniku|V mapi", ("V mapi", [])),
        ([], ("folder", "imenik"), "V imeniku", ("V imeniku", ["it has the forbidden term “imenik”"])),
        ([], ("", "imenik"), "V imeniku|V mapi", ("V mapi", [])),
        ([], ("phone book", "imenik"), "V imeniku|V mapi", ("V imeniku", [])),
        ([("folder", "imenik")], ("folder", "imenik"), "V mapi", ("V mapi", [])),
        (
            [("folder", "mapa")],
            ("folder", "imenik"),
            "V imeniku",
            ("V mapa", ["the term “mapa” is in its base form"]),
        ),
        ([("folder", "mapa")], ("folder", "glavna mapa"), "V glavni mapi|V mapi", ("V mapi", [])),
        (
            [("folder", "imenik datotek")],
            ("folder", "imenik"),
            "V imeniku datotek",
            ("V imeniku datotek", []),
        ),
    ],
)
def test_a_forbidden_term_is_avoided_or_flagged(pairs, forbidden, candidates, expected):
    translator = translator_with({"In folders": candidates, "In {0}": "V {0}"}, pairs, [forbidden])
    assert best(translator, "In folders") == expected


def test_leaving_the_word_out_is_no_way_around_a_forbidden_term():
    source = "Open the folder"
    candidates = [
        linked(source, "Odprite imenik", ("folder", "imenik")),
        linked(source, "Odprite", ("Open", "Odprite")),
    ]
    translator = translator_with({source: candidates}, [], [("folder", "imenik")])
    assert best(translator, source) == ("Odprite imenik", ["it has the forbidden term “imenik”"])


def test_a_memorys_match_with_a_forbidden_term_stays_and_is_flagged(tmp_path):
    (tmp_path / "g.csv").write_text("en;sl;Status\nfolder;imenik;forbidden\n")
    (tmp_path / "m.tsv").write_text("en\tsl\nOpen the folder.\tOdprite imenik.\n")
    translator = dragoman.load(
        "pseudo", source="en", target="sl", glossary=tmp_path / "g.csv", memory=tmp_path / "m.tsv"
    )
    for text in ("Open the folder.", "Wait. Open the folder."):
        translation, doubts = best(translator, text)
        assert translation.endswith("Odprite imenik.")
        assert doubts == ["it has the forbidden term “imenik”"]


def test_a_term_in_a_made_up_compound_does_not_pass():
    def german(answers):
        return best(translator_with(answers, [("Pepper", "")], target="de"), next(iter(answers)))

    assert german({"Hi, Pepper": "Hallo, Pepper-Logo|Hallo, Pepper"}) == ("Hallo, Pepper", [])
    assert german({"Hi, Pepper": "Hallo, Pfeffer", "Hi, {0}": "Hallo, {0}-Logo|Hallo, {0}"}) == (
        "Hallo, Pepper",
        [],
    )
    assert german({"Hi, Pepper": "Hallo, Pfeffer", "Hi, {0}": "Hallo, {0}-Logo"}) == (
        "Hallo, Pepper-Logo",
        ["“Pepper-Logo” joins a term to a word that the source lacks"],
    )
    assert german({"Pepper window": "Pepper-Fenster|Pepper Fenster"}) == ("Pepper-Fenster", [])
    words = ("Pepper", "Pepper"), ("smiles", "lächelt")
    candidates = [linked("Pepper smiles", text, *words) for text in ("Pepper-Logo lächelt", "Pepper lächelt")]
    assert german({"Pepper smiles": candidates}) == ("Pepper lächelt", [])


def test_terms_are_spaced_as_their_own_script_needs():
    pairs = [("魔法", "magic"), ("剣", "sword")]
    answers = {"魔法剣だ。": "It is.", "{0}{1}だ。": "Well,it is a{0}{1}."}
    assert (
        best(translator_with(answers, pairs, source="ja", target="en"), "魔法剣だ。")[0]
        == "Well,it is a magic sword."
    )
    answers = {"A sword": "刀です", "A {0}": "その {0} です"}
    assert best(translator_with(answers, [("sword", "剣")], target="ja"), "A sword")[0] == "その剣です"


def test_only_the_sentence_that_lacks_its_term_is_translated_again():
    answers = {"Wait.": "Čakaj.", "A folder.": "Mapa.", "No folder.": "Ni imenika.|Ni mape."}
    translator = translator_with(answers, [("folder", "mapa")])
    assert best(translator, "Wait. A folder. No folder.") == ("Čakaj. Mapa. Ni mape.", [])
    assert sorted(translator.asked) == ["A folder.", "No folder.", "No folder.", "Wait."]


def test_a_term_that_looks_like_the_end_of_a_sentence():
    answers = {"Play Go! Kart now.": "Igraj Go! Kart zdaj.", "Then stop.": "Nato nehaj."}
    translator = translator_with(answers, [("Go! Kart", "")])
    assert best(translator, "Play Go! Kart now. Then stop.") == ("Igraj Go! Kart zdaj. Nato nehaj.", [])


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        (("Node.js", "Vozel"), "Use Node.js now.", "Use Vozel now."),
        (("Node.js", "Vozel"), "Use <b>Node.js</b> and a.txt", "Use <b>Vozel</b> and a.txt"),
        (("C++ compiler", "prevajalnik"), "A C++ compiler or C++", "A prevajalnik or C++"),
        ((".NET", "Mreža"), "Use .NET now.", "Use Mreža now."),
        (("index", "kazalo"), "See index.html", "See index.html"),
        (("Node.js", "Vozel"), "See `Node.js` or lib/Node.js", "See `Node.js` or lib/Node.js"),
    ],
)
def test_a_term_that_looks_like_code_is_used(term, text, expected):
    translator = engines.scripted(str, glossary=Glossary([term], "en", "pl"))
    assert translator.translate([text]) == [expected]


def test_a_name_that_looks_like_code_and_stays_is_kept_from_the_engine():
    translator = engines.scripted(str.upper, glossary=Glossary([("Node.js", "")], "en", "pl"))
    assert translator.translate(["Use Node.js"]) == ["USE Node.js"]
    assert translator.asked == ["Use {0}"]
