"""A game's twin, which plays in another language."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document
from dragoman.formats.folders import walk_files
from dragoman.formats.games.base import CHARACTER_SHEET, Game
from dragoman.project.folders import check_places, listing_errors, make_folders, put_files
from dragoman.project.project import Project
from dragoman.project.save import Content
from dragoman.project.summary import Summary
from dragoman.util.progress import hide_progress, track_progress

FillScript = Callable[[Document, Path], Document]

_LETTERS_SHOWN = 30


def documents_of(game: Game, out: Path | None) -> dict[Path, Document]:
    """Read a game's scripts, by where their translations go."""
    if out:
        check_places(game.folder, out)
        if not game.can_translate_in_place and out.exists() and out.samefile(game.folder):
            raise FileError(out, "is the game, whose scripts would be lost; give -o a folder of its own")
    documents = game.documents(out)
    if not documents:
        raise FileError(game.folder, game.errors[0] if game.errors else "has scripts, but no text in them")
    return documents


@contextmanager
def working_on_twin(game: Game, documents: Mapping[Path, Document], project: Project) -> Iterator[None]:
    """Hold the project for one run on a game."""
    names = [*documents, *_assets(game, project.out)]
    make_folders(game.folder, project.out, [Path(CHARACTER_SHEET)])
    with project.locked():
        project.prepare([project.out / name for name in names])
        yield


def build_twin(
    game: Game, documents: Mapping[Path, Document], project: Project, fill: FillScript, summary: Summary
) -> None:
    """Write the scripts, the files that make the engine show them, and the rest of the game.

    A script that fails is listed, and stops no other.
    """
    out, copier = project.out, project.copier()
    for path in game.replaced:
        copier.withdraw(path)
    written: dict[Path, Document] = {}
    with track_progress(
        "Translating", sum(len(document.units) for document in documents.values())
    ) as advance:
        for path, document in documents.items():
            with listing_errors(out / path, summary), hide_progress():
                written[path] = fill(document, out / path)
            advance(len(document.units))
    further = game.build_support_files(written)
    if not summary.errors and not game.errors:
        _remove_earlier_trials(project, [*documents, *further])
    left_out = {*game.replaced, *further, Path(CHARACTER_SHEET)}
    files: dict[Path, Content] = {
        name: game.folder / name for name in _assets(game, out) if name not in left_out
    }
    put_files(project, {**further, **files}, summary)
    add_remarks(game, summary)
    _check_fonts(game, written.values(), summary)


def add_remarks(game: Game, summary: Summary) -> None:
    """Pass on what reading a game has found."""
    summary.errors += game.errors
    summary.notes += game.notes
    for path, skipped in game.skipped:
        summary.add_skipped(game.folder / path, [skipped])


def _assets(game: Game, out: Path) -> list[Path]:
    return [Path(os.path.relpath(path, game.folder)) for path in walk_files(game.folder, out)]


def _remove_earlier_trials(project: Project, own: list[Path]) -> None:
    """A trial, or a run for another language, may have left files that this run does not replace."""
    stale = [*project.trials(but={project.out / name for name in own})]
    stale += [project.out / name for name in project.copier().generated(but=own)]
    for path in stale:
        if path.suffix == ".rpy":  # Ren'Py compiles a script when it is played, and would go on using that.
            path.with_suffix(".rpyc").unlink(missing_ok=True)
    project.remove(stale)


def _check_fonts(game: Game, documents: Iterable[Document], summary: Summary) -> None:
    letters: set[str] = set()
    for document in documents:
        for unit in document.units:
            if not isinstance(document, BilingualDocument):
                letters.update(unit.source)
            elif unit.finished:
                letters.update(unit.target)
    for font in [game.options.font] if game.options.font else game.fonts():
        if lacking := font.missing_characters(letters):
            shown = " ".join(lacking[:_LETTERS_SHOWN]) + (" …" if len(lacking) > _LETTERS_SHOWN else "")
            summary.notes.append(
                f"The font {font.name} lacks these letters: {shown}. Supply another with --font."
            )
