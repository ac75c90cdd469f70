"""Grow-diag-final-and (Koehn et al. 2005), visiting links in the order that Moses does."""

from typing import NamedTuple

import numpy as np

from dragoman.alignment.links import LINK, UNLINKED
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged

# (target step, source step)
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


class _Grid(NamedTuple):
    linked: Array  # bool [target position, source position]
    source_linked: Array
    target_linked: Array


def symmetrise(forward: Ragged, reverse: Ragged) -> Ragged:
    """Join both directions into links, sorted by source position.

    `forward` has a source position (or UNLINKED) for each target word; `reverse` is the other way round.
    """
    sources, targets = int(reverse.lengths().max(initial=0)), int(forward.lengths().max(initial=0))
    grid = _Grid(np.zeros((targets, sources), bool), np.zeros(sources, bool), np.zeros(targets, bool))
    links = Ragged(np.empty(len(forward.values) + len(reverse.values), LINK), np.zeros_like(forward.offsets))
    _symmetrise(forward, reverse, grid, links)
    return Ragged(links.values[: links.offsets[-1]].copy(), links.offsets)


@kernel
def _symmetrise(forwards: Ragged, reverses: Ragged, grid: _Grid, links: Ragged) -> None:
    count = 0
    for pair in range(len(forwards.offsets) - 1):
        forward = forwards.values[forwards.offsets[pair] : forwards.offsets[pair + 1]]
        reverse = reverses.values[reverses.offsets[pair] : reverses.offsets[pair + 1]]
        for target, source in enumerate(forward):
            if source != UNLINKED and reverse[source] == target:
                _link(grid, target, as_int(source))
        while _grow(forward, reverse, grid):
            pass
        for target, source in enumerate(forward):
            if source != UNLINKED and not (grid.target_linked[target] or grid.source_linked[source]):
                _link(grid, target, as_int(source))
        for source, target in enumerate(reverse):
            if target != UNLINKED and not (grid.target_linked[target] or grid.source_linked[source]):
                _link(grid, as_int(target), source)
        for source in range(len(reverse)):
            for target in range(len(forward)):
                if grid.linked[target, source]:
                    links.values[count].source, links.values[count].target = source, target
                    grid.linked[target, source] = False
                    grid.source_linked[source] = grid.target_linked[target] = False
                    count += 1
        links.offsets[pair + 1] = count


@subkernel
def _link(grid: _Grid, target: int, source: int) -> None:
    grid.linked[target, source] = grid.source_linked[source] = grid.target_linked[target] = True


@subkernel
def _grow(forward: Array, reverse: Array, grid: _Grid) -> bool:
    grown = False
    for linked_target in range(len(forward)):
        for linked_source in range(len(reverse)):
            if not grid.linked[linked_target, linked_source]:
                continue
            for target_step, source_step in _NEIGHBOURS:
                target, source = linked_target + target_step, linked_source + source_step
                if not (0 <= target < len(forward) and 0 <= source < len(reverse)):
                    continue
                proposed = forward[target] == source or reverse[source] == target
                if proposed and not (grid.target_linked[target] and grid.source_linked[source]):
                    _link(grid, target, source)
                    grown = True
    return grown
