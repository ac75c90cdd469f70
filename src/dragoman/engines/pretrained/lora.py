"""Low-rank adaptation (Hu et al. 2022): the model's weights stay, and a small change to each is learnt."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.networks.base import DecoderOutput, TrainableNetwork
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.kernels.ragged import Array


class _LoraLinear(nn.Module):
    def __init__(self, linear: nn.Linear, rank: int, chance: torch.Generator) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        # A change is in proportion to the matrix, whose size differs a hundredfold within one T5.
        self.scale = float(linear.weight.std()) * linear.in_features**0.5
        self.down = nn.Parameter(
            torch.randn(rank, linear.in_features, generator=chance) / linear.in_features**0.5
        )
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        change = functional.linear(functional.linear(inputs, self.down) * self.scale, self.up)
        return functional.linear(inputs, self.weight, self.bias) + change


class LoraNetwork(TrainableNetwork):
    def __init__(self, model: Any, rank: int, seed: int) -> None:
        super().__init__()
        model.requires_grad_(False)
        self.encoder, self.decoder, config = model.get_encoder(), model.get_decoder(), model.config
        self._start, chance = config.decoder_start_token_id, torch.Generator().manual_seed(seed % 2**63)
        for name, module in list(self.named_modules()):
            if isinstance(module, nn.Linear):
                self.set_submodule(name, _LoraLinear(module, rank, chance))
        is_scaled = config.model_type == "t5" and getattr(
            config, "scale_decoder_outputs", config.tie_word_embeddings
        )
        table = model.lm_head.weight * (config.d_model**-0.5 if is_scaled else 1)
        # Marian's bias becomes a last column, which meets a constant 1.
        bias = getattr(model, "final_logits_bias", None)
        self.output: Tensor
        self.register_buffer("output", table if bias is None else torch.cat([table, bias.T], 1))

    def table(self, name: str) -> Tensor:
        return self.output

    def forward(self, source: PackedBatch, written: PackedBatch) -> DecoderOutput:
        given, seen = (rows.pad(rows.tokens[:, None])[..., 0] for rows in (source, written))
        seen[:, 0] = self._start
        encoded = self.encoder(input_ids=given, attention_mask=~source.padding).last_hidden_state
        decoded = self.decoder(
            input_ids=seen,
            encoder_hidden_states=encoded,
            encoder_attention_mask=~source.padding,
            use_cache=False,
        )
        states = written.unpad(decoded.last_hidden_state)
        return DecoderOutput(
            functional.pad(states, (0, self.output.shape[1] - states.shape[1]), value=1.0), states[:0]
        )

    def merge_into(self, model: Any, weights: Mapping[str, Array]) -> None:
        """`model` is another copy of the one that this adapts."""
        stacks = nn.ModuleDict({"encoder": model.get_encoder(), "decoder": model.get_decoder()})
        for name, module in self.named_modules():
            if isinstance(module, _LoraLinear):
                change = torch.from_numpy(weights[f"{name}.up"] @ weights[f"{name}.down"])
                stacks.get_parameter(f"{name}.weight").data += module.scale * change
