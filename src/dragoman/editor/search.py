"""Filtering the editor's rows, and replacing a text in them."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal

import msgspec

from dragoman.editor.rows import PIECE_KINDS, Row, RowState, without_tags
from dragoman.markup.grammar import find_placeholders

Text = Annotated[str, msgspec.Meta(max_length=1000)]


class RowFilter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which rows a person wants to see. An empty field lets all through."""

    state: RowState | Literal["", "unconfirmed"] = ""
    flag: str = ""  # This is a flag's code, or `any`.
    file: str = ""
    confidence: float | None = None  # Drafts below this are shown.
    text: Text = ""
    side: Literal["both", "source", "target"] = "both"
    match_case: bool = False

    @property
    def pattern(self) -> re.Pattern[str]:
        """Return the pattern that finds the text."""
        return re.compile(re.escape(self.text), 0 if self.match_case else re.IGNORECASE)

    def select(self, rows: list[Row]) -> list[Row]:
        """Return the rows that pass."""
        for test in self._tests():
            rows = list(filter(test, rows))
        return rows

    def _tests(self) -> Iterator[Callable[[Row], object]]:
        """Yield each test that a row must pass."""
        if self.file:
            yield lambda row: row.unit.file.label == self.file
        if self.state == "unconfirmed":
            yield lambda row: not row.sentence.is_confirmed
        elif self.state:
            yield lambda row: row.state == self.state
        if self.confidence is not None:
            yield self._is_doubtful
        if self.flag:
            yield lambda row: row.flag_codes if self.flag == "any" else self.flag in row.flag_codes
        if self.text:
            search = self.pattern.search
            yield lambda row: any(search(text) for text in self._searched_texts(row))

    def _is_doubtful(self, row: Row) -> bool:
        confidence = row.sentence.confidence
        return row.is_machine_work and confidence is not None and confidence < (self.confidence or 0)

    def _searched_texts(self, row: Row) -> Iterator[str]:
        if self.side != "target":
            yield without_tags(row.source)
        if self.side != "source":
            yield without_tags(row.sentence.target)


def replace_in_words(text: str, pattern: re.Pattern[str], replacement: str) -> str:
    """Replace a text wherever it is outside the tags and variables."""
    pieces = []
    end = 0
    for placeholder in find_placeholders(text):
        if placeholder.kind in PIECE_KINDS:
            pieces += [pattern.sub(lambda _: replacement, text[end : placeholder.start]), placeholder.text]
            end = placeholder.end
    return "".join([*pieces, pattern.sub(lambda _: replacement, text[end:])])
