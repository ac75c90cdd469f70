"""Finding a job's languages in its files and its memories, where the user has not given them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from dragoman.analysis.inputs import JobFile
from dragoman.checks.language_id import guess_language
from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.corpus.reading import find_corpus_languages, read_memory_entries
from dragoman.errors import DragomanError, FileError
from dragoman.project.corrections import Languages
from dragoman.project.plan import languages_differ
from dragoman.text.script import split_words
from dragoman.util.options import option
from dragoman.util.paths import StrPath

# Two plain files are read in their order, whatever their languages. These codes are for private use.
_UNNAMED = ("qaa", "qab")
_ENTRIES_COMPARED = 1000


def stated_languages(files: Sequence[JobFile], given: Languages) -> Languages:
    """Fill in each language that was not given, if the files that state it agree."""
    source, target = given
    for file in files:
        stated, _ = file.languages
        if languages_differ(stated, source):
            raise FileError(file.name, f"is in {stated}, and the job is from {source}; analyse it by itself")
    source = source or _agreed(file.languages[0] for file in files)
    # Variants such as pt and pt-BR are one source, but each needs its own translation.
    targets = {file.languages[1] for file in files} - {None}
    if not target and len(targets) == 1:
        [target] = targets
    return source, target


def read_memories(
    names: Sequence[StrPath], files: Sequence[JobFile], known: Languages, encoding: str | None
) -> tuple[list[list[MemoryEntry]], Languages]:
    """Read the memories, and return them with the job's languages, which the first may have to tell."""
    first, *others = names
    source, target = known
    if not target and any(file.languages[1] for file in files):
        raise DragomanError(
            "the files are translated into several languages, and a memory serves one; "
            f"analyse each language's files by themselves, or add {option('--to')}"
        )
    texts = [text for file in files for text in file.texts()]
    if not source or not target:
        source, target = _complete_languages(first, known, texts, encoding)
    entries = read_memory_entries(first, source, target, encoding)
    if not any(known) and not _is_two_files(first) and _reads_backwards(entries, texts):
        source, target = target, source
        entries = [MemoryEntry(entry.target, entry.source, entry.date, key=entry.key) for entry in entries]
    memories = [entries, *(read_memory_entries(name, source, target, encoding) for name in others)]
    return memories, (None if source in _UNNAMED else source, None if target in _UNNAMED else target)


def _is_two_files(name: StrPath) -> bool:
    return "," in os.fspath(name) and not Path(name).exists()


def _agreed(languages: Iterable[str | None]) -> str | None:
    stated = [language for language in languages if language]
    if not stated or any(languages_differ(stated[0], other) for other in stated):
        return None
    return stated[0]


def _complete_languages(
    name: StrPath, known: Languages, texts: Sequence[str], encoding: str | None
) -> tuple[str, str]:
    """Return the known language with the memory's other one, or its two languages in any order."""
    source, target = known
    offered = find_corpus_languages(name, source, target, encoding)
    if _is_two_files(name):
        first, second = offered if len(offered) == 2 else _UNNAMED
        return source or first, target or second
    if len(offered) > 2 and not source:
        source = guess_language(texts)
    unused = [
        language
        for language in offered
        if all(languages_differ(language, taken) for taken in (source, target) if taken)
    ]
    missing = [flag for flag, language in (("--from", source), ("--to", target)) if not language]
    if len(unused) != len(missing):
        problem = (
            f"has the languages {', '.join(offered)}" if len(offered) > 1 else "does not name its languages"
        )
        raise FileError(name, f"{problem}; add {' and '.join(map(option, missing))}")
    return source or unused.pop(0), target or unused.pop(0)


def _reads_backwards(entries: Sequence[MemoryEntry], texts: Sequence[str]) -> bool:
    """Tell whether the job's words are commoner in the memory's translations than in its sources."""
    job_words = set(split_words(" ".join(texts).lower()))
    # A sample is enough, unless it has none of the words of a very small job.
    for step in (len(entries) // _ENTRIES_COMPARED + 1, 1):
        sample = entries[::step]
        in_sources = sum(len(job_words.intersection(split_words(entry.source.lower()))) for entry in sample)
        in_targets = sum(len(job_words.intersection(split_words(entry.target.lower()))) for entry in sample)
        if in_sources != in_targets:
            break
    return in_targets > in_sources
