import lzma
import struct

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import FileError
from dragoman.formats.po.parsing import read_mo, read_po

CATALOGUE = r"""msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=4; plural=(n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0);\n"

msgctxt "month"
msgid "May"
msgstr "maj"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Staro"

msgid "file"
msgid_plural "files"
msgstr[0] "datotek"
msgstr[1] "datoteka"
msgstr[2] "datoteki"
msgstr[3] "datoteke"

#, python-format, fuzzy
msgid "Close"
msgstr "Odpri"

#. Default: "Say \"hello\""
msgid "label_hello"
msgstr ""
"Reci "
"\"živjo\"\n"
"""
MESSAGES = [
    ("May", "maj"),
    ("file", "datoteka"),
    ("files", "datotek"),
    ("Close", ""),
    ('Say "hello"', 'Reci "živjo"\n'),
]


def pairs(catalogue):
    return [(pair.source, pair.target) for pair in catalogue.pairs()]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("gettext") / "catalogue"

    def save(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


@pytest.mark.parametrize(
    "data",
    [
        CATALOGUE,
        CATALOGUE.replace("\n\n", "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        CATALOGUE.replace("UTF-8", "ISO-8859-2").encode("iso-8859-2"),
        CATALOGUE.replace("ž", r"\305\xbe"),
    ],
    ids=["clean", "windows", "declared charset", "escaped bytes"],
)
def test_messages(saved, data):
    assert pairs(read_po(saved(data))) == MESSAGES


def test_entries_keep_their_lines_and_contexts(saved):
    entries = read_po(saved(CATALOGUE)).entries
    assert [(entry.line, entry.context) for entry in entries[:2]] == [(6, "month"), (14, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('msgid "a"\nmsgstr "b', "line 2: not a line of a PO file"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', "line 2: msgid stands where msgstr"),
        ('msgid "a"\nmsgstr "b"\n\nmsgid "c"', "line 4: the last entry has no msgstr"),
        ('"a"', "line 1: not a line"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(FileError, match=message):
        read_po(saved(text))


@given(st.dictionaries(st.text('ač "\\\n\t#', min_size=1), st.text('bž "\\\n\t#', min_size=1), max_size=5))
def test_what_polib_writes_comes_back(saved, messages):
    written = polib.POFile()
    written.extend(polib.POEntry(msgid=key, msgstr=text) for key, text in messages.items())
    assert dict(pairs(read_po(saved(str(written))))) == messages
    assert dict(pairs(read_mo(saved(written.to_binary())))) == messages


@pytest.mark.parametrize("name", ["django.hr", "wagtail-admin.pl", "plone.sl"])
def test_real_catalogues_agree_with_polib(shared, saved, name):
    def contents(entries):
        return {(e.context, e.id): e.translations for e in entries if all(e.translations) and not e.fuzzy}

    path = shared / f"data/files/{name}.po.xz"
    peer = polib.pofile(lzma.decompress(path.read_bytes()).decode())
    expected = {
        (entry.msgctxt, entry.msgid): list(entry.msgstr_plural.values()) or [entry.msgstr]
        for entry in peer.translated_entries()
    }
    assert contents(read_po(path).entries) == expected
    assert contents(read_mo(saved(peer.to_binary())).entries) == expected


def test_a_big_endian_mo_file(saved):
    data = struct.pack(">11I", 0x950412DE, 0, 1, 28, 36, 0, 0, 3, 44, 3, 48) + b"dog\0pas\0"
    assert pairs(read_mo(saved(data))) == [("dog", "pas")]


@given(st.integers(0, 200))
def test_a_cut_mo_file_is_refused(saved, length):
    with pytest.raises(FileError, match="damaged"):
        read_mo(saved(polib.pofile(CATALOGUE).to_binary()[:length]))
