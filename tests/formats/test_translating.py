"""Every format through `translate`, `extract` and `insert`."""

import json
import lzma
import subprocess
import unicodedata
import zipfile

import docx
import engines
import polib
import pysubs2
import pytest
import samples
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

import dragoman
from dragoman.errors import FileError
from dragoman.project.documents import DocumentOptions
from dragoman.project.extract_insert import extract, insert, untranslated_passages
from dragoman.translate.memory.memory import TranslationMemory

PSEUDO = dragoman.load("pseudo")
MONOLINGUAL = ["a.txt", "a.srt", "a.vtt", "a.ass", "a.html", "a.docx"]
REUSING_FOLDER = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def translated(folder, name, data=None, translator=PSEUDO):
    (folder / name).write_bytes(
        samples.SAMPLES[name] if data is None else data.encode() if isinstance(data, str) else data
    )
    out = folder / "out" / name
    out.unlink(missing_ok=True)
    dragoman.translate_file(translator, folder / name, out)
    return out


def without_accents(text):
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def by_hand(path, change, kind="po"):
    """Through a translator's own tool."""
    handed, out = path.with_name(f"handed.{kind}"), path.with_name(f"inserted{path.suffix}")
    for old in (handed, out):
        old.unlink(missing_ok=True)
    extract(path, handed, (None, None), DocumentOptions())
    if kind == "po":
        catalogue = polib.pofile(handed.read_text())
        for entry in catalogue:
            entry.msgstr = change(entry.msgid)
        catalogue.save(handed)
    else:
        tree = etree.parse(handed)
        for source in list(tree.iter("{*}source")):
            target = etree.fromstring(etree.tostring(source, with_tail=False))
            source.addnext(target)
            target.tag = source.tag.replace("}source", "}target")
            target.text = change(target.text or "")
        tree.write(handed)
    insert(path, handed, out, None, DocumentOptions())
    return out


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("a.txt", "A title|The ferry left the harbour long before anybody had thought of asking where it was going, and it never came back to the island at all.|See {0}"),
        ("a.srt", "The ferry left the harbour long before anybody had asked.|Was it ours?|It was."),
        ("a.vtt", "Salt & pepper, please!|Sing along with me."),
        ("a.ass", "Yes, I did see the red ferry."),
        ("a.po", 'Copied {0} to {1}, 5{2} "done"|Open {0} in {1}|{0} ferry|{0} ferries|{0} ferries'),
        ("a.xlf", "A red & old ferry of {0}|Stop it|Go.|Now."),
        ("a.xliff", "A red ferry of {0}.|Stop {0} now"),
        ("a.html", "The ferry|Take the red old ferry {0} to {1}, then walk 2 km.|Salt & {0} pepper|Home|But not this|Our ferry|A boat"),
        ("a.docx", "The ferry|The red ferry left the harbour on page {0}|Then stop.|In a box|Salt & pepper|A header"),
    ],
)  # fmt: skip
def test_what_an_engine_gets(tmp_path, name, asked):
    expected = asked.split("|")
    if name == "a.txt":
        expected.append("or {0}")
    assert list(untranslated_passages(samples.write(tmp_path, name), DocumentOptions())) == expected


@pytest.mark.parametrize("name", MONOLINGUAL)
def test_unchanged_text_comes_back_byte_for_byte(tmp_path, name):
    assert translated(tmp_path, name, translator=engines.scripted(str)).read_bytes() == samples.SAMPLES[name]
    assert by_hand(tmp_path / name, str).read_bytes() == samples.SAMPLES[name]
    assert by_hand(tmp_path / name, str, "xliff").read_bytes() == samples.SAMPLES[name]


@pytest.mark.parametrize("name", MONOLINGUAL[:-1])
def test_pseudo_changes_only_letters_and_line_breaks(tmp_path, name):
    text = translated(tmp_path, name).read_text()
    assert (
        without_accents(text).replace("\\N", " ").split() == samples.TEXTS[name].replace("\\N", " ").split()
    )
    assert text.count("Keep this note") == samples.TEXTS[name].count("Keep this note")
    assert not any(words in text for words in untranslated_passages(tmp_path / name, DocumentOptions()))


@pytest.mark.parametrize("name", samples.SAMPLES)
@REUSING_FOLDER
@given(st.lists(engines.any_output, min_size=1, max_size=4), st.integers(0, 99))
def test_whatever_an_engine_returns_the_structure_stays(tmp_path, name, outputs, seed):
    out = translated(tmp_path, name, translator=engines.unruly(outputs, seed))
    assert samples.structure(out) == samples.structure(tmp_path / name)
    if name == "a.po":
        check_format_strings(out)


def check_format_strings(path):
    first, second, third, _ = polib.pofile(path.read_text())
    assert "S1" in (first.msgstr or first.msgid) % ("S1", 1, "S2")
    assert "N1" in (second.msgstr or second.msgid).format(name="N1")
    assert all("7" in form % {"count": 7} for form in third.msgstr_plural.values() if form)


@pytest.mark.parametrize("name", samples.SAMPLES)
@REUSING_FOLDER
@given(
    engines.any_output.map(lambda text: text.translate(dict.fromkeys(map(ord, "\0\x85\u2028")))),
    st.booleans(),
)
def test_whatever_a_person_returns_the_structure_stays(tmp_path, name, text, keeps_source):
    text = text.replace("\n", " ").replace("\t", " ") if name in ("a.docx", "a.txt") else text
    out = by_hand(samples.write(tmp_path, name), lambda source: source * keeps_source + text)
    assert samples.structure(out) == samples.structure(tmp_path / name)
    if name == "a.po":
        check_format_strings(out)


@pytest.mark.parametrize("case", ["srt-wrapped", "ass-overrides", "po-placeholders"])
def test_the_shared_cases(shared, tmp_path, case):
    folder = shared / "documents/cases" / case
    expected = json.loads((folder / "expected.json").read_bytes())
    name, data = expected["file"], (folder / expected["file"]).read_bytes()
    same = engines.scripted(str)
    assert translated(tmp_path, name, data, same).read_bytes() == data or case == "po-placeholders"
    assert [
        phrase for phrase in expected["translate"] if not any(phrase in text for text in same.asked)
    ] == []
    assert [phrase for phrase in expected["never"] if any(phrase in text for text in same.asked)] == []
    hostile = "{}" + engines.HOSTILE.replace("{x}", "{{x}}")
    for translator in (PSEUDO, engines.scripted(hostile.format), None):
        out = (
            translated(tmp_path, name, data, translator)
            if translator
            else by_hand(tmp_path / name, hostile.format)
        )
        text = out.read_bytes().decode(expected["encoding"])
        assert [phrase for phrase in expected["keep"] if phrase not in text] == []
        assert samples.structure(out) == samples.structure(tmp_path / name)
        assert text != data.decode(expected["encoding"])


@pytest.mark.parametrize("name", ["morevna-ep3.en.srt", "morevna-ep3.pl.srt", "pepper-and-carrot-ep6.de.srt"])
def test_real_subtitles(shared, tmp_path, name):
    data = lzma.decompress((shared / f"data/files/{name}.xz").read_bytes())
    assert translated(tmp_path, name, data, engines.scripted(str, source=None)).read_bytes() == data
    before, after = pysubs2.load(tmp_path / name), pysubs2.load(translated(tmp_path, name, data))
    assert [(cue.start, cue.end) for cue in before] == [(cue.start, cue.end) for cue in after]
    assert all(old.text != new.text for old, new in zip(before, after, strict=True))
    words = [
        without_accents(" ".join(cue.plaintext for cue in cues)).replace(".", " ").split()
        for cues in (before, after)
    ]
    assert words[0] == words[1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["django.hr.po", "wagtail-admin.pl.po", "plone.sl.po", "a.po"])
def test_catalogues_pass_msgfmt(request, program, tmp_path, name):
    data = samples.SAMPLES.get(name) or lzma.decompress(
        (request.getfixturevalue("shared") / f"data/files/{name}.xz").read_bytes()
    )
    before, after = polib.pofile(data.decode()), polib.pofile(translated(tmp_path, name, data).read_text())
    assert all(
        old == new
        for old, new in zip(before, after, strict=True)
        if old.msgstr or any(old.msgstr_plural.values())
    )
    assert not after.untranslated_entries()
    for entry in before:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    for translator in (PSEUDO, engines.scripted(lambda text: engines.HOSTILE + text, None)):
        out = translated(tmp_path, name, str(before), translator)
        assert len(polib.pofile(out.read_text()).fuzzy_entries()) == len(before) - len(
            before.obsolete_entries()
        )
        subprocess.run([program("msgfmt"), "--check", "--use-fuzzy", "-o", tmp_path / "mo", out], check=True)


@pytest.mark.parametrize("name", ["symfony-validators.en-hr.xlf", "bolt-validators.en-de.xlf"])
def test_real_xliff(shared, tmp_path, name):
    data = lzma.decompress((shared / f"data/files/{name}.xz").read_bytes())
    lines = zip(data.split(b"\n"), translated(tmp_path, name, data).read_bytes().split(b"\n"), strict=True)
    assert all((old != new) == (b'"needs-translation"' in old) for old, new in lines)
    root = etree.fromstring(data)
    etree.strip_elements(root, "{*}target")
    for target in etree.parse(translated(tmp_path, name, etree.tostring(root))).iter("{*}target"):
        source = target.getprevious().text
        assert (without_accents(target.text), samples.pieces(target.text)) == (
            without_accents(source),
            samples.pieces(source),
        )


@pytest.mark.slow
def test_a_template_gets_the_targets_plural_forms(tmp_path, program):
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=CHARSET\\nPlural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"'
    entry = '#, c-format\nmsgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    forms = {"1 files": "1 datoteka", "2 files": "2 datoteke", "5 files": "5 datoteka!", "One file": "Jedna"}
    for language, expected in {
        "hr": ["%d datoteka", "%d datoteke", "%d datoteka!"],
        "ja": ["%d datoteka"],
        "de": ["Jedna", "%d datoteke"],
    }.items():
        translator = engines.scripted(lambda text: forms.get(text, text), language)
        out = translated(tmp_path, "a.po", f"#, fuzzy\n{header}\n\n{entry}", translator)
        catalogue = polib.pofile(out.read_text())
        assert list(catalogue[0].msgstr_plural.values()) == expected
        assert (catalogue.metadata["Language"], catalogue[0].flags) == (language, ["fuzzy", "c-format"])
        subprocess.run([program("msgfmt"), "--check", "--use-fuzzy", "-o", tmp_path / "mo", out], check=True)


def test_mnemonics_and_wrapped_messages(tmp_path):
    ids = [
        "_File",
        "_Edit",
        "_Help",
        "Pre_ferences",
        "Save &As",
        r"Could not open the\nfile now.\n  Try again",
    ]
    answers = {
        "Preferences": "Postavke",
        "Save As": "Spremi kao",
        "Could not open the file now.": "Sad se datoteka ne da otvoriti.",
    }
    text = "".join(f'msgid "{msgid}"\nmsgstr ""\n\n' for msgid in ids)
    out = translated(tmp_path, "a.po", text, engines.scripted(lambda text: answers.get(text, text)))
    expected = ["_Postavke", "Spremi k&ao", "Sad se datoteka ne da\notvoriti.\n  Try again"]
    assert [entry.msgstr for entry in polib.pofile(out.read_text())][3:] == expected


def test_states_and_close_matches(tmp_path):
    memory = TranslationMemory(
        [
            ("Stop it", "Przestań"),
            ("A red ferry off {0}", "Prom"),
            ("A red & new ferry of %s", "Prom <3"),
            ("Opens {0} in {1}", "Otwórz"),
        ]
    )
    translator = engines.scripted(str.upper, memory=memory)
    first, second, third, _, _ = etree.parse(translated(tmp_path, "a.xlf", None, translator)).iter(
        "{*}trans-unit"
    )
    assert dict(first.find("{*}target").attrib) == {
        "state": "needs-review-translation",
        "state-qualifier": "mt-suggestion",
    }
    assert (first[2].get("match-quality"), first[2].findtext("{*}target")) == ("87%", "Prom <3")
    assert "Przestań" in "".join(second.find("{*}target").itertext())
    assert [(mark.get("mid"), mark.text) for mark in third.find("{*}target")] == [("1", "GO."), ("2", "NOW.")]
    unit = etree.parse(translated(tmp_path, "a.xliff", None, translator)).find(".//{*}unit")
    assert (unit[0][0].get("similarity"), unit[0][0].get("ref")) == ("89", f"#{unit[1].get('id')}")
    assert (unit[1].get("state"), unit[1].get("subState")) == ("translated", "dragoman:machine")
    entry = polib.pofile(translated(tmp_path, "a.po", None, translator).read_text())[1]
    assert (entry.tcomment, entry.fuzzy) == ("93% match: Opens {0} in {1} → Otwórz", True)


def test_a_sentence_is_spread_over_its_cues_and_wrapped(tmp_path):
    cues = ["We are not rich...", "...but they come like bees.", "Stop.", "Go"]
    text = "".join(
        f"{number}\n00:00:0{number},000 --> 00:00:0{number},900\n{cue}\n\n"
        for number, cue in enumerate(cues, 1)
    )
    answers = {
        "We are not rich but they come like bees.": "Nismo bogati, ali dolaze kao pčele.",
        "Stop.": "Molim vas da se smjesta zaustavite na ovome mjestu.",
        "Go": "Idi",
    }
    out = pysubs2.load(translated(tmp_path, "a.srt", text, engines.scripted(answers.get)))
    wrapped = "Molim vas da se smjesta\nzaustavite na ovome mjestu."
    assert [cue.plaintext for cue in out] == ["Nismo bogati,...", "...ali dolaze kao pčele.", wrapped, "Idi"]


def test_lines_of_a_test_set_are_never_joined(shared, tmp_path):
    for name in (
        "multi30k-en-de/test.en",
        "office-en-sl/test.en",
        "quest-en-pl/test.pl",
        "tatoeba-en-hr/test.en",
    ):
        lines = lzma.decompress((shared / f"data/{name}.xz").read_bytes()).decode().split("\n")
        for text in ("\n".join(lines), "\n".join(lines).lower().replace(".", "")):
            out = translated(tmp_path, "a.txt", text).read_text()
            assert [len(line.split()) for line in out.split("\n")] == [
                len(line.split()) for line in text.split("\n")
            ]


def test_word_formatting_follows_the_words(tmp_path):
    reversing = "{0}/8 page/7 on/6 harbour/5 the/4 left/3 ferry/2 red/1 The/0"
    reverse = engines.word_by_word(reversing).engine.answer
    out = translated(
        tmp_path,
        "a.docx",
        None,
        engines.scripted(lambda text: reverse(text) if "red" in text else text.upper()),
    )
    made = docx.Document(out)
    paragraph = made.paragraphs[1]
    assert [(run.text, run.bold, run.italic) for run in paragraph.runs if run.bold or run.italic] == [
        ("left", None, True),
        ("red", True, None),
    ]
    assert [link.text for link in paragraph.hyperlinks] == ["harbour the"]
    assert "IN A BOX" in paragraph._p.xml
    assert (made.paragraphs[0].style.name, made.tables[0].cell(0, 1).text) == ("Heading 1", "SALT & PEPPER")
    assert made.sections[0].header.paragraphs[0].text == "A HEADER"
    with zipfile.ZipFile(out) as new, zipfile.ZipFile(tmp_path / "a.docx") as old:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == [
            "word/document.xml",
            "word/header1.xml",
        ]


def test_a_page_names_its_new_language_and_encoding(tmp_path):
    page = '<html lang=en><meta charset="windows-1252"><p>Café {{ a > b }}</p>'.encode("cp1252")
    out = translated(tmp_path, "a.html", page, engines.scripted(lambda text: "مقهى {0}", "ar"))
    assert out.read_text() == '<html lang="ar" dir="rtl"><meta charset="utf-8"><p>مقهى {{ a > b }}</p>'


@pytest.mark.parametrize("name", samples.TEXTS)
@pytest.mark.parametrize("variant", ["utf-8-sig", "utf-16", "\r\n", "\r", "no final line end"])
def test_ordinary_variants_give_the_clean_result(tmp_path, name, variant):
    clean, text = translated(tmp_path, name).read_text(), samples.TEXTS[name]
    data = (
        text.encode(variant)
        if "utf" in variant
        else text.rstrip()
        if "no" in variant
        else text.replace("\n", variant)
    )
    result = translated(tmp_path, name, data).read_bytes()
    decoded = result.decode("utf-16" if result.startswith(b"\xff\xfe") else "utf-8-sig")
    ending = variant if "\r" in variant else "\n"
    assert decoded.replace("utf-16", "utf-8").replace("UTF-16", "UTF-8").rstrip() == clean.rstrip().replace(
        "\n", ending
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.srt", "02,200 -->", "02,200 ->", "line 6: a cue needs a timing"),
        ("a.srt", "00:00:05,000 --> 00:00:06,000\n", "", "line 11: a cue needs a timing"),
        ("a.vtt", "WEBVTT", "", "line 1: does not open with WEBVTT"),
        ("a.vtt", "00:03.000 -->", "3 -->", "line 12: a cue needs a timing"),
        ("a.ass", "0:00:03.00,", "", "line 12: a Dialogue line needs 10 fields"),
        ("a.po", '"Gotowe"', '"Gotowe', "line 25: not a line of a PO file"),
        ("a.po", 'msgid "Keep', 'msgid "%(count)d ferry"\nmsgstr ""\nmsgid "Keep', "line 24: this message is defined twice"),
        ("a.po", "Language: pl", "Language: de", "has translations into de"),
        ("a.xlf", "</g>", "", "line 6: the XML cannot be read"),
        ("a.xlf", "<xliff ", '<!DOCTYPE x [<!ENTITY e SYSTEM "a.txt">]><xliff ', "line 2: entities are not expanded"),
        ("a.xlf", "source-language='en'", "source-language='fr'", "is in fr"),
        ("a.html", "</BODY></html>", "<a href", "line 11: the tag <a> is never closed"),
        ("a.html", "<BODY>", "<div>" * 600, "line 4: elements are nested over 512"),
        ("a.docx", "PK", "XX", "is damaged"),
    ],
)  # fmt: skip
def test_a_malformed_file_gets_its_name_and_line(tmp_path, name, old, new, message):
    with pytest.raises(FileError, match=f"{name}[,:] {message}"):
        translated(
            tmp_path, name, samples.SAMPLES[name].replace(old.encode(), new.encode()), engines.scripted(str)
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", samples.TEXTS)
@REUSING_FOLDER
@given(st.data())
def test_a_damaged_file_is_translated_or_refused(tmp_path, name, data):
    text = samples.TEXTS[name]
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(engines.any_output) + text[start + data.draw(st.integers(0, 40)) :]
    try:
        assert translated(tmp_path, name, damaged).exists()
    except FileError as error:
        assert name in str(error)
