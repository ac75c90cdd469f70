"""Quality against latency: the table and the page."""

from collections.abc import Mapping, Sequence

from dragoman.report.charts import ChartPoint, xy_chart
from dragoman.report.pages import render_page
from dragoman.report.tables import NumberCell, ReportCell, ReportTable

LatencyRow = tuple[str, str, Mapping[str, float]]  # a model's name, its wait, and its scores

_TITLES = {"bleu": "BLEU", "chrf++": "chrF++", "AL_CA": "AL-CA, ms", "ms_per_word": "ms a word"}
_COLUMNS = ("bleu", "chrf++", "AL", "LAAL", "AP", "DAL", "ATD", "AL_CA", "ms_per_word")


def latency_table(runs: Sequence[LatencyRow]) -> ReportTable:
    columns = [name for name in _COLUMNS if all(name in scores for _, _, scores in runs)]
    rows: list[list[ReportCell]] = [
        [model, wait, *(NumberCell(scores[name], 0 if name == "AL_CA" else 2) for name in columns)]
        for model, wait, scores in runs
    ]
    return ReportTable(
        "Quality and latency", ["Model", "Wait", *(_TITLES.get(name, name) for name in columns)], rows
    )


def latency_page(runs: Sequence[LatencyRow], sentences: int, rate: float) -> str:
    def points(x: str, y: str, unit: float = 1.0) -> dict[str, list[ChartPoint]]:
        found: dict[str, list[ChartPoint]] = {model: [] for model, _, _ in runs}
        for model, wait, scores in runs:
            found[model] += [ChartPoint(scores[x] / unit, scores[y], wait)] if x in scores else []
        return found

    charts = [
        xy_chart("BLEU", points("AL", "bleu"), "Average Lagging, in source words"),
        xy_chart("chrF++", points("LAAL", "chrf++"), "Length-adaptive Average Lagging, in source words"),
        xy_chart(
            "BLEU, with the time to compute", points("AL_CA", "bleu", 1000), "Average Lagging, in seconds"
        ),
    ]
    names = list(dict.fromkeys(model for model, _, _ in runs))
    return render_page(
        "latency.html", table=latency_table(runs), charts=charts, names=names, sentences=sentences, rate=rate
    )
