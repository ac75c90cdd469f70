"""What the checks flag in any engine's translation, and what they leave alone."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import msgspec
import pytest
from engines import scripted
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import compile_word_list, load_language_data
from dragoman.checks.number_words import number_word_parser
from dragoman.checks.suite import CheckSuite
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.text.lines import normalise, read_lines
from dragoman.text.script import LETTER_WORD

LANGUAGES = sorted(path.name[:-5] for path in files("dragoman.checks").joinpath("data/languages").iterdir())


def doubts(pair, source, translation, **fields):
    checker = scripted(str, source=pair.split()[0], target=pair.split()[1]).checker
    [[checked]] = checker.check([source], [[Hypothesis(translation, 0.0, **fields)]])
    return "; ".join(checked.doubts)


def cases(table):
    return [[cell.strip() for cell in row.split("|")] for row in table.strip().splitlines()]


FAULTS = """
en sl | Pay 100 euros. | Plačajte 900 evrov. | numbers differ: lost 100; added 900
en sl | Pay within thirty days. | Plačajte v trinajstih dneh. | numbers differ: lost thirty; added trinajstih
en sl | Pay within thirty days. | Plačajte v 13 dneh. | numbers differ: lost thirty; added 13
en sl | Wait three days. | Počakajte trinajst dni. | numbers differ: lost three; added trinajst
en sl | Wait thirty days. | Počakajte nekaj dni. | numbers differ: lost thirty
en sl | Wait one day. | Počakajte dva dni. | numbers differ: lost one; added dva
en hr | Wait 3 days. | Čekajte dana. | numbers differ: lost 3
en de | She is twenty-one. | Sie ist zwölf. | numbers differ: lost twenty-one; added zwölf
en de | It costs 3 billion. | Es kostet 3 Billionen. | numbers differ: lost 3 billion; added 3 Billionen
en de | It costs 3 million. | Es kostet 3. | numbers differ: lost 3 million
en fr | He is ninety. | Il a quatre-vingts ans. | numbers differ: lost ninety; added quatre-vingts
en es | Forty people came. | Vinieron catorce personas. | numbers differ: lost Forty; added catorce
en pl | Fifty men came. | Przyszło piętnastu ludzi. | numbers differ: lost Fifty; added piętnastu
en et | Twenty men came. | Tuli kaksteist meest. | numbers differ: lost Twenty; added kaksteist
en ru | Wait thirty days. | Ждите тринадцать дней. | numbers differ: lost thirty; added тринадцать
ja en | 三十日待ってください。 | Please wait thirteen days. | numbers differ: lost 三十; added thirteen
ja en | ３万円です。 | It is 3,000 yen. | numbers differ: lost ３万; added 3,000
en zh | Wait thirty days. | 请等十三天。 | numbers differ: lost thirty; added 十三
en ar | Go to room 42. | اذهب إلى الغرفة ٤٣. | numbers differ: lost 42; added ٤٣
en de | Keep it at -5 °C. | Bei 5 °C lagern. | numbers differ: lost -5
en de | Come at 3 a.m. | Komm um 15 Uhr. | numbers differ: lost 3; added 15
en de | Come at 10:30. | Komm um 10:13. | numbers differ: lost 10:30; added 10:13
en de | Take 1.5 mg. | Nimm 15 mg. | numbers differ: lost 1.5; added 15
en de | Take 1,500 mg. | Nimm 1,5 mg. | numbers differ: lost 1,500; added 1,5
en de | Take .5 mg. | Nimm 5 mg. | numbers differ: lost .5; added 5
en de | Use 5 by 5 tiles. | Nimm 5 mal 6 Kacheln. | numbers differ: lost 5; added 6
en de | Drive 100 miles. | Fahr 100 Meilen, also 900 km. | numbers differ: added 900
en de | Drive 100 miles. | Fahr 160 Meilen. | numbers differ: lost 100; added 160
en de | It costs $40. | Es kostet 40 €. | numbers differ: lost $; added €
en de | A man pays 1,500 dollars. | Ein Mann zahlt Euro 1.500. | numbers differ: lost dollars; added Euro
en sl | Pay USD 40. | Plačajte 40 evrov. | numbers differ: lost USD; added evrov
en de | Pay 40 CAD. | Zahle 40 USD. | numbers differ: lost CAD; added USD
en ru | Pay ten pounds. | Заплатите десять рублей. | numbers differ: lost pounds; added рублей
ja en | ５００円です。 | It is $500. | numbers differ: lost 円です; added $
en de | Take 5 mg. | Nimm 5 g. | numbers differ: lost 5 mg; added 5 g
en de | Take 1.5 milligrams. | Nimm 1,5 Gramm. | numbers differ: lost 1.5 milligrams; added 1,5 Gramm
en ru | Take 5 mg. | Примите 5 г. | numbers differ: lost 5 mg; added 5 г
en de | Drive 100 miles. | Fahr 100 km. | numbers differ: lost 100 miles; added 100 km
en de | Bake at 350 °F. | Bei 350 °C backen. | numbers differ: lost 350 °F; added 350 °C
en pl | Wait 3 days. | Poczekaj 3 tygodnie. | numbers differ: lost 3 days; added 3 tygodnie
en sl | Come on March 3. | Pridite 3. maja. | numbers differ: lost March; added maja
es en | Ven el 3 de junio. | Come on the 3rd of July. | numbers differ: lost junio; added July
en de | <b>1,500</b> | <b>1,500</b> | numbers differ: if it is a quantity, 1,500 should be 1.500
de en | 1,500 | 1,500 | numbers differ: if it is a quantity, 1,500 should be 1.500
en sl | It holds 10<sup>3</sup> litres. | Drži 103 litre. | numbers differ: lost 10, 3; added 103
en sl | Not all changes are recorded. | Vse spremembe so zapisane. | a negation may be lost: not
en sl | Don’t close the door. | Zaprite vrata. | a negation may be lost: don't
en sl | Never touch it. | Vedno se ga dotaknite. | a negation may be lost: never
en sl | Do not open unknown files. | Odprite neznane datoteke. | a negation may be lost: not
en sl | Do not run. Do not shout. | Ne tecite. Kričite. | a negation may be lost: not
en sl | Close the door. | Ne zaprite vrat. | a negation may be added: ne
en de | It has not arrived yet. | Es ist schon angekommen. | a negation may be lost: not
de hr | Das ist kein Spiel. | To je igra. | a negation may be lost: kein
fr en | Il n'est pas là. | He is here. | a negation may be lost: pas
it sl | Non chiudere la porta. | Zaprite vrata. | a negation may be lost: non
ja en | 私は行きません。 | I will go. | a negation may be lost: ません
en ja | I will not go. | 私は行きます。 | a negation may be lost: not
en tr | I do not know. | Biliyorum. | a negation may be lost: not
cs en | Nezavírejte dveře. | Close the door. | a negation may be lost: nezavírejte
en sl | Anna met Peter in Berlin. | Ana je srečala Marka v Berlinu. | a name is lost or changed: Peter
en sl | Send it to Dr. Okonkwo. | Pošljite to dr. Novaku. | a name is lost or changed: Okonkwo
en sl | We met Kalenz at dawn. | Ob zori smo srečali kralja. | a name is lost or changed: Kalenz
en sl | Start LibreOffice now. | Zdaj zaženite pisarno. | a name is lost or changed: LibreOffice
de en | Das sagte Herr Schulz. | That is what Mr Smith said. | a name is lost or changed: Schulz
en sl | Open the envelope. | Odprite envelope. | not translated: envelope
en sl | Click it with the mouse. | Kliknite ga with the mouse. | not translated: with, the, mouse
en ru | Open the letter. | Откройте letter. | not translated: letter
ja en | 彼は弁護士です。 | He is a 弁護士. | not translated: 弁護士
en sl | Open the letter now. | Open the letter now. | not translated: the whole segment
ja en | はい | はい | not translated: the whole segment
en sl | Open it. | Odpri odpri odpri odpri odpri. | repeats “odpri” 5 times
en sl | Close the window. | Here is the translation: Zaprite okno. | the model added a remark: “Here is the translation:”
en sl | Close the window. | I'm sorry, but I can't help with that. | the model refused: “I'm sorry, but I can't help with that.”
de en | Schließe das Fenster. | I'm sorry, but I can't help with that. | the model refused: “I'm sorry, but I can't help with that.”
en de | Close the big window. | Leider kann ich dabei nicht helfen. | the model refused: “Leider kann ich dabei nicht helfen.”
ja en | 無理です。 | Sorry, I can't. | the model may have refused: “Sorry, I can't.”
de en | Schließe das große Fenster nicht. | I'm sorry, but I can't help with that. | the model may have refused: “I'm sorry, but I can't help with that.”
en de | Close the window. | {"text": "Schließ es."} | the model added a remark: “{"text": "Schließ es."}”
en sl | Save the file before you close the window. | Speichern Sie die Datei, bevor Sie das Fenster schließen. | the translation seems to be in German
en sl | Save the file before you close the window. | Сохраните файл, прежде чем закрыть это окно. | the translation seems to be in Russian
en sl | Speichern Sie die Datei, bevor Sie das Fenster schließen. | Shranite datoteko, preden zaprete to okno na zaslonu. | the source seems to be in German
en sl | The last tram of the evening reached the depot long after the driver had gone home. | Zadnji tramvaj. | too short: 18% of the usual length
"""
SOUND = """
en sl | Pay within thirty days. | Plačajte v tridesetih dneh.
en sl | Pay within 30 days. | Plačajte v tridesetih dneh.
en sl | It is a three-day trip. | To je tridnevni izlet.
en de | Two hundred and twenty-one came. | Zweihunderteinundzwanzig kamen.
en de | The two of them came. | Beide kamen.
en de | It costs $2.5bn. | Es kostet 2,5 Milliarden Dollar.
en de | It costs 3 million. | Es kostet 3.000.000.
en de | Come at 8:30 pm. | Komm um 20.30 Uhr.
en fr | Come at 8 p.m. | Venez à 20h00.
en de | It was on 3 March 2027. | Es war am 03.03.2027.
en de | Call 555-123-4567. | Ruf 555 1234567 an.
en de | Drive 2 to 4 miles at 80 °F. | Fahr 3 bis 6 km bei 27 °C.
en pl | It was in the 1800s. | To było w XIX wieku.
en de | Read pages 5-10. | Lies die Seiten 5–10.
en de | It is -5 outside. | Draußen sind es minus 5.
en fr | He is ninety-seven. | Il a quatre-vingt-dix-sept ans.
en fr | He is 71. | Il a soixante et onze ans.
en es | There are 2 billion. | Hay dos mil millones.
en it | She is 28. | Ha ventotto anni.
en pl | It was the 19th century. | To był XIX wiek.
en pl | It was in the 1980s. | To było w latach 80.
en et | She is 25. | Ta on kakskümmend viis.
en uk | Wait 15 days. | Чекайте п'ятнадцять днів.
en hi | It costs 100,000 rupees. | इसकी कीमत १,००,००० रुपये है।
ja en | １万５０００円です。 | It is 15,000 yen.
ja en | 二〇二五年の３月です。 | It is March 2025.
ja en | 九州へ一緒に行こう。 | Let's go to Kyushu together.
en zh | It has 120 million people. | 它有1.2亿人。
en sl | Install version 2.5 now. | Namestite 2.5 zdaj.
en de | Pay $40 or 35 EUR. | Zahle 40 US-Dollar oder 35 €.
en es | It costs 40 pesos. | Cuesta $40.
en sl | Europe pays 40 dollars. | Evropa plača 40 USD.
en fr | It holds 5 MB and weighs 2 kg. | Il contient 5 Mo et pèse 2 kilogrammes.
en de | Take 5 mg for 5 days. | Nimm 5 Tage lang 5 Milligramm.
en hr | Come on 3 October. | Dođite 3. listopada.
en de | 2.75 | 2.75
en ja | 1,500 | 1,500
en sl | It is not possible. | To je nemogoče.
en de | It is useless. | Es nützt nichts.
en de | It failed. | Es hat nicht geklappt.
en fr | It is only a game. | Ce n'est qu'un jeu.
en sl | Wait until it stops. | Počakajte, dokler se ne ustavi.
en pl | Nobody ever came. | Nikt nigdy nie przyszedł.
en de | You came, didn't you? | Du bist gekommen, oder?
en cs | I do not understand. | Nerozumím.
en tr | I did not come. | Gelmedim.
ja en | 行かなければならない。 | I must go.
en sw | Do not go. | Usiende.
en sl | Anna met Peter in Paris. | Ana je srečala Petra v Parizu.
en pl | I told Mr Smith about London. | Powiedziałem panu Smithowi o Londynie.
en ru | Anna met Peter. | Анна встретила Петра.
en sl | We flew to Germany on Monday. | V ponedeljek smo leteli v Nemčijo.
en sl | Click Save and Close. | Kliknite Shrani in Zapri.
en sl | The program has a plan. | Program ima plan.
en sl | New York | New York
en sl | %s: %d | %s: %d
en sl | No, no, no! | Ne, ne, ne!
hr bs | Spremite datoteku na disk. | Spremite datoteku na disk.
en-US en-GB | Save the file to the disk. | Save the file to the disk.
de en | Tut mir leid, ich kann dir nicht helfen. | I'm sorry, but I can't help you.
ja en | ごめん、それは無理。 | Sorry, but I can't do that.
de en | Klar! Hier ist die Liste: Milch. | Sure! Here is the list: milk.
en de | Here is the translation: nice. | Hier ist die Übersetzung: nett.
en de | Apologies, I meant to help. | Tut mir leid, ich wollte helfen.
"""


@pytest.mark.parametrize(("pair", "source", "translation", "expected"), cases(FAULTS))
def test_a_fault_is_flagged(pair, source, translation, expected):
    assert doubts(pair, source, translation) == expected


@pytest.mark.parametrize(("pair", "source", "translation"), cases(SOUND))
def test_a_sound_translation_is_not(pair, source, translation):
    assert doubts(pair, source, translation) == ""


def test_a_match_from_the_memory_is_flagged_only_for_a_number():
    assert doubts("en sl", "Do not tell Peter.", "Molči.", from_memory=True) == ""
    assert (
        doubts("en sl", "Pay 100.", "Plačaj 900.", from_memory=True) == "numbers differ: lost 100; added 900"
    )


def test_a_word_that_the_engine_reported_is_not_reported_again():
    pair = "en sl", "Weigh the envelope quickly.", "Stehtaj envelope quickly."
    assert (
        doubts(*pair, annotations=[Flag("untranslated", "not translated: envelope, quickly")])
        == "not translated: envelope, quickly"
    )
    assert (
        doubts(*pair, annotations=[Flag("guessed", "guessed: envelope")])
        == "guessed: envelope; not translated: quickly"
    )


def test_pseudo_gets_no_flags_for_its_accents():
    texts = ["Anna did not pay thirty of the 1,500.25 euros in Berlin.", "ファイルを保存しない"]
    results = dragoman.load("pseudo", source="en", target="sl").hypotheses(texts)
    assert [hypotheses[0].doubts for hypotheses in results] == [[], []]


def test_each_alternative_is_checked_and_threads_agree():
    translator = scripted(lambda text: [Hypothesis("Ne zapri 5.", 0.0), Hypothesis("Zapri 6.", -1.0)], "sl")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: translator.hypotheses(["Do not close 5."], n_best=2), range(20)))
    counts = {tuple(len(hypothesis.doubts) for hypothesis in hypotheses) for [hypotheses] in results}
    assert counts == {(0, 2)}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_sound_lists(language):
    data = load_language_data(language)
    negation = data.negation
    for word_list in (
        negation.clause,
        negation.other,
        negation.implied,
        negation.idioms,
        data.numbers.unsure,
        *msgspec.structs.astuple(data.remarks),
    ):
        assert not compile_word_list(word_list, data.unspaced).search("(+)")
    words = filter(None, map(number_word_parser(language).parse, data.numbers.words.split()))
    values = {part.value for word in words for part in word.parts}
    assert not values or values >= {*range(11), 100, 1000}


def test_names_are_no_ordinary_words():
    lists = tomllib.loads(files("dragoman.checks").joinpath("data/names.toml").read_text("utf-8"))
    assert not set(f"{lists['given']} {lists['places']}".split()) & set(lists["ordinary"].split())


@given(st.text(st.characters(max_codepoint=0x2100, exclude_characters="'’")))
def test_the_quick_way_to_words_agrees_with_the_one_definition(text):
    prose = AnalysedText(text.translate(dict.fromkeys(map(ord, "._/\\"))))
    assert prose.words == LETTER_WORD.findall(prose.text)
    assert len(prose.folded) == len(prose.text)


BITS = "0 1 07 12 1,500 2.5 ٤٢ １ 十 万 〇 年 - . , : h pm million and one twenty İ ß not Mr Anna <b> %s {0} ² ½".split()
texts = st.lists(st.sampled_from([*BITS, " ", " ", "\n"]), max_size=14).map("".join)


@given(
    texts, texts, st.sampled_from([None, "en", "ja", "de", "es", "xx"]), st.sampled_from([None, "sl", "zh"])
)
def test_any_two_texts_can_be_compared_and_a_copy_keeps_its_numbers(source, translation, first, second):
    checks = [
        finding.check
        for finding in CheckSuite(first, second).check(AnalysedText(source), AnalysedText(translation))
    ]
    assert len(checks) == len(set(checks))
    assert not CheckSuite(first, first).numbers.check(AnalysedText(source), AnalysedText(source))


@pytest.mark.parametrize("corpus", ["office-en-sl", "quest-en-de", "europarl-en-fr", "business-ja-en"])
def test_few_references_are_flagged(shared, corpus):
    languages = corpus.split("-")[1:]
    sources, references = (
        list(map(normalise, read_lines(shared / "data" / corpus / f"test.{code}.xz"))) for code in languages
    )
    checker = scripted(str, source=languages[0], target=languages[1]).checker
    results = checker.check(sources, [[Hypothesis(reference, 0.0)] for reference in references])
    assert sum(bool(hypotheses[0].doubts) for hypotheses in results) < 0.05 * len(results)
