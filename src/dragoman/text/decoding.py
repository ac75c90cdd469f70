"""Bytes to text."""

import codecs
import logging

from dragoman.errors import DragomanError, FileError
from dragoman.util.paths import Name

log = logging.getLogger("dragoman")
# Its warning about replaced characters is an error of ours.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

ENCODING_HINT = "save it as UTF-8, or name its encoding with --encoding"


def decode(data: bytes, name: Name, encoding: str | None = None, declared: str | None = None) -> str:
    """The text of a file. `encoding` is the user's word; `declared` is what the file says of itself."""
    if encoding is None:
        text, _ = detect(data, name, declared=declared)
        return text
    try:
        text = data.decode(codec_name(encoding))
    except UnicodeError as error:
        raise undecodable(error, name, encoding) from None
    if codec_name(encoding) not in ("utf-8", "utf-8-sig") and _is_mostly_utf8(data):
        log.warning(f"{name} looks like UTF-8, but is read as {encoding} because --encoding says so.")
    return text.removeprefix("\ufeff")


def detect(data: bytes, name: Name, first_line: int = 1, declared: str | None = None) -> tuple[str, str]:
    """The text and the name of its encoding."""
    from bs4 import UnicodeDammit  # Takes 0.1 s, which UTF-8 on standard input never pays.

    found = UnicodeDammit(data, user_encodings=["utf-8", declared] if declared else ["utf-8"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    guessed = not encoding.startswith("utf")
    # One damaged byte must not turn every accent of a UTF-8 file into two wrong letters.
    if found.contains_replacement_characters or (guessed and _is_mostly_utf8(data)):
        try:
            found.markup.decode(encoding := found.detector.sniffed_encoding or "utf-8")
        except UnicodeError as error:
            raise undecodable(error, name, encoding, first_line) from None
    refuse_binary(text, name, first_line)
    if guessed and encoding != declared:
        log.warning(f"{name} is not UTF-8 and is read as {encoding}; if that is wrong, use --encoding.")
    return text, encoding


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as hex.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise DragomanError(
            f"unknown encoding '{encoding}'; give --encoding a name such as utf-8, utf-16 or windows-1250"
        ) from None


def undecodable(error: UnicodeError, name: Name, encoding: str, first_line: int = 1) -> FileError:
    if isinstance(error, UnicodeDecodeError):
        wide = codec_name(encoding).startswith(("utf-16", "utf-32"))
        before = error.object[: error.start].decode(error.encoding if wide else "latin-1", "replace")
        first_line += before.count("\n")
    return FileError(name, f"not valid {encoding} text; {ENCODING_HINT}", first_line)


def refuse_binary(text: str, name: Name, first_line: int) -> None:
    """UTF-16 without a byte order mark often passes for UTF-8, with a control byte beside every letter."""
    start = text[:4096]
    if sum(map(start.count, "\0\1\2\3\4\5\6")) > max(2, len(start) // 4):
        problem = f"not text, or UTF-16 without a byte order mark; {ENCODING_HINT} (such as utf-16-le)"
        raise FileError(name, problem, first_line)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound > 2 * damaged
