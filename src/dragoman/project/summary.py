"""What a run did, and what a person should look at."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.document import SkippedText
from dragoman.project.merge import orphan_notice
from dragoman.project.plan import OutputPlan
from dragoman.project.segment import SegmentState

_FLAGS_SHOWN, _UNTRANSLATED_SHOWN, _LINES_SHOWN = 20, 50, 10


class FlaggedLine(NamedTuple):
    file: str
    line: int  # 0 for a whole file
    reason: str


@dataclass
class Summary:
    files: int = 0
    translated: int = 0
    from_memory: int = 0
    kept: int = 0  # which had a translation already
    flagged: list[FlaggedLine] = field(default_factory=list)
    untranslated: list[FlaggedLine] = field(default_factory=list)  # text and files that no engine was given
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # of files that were not written
    _notices: set[FlaggedLine] = field(
        default_factory=set, repr=False
    )  # the flags that concern people's work

    def add_file(self, path: Path, plan: OutputPlan) -> None:
        """Count the segments of the document at `path`, and list its flags, those of earlier runs too."""
        self.files += 1
        fresh = set(plan.fresh)
        for number, segment in enumerate(plan.record.segments):
            if segment.flags:
                self.flagged.append(FlaggedLine(str(path), segment.line, "; ".join(segment.flags)))
            if segment.notices:
                self._notices.add(self.flagged[-1])
            if segment.failed or not segment.target:
                continue
            if number not in fresh:
                self.kept += 1
            elif segment.status is SegmentState.FROM_MEMORY:
                self.from_memory += 1
            else:
                self.translated += 1
        for segment in plan.lost:
            reason = f"{orphan_notice(segment)}; it is in the copy that is kept"
            self.flagged.append(FlaggedLine(str(path), segment.line, reason))
            self._notices.add(self.flagged[-1])

    def add_skipped(self, path: Path, skipped: Iterable[SkippedText]) -> None:
        """List text that a reader will see, and that is in no segment."""
        self.untranslated += [FlaggedLine(str(path), line, reason) for line, reason in skipped]

    def as_json(self) -> dict[str, object]:
        """Give all of it, for programs."""
        lists = {"flagged": self.flagged, "untranslated": self.untranslated}
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public | {name: [flag._asdict() for flag in flags] for name, flags in lists.items()}

    def as_text(self, verb: str = "translated") -> str:
        """Give the counts and the first flags, for people."""
        counts = {
            verb: self.translated,
            "from memory": self.from_memory,
            "kept": self.kept,
            "flagged": len(self.flagged),
        }
        files = f" in {self.files:,} files" if self.files > 1 else ""
        totals = f"Segments{files}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}."
        in_order = sorted(self.flagged, key=lambda flag: flag not in self._notices)
        flags = [f"{file}:{line}: {reason}" for file, line, reason in in_order]
        lines = _first(flags, _FLAGS_SHOWN)
        if self.untranslated:
            lines += ["Left untranslated:", *_first(self._untranslated_lines(), _UNTRANSLATED_SHOWN, "  ")]
        return "\n".join([*lines, *self.notes, totals])

    def _untranslated_lines(self) -> list[str]:
        grouped: dict[tuple[str, str], list[int]] = {}
        for file, line, reason in self.untranslated:
            grouped.setdefault((file, reason), []).append(line)
        described = []
        for (file, reason), lines in grouped.items():
            numbers = [str(line) for line in dict.fromkeys(lines) if line]
            where = f":{','.join(numbers[:_LINES_SHOWN])}" if numbers else ""
            more = f" and {len(numbers) - _LINES_SHOWN:,} more" if len(numbers) > _LINES_SHOWN else ""
            described.append(f"{file}{where}{more}: {reason}")
        return described


def _first(lines: list[str], most: int, indent: str = "") -> list[str]:
    shown = lines[:most]
    if len(lines) > most:
        shown.append(f"... and {len(lines) - most:,} more; for a document, --json with -o lists them all.")
    return [indent + line for line in shown]
