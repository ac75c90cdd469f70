"""Tags and metadata on their way into TMX and XLIFF."""

import lzma

import pytest
from lxml import etree

from dragoman.cli import corpus_files
from dragoman.corpus.reading import read_corpus, read_memory_entries

NAMES = ["Anna", "Boris", "Clara", "David", "Elena", "Filip"]
THINGS = [
    "the red ferry",
    "an old map",
    "some warm bread",
    "two green lamps",
    "her blue coat",
    "no spare keys",
]
LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def unit(name, thing):
    return f"""<tu tuid="{name}" changedate="20240101T000000Z" changeid="{name}" usagecount="3" srclang="en-US">
<note>Checked &amp; approved</note><prop type="x-client">{name}</prop>
<tuv xml:lang="en-US"><prop type="x-context-pre">Hello</prop><seg>{name} wants <bpt i="1" x="1" type="bold">&lt;b></bpt>{thing}<ept i="1">&lt;/b></ept></seg></tuv>
<tuv xml:lang="de" creationid="editor"><note>Formal</note><seg>{name} will <hi>{thing[::-1]}</hi><ph x="2">{{<sub>1</sub>}}</ph></seg></tuv>
</tu>"""


@pytest.fixture
def memory(tmp_path):
    header = '<header creationtool="Studio" segtype="paragraph" srclang="en-US"><prop type="x-Fields">All</prop></header>'
    units = [*map(unit, NAMES, THINGS), unit("Anna", THINGS[0]).replace('tuid="Anna"', 'tuid="again"')]
    (tmp_path / "in.tmx").write_text(f'<tmx version="1.4">{header}<body>{"".join(units)}</body></tmx>')
    return tmp_path / "in.tmx"


def contents(*paths):
    """Each unit's attributes and children, by its id."""
    return {
        tu.get("tuid"): [dict(tu.attrib), *(etree.tostring(child, with_tail=False) for child in tu)]
        for path in paths
        for tu in etree.parse(path).iter("tu")
    }


def convert(source, out, languages=("en", "de"), **options):
    corpus_files.convert([str(source)], *languages, str(out), **options)
    return out


def test_convert_keeps_all_of_each_unit_and_the_header(memory, tmp_path):
    out = convert(memory, tmp_path / "out.tmx")
    assert contents(out) == contents(memory)
    header = etree.parse(out).find("header")
    assert (header.get("segtype"), header.get("srclang"), header.findtext("prop")) == (
        "paragraph",
        "en-US",
        "All",
    )
    sample = contents(convert(memory, tmp_path / "some.tmx", sample=3))
    assert len(sample) == 3 and sample.items() <= contents(memory).items()


def test_split_keeps_them(memory, tmp_path):
    corpus_files.split([str(memory)], "en", "de", tmp_path / "sets", dev=1, test=1, kind="tmx")
    assert contents(*(tmp_path / "sets").glob("*.tmx")) == contents(memory)


def test_clean_keeps_them_in_both_of_its_files(memory, tmp_path):
    out, dropped = tmp_path / "out.tmx", tmp_path / "dropped.tmx"
    corpus_files.clean([str(memory)], "en", "de", str(out), str(dropped), ["language,misaligned"], threads=1)
    expected = contents(memory)
    again = expected.pop("again")
    assert contents(out) == expected
    reason = [b'<prop type="x-reason">duplicate</prop>', b'<prop type="x-number">7</prop>']
    assert contents(dropped) == {"again": [again[0], *reason, *again[1:]]}


def test_plain_pairs_before_a_memory_take_none_of_its_data(memory, tmp_path):
    (tmp_path / "a.tsv").write_text("en\tde\nYes\tJa\n")
    corpus_files.convert([str(tmp_path / "a.tsv"), str(memory)], "en", "de", str(tmp_path / "out.tmx"))
    written = contents(tmp_path / "out.tmx")
    assert written.pop(None)[0] == {} and written == contents(memory)
    assert len(read_corpus(tmp_path / "out.tmx", "en", "de")) == 8


def test_an_old_memory_in_a_namespace_is_turned_round(tmp_path):
    variants = "".join(f'<tuv lang="{label}"><seg>{label}</seg></tuv>' for label in ("FR", "EN-GB", "DE-01"))
    text = (
        f'<tmx xmlns="http://www.lisa.org/tmx14"><header/><body><tu srclang="FR">{variants}</tu></body></tmx>'
    )
    (tmp_path / "a.tmx").write_text(text)
    out = convert(tmp_path / "a.tmx", tmp_path / "out.tmx", ("de", "en"))
    [tu] = etree.parse(out).iter("tu")
    assert [(tuv.get(LANG), tuv.findtext("seg")) for tuv in tu] == [("de", "DE-01"), ("EN-GB", "EN-GB")]
    assert not tu.attrib and "xmlns" not in out.read_text()


XLIFF_1 = """<xliff version="1.2"><file source-language="en" target-language="de"><body><trans-unit id="1" resname="copy">
<source>Copy <ph id="1">%s</ph> to <g id="2" ctype="bold">disk</g><x id="3" ctype="lb"/>now</source>
<target>Auf <g id="2" ctype="bold">Platte</g><x id="3" ctype="lb"/>jetzt <ph id="1">%s</ph></target>
<note>A button</note></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" srcLang="en" trgLang="de"><file><unit id="1" name="copy">
<notes><note>A button</note></notes><originalData><data id="d">%s</data></originalData><segment>
<source>Copy <ph id="1" dataRef="d"/> to <pc id="2">disk</pc><ph id="3" subType="xlf:lb"/>now</source>
<target>Auf <pc id="2">Platte</pc><ph id="3" subType="xlf:lb"/>jetzt <ph id="1" dataRef="d"/></target>
</segment></unit></file></xliff>"""


@pytest.mark.parametrize("languages", [("en", "de"), ("de", "en")])
@pytest.mark.parametrize("ending", ["tmx", "xliff"])
@pytest.mark.parametrize("text", [XLIFF_1, XLIFF_2], ids=["1.2", "2.0"])
def test_the_codes_name_and_notes_of_xliff_come_along(tmp_path, text, ending, languages):
    (tmp_path / "a.xlf").write_text(text)
    out = convert(tmp_path / "a.xlf", tmp_path / f"out.{ending}", languages)
    [entry] = read_memory_entries(out, *languages, None)
    assert entry.key == "copy"
    assert (
        entry[:2]
        == {
            "en": ("Copy <x1/> to <g2>disk</g2><br3/>now", "Auf <g2>Platte</g2><br3/>jetzt <x1/>"),
            "de": ("Auf <g1>Platte</g1><br2/>jetzt <x3/>", "Copy <x3/> to <g1>disk</g1><br2/>now"),
        }[languages[0]]
    )
    assert out.read_text().count(">%s</ph>") == 2 and "<note>A button</note>" in out.read_text()


def test_a_real_memory_keeps_its_dates_and_context(shared, tmp_path):
    original = shared / "data/files/omegat-en-hr.tmx.xz"
    out = convert(original, tmp_path / "out.tmx", ("en", "hr"))
    entries = read_memory_entries(out, "en", "hr", None)
    assert entries == read_memory_entries(original, "en", "hr", None)
    assert sum(bool(entry.date) for entry in entries) > 4000
    assert out.read_bytes().count(b"changeid=") == lzma.decompress(original.read_bytes()).count(b"changeid=")
