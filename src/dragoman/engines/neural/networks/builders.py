"""From a shape to a network."""

from pathlib import Path

import torch

from dragoman.engines.neural.config import ModelConfig, TransformerConfig
from dragoman.engines.neural.model import load_weights
from dragoman.engines.neural.networks.base import Network
from dragoman.engines.neural.networks.recurrent import RecurrentNetwork
from dragoman.engines.neural.networks.transformer import Transformer
from dragoman.errors import FileError


def build_network(shape: ModelConfig, seed: int = 0) -> Network:
    """With random weights. The caller's random numbers are left as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        return Transformer(shape) if isinstance(shape, TransformerConfig) else RecurrentNetwork(shape)


def load_network(shape: ModelConfig, path: Path) -> Network:
    network = build_network(shape)
    try:
        network.load_state_dict({name: torch.from_numpy(array) for name, array in load_weights(path).items()})
    except RuntimeError:
        raise FileError(path, "belongs to another network; copy or train the model again") from None
    return network
