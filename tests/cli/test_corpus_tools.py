import csv
import json
import lzma
import subprocess

import openpyxl
import pytest
import toy
from commands import run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dragoman.corpus import pairs as spool
from dragoman.corpus.dedup import NearDuplicateIndex
from dragoman.corpus.filters.pipeline import filter_corpus
from dragoman.corpus.filters.rules import LengthLimits, is_garbled
from dragoman.corpus.reading import open_corpora, read_corpus
from dragoman.corpus.writing import OUTPUT_FORMATS, CorpusLayout, write_corpus
from dragoman.errors import DragomanError
from dragoman.text.lines import read_lines

HR = ("--from", "en", "--to", "hr")
AWKWARD = [
    ('Say "yes", <b>now</b> & go', "Reci „da”; odmah"),
    ("=1+1", "- Bok"),
    ("'=quoted", "@ime"),
    ("Two\nlines\tand a \\ sign", "Dva\nretka ]]> _x000A_"),
    ("Twice", "Dvaput"),
    ("Twice", "Opet"),
    ("007", "1.50"),
]


def corpus(*arguments, **options):
    return run("corpus", *arguments, **options)


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("ending", [*OUTPUT_FORMATS, "tmx.gz"])
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.text("ač語\"'=-,;|<>&\\\t\n", max_size=8).map("x{}y".format)] * 2), max_size=5)
)
def test_what_is_written_reads_back_equal(tmp_path, ending, pairs):
    path = tmp_path / f"a.{ending}"
    write_corpus(str(path), AWKWARD + pairs, CorpusLayout("en", "hr"))
    assert read_corpus(path, "en", "hr") == AWKWARD + pairs


def test_plain_files_keep_a_pair_to_a_line(tmp_path):
    write_corpus(str(tmp_path / "a"), [*AWKWARD, ("a\u2028b\rc", "")], CorpusLayout("en", "hr"))
    assert (
        len((tmp_path / "a.en").read_text().splitlines())
        == len(read_corpus(tmp_path / "a", "en", "hr"))
        == len(AWKWARD) + 1
    )


def test_a_formula_stays_text(tmp_path):
    for ending in ("xlsx", "csv", "tsv"):
        write_corpus(str(tmp_path / f"a.{ending}"), AWKWARD, CorpusLayout("en", "hr"))
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert (
        "\n'=1+1,'- Bok\n" in (tmp_path / "a.csv").read_text()
        and "\n'=1+1\t" in (tmp_path / "a.tsv").read_text()
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["tmx", "xliff", "po", "csv"])
def test_translate_toolkit_reads_back_equal(peer, tmp_path, ending):
    python = peer("peers", "python")
    pairs = [pair for pair in AWKWARD if ending != "csv" or "=" not in pair[0]]
    path = tmp_path / f"a.{ending}"
    write_corpus(str(path), pairs, CorpusLayout("en", "hr"))
    reader = (
        "csvl10n.csvfile(open(sys.argv[1], 'rb'), ['source', 'target'])"
        if ending == "csv"
        else "factory.getobject(sys.argv[1])"
    )
    script = f"import json, sys; from translate.storage import csvl10n, factory; print(json.dumps([[str(u.source), str(u.target)] for u in {reader}.units if not u.isheader()]))"
    units = json.loads(subprocess.check_output([python, "-c", script, path]))
    if ending == "csv":
        del units[0]  # This is the header.
    assert list(map(tuple, units)) == pairs


@pytest.mark.parametrize(
    ("name", "language"),
    [("dgt-22019D0437.tmx", "sl"), ("omegat-en-hr.tmx", "hr"), ("bolt-validators.en-de.xlf", "de"), ("symfony-validators.en-sl.xlf", "sl"), ("plone.sl.po", "sl"), ("wagtail-admin.pl.po", "pl")],
)  # fmt: skip
def test_real_files_go_through_every_format(shared, tmp_path, name, language):
    pairs = [
        pair
        for pair in read_corpus(shared / f"data/files/{name}.xz", "en", language)
        if all(map(str.strip, pair))
    ]
    assert len(pairs) > 100
    for ending in OUTPUT_FORMATS:
        path = tmp_path / f"a.{ending}"
        write_corpus(str(path), pairs, CorpusLayout("en", language))
        assert read_corpus(path, "en", language) == pairs, ending


def test_a_large_corpus_reads_as_a_small_one_does(tmp_path, monkeypatch):
    pairs = toy.pairs(2500)
    prefix = toy.write(tmp_path / "a", pairs)
    monkeypatch.setattr(spool, "_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("dragoman.text.lines._READ_WHOLE_BYTES", 1000)
    large = open_corpora([prefix, prefix], "en", "hr")
    assert list(large) == list(large) == pairs * 2 and len(large) == 5000


def test_convert_takes_a_part_and_replaces_nothing_unasked(tmp_path):
    pairs = [(f"Line {number}", f"Red {number}") for number in range(50)]
    prefix = toy.write(tmp_path / "a", pairs)
    out = tmp_path / "b.tmx"
    corpus("convert", prefix, *HR, "-o", out, "--first", 5)
    assert "--force" in corpus("convert", prefix, *HR, "-o", out, status=2).stderr
    assert read_corpus(out, "en", "hr") == pairs[:5]
    samples = []
    for seed in (1, 1, 2):
        corpus("convert", prefix, *HR, "-o", out, "--sample", 10, "--seed", seed, "--force")
        samples.append(read_corpus(out, "en", "hr"))
    assert (
        samples[0] == samples[1] != samples[2]
        and samples[0] == [pair for pair in pairs if pair in samples[0]]
        and len(samples[0]) == 10
    )


def test_a_failed_conversion_leaves_nothing(tmp_path):
    toy.write(tmp_path / "a", [("x" * 40_000, "y")])
    assert "32,767" in corpus("convert", tmp_path / "a", *HR, "-o", tmp_path / "b.xlsx", status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.en", "a.hr"]


def test_clean_gives_each_dropped_pair_with_its_reason(shared, tmp_path):
    good = read_corpus(shared / "data/office-en-sl/train", "en", "sl")[5000:9000]
    bad = {
        "duplicate": good[10],
        "untranslated": ("Select the table.", "Select the table."),
        "blank side": ("Close the window.", " "),
        "length ratio": ("Yes", "Da, seveda, to je res zelo dobra zamisel za vse nas in za vas."),
        "wrong language": (
            "Select the cells that you want to merge.",
            "Wählen Sie die Zellen aus, die Sie zusammenführen möchten.",
        ),
        "numbers differ": ("The table has 12 rows.", "Tabela ima 47 vrstic."),
        "garbled encoding": (
            "Click the cell if you want.",
            "Kliknite celico, če želite.".encode().decode("cp1250"),
        ),
        "leftovers of another tool": ("Click the user&apos;s cell.", "Kliknite upora@@ bnikovo celico."),
        "not a translation": (
            "Select the cells that you want to format, and then open the dialog.",
            "Funkcija vrne število dni med dvema datumoma v koledarskem letu.",
        ),
        "part of a translation": (
            "Returns the number of days between two dates, if the value in the cell is a number.",
            "Vrne število dni med",
        ),
    }
    write_corpus(str(tmp_path / "in.tmx"), [*good, *bad.values()], CorpusLayout("en", "sl"))
    counts = json.loads(
        corpus(
            "clean", tmp_path / "in.tmx", "--from", "en", "--to", "sl", "-o", tmp_path / "out", "--json"
        ).stdout
    )
    dropped, kept = table(tmp_path / "out.dropped.tsv"), read_corpus(tmp_path / "out", "en", "sl")
    assert [
        row["reason"] for row in dropped if int(row["number"]) > len(good) and row["reason"] != "blank side"
    ] == [reason for reason in bad if reason != "blank side"]
    assert len(kept) == counts["kept"] == counts["read"] - len(dropped) > 0.96 * len(good)


def reasons(tmp_path, pairs, languages=("en", "hr"), keep=()):
    write_corpus(str(tmp_path / "a.tsv"), pairs, CorpusLayout(*languages))
    return list(filter_corpus(open_corpora([tmp_path / "a.tsv"], *languages), LengthLimits(), keep, 1))


@pytest.mark.parametrize(
    "pair",
    [("It costs 1,500.50 euros.", "Stoji 1.500,5 eura."), ("At 3:30 pm on day 2.", "U 15.30 drugog dana."), ("He has 2 cats.", "Ima dvije mačke."), ("Write &amp; for it.", "Napišite &amp; za to."), ("New York", "New York")],
)  # fmt: skip
def test_what_only_looks_like_noise_is_kept(tmp_path, pair):
    assert reasons(tmp_path, [pair]) == [(pair, None)]


def test_escapes_all_over_a_corpus_are_undone(tmp_path):
    pairs = [(f"It&apos;s room {number}", f"To je so@@ ba {number}") for number in range(30)]
    assert reasons(tmp_path, pairs)[7] == (("It's room 7", "To je soba 7"), None)


def test_a_corpus_in_the_other_direction_is_refused(shared, tmp_path):
    with pytest.raises(DragomanError, match="swap `source` and `target`"):
        reasons(tmp_path, read_corpus(shared / "data/office-en-sl/dev", "sl", "en"), ("en", "sl"))


def test_garbled_text_is_told_from_sound_text():
    for text, encoding in [
        ("Café au lait", "cp1252"),
        ("It’s late", "cp1252"),
        ("Zażółć gęślą", "cp1250"),
        ("Привет, мир", "cp1251"),
        ("Привет", "latin-1"),
    ]:
        assert is_garbled(text.encode().decode(encoding, "ignore")) and not is_garbled(text)
    assert not any(
        map(is_garbled, ["NÃO É", "”Se on HYVÄ”, hän sanoi", "Ângela à Paris", "Сёстры РЁВ услышали"])
    )


def test_pairs_are_alike_despite_case_numbers_and_one_word():
    index = NearDuplicateIndex([("The ferry leaves the north pier at 9 today.", "A"), ("Open it", "B")])
    assert all(
        (text, "C") in index
        for text in [
            "the ferry leaves the north pier at 10 today",
            "The ferry leaves the south pier at 9 today!",
            "The ferry leaves the pier at 9 today.",
            "OPEN IT.",
        ]
    )
    assert (
        not any((text, "C") in index for text in ["The bus leaves the south pier at 9 today.", "Close it"])
        and ("Other", "b") in index
    )


@pytest.mark.parametrize("options", [(), ("--in-order",), ("--by-pair",)])
def test_split_keeps_documents_whole_and_sets_apart(shared, tmp_path, options):
    prefix = shared / "data/quest-en-pl/train"
    corpus(
        "split", prefix, "--from", "en", "--to", "pl", "-o", tmp_path, "--dev", 300, "--test", 400, *options
    )
    pairs = read_corpus(prefix, "en", "pl")
    train, dev, test, left = (
        read_corpus(tmp_path / part, "en", "pl") for part in ("train", "dev", "test", "left-out")
    )
    assert (
        sorted(train + dev + test + left) == sorted(pairs)
        and 270 <= len(dev) < 900
        and 360 <= len(test) < 1200
    )
    held_out = NearDuplicateIndex(test)
    assert not any(pair in held_out for pair in dev)
    held_out.add(dev)
    assert not any(pair in held_out for pair in train)
    documents = dict(zip(pairs, read_lines(prefix.with_suffix(".docid.xz")), strict=True))
    assert bool({documents[pair] for pair in train} & {documents[pair] for pair in dev + test}) == (
        "--by-pair" in options
    )
    assert (test == pairs[-len(test) :]) == ("--in-order" in options)


def test_stats_counts_and_compares(tmp_path):
    toy.write(
        tmp_path / "a",
        [("The cat sleeps.", "Mačka spava."), ("The cat sleeps.", "Mačka spava."), ("A <script> cat", "")],
    )
    toy.write(tmp_path / "t", [("the cat sleeps", "Maca spi."), ("The dog barks loudly, cat.", "Pas spava.")])
    figures = json.loads(
        corpus(
            "stats", tmp_path / "a", *HR, "--test", tmp_path / "t", "--json", "--report", tmp_path / "a.html"
        ).stdout
    )
    assert [figures[name] for name in ("pairs", "duplicates", "blank")] == [3, 1, 1]
    assert [figures["sides"][0][name] for name in ("words", "vocabulary", "seen_once", "median_length")] == [
        9,
        5,
        2,
        3,
    ]
    assert figures["tests"] == [
        {"name": str(tmp_path / "t"), "pairs": 2, "unknown_words": [37.5, 75.0], "same_source": 0, "alike": 1}
    ]
    assert (tmp_path / "a.html").read_text().count("<svg") == 2


def test_align_numbers_lines_as_the_files_do(tmp_path):
    (tmp_path / "a").write_text("Chapter 1\n\nAnna came to Split in 1999. She stayed.\nWhy Split?\n")
    (tmp_path / "b").write_text("Poglavlje 1\nAnna je došla u Split 1999.\nOstala je.\nZašto Split?\n\n")
    alignment = json.loads(corpus("align", tmp_path / "a", tmp_path / "b", *HR, "--lines", "--json").stdout)
    assert alignment["beads"] == [[[0], [0]], [[1], []], [[2], [1, 2]], [[3], [3]], [[], [4]]]


@pytest.mark.parametrize("together", [False, True])
def test_align_pairs_the_files_of_two_folders_and_writes_a_page(tmp_path, together):
    sources, targets = tmp_path / "en", tmp_path / ("en" if together else "hr")
    files = {
        sources
        / "trip.en.html": "<h1>Chapter 1</h1><p>Anna came to <b>Split</b> in 1999. Why &lt;script&gt; Split?</p>",
        targets / "trip_hr.txt": "Poglavlje 1\n\nAnna je došla u Split 1999. godine. Zašto <script> Split?\n",
        sources / "alone.en.txt": "Nothing.",
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    assert "alone.en.txt" in corpus("align", sources, targets, *HR, "-o", tmp_path / "out.tsv").stderr
    rows = table(tmp_path / "out.tsv")
    assert [row["en"] for row in rows] == ["Chapter 1", "Anna came to Split in 1999.", "Why <script> Split?"]
    assert rows[1]["hr"] == "Anna je došla u Split 1999. godine." and float(rows[1]["confidence"]) > 0.8
    assert (
        len(read_corpus(tmp_path / "out.tsv", "en", "hr")) == 3
        and "<script>" not in (tmp_path / "out.tsv.html").read_text()
    )


def test_real_subtitles_align(shared, tmp_path):
    for language in ("en", "pl"):
        (tmp_path / f"{language}.srt").write_bytes(
            lzma.decompress((shared / f"data/files/morevna-ep3.{language}.srt.xz").read_bytes())
        )
    alignment = json.loads(
        corpus(
            "align", tmp_path / "en.srt", tmp_path / "pl.srt", "--from", "en", "--to", "pl", "--json"
        ).stdout
    )
    assert (
        sum(
            all(bead) and confidence > 0.8
            for bead, confidence in zip(alignment["beads"], alignment["confidences"], strict=True)
        )
        > 0.9 * len(alignment["beads"])
        > 45
    )


def test_align_asks_the_model(toy_model, tmp_path):
    pairs = toy.pairs(8, seed=5)
    prefix = toy.write(tmp_path / "a", pairs)
    sides = (f"{prefix}.en", f"{prefix}.hr", *HR, "--lines", "--json")
    alone, helped = (
        json.loads(corpus("align", *sides, *more).stdout) for more in ((), ("--model", toy_model))
    )
    assert helped["beads"] == [[[number], [number]] for number in range(8)] and sum(
        helped["confidences"]
    ) > sum(alone["confidences"])


@pytest.mark.parametrize("ending", ["tsv", "csv"])
@pytest.mark.parametrize("block", [23, 24, 25, 26, 27])
def test_a_table_that_is_streamed_reads_as_a_whole_one(tmp_path, monkeypatch, ending, block):
    pairs = [*toy.pairs(23), ('Two\n"lines"\nhere', "Dva\tretka"), *toy.pairs(60, seed=1), ('a "b"', "c")]
    path = tmp_path / f"a.{ending}"
    write_corpus(str(path), pairs, CorpusLayout("en", "hr"))
    monkeypatch.setattr("dragoman.formats.tables.LINES_AT_ONCE", block)
    assert list(open_corpora([path], "en", "hr", None)) == pairs
    with path.open("a", encoding="utf-8") as file:
        file.write("a,b,c\td\te\n")
    with pytest.raises(DragomanError, match="line 89: 3 cells"):
        open_corpora([path], "en", "hr", None)
