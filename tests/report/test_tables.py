import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from dragoman.report.charts import fit_axis
from dragoman.report.tables import NumberCell, ReportTable, format_csv, format_latex, format_markdown

TABLE = ReportTable(
    "50% done",
    ["System", "BLEU"],
    [
        ["=my_run|<b>\\input{x}", NumberCell(31.256, 2, (29.5, 33.0), is_best=True)],
        ["[b]", NumberCell(-0.001)],
    ],
)


def test_csv():
    assert format_csv(TABLE) == (
        "\ufeffSystem,BLEU,BLEU low,BLEU high\r\n'=my_run|<b>\\input{x},31.256,29.5,33.0\r\n[b],-0.001,,\r\n"
    )


def test_markdown():
    assert format_markdown(TABLE).split("\n")[3:6] == [
        "| :-- | --: |",
        r"| =my\_run\|\<b\>\\input{x} | **31.26** (29.50 to 33.00) |",
        r"| \[b\] | 0.00 |",
    ]


def test_latex():
    latex = format_latex(TABLE)
    assert r"\caption{50\% done}" in latex
    assert r"=my\_run\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{x\} & \textbf{31.26}" in latex
    assert "\\\\\n{[}b{]} & 0.00" in latex  # A bracket after a line's end would be read as a length.


@given(st.lists(st.text("=+-@a1,;\"'\t\r\n "), min_size=2, max_size=2))
def test_any_text_comes_back_from_csv_and_is_no_formula(cells):
    head, row = csv.reader(io.StringIO(format_csv(ReportTable("", ["a", "b"], [cells]))[1:], newline=""))
    assert head == ["a", "b"]
    for text, written in zip(cells, row, strict=True):
        assert written in (text, f"'{text}")
        assert not written.lstrip().startswith(tuple("=+-@"))


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=1))
def test_an_axis_spans_its_values_with_a_few_distinct_labels(values):
    axis = fit_axis(values)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8
