"""The numbers of one segment follow one convention, whatever the engine did with each."""

import pytest
from engines import scripted, word_by_word
from hypothesis import given
from hypothesis import strategies as st

from dragoman.checks.base import AnalysedText
from dragoman.checks.quantities import find_quantities
from dragoman.hypothesis import Hypothesis
from dragoman.text.numbers import has_ambiguous_number


def repaired(source, target, text, translation, **fields):
    checker = scripted(str, source=source, target=target).checker
    return checker.check([text], [[Hypothesis(translation, 0.0, **fields)]])[0][0].text


@pytest.mark.parametrize(
    ("source", "target", "text", "written", "expected"),
    [
        ("en", "sl", "Take 1.5 mg, not 1,500 mg.", "1,5 mg, ne 1,500 mg", "1,5 mg, ne 1.500 mg"),
        ("en", "sl", "Take 1.5 or 2.75 of them.", "1,5 ali 2.75", "1,5 ali 2,75"),
        ("en", "de", "It is 1.500, not 1,500.", "1.500, nicht 1,500", "1,500, nicht 1.500"),
        ("en", "de", "It is 1.500, not 1,500.", "1,500, nicht 1,500", "1,500, nicht 1.500"),
        ("en", "de", "Pay $1,200.50.", "1,200.50 $", "1.200,50 $"),
        ("en", "pl", "Pay 12,000 or 0.5%.", "12,000 lub 0.5%", "12\xa0000 lub 0,5%"),
        ("en", "fr", "Pay 12,000 or 0.5%.", "12 000 ou 0,5 %", "12 000 ou 0,5 %"),
        ("de", "en", "Nimm 1,5 mg, nicht 1.500 mg.", "1.5 mg, not 1.500 mg", "1.5 mg, not 1,500 mg"),
        ("en", "de-CH", "Take 1.5 mg.", "1,5 mg", "1.5 mg"),
        ("en", "ja", "Take 1.5 mg, not 1,500 mg.", "1.5 mg、1,500 mg", "1.5 mg、1,500 mg"),
        ("en", "de", "Version 2.5 has 1,500 files.", "2.5 hat 1,500", "2.5 hat 1.500"),
        ("en", "de", "At 10.30 am, take 1,500.", "10.30, 1,500", "10.30, 1.500"),
        ("de", "en", "Am 3.10.2020 kamen 1.500.", "3.10.2020, 1.500", "3.10.2020, 1,500"),
        ("en", "de", "Type RGB(255,128,100) or 1,2,3.", "RGB(255,128,100), 1,2,3", "RGB(255,128,100), 1,2,3"),
        (
            "en",
            "de",
            "It is <code>1,500</code> or 2.75.",
            "<code>1,500</code>, 2.75",
            "<code>1,500</code>, 2.75",
        ),
        ("es", "en", "Son 1,500 pesos.", "1,500 pesos", "1,500 pesos"),
        ("en", None, "Take 1.5 mg, not 1,500 mg.", "1,5 mg, ne 1,500 mg", "1.5 mg, ne 1,500 mg"),
    ],
)
def test_separators_follow_the_target_language_where_the_source_is_clear(
    source, target, text, written, expected
):
    assert repaired(source, target, text, written) == expected


def test_a_match_from_the_memory_stays_as_its_translator_wrote_it():
    assert repaired("en", "de", "Take 1,500 mg.", "Nimm 1,500 mg.", from_memory=True) == "Nimm 1,500 mg."


def test_a_number_alone_stays_and_is_flagged_if_it_would_be_misread():
    texts = ["1,500", "1.500", "1,200.50", "0.500", "1.2.300"]
    results = [best for [best] in scripted(str, source="en", target="de").hypotheses(texts)]
    assert [best.text for best in results] == texts
    assert [bool(best.doubts) for best in results] == [True, True, False, False, False]
    assert list(map(has_ambiguous_number, texts)) == [True, True, False, False, False]


def test_links_follow_a_rewritten_number():
    text = "Pay 1,00,000 now"
    [[hypothesis]] = word_by_word("Zapłać/0 1,00,000/15 teraz/6").hypotheses([text])
    linked = {text[slice(*source)]: hypothesis.text[slice(*target)] for source, target in hypothesis.links}
    assert (linked["1"], linked["now"]) == ("100\xa0000", "teraz")


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 3), st.booleans()), min_size=1, max_size=4))
def test_each_value_reads_right_whichever_numbers_the_engine_converted(numbers):
    english = [f"{digits / 10**places:,.{places}f}" for digits, places, _ in numbers]
    swap = str.maketrans(".,", ",.")
    written = [
        number.translate(swap) if is_converted else number
        for number, (*_, is_converted) in zip(english, numbers, strict=True)
    ]
    text = " and ".join(f"{number} mg" for number in english)
    result = repaired("en", "de", text, " und ".join(f"{number} mg" for number in written))
    assert result == " und ".join(f"{number.translate(swap)} mg" for number in english)
    values = [
        [quantity.forms[0] for quantity in find_quantities(AnalysedText(side), code)]
        for side, code in ((text, "en"), (result, "de"))
    ]
    assert values[0] == values[1]
