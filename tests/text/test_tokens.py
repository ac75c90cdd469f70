import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from dragoman.text.detokeniser import Detokeniser, train_spacing_model
from dragoman.text.lines import normalise
from dragoman.text.moses_escapes import escape, unescape
from dragoman.text.tokeniser import Tokeniser
from dragoman.text.truecasing import recase, train_truecaser, truecase

TOKENISERS = {language: Tokeniser(language) for language in ("en", "fr", "et", "ja", "hi", "cs")}
awkward = st.lists(
    st.sampled_from([*"ab1 .,'’-|<>&%{}@\"😀\u200d\u0301語", "DOTMULTI", "@-@", "li"]) | st.characters(),
    max_size=20,
)


def real_lines(shared, name):
    return lzma.decompress((shared / "data" / name).read_bytes()).decode().split("\n")[:-1]


def written(detokeniser, tokens, source=()):
    return "".join(
        " " * space + token
        for token, space in zip(tokens, detokeniser.predict_spaces(tokens, source), strict=True)
    )


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("en", "Mr. Lee’s dog (aged 3.5), too.", "Mr. Lee ’s dog ( aged 3.5 ) , too ."),
        ("en", "Use plan B.", "Use plan B ."),
        ("en", "<s> R&D a|||b [] %(name)s, {0}: x_y", "<s> R&D a ||| b [] %(name)s , {0} : x_y"),
        ("en", "See https://a.org/b?c=1, or a@b.org.", "See https://a.org/b?c=1 , or a@b.org ."),
        ("en", "Hi👩‍👩‍👧!", "Hi 👩‍👩‍👧 !"),
        ("fr", "L’homme d'ici", "L’ homme d' ici"),
        ("et", "'Ka'lianini.'", "' Ka'lianini . '"),
        ("ja", "猫がPCを", "猫 が PC を"),
        ("hi", "(हिन्दी भाषा।)", "( हिन्दी भाषा । )"),
    ],
)
def test_tokens(language, text, tokens):
    assert TOKENISERS[language].tokenise(text) == tokens.split()


@given(
    st.text('("„', max_size=2),
    st.sampled_from(["dog", "Mr", "No", "12", "Žar"]),
    st.text('.)",;!', max_size=3),
)
def test_the_quick_way_agrees_with_moses(before, word, after):
    chunk = before + word + after
    assert list(TOKENISERS["en"][chunk]) == MosesTokenizer("en").tokenize(chunk, escape=False)


def test_ordinary_text_gets_moses_tokens(shared):
    lines, moses = real_lines(shared, "multi30k-en-de/dev.en.xz"), MosesTokenizer("en")
    same = sum(TOKENISERS["en"].tokenise(line) == moses.tokenize(line, escape=False) for line in lines)
    assert same >= 0.99 * len(lines)


@given(st.sampled_from(sorted(TOKENISERS)), awkward)
def test_no_character_is_lost_on_the_way_there_and_back(language, parts):
    text = normalise("".join(parts))
    chunks, tokens = TOKENISERS[language].tokenise_chunks(text), TOKENISERS[language].tokenise(text)
    assert ["".join(chunk) for chunk in chunks] == text.split()
    assert all(tokens)
    assert written(Detokeniser(language, {}), tokens, chunks).replace(" ", "") == text.replace(" ", "")
    assert unescape(escape(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "a | b ||| c",
        "x<b>y</b> z",
        "at 10:30 and/or 1 + 1=2",
        "f(x)[0] #3",
        "a—b – c",
        "x 서울 특별시 東京 都",
    ],
)
def test_copied_text_keeps_its_spacing(text):
    spacing_model = {"/": (True, True), "+": (False, False), ":": (False, True), "(": (True, False)}
    tokeniser = TOKENISERS["en"]
    assert (
        written(Detokeniser("en", spacing_model), tokeniser.tokenise(text), tokeniser.tokenise_chunks(text))
        == text
    )


def test_punctuation_follows_the_target_language():
    french = Detokeniser(
        "fr", train_spacing_model([TOKENISERS["fr"].tokenise_chunks("Il dit « oui » ou non ?")])
    )
    assert (
        written(french, "l’ ami « Ana » Bo ?".split(), TOKENISERS["en"].tokenise_chunks("friend «Ana» Bo?"))
        == "l’ami « Ana » Bo ?"
    )
    slovene = Detokeniser("sl", train_spacing_model([TOKENISERS["et"].tokenise_chunks("Reci »da« ali ne")]))
    assert written(slovene, "je » Ana « , ne".split()) == "je »Ana«, ne"


@pytest.mark.parametrize("name", ["multi30k-en-de/{}.de.xz", "quest-en-pl/{}.pl.xz", "office-en-sl/{}.sl.xz"])
def test_real_sentences_come_back_as_they_were(shared, name):
    language = name[-5:-3]
    tokeniser = Tokeniser(language)
    spacing_model = train_spacing_model(
        map(tokeniser.tokenise_chunks, real_lines(shared, name.format("train"))[:10_000])
    )
    detokeniser = Detokeniser(language, spacing_model)
    lines = real_lines(shared, name.format("dev"))
    assert sum(written(detokeniser, tokeniser.tokenise(line)) == line for line in lines) > 0.92 * len(lines)


def test_truecasing():
    forms = train_truecaser(line.split() for line in ("The dog sees Ana .", "Ana sees the PDF .", "THE DOG"))
    assert truecase(['"', "The", "dog", ".", "Ana", "!", "The", "The"], forms) == [
        '"',
        "the",
        "dog",
        ".",
        "Ana",
        "!",
        "the",
        "The",
    ]
    assert truecase("ANA SEES THE PDF %s".split(), forms) == "Ana sees the PDF %s".split()


@pytest.mark.parametrize(
    ("source", "tokens", "expected"),
    [
        ("The dog", '" ǆep pas', '" ǅep pas'),
        ("the dog", "pas Ana", "pas Ana"),
        ("Go . Now", "idi . sada", "Idi . Sada"),
        ("See e.g. this", "vidi npr . ovo", "Vidi npr . ovo"),
        ("The iPod", "iPod", "iPod"),
        ("Open www.a.org", "www.a.org otvori", "www.a.org otvori"),
        ("SAVE %s", "spremi %s", "SPREMI %s"),
        ("I", "ja", "Ja"),
        ("PC を 使 う", "use a PC", "Use a PC"),
        ("%s is here", "%s je ovdje", "%s je ovdje"),
        ("%s Files", "%s datoteka", "%s datoteka"),
        ("Delete %s now", "%s izbriši", "%s izbriši"),
    ],
)
def test_recasing(source, tokens, expected):
    assert recase(tokens.split(), source.split()) == expected.split()
