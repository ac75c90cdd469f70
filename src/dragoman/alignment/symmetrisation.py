"""The two directions of a word alignment are joined by grow-diag-final-and (Koehn et al. 2005).

The result depends on the order in which links are visited, and that order is Moses's.
"""

from typing import NamedTuple

import numpy as np

from dragoman.alignment.links import LINK, UNLINKED
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array, Ragged

# Each neighbour is (target step, source step).
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


class _AlignmentMatrix(NamedTuple):
    linked: Array  # bool [target position, source position]
    source_linked: Array  # bool [source position]
    target_linked: Array  # bool [target position]


def symmetrise(forward: Ragged, reverse: Ragged) -> Ragged:
    """Join both directions into rows of LINK records, sorted by source position.

    `forward` has a source position (or UNLINKED) for each target word; `reverse` is the other way round.
    """
    max_source_length = int(reverse.lengths().max(initial=0))
    max_target_length = int(forward.lengths().max(initial=0))
    matrix = _AlignmentMatrix(
        linked=np.zeros((max_target_length, max_source_length), bool),
        source_linked=np.zeros(max_source_length, bool),
        target_linked=np.zeros(max_target_length, bool),
    )
    links = Ragged(np.empty(len(forward.values) + len(reverse.values), LINK), np.zeros_like(forward.offsets))
    _symmetrise(forward, reverse, matrix, links)
    return Ragged(links.values[: links.offsets[-1]].copy(), links.offsets)


@kernel
def _symmetrise(forwards: Ragged, reverses: Ragged, matrix: _AlignmentMatrix, links: Ragged) -> None:
    for row in range(len(forwards.offsets) - 1):
        forward = forwards.values[forwards.offsets[row] : forwards.offsets[row + 1]]
        reverse = reverses.values[reverses.offsets[row] : reverses.offsets[row + 1]]
        _intersect(forward, reverse, matrix)
        while _grow_diag(forward, reverse, matrix):
            pass
        _final_and(forward, reverse, matrix)
        # The links are moved out of the matrix, which leaves it empty for the next pair.
        n_links = links.offsets[row]
        for source in range(len(reverse)):
            for target in range(len(forward)):
                if matrix.linked[target, source]:
                    links.values[n_links].source = source
                    links.values[n_links].target = target
                    matrix.linked[target, source] = False
                    matrix.source_linked[source] = False
                    matrix.target_linked[target] = False
                    n_links += 1
        links.offsets[row + 1] = n_links


@subkernel
def _add_link(matrix: _AlignmentMatrix, target: int, source: int) -> None:
    matrix.linked[target, source] = True
    matrix.source_linked[source] = True
    matrix.target_linked[target] = True


@subkernel
def _intersect(forward: Array, reverse: Array, matrix: _AlignmentMatrix) -> None:
    """Add the links that both directions have."""
    for target, source in enumerate(forward):
        if source != UNLINKED and reverse[source] == target:
            _add_link(matrix, target, as_int(source))


@subkernel
def _grow_diag(forward: Array, reverse: Array, matrix: _AlignmentMatrix) -> bool:
    """Add the links of either direction that touch a link and align a new word. Tell whether any did."""
    has_grown = False
    for linked_target in range(len(forward)):
        for linked_source in range(len(reverse)):
            if not matrix.linked[linked_target, linked_source]:
                continue
            for target_step, source_step in _NEIGHBOURS:
                target = linked_target + target_step
                source = linked_source + source_step
                if not (0 <= target < len(forward) and 0 <= source < len(reverse)):
                    continue
                is_in_union = forward[target] == source or reverse[source] == target
                if is_in_union and not (matrix.target_linked[target] and matrix.source_linked[source]):
                    _add_link(matrix, target, source)
                    has_grown = True
    return has_grown


@subkernel
def _final_and(forward: Array, reverse: Array, matrix: _AlignmentMatrix) -> None:
    """Add the links of either direction whose two words are both still unaligned."""
    for target, source in enumerate(forward):
        if source != UNLINKED and not (matrix.target_linked[target] or matrix.source_linked[source]):
            _add_link(matrix, target, as_int(source))
    for source, target in enumerate(reverse):
        if target != UNLINKED and not (matrix.target_linked[target] or matrix.source_linked[source]):
            _add_link(matrix, as_int(target), source)
