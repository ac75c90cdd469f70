"""Text in, translations out, whatever the engine."""

import importlib
import os
import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from dragoman.engine import MAX_BEAM, Engine, Hypothesis, Loading, Request, Search
from dragoman.errors import DragomanError
from dragoman.extras import require
from dragoman.kernels.threads import ranges, spread, thread_count
from dragoman.text.languages import base_language
from dragoman.text.lines import normalise
from dragoman.translation import pieces
from dragoman.translation.folder import engine_files, read_info

MAX_N_BEST = 1000
_COLDEST, _HOTTEST = 0.01, 10
# Each module has `load(folder, loading) -> Engine`, and may need an extra. It is imported on demand.
_ENGINE_MODULES = {
    "phrase": ("dragoman.phrase.engine", None),
    "transformer": ("dragoman.neural.engine", "runtime"),
    "lstm": ("dragoman.neural.engine", "neural"),
    "gru": ("dragoman.neural.engine", "neural"),
}


class Translator:
    def __init__(
        self, engine: Engine, source: str | None, target: str | None, threads: int | None = None
    ) -> None:
        self.source, self.target = source, target
        self._engine = engine
        self._threads = thread_count(threads)

    def translate(
        self, texts: Iterable[str], *, beam: int | None = None, sample: float | None = None, seed: int = 1
    ) -> list[str]:
        """One translation for each text. A text may hold several sentences."""
        found = self.hypotheses(texts, beam=beam, details=False, sample=sample, seed=seed)
        return [hypotheses[0].text for hypotheses in found]

    def hypotheses(
        self,
        texts: Iterable[str],
        *,
        n_best: int = 1,
        beam: int | None = None,
        details: bool = True,
        sample: float | None = None,
        seed: int = 1,
    ) -> list[list[Hypothesis]]:
        """Up to `n_best` translations of each text, best first. Links point into the normalised text.

        With `sample`, they are drawn at random at that temperature.
        """
        if isinstance(texts, str):
            raise DragomanError("give a list of texts, not one string: translate([text])")
        search = _checked_search(n_best, beam, details, sample, seed)
        language, appetite = self.source and base_language(self.source), self._engine.appetite
        cut = [pieces.split(normalise(line), language, appetite) for line in texts]
        flat = [piece.text for line in cut for piece in line]
        # Sentences of like length share a batch, as a network pads them to the longest.
        order = sorted(range(len(flat)), key=lambda at: -len(flat[at]))

        def answer(part: tuple[int, int]) -> list[list[Hypothesis]]:
            batch_seed = zlib.crc32(f"{seed} {part[0]}".encode())
            return self._answer([flat[at] for at in order[slice(*part)]], replace(search, seed=batch_seed))

        batches = ranges(len(flat), appetite.requests)
        found = chain.from_iterable(spread(answer, batches, self._threads if len(batches) > 1 else 1))
        answers = map(dict(zip(order, found, strict=True)).__getitem__, range(len(flat)))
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


def _checked_search(n_best: int, beam: int | None, details: bool, sample: float | None, seed: int) -> Search:
    if not 1 <= n_best <= MAX_N_BEST:
        raise DragomanError(f"--n-best must be from 1 to {MAX_N_BEST:,}")
    if beam is not None and not 1 <= beam <= MAX_BEAM:
        raise DragomanError(f"--beam must be from 1 to {MAX_BEAM:,}")
    if sample is not None and not _COLDEST <= sample <= _HOTTEST:
        raise DragomanError(f"--sample takes a temperature from {_COLDEST} to {_HOTTEST}, such as 0.8")
    if sample is not None and beam is not None:
        raise DragomanError("--sample takes the place of a search; leave out --beam")
    return Search(n_best, beam, details, sample or 0.0, seed)


def load_engine(name: str, files: Path, loading: Loading) -> Engine:
    if name not in _ENGINE_MODULES:
        raise DragomanError(f"this release has no engine '{name}'; upgrade Dragoman")
    module, extra = _ENGINE_MODULES[name]
    if extra:
        require(extra, f"this {name} model")
    engine: Engine = importlib.import_module(module).load(files, loading)
    return engine


def load(
    model: str | os.PathLike[str],
    *,
    threads: int | None = None,
    checkpoint: int | None = None,
    precision: str | None = None,
) -> Translator:
    """Open a model folder."""
    folder = Path(model)
    info, loading = read_info(folder), Loading(thread_count(threads), checkpoint, precision)
    engine = load_engine(info.engine, engine_files(folder, info), loading)
    return Translator(engine, info.source, info.target, threads)
