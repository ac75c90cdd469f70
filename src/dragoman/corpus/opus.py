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

_API_URL = "https://opus.nlpl.eu/opusapi/"
_TIMEOUT_SECONDS = 60
_MAX_NAME_LENGTH = 80  # of each part of a cache folder's name


class OpusCorpus(msgspec.Struct):
    """One corpus for one language pair, with the fields that the OPUS API gives it."""

    corpus: str
    version: str
    url: str
    source: str = ""
    target: str = ""
    size: int | str | None = None
    alignment_pairs: int | str | None = None

    @property
    def pairs(self) -> int | None:
        """Return the number of sentence pairs, if OPUS states it."""
        return _parse_count(self.alignment_pairs)

    @property
    def kibibytes(self) -> int | None:
        """Return the size of the download, if OPUS states it."""
        return _parse_count(self.size)


class _ApiResponse(msgspec.Struct):
    corpora: list[OpusCorpus]


class OpusFiles(NamedTuple):
    """The two line-aligned files of a downloaded corpus."""

    source: Path
    target: Path


def list_corpora(
    source: str, target: str, name: str | None = None, version: str = "latest"
) -> list[OpusCorpus]:
    """Ask OPUS for the corpora of a language pair, and return them with the largest first."""
    # OPUS writes `pt_br` in some corpora and `pt_BR` in others, so ask for both.
    codes = (_opus_code(source), _opus_code(target))
    cased_codes = (source.replace("-", "_"), target.replace("-", "_"))
    by_url: dict[str, OpusCorpus] = {}
    for source_code, target_code in dict.fromkeys([codes, cased_codes]):
        query = {"source": source_code, "target": target_code, "preprocessing": "moses", "version": version}
        if name:
            query["corpus"] = name
        for corpus in _query_api(query):
            if {_opus_code(corpus.source), _opus_code(corpus.target)} == set(codes):
                by_url[corpus.url] = corpus
    return sorted(by_url.values(), key=lambda corpus: corpus.pairs or 0, reverse=True)


def fetch(spec: str, source: str, target: str, newest: bool = False) -> OpusFiles:
    """Return the files of the corpus `NAME` or `NAME@VERSION`, and download it if it is not in the cache.

    Without a version, the cached copy is used without asking OPUS for a later one, unless `newest` is set.
    """
    name, _, version = spec.partition("@")
    if version == "latest":
        version = ""
    source_code = _opus_code(source)
    target_code = _opus_code(target)
    pair_name = "+".join(sorted([source_code, target_code]))
    cache = Path(platformdirs.user_cache_dir("dragoman"), "opus", pair_name)
    # This file names the folder that held the latest version when OPUS was last asked.
    latest_file = cache / f"{_folder_name(name, '')}latest.txt"

    folder = None
    if version:
        folder = cache / _folder_name(name, version)
    elif latest_file.exists() and not newest:
        folder = cache / latest_file.read_text()
    if folder is None or not folder.is_dir():
        corpus = _find_corpus(name, version, source, target)
        folder = _download_once(corpus, cache, (source_code, target_code))
        if not version:
            write_bytes(latest_file, folder.name.encode())
    return OpusFiles(folder / f"corpus.{source_code}", folder / f"corpus.{target_code}")


def _parse_count(value: int | str | None) -> int | None:
    digits = str(value)
    return int(digits) if re.fullmatch(r"[0-9]{1,15}", digits) else None


def _opus_code(language: str) -> str:
    return language.replace("-", "_").lower()


def _folder_name(name: str, version: str) -> str:
    safe_name = quote(name.lower(), safe="")[:_MAX_NAME_LENGTH]
    safe_version = quote(version.lower(), safe="")[:_MAX_NAME_LENGTH]
    return f"corpus-{safe_name}@{safe_version}"


def _query_api(query: dict[str, str]) -> list[OpusCorpus]:
    url = os.environ.get("DRAGOMAN_OPUS_URL", _API_URL)
    try:
        response = httpx.get(url, params=query, timeout=_TIMEOUT_SECONDS, follow_redirects=True)
        response.raise_for_status()
        return msgspec.json.decode(response.content, type=_ApiResponse).corpora
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
        cause = _describe_error(error)
        raise DragomanError(f"OPUS gave no list of corpora ({cause}); try again later") from None


def _find_corpus(name: str, version: str, source: str, target: str) -> OpusCorpus:
    def has_name(corpus: OpusCorpus) -> bool:
        return corpus.corpus.lower() == name.lower()

    latest = next(filter(has_name, list_corpora(source, target)), None)
    if latest and version in ("", latest.version):
        return latest
    if version:
        exact_name = latest.corpus if latest else name
        for corpus in list_corpora(source, target, exact_name, version):
            if has_name(corpus) and corpus.version == version:
                return corpus
    full_name = f"{name}@{version}" if version else name
    remedy = f"`dragoman corpus fetch --from {source} --to {target}` lists those that it has"
    raise DragomanError(f"OPUS has no corpus {full_name} for this pair; {remedy}")


def _download_once(corpus: OpusCorpus, cache: Path, codes: tuple[str, str]) -> Path:
    """Return a corpus's folder in the cache. A lock keeps two processes from filling it at the same time."""
    folder = cache / _folder_name(corpus.corpus, corpus.version)
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f".{folder.name}.lock").open("a") as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        if not folder.exists():
            archive = cache / f".{folder.name}.part"
            _download(corpus, archive)
            _unpack(corpus, archive, folder, codes)
    return folder


def _download(corpus: OpusCorpus, archive: Path) -> None:
    """Download an archive, or resume doing so. If it has changed meanwhile, its checksums will fail."""
    downloaded_bytes = archive.stat().st_size if archive.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if downloaded_bytes:
        headers["Range"] = f"bytes={downloaded_bytes}-"
    try:
        with httpx.stream(
            "GET", corpus.url, headers=headers, timeout=_TIMEOUT_SECONDS, follow_redirects=True
        ) as response:
            if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # The earlier download was complete.
            response.raise_for_status()
            is_resumed = downloaded_bytes > 0 and response.status_code == httpx.codes.PARTIAL_CONTENT
            remaining_bytes = _parse_count(response.headers.get("Content-Length"))
            with (
                archive.open("ab" if is_resumed else "wb") as file,
                track_progress(f"Downloading {corpus.corpus}", remaining_bytes) as advance,
            ):
                for block in response.iter_raw():
                    advance(file.write(block))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DragomanError(
            f"the download of {corpus.corpus} stopped ({_describe_error(error)}); run this again to go on"
        ) from None


def _unpack(corpus: OpusCorpus, archive: Path, folder: Path, codes: tuple[str, str]) -> None:
    try:
        with zipfile.ZipFile(archive) as zip_file, atomic_path(folder) as staging:
            staging.mkdir()
            line_counts = {_extract_side(zip_file, archive.stat().st_size, code, staging) for code in codes}
            if len(line_counts) > 1:
                raise zipfile.BadZipFile("its two sides differ in length")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        archive.unlink()
        raise DragomanError(f"the download of {corpus.corpus} is damaged ({error}); run this again") from None
    archive.unlink()


def _extract_side(zip_file: zipfile.ZipFile, archive_bytes: int, code: str, folder: Path) -> int:
    """Extract one language's file, and return its number of lines. A member's name never becomes a path."""
    members = [member for member in zip_file.infolist() if member.filename.lower().endswith(f".{code}")]
    if len(members) != 1 or expands_too_far(archive_bytes, members[0].file_size):
        raise zipfile.BadZipFile(f"no single {code} file of a likely size")
    with zip_file.open(members[0]) as member, (folder / f"corpus.{code}").open("w+b") as file:
        shutil.copyfileobj(member, file)
        file.seek(0)
        return sum(1 for _ in file)


def _describe_error(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"status {error.response.status_code}"
    if isinstance(error, msgspec.DecodeError):
        return "its reply is not the usual one"
    return str(error) or "no answer"
