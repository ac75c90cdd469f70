"""The real t5-small, and the letters that it lacks."""

import pytest

import dragoman
from dragoman.engines.pretrained.missing_letters import restore_letters

T5 = "hub:google-t5/t5-small"


@pytest.mark.parametrize(
    ("language", "source", "spelt", "right", "guessed"),
    [
        ("de", "Open and change it.", "\ufffdffnen und \ufffdndern.", "Öffnen und Ändern.", []),
        ("de", "Ask Åsa.", "Frag \ufffdsa.", "Frag Åsa.", []),
        ("de", "A name.", "Mal\ufffdy.", "MalÄy.", ["MalÄy"]),
        ("fr", "It is fine.", "\ufffda va.", "Ça va.", []),
        ("ro", "And the country.", "\ufffdi \ufffdara.", "Şi Ţara.", []),
    ],
)
def test_a_missing_letter_is_copied_or_follows_from_its_word(language, source, spelt, right, guessed):
    assert restore_letters(spelt, source, language) == (right, guessed)


@pytest.mark.slow
@pytest.mark.usefixtures("online")
def test_t5_translates_with_markup_and_links():
    translator = dragoman.load(T5, source="en", target="de")
    tagged, opening = translator.translate(["The <b>house</b> of {name} is small. 😀", "Open the door."])
    assert tagged.startswith("Das <b>Haus</b> von {name} ist klein.")
    assert opening.startswith("Öffne")
    source = "Yesterday the children saw a red house."
    [[best]] = translator.hypotheses([source])
    linked = {(source[slice(*link.source)], best.text[slice(*link.target)]) for link in best.links}
    assert {("Yesterday", "Gestern"), ("children", "Kinder"), ("red", "rotes"), ("house", "Haus")} <= linked
    with pytest.raises(dragoman.DragomanError, match="only en to de"):
        dragoman.load(T5, source="en", target="hr")
