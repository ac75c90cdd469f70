"""Against a local server that keeps OPUS's contract."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from commands import run

from dragoman.corpus.reading import read_corpus
from dragoman.errors import DragomanError

PAIRS = [(f"Line {number}.", f"Zeile {number} ü.") for number in range(500)]


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, lines in members.items():
            archive.writestr(name, "".join(f"{line}\n" for line in lines))
    return data.getvalue()


def sides(stem, pairs=PAIRS):
    return {
        "README": ["About"],
        f"{stem}.en": [source for source, _ in pairs],
        f"{stem}.de": [target for _, target in pairs],
    }


class Opus(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        server.asked.append((address.path, self.headers["Range"]))
        query, status = dict(parse_qsl(address.query)), 200
        if address.path == "/opusapi/":
            version = "v2" if query["version"] == "latest" else query["version"]
            row = {
                "corpus": server.name,
                "version": version,
                "source": "de",
                "target": "en",
                "size": 12,
                "alignment_pairs": "",
                "latest": "True",
            }
            is_known = version in server.zips and {query["source"], query["target"]} == {"de", "en"}
            body = (
                server.page
                or json.dumps({"corpora": [row | {"url": f"{server.url}/{version}"}] * is_known}).encode()
            )
        else:
            body = server.zips[address.path[1:]]
            if self.headers["Range"] and server.resumes:
                body, status = body[int(self.headers["Range"][6:-1]) :], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if address.path == "/opusapi/" else body[: server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def opus(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Opus) as server:
        server.url, server.name, server.asked = f"http://127.0.0.1:{server.server_port}", "Books", []
        server.zips = {"v2": zipped(sides("Books.de-en")), "v1": zipped(sides("Books.de-en", PAIRS[:3]))}
        server.cut, server.resumes, server.page = None, True, None
        monkeypatch.setenv("DRAGOMAN_OPUS_URL", f"{server.url}/opusapi/")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_listing(opus):
    listed = json.loads(run("corpus", "fetch", "--from", "en", "--to", "de", "--json").stdout)
    assert listed == {"corpora": [{"name": "Books", "version": "v2", "pairs": None, "kib": 12}]}
    assert "Books" in run("corpus", "fetch", "--from", "en", "--to", "de").stdout


def test_a_corpus_is_downloaded_once_for_both_directions(opus):
    run("corpus", "fetch", "books", "--from", "en", "--to", "de")
    opus.asked.clear()
    assert read_corpus("opus:Books", "en", "de") == PAIRS
    assert read_corpus("opus:Books@v2", "de", "en") == [pair[::-1] for pair in PAIRS] and opus.asked == []


def test_an_older_version_does_not_pass_for_the_latest(opus):
    assert read_corpus("opus:Books@v1", "en", "de") == PAIRS[:3]
    assert read_corpus("opus:Books", "en", "de") == PAIRS


@pytest.mark.parametrize("resumes", [True, False])
def test_a_cut_off_download_is_no_corpus_and_goes_on(opus, tmp_path, resumes):
    opus.cut, opus.resumes = 5000, resumes
    with pytest.raises(DragomanError, match="run this again"):
        read_corpus("opus:Books", "en", "de")
    assert not list(tmp_path.rglob("corpus.*"))
    opus.cut = None
    assert read_corpus("opus:Books", "en", "de") == PAIRS and opus.asked[-1] == ("/v2", "bytes=5000-")


@pytest.mark.parametrize(
    "data",
    [
        zipped(sides("a"))[:-40],
        zipped(sides("a")).replace(b"Line 7.", b"Line 8."),
        zipped({"a.en": ["One"]}),
        zipped({"a.en": ["One", "Two"], "a.de": ["Eins"]}),
    ],
    ids=range(4),
)
def test_a_damaged_archive_leaves_nothing(opus, tmp_path, data):
    opus.zips["v2"] = data
    with pytest.raises(DragomanError, match="damaged"):
        read_corpus("opus:Books", "en", "de")
    assert [path.suffix for path in tmp_path.rglob("*") if path.is_file()] == [".lock"]


@pytest.mark.parametrize("stem", ["../../../../../escaped", "{}/escaped", "..\\..\\escaped"])
def test_no_name_leads_out_of_the_cache(opus, tmp_path, stem):
    opus.name, opus.zips["v2"] = "../../../../escaped", zipped(sides(stem.format(tmp_path)))
    assert read_corpus(f"opus:{opus.name}", "en", "de") == PAIRS
    assert all(
        path.is_relative_to(tmp_path / "cache/dragoman/opus/de+en")
        for path in tmp_path.rglob("*")
        if path.is_file()
    )


def test_an_unknown_corpus_and_an_outage_are_told_apart(opus):
    with pytest.raises(DragomanError, match="has no corpus Films"):
        read_corpus("opus:Films", "en", "de")
    opus.page = b"<html>Down</html>"
    with pytest.raises(DragomanError, match="try again later"):
        read_corpus("opus:Books", "en", "de")
