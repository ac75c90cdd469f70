import lzma
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import FileError
from dragoman.formats.tbx import read_tbx
from dragoman.formats.tmx import read_tmx
from dragoman.formats.xliff.segments import read_xliff
from dragoman.formats.xml import repair


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("xml") / "a.xml"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


def tmx(segment, prologue=""):
    return f'{prologue}<tmx><body>\n<tu><tuv xml:lang="en"><seg>{segment}</seg></tuv></tu></body></tmx>'


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Press <bpt i="1">&lt;b></bpt>S<ept i="1">&lt;/b></ept>ave', "Press Save"),
        ("One.<ph>&lt;br/></ph>Two<ph>{1}</ph>.", "One. Two."),
        ('<it pos="begin">\\b</it>A <hi>big</hi> <!-- note -->dog<ut>}</ut>', "A big dog"),
        ('See<ph>&lt;img alt="<sub>a cat</sub>"></ph> this', "See this"),
        ("<![CDATA[a < b]]> &amp; c", "a < b & c"),
    ],
)
def test_inline_codes_are_not_words(saved, segment, text):
    assert [unit.texts for unit in read_tmx(saved(tmx(segment)))] == [{"en": text}]


@given(
    st.text(st.characters(min_codepoint=32, exclude_categories=["Cs", "Cn"])),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_text_comes_back(saved, text, encoding):
    (unit,) = read_tmx(saved(tmx(escape(text)), encoding))
    assert unit.texts == {"en": text}


def test_the_declared_encoding_is_used(saved):
    declared = '<?xml version="1.0" encoding="windows-1250"?>'
    assert next(read_tmx(saved(tmx("čaša", declared), "cp1250"))).texts == {"en": "čaša"}
    with pytest.raises(FileError, match="encoding that it declares"):
        list(read_tmx(saved(tmx("čaša"), "cp1250")))


def test_entities_are_never_expanded(saved, tmp_path):
    (tmp_path / "other.txt").write_text("other")
    for definition in ('"word"', f'SYSTEM "{(tmp_path / "other.txt").as_uri()}"'):
        with pytest.raises(FileError, match="line 2: the entity &e; is not expanded"):
            list(read_tmx(saved(tmx("&e;", f"<!DOCTYPE tmx [<!ENTITY e {definition}>]>"))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx("R&D"), "line 2: the XML cannot be read"),
        (tmx("a")[:-8], "line 2: the XML cannot be read"),
        (tmx("<hi>" * 5000), "depth"),
        ("<html/>", "is not TMX: it opens with <html>"),
        ("<tmx><tu><tuv/></tu></tmx>", "line 1: a <tuv> names no language"),
    ],
    ids=["ampersand", "cut", "deep", "html", "no language"],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(FileError, match=message):
        list(read_tmx(saved(text)))


def test_a_cut_archive_is_not_taken_for_bad_xml(tmp_path):
    (tmp_path / "a.tmx.xz").write_bytes(lzma.compress(tmx("a").encode())[:-30])
    with pytest.raises(FileError, match="cut short"):
        list(read_tmx(tmp_path / "a.tmx.xz"))


def test_xliff_1(saved):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
    <file source-language="en" target-language="hr"><body>
    <trans-unit><source>A <g id="1">dog</g><x id="2"/></source><target><g id="1">Pas</g></target></trans-unit>
    <trans-unit><source>new</source><target state="needs-translation">new</target></trans-unit>
    <trans-unit><source>alt</source><alt-trans><target>drugo</target></alt-trans></trans-unit>
    <trans-unit><source>mt</source><target state-qualifier="mt-suggestion">stroj</target></trans-unit>
    <group translate="no"><trans-unit><source>id</source><target>id</target></trans-unit></group>
    <trans-unit><source>Yes. No.</source>
      <seg-source><mrk mtype="seg" mid="1">Yes.</mrk> <mrk mtype="seg" mid="2">No.</mrk></seg-source>
      <target><mrk mtype="seg" mid="2">Ne.</mrk> <mrk mtype="seg" mid="1">Da.</mrk></target></trans-unit>
    </body></file><file source-language="en" target-language="de"><body>
    <trans-unit><source>cat</source><target state="final">Katze</target></trans-unit>
    </body></file></xliff>"""
    units = list(read_xliff(saved(text)))
    assert [unit.source for unit in units if not unit.translated] == ["new", "alt", "mt", "id"]
    assert [(u.source, u.target, u.target_language) for u in units if u.translated] == [
        ("A dog", "Pas", "hr"),
        ("Yes.", "Da.", "hr"),
        ("No.", "Ne.", "hr"),
        ("cat", "Katze", "de"),
    ]


def test_xliff_2(saved):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="hr"><file><unit>
    <originalData><data id="d">&lt;br/></data></originalData>
    <segment><source>A<ph id="1"/><pc id="2">dog</pc></source><target>Pas<cp hex="1"/>!</target></segment>
    <ignorable><source> </source></ignorable>
    <segment state="initial"><source>cat</source><target>cat</target></segment>
    </unit></file></xliff>"""
    assert [unit[:5] for unit in read_xliff(saved(text))] == [
        ("A dog", "Pas !", True, "en", "hr"),
        ("cat", "cat", False, "en", "hr"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("e&#x1E;mail e\x1email", "e-mail e-mail"),
        ("soft&#31;ware", "software"),
        ("a\x0bb&#0;c&#x00000C;d\uffffe&#xFFFE;f", "a b c d e f"),
        ("&#xD83D;&#xDE00; &#xD83D;&#233;", "😀  é"),
        ("<![CDATA[&#x1E;\x01]]>&amp;#x1E;&#1;", "&#x1E; &#x1E; "),
    ],
)
def test_forbidden_characters_cost_no_unit(saved, caplog, written, text, encoding):
    assert [unit.texts for unit in read_tmx(saved(tmx(written), encoding))] == [{"en": text}]
    assert "from line 2 on" in caplog.text


@given(st.integers(4, 60))
def test_mending_does_not_depend_on_where_blocks_end(saved, size):
    path = saved(tmx("a&#x1E;b<![CDATA[<i>&#x1E;</i>]]>č\uffff&#xD83D;&#xDE00;" * 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repair, "_BLOCK_BYTES", size)
        assert [unit.texts["en"] for unit in read_tmx(path)] == ["a-b<i>&#x1E;</i>č 😀" * 3]


def test_xliff_and_tbx_are_mended_too(saved):
    xliff = "<xliff><file><trans-unit><source>a&#x1E;b</source><target>c\x02d</target></trans-unit></file></xliff>"
    assert [unit[:2] for unit in read_xliff(saved(xliff))] == [("a-b", "c d")]
    tbx = '<martif><termEntry><langSet xml:lang="en"><tig><term>e&#30;mail</term></tig></langSet></termEntry></martif>'
    assert "e-mail" in repr(list(read_tbx(saved(tbx))))


def test_tmx_pairs_its_codes_by_x(saved):
    text = """<tmx><body><tu>
    <tuv xml:lang="en"><seg><bpt i="1" x="1"/>red<ept i="1"/> <bpt i="2" x="2"/>car<ept i="2"/></seg></tuv>
    <tuv xml:lang="fr"><seg><bpt i="1" x="2"/>auto<ept i="1"/> <bpt i="2" x="1"/>rouge<ept i="2"/></seg></tuv>
    </tu></body></tmx>"""
    [unit] = read_tmx(saved(text), tags=True)
    assert unit.texts == {"en": "<g1>red</g1> <g2>car</g2>", "fr": "<g2>auto</g2> <g1>rouge</g1>"}
