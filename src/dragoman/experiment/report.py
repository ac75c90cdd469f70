"""A study's report and its tables."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from dragoman.experiment.results import Figures, StudyResults
from dragoman.experiment.steps import StepTask
from dragoman.metrics.comparison import Comparison
from dragoman.report.charts import ChartPoint, XyChart, xy_chart
from dragoman.report.comparison import comparison_page
from dragoman.report.latency import latency_table
from dragoman.report.pages import render_page
from dragoman.report.score_tables import score_tables
from dragoman.report.tables import TABLE_FORMATS, NumberCell, ReportCell, ReportTable, format_text
from dragoman.text.languages import language_name
from dragoman.training.report import learning_charts
from dragoman.util.storage import write_bytes, write_json

SUMMARY = "summary.txt"
_MOST_TO_BROWSE = 30  # systems


def write_results(task: StepTask) -> None:
    scored, folder = StudyResults(task), Path(task.folder)
    figures, comparisons = scored.figures, scored.comparisons
    metrics = next(iter(comparisons.values())).metrics
    grids = {
        name: _grid(figures, name, metric.title, metric.decimals, metric.higher_is_better)
        for name, metric in metrics.items()
    }
    names = {test: _file_name(f"{number}-{test}") for number, test in enumerate(comparisons, 1)}
    tests = {
        test: dict(_test_tables(test, figures["tests"][test], comparison))
        for test, comparison in comparisons.items()
    }
    costs = _costs(figures)
    tables = {f"grid-{name}": table for name, table in grids.items()} | (
        {"training": costs} if costs.rows else {}
    )
    tables |= {f"{names[test]}-{kind}": table for test, own in tests.items() for kind, table in own.items()}
    files = {
        f"tables/{name}{suffix}": TABLE_FORMATS[suffix].write(table)
        for name, table in tables.items()
        for suffix in (".csv", ".tex")
    }
    for test, comparison in comparisons.items():
        for number, (name, lines) in enumerate(comparison.material.hypotheses.items(), 1):
            files[f"{names[test]}/{number}-{_file_name(name)}.txt"] = "".join(f"{line}\n" for line in lines)
        for name, lines in {
            "source": comparison.material.source or (),
            **comparison.material.references,
        }.items():
            files[f"{names[test]}/{name}.txt"] = "".join(f"{line}\n" for line in lines)
        if len(comparison.systems) <= _MOST_TO_BROWSE:
            files[f"{names[test]}/sentences.html"] = comparison_page(comparison)
    shown = list(grids.values()) if len(tests) > 1 else [_side_by_side(next(iter(tests)), grids.values())]
    files[SUMMARY] = "\n".join(f"{table.title}\n{format_text(table)}" for table in shown)
    first_seeds = {model["name"]: model for model in reversed(figures["models"])}
    files["report.html"] = render_page(
        "study.html",
        figures=figures,
        languages=" to ".join(language_name(figures[side]) for side in ("source", "target")),
        grids=shown,
        tests=tests,
        links={
            test: f"{name}/sentences.html"
            for test, name in names.items()
            if f"{name}/sentences.html" in files
        },
        lags={
            test: _lag_chart(own, *next((name, one.title) for name, one in metrics.items()))
            for test, own in figures["tests"].items()
        },
        costs=costs,
        learning={
            name: charts
            for name, model in reversed(first_seeds.items())
            if (charts := learning_charts(model["curves"]))
        },
    )
    for name, text in files.items():
        write_bytes(folder / name, text.encode())
    write_json(folder / "results.json", figures)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w+]+", "-", name.replace(",0", "0"))[:100].strip("-")


def _grid(figures: Figures, metric: str, title: str, decimals: int, higher_is_better: bool) -> ReportTable:
    scores = [
        {one["name"]: one["scores"][metric] for one in test["systems"]} for test in figures["tests"].values()
    ]
    bests = [(max if higher_is_better else min)(own.values()) for own in scores]
    rows: list[list[ReportCell]] = [
        [
            name,
            *(
                NumberCell(own[name], decimals, is_best=own[name] == best) if name in own else None
                for own, best in zip(scores, bests, strict=True)
            ),
        ]
        for name in dict.fromkeys(name for own in scores for name in own)
    ]
    return ReportTable(
        title + ", lower is better" * (not higher_is_better), ["System", *figures["tests"]], rows
    )


def _side_by_side(test: str, grids: Collection[ReportTable]) -> ReportTable:
    rows = zip(*(grid.rows for grid in grids), strict=True)
    head = ["System", *(grid.title for grid in grids)]
    return ReportTable(test, head, [[cells[0][0], *(score for _, score in cells)] for cells in rows])


def _test_tables(test: str, figures: Figures, comparison: Comparison) -> Iterator[tuple[str, ReportTable]]:
    systems, (main, metric) = figures["systems"], next(iter(comparison.metrics.items()))
    best = (max if metric.higher_is_better else min)(
        comparison.systems, key=lambda one: one.scores[main]
    ).name
    p = {
        one.first if one.second == best else one.second: one.p
        for one in comparison.differences
        if one.metric == main and best in one[1:3]
    }
    has_seeds = any(one["spread"] for one in systems)
    head = ["System", *(one.title for one in comparison.metrics.values()), "p, against the best"]
    rows: list[list[ReportCell]] = [
        [
            one["name"],
            *(
                NumberCell(one["seeds"][0]["scores"][name], kind.decimals, one["intervals"][name])
                for name, kind in comparison.metrics.items()
            ),
            NumberCell(p[one["name"]], 3) if one["name"] in p else None,
            NumberCell(one["seconds"], 1),
            one["megabytes"] and NumberCell(one["megabytes"], 0),
        ]
        for one in systems
    ]
    yield (
        "scores",
        ReportTable(
            f"{test}: scores with 95% intervals{', of the first seed' * has_seeds}",
            [*head, "Seconds", "Peak MB"],
            rows,
        ),
    )
    if has_seeds:
        head = [f"{one.title}{part}" for one in comparison.metrics.values() for part in (", mean", ", SD")]
        rows = [
            [
                one["name"],
                NumberCell(len(one["seeds"]), 0),
                *(
                    NumberCell(one[key][name], kind.decimals)
                    for name, kind in comparison.metrics.items()
                    for key in ("scores", "spread")
                ),
            ]
            for one in systems
            if one["spread"]
        ]
        yield "seeds", ReportTable(f"{test}: over the seeds", ["System", "Seeds", *head], rows)
    if streamed := [
        (one["model"], one["wait"], one["scores"] | one["latency"]) for one in systems if one["latency"]
    ]:
        yield "latency", latency_table(streamed)._replace(title=f"{test}: quality and latency")
    if differences := score_tables(comparison).get("differences"):
        yield "differences", differences


def _lag_chart(test: Figures, metric: str, title: str) -> XyChart | None:
    """Models for one wait each make one curve."""
    points: dict[str, list[ChartPoint]] = {}
    for one in test["systems"]:
        if one["latency"]:
            name = re.sub(r"(?<=\()wait \d+, |, wait \d+| \(wait \d+\)", "", one["model"])
            points.setdefault(name, []).append(
                ChartPoint(one["latency"]["AL"], one["scores"][metric], one["wait"])
            )
    return xy_chart(title, points, "Average Lagging, in source words") if points else None


def _costs(figures: Figures) -> ReportTable:
    def figure(model: Mapping[str, float | None], key: str) -> ReportCell:
        return None if (value := model[key]) is None else NumberCell(value, 0)

    keys = ("seed", "pairs", "seconds", "cpu_seconds", "megabytes", "model_megabytes")
    rows = [
        [model["name"], model["engine"], *(figure(model, key) for key in keys), model["fingerprint"][:12]]
        for model in figures["models"]
    ]
    return ReportTable(
        "Training",
        ["Model", "Engine", "Seed", "Pairs", "Seconds", "CPU seconds", "Peak MB", "Size, MB", "Data"],
        rows,
    )
