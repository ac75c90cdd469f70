"""The wait-k engine, which reads and writes by turns and stays k words behind the source."""

import torch

from dragoman.engines.base import LoadOptions, StreamingDecoder
from dragoman.engines.neural.data.wait_k import find_word_starts
from dragoman.engines.neural.engine import MAX_REWARDED_LENGTH, NeuralEngine
from dragoman.engines.neural.model import NetworkDescription, NeuralModel
from dragoman.engines.neural.networks.base import Network
from dragoman.engines.neural.networks.beam_search import StepwiseNetwork, TorchSearcher
from dragoman.engines.neural.networks.incremental import FixedWaitNetwork, IncrementalDecoder, LengthReward
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.networks.transformer import Transformer
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.engines.neural.text.processing import EncodedSentence, TextProcessor
from dragoman.engines.neural.text.repair import repair_partial
from dragoman.engines.neural.text.symbols import DIGITS, PLACEHOLDERS
from dragoman.text.vocabulary import SENTENCE_END


class WaitKEngine(NeuralEngine):
    """A Transformer that translates both whole sentences and streams of words."""

    def __init__(self, model: NeuralModel, network: Network, options: LoadOptions) -> None:
        assert isinstance(network, Transformer)
        tokeniser = model.tokeniser
        self.wait = model.description.wait
        self._network = network
        self._forbidden = tokeniser.forbidden
        self._target_word_starts = find_word_starts(tokeniser.target.words)
        self._placeholder_ids = {placeholder: tokeniser.target[placeholder] for placeholder in PLACEHOLDERS}
        for_whole_sentences: StepwiseNetwork = network
        if self.wait:
            source_word_starts = find_word_starts(tokeniser.source.words)
            for_whole_sentences = FixedWaitNetwork(
                network, self.wait, source_word_starts, self._target_word_starts
            )
        super().__init__(model, TorchSearcher(for_whole_sentences, tokeniser.forbidden), options)

    def start_sentence(self, wait: int) -> StreamingDecoder:
        """Return a decoder for one sentence, which stays `wait` words behind the source."""
        decoder = IncrementalDecoder(self._network, self._target_word_starts, self._forbidden)
        return _WaitKDecoder(decoder, self._processor, self._description, self._placeholder_ids, wait)


class _WaitKDecoder:
    def __init__(
        self,
        decoder: IncrementalDecoder,
        processor: TextProcessor,
        description: NetworkDescription,
        placeholder_ids: dict[str, int],
        wait: int,
    ) -> None:
        self._decoder = decoder
        self._processor = processor
        self._description = description
        self._placeholder_ids = placeholder_ids
        self._wait = wait
        self._source_words: list[str] = []
        self._target_words: list[str] = []
        self._sentence: EncodedSentence | None = None
        self._copied_positions: set[int] = set()
        self._writes = 0

    def push(self, word: str | None, is_last: bool) -> list[str]:
        already_written = len(self._target_words)
        with one_torch_thread(), torch.inference_mode():
            sentence = self._read(word, is_last)
            if is_last:
                self._finish(sentence)
            else:
                self._write_due_words(sentence)
        return self._target_words[already_written:]

    def _read(self, word: str | None, is_last: bool) -> EncodedSentence:
        already_read = len(self._sentence.ids) if self._sentence else 0
        if word is not None:
            self._source_words.append(word)
            self._sentence = self._processor.preprocess(" ".join(self._source_words), self._sentence, is_last)
        assert self._sentence is not None
        new_ids = self._sentence.ids[already_read:]
        if is_last:
            new_ids.append(SENTENCE_END)
        self._decoder.read(new_ids)
        return self._sentence

    def _write_due_words(self, sentence: EncodedSentence) -> None:
        while self._wait + int(self._writes * self._description.pace) <= len(self._source_words):
            continuation = self._decoder.next_word(self._banned_ids(sentence))
            if continuation is None:
                # Only the speaker ends a sentence. Until then, a network that would do so reads on.
                return
            self._decoder.accept(continuation)
            self._writes += 1
            self._write(continuation.hypothesis, sentence, is_last=False)

    def _pending_placeholders(self, sentence: EncodedSentence) -> dict[int, str]:
        return {
            position: placeholder
            for position, placeholder in sentence.source.placeholders.items()
            if position not in self._copied_positions
        }

    def _banned_ids(self, sentence: EncodedSentence, also_allowed: str = "") -> list[int]:
        """Ban each name and number that has not been read, since it could not be taken back."""
        allowed = {*self._pending_placeholders(sentence).values(), *also_allowed}
        return [token_id for token, token_id in self._placeholder_ids.items() if token not in allowed]

    def _finish(self, sentence: EncodedSentence) -> None:
        usual_length = self._description.length_ratio * len(sentence.ids)
        reward = LengthReward(self._description.length_reward, MAX_REWARDED_LENGTH * usual_length)
        output = self._decoder.finish(self._banned_ids(sentence, DIGITS), round(2 * usual_length) + 8, reward)
        self._write(output, sentence, is_last=True)
        if not self._target_words:
            self._target_words += self._source_words

    def _write(self, output: TokenHypothesis, sentence: EncodedSentence, is_last: bool) -> None:
        last_position = len(sentence.ids) - 1  # Nothing is aligned to the end-of-sentence token.
        output = output._replace(alignment=[min(position, last_position) for position in output.alignment])
        source = sentence.source._replace(placeholders=self._pending_placeholders(sentence))
        tokens = repair_partial(self._processor.decode(output, sentence), source, is_last)
        self._copied_positions.update(token.source_position for token in tokens if token.copied)
        tokens = self._processor.restore_case_and_ending(tokens, sentence, is_start=not self._target_words)
        self._target_words += "".join(token.text for token in tokens).split()
