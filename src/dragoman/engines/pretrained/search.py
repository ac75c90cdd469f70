"""Beam search and forced decoding with a pretrained network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.pretrained import network_kernels as kernels
from dragoman.engines.pretrained.network import DecoderTree
from dragoman.kernels.ragged import Array
from dragoman.util.threads import chunk_ranges

_LOGITS_PER_CHUNK = 6_000_000  # With more at once, the memory would be taken from the system each time.


class BeamOptions(NamedTuple):
    """How widely to search."""

    size: int
    # A hypothesis that is this far below its sentence's best in log-probability is dropped, so that the beam
    # is narrow wherever the network is sure (Freitag and Al-Onaizan 2017).
    threshold: float
    end_token: int


class FinishedPath(NamedTuple):
    """A translation in a `DecoderTree`."""

    last_node: int
    log_probability: float  # It leaves out the forced tokens, and counts the end-of-sentence token.
    length: int  # It counts the same tokens.

    @property
    def mean_log_probability(self) -> float:
        """Return the score by which translations of different lengths are ranked."""
        return self.log_probability / self.length


class _Beam(NamedTuple):
    """The unfinished hypotheses of all sentences, grouped by sentence. Each array has a row for each."""

    sentences: Array
    nodes: Array
    scores: Array
    hidden: Array


def beam_search(
    tree: DecoderTree, forced: Sequence[Sequence[int]], max_lengths: Sequence[int], options: BeamOptions
) -> list[list[FinishedPath]]:
    """Return each sentence's translations, best first. Its `max_lengths` leaves out its forced tokens."""
    paths, hidden = _add_sequences(tree, [[tokens] for tokens in forced])
    last_nodes = np.array([path[-1] for [path] in paths])
    sentences = np.arange(len(forced))
    beam = _Beam(sentences, last_nodes, np.zeros(len(forced)), hidden[last_nodes - len(tree)])
    first_positions = np.array([len(tokens) for tokens in forced])
    limits = np.array(max_lengths)
    finished: list[list[FinishedPath]] = [[] for _ in forced]
    best_finished = np.full(len(forced), -np.inf)  # by the mean over its tokens
    n_finished = np.zeros(len(forced), np.int64)
    for length in range(1, limits.max() + 1):
        rows, tokens, scores = _choose_continuations(tree, beam, best_finished * length, options)
        sentences = beam.sentences[rows]
        has_ended = (tokens == options.end_token) | (limits[sentences] == length)
        for index in np.flatnonzero(has_ended):
            sentence = sentences[index]
            finished[sentence].append(
                FinishedPath(int(beam.nodes[rows[index]]), float(scores[index]), length)
            )
            best_finished[sentence] = max(best_finished[sentence], scores[index] / length)
            n_finished[sentence] += 1
        # Many poor endings must not stop a search whose best hypothesis is still open.
        goes_on = ~has_ended & (
            (n_finished[sentences] < options.size) | (scores / length > best_finished[sentences])
        )
        if not goes_on.any():
            break
        sentences = sentences[goes_on]
        nodes = len(tree) + np.arange(len(sentences))
        positions = first_positions[sentences] + length
        hidden = tree.extend(sentences, beam.nodes[rows[goes_on]], positions, tokens[goes_on])
        beam = _Beam(sentences, nodes, scores[goes_on], hidden)
    return [sorted(paths, key=lambda path: -path.mean_log_probability) for paths in finished]


def _choose_continuations(
    tree: DecoderTree, beam: _Beam, best_finished: Array, options: BeamOptions
) -> tuple[Array, Array, Array]:
    """Return the row in the beam, the token and the new score of each continuation that is worth keeping."""
    network = tree.network
    width = min(options.size, len(network.writable))
    log_probabilities = np.full((len(beam.nodes), width), -np.inf, np.float32)
    columns = np.zeros(log_probabilities.shape, np.int64)
    for start, stop in _logit_chunks(tree, len(beam.nodes)):
        logits, normalisers = network.logits(beam.hidden[start:stop])
        kernels.find_best(logits, log_probabilities[start:stop], columns[start:stop])
        log_probabilities[start:stop] -= normalisers[:, None]

    scores = (beam.scores[:, None] + log_probabilities).ravel()
    sentences = beam.sentences.repeat(width)
    order = np.lexsort((-scores, sentences))
    scores = scores[order]
    firsts = np.searchsorted(sentences, sentences)  # This is where each one's sentence starts.
    is_in_beam = np.arange(len(order)) - firsts < options.size
    is_close = scores >= np.maximum(scores[firsts], best_finished[sentences]) - options.threshold
    kept = order[is_in_beam & is_close]
    return kept // width, network.writable[columns.ravel()[kept]], scores[is_in_beam & is_close]


def score_sequences(tree: DecoderTree, targets: Sequence[Sequence[Sequence[int]]]) -> list[list[Array]]:
    """Return the log-probability of each token of each sentence's targets, which have their end tokens.

    A token that the network may not write gets minus infinity.
    """
    if not any(targets):
        return [[] for _ in targets]
    first_node = len(tree)
    paths, hidden = _add_sequences(tree, [[target[:-1] for target in group] for group in targets])
    rows = np.concatenate([path for group in paths for path in group]) - first_node
    columns = tree.network.column_of_token[np.concatenate([target for group in targets for target in group])]
    log_probabilities = np.full(len(rows), -np.inf)
    for start, stop in _logit_chunks(tree, len(hidden)):
        logits, normalisers = tree.network.logits(hidden[start:stop])
        wanted = (start <= rows) & (rows < stop) & (columns >= 0)
        in_chunk = rows[wanted] - start
        log_probabilities[wanted] = logits[in_chunk, columns[wanted]] - normalisers[in_chunk]
    ends = np.cumsum([len(target) for group in targets for target in group])
    by_target = iter(np.split(log_probabilities, ends[:-1]))
    return [[next(by_target) for _ in group] for group in targets]


def _add_sequences(
    tree: DecoderTree, sequences: Sequence[Sequence[Sequence[int]]]
) -> tuple[list[list[list[int]]], Array]:
    """Read each sentence's sequences, after the start token, in one pass. Equal beginnings share their nodes.

    Return the nodes of each sequence, and the decoder's output for the new nodes.
    """
    nodes: dict[tuple[int, int, int, int], int] = {}  # by sentence, parent, position and token
    paths: list[list[list[int]]] = []
    for sentence, group in enumerate(sequences):
        paths.append([])
        for sequence in group:
            path = [-1]
            for position, token in enumerate([tree.network.architecture.start_token, *sequence]):
                path.append(nodes.setdefault((sentence, path[-1], position, token), len(tree) + len(nodes)))
            paths[-1].append(path[1:])
    return paths, tree.extend(*np.array(list(nodes)).T.copy())


def _logit_chunks(tree: DecoderTree, rows: int) -> list[tuple[int, int]]:
    return chunk_ranges(rows, max(48, _LOGITS_PER_CHUNK // len(tree.network.writable)))
