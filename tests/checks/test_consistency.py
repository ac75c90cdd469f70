from dragoman.checks.consistency import ComparedPair, find_inconsistencies


def find(*pairs):
    return [tuple(found) for found in find_inconsistencies(ComparedPair(*pair) for pair in pairs)]


def test_the_rarer_translation_is_reported_with_the_usual_one():
    assert find(("Close", "Blizu"), ("Close", "Zatvori"), ("Close", "Zatvori")) == [(0, 1, "target")]


def test_one_translation_of_two_sources_is_reported():
    assert find(("Cancel", "Odustani"), ("Give up", "Odustani")) == [(1, 0, "source")]


def test_markup_and_the_spelling_of_a_source_do_not_count():
    assert (
        find(
            ("Open <b>%s</b>", "Otvori <b>%s</b>"),
            ("Open  {name}", "Otvori {name}"),
            ("open %s:", "Otvori %s"),
        )
        == []
    )


def test_groups_and_empty_translations_are_not_compared():
    assert find(("Close", "Zatvori", "hr"), ("Close", "Schließen", "de"), ("Close", "", "hr")) == []
