"""Beam search, greedy search and sampling for every architecture, in batches and with cached states.

The beam follows CTranslate2's rules, so that a Transformer translates alike in both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.search import SearchOptions, TokenHypothesis
from dragoman.kernels.ragged import from_lists
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START


class StepwiseNetwork(Protocol):
    """The part of a `Network` that a search needs."""

    def output_layer(self) -> Tensor:
        """Return the matrix (vocabulary, width) that turns hidden states into logits."""
        ...

    def start(self, source: PackedBatch) -> DecoderCache:
        """Encode the source, and return a cache with one hypothesis for each sentence."""
        ...

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """Decode one position, from each hypothesis's latest token."""
        ...


class _Node(NamedTuple):
    """The last token of a hypothesis, with a back pointer to the rest."""

    parent: "_Node | None"
    token: int
    score: float = 0.0
    source_position: int = 0
    parent_row: int = 0  # The parent's state lies in this row of the cache.

    def backtrack(self) -> TokenHypothesis:
        tokens = []
        alignment = []
        node = self
        while node.parent is not None:
            if node.token != SENTENCE_END:
                tokens.append(node.token)
                alignment.append(node.source_position)
            node = node.parent
        return TokenHypothesis(tokens[::-1], self.score, alignment[::-1])


class _Beam:
    """One sentence's search. It is over once a leading hypothesis has finished, and `size` of them have."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._leader_finished = False
        self._finished: list[_Node] = []

    def advance(self, candidates: list[_Node], is_last_step: bool) -> list[_Node]:
        """Take the candidates, best first, and return those that stay alive."""
        for node in candidates[: self._size]:
            if is_last_step or node.token == SENTENCE_END:
                self._finished.append(node)
        if is_last_step or candidates[0].token == SENTENCE_END:
            self._leader_finished = True
        if self._leader_finished and len(self._finished) >= self._size:
            return []
        return [node for node in candidates if node.token != SENTENCE_END][: self._size]

    def n_best(self) -> list[TokenHypothesis]:
        ranked = sorted(self._finished, key=lambda node: -node.score)
        return [node.backtrack() for node in ranked[: self._size]]


class _Candidates(NamedTuple):
    """The ways to extend the hypotheses. Each field is (batch, candidates), with the best first."""

    scores: Tensor
    parent_rows: Tensor
    tokens: Tensor

    def to_nodes(self, parents: list[_Node], source_positions: list[int]) -> list[list[_Node]]:
        by_sentence = zip(self.scores.tolist(), self.parent_rows.tolist(), self.tokens.tolist(), strict=True)
        nodes = []
        for scores, rows, tokens in by_sentence:
            nodes.append(
                [
                    _Node(parents[row], token, score, source_positions[row], row)
                    for score, row, token in zip(scores, rows, tokens, strict=True)
                ]
            )
        return nodes


class TorchSearcher:
    """Searches with a network that PyTorch runs on the CPU. It never writes a `forbidden` token."""

    def __init__(self, network: StepwiseNetwork, forbidden: Sequence[int]) -> None:
        self._network = network
        self._forbidden = list(forbidden)

    def search(self, sources: Sequence[Sequence[int]], options: SearchOptions) -> list[list[TokenHypothesis]]:
        """Return the hypotheses for each source, best first."""
        with one_torch_thread(), torch.inference_mode():
            return self._search(sources, options)

    def _search(
        self, sources: Sequence[Sequence[int]], options: SearchOptions
    ) -> list[list[TokenHypothesis]]:
        source = PackedBatch(from_lists([[*ids, SENTENCE_END] for ids in sources]), torch.device("cpu"))
        cache = self._network.start(source)
        generator = torch.Generator().manual_seed(options.seed)
        beams = [_Beam(options.beam_size) for _ in sources]
        active = list(range(len(sources)))  # These sentences are still being searched.
        alive = [_Node(None, SENTENCE_START)] * len(sources)
        for position in range(options.max_length):
            output, cache = self._network.step(cache, torch.tensor([node.token for node in alive]), position)
            log_probs = self._log_probs(output.hidden, position)  # (hypotheses, vocabulary)
            scores = log_probs + torch.tensor([[node.score] for node in alive])
            if options.temperature:
                candidates = _sample(scores, options.temperature, generator)
            else:
                candidates = _top_candidates(scores, len(active), options.beam_size)
            source_positions = _most_attended(output.attention, source.padding[active])
            nodes_by_sentence = candidates.to_nodes(alive, source_positions)
            unfinished = []
            alive = []
            for index, nodes in enumerate(nodes_by_sentence):
                survivors = beams[active[index]].advance(nodes, position + 1 == options.max_length)
                if survivors:
                    unfinished.append(index)
                    alive += survivors
            if not unfinished:
                break
            by_sentence = cache.by_sentence
            if len(unfinished) < len(active):
                by_sentence = _select_rows(by_sentence, unfinished)
            by_hypothesis = _select_rows(cache.by_hypothesis, [node.parent_row for node in alive])
            cache = DecoderCache(by_sentence, by_hypothesis)
            active = [active[index] for index in unfinished]
        return [beam.n_best() for beam in beams]

    def _log_probs(self, hidden: Tensor, position: int) -> Tensor:
        logits = (hidden @ self._network.output_layer().T).float()
        logits[:, self._forbidden] = -math.inf
        if position == 0:
            logits[:, SENTENCE_END] = -math.inf
        return logits.log_softmax(1)


def _most_attended(attention: Tensor, padding: Tensor) -> list[int]:
    """Return each hypothesis's source position with the most attention, other than the sentence's end."""
    is_excluded = padding[:, None, 1:]  # The shift by one also excludes the end-of-sentence token.
    weights = attention[:, :-1].view(len(padding), -1, is_excluded.shape[2])  # (batch, beam, src_len - 1)
    return weights.masked_fill(is_excluded, -1).argmax(2).flatten().tolist()


def _select_rows(tensors: list[Tensor], rows: list[int]) -> list[Tensor]:
    index = torch.tensor(rows)
    return [tensor.index_select(0, index) for tensor in tensors]


def _top_candidates(scores: Tensor, batch_size: int, beam_size: int) -> _Candidates:
    """Take twice as many as the beam holds, so that a full beam is left after those that finish."""
    rows_per_sentence = len(scores) // batch_size
    vocabulary_size = scores.shape[1]
    top_scores, indices = scores.view(batch_size, -1).topk(2 * beam_size)
    first_rows = rows_per_sentence * torch.arange(batch_size)[:, None]
    return _Candidates(top_scores, indices // vocabulary_size + first_rows, indices % vocabulary_size)


def _sample(scores: Tensor, temperature: float, generator: torch.Generator) -> _Candidates:
    tokens = torch.multinomial((scores / temperature).softmax(1), 1, generator=generator)
    return _Candidates(scores.gather(1, tokens), torch.arange(len(scores))[:, None], tokens)
