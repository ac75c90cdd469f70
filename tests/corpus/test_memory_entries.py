import pytest

from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.corpus.reading import read_memory_entries
from dragoman.errors import DragomanError


def entries(tmp_path, name, text, languages=("en", "de")):
    (tmp_path / name).write_text(text)
    return read_memory_entries(tmp_path / name, *languages, None)


def tmx(*units):
    return f'<tmx version="1.4"><header srclang="en"/><body>{"".join(units)}</body></tmx>'


def unit(source, target, on_unit="", in_unit="", in_source="", on_target=""):
    return (
        f'<tu {on_unit}>{in_unit}<tuv xml:lang="en">{in_source}<seg>{source}</seg></tuv>'
        f'<tuv xml:lang="de" {on_target}><seg>{target}</seg></tuv></tu>'
    )


def test_lines_have_their_neighbours_within_one_document(tmp_path):
    (tmp_path / "a.en").write_text("One\n\nTwo\nThree\nFour\n")
    (tmp_path / "a.de").write_text("Eins\n\nZwei\n\nVier\n")
    (tmp_path / "a.docid").write_text("a\na\na\na\nb\n")
    assert read_memory_entries(tmp_path / "a", "en", "de", None) == [
        MemoryEntry("One", "Eins", after="Two"),
        MemoryEntry("Two", "Zwei", before="One", after="Three"),
        MemoryEntry("Four", "Vier"),
    ]


@pytest.mark.parametrize(
    ("on_unit", "on_target", "date"),
    [
        ('creationdate="20200101T000000Z" changedate="20240101T101500Z"', "", "20240101T101500Z"),
        ('creationdate="20200101T000000Z"', "", "20200101T000000Z"),
        ('changedate="20200101T000000Z"', 'changedate="20230101T000000Z"', "20230101T000000Z"),
        ('changedate="2024-01-01T00:30:00+02:00"', "", "20231231T223000Z"),
        ('changedate="yesterday"', "", ""),
    ],
)
def test_the_date_is_that_of_the_last_change(tmp_path, on_unit, on_target, date):
    [entry] = entries(tmp_path, "a.tmx", tmx(unit("a", "b", on_unit, on_target=on_target)))
    assert entry.date == date


@pytest.mark.parametrize(
    ("in_unit", "in_source", "context"),
    [
        ("", "", ("First", "Last", "")),
        ('<prop type="prev">A</prop><prop type="next"/>', "", ("A", "", "")),
        ('<prop type="id">OPEN</prop>', "", ("First", "Last", "OPEN")),
        (
            "",
            '<prop type="x-context-pre">&lt;seg&gt;A &amp;amp; &lt;ph&gt;x&lt;/ph&gt;B&lt;/seg&gt;</prop>',
            ("A & B", "", ""),
        ),
        ("", '<prop type="context_prev">A</prop><prop type="context_next">B</prop>', ("A", "B", "")),
        ('<prop type="x-ContextContent">A |  | Ein | </prop>', "", ("A", "", "")),
        ('<prop type="x-Context">3724826454, 895696433</prop>', "", ("First", "Last", "")),
    ],
    ids=["none", "OmegaT", "OmegaT's id", "memoQ", "Phrase", "Trados", "Trados's hashes"],
)
def test_stated_context_wins_over_the_order_of_the_file(tmp_path, in_unit, in_source, context):
    middle = unit("Open", "Offen", in_unit=in_unit, in_source=in_source)
    text = tmx(unit("First", "Erst"), middle, unit("Last", "Letzt"))
    assert entries(tmp_path, "a.tmx", text)[1][3:] == context
    assert entries(tmp_path, "a.tmx", text, ("de", "en"))[1][3:5] == ("Erst", "Letzt")


def test_a_catalogue_gives_its_date_and_contexts(tmp_path):
    text = r"""msgid ""
msgstr "Language: de\nPO-Revision-Date: 2024-03-01 12:00+0100\n"
msgid "Not yet"
msgstr ""
msgctxt "door"
msgid "Open"
msgstr "Offen"
"""
    assert entries(tmp_path, "a.po", text) == [("Open", "Offen", "20240301T110000Z", "Not yet", "", "door")]


def test_xliff_gives_names_and_tags(tmp_path):
    text = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
    <trans-unit id="1" resname="door"><source><g id="1">Open</g></source><target><g id="1">Offen</g></target>
    </trans-unit></body></file></xliff>"""
    assert entries(tmp_path, "a.xlf", text) == [MemoryEntry("<g1>Open</g1>", "<g1>Offen</g1>", key="door")]


def test_a_memory_without_pairs_is_refused(tmp_path):
    with pytest.raises(DragomanError, match="holds no translated pairs"):
        entries(tmp_path, "a.tmx", tmx(unit("a", " ")))
