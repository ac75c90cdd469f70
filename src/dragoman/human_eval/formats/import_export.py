"""`review import` and `review export`: which format a file has."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from dragoman.errors import DragomanError, FileError
from dragoman.formats.tables import escape_formula, read_tables, write_xlsx
from dragoman.human_eval.campaign import Campaign, Category
from dragoman.human_eval.formats import ratings, translate5, wmt
from dragoman.report.tables import format_csv_rows
from dragoman.text.lines import normalise, read_lines
from dragoman.util.storage import atomic_path, write_bytes

log = logging.getLogger("dragoman")

_REFERENCE = re.compile(r"ref(erence)?([ ._-]?[a-d1-9])?", re.IGNORECASE)


def import_campaign(
    paths: Sequence[Path], roles: ratings.Roles, tagset: Sequence[Category], encoding: str | None
) -> Campaign:
    tables = [table for path in paths for table in read_tables(path, encoding) if table.rows]
    if len({path.resolve() for path in paths}) < len(paths):
        raise DragomanError("a file is named twice, and would count twice; name each once")
    if any(map(translate5.recognises, tables)) and not any(map(wmt.sheet_of, tables)):
        campaign = translate5.read(tables, tagset)
    else:
        errors = list(map(wmt.sheet_of, tables))
        sheets = errors if any(errors) else [ratings.sheet_of(table, roles) for table in tables]
        if not sheets or None in sheets:
            raise FileError(
                tables[sheets.index(None)].name if sheets else paths[0],
                "has no columns that can be imported; ratings need system, sentence and score, with a row "
                "for each, and --column ROLE=HEADING names others",
            )
        found = list(filter(None, sheets))
        campaign = wmt.read(found, tagset) if any(errors) else ratings.read(found, roles)
    if not campaign.judgements:
        raise FileError(paths[0], "has no judgements; check that it is the right file")
    campaign.design = msgspec.structs.replace(campaign.design, title=paths[0].stem)
    return campaign


def fill_item_field(campaign: Campaign, field: str, path: Path, encoding: str | None) -> None:
    """A source, a reference or a label for each sentence."""
    lines, items = list(map(normalise, read_lines(path, encoding))), campaign.items
    numbers = [int(item.key) if item.key.isdecimal() and len(item.key) < 10 else 0 for item in items]
    by_number = len(set(numbers)) == len(items) and min(numbers) > 0 and max(numbers) <= len(lines)
    if not by_number and len(lines) != len(items):
        raise FileError(path, f"has {len(lines):,} lines for {len(items):,} sentences; give one for each")
    for item, number in zip(items, numbers if by_number else range(1, len(items) + 1), strict=True):
        setattr(item, field, lines[number - 1])


def use_system_as_reference(campaign: Campaign, name: str | None) -> None:
    """From the system of this name or, where there is no reference, from one named like `ref`."""
    systems = campaign.design.systems
    if name is None and not any(item.reference for item in campaign.items):
        name = next(filter(_REFERENCE.fullmatch, sorted(systems)), None)
    elif name is not None and name not in systems:
        raise DragomanError(f"--ref takes a file, or one of the systems: {', '.join(systems)}")
    if name is not None:
        log.info(f"The system '{name}' is the reference for the metrics.")
        for item in campaign.items:
            item.reference = item.outputs.get(name, "")


def export_campaign(campaign: Campaign, out: Path, kind: str | None) -> None:
    """Write the judgements that count, in the format that `kind` or the name's ending asks for."""
    is_mqm, suffix = campaign.design.task == "mqm", out.suffix.lower()
    if (kind or "").lower() not in ("", *(("wmt", "translate5") if is_mqm else ())):
        raise DragomanError("--as takes wmt or translate5, for errors; leave it out for ratings and ranks")
    if (kind or "").lower() == "translate5":
        if out.exists():
            raise FileError(out, "exists; give a new folder, for each rater's file")
        with atomic_path(out) as draft:
            draft.mkdir()
            for number, (rater, rows) in enumerate(translate5.files(campaign), 1):
                name = re.sub(r"[^\w-]+", "-", rater)[:60]
                write_bytes(
                    draft / f"{name}{f'-{number}' * (draft / f'{name}.csv').exists()}.csv",
                    format_csv_rows(rows).encode(),
                )
    elif suffix in (".tsv", ".csv", ".xlsx"):
        _write_rows(
            wmt.rows(campaign) if is_mqm else ratings.rows(campaign),
            out,
            is_plain=is_mqm and suffix == ".tsv",
        )
    else:
        raise FileError(out, "cannot be written; end its name in .tsv, .csv or .xlsx")


def _write_rows(given: Iterable[Sequence[str | float]], out: Path, is_plain: bool) -> None:
    head, *rows = given
    if out.suffix.lower() == ".xlsx":
        with atomic_path(out) as draft:
            write_xlsx(draft, list(map(str, head)), rows, out, widths=())
    elif is_plain:  # WMT's tools know no quoting.
        lines = (
            "\t".join(escape_formula(re.sub(r"[\t\r\n]", " ", str(cell))) for cell in row)
            for row in (head, *rows)
        )
        write_bytes(out, "".join(f"{line}\n" for line in lines).encode())
    else:
        write_bytes(
            out, format_csv_rows([head, *rows], "\t" if out.suffix.lower() == ".tsv" else ",").encode()
        )
