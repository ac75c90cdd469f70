"""The text of a Word document beyond its plain paragraphs, and its direction."""

import io
import subprocess
import zipfile

import docx
import engines
import pytest
from bs4 import BeautifulSoup
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from roundtrip import opened, saved, sources, translated

import dragoman

NAMESPACES = nsdecls("w", "wp", "a", "c", "dgm", "r")
TYPES = "application/vnd.openxmlformats-officedocument.drawingml."
BINDING = """<w:sdtPr><w:dataBinding w:prefixMappings="xmlns:d='http://purl.org/dc/elements/1.1/'
xmlns:p='http://schemas.openxmlformats.org/package/2006/metadata/core-properties'" w:xpath="/p:coreProperties[1]/d:{}[1]"
w:storeItemID="{{6C3C8BC8-F283-45AE-878A-BAB7291924A1}}"/><w:text/></w:sdtPr>""".format
DIAGRAM = """<dgm:dataModel {}><dgm:t><a:p><a:r><a:rPr lang="en"/><a:t>Collect </a:t></a:r><a:r><a:rPr dirty="0"/><a:t>the </a:t></a:r>
<a:r><a:rPr b="1"/><a:t>samples</a:t></a:r><a:endParaRPr/></a:p></dgm:t></dgm:dataModel>"""
CHART = """<c:chartSpace {}><c:tx><c:rich><a:p><a:pPr/><a:r><a:t>Sales</a:t></a:r></a:p></c:rich></c:tx>
<c:cat><c:strRef><c:f>Sheet1!$A$2</c:f><c:strCache><c:pt idx="0"><c:v>Spring</c:v></c:pt></c:strCache></c:strRef></c:cat>
<c:numCache><c:formatCode>General</c:formatCode><c:pt idx="0"><c:v>4</c:v></c:pt></c:numCache><c:externalData/></c:chartSpace>"""


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(*instructions, result=""):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    codes = "".join(f"<w:r><w:instrText>{code}</w:instrText></w:r>" for code in instructions)
    return mark("begin") + codes + (mark("separate") + run(result) if result else "") + mark("end")


def bound(name, content):
    return f"<w:sdt>{BINDING(name)}<w:sdtContent>{content}</w:sdtContent></w:sdt>"


def document(*blocks, drawings=False):
    made = docx.Document()
    made.core_properties.title = "Annual report"
    made.core_properties.subject = "Harbour safety"
    made.core_properties.author = "Rose Hill"
    for block in blocks:
        block = block if block.startswith(("<w:tbl", "<w:p>")) or "<w:p>" in block else f"<w:p>{block}</w:p>"
        made.element.body.sectPr.addprevious(parse_xml(f"<w:body {NAMESPACES}>{block}</w:body>")[0])
    for name, kind, xml in (
        [("data1", "diagramData", DIAGRAM), ("chart1", "chart", CHART)] if drawings else []
    ):
        part = Part(PackURI(f"/word/{name}.xml"), f"{TYPES}{kind}+xml", xml.format(NAMESPACES).encode())
        made.part.relate_to(
            part, f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        )
    packed = io.BytesIO()
    made.save(packed)
    return packed.getvalue()


def part(path, name="word/document.xml"):
    with zipfile.ZipFile(path) as archive:
        return etree.fromstring(archive.read(name))


def names(element):
    return [etree.QName(child).localname for child in element]


CONTROLS = [
    run("See ") + bound("title", run("Annual report")) + run(" by ") + bound("creator", run("Rose Hill")),
    bound("subject", f"<w:p>{run('Harbour safety')}</w:p>"),
]
EVERYTHING = document(
    *CONTROLS,
    run("A boat") + field(' XE "Boats:sail', r'ing\: fast" \t "See ships" \f "a"'),
    '<w:r><w:drawing><wp:inline><wp:docPr id="1" name="P" descr="A red ferry" title="C:\\My files\\a.png"/>'
    "</wp:inline></w:drawing></w:r>",
    drawings=True,
)


def test_all_text_is_offered_after_that_of_the_paragraphs(tmp_path):
    assert list(filter(None, sources(tmp_path, "a.docx", EVERYTHING))) == [
        *("See <v1/> by <v2/>", "Harbour safety", "A boat", "Annual report", "A red ferry"),
        *("Boats", "sailing: fast", "See ships", "Sales", "Spring", "Collect the <b1>samples</b1>"),
    ]


def test_each_translation_goes_where_word_reads_it(tmp_path):
    out = translated(tmp_path, "a.docx", EVERYTHING, engines.scripted(str.upper))
    properties = docx.Document(out).core_properties
    assert (properties.title, properties.subject) == ("ANNUAL REPORT", "HARBOUR SAFETY")
    assert properties.author == "Rose Hill"
    body = part(out)
    instruction = "".join(code.text or "" for code in body.iter("{*}instrText"))
    assert instruction == r' XE "BOATS:SAILING\: FAST" \t "SEE SHIPS" \f "a"'
    picture = body.find(".//{*}docPr")
    assert (picture.get("descr"), picture.get("title")) == ("A RED FERRY", "C:\\My files\\a.png")
    assert "".join(part(out, "word/chart1.xml").itertext()).split() == [
        "SALES",
        "Sheet1!$A$2SPRING",
        "General4",
    ]
    paragraph = part(out, "word/data1.xml").find(".//{*}p")
    assert names(paragraph) == ["r", "r", "endParaRPr"]
    assert (paragraph[1][0].get("b"), paragraph[1][1].text, paragraph[1][1].keys()) == ("1", "SAMPLES", [])


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(engines.any_output, min_size=1, max_size=4), st.integers(0, 99))
def test_whatever_an_engine_returns_every_text_reads_back(tmp_path, outputs, seed):
    out = translated(tmp_path, "a.docx", EVERYTHING, engines.unruly(outputs, seed))
    assert len(opened(tmp_path, "b.docx", out.read_bytes()).units) == 12


def test_shown_text_that_stays_is_named(tmp_path):
    data = document(
        run("Page ") + field("PAGE", result="iv"),
        run("See ") + field(r"REF top \h", result="The ferry"),
        run("Go") + '<w:r><w:commentReference w:id="0"/></w:r>',
        f"<w:sdt><w:sdtPr><w:dropDownList/></w:sdtPr><w:sdtContent>{run('Red')}</w:sdtContent></w:sdt>",
        drawings=True,
    )
    skipped = opened(tmp_path, "a.docx", data).skipped
    expected = [(2, "REF"), (3, "comment"), (4, "drop-down"), (5, "workbook")]
    assert [line for line, _ in skipped] == [line for line, _ in expected]
    assert all(word in reason for (_, word), (_, reason) in zip(expected, skipped, strict=True))


def test_a_word_in_automatic_numbers_is_named_if_its_list_is_used(tmp_path):
    made = docx.Document()
    for label in made.part.numbering_part.element.iter("{*}lvlText"):
        label.set(label.keys()[0], "Chapter %1")
    for style, count in (("Normal", 0), ("List Number", 1)):
        made.add_paragraph("The ferry", style)
        packed = io.BytesIO()
        made.save(packed)
        assert len(opened(tmp_path, "a.docx", packed.getvalue()).skipped) == count


@pytest.mark.parametrize(
    "ruby",
    [
        f"<w:r><w:ruby><w:rubyPr/><w:rt>{run('しんぶん')}</w:rt><w:rubyBase>{run('新聞')}</w:rubyBase></w:ruby></w:r>",
        field(r'EQ \* jc2 \* "Font:MS" \o\ad(\s\up 9(', "しんぶん),新聞)"),
    ],
    ids=["element", "field"],
)
@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_reading_is_kept_only_in_japanese(tmp_path, ruby, language):
    translator = engines.scripted(lambda text: text.replace("読む", "見る"), language, "ja")
    out = translated(tmp_path, "a.docx", document(ruby + run("を読む。")), translator)
    assert translator.asked == ["新聞を読む。"]
    assert ("しんぶん" in "".join(part(out).itertext())) == (language == "ja")
    assert sources(tmp_path, "b.docx", out.read_bytes()) == ["新聞を見る。"]


ENGLISH = document(
    '<w:pPr><w:keepNext/><w:spacing w:after="0"/></w:pPr>' + run("Open Linux now.", '<w:b/><w:color w:val="FF0000"/>'),
    f"<w:tbl><w:tblPr><w:tblW/><w:tblCaption w:val='Doors'/></w:tblPr><w:tr><w:tc><w:p>{run('Door')}</w:p></w:tc></w:tr></w:tbl>",
)  # fmt: skip
ARABIC = {"Open Linux now.": "افتح Linux الآن.", "Door": "باب", "Doors": "أبواب"}


def test_the_direction_follows_the_language_there_and_back(tmp_path):
    out = translated(tmp_path, "a.docx", ENGLISH, engines.scripted(ARABIC.get, "ar"))
    paragraph, table = part(out)[0][:2]
    assert names(paragraph[0]) == ["keepNext", "bidi", "spacing"]
    arabic, latin = ["b", "bCs", "color", "rtl"], ["b", "color"]
    assert [names(run[0]) for run in paragraph[1:]] == [arabic, latin, arabic]
    assert names(table[0]) == ["bidiVisual", "tblW", "tblCaption"]
    assert sources(tmp_path, "b.docx", out.read_bytes()) == list(ARABIC.values())
    english = engines.scripted({arabic: english for english, arabic in ARABIC.items()}.get, "en", "ar")
    back = part(translated(tmp_path, "b.docx", out.read_bytes(), english))
    assert not list(back.iter("{*}bidi", "{*}rtl", "{*}bidiVisual"))


def test_an_edit_in_right_to_left_text_is_kept_without_a_flag(tmp_path):
    translator = engines.scripted(lambda text: ARABIC.get(text, "جديد"), "ar")
    out = translated(tmp_path, "a.docx", ENGLISH, translator)
    edited = docx.Document(out)
    edited.paragraphs[0].runs[1].text = "Debian"
    edited.save(out)
    source = docx.Document(tmp_path / "a.docx")
    source.add_paragraph("New")
    source.save(tmp_path / "a.docx")
    summary = dragoman.translate_file(translator, tmp_path / "a.docx", out)
    assert [paragraph.text for paragraph in docx.Document(out).paragraphs] == ["افتح Debian الآن.", "جديد"]
    assert not [flag for flag in summary.flagged if "formatting" in flag.reason]


@pytest.mark.slow
def test_libreoffice_shows_the_bound_text_and_sets_arabic_at_the_right(program, tmp_path):
    def words(path):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [program("soffice"), profile, "--headless", "--convert-to", "pdf", path.name]
        subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=200)
        command = [program("pdftotext"), "-bbox", path.with_suffix(".pdf"), "-"]
        page = BeautifulSoup(subprocess.run(command, check=True, capture_output=True).stdout, "lxml")
        return {word.text: float(word["xmin"]) for word in page("word")}

    shown = words(translated(tmp_path, "a.docx", document(*CONTROLS), engines.scripted(str.upper)))
    assert set(shown) == set("SEE ANNUAL REPORT BY Rose Hill HARBOUR SAFETY".split())
    assert words(saved(tmp_path, "b.docx", ENGLISH))["Linux"] < 200
    assert words(translated(tmp_path, "b.docx", ENGLISH, engines.scripted(ARABIC.get, "ar")))["Linux"] > 400


RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'


def runs_of(path):
    return [
        (run.text, bool(run.font.hidden), run.font.subscript)
        for run in docx.Document(path).paragraphs[0].runs
    ]


@pytest.mark.parametrize("font", ["", '<w:sz w:val="20"/>', "<w:i/>"])
def test_an_index_stays_on_its_own_letters(tmp_path, font):
    text = run("go V", font) + run("ma", font + LOWERED) + run("ximal", font + LOWERED)
    out = translated(tmp_path, "a.docx", document(text), engines.scripted(str.upper))
    assert runs_of(out) == [("GO V", False, None), ("maximal", False, True)]


def test_figures_and_ordinals_keep_the_tags_that_stored_projects_know(tmp_path):
    text = (
        run("The 1")
        + run("st", RAISED)
        + run(" m")
        + run("2", RAISED)
        + run(" of ")
        + run("14", RAISED)
        + run("C")
    )
    assert sources(tmp_path, "a.docx", document(text))[0] == "The 1<g1>st</g1> m<g2>2</g2> of <g3>14</g3>C"
    translator = engines.scripted(str)
    translated(tmp_path, "a.docx", document(text), translator)
    assert "The 1st {0} of {1}" in translator.asked


def test_hidden_text_hides_no_other_and_is_named(tmp_path):
    data = document(
        run("open the file") + run("secret ", "<w:vanish/>") + run("note", "<w:vanish/>") + run(" now")
    )
    assert runs_of(translated(tmp_path, "a.docx", data, engines.scripted(str.upper))) == [
        ("OPEN THE FILE", False, None),
        ("secret ", True, None),
        ("note", True, None),
        (" NOW", False, None),
    ]
    assert "hidden text" in opened(tmp_path, "a.docx", data).skipped[0].reason


def test_a_paragraph_that_is_all_hidden_or_all_shown_is_translated(tmp_path):
    data = document(run("A note", "<w:vanish/>"), run("Go ") + run("on", '<w:vanish w:val="0"/>'))
    assert sources(tmp_path, "a.docx", data)[:2] == ["A note", "Go <g1>on</g1>"]
