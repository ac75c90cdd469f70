"""The `report.html` of a newly trained model."""

import csv
from collections.abc import Sequence
from pathlib import Path

from dragoman.engines.job import CURVES_FILE
from dragoman.models.folder import DataSummary
from dragoman.report.charts import Chart, Series, line_chart
from dragoman.report.comparison import comparison_context
from dragoman.report.pages import render_page
from dragoman.report.tables import NumberCell, ReportCell, ReportTable
from dragoman.text.languages import language_name
from dragoman.training.advice import Curves, measure_word_coverage, write_advice
from dragoman.training.candidate import Candidate
from dragoman.training.evaluation import HeldOutResult

_EXAMPLES = 50
# Each chart's title, and its lines by their columns in the curves.
_CHARTS = {
    "Tokens predicted correctly, per cent": {"train_accuracy": "Training", "dev_accuracy": "Dev"},
    "Perplexity, lower is better": {"train_perplexity": "Training", "dev_perplexity": "Dev"},
    "BLEU on the tokenised dev pairs": {"dev_bleu": "Dev"},
}
_STEEP = 6  # Early perplexities of more than this many times the last would flatten the rest of the chart.


def render_training_report(model: Candidate, pairs: Sequence[tuple[str, str]]) -> str:
    info, curves = model.info, read_curves(model.files)
    assert info.data and info.source and info.target
    main = next(
        (one for one in model.results if one.evaluation.role == "test"), next(iter(model.results), None)
    )
    parts = {}
    if main:
        segments = main.comparison.segments
        parts = comparison_context(main.comparison, range(0, segments, -(-segments // _EXAMPLES)))
    coverage = measure_word_coverage(pairs, main.comparison.material.source or [] if main else [])
    return render_page(
        "model.html",
        info=info,
        languages=f"{language_name(info.source)} to {language_name(info.target)}",
        main=main and main.evaluation,
        shares=_shares(info.data),
        curves=learning_charts(curves),
        score_table=_score_table(model.results),
        advice=write_advice(info, curves, coverage, main and main.comparison),
        **parts,
    )


def read_curves(files: Path) -> Curves:
    if not (path := files / CURVES_FILE).exists():
        return {}
    with path.open(encoding="utf-8") as file:
        columns = zip(*csv.reader(file), strict=True)
        return {name: list(map(float, values)) for name, *values in columns if all(values)}


def learning_charts(curves: Curves) -> list[Chart]:
    charts = []
    time, time_title = ("step", "Steps") if "step" in curves else ("round", "Rounds of tuning done")
    for title, columns in _CHARTS.items():
        lines = {name: curves[column] for column, name in columns.items() if column in curves}
        if not lines or len(curves[time]) < 2:
            continue
        highest = list(map(max, zip(*lines.values(), strict=True)))
        first = min(
            len(highest) - 2, next(at for at, top in enumerate(highest) if top <= _STEEP * highest[-1])
        )
        series = [Series(name, values[first:]) for name, values in lines.items()]
        charts.append(line_chart(title, curves[time][first:], series, time_title))
    return charts


def _shares(data: DataSummary) -> list[tuple[str, int, str]]:
    rows = [("Trained on", data.trained_on, "kept"), ("Set aside to tune and test", data.set_aside, "aside")]
    rows += [(f"Dropped: {reason}", count, "dropped") for reason, count in data.dropped.items()]
    rows.append(("No time for", data.unused, "dropped"))
    return [row for row in rows if row[1]]


def _score_table(tested: Sequence[HeldOutResult]) -> ReportTable:
    rows: list[list[ReportCell]] = []
    for evaluation, comparison in tested:
        intervals = comparison.systems[0].intervals
        figures = (
            NumberCell(score, interval=intervals[metric]) for metric, score in evaluation.scores.items()
        )
        name = f"{evaluation.role.title()}: {Path(evaluation.name).name}"
        rows.append([name, NumberCell(evaluation.segments, 0), *figures])
    titles = [metric.title for one in tested[:1] for metric in one.comparison.metrics.values()]
    return ReportTable("Scores, with 95% intervals", ["Set", "Pairs", *titles], rows)
