"""Whisper, told how its transcript begins."""

from collections.abc import Sequence

import torch
import transformers

from dragoman.errors import DragomanError
from dragoman.kernels.ragged import Array
from dragoman.speech.audio import SAMPLE_RATE
from dragoman.text.languages import base_language

_TOKENS_A_SECOND = 14  # more than anyone says
_MOST_TOKENS = 440
_NO_SPEECH = 0.6
_ITS_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}


class Whisper:
    def __init__(self, name: str, language: str | None, threads: int) -> None:
        """`name` is a folder, or a model on Hugging Face."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.WhisperProcessor.from_pretrained(name)
            self._network = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError, RuntimeError, TypeError):
            raise DragomanError(
                f"could not load '{name}'; check the connection, or give --whisper a folder or a model "
                "on Hugging Face with safetensors weights, such as openai/whisper-tiny"
            ) from None
        self._features, self._tokeniser, self._threads = (
            processor.feature_extractor,
            processor.tokenizer,
            threads,
        )
        settings = self._network.generation_config
        self._end, self._never = self._tokeniser.eos_token_id, list(settings.suppress_tokens or ())
        self._no_speech = settings.no_timestamps_token_id - 1
        task = []
        if getattr(settings, "is_multilingual", False):
            if language is None:
                raise DragomanError("the model does not know its source language; give it with --from")
            code = _ITS_CODES.get(base_language(language), base_language(language))
            task = [settings.lang_to_id.get(f"<|{code}|>"), settings.task_to_id["transcribe"]]
        if None in task or (not task and base_language(language or "en") != "en"):
            raise DragomanError(f"{name} does not know the language {language}; name another with --whisper")
        self._prompt = [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]

    def __call__(self, samples: Array, known: Sequence[str]) -> list[str]:
        """The words that follow the known ones, in up to 30 seconds of sound."""
        torch.set_num_threads(self._threads)
        features = self._features(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        given = self._tokeniser.encode("".join(f" {word}" for word in known), add_special_tokens=False)
        room = min(_MOST_TOKENS, 10 + round(_TOKENS_A_SECOND * len(samples) / SAMPLE_RATE)) - len(given)
        tokens, past, found = [*self._prompt, *given], None, list[int]()
        with torch.inference_mode():
            encoded = self._network.get_encoder()(features)
            while len(found) < room:
                output = self._network(
                    encoder_outputs=encoded, decoder_input_ids=torch.tensor([tokens]), cache=past
                )
                if past is None and output.logits[0, 0].softmax(0)[self._no_speech] > _NO_SPEECH:
                    break
                scores, past = output.logits[0, -1], output.cache
                scores[self._never] = -torch.inf
                tokens = [int(scores[: self._end + 1].argmax())]
                if tokens == [self._end]:
                    break
                found += tokens
        text: str = self._tokeniser.decode(found)
        # Punctuation for a word that has gone out comes too late.
        return text.split()[bool(known) and not text.startswith(" ") :]
