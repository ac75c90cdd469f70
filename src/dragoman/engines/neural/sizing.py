"""The networks that a plan chooses among, and what each costs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from dragoman.engines.neural.settings import NeuralSettings, RecurrentSettings, TransformerSettings
from dragoman.engines.neural.shape import RecurrentShape, Shape, TransformerShape
from dragoman.errors import DragomanError

Value = TypeVar("Value")

_WHOLE_WORDS = 50_000
# Width, encoder layers and decoder layers. A shallow decoder loses little, and translates faster.
_TRANSFORMERS = [
    (64, 2, 1),
    (96, 2, 1),
    (128, 2, 1),
    (128, 3, 2),
    (160, 3, 2),
    (192, 3, 2),
    (256, 4, 2),
    (320, 4, 2),
    (384, 6, 3),
    (512, 6, 3),
]
_RECURRENT = [(64, 1, 1), (96, 1, 1), (128, 1, 1), (192, 1, 1), (256, 1, 1), (384, 2, 1), (512, 2, 2)]
_MOST_WEIGHTS = 1_000_000_000


class Base(NamedTuple):
    shape: Shape
    tokens: str


def multiplications(shape: Shape) -> int:
    """For one source and one target token. It is also about the number of weights."""
    square = shape.width**2
    if isinstance(shape, TransformerShape):
        layers = (shape.encoder_layers + shape.decoder_layers) * (
            4 * square + 2 * shape.width * shape.feed_forward
        )
        layers += shape.decoder_layers * 4 * square
    else:
        layers = (6 * shape.encoder_layers + 8 * shape.decoder_layers + 7) * square
    return layers + shape.width * shape.target_tokens


def check_shape(shape: Shape) -> Shape:
    if shape.width % 2:
        raise DragomanError(f"width cannot be {shape.width}; --set width takes an even number")
    if isinstance(shape, TransformerShape) and shape.width % (2 * shape.heads):
        raise DragomanError(
            f"width {shape.width} is no multiple of twice {shape.heads} heads; change --set width or heads"
        )
    if multiplications(shape) > _MOST_WEIGHTS:
        raise DragomanError("that network would have over a billion weights; lower --set width or vocabulary")
    return shape


def given_or(given: Value | None, chosen: Value) -> Value:
    return chosen if given is None else given


def shapes_to_choose_from(engine: str, settings: NeuralSettings, corpus: float) -> Sequence[Shape]:
    """From small to large."""
    shapes: list[Shape] = []
    for width, encoder_layers, decoder_layers in _TRANSFORMERS if engine == "transformer" else _RECURRENT:
        width, words = given_or(settings.width, width), settings.tokens == "words"
        vocabulary = given_or(
            settings.vocabulary,
            min(_WHOLE_WORDS, round(corpus / 30) + 500) if words else _subwords(corpus, width),
        )
        common: dict[str, Any] = {
            "source_tokens": vocabulary,
            "target_tokens": vocabulary,
            "tied": not words,
            "width": width,
            "encoder_layers": given_or(settings.encoder_layers, encoder_layers),
            "decoder_layers": given_or(settings.decoder_layers, decoder_layers),
        }
        if isinstance(settings, TransformerSettings):
            heads = math.gcd(8 if width >= 384 else 4, width // 2)
            shapes.append(
                TransformerShape(
                    **common,
                    heads=given_or(settings.heads, heads),
                    feed_forward=given_or(settings.feed_forward, 3 * width),
                    simultaneous=bool(settings.simultaneous or settings.wait),
                )
            )
        elif isinstance(settings, RecurrentSettings):
            shapes.append(
                RecurrentShape(
                    **common,
                    cell="gru" if engine == "gru" else "lstm",
                    bidirectional=given_or(settings.bidirectional, True),
                    input_feeding=given_or(settings.input_feeding, True),
                    attention=settings.attention or "general",
                    focus=settings.focus or "global",
                    window=settings.window or 10,
                )
            )
    return shapes


def inherited_shape(base: Base, settings: NeuralSettings) -> Shape:
    fixed = msgspec.structs.asdict(base.shape) | {
        "tokens": base.tokens,
        "vocabulary": base.shape.target_tokens,
    }
    fixed.pop("simultaneous", None)
    for key, value in fixed.items():
        if getattr(settings, key, None) not in (None, value):
            raise DragomanError(
                f"the --base model has {key}={str(value).lower()}, which stays; leave out --set {key}"
            )
    if isinstance(settings, TransformerSettings) and (settings.wait or settings.simultaneous is not None):
        return msgspec.structs.replace(base.shape, simultaneous=bool(settings.wait or settings.simultaneous))
    return base.shape


def _subwords(corpus: float, width: int) -> int:
    """Each must occur often enough to be learnt, and the output layer must not take most of the time."""
    return max(500, int(round(min(5.5 * math.sqrt(corpus), width**2 / 9 + 1000, 32_000), -2)))
