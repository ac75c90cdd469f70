"""The OPUS collection of parallel corpora: listing it, and downloading into the user's cache."""

import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx
import msgspec
import platformdirs
import portalocker

from dragoman.errors import DragomanError
from dragoman.text.compression import expands_too_far
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_path, write_bytes

_SERVICE = "https://opus.nlpl.eu/opusapi/"
_PATIENCE = 60  # seconds without a byte


class OpusCorpus(msgspec.Struct):
    corpus: str
    version: str
    url: str
    source: str = ""
    target: str = ""
    size: int | str | None = None  # KiB
    alignment_pairs: int | str | None = None

    @property
    def pairs(self) -> int | None:
        return _count(self.alignment_pairs)

    @property
    def kibibytes(self) -> int | None:
        return _count(self.size)


class _Reply(msgspec.Struct):
    corpora: list[OpusCorpus]


class OpusFiles(NamedTuple):
    source: Path
    target: Path


def _count(given: int | str | None) -> int | None:
    return int(str(given)) if re.fullmatch(r"[0-9]{1,15}", str(given)) else None


def _code(language: str) -> str:
    """OPUS writes `pt_BR` in some corpora and `pt_br` in others."""
    return language.replace("-", "_").lower()


def list_corpora(
    source: str, target: str, name: str | None = None, version: str = "latest"
) -> list[OpusCorpus]:
    """The largest first."""
    found: dict[str, OpusCorpus] = {}
    service = os.environ.get("DRAGOMAN_OPUS_URL", _SERVICE)
    for spelt in dict.fromkeys(
        [(_code(source), _code(target)), (source.replace("-", "_"), target.replace("-", "_"))]
    ):
        query = {"source": spelt[0], "target": spelt[1], "preprocessing": "moses", "version": version}
        try:
            reply = httpx.get(
                service,
                params=query | ({"corpus": name} if name else {}),
                timeout=_PATIENCE,
                follow_redirects=True,
            )
            listed = msgspec.json.decode(reply.raise_for_status().content, type=_Reply).corpora
        except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
            raise DragomanError(f"OPUS gave no list of corpora ({_cause(error)}); try again later") from None
        found |= {
            one.url: one
            for one in listed
            if {_code(one.source), _code(one.target)} == {_code(source), _code(target)}
        }
    return sorted(found.values(), key=lambda one: -(one.pairs or 0))


def fetch(spec: str, source: str, target: str, newest: bool = False) -> OpusFiles:
    """Of `NAME` or `NAME@VERSION`. Unless `newest`, a copy in the cache is used without asking OPUS."""
    name, _, version = spec.partition("@")
    version = "" if version == "latest" else version
    codes = _code(source), _code(target)
    home = Path(platformdirs.user_cache_dir("dragoman"), "opus", "+".join(sorted(codes)))
    # A note names the folder that was the latest when OPUS was last asked.
    note = home / f"{_folder_name(name, '')}latest.txt"
    known = (
        _folder_name(name, version) if version else note.read_text() if note.exists() and not newest else None
    )
    if known is None or not (folder := home / known).is_dir():
        offer = _offer(name, version, source, target)
        folder = home / _folder_name(offer.corpus, offer.version)
        home.mkdir(parents=True, exist_ok=True)
        with (home / f".{folder.name}.lock").open("a") as lock:
            portalocker.lock(lock, portalocker.LOCK_EX)
            if not folder.exists():
                _download(offer, archive := home / f".{folder.name}.part")
                _unpack(archive, folder, codes, offer)
        if not version:
            write_bytes(note, folder.name.encode())
    return OpusFiles(folder / f"corpus.{codes[0]}", folder / f"corpus.{codes[1]}")


def _folder_name(name: str, version: str) -> str:
    return f"corpus-{quote(name.lower(), safe='')[:80]}@{quote(version.lower(), safe='')[:80]}"


def _offer(name: str, version: str, source: str, target: str) -> OpusCorpus:
    latest = list_corpora(source, target)
    offer = next((one for one in latest if one.corpus.lower() == name.lower()), None)
    if version and not (offer and offer.version == version):
        older = list_corpora(source, target, offer.corpus if offer else name, version)
        offer = next(
            (one for one in older if (one.corpus.lower(), one.version) == (name.lower(), version)), None
        )
    if offer is None:
        listing = f"`dragoman corpus fetch --from {source} --to {target}` lists those that it has"
        raise DragomanError(f"OPUS has no corpus {name}{version and f'@{version}'} for this pair; {listing}")
    return offer


def _download(offer: OpusCorpus, archive: Path) -> None:
    """It goes on where an earlier one stopped. A file that has changed since then fails its checksums."""
    done = archive.stat().st_size if archive.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    try:
        with httpx.stream(
            "GET", offer.url, headers=headers, timeout=_PATIENCE, follow_redirects=True
        ) as reply:
            if reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            done *= reply.raise_for_status().status_code == httpx.codes.PARTIAL_CONTENT
            rest = _count(reply.headers.get("Content-Length"))
            with (
                archive.open("ab" if done else "wb") as file,
                track_progress(f"Downloading {offer.corpus}", rest) as advance,
            ):
                for block in reply.iter_raw():
                    advance(file.write(block))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DragomanError(
            f"the download of {offer.corpus} stopped ({_cause(error)}); run this again to go on"
        ) from None


def _unpack(archive: Path, folder: Path, codes: tuple[str, str], offer: OpusCorpus) -> None:
    """A member's name only tells its language, and never becomes a path."""
    try:
        with zipfile.ZipFile(archive) as packed, atomic_path(folder) as draft:
            draft.mkdir()
            lines = set()
            for code in codes:
                members = [one for one in packed.infolist() if one.filename.lower().endswith(f".{code}")]
                if len(members) != 1 or expands_too_far(archive.stat().st_size, members[0].file_size):
                    raise zipfile.BadZipFile(f"no single {code} file of a likely size")
                with packed.open(members[0]) as member, (draft / f"corpus.{code}").open("w+b") as file:
                    shutil.copyfileobj(member, file)
                    file.seek(0)
                    lines.add(sum(1 for _ in file))
            if len(lines) > 1:
                raise zipfile.BadZipFile("its two sides differ in length")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        archive.unlink()
        raise DragomanError(f"the download of {offer.corpus} is damaged ({error}); run this again") from None
    archive.unlink()


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"status {error.response.status_code}"
    return (
        "its reply is not the usual one"
        if isinstance(error, msgspec.DecodeError)
        else str(error) or "no answer"
    )
