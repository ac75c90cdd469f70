"""Incremental decoding: a Transformer reads and writes by turns, and keeps the states of both sides."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.networks.transformer import EncoderCache, Transformer
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

_BEAM_SIZE = 4
_MAX_TOKENS_PER_WORD = 32


class Continuation(NamedTuple):
    """Tokens that could come next."""

    hypothesis: TokenHypothesis
    past: list[Tensor]  # These are the decoder's keys and values, up to the step that chose the last token.
    ends_sentence: bool = False


class LengthReward(NamedTuple):
    """A bonus for each token of a sentence, up to a limit."""

    per_token: float
    max_tokens: float


class IncrementalDecoder:
    """Decodes one sentence word by word while its source grows."""

    def __init__(self, network: Transformer, word_starts: Array, forbidden: Sequence[int]) -> None:
        self._network = network
        self._forbidden = list(forbidden)
        self._is_sentence_end = torch.arange(len(word_starts)) == SENTENCE_END  # (vocabulary,)
        self._can_follow_word = torch.tensor(word_starts) | self._is_sentence_end
        self._encoder_cache: EncoderCache | None = None
        self._past: list[Tensor] = []
        self._last_token = SENTENCE_START
        self.tokens_written = 0

    def read(self, tokens: Sequence[int]) -> None:
        """Encode further source tokens."""
        self._encoder_cache = self._network.encode_more(torch.tensor(tokens), self._encoder_cache)
        if not self._past:
            self._past = [memory[:, :, :0] for memory in self._encoder_cache.memories]

    def accept(self, continuation: Continuation) -> None:
        """Commit to a word that `next_word` proposed."""
        self._past = continuation.past
        self._last_token = continuation.hypothesis.tokens[-1]
        self.tokens_written += len(continuation.hypothesis.tokens)

    def next_word(self, banned: Sequence[int]) -> Continuation | None:
        """Propose a word, or return None if the network would end the sentence with it or before it."""
        max_length = min(_MAX_TOKENS_PER_WORD, MAX_TOKENS // 2 - self.tokens_written)
        best = self._search(banned, max_length, LengthReward(0.0, 0.0), one_word=True)
        return None if best is None or best.ends_sentence else best

    def finish(self, banned: Sequence[int], max_length: int, reward: LengthReward) -> TokenHypothesis:
        """Return the rest of the sentence. `max_length` includes the tokens that are already written."""
        remaining = min(max_length, MAX_TOKENS - 1) - self.tokens_written
        best = self._search(banned, remaining, reward, one_word=False)
        return best.hypothesis if best else TokenHypothesis([], 0.0, [])

    def _search(
        self, banned: Sequence[int], max_length: int, reward: LengthReward, one_word: bool
    ) -> Continuation | None:
        """Run a beam search to the end of a word, or of the sentence."""

        def score(hypothesis: TokenHypothesis) -> float:
            rewarded = min(len(hypothesis.tokens), reward.max_tokens - self.tokens_written)
            return hypothesis.log_probability + reward.per_token * rewarded

        alive = [TokenHypothesis([], 0.0, [])]
        past = self._past
        best = None
        best_score = -math.inf
        for length in range(max_length + 1):
            log_probs, source_positions, next_past = self._step(alive, past, banned)
            is_stop = self._can_follow_word if one_word and length else self._is_sentence_end
            stop_log_probs = log_probs[:, is_stop].logsumexp(1).tolist()
            end_log_probs = log_probs[:, SENTENCE_END].tolist()
            for row, hypothesis in enumerate(alive):
                stopped = hypothesis._replace(
                    log_probability=hypothesis.log_probability + stop_log_probs[row]
                )
                if score(stopped) > best_score:
                    # The sentence ends if that has over half of the probability of stopping here.
                    ends_sentence = end_log_probs[row] > stop_log_probs[row] - math.log(2)
                    best = Continuation(stopped, [tensor[row : row + 1] for tensor in past], ends_sentence)
                    best_score = score(stopped)
            log_probs[:, is_stop] = -math.inf
            extensions = _extend(alive, log_probs, source_positions)
            rows = []
            alive = []
            for row, hypothesis in extensions:
                if score(hypothesis) > best_score:
                    rows.append(row)
                    alive.append(hypothesis)
            if not alive:
                break
            past = [tensor[rows] for tensor in next_past]
        return best

    def _step(
        self, alive: list[TokenHypothesis], past: list[Tensor], banned: Sequence[int]
    ) -> tuple[Tensor, list[int], list[Tensor]]:
        """Return the log-probabilities (hypotheses, vocabulary), the attended positions and the new past."""
        assert self._encoder_cache is not None
        is_first_step = not alive[0].tokens
        tokens = [self._last_token] if is_first_step else [hypothesis.tokens[-1] for hypothesis in alive]
        memories = self._encoder_cache.memories
        source_mask = torch.zeros(1, 1, memories[0].shape[2], dtype=torch.bool)
        cache = DecoderCache([*memories, source_mask], past)
        output, cache = self._network.step(cache, torch.tensor(tokens), past[0].shape[2])
        logits = output.hidden @ self._network.output_layer().T
        logits[:, self._forbidden] = -math.inf
        log_probs = logits.log_softmax(1)
        log_probs[:, list(banned)] = -math.inf
        if is_first_step:
            # The last word that was written is whole, and a translation may not be empty.
            log_probs[:, ~self._can_follow_word] = -math.inf
            if not self.tokens_written:
                log_probs[:, SENTENCE_END] = -math.inf
        return log_probs, output.attention.argmax(1).tolist(), cache.by_hypothesis


def _extend(
    alive: list[TokenHypothesis], log_probs: Tensor, source_positions: list[int]
) -> list[tuple[int, TokenHypothesis]]:
    """Return the best extensions by one token, each with the row of the hypothesis that it extends."""
    totals = log_probs + torch.tensor([[hypothesis.log_probability] for hypothesis in alive])
    top_totals, indices = totals.flatten().topk(_BEAM_SIZE)
    extensions = []
    for total, index in zip(top_totals.tolist(), indices.tolist(), strict=True):
        row, token = divmod(index, log_probs.shape[1])
        tokens = [*alive[row].tokens, token]
        alignment = [*alive[row].alignment, source_positions[row]]
        extensions.append((row, TokenHypothesis(tokens, total, alignment)))
    return extensions


class FixedWaitNetwork:
    """Decodes whole sentences under the wait-k mask, for a network that was trained with only one k."""

    def __init__(
        self, network: Transformer, wait: int, source_word_starts: Array, target_word_starts: Array
    ) -> None:
        self._network = network
        self._wait = wait
        self._source_word_starts = torch.tensor(source_word_starts).long()
        self._target_word_starts = torch.tensor(target_word_starts).long()

    def output_layer(self) -> Tensor:
        """Return the Transformer's output layer."""
        return self._network.output_layer()

    def start(self, source: PackedBatch) -> DecoderCache:
        """Encode the source, and add counts of the words on both sides to the cache."""
        cache = self._network.start(source)
        starts_word = source.pad(self._source_word_starts[source.tokens][:, None])
        source_word_numbers = starts_word.cumsum(1).mT  # (batch, 1, src_len)
        words_started = torch.zeros(source.n_sentences, dtype=torch.int64)
        return DecoderCache([*cache.by_sentence, source_word_numbers], [*cache.by_hypothesis, words_started])

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """Decode one position, and hide the source words that a stream would not have brought yet."""
        *memories, padding, source_word_numbers = cache.by_sentence
        *past, words_started = cache.by_hypothesis
        words_started = words_started + self._target_word_starts[tokens]
        words_read = self._wait + words_started.view(len(source_word_numbers), -1, 1)  # (batch, beam, 1)
        source_mask = padding | (source_word_numbers > words_read)
        output, inner = self._network.step(DecoderCache([*memories, source_mask], past), tokens, position)
        return output, DecoderCache(cache.by_sentence, [*inner.by_hypothesis, words_started])
