"""The files of a neural model. Nothing here needs PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import safetensors
import safetensors.numpy

from dragoman.engines.neural.config import ModelConfig
from dragoman.engines.neural.text.known_words import KnownWords
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser, load_network_tokeniser
from dragoman.errors import DamagedModelError
from dragoman.kernels.ragged import Array
from dragoman.util.storage import atomic_path, read_json, write_json

WEIGHTS_FILE = "weights.safetensors"
CT2_FOLDER = "ctranslate2"
_CHECKPOINTS_FOLDER = "checkpoints"
_DESCRIPTION_FILE = "network.json"
_KNOWN_WORDS_FILE = "lexicon.json"

# The model format fixes the names in a weights file. These parts of a parameter's name differ there.
_STORED_NAMES = {
    "embeddings": "tables",
    "self_attn": "within",
    "cross_attn": "across",
    "feed_forward": "feed",
    "in_proj": "opening",
    "out_proj": "closing",
    "memory_proj": "memory",
    "embedding_proj": "entry",
    "input_proj": "below",
    "hidden_proj": "own",
    "key_layer": "key",
    "query_layer": "query",
    "energy_layer": "score",
    "att_vector_layer": "combine",
}
_PARAMETER_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}


class NetworkDescription(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The contents of network.json."""

    config: ModelConfig = msgspec.field(name="shape")
    lowercase: bool
    longest_words: Annotated[int, msgspec.Meta(ge=1)]  # Hardly any training sentence had more words.
    length_ratio: Annotated[float, msgspec.Meta(gt=0)]  # It is target tokens per source token.
    length_reward: float
    wait: Annotated[int, msgspec.Meta(ge=1)] | None = None  # It is set if training used only one k.
    pace: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # It is source words read per word written.
    # This is stored only if the target language's sentences do not start with a capital.
    capitalises: Literal[False] | msgspec.UnsetType = msgspec.UNSET


class NeuralModel(NamedTuple):
    """All of a neural model but its weights."""

    description: NetworkDescription
    tokeniser: NetworkTokeniser
    known_words: KnownWords


def save_model(model: NeuralModel, folder: Path) -> None:
    """Write a model's description, known words and tokeniser."""
    write_json(folder / _DESCRIPTION_FILE, model.description)
    write_json(folder / _KNOWN_WORDS_FILE, model.known_words)
    model.tokeniser.save(folder)


def load_description(folder: Path) -> NetworkDescription:
    """Read only network.json, which is quicker than reading the model."""
    return read_json(folder / _DESCRIPTION_FILE, NetworkDescription)


def load_model(folder: Path) -> NeuralModel:
    """Read what `save_model` wrote."""
    return NeuralModel(
        load_description(folder),
        load_network_tokeniser(folder),
        read_json(folder / _KNOWN_WORDS_FILE, KnownWords),
    )


def checkpoint_path(folder: Path, epoch: int) -> Path:
    """Return the file for the weights at the end of an epoch."""
    return folder / _CHECKPOINTS_FOLDER / f"{epoch}.safetensors"


def checkpoint_epochs(folder: Path) -> list[int]:
    """Return the epochs whose weights were kept, in order."""
    return sorted(int(path.stem) for path in (folder / _CHECKPOINTS_FOLDER).glob("[0-9]*.safetensors"))


def save_weights(weights: Mapping[str, Array], path: Path) -> None:
    """Write a network's parameters under their stored names."""
    save_arrays(_rename(weights, _STORED_NAMES), path)


def load_weights(path: Path) -> dict[str, Array]:
    """Read a weights file, and give each array the name of its parameter."""
    return _rename(load_arrays(path), _PARAMETER_NAMES)


def _rename(weights: Mapping[str, Array], new_names: Mapping[str, str]) -> dict[str, Array]:
    renamed = {}
    for name, array in weights.items():
        parts = [new_names.get(part, part) for part in name.split(".")]
        renamed[".".join(parts)] = array
    return renamed


def save_arrays(arrays: dict[str, Array], path: Path) -> None:
    """Write a safetensors file, which appears only once it is whole."""
    with atomic_path(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays))


def load_arrays(path: Path) -> dict[str, Array]:
    """Read a safetensors file."""
    try:
        return safetensors.numpy.load(path.read_bytes())
    except safetensors.SafetensorError:
        raise DamagedModelError(path) from None
