"""Finding the unit that each row of a returned file was made for, though the document may have changed."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from dragoman.formats.handover import Handed, Returned, Setting, settings_of
from dragoman.text.lines import normalise

Pairs = list[tuple[Returned, Handed]]


def pair_rows(rows: Sequence[Returned], units: Sequence[Handed]) -> Pairs:
    """Pair by the source. Repetitions are told apart by their neighbours, and then by their numbers."""
    groups: defaultdict[str, tuple[list[Returned], list[Handed]]] = defaultdict(lambda: ([], []))
    for unit in units:
        groups[normalise(unit.unit.source)][1].append(unit)
    # PO and XLIFF state no neighbours, but they have all the units in order, unless some were translated.
    is_whole = not any(unit.unit.target for unit in units)
    for row, seen in zip(rows, settings_of([row.source for row in rows]), strict=True):
        own_rows, own_units = groups[normalise(row.source)]
        has_changed = row.is_in_order and is_whole and seen.total != len(own_units)
        own_rows.append(row._replace(setting=seen._replace(total=0)) if has_changed else row)
    return [pair for group in groups.values() for pair in _paired(*group)]


def _paired(rows: list[Returned], units: list[Handed]) -> Pairs:
    total = len(units)
    if len(rows) == total == 1 and rows[0].setting.total <= 1:
        return [(rows[0], units[0])]
    pairs: Pairs = []
    sides: list[Callable[[Setting], Hashable]] = [
        lambda setting: (setting.before, setting.after),
        lambda setting: setting.before,
        lambda setting: setting.after,
    ]
    for side in sides:
        for with_number in (True, False):
            pairs += _take(
                rows,
                units,
                [(side(row.setting), with_number and row.occurrence) for row in rows],
                [(side(unit.setting), with_number and unit.occurrence) for unit in units],
            )
    # Once a repetition has come or gone, the numbers of the others say nothing.
    rows = [row for row in rows if row.setting.total in (0, total)]
    pairs += _take(
        rows,
        units,
        [(row.source, row.occurrence) for row in rows],
        [(unit.unit.source, unit.occurrence) for unit in units],
    )
    pairs += _take(rows, units, [row.occurrence for row in rows], [unit.occurrence for unit in units])
    return [*pairs, *zip(rows, units, strict=True)] if len(rows) == len(units) else pairs


def _take(
    rows: list[Returned], units: list[Handed], row_keys: Sequence[Hashable], unit_keys: Sequence[Hashable]
) -> Pairs:
    """Pair those with equal keys, in order, and remove them from their lists."""
    free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for at, key in enumerate(unit_keys):
        free[key].append(at)
    chosen = {at: free[key].popleft() for at, key in enumerate(row_keys) if free[key]}
    pairs, taken = [(rows[row], units[unit]) for row, unit in chosen.items()], set(chosen.values())
    rows[:] = [row for at, row in enumerate(rows) if at not in chosen]
    units[:] = [unit for at, unit in enumerate(units) if at not in taken]
    return pairs
