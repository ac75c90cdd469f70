"""A campaign's figures as tables and in words."""

from collections.abc import Sequence

from dragoman.human_eval.campaign import MQM, RANK
from dragoman.human_eval.results.judgement_table import HumanMeasure
from dragoman.human_eval.results.significance import Figures
from dragoman.metrics.registry import METRICS
from dragoman.report.tables import NumberCell, ReportCell, ReportTable

_SUMMARY = ["Answers", "Mean", "SD", "Median", "Modes"]
_MOST_MODES = 4


def title_of(name: str) -> str:
    if name in METRICS:
        return METRICS[name].title
    return {MQM: "MQM penalty", RANK: "Rank"}.get(name, name[:1].upper() + name[1:])


def figure(value: float | None, decimals: int = 2) -> ReportCell:
    return None if value is None else NumberCell(value, decimals)


def _summary(system: Figures, measure: HumanMeasure) -> list[ReportCell]:
    found = system["summary"][measure.name]
    modes = [f"{mode:g}" for mode in found.get("modes", ())]
    shown = ", ".join([*modes[:_MOST_MODES], *["…"] * (len(modes) > _MOST_MODES)])
    return [
        NumberCell(found["n"], 0),
        figure(system.get(measure.name, found.get("mean"))),
        figure(found.get("sd")),
        figure(found.get("median"), 1),
        shown,
    ]


def systems_table(figures: Figures, measure: HumanMeasure) -> ReportTable:
    is_mqm = measure.name == MQM
    metrics = list(dict.fromkeys(name for one in figures["systems"] for name in one["metrics"]))
    rows: list[list[ReportCell]] = []
    for one in figures["systems"]:
        count, _, *rest = _summary(one, measure)
        score, interval = one[measure.name], one["intervals"][measure.name]
        errors = [NumberCell(one["errors"], 0), NumberCell(one["errors_per_1000_words"], 1)] if is_mqm else []
        main = None if score is None else NumberCell(score, 2, interval and tuple(interval))
        rows.append(
            [
                one["name"],
                main,
                count,
                *rest,
                *errors,
                *(figure(one["metrics"].get(name)) for name in metrics),
            ]
        )
    head = [
        "System",
        title_of(measure.name),
        _SUMMARY[0],
        *_SUMMARY[2:],
        *["Errors", "Per 1,000 words"] * is_mqm,
    ]
    return ReportTable(
        f"{title_of(measure.name)}, with 95% intervals", [*head, *map(title_of, metrics)], rows
    )


def differences_table(figures: Figures) -> ReportTable:
    rows: list[list[ReportCell]] = [
        [
            one["first"],
            one["second"],
            title_of(one["measure"]),
            figure(one["difference"]),
            figure(one["p"], 4),
            figure(one["p_raters"], 4),
        ]
        for one in figures["differences"]
    ]
    return ReportTable(
        "Differences", ["First", "Second", "In", "First less second", "p, sentences", "p, raters"], rows
    )


def errors_table(
    figures: Figures, names: Sequence[str], categories: Sequence[tuple[str, ...]], key: str
) -> ReportTable:
    by_name = {one["name"]: one["categories"] for one in figures["systems"]}
    rows: list[list[ReportCell]] = [
        [
            " › ".join(category),
            *(NumberCell(by_name[name].get(path, {}).get(key, 0), int(key != "branch")) for name in names),
        ]
        for category in categories
        if (path := "/".join(category)) and any(path in own for own in by_name.values())
    ]
    return ReportTable(
        "Errors, with those of the categories below" if key == "branch" else "Errors per 1,000 words",
        ["Category", *names],
        rows,
    )


def breakdown(
    title: str,
    head: Sequence[str],
    parts: Sequence[tuple[Sequence[ReportCell], Figures]],
    measure: HumanMeasure,
) -> ReportTable:
    rows = [
        [
            *cells,
            one["name"],
            *_summary(one, measure),
            *([NumberCell(one["errors"], 0)] if "errors" in one else []),
        ]
        for cells, part in parts
        for one in part["systems"]
    ]
    return ReportTable(
        f"{title_of(measure.name)} {title}",
        [*head, "System", *_SUMMARY, *["Errors"] * (measure.name == MQM)],
        rows,
    )


def answers_table(question: str, groups: Sequence[Figures]) -> ReportTable:
    """List the answers to a background question, the commonest first."""
    ordered = sorted(groups, key=lambda group: (-group["raters"], group["answer"].casefold()))
    return ReportTable(
        question,
        ["Answer", "Raters"],
        [[group["answer"], NumberCell(group["raters"], 0)] for group in ordered],
    )


def agreement_tables(figures: Figures) -> list[ReportTable]:
    if not (found := figures["agreement"]):
        return []
    rows: list[list[ReportCell]] = [
        [title_of(name), figure(one["kappa"]), figure(one["alpha"])]
        for name, one in found["measures"].items()
    ]
    if any_error := found.get("categories", {}).get(""):
        rows.append(["Whether it has an error", figure(any_error["branch"]), figure(any_error["alpha"])])
    title = f"Agreement of {found['raters']:,} raters on {found['translations']:,} translations"
    tables = [ReportTable(title, ["On", "Cohen's kappa", "Krippendorff's alpha"], rows)]
    if categories := found.get("categories"):
        rows = [
            [name or "Any error", *(figure(one[key]) for key in ("branch", "label", "pooled", "alpha"))]
            for name, one in categories.items()
        ]
        head = ["Category", "Kappa, branch", "Kappa, label", "Kappa, pooled", "Alpha, branch"]
        tables.append(ReportTable("Agreement on whether a translation has an error", head, rows))
    return tables


def correlations_table(title: str, found: Sequence[Figures]) -> ReportTable:
    rows: list[list[ReportCell]] = [
        [
            title_of(one["metric"]),
            title_of(one["against"]),
            "Whole systems" if one["level"] == "system" else one["system"] or "All sentences",
            NumberCell(one["n"], 0),
            *(NumberCell(one[name], 3) for name in ("pearson", "spearman", "kendall")),
            NumberCell(one["p"]["pearson"], 4),
        ]
        for one in found
    ]
    return ReportTable(
        title, ["Metric", "Against", "Over", "n", "Pearson", "Spearman", "Kendall", "p, Pearson"], rows
    )
