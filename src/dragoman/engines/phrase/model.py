"""A phrase model's parts, and their files."""

from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from dragoman.engines.base import MAX_BEAM
from dragoman.engines.phrase.context.network import ContextNetwork, no_context
from dragoman.engines.phrase.decoding.search import MAX_DISTORTION
from dragoman.engines.phrase.decoding.translation_options import DecoderModel
from dragoman.engines.phrase.features import feature_names
from dragoman.engines.phrase.language_models import TargetLanguageModels
from dragoman.engines.phrase.phrase_table import PhraseTable
from dragoman.engines.phrase.text_processing import TextConventions
from dragoman.errors import FileError
from dragoman.text.vocabulary import Vocabulary
from dragoman.util.storage import atomic_text_file, load_arrays, read_json, save_arrays, write_json

PHRASES, FLUENCY, CONTEXT = "phrases", "fluency", "context"  # where `save_arrays` puts the fields of Tables
_DECODING = "decoding.json"
_MISMATCH = "its files do not belong together; copy or train the model again"
DEFAULT_BEAM = 64
DEFAULT_TABLE_LIMIT = 20


class DecoderConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    weights: dict[str, float]
    distortion_limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_DISTORTION)]
    beam: Annotated[int, msgspec.Meta(ge=1, le=MAX_BEAM)] = DEFAULT_BEAM
    table_limit: Annotated[int, msgspec.Meta(ge=0)] = DEFAULT_TABLE_LIMIT  # 0 for none


class ModelArrays(NamedTuple):
    phrases: PhraseTable
    fluency: TargetLanguageModels
    context: ContextNetwork


class Vocabularies(NamedTuple):
    """The model's words. The target's are numbered as in the language model."""

    conventions: TextConventions
    source: Vocabulary
    target: Vocabulary


class PhraseModel(NamedTuple):
    lexis: Vocabularies
    tables: ModelArrays
    decoding: DecoderConfig

    def for_decoder(self) -> DecoderModel:
        decoding = self.decoding
        weights = np.array(list(decoding.weights.values()), np.float32)
        return DecoderModel(
            *self.tables, weights, decoding.distortion_limit, decoding.beam, decoding.table_limit
        )


def save_phrase_model(model: PhraseModel, folder: Path) -> None:
    save_arrays(model.tables, folder)
    save_all_but_tables(model, folder)


def save_all_but_tables(model: PhraseModel, folder: Path) -> None:
    save_words(model.lexis, folder)
    write_json(folder / "conventions.json", model.lexis.conventions)
    write_json(folder / _DECODING, model.decoding)  # last, for `is_complete`


def save_words(lexis: Vocabularies, folder: Path) -> None:
    for side, vocabulary in (("source", lexis.source), ("target", lexis.target)):
        with atomic_text_file(folder / f"{side}-words.txt") as file:
            file.writelines(f"{word}\n" for word in vocabulary)


def load_words(folder: Path) -> tuple[Vocabulary, Vocabulary]:
    source, target = (
        (folder / f"{side}-words.txt").read_bytes().decode(errors="replace").split("\n")[:-1]
        for side in ("source", "target")
    )
    return Vocabulary(source), Vocabulary(target)


def check_context(
    context: ContextNetwork, source: Vocabulary, target: Vocabulary, folder: Path
) -> ContextNetwork:
    shapes = (
        (len(source.words), no_context().inputs.shape[1], context.width),
        (len(target.words), context.width),
    )
    if context.width and (context.inputs.shape, context.outputs.shape) != shapes:
        raise FileError(folder, _MISMATCH)
    return context


def is_complete(folder: Path) -> bool:
    return (folder / _DECODING).exists()


def load_decoding(folder: Path) -> DecoderConfig:
    return read_json(folder / _DECODING, DecoderConfig)


def load_phrase_model(folder: Path) -> PhraseModel:
    """A model without a context network needs neither its folder nor its weight."""
    lexis = Vocabularies(read_json(folder / "conventions.json", TextConventions), *load_words(folder))
    context = load_arrays(ContextNetwork, folder / CONTEXT) if (folder / CONTEXT).exists() else no_context()
    tables = ModelArrays(
        load_arrays(PhraseTable, folder / PHRASES),
        load_arrays(TargetLanguageModels, folder / FLUENCY),
        check_context(context, lexis.source, lexis.target, folder),
    )
    decoding, names = load_decoding(folder), feature_names(tables.phrases.pairs.scores.shape[1])
    weights = {"context_model": 0.0} | decoding.weights
    if set(weights) != set(names) or len(lexis.target.words) != len(tables.fluency.class_of):
        raise FileError(folder, _MISMATCH)
    ordered = {name: weights[name] for name in names}
    return PhraseModel(lexis, tables, msgspec.structs.replace(decoding, weights=ordered))
