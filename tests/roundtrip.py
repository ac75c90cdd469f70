"""A text or some bytes as a file: opened, or through a translator."""

import unicodedata

import dragoman
from dragoman.formats.detection import detect_format
from dragoman.formats.registry import open_document
from dragoman.formats.source import read_source

PSEUDO = dragoman.load("pseudo")


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def opened(folder, name, content):
    path = saved(folder, name, content)
    return open_document(read_source(path), detect_format(path))


def sources(folder, name, content):
    return [unit.source for unit in opened(folder, name, content).units]


def translated(folder, name, content, translator=PSEUDO):
    """Return the path of a fresh translation."""
    out = folder / "out" / name
    out.unlink(missing_ok=True)
    dragoman.translate_file(translator, saved(folder, name, content), out)
    return out


def without_accents(text):
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))
