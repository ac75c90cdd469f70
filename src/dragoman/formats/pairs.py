"""How a bilingual format gives its sentence pairs to a corpus, with their dates and context."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from dragoman.util.paths import StrPath

KEY_PROPERTY = "x-key"  # the TMX property that holds a pair's key
_TMX_DATE = re.compile(r"[0-9]{8}T[0-9]{6}Z")


class PairMetadata(NamedTuple):
    """What a bilingual file says about a pair besides its two texts."""

    date: str = ""  # as `sortable_date` gives it
    key: str = ""  # the file's name for the pair, such as a PO entry's msgctxt
    neighbours: tuple[str, str] | None = None  # the source texts before and after, if the file states them


class BilingualUnit(Protocol):
    """The unit of a bilingual file that a pair comes from."""

    def metadata(self, labels: tuple[str, str]) -> PairMetadata | None:
        """Return the date and context of the translation from the first language into the second."""

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return a <tu> of these two languages, with all else that the file says about them."""


class PairSink(Protocol):
    """Takes texts under the language labels that their file gives them, and keeps the two wanted ones."""

    source: str
    target: str
    tags: bool  # whether all inline codes are wanted, as numbered tags

    def add_unit(
        self,
        texts: Mapping[str, str],
        name: StrPath,
        finished: bool = True,
        origin: BilingualUnit | None = None,
    ) -> bool:
        """Take one unit's texts by their language labels, and tell whether both wanted ones are there."""

    def choose(self, labels: Iterable[str], name: StrPath) -> tuple[str, str] | None:
        """Return the labels that stand for the source and the target language, if both are there."""

    def other_language(self, label: str) -> str:
        """Return the language of an unlabelled text that translates a labelled one."""

    def note_language(self, label: str) -> None:
        """Record the language of a file that is left unread, for the message if no pairs are found."""

    def add_tmx_header(self, header: str) -> None:
        """Keep a TMX file's <header>, for writing the corpus as TMX again."""


class CorpusFile(NamedTuple):
    """A file that a format's `pair_reader` is asked to read, and where its pairs go."""

    path: Path
    sink: PairSink
    encoding: str | None
    is_named: bool  # The user named this very file, as opposed to its folder.


@lru_cache(1000)
def sortable_date(date: str) -> str:
    """Return an ISO 8601 date as TMX writes it, in UTC, or an empty string if it is no date."""
    if _TMX_DATE.fullmatch(date):
        return date
    try:
        moment = datetime.fromisoformat(date.strip())
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return ""
    return f"{moment.year:04}{moment:%m%dT%H%M%S}Z"
