"""From a phrase model to a Moses text model."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.engines.phrase import features
from dragoman.engines.phrase.model import PhraseModel, load_phrase_model, save_words
from dragoman.engines.phrase.moses.importer import CONTEXT_FOLDER, CONVENTIONS_FILE, COPY_CLASS
from dragoman.engines.phrase.phrase_table import LINK_BITS, PhrasePairs
from dragoman.engines.registry import Languages
from dragoman.kernels.ragged import lengths_to_offsets
from dragoman.lm.arpa import write_arpa
from dragoman.lm.ngram_model import list_ngrams
from dragoman.text.moses_escapes import escape
from dragoman.text.vocabulary import MARKERS, UNKNOWN
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_text_file, save_arrays, write_json

_INI = """\
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
{decoding.distortion_limit}

[search-algorithm]
1

[cube-pruning-pop-limit]
{decoding.beam}

[feature]
{features}

[weight]
{weights}
"""
_BITS = [[bit for bit in range(LINK_BITS) if mask >> bit & 1] for mask in range(1 << LINK_BITS)]


class _Row(NamedTuple):
    words: list[int]
    links: list[int]
    scores: list[float]
    orientations: list[float]


def export_moses(files: Path, out: Path, languages: Languages) -> None:
    """Write the phrase model in `files` to the folder `out`, as a Moses text model."""
    write_moses(load_phrase_model(files), out)


def write_moses(model: PhraseModel, folder: Path) -> None:
    (conventions, *vocabularies), pairs, fluency = (
        model.lexis,
        model.tables.phrases.pairs,
        model.tables.fluency,
    )
    source, target = (
        [*MARKERS, *(words if conventions.plain_moses else map(escape, words))] for words in vocabularies
    )
    with track_progress("Writing the language model"), atomic_text_file(folder / "lm.arpa") as out:
        write_arpa(list_ngrams(fluency.words), target, out)
    factored = target
    if fluency.has_classes:
        names = [*MARKERS, *(f"c{number}" for number in range(len(MARKERS), len(fluency.classes.unigrams)))]
        names[fluency.class_of[UNKNOWN]] = (
            COPY_CLASS if fluency.class_of[UNKNOWN] != UNKNOWN else MARKERS[UNKNOWN]
        )
        factored = [
            f"{word}|{names[number]}" for word, number in zip(target, fluency.class_of.tolist(), strict=True)
        ]
        with atomic_text_file(folder / "classes.arpa") as out:
            write_arpa(list_ngrams(fluency.classes), names, out)
    with (
        track_progress("Writing the phrase table", pairs.sources.n_rows) as advance,
        atomic_text_file(folder / "phrase-table.gz") as phrases,
        atomic_text_file(folder / "reordering-table.gz") as reordering,
    ):
        for opening, rows in _by_source(pairs, source):
            phrases.writelines(sorted(_phrase_line(opening, row, factored) for row in rows))
            reordering.writelines(
                sorted(_line(opening, row, target, row.orientations) + "\n" for row in rows)
            )
            advance(1)
    write_json(folder / CONVENTIONS_FILE, conventions)
    if model.tables.context.width:
        save_arrays(model.tables.context, folder / CONTEXT_FOLDER)
        save_words(model.lexis, folder / CONTEXT_FOLDER)
        write_json(folder / CONTEXT_FOLDER / "weight.json", model.decoding.weights["context_model"])
    with atomic_text_file(folder / "moses.ini") as out:
        out.write(_ini(model))


def _ini(model: PhraseModel) -> str:
    fluency, weights = model.tables.fluency, [f"{weight:.9g}" for weight in model.decoding.weights.values()]
    translation = weights[features.TRANSLATION :]
    table = (
        f"num-features={len(translation)} path=phrase-table.gz table-limit={model.decoding.table_limit} "
        f"input-factor=0 output-factor={'0,1' if fluency.has_classes else '0'}"
    )
    reordering = (
        "num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering-table.gz "
        "input-factor=0 output-factor=0"
    )
    parts = [
        ("UnknownWordPenalty", "UnknownWordPenalty0", "", [weights[features.UNKNOWN_PENALTY]]),
        ("WordPenalty", "WordPenalty0", "", [weights[features.WORD_PENALTY]]),
        ("PhrasePenalty", "PhrasePenalty0", "", [weights[features.PHRASE_PENALTY]]),
        ("Distortion", "Distortion0", "", [weights[features.DISTORTION]]),
        ("PhraseDictionaryMemory", "TranslationModel0", table, translation),
        (
            "LexicalReordering",
            "LexicalReordering0",
            reordering,
            weights[features.REORDERING : features.TRANSLATION],
        ),
        (
            "KENLM",
            "LM0",
            f"factor=0 path=lm.arpa order={fluency.words.order}",
            [weights[features.LANGUAGE_MODEL]],
        ),
    ]
    if fluency.has_classes:
        arguments = f"factor=1 path=classes.arpa order={fluency.classes.order}"
        parts.append(("KENLM", "LM1", arguments, [weights[features.CLASS_MODEL]]))
    return _INI.format(
        decoding=model.decoding,
        features="\n".join(f"{kind} name={name} {arguments}".rstrip() for kind, name, arguments, _ in parts),
        weights="\n".join(f"{name}= {' '.join(values)}" for _, name, _, values in parts),
    )


def _by_source(pairs: PhrasePairs, spellings: list[str]) -> Iterator[tuple[str, list[_Row]]]:
    """Each source phrase's pairs, in the byte order that Moses's binarisers need."""
    openings = [" ".join([spellings[word] for word in words]) + " ||| " for words in pairs.sources.to_lists()]
    first_pairs, offsets = lengths_to_offsets(pairs.translation_counts), pairs.targets.offsets
    for phrase in sorted(range(len(openings)), key=openings.__getitem__):
        rows = []
        for pair in range(first_pairs[phrase], first_pairs[phrase + 1]):
            place = slice(offsets[pair], offsets[pair + 1])
            columns = (
                pairs.targets.values[place],
                pairs.links[place],
                pairs.scores[pair],
                pairs.reordering[pair],
            )
            rows.append(_Row(*(column.tolist() for column in columns)))
        yield openings[phrase], rows


def _line(opening: str, row: _Row, spellings: list[str], logs: list[float]) -> str:
    probabilities = " ".join([f"{math.exp(log):.8g}" for log in logs])
    return f"{opening}{' '.join([spellings[word] for word in row.words])} ||| {probabilities}"


def _phrase_line(opening: str, row: _Row, spellings: list[str]) -> str:
    links = " ".join([f"{bit}-{position}" for position, mask in enumerate(row.links) for bit in _BITS[mask]])
    return f"{_line(opening, row, spellings, row.scores)} ||| {links}\n"
