"""Input and checks that hold for every engine."""

import toy
from hypothesis import strategies as st

from dragoman.markup.validation import find_placeholder_error
from dragoman.text.lines import normalise

any_text = st.lists(
    st.sampled_from(["the", "dog", "SEES", ".", ",", "7", " ", " ", "\n", "İ", "ß", "😀", "。"])
    | st.characters(),
    max_size=25,
).map("".join)


def check_one_line_with_links_inside_both_texts(translator, text):
    [hypotheses] = translator.hypotheses([text], n_best=3)
    assert hypotheses[0].text == translator.translate([text])[0]
    assert len(hypotheses[0].text.splitlines()) == bool(normalise(text))
    for source, target in hypotheses[0].links:
        assert normalise(text)[slice(*source)].strip()
        assert hypotheses[0].text[slice(*target)].strip()


# Each has a source, a prefix that leaves the model's own translation, and the completion.
COMPLETIONS = [
    ("The dog sees the cat.", "", "Hund vidi mirra."),
    ("The dog sees the cat.", "Hund vi", "Hund vidi mirra."),
    ("The old dog sees the red cat.", "Hund star prati ", "Hund star prati mirra crven."),
    ("The old dog sees the red cat.", "Hund star pra", "Hund star prati mirra crven."),
    ("The dog sees the <b>red</b> cat.", "Hund prati mirra <b>cr", "Hund prati mirra <b>crven</b>."),
    ("{name} sees the cat.", "{name} prati", "{name} prati mirra."),
]


def check_completion_keeps_prefix_and_markup(translator, data):
    source = "<p>The <b>old <i>dog</i></b> sees %s.<br/>The king {0} likes the <b>cat</b>.</p>"
    typed = "<p><i>Žaba</i> <b>stara</b> gleda %s, zar ne?<br/>A kralj voli {0} <b>mačku</b>.</p>"
    wording = data.draw(st.sampled_from([typed, translator.translate([source])[0].replace("vidi", "gleda")]))
    prefix = wording[: data.draw(st.integers(0, len(wording)))]
    completion = translator.complete(source, prefix)
    assert completion.startswith(prefix)
    assert find_placeholder_error(source, completion) is None


def write_awkward_corpus(folder, marks, ordinary_pairs):
    """Training and dev pairs. Of the first, one has a blank side and one is too long."""
    odd = [
        (f"The {noun} sees {mark}", f"{word.title()} vidi {mark}")
        for mark in marks
        for noun, word in toy.NOUNS.items()
    ]
    long, broken = ("dog " * 10_000, "hund " * 10_000), ("The\rdog\x85sees\u2028it\0.", "Hund vidi to.")
    pairs = [("\ufeffThe dog.", "Hund."), ("", "Hund."), long, broken, *odd, *toy.pairs(ordinary_pairs)]
    return toy.write(folder / "c", pairs), toy.write(folder / "dev", [long, *toy.pairs(25, seed=7)])
