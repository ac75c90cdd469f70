import pytest
from lxml import etree

import dragoman
from dragoman.cli import corpus
from dragoman.corpus.reading import read_corpus
from dragoman.corpus.sentence_alignment.untranslated import find_untranslated_pairs

BEFORE = "Before you upgrade in 2024, make a backup.", "Erstellen Sie vor dem Upgrade 2024 ein Backup."
AFTER = "Then restart the server and check log 7.", "Starten Sie dann den Server neu und prüfen Sie Log 7."


def aligned(tmp_path, texts, ending, out="out.tmx", **options):
    paths = [tmp_path / f"{language}.{ending}" for language in ("en", "de")]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    corpus.align(*paths, "en", "de", str(tmp_path / out), threads=1, **options)
    return tmp_path / out


def pages(*paragraphs):
    return ["".join(f"<p>{pair[side]}</p>" for pair in (BEFORE, *paragraphs, AFTER)) for side in (0, 1)]


@pytest.mark.parametrize("out", ["out.tmx", "out.xliff", "out.tsv"])
def test_a_match_never_swaps_two_pieces_of_code(tmp_path, out):
    english = "Overwrite <code>old.db</code> with <code>new.db</code>."
    german = "Mit <code>new.db</code> überschreiben Sie <code>old.db</code>."
    memory = aligned(tmp_path, pages((english, german)), "html", out)
    translator = dragoman.load("pseudo", source="en", target="de", memory=memory)
    dragoman.translate_file(translator, tmp_path / "en.html", tmp_path / "again.html")
    assert german in (tmp_path / "again.html").read_text()


def test_links_and_bold_words_become_tags(tmp_path):
    english = 'See <a href="a">Anna</a> and <a href="b">Boris</a>. <b>Stop here. Wait</b> for<br>bus 12.'
    german = 'Siehe <a href="b">Boris</a> und <a href="a">Anna</a>. <b>Halt hier. Warte</b> auf<br>Bus 12.'
    out = aligned(tmp_path, pages((english, german)), "html")
    assert read_corpus(out, "en", "de", tags=True)[1:4] == [
        ("See <g1>Anna</g1> and <g2>Boris</g2>.", "Siehe <g2>Boris</g2> und <g1>Anna</g1>."),
        ("<m1/>Stop here.", "<m1/>Halt hier."),
        ("Wait<m1/> for<br2/>bus 12.", "Warte<m1/> auf<br2/>Bus 12."),
    ]
    assert etree.parse(out).findtext(".//bpt") == '<a href="a">'


def test_codes_that_cannot_be_told_apart_are_not_paired_by_guess(tmp_path):
    english, german = (
        "Copy <code>a</code> to <code>b</code> now.",
        "Nach <code>y</code> nun <code>x</code> kopieren.",
    )
    out = aligned(tmp_path, pages((english, german)), "html", "out.tsv")
    assert read_corpus(out, "en", "de")[1] == ("Copy {0} to {1} now.", "Nach {2} nun {3} kopieren.")


def test_the_untranslated_half_of_a_document_gives_no_pairs(tmp_path, caplog):
    rest = [(text, text) for text in ("Troubleshooting", "If the server does not start, look at the log.")]
    out = aligned(
        tmp_path, pages(("Linux", "Linux"), ("Yes, now.", "Ja, nun."), *rest), "html", min_confidence=0.0
    )
    assert read_corpus(out, "en", "de") == [BEFORE, ("Linux", "Linux"), ("Yes, now.", "Ja, nun."), AFTER]
    assert "not translated yet: 2" in caplog.text
    assert (tmp_path / "out.tmx.html").read_text().count(">copy<") == 2


@pytest.mark.parametrize(
    ("source", "target", "is_untranslated"),
    [
        (["Next steps"], ["Next steps"], True),
        (
            ["You must always close the lid before you start."],
            ["You must close the lid before you start!"],
            True,
        ),
        (["Stop. ", "Then open the lid."], ["Halt.", "Then open the lid."], True),
        (["ファイルを保存してください。"], ["ファイルを保存してください。"], True),
        (["Microsoft Visual Studio"], ["Microsoft Visual Studio"], False),
        (["1999"], ["1999"], False),
    ],
)
def test_what_counts_as_untranslated(source, target, is_untranslated):
    pairs = [([BEFORE[0]], [BEFORE[1]]), (source, target), ([AFTER[0]], [AFTER[1]])]
    assert find_untranslated_pairs(pairs) == ({1} if is_untranslated else set())


def test_close_languages_may_differ_by_one_word():
    pairs = [
        (["Vlak polazi svaki dan u podne."], ["Voz polazi svaki dan u podne."]),
        (["Kruh je na stolu."], ["Hljeb je na trpezi."]),
    ]
    assert find_untranslated_pairs(pairs) == set()


@pytest.mark.parametrize(("dots", "look"), [("...", "{}"), ("…", "{}"), ("...", "<i>{}</i>")])
def test_dots_that_only_join_two_cues_are_dropped(tmp_path, dots, look):
    def subtitles(*cues):
        return "".join(
            f"{number}\n00:00:{start:02},000 --> 00:00:{end:02},000\n{look.format(text)}\n\n"
            for number, (start, end, text) in enumerate(cues, 1)
        )

    english = subtitles((1, 7, "I open the potion contest of today!"), (9, 11, f"Well, Anna{dots}"))
    german = subtitles(
        (1, 4, f"Ich eröffne den heutigen{dots}"), (4, 7, f"{dots}Wettbewerb!"), (9, 11, f"Nun, Anna{dots}")
    )
    assert read_corpus(aligned(tmp_path, [english, german], "srt"), "en", "de") == [
        ("I open the potion contest of today!", "Ich eröffne den heutigen Wettbewerb!"),
        (f"Well, Anna{dots}", f"Nun, Anna{dots}"),
    ]
