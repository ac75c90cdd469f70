"""A game's twin, which plays in another language."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from dragoman.documents.document import Bilingual, Document
from dragoman.documents.games.game import CHARACTERS, Game
from dragoman.errors import FileError
from dragoman.progress import stage, unseen
from dragoman.translation.files.copying import Copier
from dragoman.translation.files.folders import check_places, files_in, listing_errors
from dragoman.translation.files.summary import Summary

Fill = Callable[[Document, Path], Document]

_LETTERS_SHOWN = 30


def documents_of(game: Game, out: Path | None) -> dict[Path, Document]:
    if out:
        check_places(game.folder, out)
        if not game.may_be_its_own_output and out.exists() and out.samefile(game.folder):
            raise FileError(out, "is the game, whose scripts would be lost; give -o a folder of its own")
    if not (documents := game.documents(out)):
        raise FileError(game.folder, game.errors[0] if game.errors else "has scripts, but no text in them")
    return documents


def build_twin(
    game: Game, documents: Mapping[Path, Document], out: Path, fill: Fill, force: bool, summary: Summary
) -> None:
    """A script that fails is listed, and stops no other."""
    written: dict[Path, Document] = {}
    with Copier(out, force, summary) as copier:
        for path in game.replaced:
            copier.withdraw(out / path)
        with stage("Translating", sum(len(one.units) for one in documents.values())) as advance:
            for path, document in documents.items():
                with listing_errors(out / path, summary), unseen():
                    written[path] = fill(document, out / path)
                advance(len(document.units))
        further = game.finish(written)
        for path, data in further.items():
            copier.put(data, out / path)
        left_out = {*game.replaced, *further, Path(CHARACTERS)}
        for path in files_in(game.folder, out):
            if (relative := Path(os.path.relpath(path, game.folder))) not in left_out:
                with listing_errors(path, summary):
                    copier.copy(path, out / relative)
    summary.errors += game.errors
    summary.notes += game.notes
    letters = _letters(written.values())
    for font in [game.wishes.font] if game.wishes.font else game.fonts():
        if lacking := font.lacks(letters):
            shown = " ".join(lacking[:_LETTERS_SHOWN]) + " …" * (len(lacking) > _LETTERS_SHOWN)
            summary.notes.append(
                f"The font {font.name} lacks these letters: {shown}. Supply another with --font."
            )


def _letters(documents: Iterable[Document]) -> set[str]:
    letters: set[str] = set()
    for document in documents:
        for unit in document.units:
            letters.update(unit.target * unit.finished if isinstance(document, Bilingual) else unit.source)
    return letters
