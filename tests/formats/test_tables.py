import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import FileError
from dragoman.formats.tables import read_tables


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(name, text):
        (folder / name).write_bytes(text.encode())
        (table,) = read_tables(folder / name)
        return [row.cells for row in table.rows]

    return read


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        (
            "a.csv",
            "Yes, sir;Da, gospodine\nNo, sir;Ne, gospodine\n",
            [["Yes, sir", "Da, gospodine"], ["No, sir", "Ne, gospodine"]],
        ),
        ("a.csv", "sep=|\na,b|c\n", [["a,b", "c"]]),
        ("a.csv", 'a, "b, c"\n,\n\nd,e', [["a", "b, c"], ["d", "e"]]),
        ("a.csv", "a\tb\rc\td\r", [["a", "b"], ["c", "d"]]),
        ("a.tsv", '"Go," he said.\t"Idi", reče.\n', [['"Go," he said.', '"Idi", reče.']]),
        ("a.tsv", '"Go."\t"Idi."\nYes\tDa\n', [['"Go."', '"Idi."'], ["Yes", "Da"]]),
        ("a.tsv", '"Open\ta\nb\tclose"\n', [['"Open', "a"], ["b", 'close"']]),
        ("a.tsv", '"Say ""hi"""\tb\n', [['Say "hi"', "b"]]),
        ("a.tsv", 'a\t"two\nlines"\nc\td\n', [["a", "two\nlines"], ["c", "d"]]),
        ("a.csv", 'a,b\nc,"d;\n;e"\n', [["a", "b"], ["c", "d;\n;e"]]),
        ("a.tsv", '"Yes, sir"\tDa\n', [["Yes, sir", "Da"]]),
        ("a.tsv", '"a"\t"b"\n', [["a", "b"]]),
    ],
)
def test_separators_and_quotation_marks(cells, name, text, rows):
    assert cells(name, text) == rows


@given(
    st.lists(st.lists(st.text('ač,;" \n').map("x{}x".format), min_size=2, max_size=2), max_size=6),
    st.sampled_from(",;"),
)
def test_what_the_csv_module_writes_comes_back(cells, rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([["en", "hr"], *rows])
    assert cells("a.csv", written.getvalue())[1:] == rows


def test_an_open_quotation_mark_is_reported_where_it_opens(cells):
    with pytest.raises(FileError, match="line 2: a quotation mark"):
        cells("a.csv", 'a,b\n"c,d\ne,f\n')


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["a", 12], [], [None, "b_x000D_"]]:
        workbook.active.append(row)
    workbook.create_sheet("hidden").sheet_state = "hidden"
    workbook.save(tmp_path / "a.xlsx")
    (table,) = read_tables(tmp_path / "a.xlsx")
    assert table.rows == [(1, ["a", "12"]), (3, ["", "b\r"])]


def test_bad_workbooks(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_text("a,b")
    with pytest.raises(FileError, match="no XLSX file"):
        read_tables(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    with pytest.raises(FileError, match="200 times its size"):
        read_tables(path)
