"""From a Moses text model to a phrase model."""

import logging
from pathlib import Path

import msgspec
import numpy as np

from dragoman.engines.base import MAX_BEAM
from dragoman.engines.phrase.context.model import Context, no_context
from dragoman.engines.phrase.features import feature_names
from dragoman.engines.phrase.fluency import Fluency, no_classes
from dragoman.engines.phrase.model import (
    DEFAULT_BEAM,
    Decoding,
    Lexis,
    PhraseModel,
    Tables,
    check_context,
    load_words,
    save_model,
)
from dragoman.engines.phrase.moses.ini import CLASS_MODEL, MosesIni, read_ini
from dragoman.engines.phrase.moses.tables import Words, read_tables
from dragoman.engines.phrase.search import BUILT_PER_SURVIVOR, MAX_DISTORTION, MAX_SPAN
from dragoman.engines.phrase.table import PhrasePairs, build_table
from dragoman.engines.phrase.wording import Conventions
from dragoman.engines.registry import Languages
from dragoman.kernels.ragged import Array
from dragoman.lm.arpa import read_arpa
from dragoman.lm.model import LanguageModel, NGrams, build_model
from dragoman.text.escaping import unescape
from dragoman.text.vocabulary import MARKERS, SENTENCE_START, Vocabulary
from dragoman.util.progress import stage
from dragoman.util.storage import load_arrays, read_json

log = logging.getLogger("dragoman")

# Beside the ini of a model that was exported from here, with what Moses has no place for.
CONVENTIONS_FILE, CONTEXT_FOLDER = "dragoman.json", "dragoman-context"
COPY_CLASS = "UNK"  # the factor that Moses gives to a word that it copies
# These differ in how the table was counted, and not in how the decoder reads it.
_REORDERINGS = ("msd-bidirectional-fe", "wbe-msd-bidirectional-fe", "phrase-msd-bidirectional-fe")


def import_moses(ini: Path, files: Path, languages: Languages) -> tuple[str | None, str | None]:
    """Save a Moses text model as a phrase model in `files`, and return its languages if they are known."""
    model = read_moses(ini, languages)
    save_model(model, files)
    return model.lexis.conventions.source, model.lexis.conventions.target


def read_moses(path: Path, languages: Languages) -> PhraseModel:
    ini = read_ini(path)
    table, reordering = ini.require("PhraseDictionaryMemory"), ini.features.get("LexicalReordering")
    if reordering and reordering.arguments.get("type", "").removesuffix("-allff") not in _REORDERINGS:
        raise reordering.error("is not of the type wbe-msd-bidirectional-fe, which alone can be imported")
    columns = max(1, table.number("num-features", 4))
    decoding = _decoding(ini, columns)
    files = table.file(), columns, reordering.file() if reordering else None
    with stage("Reading the language model"):
        ngrams, target = read_arpa(ini.require("KENLM").file())
        class_model = ini.features.get(CLASS_MODEL)
        classes = read_arpa(class_model.file()) if class_model else None
    with stage("Reading the phrase table"):
        source = Vocabulary()
        words = Words(source, target, {} if table.arguments.get("output-factor") == "0,1" else None)
        pairs = read_tables(*files, min(ini.number("max-phrase-length", 20), MAX_SPAN), words)
    over_classes = _class_model(*classes, words) if classes else no_classes(len(target.words))
    fluency = Fluency(build_model(ngrams), *over_classes)
    if (exported := path.with_name(CONVENTIONS_FILE)).is_file():
        conventions = read_json(exported, Conventions)
    else:
        usual_forms = _usual_forms(pairs, source) if _is_truecased(ngrams, target) else None
        conventions = Conventions(None, None, plain_moses=True, usual_forms=usual_forms)
    if languages:
        conventions = msgspec.structs.replace(conventions, source=languages[0], target=languages[1])
    if not conventions.plain_moses:
        source, target = Vocabulary(map(unescape, source)), Vocabulary(map(unescape, target))
    context = no_context()
    if (folder := path.with_name(CONTEXT_FOLDER)).is_dir():
        context = _context(folder, source, target)
        decoding.weights["context_model"] = read_json(folder / "weight.json", float)
    tables = Tables(build_table(pairs, fluency), fluency, context)
    return PhraseModel(Lexis(conventions, source, target), tables, decoding)


def _context(folder: Path, source: Vocabulary, target: Vocabulary) -> Context:
    """For these numberings. Source words that are in no phrase pair are added, since it reads them too."""
    numberings = load_words(folder)
    context = check_context(load_arrays(Context, folder), *numberings, folder)
    source.add(numberings[0])
    return Context(
        *(
            np.ascontiguousarray(vectors[[*range(len(MARKERS)), *theirs.known(ours)]], np.float32)
            for vectors, theirs, ours in zip(context, numberings, (source, target), strict=True)
        )
    )


def _class_model(ngrams: list[NGrams], names: Vocabulary, words: Words) -> tuple[LanguageModel, Array]:
    classes = words.classes or {}
    class_of = names.known(classes.get(word, COPY_CLASS) for word in words.target.words)
    return build_model(ngrams), np.array(class_of, np.int32)


def _decoding(ini: MosesIni, columns: int) -> Decoding:
    table = ini.require("PhraseDictionaryMemory")
    translation = table.expect_weights(columns)
    unknown = ini.features.get("UnknownWordPenalty")
    weights = [
        *ini.require("KENLM").expect_weights(1),
        *ini.weights(CLASS_MODEL),
        *ini.weights("Distortion"),
        *ini.weights("WordPenalty"),
        *ini.weights("PhrasePenalty"),
        *((unknown.weights[:1] or [1.0]) if unknown else [0.0]),
        0.0,
        *ini.weights("LexicalReordering", 6),
        *translation,
    ]
    limit = ini.number("distortion-limit", -1)
    if not 0 <= limit <= MAX_DISTORTION:
        log.warning(f"The distortion limit becomes {MAX_DISTORTION}, the highest that this decoder has.")
        limit = MAX_DISTORTION
    if ini.number("search-algorithm", 0) == 1:
        beam = ini.number("cube-pruning-pop-limit", 1000)
    else:
        beam = BUILT_PER_SURVIVOR * ini.number("stack", 200)
    named = dict(zip(feature_names(columns), weights, strict=True))
    return Decoding(
        named, limit, min(max(beam, DEFAULT_BEAM), MAX_BEAM), max(0, table.number("table-limit", 20))
    )


def _is_truecased(ngrams: list[NGrams], words: Vocabulary) -> bool:
    """Moses does not record this, but such a model's sentences often open with small letters."""
    grams = ngrams[min(1, len(ngrams) - 1)]
    opening = grams.context == SENTENCE_START
    small = np.array([word[0].islower() for word in words.words])[grams.word[opening]]
    return bool((10.0 ** grams.log_prob[opening][small]).sum() > 0.2)


def _usual_forms(pairs: PhrasePairs, words: Vocabulary) -> dict[str, str]:
    counts = np.bincount(pairs.sources.values, minlength=len(words.words))
    usual = {word.lower(): word for word in sorted(words, key=lambda word: counts[words[word]])}
    return {lower: form for lower, form in usual.items() if lower != form}
