"""A Transformer's weights in CTranslate2's format."""

import threading
from collections.abc import Mapping, Sequence
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2 import specs

from dragoman.engines.neural.config import ROTARY_BASE, TransformerConfig
from dragoman.engines.neural.model import WEIGHTS_FILE, load_model, load_weights
from dragoman.engines.neural.search import SearchOptions, TokenHypothesis
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.engines.registry import Languages
from dragoman.errors import DamagedModelError, DragomanError
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import MARKERS, SENTENCE_END

# As a bias, so that no program which runs an exported model sees these tokens.
_NEVER = -1e4


def convert_transformer(
    shape: TransformerConfig,
    tokens: NetworkTokeniser,
    weights: Mapping[str, Array],
    precision: str,
    folder: Path,
) -> None:
    weights = {name: array.copy() for name, array in weights.items()}  # the library quantises in place
    both = {"pre_norm": True, "rotary_dim": 0, "rotary_interleave": False, "rotary_base": ROTARY_BASE}
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(shape.encoder_layers, shape.heads, **both),
        specs.TransformerDecoderSpec(
            shape.decoder_layers, shape.heads, alignment_layer=-1, alignment_heads=1, **both
        ),
    )
    spec.encoder.position_encodings.encodings = specs.model_spec.OPTIONAL
    tables = {
        name: weights[f"tables.{'shared' if shape.tied else name}"] for name in ("source", "target", "output")
    }
    spec.encoder.embeddings[0].weight, spec.decoder.embeddings.weight = tables["source"], tables["target"]
    bias = np.zeros(shape.target_tokens, np.float32)
    bias[tokens.forbidden] = _NEVER
    spec.decoder.projection.weight, spec.decoder.projection.bias = tables["output"], bias
    for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        _set_norm(stack.layer_norm, weights, f"{name}_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{name}.{number}"
            opening, closing = layer.self_attention.linear
            _set_block(layer.self_attention.layer_norm, opening, closing, weights, f"{prefix}.within")
            _set_block(
                layer.ffn.layer_norm, layer.ffn.linear_0, layer.ffn.linear_1, weights, f"{prefix}.feed"
            )
            if name == "decoder":
                queries, memory, closing = layer.attention.linear
                _set_block(layer.attention.layer_norm, queries, closing, weights, f"{prefix}.across")
                memory.weight = weights[f"{prefix}.memory"]
    spec.register_source_vocabulary(tokens.source.words)
    spec.register_target_vocabulary(tokens.target.words)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize(quantization=precision)
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))


def export_ctranslate2(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a CTranslate2 folder, which does not record its languages."""
    export_transformer(files, out)


def export_transformer(files: Path, out: Path) -> None:
    """In float32, which CTranslate2 turns into any other type as it loads."""
    model = load_model(files)
    assert isinstance(model.description.shape, TransformerConfig)
    if model.description.shape.simultaneous:
        raise DragomanError("CTranslate2 cannot run a simultaneous model; export an ordinary Transformer")
    convert_transformer(
        model.description.shape, model.tokeniser, load_weights(files / WEIGHTS_FILE), "float32", out
    )
    model.tokeniser.save(out)


def _set_block(norm: Any, opening: Any, closing: Any, weights: Mapping[str, Array], name: str) -> None:
    _set_norm(norm, weights, f"{name}.norm")
    opening.weight, closing.weight = weights[f"{name}.opening"], weights[f"{name}.closing"]


def _set_norm(norm: Any, weights: Mapping[str, Array], name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


# Searching with a Transformer that CTranslate2 runs.


_NUMBERS = {marker: number for number, marker in enumerate(MARKERS)}
_SCORED_AT_ONCE = 32
_SEED_LOCK = threading.Lock()  # the library has one seed for the whole process


class CT2Searcher:
    def __init__(self, folder: Path, tokens: NetworkTokeniser, threads: int) -> None:
        self._folder, self._tokens = folder, tokens
        self._files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self._numbers = tokens.target | _NUMBERS
        self._translator = self._open(threads)

    def _open(self, threads: int) -> Any:
        try:
            return ctranslate2.Translator(
                "model", files=dict(self._files), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(self._folder) from None

    def search(self, sources: Sequence[Sequence[int]], orders: SearchOptions) -> list[list[TokenHypothesis]]:
        if not orders.temperature:
            return self._run(self._translator, sources, orders)
        with _SEED_LOCK:  # only a new translator's thread reads the seed
            ctranslate2.set_random_seed(orders.seed)
            return self._run(
                self._open(1), sources, orders, sampling_topk=0, sampling_temperature=orders.temperature
            )

    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        ours, theirs = (
            [[words[token] for token in tokens] for tokens in side]
            for side, words in ((sources, self._tokens.source.words), (targets, self._tokens.target.words))
        )
        return [
            one.log_probs
            for one in self._translator.score_batch(ours, theirs, max_batch_size=_SCORED_AT_ONCE)
        ]

    def _run(
        self, translator: Any, sources: Sequence[Sequence[int]], orders: SearchOptions, **options: object
    ) -> list[list[TokenHypothesis]]:
        spellings = self._tokens.source.words
        batch = [[spellings[token] for token in source] for source in sources]
        results = translator.translate_batch(
            batch,
            beam_size=orders.beam_size,
            num_hypotheses=orders.beam_size,
            max_decoding_length=orders.max_length,
            length_penalty=0,  # with any other, poor hypotheses that end early can stop the search
            return_scores=True,
            return_attention=orders.return_attention,
            return_end_token=True,
            **options,
        )
        found = [
            list(starmap(self._found, zip_longest(result.hypotheses, result.scores, result.attention)))
            for result in results
        ]
        if orders.return_attention and orders.beam_size > 1 and len(batch) > 1:
            # In a batch, CTranslate2's beam search gives each first token another sentence's attention.
            firsts = translator.translate_batch(
                batch, beam_size=1, max_decoding_length=1, return_attention=True
            )
            for hypotheses, first in zip(found, firsts, strict=True):
                for hypothesis in hypotheses:
                    hypothesis.alignment[0] = _highest(first.attention[0][0])
        return found

    def _found(
        self, written: list[str], log_probability: float, attention: list[list[float]] | None
    ) -> TokenHypothesis:
        tokens = [self._numbers[token] for token in written]
        length = len(tokens) - (tokens[-1] == SENTENCE_END)
        looked_at = list(map(_highest, attention[:length])) if attention else [0] * length
        return TokenHypothesis(tokens[:length], log_probability, looked_at)


def _highest(weights: list[float]) -> int:
    return weights.index(max(weights))
