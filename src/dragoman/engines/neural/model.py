"""A neural engine's files. None of this needs PyTorch."""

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
_CHECKPOINTS = "checkpoints"
_DESCRIPTION = "network.json"
_LEXICON = "lexicon.json"


class NetworkDescription(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    shape: ModelConfig
    lowercase: bool
    longest_words: Annotated[int, msgspec.Meta(ge=1)]  # hardly any training sentence was longer
    length_ratio: Annotated[float, msgspec.Meta(gt=0)]  # target tokens for each source token
    length_reward: float
    wait: Annotated[int, msgspec.Meta(ge=1)] | None = None  # if it was trained for only one
    pace: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # source words to read for each word written
    capitalises: Literal[False] | msgspec.UnsetType = msgspec.UNSET  # stored if the target's sentences do not


class NeuralModel(NamedTuple):
    """All but the weights."""

    description: NetworkDescription
    tokeniser: NetworkTokeniser
    known_words: KnownWords


def save_model(model: NeuralModel, folder: Path) -> None:
    write_json(folder / _DESCRIPTION, model.description)
    write_json(folder / _LEXICON, model.known_words)
    model.tokeniser.save(folder)


def load_description(folder: Path) -> NetworkDescription:
    return read_json(folder / _DESCRIPTION, NetworkDescription)


def load_model(folder: Path) -> NeuralModel:
    return NeuralModel(
        load_description(folder), load_network_tokeniser(folder), read_json(folder / _LEXICON, KnownWords)
    )


def checkpoint_path(folder: Path, epoch: int) -> Path:
    return folder / _CHECKPOINTS / f"{epoch}.safetensors"


def checkpoint_epochs(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in (folder / _CHECKPOINTS).glob("[0-9]*.safetensors"))


def save_weights(weights: dict[str, Array], path: Path) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(safetensors.numpy.save(weights))


def load_weights(path: Path) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except safetensors.SafetensorError:
        raise DamagedModelError(path) from None
