"""Building a network from its configuration."""

from pathlib import Path

import torch

from dragoman.engines.neural.config import ModelConfig, TransformerConfig
from dragoman.engines.neural.model import load_weights
from dragoman.engines.neural.networks.base import Network
from dragoman.engines.neural.networks.recurrent import RecurrentNetwork
from dragoman.engines.neural.networks.transformer import Transformer
from dragoman.errors import FileError


def build_network(config: ModelConfig, seed: int = 0) -> Network:
    """Build a network with random weights, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        return Transformer(config) if isinstance(config, TransformerConfig) else RecurrentNetwork(config)


def load_network(config: ModelConfig, path: Path) -> Network:
    """Build a network with the weights in a file."""
    network = build_network(config)
    try:
        network.load_state_dict({name: torch.from_numpy(array) for name, array in load_weights(path).items()})
    except RuntimeError:
        raise FileError(path, "belongs to another network; copy or train the model again") from None
    return network
