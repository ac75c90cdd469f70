"""Whisper as a recogniser whose transcript can be given a forced prefix."""

from collections.abc import Sequence

import torch
import transformers

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.speech.audio import SAMPLE_RATE
from dragoman.text.languages import base_language
from dragoman.util.options import option

_MAX_TOKENS_PER_SECOND = 14  # Nobody speaks faster, so this stops a decoder that loops.
_MAX_TOKENS = 440
_NO_SPEECH_THRESHOLD = 0.6
_WHISPER_LANGUAGE_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}


class Whisper:
    """A `Recogniser` that decodes greedily. Its `name` is a folder, or a model on Hugging Face."""

    def __init__(self, name: str, language: str | None, threads: int) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.WhisperProcessor.from_pretrained(name)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError, RuntimeError, TypeError):
            raise DragomanError(
                f"could not load '{name}'; check the connection, or give {option('--whisper')} a folder or "
                "a model on Hugging Face with safetensors weights, such as openai/whisper-tiny"
            ) from None
        self._feature_extractor = processor.feature_extractor
        self._tokeniser = processor.tokenizer
        self._threads = threads
        config = self._model.generation_config
        self._eos_id = self._tokeniser.eos_token_id
        self._suppressed_ids = list(config.suppress_tokens or ())
        self._no_speech_id = config.no_timestamps_token_id - 1
        task_ids = self._task_ids(name, language)
        self._prompt = [config.decoder_start_token_id, *task_ids, config.no_timestamps_token_id]

    def _task_ids(self, name: str, language: str | None) -> list[int]:
        """Return the tokens that ask for a transcript in this language. An English-only model takes none."""
        config = self._model.generation_config
        code = base_language(language or "en")
        if getattr(config, "is_multilingual", False):
            if language is None:
                raise DragomanError(
                    f"the model does not know its source language; give it with {option('--from')}"
                )
            language_id = config.lang_to_id.get(f"<|{_WHISPER_LANGUAGE_CODES.get(code, code)}|>")
            if language_id is not None:
                return [language_id, config.task_to_id["transcribe"]]
        elif code == "en":
            return []
        raise DragomanError(
            f"{name} does not know the language {language}; name another with {option('--whisper')}"
        )

    def __call__(self, samples: Array, prefix: Sequence[str]) -> list[str]:
        """Return the words that follow the prefix, in up to 30 seconds of audio."""
        torch.set_num_threads(self._threads)
        inputs = self._feature_extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        prefix_ids = self._tokeniser.encode("".join(f" {word}" for word in prefix), add_special_tokens=False)
        max_tokens = min(_MAX_TOKENS, 10 + round(_MAX_TOKENS_PER_SECOND * len(samples) / SAMPLE_RATE))
        with torch.inference_mode():
            new_ids = self._decode(inputs.input_features, prefix_ids, max_tokens - len(prefix_ids))
        text: str = self._tokeniser.decode(new_ids)
        if prefix and not text.startswith(" "):
            # It starts with the punctuation of a word that is already committed, which comes too late.
            return text.split()[1:]
        return text.split()

    def _decode(self, features: torch.Tensor, prefix_ids: list[int], max_new_tokens: int) -> list[int]:
        """Continue the prefix greedily, for log-mel features of shape [1, mel bin, frame]."""
        encoder_outputs = self._model.get_encoder()(features)
        input_ids = [*self._prompt, *prefix_ids]
        kv_cache = None
        new_ids: list[int] = []
        while len(new_ids) < max_new_tokens:
            output = self._model(
                encoder_outputs=encoder_outputs,
                decoder_input_ids=torch.tensor([input_ids]),
                past_key_values=kv_cache,
            )
            logits = output.logits[0]  # [input token, vocabulary]
            if kv_cache is None and logits[0].softmax(0)[self._no_speech_id] > _NO_SPEECH_THRESHOLD:
                break
            kv_cache = output.past_key_values
            scores = logits[-1]
            scores[self._suppressed_ids] = -torch.inf
            token_id = int(scores[: self._eos_id + 1].argmax())  # The ids after EOS are control tokens.
            if token_id == self._eos_id:
                break
            new_ids.append(token_id)
            input_ids = [token_id]
        return new_ids
