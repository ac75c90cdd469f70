"""From a Moses text model to a phrase model."""

import logging
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from dragoman.engines.base import MAX_BEAM
from dragoman.engines.phrase.context.network import ContextNetwork, no_context
from dragoman.engines.phrase.decoding.search import BUILT_PER_SURVIVOR, MAX_DISTORTION, MAX_SPAN
from dragoman.engines.phrase.features import LOG_FLOOR, feature_names
from dragoman.engines.phrase.language_models import TargetLanguageModels, no_classes
from dragoman.engines.phrase.model import (
    DEFAULT_BEAM,
    DecoderConfig,
    ModelArrays,
    PhraseModel,
    Vocabularies,
    check_context,
    load_words,
    save_phrase_model,
)
from dragoman.engines.phrase.moses.ini import CLASS_MODEL, MosesIni, read_ini
from dragoman.engines.phrase.phrase_table import LINK_BITS, PhrasePairs, build_table
from dragoman.engines.phrase.text_processing import TextConventions
from dragoman.engines.registry import Languages
from dragoman.errors import FileError
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.lm.arpa import read_arpa
from dragoman.lm.ngram_model import LanguageModel, NGrams, build_language_model
from dragoman.text.lines import iter_numbered_lines
from dragoman.text.moses_escapes import unescape
from dragoman.text.vocabulary import MARKERS, SENTENCE_START, Vocabulary
from dragoman.util.progress import track_progress
from dragoman.util.storage import load_arrays, read_json


class Words(NamedTuple):
    """What reading a table adds to."""

    source: Vocabulary
    target: Vocabulary
    classes: dict[str, str] | None  # by target word, if the table writes `word|class`


log = logging.getLogger("dragoman")

# Beside the ini of a model that was exported from here, with what Moses has no place for.
CONVENTIONS_FILE, CONTEXT_FOLDER = "dragoman.json", "dragoman-context"
COPY_CLASS = "UNK"  # the factor that Moses gives to a word that it copies
# These differ in how the table was counted, and not in how the decoder reads it.
_REORDERINGS = ("msd-bidirectional-fe", "wbe-msd-bidirectional-fe", "phrase-msd-bidirectional-fe")


def import_moses(ini: Path, files: Path, languages: Languages) -> tuple[str | None, str | None]:
    """Save a Moses text model as a phrase model in `files`, and return its languages if they are known."""
    model = read_moses(ini, languages)
    save_phrase_model(model, files)
    return model.lexis.conventions.source, model.lexis.conventions.target


def read_moses(path: Path, languages: Languages) -> PhraseModel:
    ini = read_ini(path)
    table, reordering = ini.require("PhraseDictionaryMemory"), ini.features.get("LexicalReordering")
    if reordering and reordering.arguments.get("type", "").removesuffix("-allff") not in _REORDERINGS:
        raise reordering.error("is not of the type wbe-msd-bidirectional-fe, which alone can be imported")
    columns = max(1, table.number("num-features", 4))
    decoding = _decoding(ini, columns)
    files = table.file(), columns, reordering.file() if reordering else None
    with track_progress("Reading the language model"):
        ngrams, target = read_arpa(ini.require("KENLM").file())
        class_model = ini.features.get(CLASS_MODEL)
        classes = read_arpa(class_model.file()) if class_model else None
    with track_progress("Reading the phrase table"):
        source = Vocabulary()
        words = Words(source, target, {} if table.arguments.get("output-factor") == "0,1" else None)
        pairs = read_tables(*files, min(ini.number("max-phrase-length", 20), MAX_SPAN), words)
    over_classes = _class_model(*classes, words) if classes else no_classes(len(target.words))
    fluency = TargetLanguageModels(build_language_model(ngrams), *over_classes)
    if (exported := path.with_name(CONVENTIONS_FILE)).is_file():
        conventions = read_json(exported, TextConventions)
    else:
        usual_forms = _usual_forms(pairs, source) if _is_truecased(ngrams, target) else None
        conventions = TextConventions(None, None, plain_moses=True, usual_forms=usual_forms)
    if languages:
        conventions = msgspec.structs.replace(conventions, source=languages[0], target=languages[1])
    if not conventions.plain_moses:
        source, target = Vocabulary(map(unescape, source)), Vocabulary(map(unescape, target))
    context = no_context()
    if (folder := path.with_name(CONTEXT_FOLDER)).is_dir():
        context = _context(folder, source, target)
        decoding.weights["context_model"] = read_json(folder / "weight.json", float)
    tables = ModelArrays(build_table(pairs, fluency), fluency, context)
    return PhraseModel(Vocabularies(conventions, source, target), tables, decoding)


def _context(folder: Path, source: Vocabulary, target: Vocabulary) -> ContextNetwork:
    """For these numberings. Source words that are in no phrase pair are added, since it reads them too."""
    numberings = load_words(folder)
    context = check_context(load_arrays(ContextNetwork, folder), *numberings, folder)
    source.add(numberings[0])
    return ContextNetwork(
        *(
            np.ascontiguousarray(vectors[[*range(len(MARKERS)), *theirs.lookup(ours)]], np.float32)
            for vectors, theirs, ours in zip(context, numberings, (source, target), strict=True)
        )
    )


def _class_model(ngrams: list[NGrams], names: Vocabulary, words: Words) -> tuple[LanguageModel, Array]:
    classes = words.classes or {}
    class_of = names.lookup(classes.get(word, COPY_CLASS) for word in words.target.words)
    return build_language_model(ngrams), np.array(class_of, np.int32)


def _decoding(ini: MosesIni, columns: int) -> DecoderConfig:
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
    return DecoderConfig(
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


# Reading Moses's phrase and reordering tables.


MAX_TARGET_WORDS = 100
_Row = tuple[int, list[str], list[str], list[float], str]


def read_tables(
    phrases: Path, columns: int, reordering: Path | None, max_length: int, found: Words
) -> PhrasePairs:
    """Source phrases longer than `max_length` are left out, since Moses would never use them either."""
    source, target, classes = found
    sources: dict[tuple[int, ...], int] = {}
    pair_numbers: dict[tuple[int, ...], int] = {}
    source_of_pair, lengths, words, links, scores = array("i"), array("i"), array("i"), array("B"), array("d")
    for number, source_words, target_words, values, linked in _rows(phrases, columns):
        if len(source_words) > max_length:
            continue
        phrase = sources.setdefault(tuple(source.add(source_words)), len(sources))
        translation = target.add(
            target_words if classes is None else _strip_classes(phrases, number, target_words, classes)
        )
        if pair_numbers.setdefault((phrase, *translation), len(lengths)) != len(lengths):
            raise FileError(phrases, "this phrase pair is listed twice", number)
        source_of_pair.append(phrase)
        lengths.append(len(translation))
        words.extend(translation)
        links.extend(_link_masks(phrases, number, linked, len(source_words), len(translation)))
        scores.extend(values)
    if not sources:
        raise FileError(phrases, "holds no phrase pairs")
    orientations = np.ones((len(lengths), 6))  # a pair without an entry scores nothing, as in Moses
    for _, source_words, target_words, values, _ in _rows(reordering, 6) if reordering else ():
        phrase = sources.get(tuple(source.lookup(source_words)), -1)
        if (pair := pair_numbers.get((phrase, *target.lookup(target_words)))) is not None:
            orientations[pair] = values
    order, offsets = np.argsort(source_of_pair, kind="stable"), lengths_to_offsets(lengths)
    return PhrasePairs(
        from_lists(list(sources)),
        np.bincount(source_of_pair).astype(np.int32),
        Ragged(np.array(words, np.int32), offsets).take(order),
        Ragged(np.array(links, np.uint8), offsets).take(order).values,
        _logs(np.array(scores).reshape(-1, columns)[order]),
        _logs(orientations[order]),
    )


def _strip_classes(path: Path, line: int, factored: list[str], classes: dict[str, str]) -> list[str]:
    words = []
    for word, _, word_class in (written.partition("|") for written in factored):
        if not word or not word_class or classes.setdefault(word, word_class) != word_class:
            raise FileError(path, f"'{word}' should always have the same second factor, as word|class", line)
        words.append(word)
    return words


def _logs(probabilities: Array) -> Array:
    logs: Array = np.log(np.maximum(probabilities, np.exp(LOG_FLOOR))).astype(np.float32)
    return logs


def _rows(path: Path, columns: int) -> Iterator[_Row]:
    for number, line in iter_numbered_lines(path):
        if not line.strip():
            continue
        # Not split(): a no-break space can be a part of a word.
        source, target, scores, links, *_ = (*line.replace("\t", " ").split("|||"), "", "", "")
        source_words, target_words = (list(filter(None, phrase.split(" "))) for phrase in (source, target))
        try:
            values = [float(score) for score in scores.split()]
        except ValueError:
            values = []
        if not (
            source_words and target_words and len(values) == columns and all(0 <= v < 1e30 for v in values)
        ):
            raise FileError(
                path, f"this should be 'source ||| target ||| ' and {columns} probabilities", number
            )
        if len(target_words) > MAX_TARGET_WORDS:
            raise FileError(path, f"a phrase may have at most {MAX_TARGET_WORDS} words", number)
        yield number, source_words, target_words, values, links


def _link_masks(path: Path, line: int, links: str, source_length: int, target_length: int) -> list[int]:
    masks = [0] * target_length
    for link in links.split():
        source, _, target = link.partition("-")
        numeric = source.isdecimal() and target.isdecimal() and len(link) < 8
        if not (numeric and int(source) < source_length and int(target) < target_length):
            raise FileError(path, f"'{link[:20]}' is not a link inside this phrase pair", line)
        masks[int(target)] |= 1 << int(source) if int(source) < LINK_BITS else 0
    return masks
