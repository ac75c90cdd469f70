"""Results, on standard output, and what a run did, on standard error."""

import json
import logging
from typing import TYPE_CHECKING

from dragoman.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.project.summary import Summary

log = logging.getLogger("dragoman")


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False))


def print_summary(summary: "Summary", as_json: bool, verb: str = "translated") -> None:
    if as_json:
        print_json(summary.as_json())
    else:
        log.info(summary.as_text(verb))
    for error in summary.errors:
        log.error(error)
    if summary.errors:
        raise DragomanError(f"{len(summary.errors):,} of the files could not be translated; mend those above")
