import re

import engines
import novels
import pytest

import dragoman
from dragoman.errors import FileError
from dragoman.formats.games.kag import xp3

POLISH = engines.scripted(lambda text: text.replace("e", "ę").replace("o", "ó"))
SCRIPT = "data/scenario/first.ks"


def translated(tmp_path, files, translator=POLISH, **options):
    dragoman.translate_file(translator, novels.write(tmp_path / "game", files), tmp_path / "out", **options)
    return tmp_path / "out"


def test_kag_is_written_in_utf16_and_wrapped_between_words(tmp_path):
    out = translated(tmp_path, "kag", width=30) / SCRIPT
    assert out.read_bytes().startswith(b"\xff\xfe")
    lines = novels.text_of(out).split("\n")
    assert lines[1:4] == [
        "*start|On thę pięr",
        '[bg storage="pier.png"]',
        "【Kit】Thę fęrry is latę [r]again, and nóbódy ón thę pięr [r]knóws why.[l][r]",
    ]
    assert '[link target=*pay hint="It cósts littlę"]Pay thę man[endlink][r]' in lines
    assert len(lines) == novels.KAG.count("\n") + 1 and 'f.text = "Not this";' in lines


def test_tyranoscript_stays_utf8_and_keeps_the_names_of_its_pictures(tmp_path):
    lines = (translated(tmp_path, "tyrano") / SCRIPT).read_text().split("\n")
    assert lines[2:5] == ["#kit", "Thę fęrry is latę.[p]", "#Rósę"]


@pytest.mark.parametrize(
    ("archives", "patch"), [(["data.xp3"], "patch.xp3"), (["data.xp3", "patch.xp3"], "patch2.xp3")]
)
def test_a_packed_game_gets_a_patch(tmp_path, archives, patch):
    files = {
        name: novels.xp3({"scenario/first.ks": f"One line of {name[:4]}.[p]".encode()}) for name in archives
    }
    out = translated(tmp_path, files)
    assert files.items() <= novels.contents(out).items()
    expected = f"Onę linę óf {archives[-1][:4]}.[p]"
    assert {name: member.read().decode("utf-16") for name, member in xp3.read_index(out / patch).items()} == {
        "first.ks": expected
    }
    (out / "translated-scripts/first.ks").write_text("Jeden wiersz.[p]", "utf-16")
    dragoman.translate_file(POLISH, tmp_path / "game", out)
    assert xp3.read_index(out / patch)["first.ks"].read().decode("utf-16") == "Jeden wiersz.[p]"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (novels.xp3({"first.ks": b"Hello.[p]"}, cipher=0x5A), "is encrypted"),
        (novels.xp3({"first.ks": b"Hello.[p]"})[:-9], "is damaged"),
    ],
)
def test_an_archive_that_cannot_be_read_is_refused(tmp_path, data, cause):
    with pytest.raises(FileError, match=rf"data\.xp3.*{cause}"):
        translated(tmp_path, {"data.xp3": data})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["../../escaped.ks", "..\\..\\escaped.ks", "{}/escaped.ks"])
def test_an_archive_cannot_write_outside_the_output(tmp_path, name):
    out = translated(tmp_path, {"data.xp3": novels.xp3({name.format(tmp_path): b"Hello.[p]"})})
    assert list(tmp_path.rglob("escaped.ks")) == [out / "translated-scripts/escaped.ks"]


@pytest.mark.parametrize("kind", ["kag", "nscripter"])
def test_a_game_whose_scripts_would_be_replaced_is_not_its_own_output(tmp_path, kind):
    with pytest.raises(FileError, match="a folder of its own"):
        dragoman.translate_file(POLISH, novels.write(tmp_path, kind), tmp_path)


def test_a_script_that_was_copied_as_broken_is_translated_once_it_is_mended(tmp_path):
    out = translated(tmp_path, {"first.ks": "Hello.[p]", "second.ks": "Hello.[p"})
    assert (out / "second.ks").read_text() == "Hello.[p"
    assert novels.text_of(translated(tmp_path, {"second.ks": "Hello.[p]"}) / "second.ks") == "Hęlló.[p]"


@pytest.mark.parametrize("name", ["0.txt", "00.TXT", "nscript.dat"])
def test_nscripter_gets_a_pscript_and_nothing_that_would_hide_it(tmp_path, name):
    data = bytes(byte ^ 0x84 * name.endswith("dat") for byte in novels.NSCRIPTER.encode())
    out = translated(tmp_path, {name: data, "readme.txt": "Hello there."}, width=40)
    assert sorted(novels.contents(out)) == [
        "characters.csv",
        "pscript.dat",
        "readme.txt",
        "translated-scripts/0.txt",
    ]
    assert novels.text_of(out / "pscript.dat").split("\n")[2:11] == [
        'caption "Thę Fęrry"',
        *["game", "*start", "mov %1,3"],
        "^Thę fęrry is latę again, and nóbódy ón ^",
        "^thę pięr sęęms tó knów why that is.^@",
        "^Yóu ówę mę ^%1^ cóins.^\\",
        "if %1 == 3 ^That is final.^\\",
        "*choice",
    ]


@pytest.mark.parametrize("name", ["0.txt", "pscript.dat"])
def test_a_single_nscripter_script_is_known_by_its_content(tmp_path, name):
    novels.write(tmp_path, {"0.txt": novels.NSCRIPTER})
    for _ in range(2):
        dragoman.translate_file(POLISH, tmp_path / "0.txt", tmp_path / "out" / name)
        assert "^Hę cóunts thę mónęy twicę.^\\\nend\n" in novels.text_of(tmp_path / "out/pscript.dat")


def test_prose_named_like_a_script_is_text(tmp_path):
    out = translated(tmp_path, {"0.txt": "The end.\n", "1.txt": "More.\n"})
    assert novels.contents(out) == {"0.txt": "Thę ęnd.\n".encode(), "1.txt": "Mórę.\n".encode()}


def test_a_long_translation_turns_the_page_before_it_overflows(tmp_path):
    script = novels.NSCRIPTER.replace("mov %1,3", "setwindow 8,16,20,3,26,26,0,2,20,1,1,#999999,0,0,639,479")
    out = translated(tmp_path, {"0.txt": script}, engines.scripted(lambda text: " ".join([text] * 4)))
    text = novels.text_of(out / "pscript.dat")
    assert max(len(re.findall(r"(?m)^\^", page)) for page in text.split("\\")) == 3
    again = engines.scripted(lambda text: " ".join([text] * 4), fingerprint="another")
    assert (
        not dragoman.translate_file(again, tmp_path / "game", out).errors
        and novels.text_of(out / "pscript.dat") == text
    )


def test_a_font_replaces_the_games_own_but_not_through_a_link(tmp_path):
    old, new = novels.font("abc"), novels.font("abcę")
    game = novels.write(tmp_path / "game", "nscripter")
    (game / "default.ttf").symlink_to("../old.ttf")
    novels.write(tmp_path, {"old.ttf": old, "new.ttf": new})
    out = tmp_path / "deeper/out"
    dragoman.translate_file(POLISH, game, out)
    assert (out / "default.ttf").read_bytes() == old
    dragoman.translate_file(POLISH, game, out, font=tmp_path / "new.ttf")
    assert ((out / "default.ttf").read_bytes(), (tmp_path / "old.ttf").read_bytes()) == (new, old)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_change_nothing(tmp_path, newline):
    for name, text, result in (
        ("0.txt", novels.NSCRIPTER, "pscript.dat"),
        ("first.ks", novels.KAG, "first.ks"),
    ):
        usual, other = (
            translated(tmp_path / f"{name}{index}", {name: text.replace("\n", ending)})
            for index, ending in enumerate(["\n", newline])
        )
        assert novels.text_of(other / result) == novels.text_of(usual / result).replace("\n", newline)
