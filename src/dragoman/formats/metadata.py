"""What a bilingual file says about a pair besides its two texts."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

KEY_PROPERTY = "x-key"  # in TMX
_TMX_DATE = re.compile(r"[0-9]{8}T[0-9]{6}Z")


class Metadata(NamedTuple):
    date: str = ""  # as `sortable_date` gives it
    key: str = ""
    neighbours: tuple[str, str] | None = None  # the source texts before and after, if the file states them


@lru_cache(1000)
def sortable_date(written: str) -> str:
    """Return an ISO 8601 date as TMX writes it, in UTC, or an empty string if it is no date."""
    if _TMX_DATE.fullmatch(written):
        return written
    try:
        moment = datetime.fromisoformat(written.strip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return ""
    return f"{moment.year:04}{moment:%m%dT%H%M%S}Z"
