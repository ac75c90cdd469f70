import gzip
from pathlib import Path

import openpyxl
import polib
import pytest

from dragoman.corpus.reading import read_corpus
from dragoman.errors import DragomanError

PAIRS = [("A dog", "Pas"), ("A hen", "Kokoš")]
REVERSED = [pair[::-1] for pair in PAIRS]
ENGLISH, CROATIAN = "A dog\nA hen\n", "Pas\nKokoš\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(files):
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)


def tmx(*units):
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in unit.items()) + "</tu>"
        for unit in units
    )
    return f"<tmx><body>{body}</body></tmx>"


def po(language, pairs=PAIRS, header=""):
    entries = "".join(f'msgid "{source}"\nmsgstr "{target}"\n' for source, target in pairs)
    return f'msgid ""\nmsgstr "Language: {language}\\n{header}"\n{entries}'


def xliff(languages):
    units = "".join(f"<trans-unit><source>{s}</source><target>{t}</target></trans-unit>" for s, t in PAIRS)
    return f"<xliff><file {languages}><body>{units}</body></file></xliff>"


@pytest.mark.parametrize(
    ("spec", "files"),
    [
        ("t", {"t.en": ENGLISH, "t.hr.gz": CROATIAN, "t.docid": "1", "t.tok.en": "x"}),
        ("t.", {"t.EN.txt": ENGLISH, "t.hr_HR.txt": CROATIAN}),
        ("t", {"t/en.txt": ENGLISH, "t/hr.txt": CROATIAN, "t.tar.gz": ""}),
        ("t", {"t.en": ENGLISH, "t.hr": CROATIAN, "t/notes": ""}),
        ("A.TMX.GZ", {"A.TMX.GZ": tmx(*({"EN-GB": s, "de": "x", "HR-01": t} for s, t in PAIRS))}),
        ("a.xlf", {"a.xlf": xliff('source-language="en-US" target-language="hr"')}),
        ("a.xliff", {"a.xliff": xliff('source-language="en"')}),
        ("a,b.po", {"a,b.po": po("hr_HR")}),
        ("a.po", {"a.po": po("")}),
        ("a.mo", {"a.mo": polib.pofile(po("hr")).to_binary()}),
        ("a.txt", {"a.txt": "hr\ten\nPas\tA dog\nKokoš\tA hen\n".encode("utf-16")}),
        (
            "a.csv",
            {"a.csv": "My list;;;\n;;;\nID;Croatian;Notes;English (UK)\n1;Pas;x;A dog\n2;Kokoš;;A hen"},
        ),
        ("a.csv", {"a.csv": "Source (EN),text_hr\nA dog,Pas\nSource (EN),text_hr\nA hen,Kokoš\n"}),
        ("a.csv", {"a.csv": "key,English,Translation\nk1,A dog,Pas\nk2,A hen,Kokoš\n"}),
    ],
)
def test_a_corpus_in_both_directions(spec, files):
    save(files)
    assert read_corpus(spec, "en", "hr") == PAIRS
    assert read_corpus(Path(spec), "hrv", "EN") == REVERSED


@pytest.mark.parametrize(
    "text",
    [
        "A dog\tPas\nA hen\tKokoš\n",
        "Title\n\n1\tA dog\tPas\t0.9\n2\tA hen\tKokoš\t0.8\n",
        "Target\tSource\nPas\tA dog\nKokoš\tA hen",
    ],
)
def test_tables_that_name_no_languages(text):
    save({"a.tsv": text})
    assert read_corpus("a.tsv", "en", "hr") == PAIRS


def test_short_words_are_not_taken_for_a_header():
    save({"a.tsv": "No\tNe\nit\tto\n"})
    assert read_corpus("a.tsv", "en", "hr") == [("No", "Ne"), ("it", "to")]


def test_two_files_keep_blank_and_raw_lines():
    save({"a,1": " a \n\nb\rc\n", "b": "\ufeffx\ny\n\n"})
    assert read_corpus("a,1,b", "en", "hr") == [(" a ", "x"), ("", "y"), ("b\rc", "")]


def test_a_workbook_with_a_sheet_of_notes(caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Made by", "Ana"])
    for pair in PAIRS:
        sheet = workbook.create_sheet()
        sheet.append(["EN", "HR"])
        sheet.append([*pair, "a remark"])
    workbook.save("a.xlsx")
    assert read_corpus("a.xlsx", "en", "hr") == PAIRS
    assert "sheet 'Sheet': left out" in caplog.text


@pytest.mark.parametrize(
    ("spec", "files", "message"),
    [
        ("t", {"t.en": ENGLISH, "t.hr": "Pas\n"}, r"t\.en has 2 lines but t\.hr has 1"),
        ("t", {"t.en": ENGLISH + "\n", "t.hr": CROATIAN}, "at the end are blank"),
        ("t", {"t.en": ENGLISH, "t.de": ""}, r"found t\.de, t\.en"),
        ("t", {}, "no such file or folder"),
        ("", {}, "is empty"),
        ("t.en", {"t.en": ENGLISH}, "SRC,TGT"),
        ("t.txt", {"t.txt": "Yes, sir\nNo, sir\n"}, "SRC,TGT"),
        ("t.en,t.hr", {"t.en": ENGLISH}, r"t\.hr: no such file"),
        ("t.hr,t.en", {"t.en": ENGLISH, "t.hr": CROATIAN}, "source file comes first"),
        ("a.tmx", {"a.tmx": tmx({"en": "a", "SL-01": "b"})}, "languages found: en, sl"),
        ("a.tmx", {"a.tmx": tmx({"en-US": "a", "en-GB": "b", "hr": "c"})}, "choose one with `source`"),
        ("a.po", {"a.po": po("sl")}, "languages found: en, sl"),
        ("sl.po", {"sl.po": po("")}, "languages found: en, sl"),
        ("a.csv", {"a.csv": "en,de\na,b\n"}, "languages found: de, en"),
        ("a.csv", {"a.csv": "one,two,three\nfour,five,six\n"}, "3 columns of text"),
        ("a.csv", {"a.csv": "en,hr\na,b\nYes, sir,Da\n"}, "line 3: 3 cells where other rows have 2"),
        ("a.csv", {"a.csv": "Hrvatski;Engleski\nPas;A dog\n"}, "line 1: the columns seem to be in the other"),
        ("a.csv", {"a.csv": "en,hr,A dog,Pas\nen,hr,A hen,Kokoš\n"}, "4 columns of text"),
        ("d", {"d/film.srt": "", "d/notes.docx": ""}, r"no corpus \(it holds film\.srt, notes\.docx"),
        ("d", {"d/a.tmx": tmx({"en": "a", "de": "b"}, {"hr": "c", "de": "d"})}, "never as translations"),
        ("d", {"d/de/LC_MESSAGES/a.po": po("de")}, "languages found: de"),
    ],
)
def test_mistakes_are_named(spec, files, message):
    save(files)
    with pytest.raises(DragomanError, match=message):
        read_corpus(spec, "en", "hr")


def test_regional_variants(caplog):
    save(
        {
            "a.tmx": tmx(
                {"en": "bus", "pt-PT": "autocarro", "pt-BR": "ônibus"}, {"en": "tram", "pt-PT": "elétrico"}
            )
        }
    )
    assert read_corpus("a.tmx", "en", "pt-BR") == [("bus", "ônibus")]
    assert "another variant" in caplog.text
    assert read_corpus("a.tmx", "pt-BR", "pt-PT") == [("ônibus", "autocarro")]
    assert len(read_corpus("a.tmx", "en", "pt-PT")) == 2


def test_two_variants_of_english():
    save({"d/en_GB.po": po("en_GB", [("color", "colour")]), "d/en@quot.po": po("en@quot", [("'a'", "‘a’")])})
    assert read_corpus("d", "en", "en-GB") == read_corpus("d", "en-US", "en-GB") == [("color", "colour")]


def test_english_ids_are_not_passed_off_as_another_language():
    german = [("Datei speichern", "Spremi datoteku")]
    save({"a.po": po("hr", [("Save the file", "Spremi datoteku")]), "b.po": po("hr", german)})
    save({"d/c.po": po("hr", german, "X-Source-Language: de")})
    with pytest.raises(DragomanError, match="languages found: en, hr"):
        read_corpus("a.po", "de", "hr")
    assert read_corpus("b.po", "de", "hr") == read_corpus("d", "de", "hr") == german


def test_a_mixed_folder(caplog):
    save(
        {
            "d/a/hr/LC_MESSAGES/app.po": po("hr", [("one", "jedan")]),
            "d/a/hr/LC_MESSAGES/app.mo": polib.pofile(po("hr", [("one", "stari")])).to_binary(),
            "d/a/de/LC_MESSAGES/app.po": "broken, but never opened",
            "d/a/en/LC_MESSAGES/app.po": po("en", [("one", "One")]),
            "d/b.en.gz": "two",
            "d/b.hr": "dva",
            "d/b.docid.gz": "1",
            "d/c.tmx": tmx({"en": "three", "hr": "tri"}),
            "d/._c.tmx": "litter",
            "d/lone.en": "four",
            "d/people.csv": "Ana,Zagreb,editor",
        }
    )
    assert read_corpus("d", "en", "hr") == [("one", "jedan"), ("two", "dva"), ("three", "tri")]
    for mention in ("lone.en: there is no hr side", "people.csv: has 3 columns", "read 4 of 10 files"):
        assert mention in caplog.text


@pytest.mark.parametrize(
    ("name", "language", "count", "pair"),
    [
        (
            "dgt-22019D0558.tmx",
            "sl",
            21,
            ("On behalf of the United States of America", "V imenu Združenih držav Amerike"),
        ),
        ("dgt-22019D0437.tmx", "hr", 137, ("Decisions and recommendations", "Odluke i preporuke")),
        (
            "omegat-en-hr.tmx",
            "hr",
            6172,
            (
                "<a0>OmegaT</a0> users and Google Translate",
                "Korisnici programa <a0>OmegaT</a0> i Google prevoditelj",
            ),
        ),
        (
            "symfony-validators.en-hr.xlf",
            "hr",
            110,
            ("This value should be blank.", "Ova vrijednost treba biti prazna."),
        ),
        (
            "symfony-validators.en-sl.xlf",
            "sl",
            110,
            ("This value should be blank.", "Vrednost mora biti prazna."),
        ),
        (
            "bolt-validators.en-de.xlf",
            "de",
            147,
            ("This value should be blank.", "Dieser Wert sollte leer sein."),
        ),
        ("django.hr.po", "hr", 368, ("Raw binary data", "Binarni podaci")),
        ("wagtail-admin.pl.po", "pl", 816, ("Set publishing schedule", "Ustaw plan publikacji")),
        ("plone.sl.po", "sl", 2902, ("User Data Form", "Obrazec uporabnikovih podatkov")),
    ],
)
def test_real_files(shared, name, language, count, pair):
    pairs = read_corpus(shared / f"data/files/{name}.xz", "en", language)
    assert len(pairs) == count
    assert pair in pairs


def test_a_real_table_and_folder(shared):
    table = read_corpus(shared / "evaluation/mqm-eng-cro/original/source_reference.csv", "en", "hr")
    assert len(table) == 100
    assert table[0].source.startswith("A shuttle bus")
    assert len(read_corpus(shared / "data/quest-en-pl", "en", "pl")) == 10_138 + 934 + 983
