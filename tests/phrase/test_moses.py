import gzip

import pytest
import toy
from commands import run
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.errors import DragomanError
from dragoman.models.import_export import export_model, import_moses

FILES = {
    "moses.ini": """\
[distortion-limit]
6
[feature]
UnknownWordPenalty
WordPenalty
Distortion
PhraseDictionaryMemory name=TranslationModel0 num-features=2 path=/moved/away/table input-factor=0
LexicalReordering name=Order num-features=6 type=wbe-msd-bidirectional-fe-allff path=order
KENLM name=LM0 factor=0 path=lm order=1
[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
Distortion0= 0.3
TranslationModel0= 0.2 0.2
Order= 0.1 0.1 0.1 0.1 0.1 0.1
LM0= 0.5
""",
    "table": """\
dog ||| Hund ||| 0.9 0.9 ||| 0-0
&apos;s ||| s ||| 1 1 ||| 0-0
&quot; ||| &quot; ||| 1 1
dog ||| Köter ||| 0.1 0 ||| 0-0 ||| 1 1 1 ||| |||
the dog ||| der Hund ||| 1 1 ||| 0-0 1-1
""",
    "order": "dog ||| Hund ||| 0.6 0.2 0.2 0.6 0.2 0.2\n",
    "lm": "\\data\\\nngram 1=4\n\\1-grams:\n-1 <s>\n-1 </s>\n-0.5 Hund\n-0.5 der\n\\end\\\n",
}


def imported(folder, name="", old="", new="", languages=(None, None), encoding="utf-8", line_end="\n"):
    for file, text in FILES.items():
        text = text.replace(old, new) if file == name else text
        (folder / file).write_bytes(text.replace("\n", line_end).encode(encoding))
    import_moses(folder / "moses.ini", folder / "model", *languages, force=True)
    return dragoman.load(folder / "model")


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n")]
)
def test_tokenised_input_stays_tokenised_and_ordinary_text_ordinary(tmp_path, encoding, line_end):
    translator = imported(tmp_path, encoding=encoding, line_end=line_end)
    assert translator.translate(["&quot; dog &quot; .", '"dog".']) == ["&quot; Hund &quot; .", '"Hund".']
    assert [hypothesis.text for hypothesis in translator.hypotheses(["dog"], n_best=5)[0]] == [
        "Hund",
        "Köter",
    ]


def test_with_languages_text_is_truecased_and_unescaped(tmp_path):
    translator = imported(tmp_path, languages=("en", "de"))
    assert translator.translate(["The dog, R&D.", "THE DOG"]) == ["Der Hund, R&D.", "DER HUND"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("moses.ini", "PhraseDictionaryMemory", "PhraseDictionaryCompact", "line 7: .* before binarising"),
        ("moses.ini", "Distortion\n", "OpSequenceModel\n", "line 6: .* cannot be imported"),
        ("moses.ini", "input-factor=0", "input-factor=0,1", "line 7: .* uses factors"),
        ("moses.ini", "wbe-msd", "hier-mslr", "line 8: Order is not of the type"),
        ("moses.ini", "= 0.2 0.2", "= 0.2", "line 7: TranslationModel0 needs 2 weight"),
        ("moses.ini", "= 0.3", "= nan", "line 13: this should be a name"),
        ("moses.ini", "path=lm", "path=gone", "line 9: LM0 names the file 'gone'"),
        ("moses.ini", "[feature]", "[ttable-file]", "no PhraseDictionaryMemory"),
        ("table", "0.9 0.9", "0.9", "table, line 1: .* 2 probabilities"),
        ("table", "0.1 0 ", "0.1 -1 ", "table, line 4"),
        ("table", "1-1", "1-2", "table, line 5: '1-2' is not a link"),
        ("table", "Köter", "Hund", "table, line 4: .* listed twice"),
        ("order", "0.6 0.2\u00200.2\n", "\n", "order, line 1: .* 6 probabilities"),
    ],
)
def test_what_cannot_be_imported_is_named_and_leaves_nothing(tmp_path, name, old, new, message):
    with pytest.raises(DragomanError, match=message):
        imported(tmp_path, name, old, new)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(FILES)


@given(st.sampled_from(sorted(FILES)), st.data())
def test_a_damaged_model_is_refused_or_translates(tmp_path_factory, name, data):
    start = data.draw(st.integers(0, len(FILES[name]) - 1))
    length = data.draw(st.integers(1, 9))
    inserted = data.draw(st.text("|-=[] \n.019e", max_size=4))
    damaged = FILES[name][:start] + inserted + FILES[name][start + length :]
    folder = tmp_path_factory.mktemp("damaged")
    try:
        translator = imported(folder, name, FILES[name], damaged)
    except DragomanError as error:
        assert folder.name in str(error)
    else:
        assert "Zed" in translator.translate(["the dog Zed"])[0]


@pytest.mark.parametrize(
    "settings",
    [{}, {"word_classes": 0, "context_model": False, "smoothing": "none", "reordering": "distance"}],
)
def test_export_and_import_change_no_translation(tmp_path, settings):
    odd = [
        (f"The dog sees {mark}", f"Hund vidi {mark}") for mark in ("a | b ||| c", "<s> []", "R&D's", "&amp;")
    ]
    corpus = toy.write(tmp_path / "c", toy.pairs(150) + odd)
    dragoman.train(corpus, source="en", target="hr", out=tmp_path / "trained", settings=settings)
    run("export", tmp_path / "trained", "--as", "moses", "--out", tmp_path / "moses")
    run("import", tmp_path / "moses/moses.ini", "--out", tmp_path / "reimported")
    texts = [source for source, _ in toy.pairs(30, seed=5) + odd] + ["Ana feeds the cat."]
    trained, reimported = (
        dragoman.load(tmp_path / name).hypotheses(texts) for name in ("trained", "reimported")
    )
    assert [(n_best[0].text, n_best[0].links) for n_best in reimported] == [
        (n_best[0].text, n_best[0].links) for n_best in trained
    ]
    assert [n_best[0].score for n_best in reimported] == pytest.approx(
        [n_best[0].score for n_best in trained], abs=1e-3
    )
    for name in ("phrase-table.gz", "reordering-table.gz"):
        lines = gzip.decompress((tmp_path / "moses" / name).read_bytes()).split(b"\n")[:-1]
        assert lines == sorted(lines)


def test_export_overwrites_nothing(toy_model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DragomanError, match="exists already"):
        export_model(toy_model, "moses", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
