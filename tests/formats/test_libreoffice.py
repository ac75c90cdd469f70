"""A translated Word document, opened by a real word processor."""

import subprocess
import unicodedata

import pytest
import samples
from bs4 import BeautifulSoup

import dragoman

pytestmark = pytest.mark.slow

# LibreOffice makes a header, a footer and a footnote of these.
PAGE = """<html><body><div title="header"><p>The harbour guide</p></div><h1>Taking the ferry</h1>
<p>Buy a <b>return ticket</b> at <a href="https://example.org/">the <i>north</i> gate</a><a class="sdfootnoteanc"
name="sdfootnote1anc" href="#sdfootnote1sym"><sup>1</sup></a> before noon.</p><ul><li>Dogs ride free.</li></ul>
<table border="1"><tr><th>Route</th><th>Price</th></tr><tr><td>Outer island</td><td>12</td></tr></table>
<h1 style="page-break-before: always">In winter</h1><div id="sdfootnote1"><p><a class="sdfootnotesym"
name="sdfootnote1sym" href="#sdfootnote1anc">1</a>It is closed on Sundays.</p></div>
<div title="footer"><p>Page <sdfield type="PAGE" subtype="RANDOM" format="PAGE">1</sdfield> of the guide</p></div>
</body></html>"""


@pytest.fixture
def convert(program, tmp_path):
    def converted(path, kind, *options):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [program("soffice"), profile, "--headless", *options, "--convert-to", kind, path.name]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=200)
        return path.with_suffix(f".{kind}")

    return converted


@pytest.mark.parametrize("maker", ["LibreOffice", "python-docx"])
def test_every_word_is_translated_and_stays_in_its_place(convert, program, tmp_path, maker):
    def layout(document):
        command = [program("pdftotext"), "-bbox", convert(document, "pdf"), "-"]
        pages = BeautifulSoup(subprocess.run(command, check=True, capture_output=True).stdout, "lxml")("page")
        return [
            (number, word.text, float(word["xmin"]), float(word["ymin"]))
            for number, page in enumerate(pages)
            for word in page("word")
        ]

    path = samples.write(tmp_path, "a.docx")
    if maker == "LibreOffice":
        (tmp_path / "a.html").write_text(PAGE)
        convert(tmp_path / "a.html", "docx", "--infilter=HTML (StarWriter)")
    dragoman.translate_file(dragoman.load("pseudo"), path, tmp_path / "b.docx")
    before, after = layout(path), layout(tmp_path / "b.docx")
    assert {"Sundays.", "guide", "Outer"} <= {word for _, word, _, _ in before} or maker != "LibreOffice"
    for (page, word, x, y), (new_page, new_word, *place) in zip(before, after, strict=True):
        assert (new_page, unicodedata.normalize("NFD", new_word).encode("ascii", "ignore")) == (
            page,
            word.encode("ascii", "ignore"),
        )
        assert (new_word != word) == any(map(str.isalpha, word))
        assert place == pytest.approx([x, y], abs=4)
