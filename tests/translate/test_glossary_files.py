"""Glossaries as tools export them and people keep them."""

import pytest

from dragoman.corpus.glossaries import GlossaryLanguageError, declares_languages, read_glossaries

ALLOWED, FORBIDDEN = [("folder", "mapa")], [("folder", "imenik")]


def read(tmp_path, text, name="g.csv", target="sl"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_glossaries([tmp_path / name], "en", target, None)


@pytest.mark.parametrize(
    "status",
    "forbidden|FORBIDDEN|Deprecated|deprecatedTerm-admn-sts|notRecommended|not_recommended|Do not use!|Don’t use"
    "|obsolete since 2020|rejected|verboten|prepovedano|禁止".split("|"),
)
def test_the_usual_spellings_of_a_forbidden_status(tmp_path, status):
    terms = read(tmp_path, f"English;Slovenian;Status\nfolder;imenik;{status}\nfolder;mapa;approved\n")
    assert (terms.pairs, terms.forbidden) == (ALLOWED, FORBIDDEN)


@pytest.mark.parametrize(
    "text",
    [
        "Usage;sl;en\nforbidden;imenik;folder\n;mapa;folder",
        "en;sl;Forbidden\nfolder;imenik;x\nfolder;mapa;",
        "en;sl;is_forbidden\nfolder;imenik;WAHR\nfolder;mapa;FALSCH",
        "en;sl;Allowed?\nfolder;imenik;no\nfolder;mapa;yes",
        "en;sl;Do not use\nfolder;mapa;imenik",
        "en;Slovenian (forbidden);Slovenian;pl\nfolder;imenik;mapa;folder",
        "en;sl;Note\nfolder;imenik;Deprecated\nfolder;mapa;do not use the plural",
        "folder;imenik;forbidden\nfolder;mapa;",
        "Term;Translation;Forbidden\nfolder;imenik;yes\nfolder;mapa;no",
        "term;description;translatable;forbidden;sl\nfolder;old;yes;yes;imenik\nfolder;new;yes;no;mapa",
        'en;sl\nfolder;"imenik (forbidden); mapa"',
        "Term [en];Status [en];Term [sl];Status [sl];Term [pl];Status [pl]\n"
        "folder;;mapa;;katalog;obsolete\nfolder;;imenik;obsolete;folder;\ndrawer;obsolete;mapa;;;",
        "English;Term_Info;Slovenian;Term_Info;Slovenian;Term_Info\nfolder;CasePermissive;imenik;NonTerm;mapa;",
    ],
)
def test_the_ways_to_forbid_a_term_in_a_table(tmp_path, text):
    terms = read(tmp_path, text)
    assert (terms.pairs, terms.forbidden) == (ALLOWED, FORBIDDEN)


def test_a_preferred_term_comes_first_and_a_strange_status_is_named(tmp_path, caplog):
    terms = read(
        tmp_path, "en;sl;Status\nfolder;a;admitted\nfolder;b;amber\nfolder;c;preferred\n;d;forbidden"
    )
    assert [pair.target for pair in terms.pairs] == ["c", "b", "a"]
    assert terms.forbidden == [("", "d")]
    assert "'amber'" in caplog.text


@pytest.mark.parametrize(
    ("concept", "term"),
    [
        ("", '<termNote type="administrativeStatus">supersededTerm-admn-sts</termNote>'),
        ("", '<termNote type="normativeAuthorization">deprecatedTerm</termNote>'),
        ("", '<termNote type="forbidden">true</termNote><termNote type="status">Approved</termNote>'),
        ("", '<termNoteGrp><termNote type="usageStatus">notRecommended</termNote></termNoteGrp>'),
        ("", '<descrip type="Status">Forbidden</descrip>'),
        ("", '<m:administrativeStatus xmlns:m="urn:min">deprecatedTerm-admn-sts</m:administrativeStatus>'),
        (' weblate-flags="forbidden"', ""),
    ],
)
def test_the_ways_to_forbid_a_term_in_tbx(tmp_path, concept, term):
    entry = (
        '<termEntry{}><langSet xml:lang="en"><tig><term>{}</term></tig></langSet>'
        '<langSet xml:lang="sl"><tig><term>{}</term>{}</tig></langSet></termEntry>'
    ).format
    entries = entry(concept, "folder", "imenik", term) + entry("", "file", "", "")
    entries += entry("", "folder", "mapa", '<termNote type="forbidden">false</termNote><note>obsolete</note>')
    terms = read(tmp_path, f"<martif><text><body>{entries}</body></text></martif>", "g.tbx")
    assert (terms.pairs, terms.forbidden) == (ALLOWED, FORBIDDEN)


@pytest.mark.parametrize(
    ("source", "cell", "translations"),
    [
        ("drive", "pogon; disk", "pogon|disk"),
        ("drive", "pogon|disk;", "pogon|disk"),
        ("drive", "pogon\ndisk", "pogon|disk"),
        ("drive", "pogon / trdi disk", "pogon|trdi disk"),
        ("drive", "pogon, disk", "pogon|disk"),
        ("drive", "pogon/disk", "pogon|disk"),
        ("drive", "ドライブ、ディスク", "ドライブ|ディスク"),
        ("input/output", "vhod/izhod", "vhod/izhod"),
        ("research", "R&amp;D", "R&amp;D"),
        ("kph", "km/h", "km/h"),
        ("Acme", "Acme, d.o.o.", "Acme, d.o.o."),
        ("template", "datoteka, ki je vzorec", "datoteka, ki je vzorec"),
    ],
)
def test_a_cell_of_alternatives(tmp_path, source, cell, translations):
    terms = read(tmp_path, f'en;sl\n{source};"{cell}"\n')
    assert terms.pairs == [(source, translation) for translation in translations.split("|")]


def test_alternatives_in_the_source(tmp_path):
    assert read(tmp_path, "en,sl\nfolder; directory,mapa\n").pairs == [*ALLOWED, ("directory", "mapa")]


def test_an_empty_cell_marks_a_name_only_in_a_row_without_any_translation(tmp_path):
    text = "en;sl;pl;Note\nfolder;mapa;;\nfile;;plik;\nPepper;;;a witch\nCarrot;DNT;Marchewka;\nwand;?;;\n"
    assert read(tmp_path, text).pairs == [*ALLOWED, ("Pepper", ""), ("Carrot", "")]


@pytest.mark.parametrize(
    "text", ["en;sl\nfolder;mapa", "Term;Slovenian\nfolder;mapa", "en;sl;pl\nfolder;mapa;"]
)
def test_a_glossary_is_not_applied_to_a_language_that_it_lacks(tmp_path, text):
    assert read(tmp_path, text).pairs == ALLOWED
    with pytest.raises(GlossaryLanguageError, match=r"g\.csv: has no en-pl"):
        read(tmp_path, text, target="pl")


@pytest.mark.parametrize(
    ("header", "named"),
    [("en;sl\n", True), ("Terms\nEnglish;Slovenian\n", True), ("Source;Target\n", False), ("", False)],
)
def test_whether_a_glossary_names_its_languages(tmp_path, header, named):
    assert read(tmp_path, f"{header}folder;mapa\n").pairs == ALLOWED
    assert declares_languages(tmp_path / "g.csv", None) is named
