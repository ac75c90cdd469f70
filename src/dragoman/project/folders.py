"""A folder's twin: its documents translated, and its other files as they are."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.detection import detect_format, format_in_folder, translated_path, why_untranslated
from dragoman.formats.document import Document
from dragoman.formats.folders import walk_files
from dragoman.formats.registry import document_spec
from dragoman.project.project import Project
from dragoman.project.save import Content
from dragoman.project.summary import FlaggedLine, Summary
from dragoman.util.progress import hide_progress, track_progress

OpenFile = Callable[[Path, str], Document]
TranslateFile = Callable[[Document, str, Path], object]


def mirror(
    folder: Path,
    project: Project,
    only: str | None,
    open_file: OpenFile,
    translate: TranslateFile,
    summary: Summary,
) -> None:
    """Translate or copy every file. One that fails is listed, and stops no other."""
    out = project.out
    check_places(folder, out)
    wanted = only and detect_format(folder, only)
    paths = list(walk_files(folder, out))
    kinds = {path: kind for path in paths if (kind := format_in_folder(path, wanted))}
    if not kinds:
        raise FileError(
            folder, "holds no file of a format that can be translated; see `dragoman translate --help`"
        )
    twins = {path: out / translated_path(path).relative_to(folder) for path in kinds}
    others = {path.relative_to(folder): path for path in paths if path not in kinds}
    make_folders(folder, out, [path.relative_to(folder) for path in paths])
    with project.locked():
        project.prepare([*twins.values(), *(out / name for name in others)])
        project.gather_corrections(
            {twins[path]: partial(open_file, path, kind) for path, kind in kinds.items()}
        )
        with track_progress("Translating", len(kinds)) as advance:
            for path, kind in kinds.items():
                with listing_errors(path, summary), hide_progress():
                    translate(open_file(path, kind), kind, twins[path])
                advance(1)
        put_files(project, others, summary)
    for path in others.values():
        if reason := _why_copied(path, wanted):
            summary.untranslated.append(FlaggedLine(str(path), 0, reason))


def put_files(project: Project, files: Mapping[Path, Content], summary: Summary) -> None:
    """Write the files that are no documents, by their paths in the project's folder."""
    copier, digests = project.copier(), {}
    for path, content in files.items():
        with listing_errors(project.out / path, summary):
            digests[path] = copier.expect(path, content)
    copier.commit()
    for path, contents in digests.items():
        with listing_errors(project.out / path, summary):
            if note := copier.put(path, files[path], contents):
                summary.notes.append(f"{project.out / path} {note}.")


def make_folders(folder: Path, out: Path, names: Iterable[Path]) -> None:
    """Make the twin of each private folder as private, before anything is written into it."""
    for relative in sorted({parent for name in names for parent in name.parents}):
        mode = (folder / relative).stat().st_mode & 0o777
        if not mode & 0o001 and not (out / relative).exists():
            (out / relative).mkdir(mode | 0o700, parents=True, exist_ok=True)


@contextmanager
def listing_errors(path: Path, summary: Summary) -> Iterator[None]:
    """Put a problem with one file into the summary, so that the run goes on."""
    try:
        yield
    except FileError as error:
        summary.errors.append(str(error))
    except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        summary.errors.append(f"{error.filename or path}: {error.strerror}")


def check_places(folder: Path, out: Path) -> None:
    """Refuse an output folder that cannot take the translation of `folder`."""
    if out.exists() and not out.is_dir():
        raise FileError(out, "is a file, and a folder's translation is a folder; give -o another name")
    if out.resolve() in folder.resolve().parents:
        raise FileError(out, "holds the input, which could be overwritten; give -o a folder of its own")


def _why_copied(path: Path, wanted: str | None) -> str | None:
    if path.is_symlink():
        return "is a link, which is copied and not followed" if path.is_dir() or document_spec(path) else None
    if wanted and format_in_folder(path, None):
        return f"is not {wanted}, which --format asks for"
    return why_untranslated(path)
