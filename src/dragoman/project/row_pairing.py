"""Finding the unit that each row of a returned file was made for, though the document may have changed."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from dragoman.formats.bilingual_export import (
    ExportedSegment,
    RepeatContext,
    ReturnedSegment,
    find_repeat_contexts,
)
from dragoman.text.lines import normalise

Pairs = list[tuple[ReturnedSegment, ExportedSegment]]


def pair_rows(rows: Sequence[ReturnedSegment], units: Sequence[ExportedSegment]) -> Pairs:
    """Pair by the source. Repetitions are told apart by their neighbours, and then by their numbers."""
    groups: defaultdict[str, tuple[list[ReturnedSegment], list[ExportedSegment]]] = defaultdict(
        lambda: ([], [])
    )
    for exported in units:
        _, group_units = groups[normalise(exported.unit.source)]
        group_units.append(exported)
    # PO and XLIFF state no neighbours, but they have all the units in order, unless some were translated.
    is_whole = not any(exported.unit.target for exported in units)
    for row, context in zip(rows, find_repeat_contexts([row.source for row in rows]), strict=True):
        group_rows, group_units = groups[normalise(row.source)]
        if row.is_in_order and is_whole and context.total != len(group_units):
            row = row._replace(repeat_context=context._replace(total=0))
        group_rows.append(row)
    pairs: Pairs = []
    for group_rows, group_units in groups.values():
        pairs += _pair_repetitions(group_rows, group_units)
    return pairs


def _pair_repetitions(rows: list[ReturnedSegment], units: list[ExportedSegment]) -> Pairs:
    """Pair the rows and units that have one source, by the strongest evidence first."""
    total = len(units)
    if len(rows) == total == 1 and rows[0].repeat_context.total <= 1:
        return [(rows[0], units[0])]
    pairs = _take_by_neighbours(rows, units)
    # Once a repetition has come or gone, the numbers of the others say nothing.
    rows = [row for row in rows if row.repeat_context.total in (0, total)]
    pairs += _take_pairs(
        rows,
        units,
        [(row.source, row.occurrence) for row in rows],
        [(exported.unit.source, exported.occurrence) for exported in units],
    )
    pairs += _take_pairs(rows, units, [row.occurrence for row in rows], [unit.occurrence for unit in units])
    if len(rows) == len(units):
        pairs += zip(rows, units, strict=True)
    return pairs


def _take_by_neighbours(rows: list[ReturnedSegment], units: list[ExportedSegment]) -> Pairs:
    """Pair by both neighbours and then by either, each time first with the repetition's number."""
    neighbour_keys: list[Callable[[RepeatContext], Hashable]] = [
        lambda context: (context.before, context.after),
        lambda context: context.before,
        lambda context: context.after,
    ]
    pairs: Pairs = []
    for neighbours in neighbour_keys:
        pairs += _take_pairs(
            rows,
            units,
            [(neighbours(row.repeat_context), row.occurrence) for row in rows],
            [(neighbours(unit.repeat_context), unit.occurrence) for unit in units],
        )
        pairs += _take_pairs(
            rows,
            units,
            [neighbours(row.repeat_context) for row in rows],
            [neighbours(unit.repeat_context) for unit in units],
        )
    return pairs


def _take_pairs(
    rows: list[ReturnedSegment],
    units: list[ExportedSegment],
    row_keys: Sequence[Hashable],
    unit_keys: Sequence[Hashable],
) -> Pairs:
    """Pair those with equal keys, in order, and remove them from their lists."""
    unpaired: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(unit_keys):
        unpaired[key].append(index)
    chosen = {}
    for index, key in enumerate(row_keys):
        if unpaired[key]:
            chosen[index] = unpaired[key].popleft()
    pairs = [(rows[row_index], units[unit_index]) for row_index, unit_index in chosen.items()]
    taken = set(chosen.values())
    rows[:] = [row for index, row in enumerate(rows) if index not in chosen]
    units[:] = [unit for index, unit in enumerate(units) if index not in taken]
    return pairs
