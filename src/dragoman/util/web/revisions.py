"""Telling a page's new change from one that comes twice, late, or on top of another page's.

The page's side of this is `static/outbox.js`.
"""

from typing import Annotated, NamedTuple

import msgspec


class ChangeOrigin(NamedTuple):
    """Identifies a change, so that duplicates and conflicts can be detected."""

    device: str  # The random ID of the page that made the change.
    sequence: int  # It grows with each change that the page makes.
    base: int  # The revision that the change is based on.


class ConflictError(Exception):
    """The change is based on an old revision, and would overwrite another page's."""


class LastChange(NamedTuple):
    """The change that was stored last for one record."""

    revision: int = 0
    device: str | None = None
    sequence: int = 0

    def accepts(self, origin: ChangeOrigin, is_same: bool) -> bool:
        """Tell whether to apply a change. Duplicate and late ones are ignored, and conflicts raise."""
        if self.device == origin.device:
            return origin.sequence > self.sequence
        if self.device is None or origin.base == self.revision:
            return True
        if is_same:
            return False
        raise ConflictError


class Change(msgspec.Struct, forbid_unknown_fields=True):
    """The fields that the outbox adds to each change."""

    device: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    sequence: Annotated[int, msgspec.Meta(ge=0, le=2**53)]
    base: int

    @property
    def origin(self) -> ChangeOrigin:
        """Return what identifies the change."""
        return ChangeOrigin(self.device, self.sequence, self.base)
