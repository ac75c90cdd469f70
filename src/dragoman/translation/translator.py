"""Text in, translations out, whatever the engine."""

import importlib
import os
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from dragoman.engine import MAX_BEAM, Engine, Hypothesis, Request, Search
from dragoman.errors import DragomanError
from dragoman.kernels.threads import ranges, spread, thread_count
from dragoman.text.languages import base_language
from dragoman.text.lines import normalise
from dragoman.translation import pieces
from dragoman.translation.folder import engine_files, read_info

MAX_N_BEST = 1000
# Each module has `load(folder) -> Engine`, and is imported only for a model that needs it.
_ENGINE_MODULES = {"phrase": "dragoman.phrase.engine"}
_BATCH = 16


class Translator:
    def __init__(
        self, engine: Engine, source: str | None, target: str | None, threads: int | None = None
    ) -> None:
        self.source, self.target = source, target
        self._engine = engine
        self._threads = thread_count(threads)

    def translate(self, texts: Iterable[str], *, beam: int | None = None) -> list[str]:
        """One translation for each text. A text may hold several sentences."""
        return [found[0].text for found in self.hypotheses(texts, beam=beam, details=False)]

    def hypotheses(
        self, texts: Iterable[str], *, n_best: int = 1, beam: int | None = None, details: bool = True
    ) -> list[list[Hypothesis]]:
        """Up to `n_best` translations of each text, best first. Links point into the normalised text."""
        if isinstance(texts, str):
            raise DragomanError("give a list of texts, not one string: translate([text])")
        if not 1 <= n_best <= MAX_N_BEST:
            raise DragomanError(f"--n-best must be from 1 to {MAX_N_BEST:,}")
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise DragomanError(f"--beam must be from 1 to {MAX_BEAM:,}")
        search = Search(n_best, beam, details)
        language = self.source and base_language(self.source)
        cut = [pieces.split(normalise(line), language) for line in texts]
        flat = [piece.text for line in cut for piece in line]
        batches = (flat[start:stop] for start, stop in ranges(len(flat), _BATCH))
        threads = self._threads if len(flat) > _BATCH else 1
        answers = chain.from_iterable(spread(lambda batch: self._answer(batch, search), batches, threads))
        return [pieces.join(line, list(islice(answers, len(line))), n_best) for line in cut]

    def _answer(self, texts: list[str], search: Search) -> list[list[Hypothesis]]:
        """Text without letters passes through."""
        worded = [any(map(str.isalpha, text)) for text in texts]
        requests = [Request(text) for text, has_words in zip(texts, worded, strict=True) if has_words]
        answers = iter(self._engine.translate(requests, search) if requests else ())
        return [
            next(answers) if has_words else [Hypothesis(text, 0.0)]
            for text, has_words in zip(texts, worded, strict=True)
        ]


def load_engine(name: str, files: Path) -> Engine:
    if name not in _ENGINE_MODULES:
        raise DragomanError(f"this release has no engine '{name}'; upgrade Dragoman")
    engine: Engine = importlib.import_module(_ENGINE_MODULES[name]).load(files)
    return engine


def load(model: str | os.PathLike[str], *, threads: int | None = None) -> Translator:
    """Open a model folder."""
    folder = Path(model)
    info = read_info(folder)
    return Translator(load_engine(info.engine, engine_files(folder, info)), info.source, info.target, threads)
