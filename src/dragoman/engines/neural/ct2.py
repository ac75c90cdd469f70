"""Converting a Transformer to CTranslate2's format, and searching with it there."""

import threading
from collections.abc import Mapping, Sequence
from itertools import zip_longest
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

# Forbidden tokens get this bias, so that no program which runs an exported model writes them.
_FORBIDDEN_BIAS = -1e4
_SPECIAL_TOKEN_IDS = {token: token_id for token_id, token in enumerate(MARKERS)}
_SCORING_BATCH_SIZE = 32
_SEED_LOCK = threading.Lock()  # CTranslate2 has one seed for the whole process.


def convert_transformer(
    config: TransformerConfig,
    tokeniser: NetworkTokeniser,
    weights: Mapping[str, Array],
    precision: str,
    folder: Path,
) -> None:
    """Write a Transformer's weights into `folder` as a CTranslate2 model."""
    weights = {name: array.copy() for name, array in weights.items()}  # CTranslate2 quantises in place.
    layout = {"pre_norm": True, "rotary_dim": 0, "rotary_interleave": False, "rotary_base": ROTARY_BASE}
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(config.encoder_layers, config.heads, **layout),
        specs.TransformerDecoderSpec(
            config.decoder_layers, config.heads, alignment_layer=-1, alignment_heads=1, **layout
        ),
    )

    def embeddings(role: str) -> Array:
        return weights["embeddings.shared" if config.tied else f"embeddings.{role}"]

    output_bias = np.zeros(config.target_tokens, np.float32)
    output_bias[tokeniser.forbidden] = _FORBIDDEN_BIAS
    spec.encoder.position_encodings.encodings = specs.model_spec.OPTIONAL
    spec.encoder.embeddings[0].weight = embeddings("source")
    spec.decoder.embeddings.weight = embeddings("target")
    spec.decoder.projection.weight = embeddings("output")
    spec.decoder.projection.bias = output_bias
    _set_stack(spec.encoder, weights, "encoder")
    _set_stack(spec.decoder, weights, "decoder")
    spec.register_source_vocabulary(tokeniser.source.words)
    spec.register_target_vocabulary(tokeniser.target.words)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize(quantization=precision)
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))


def _set_stack(stack: Any, weights: Mapping[str, Array], side: str) -> None:
    def set_norm(norm: Any, name: str) -> None:
        norm.gamma = weights[f"{name}.weight"]
        norm.beta = weights[f"{name}.bias"]

    def set_sublayer(norm: Any, in_proj: Any, out_proj: Any, name: str) -> None:
        set_norm(norm, f"{name}.norm")
        in_proj.weight = weights[f"{name}.in_proj"]
        out_proj.weight = weights[f"{name}.out_proj"]

    set_norm(stack.layer_norm, f"{side}_norm")
    for index, layer in enumerate(stack.layer):
        name = f"{side}.{index}"
        in_proj, out_proj = layer.self_attention.linear
        set_sublayer(layer.self_attention.layer_norm, in_proj, out_proj, f"{name}.self_attn")
        set_sublayer(layer.ffn.layer_norm, layer.ffn.linear_0, layer.ffn.linear_1, f"{name}.feed_forward")
        if side == "decoder":
            in_proj, memory_proj, out_proj = layer.attention.linear
            set_sublayer(layer.attention.layer_norm, in_proj, out_proj, f"{name}.cross_attn")
            memory_proj.weight = weights[f"{name}.memory_proj"]


def export_ctranslate2(files: Path, out: Path, languages: Languages) -> None:
    """Write the Transformer in `files` as a CTranslate2 folder, which does not record its languages."""
    export_transformer(files, out)


def export_transformer(files: Path, out: Path) -> None:
    """Write a Transformer and its tokeniser in float32, which CTranslate2 can quantise as it loads."""
    model = load_model(files)
    config = model.description.config
    assert isinstance(config, TransformerConfig)
    if config.simultaneous:
        raise DragomanError("CTranslate2 cannot run a simultaneous model; export an ordinary Transformer")
    convert_transformer(config, model.tokeniser, load_weights(files / WEIGHTS_FILE), "float32", out)
    model.tokeniser.save(out)


class CT2Searcher:
    """Searches and scores with a Transformer that CTranslate2 runs."""

    def __init__(self, folder: Path, tokeniser: NetworkTokeniser, threads: int) -> None:
        self._folder = folder
        self._tokeniser = tokeniser
        self._files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self._target_ids = tokeniser.target | _SPECIAL_TOKEN_IDS
        self._translator = self._open(threads)

    def _open(self, threads: int) -> Any:
        try:
            return ctranslate2.Translator(
                "model", files=dict(self._files), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(self._folder) from None

    def search(self, sources: Sequence[Sequence[int]], options: SearchOptions) -> list[list[TokenHypothesis]]:
        """Return the hypotheses for each source, best first."""
        if not options.temperature:
            return self._translate(self._translator, sources, options)
        with _SEED_LOCK:
            ctranslate2.set_random_seed(options.seed)
            translator = self._open(1)  # Only a new translator's thread reads the seed.
            return self._translate(
                translator, sources, options, sampling_topk=0, sampling_temperature=options.temperature
            )

    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        """Return the log-probability of each target's tokens, and of its end."""
        results = self._translator.score_batch(
            _to_tokens(sources, self._tokeniser.source.words),
            _to_tokens(targets, self._tokeniser.target.words),
            max_batch_size=_SCORING_BATCH_SIZE,
        )
        return [result.log_probs for result in results]

    def _translate(
        self, translator: Any, sources: Sequence[Sequence[int]], options: SearchOptions, **sampling: object
    ) -> list[list[TokenHypothesis]]:
        batch = _to_tokens(sources, self._tokeniser.source.words)
        prefixes = _to_tokens([options.prefix] * len(batch), self._tokeniser.target.words)
        results = translator.translate_batch(
            batch,
            target_prefix=prefixes if options.prefix else None,
            beam_size=options.beam_size,
            num_hypotheses=options.beam_size,
            max_decoding_length=options.max_length,
            length_penalty=0,  # With any other, poor hypotheses that end early can stop the search.
            return_scores=True,
            return_attention=options.return_attention,
            return_end_token=True,
            **sampling,
        )
        n_best_lists = []
        for result in results:
            outputs = zip_longest(result.hypotheses, result.scores, result.attention)
            n_best_lists.append([self._hypothesis(*output) for output in outputs])
        if options.return_attention and options.beam_size > 1 and len(batch) > 1:
            # In a batch, CTranslate2's beam search gives each first token another sentence's attention.
            first_steps = translator.translate_batch(
                batch, beam_size=1, max_decoding_length=1, return_attention=True
            )
            for hypotheses, first_step in zip(n_best_lists, first_steps, strict=True):
                for hypothesis in hypotheses:
                    hypothesis.alignment[0] = _argmax(first_step.attention[0][0])
        return n_best_lists

    def _hypothesis(
        self, tokens: list[str], log_probability: float, attention: list[list[float]] | None
    ) -> TokenHypothesis:
        ids = [self._target_ids[token] for token in tokens]
        if ids[-1] == SENTENCE_END:
            ids.pop()
        alignment = list(map(_argmax, attention[: len(ids)])) if attention else [0] * len(ids)
        return TokenHypothesis(ids, log_probability, alignment)


def _to_tokens(sentences: Sequence[Sequence[int]], vocabulary: Sequence[str]) -> list[list[str]]:
    return [[vocabulary[token_id] for token_id in ids] for ids in sentences]


def _argmax(weights: list[float]) -> int:
    return weights.index(max(weights))
