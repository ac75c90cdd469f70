"""The wait-k engine: it reads and writes by turns, k words behind."""

from functools import partial

import torch

from dragoman.engines.base import LoadOptions, StreamingDecoder
from dragoman.engines.neural.data.wait_k import find_word_starts
from dragoman.engines.neural.engine import NeuralEngine
from dragoman.engines.neural.model import NetworkDescription, NeuralModel
from dragoman.engines.neural.networks.base import Network
from dragoman.engines.neural.networks.beam_search import TorchSearcher
from dragoman.engines.neural.networks.incremental import FixedWaitNetwork, IncrementalDecoder
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.networks.transformer import Transformer
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.engines.neural.text.processing import EncodedSentence, TextProcessor
from dragoman.engines.neural.text.repair import repair_partial
from dragoman.engines.neural.text.symbols import COPY_PLACEHOLDERS, DIGITS, DROPPED_NUMBER
from dragoman.text.vocabulary import SENTENCE_END


class WaitKEngine(NeuralEngine):
    def __init__(self, model: NeuralModel, network: Network, loading: LoadOptions) -> None:
        assert isinstance(network, Transformer)
        tokens, self.wait = model.tokeniser, model.description.wait
        opens = find_word_starts(tokens.source.words), find_word_starts(tokens.target.words)
        whole = FixedWaitNetwork(network, self.wait, opens) if self.wait else network
        super().__init__(model, TorchSearcher(whole, tokens.forbidden), loading)
        self._decoder = partial(IncrementalDecoder, network, opens[1], tokens.forbidden)
        self._markers = {
            marker: tokens.target[marker] for marker in DIGITS + COPY_PLACEHOLDERS + DROPPED_NUMBER
        }

    def start_sentence(self, wait: int) -> StreamingDecoder:
        return _Listener(self._decoder(), self._wording, self._description, self._markers, wait)


class _Listener:
    def __init__(
        self,
        decoder: IncrementalDecoder,
        wording: TextProcessor,
        description: NetworkDescription,
        markers: dict[str, int],
        wait: int,
    ) -> None:
        self._decoder, self._wording, self._description = decoder, wording, description
        self._markers, self._wait = markers, wait
        self._words: list[str] = []
        self._sentence: EncodedSentence | None = None
        self._copied: set[int] = set()  # source positions
        self._turns, self._written = 0, list[str]()

    def push(self, word: str | None, is_last: bool) -> list[str]:
        before = len(self._written)
        with one_torch_thread(), torch.inference_mode():
            sentence = self._read(word, is_last)
            if is_last:
                self._finish(sentence)
            while not is_last and self._wait + int(self._turns * self._description.pace) <= len(self._words):
                # Only the speaker ends a sentence. Until then, a network that would do so reads on.
                if (draft := self._decoder.next_word(self._barred(sentence))) is None:
                    break
                self._decoder.accept(draft)
                self._turns += 1
                self._write(draft.found, sentence, is_last=False)
        return self._written[before:]

    def _read(self, word: str | None, is_last: bool) -> EncodedSentence:
        known = len(self._sentence.ids) if self._sentence else 0
        if word is not None:
            self._words.append(word)
            self._sentence = self._wording.preprocess(" ".join(self._words), self._sentence, is_last)
        assert self._sentence is not None
        self._decoder.read([*self._sentence.ids[known:], *[SENTENCE_END] * is_last])
        return self._sentence

    def _owed(self, sentence: EncodedSentence) -> dict[int, str]:
        return {at: marker for at, marker in sentence.source.markers.items() if at not in self._copied}

    def _barred(self, sentence: EncodedSentence, allowed: str = "") -> list[int]:
        """A name or a number cannot be taken back, so none is written before it has been read."""
        free = {*self._owed(sentence).values(), *allowed}
        return [token for marker, token in self._markers.items() if marker not in free]

    def _finish(self, sentence: EncodedSentence) -> None:
        usual = self._description.length_ratio * len(sentence.ids)
        rewards = self._description.length_reward, 1.2 * usual
        found = self._decoder.rest(self._barred(sentence, DIGITS), round(2 * usual) + 8, rewards)
        self._write(found, sentence, is_last=True)
        if not self._written:
            self._written += self._words

    def _write(self, found: TokenHypothesis, sentence: EncodedSentence, is_last: bool) -> None:
        last = len(sentence.ids) - 1  # The end marker is no word to look at.
        found = found._replace(alignment=[min(at, last) for at in found.alignment])
        source = sentence.source._replace(markers=self._owed(sentence))
        written = repair_partial(self._wording.spell(found, sentence), source, is_last)
        self._copied.update(part.source_position for part in written if part.copied)
        dressed = self._wording.dressed(written, sentence, is_start=not self._written)
        self._written += "".join(part.text for part in dressed).split()
