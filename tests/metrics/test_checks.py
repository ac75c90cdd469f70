import pytest

import dragoman
from dragoman.metrics.ngram_differences import NgramDifference, NgramMatchCounter
from dragoman.text.lines import read_lines

LONG = "The last tram of the evening never reached the depot, and nobody knew who had been driving it."
LONG_HR = "Posljednji večernji tramvaj nikad nije stigao u spremište i nitko nije znao tko ga je vozio."


def findings(source, translation, reference=None):
    (system,) = dragoman.score([translation], reference and [reference], source=[source]).systems
    return {finding.check: finding.detail for finding in system.findings}


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        (LONG, LONG_HR, {}),
        ("Open the envelope, Anna.", "Otvori envelope, Anna.", {"untranslated": "envelope"}),
        ("Open the envelope.", "Open the envelope.", {"untranslated": "the whole segment"}),
        ("New York", "New York", {}),
        ("See www.example.org/help or setup.exe", "Vidi www.example.org/help ili setup.exe", {}),
        (LONG, "Tramvaj nije stigao.", {"omission": "21% of the usual length"}),
        ("Yes.", "", {"omission": "nothing was written"}),
        ("It never came.", LONG_HR, {"insertion": "657% of the usual length"}),
        (LONG, "傍晚的末班电车没有到达车库，也没有人知道是谁在驾驶。", {}),
        ("Pay 231 euros.", "Plati 213 eura.", {"numbers": "lost 231; added 213"}),
        ("It is 1.5 km.", "To je 15 km.", {"numbers": "lost 1.5; added 15"}),
        ("Pay 1,200.50 by 3/1/2027.", "Plati 1.200,50 do 01.03.2027.", {}),
        ("Pay 12,000 at 9:05.", "Plati 12 000 u 09.05.", {}),
        ("Room 42, three beds", "غرفة ٤٢، ٣ أسرة", {}),
        ("Hi %(name)s, {0}!", "Bok %(ime)s, {0}!", {"placeholders": "lost %(name)s; added %(ime)s"}),
        ("A <b>big</b> dog", "</b>Velik<b> pas", {"placeholders": "tags are out of order"}),
        ("{0} of {1}", "{1} ima {0}", {}),
        ("50% sure", "50 % sigurno", {}),
        ("Open the big file now.", "Otvori veliku veliku datoteku.", {"repetition": "“veliku” 2 times"}),
        ("He said that it was so.", "Rekao je da je da je da je.", {"repetition": "“je da” 3 times"}),
        ("No, no, no!", "Ne, ne, ne!", {}),
    ],
)
def test_checks_without_a_reference(source, translation, expected):
    assert findings(source, translation) == expected


def test_japanese_that_is_left_in_a_translation_is_untranslated():
    assert findings("彼は弁護士です。", "he is a 弁護士.") == {"untranslated": "弁護士"}
    assert findings("彼は弁護士です。", "he is a 弁護士.", "he is a lawyer.") == {"untranslated": "弁護士"}
    assert findings("彼は弁護士です。", "他是律师。") == {}


def test_the_languages_are_guessed_for_the_checks_that_need_them():
    spoilt = LONG_HR.replace("nikad nije", "je").replace("nitko nije znao", "znali su")
    assert findings(LONG, spoilt) == {"negation": "lost: never"}


def test_a_reference_rules_out_false_alarms():
    pair = "The plan has 3 steps.", "Taj plan ima tri koraka."
    assert findings(*pair) == {"untranslated": "plan", "numbers": "lost 3"}
    assert findings(*pair, reference="Ovaj plan ima tri dijela.") == {}


@pytest.mark.parametrize("corpus", ["ntrex/test.hr", "ntrex/test.de", "europarl-en-fr/test.fr"])
def test_professional_translations_raise_few_alarms(shared, corpus):
    path = shared / "data" / f"{corpus}.xz"
    result = dragoman.score(read_lines(path), source=read_lines(path.with_name("test.en.xz")))
    assert max(result.systems[0].checks.values()) < 0.05 * result.segments
    assert result.scores == {}


def test_what_one_system_gets_right_and_the_other_does_not():
    references = ["otvori novu mapu", "zatvori novu mapu", "spremi datoteku"]
    systems = {
        "a": [*references[:2], "spremi mapu"],
        "b": ["otvori novi folder", "zatvori folder", references[2]],
    }
    result = dragoman.score(systems, references)
    counter = NgramMatchCounter(result.references)
    a, b = map(counter.count_matches, result.hypotheses.values())
    assert counter.compare(a, b).words == [NgramDifference("novu", 2, 0), NgramDifference("mapu", 2, 0)]
    assert counter.compare(a, b).phrases[0] == NgramDifference("novu mapu", 2, 0)
    assert counter.compare(b, a) == (
        [NgramDifference("datoteku", 1, 0)],
        [NgramDifference("spremi datoteku", 1, 0)],
    )
