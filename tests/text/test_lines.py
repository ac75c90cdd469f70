import bz2
import gzip
import io
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import DragomanError, FileError
from dragoman.text.compression import open_binary
from dragoman.text.lines import normalise, read_lines, stream_lines

LINES = [
    "Vlak za Rijeku kreće u osam sati ujutro.",
    "Jučer smo cijeli dan šetali uz more.",
    "Molim vas, zatvorite prozor prije nego što odete.",
]
TEXT = "\n".join(LINES) + "\n"
SAVED = {
    "utf-8": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "windows-1250": TEXT.encode("cp1250"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT.rstrip().encode(),
}


class Pipe:
    """Hands over one block for each read."""

    def __init__(self, blocks):
        self.blocks = list(blocks)

    def read1(self, size):
        return self.blocks.pop(0) if self.blocks else b""

    def read(self, size):
        raise AssertionError("read() would wait for a full block")


def streamed(*blocks, encoding=None):
    return [line for batch in stream_lines(Pipe(blocks), "input", encoding) for line in batch]


@pytest.fixture
def saved(tmp_path):
    def save(data, name="a.txt"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_lines(saved, form):
    assert read_lines(saved(SAVED[form])) == LINES
    assert streamed(SAVED[form]) == LINES


def test_a_guessed_encoding_is_announced(saved, caplog):
    read_lines(saved(SAVED["windows-1250"]))
    assert "windows-1250" in caplog.text and "`encoding`" in caplog.text


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"", []),
        (b"\xef\xbb\xbf", []),
        (b"\n\na\n\n", ["", "", "a", ""]),
        ("a\rb\x85c\u2028d\0e\x0cf\ng".encode(), ["a\rb\x85c\u2028d\0e\x0cf", "g"]),
    ],
)
def test_only_a_line_feed_ends_a_line(saved, caplog, data, lines):
    assert read_lines(saved(data)) == streamed(data) == lines
    assert not caplog.text


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".XZ", lzma), (".bz2", bz2)])
def test_compressed_files(saved, suffix, module):
    packed = module.compress(TEXT.encode())
    assert read_lines(saved(packed, f"a{suffix}")) == LINES
    with pytest.raises(FileError, match="cut short"):
        read_lines(saved(packed[:-20], f"a{suffix}"))
    with pytest.raises(FileError, match="damaged"):
        read_lines(saved(TEXT.encode(), f"a{suffix}"))


def test_a_decompression_bomb_is_refused(saved):
    with pytest.raises(FileError, match="200 times"):
        read_lines(saved(gzip.compress(b"a" * (1 << 20)) * 100, "a.gz"))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(FileError, match=r"none\.gz: no such file"):
        read_lines(tmp_path / "none.gz")
    with pytest.raises(FileError, match="cannot be read"):
        read_lines(tmp_path)


def test_the_callers_own_errors_are_not_blamed_on_the_file(saved):
    with pytest.raises(BrokenPipeError), open_binary(saved(b"a\n")):
        raise BrokenPipeError


def test_one_damaged_byte_does_not_garble_a_utf8_file(saved):
    with pytest.raises(FileError, match=r"line 4: not valid utf-8.*`encoding`"):
        read_lines(saved(TEXT.encode() + b"caf\xe9\n"))


@pytest.mark.parametrize("text", ["Hello\n", "Привет, мир\n"])
def test_utf16_without_a_mark_needs_its_name(saved, text):
    data = text.encode("utf-16-le")
    with pytest.raises(FileError, match="`encoding`"):
        read_lines(saved(data))
    with pytest.raises(FileError, match="`encoding`"):
        streamed(data)
    assert read_lines(saved(data), "utf-16-le") == streamed(data, encoding="utf-16-le") == [text.strip()]


@pytest.mark.parametrize("name", ["klingon", "hex", ""])
def test_unknown_encodings(saved, name):
    with pytest.raises(DragomanError, match="unknown encoding"):
        read_lines(saved(b"a"), name)


def test_a_wrong_encoding_names_the_line(saved):
    with pytest.raises(FileError, match="line 2: not valid ascii"):
        read_lines(saved(b"a\n\xe8\n"), "ascii")
    with pytest.raises(FileError, match="line 3: not valid ascii"):
        streamed(b"a\n", b"b\n\xe8\n", encoding="ascii")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_line_is_answered_before_the_next_is_read(encoding):
    pipe = Pipe(["a\n".encode(encoding), b"unread"])
    assert next(stream_lines(pipe, "input")) == ["a"]
    assert pipe.blocks == [b"unread"]


def test_a_stream_does_not_guess_from_a_few_bytes_or_change_its_mind():
    with pytest.raises(FileError, match=r"line 2: not UTF-8.*`encoding`"):
        streamed(b"one\n", b"Ju\xe8er\n")
    with pytest.raises(FileError, match=r"line 4: not valid utf-8"):
        streamed(SAVED["utf-8"], SAVED["windows-1250"])
    assert streamed(b"one\n", SAVED["windows-1250"], b"Ju\xe8er\n") == ["one", *LINES, "Jučer"]


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_an_endless_line_is_refused(encoding):
    with pytest.raises(FileError, match="line 2: the line is over 16 MB"):
        list(stream_lines(io.BytesIO(b"a\n" + b"b" * (17 << 20)), "input", encoding))


@given(
    st.lists(st.text("ač語😀 \u2028\u010a"), max_size=6),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 9),
)
def test_where_a_stream_is_cut_makes_no_difference(lines, encoding, end, size):
    data = "".join(line + end for line in lines).encode(encoding)
    assert streamed(*(data[start : start + size] for start in range(0, len(data), size))) == lines


@pytest.mark.parametrize(
    ("raw", "normal"),
    [
        (" a  b ", "a b"),
        ("a\0\r\x85\u2028\t\xa0b", "a b"),
        ("\ufeffc\u030cev\xadapi", "čevapi"),
        ("\x1b[32mok\x1b[0m", "ok"),
        ("می\u200cخواهم ||| <s>", "می\u200cخواهم ||| <s>"),
    ],
)
def test_normalise(raw, normal):
    assert normalise(raw) == normal


@given(st.text())
def test_normal_text_is_one_line_and_stays_as_it_is(text):
    normal = normalise(text)
    assert normalise(normal) == normal == " ".join(normal.split())
    assert unicodedata.is_normalized("NFC", normal)
