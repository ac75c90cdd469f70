"""What a run did, and what a person should look at."""

from dataclasses import dataclass, field
from typing import NamedTuple

_FLAGS_SHOWN = 20


class Flag(NamedTuple):
    file: str
    line: int
    reason: str


@dataclass
class Summary:
    files: int = 0
    translated: int = 0
    from_memory: int = 0
    kept: int = 0  # which had a translation already
    flagged: list[Flag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # of files that were not written

    def add(self, other: "Summary") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def as_json(self) -> dict[str, object]:
        return vars(self) | {"flagged": [flag._asdict() for flag in self.flagged]}

    def as_text(self, verb: str = "translated") -> str:
        counts = {
            verb: self.translated,
            "from memory": self.from_memory,
            "kept": self.kept,
            "flagged": len(self.flagged),
        }
        files = f" in {self.files:,} files" if self.files > 1 else ""
        lines = [f"{file}:{line}: {reason}" for file, line, reason in self.flagged[:_FLAGS_SHOWN]]
        if (more := len(self.flagged) - _FLAGS_SHOWN) > 0:
            lines.append(f"... and {more:,} more; for a document, --json with -o lists them all.")
        totals = f"Segments{files}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}."
        return "\n".join([*lines, *self.notes, totals])
