"""`dragoman review`: judging translations with people."""

import logging
import sys
from collections.abc import Sized
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Encoding, Host, Json, MaybeSource, MaybeTarget, Port, Replace, Seed
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError
from dragoman.util.paths import check_html_suffix

if TYPE_CHECKING:
    from dragoman.human_eval.store import CampaignStore

app = typer.Typer(help="Have people rate, rank or annotate translations.", no_args_is_help=True)
log = logging.getLogger("dragoman")

_PORT = 8000
CampaignIn = Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="A file that `new` or `import` made.")]
CampaignOut = Annotated[Path, typer.Option("--out", "-o", metavar="C.db", help="The campaign to make.")]
Tagset = Annotated[
    str | None, typer.Option("--tagset", metavar="T", help="MQM: core, wmt, slavic, simple, or a file.")
]
Labels = Annotated[
    Path | None, typer.Option("--by", metavar="FILE", help="One label a line, such as a domain.")
]
Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The address at which raters reach the server.")
]


@app.command()
def new(
    outputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="[SRC] HYP", help="The source, unless --src names it, and each system's translations."
        ),
    ],
    out: CampaignOut,
    source_file: Annotated[Path | None, typer.Option("--src", metavar="SRC", help="The source.")] = None,
    reference: Annotated[Path | None, typer.Option("--ref", metavar="REF", help="For the metrics.")] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="T", help="rating (default), ranking or mqm.")
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(
            "--scale", metavar="S", help="1-5 (default), adequacy-fluency, 0-100, or 'Bad|Fair|Good'."
        ),
    ] = None,
    tagset: Tagset = None,
    raters: Annotated[
        str, typer.Option("--raters", metavar="N", help="How many, or names with commas.")
    ] = "1",
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="N", min=1, help="Draw N sentences.")
    ] = None,
    by: Labels = None,
    questions: Annotated[
        list[str] | None,
        typer.Option("--ask", metavar="Q", help="Such as 'Your level: basic|fluent'. May be repeated."),
    ] = None,
    names: Annotated[
        str | None, typer.Option("--names", metavar="A,B", help="Of the systems. Default: their files'.")
    ] = None,
    title: Annotated[
        str, typer.Option("--title", metavar="TEXT", help="Raters see it.")
    ] = "Translation review",
    instructions: Annotated[str, typer.Option("--instructions", metavar="TEXT", help="For raters.")] = "",
    shows_reference: Annotated[
        bool, typer.Option("--show-ref", help="Let raters see the reference.")
    ] = False,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    url: Url = None,
    seed: Seed = 1,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make a campaign, and print its links."""
    from dragoman.human_eval import creation, store
    from dragoman.metrics.evaluation_set import read_evaluation_set

    store.check_new(out)
    source_file, outputs = (source_file, outputs) if source_file else (outputs[0], outputs[1:])
    if not outputs:
        raise DragomanError("give the source, and at least one file of translations")
    material = read_evaluation_set(
        outputs, [reference] if reference else [], source_file, by, encoding, is_scored=False
    )
    material = creation.rename_systems(material, names) if names else material
    asked = creation.CampaignOptions(
        task, scale, tagset, questions or (), title, instructions, shows_reference, source, target
    )
    design = creation.new_design(asked, list(material.hypotheses), encoding)
    made = store.create_store(
        out, creation.new_campaign(design, material, creation.parse_raters(raters), sample, seed)
    )
    _print_links(made, url or f"http://127.0.0.1:{_PORT}", as_json)
    log.info(f"Sentences: {len(made.items):,}. The links work while this runs: dragoman review serve {out}")


def _print_links(store: "CampaignStore", url: str, as_json: bool) -> None:
    url, is_open = url.rstrip("/"), not store.design.imported
    raters = {one.name: f"{url}/rate/{one.token}" for one in store.read_progress() if is_open}
    organiser, volunteers = f"{url}/organise/{store.secrets.organiser}", f"{url}/join/{store.secrets.open}"
    if as_json:
        print_json({"organiser": organiser, "open": volunteers if is_open else None, "raters": raters})
    else:
        links = [("Organiser", organiser), *raters.items(), *[("Volunteers", volunteers)] * is_open]
        width = max(len(name) for name, _ in links)
        print("\n".join(f"{name:<{width}}  {link}" for name, link in links))
    sys.stdout.flush()


@app.command()
def serve(
    campaign: CampaignIn, host: Host = "127.0.0.1", port: Port = _PORT, url: Url = None, as_json: Json = False
) -> None:
    """Serve a campaign to its raters and its organiser, and print their links."""
    from dragoman.human_eval.app import create_review_app
    from dragoman.human_eval.store import CampaignStore
    from dragoman.util import web

    store, listener = CampaignStore(campaign), web.listen(host, port)
    _print_links(store, url or web.listener_url(listener), as_json)
    if web.is_loopback(listener) and not url:
        log.info("Only this machine can open them; add --host 0.0.0.0 for its network. Ctrl-C stops it.")
    web.run(create_review_app(store), listener)


@app.command()
def report(
    campaign: CampaignIn,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", "--report", metavar="F.html", help="Write the page.")
    ] = None,
    metrics: Annotated[
        str, typer.Option("--metrics", metavar="M,M", help="To correlate, as in `score`.")
    ] = "bleu,chrf++",
    branches: Annotated[
        list[str] | None,
        typer.Option(
            "--branch",
            metavar="NAME",
            help="A category to plot, and to correlate by system. May be repeated.",
        ),
    ] = None,
    all_sentences: Annotated[
        bool, typer.Option("--all-sentences", help="In agreement, even those whose texts differed.")
    ] = False,
    force: Replace = False,
    as_json: Json = False,
) -> None:
    """Give scores, significance, errors, agreement and correlations."""
    from dragoman.human_eval.results import tables
    from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
    from dragoman.human_eval.results.page import review_page
    from dragoman.human_eval.results.verdict import describe_campaign_outcome, unfinished_note
    from dragoman.human_eval.store import CampaignStore
    from dragoman.metrics.registry import parse_metric_names
    from dragoman.report.tables import format_text
    from dragoman.util.outputs import OutputGuard
    from dragoman.util.storage import write_html

    check_html_suffix(out)
    outputs = OutputGuard("review report", [out], [campaign], force)
    found = analyse_campaign(
        CampaignStore(campaign).read_campaign(),
        AnalysisOptions(parse_metric_names(metrics), branches or (), all_sentences),
    )
    if out:
        with outputs.transaction():
            write_html(out, review_page(found))
    if as_json:
        print_json(found.figures)
        return
    shown = [tables.systems_table(found.figures, measure) for measure in found.table.measures]
    for table in (*shown, *tables.agreement_tables(found.figures)[:1]):
        print(f"{table.title}\n{format_text(table)}")
    print(describe_campaign_outcome(found.figures, found.table.measures[0]))
    if note := unfinished_note(found.figures["task"], found.figures["unfinished"]):
        print(note)


@app.command("import")
def import_judgements(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            help="WMT's MQM TSV, translate5's CSV (one for each annotator), or a table of ratings.",
        ),
    ],
    out: CampaignOut,
    source_file: Annotated[
        Path | None, typer.Option("--src", metavar="SRC", help="If the files lack it.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option("--ref", metavar="REF", help="A file, or one of the systems.")
    ] = None,
    by: Labels = None,
    tagset: Tagset = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="ROLE=HEADING", help="Such as score=Ocjena. May be repeated."),
    ] = None,
    target: MaybeTarget = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make a campaign from judgements that were collected elsewhere."""
    import msgspec

    from dragoman.human_eval import store
    from dragoman.human_eval.formats import import_export, ratings
    from dragoman.human_eval.results.judgement_table import JudgementTable
    from dragoman.human_eval.tagsets import load_tagset
    from dragoman.text.languages import parse_language

    store.check_new(out)
    categories = load_tagset(tagset, encoding) if tagset else []
    campaign = import_export.import_campaign(files, ratings.parse_roles(columns or ()), categories, encoding)
    if target:
        campaign.design = msgspec.structs.replace(campaign.design, target=parse_language(target))
    reference_file = Path(reference) if reference and Path(reference).is_file() else None
    for field, path in (("source", source_file), ("reference", reference_file), ("label", by)):
        if path:
            import_export.fill_item_field(campaign, field, path, encoding)
    import_export.use_system_as_reference(campaign, None if reference_file else reference)
    store.create_store(out, campaign)
    values = JudgementTable(campaign, campaign.ordered_judgements())
    if differing := [campaign.items[at].key for at in values.item_numbers[values.items_with_different_texts]]:
        log.warning(f"Agreement leaves out the sentences whose texts differ: {', '.join(differing)}.")
    counts: dict[str, Sized] = {
        "sentences": campaign.items,
        "systems": campaign.design.systems,
        "raters": campaign.raters,
        "judgements": campaign.judgements,
    }
    if as_json:
        print_json({name: len(some) for name, some in counts.items()} | {"different_texts": differing})
    else:
        print("\n".join(f"{len(some):>9,}  {name}" for name, some in counts.items()))


@app.command()
def export(
    campaign: CampaignIn,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="A .tsv, .csv or .xlsx file.")],
    kind: Annotated[
        str | None,
        typer.Option("--as", metavar="FORMAT", help="For errors: wmt (default), or translate5 for a folder."),
    ] = None,
    force: Replace = False,
) -> None:
    """Write every judgement, with the names of its rater and its system."""
    from dragoman.human_eval.formats.import_export import export_campaign
    from dragoman.human_eval.results.verdict import unfinished_note
    from dragoman.human_eval.store import CampaignStore
    from dragoman.util.outputs import OutputGuard

    outputs = OutputGuard("review export", [out], [campaign], force, is_data=True)
    stored = CampaignStore(campaign).read_campaign()
    with outputs.transaction():
        export_campaign(stored, out, kind)
    if note := unfinished_note(stored.design.task, len(stored.unfinished)):
        log.warning(note)
    print(f"Wrote {out}")
