"""The rows of a corpus that is being written."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

Row = Sequence[str]  # a source, a target, and a value for each further column


class Layout(NamedTuple):
    source: str
    target: str
    further: Sequence[str] = ()  # the names of further columns

    def named(self, row: Row) -> Iterator[tuple[str, str]]:
        """Pair the name of each further column with its value in a row."""
        return zip(self.further, row[2:], strict=True)
