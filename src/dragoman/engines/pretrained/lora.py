"""Low-rank adaptation (Hu et al. 2022): the model's weights are frozen, and a change to each is learnt."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.networks.base import DecoderOutput, TrainableNetwork
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.kernels.ragged import Array


class _LoraLinear(nn.Module):
    """A linear layer whose matrix is `weight + scale * up @ down`."""

    def __init__(self, linear: nn.Linear, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = linear.weight
        self.bias = linear.bias
        # A change is in proportion to the matrix, whose size differs a hundredfold within one T5.
        self.scale = float(linear.weight.std()) * linear.in_features**0.5
        self.down = nn.Parameter(
            torch.randn(rank, linear.in_features, generator=generator) / linear.in_features**0.5
        )
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        change = functional.linear(functional.linear(inputs, self.down) * self.scale, self.up)
        return functional.linear(inputs, self.weight, self.bias) + change


class LoraNetwork(TrainableNetwork):
    """A Hugging Face model with an adapter on each linear layer of its encoder and decoder."""

    def __init__(self, model: Any, rank: int, seed: int) -> None:
        super().__init__()
        model.requires_grad_(False)
        self.encoder = model.get_encoder()
        self.decoder = model.get_decoder()
        self._start_token = model.config.decoder_start_token_id
        generator = torch.Generator().manual_seed(seed % 2**63)
        for name, module in list(self.named_modules()):
            if isinstance(module, nn.Linear):
                self.set_submodule(name, _LoraLinear(module, rank, generator))
        self.output: Tensor
        self.register_buffer("output", _output_matrix(model))

    def output_layer(self) -> Tensor:
        """Return the frozen output layer (vocabulary, width), with one more column if it has a bias."""
        return self.output

    def forward(self, source: PackedBatch, target_input: PackedBatch) -> DecoderOutput:
        """Decode with teacher forcing. The output has no attention weights."""
        source_ids = source.pad(source.tokens[:, None])[..., 0]  # (batch, src_len)
        target_ids = target_input.pad(target_input.tokens[:, None])[..., 0]  # (batch, trg_len)
        target_ids[:, 0] = self._start_token
        encoder_output = self.encoder(input_ids=source_ids, attention_mask=~source.padding).last_hidden_state
        decoder_output = self.decoder(
            input_ids=target_ids,
            encoder_hidden_states=encoder_output,
            encoder_attention_mask=~source.padding,
            use_cache=False,
        ).last_hidden_state
        hidden = target_input.unpad(decoder_output)  # (tokens, width)
        bias_columns = self.output.shape[1] - hidden.shape[1]
        return DecoderOutput(functional.pad(hidden, (0, bias_columns), value=1.0), attention=hidden[:0])

    def merge_into(self, model: Any, weights: Mapping[str, Array]) -> None:
        """Add the learnt changes to `model`, which is a fresh copy of the one that this adapts."""
        stacks = nn.ModuleDict({"encoder": model.get_encoder(), "decoder": model.get_decoder()})
        for name, module in self.named_modules():
            if isinstance(module, _LoraLinear):
                change = torch.from_numpy(weights[f"{name}.up"] @ weights[f"{name}.down"])
                stacks.get_parameter(f"{name}.weight").data += module.scale * change


def _output_matrix(model: Any) -> Tensor:
    config = model.config
    matrix: Tensor = model.lm_head.weight.clone()
    if config.model_type == "t5" and getattr(config, "scale_decoder_outputs", config.tie_word_embeddings):
        matrix *= config.d_model**-0.5
    # Marian's bias becomes a last column, which meets a constant 1 in the hidden state.
    bias = getattr(model, "final_logits_bias", None)
    return matrix if bias is None else torch.cat([matrix, bias.T], 1)
