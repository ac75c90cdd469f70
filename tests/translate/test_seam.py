"""What passes between a Translator and its engine."""

import pytest
from engines import Scripted, scripted, word_by_word
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.engines.base import DecodeOptions, Example, LoadOptions, Request, Rescorer, WeightedExample
from dragoman.engines.batching import translate_in_batches
from dragoman.hypothesis import Flag, Hypothesis, Link, Phrase, remap, shift_by
from dragoman.models.folder import MODEL_INFO_FILE
from dragoman.models.ref import ModelRef
from dragoman.translate.stage import Context, Pipeline, Stage, StageInput
from dragoman.translate.translator import Translator


class Recording(Scripted):
    """It echoes each text, and keeps the whole requests."""

    def __init__(self, **capabilities):
        super().__init__(lambda text: text, **capabilities)
        self.requests = []

    def translate(self, requests, options):
        self.requests += requests
        return super().translate(requests, options)


def quoted(text, spans):
    return [text[start:end] for start, end in spans]


@given(st.text(max_size=5), st.text(max_size=5))
def test_annotations_follow_their_words_into_longer_texts(source_start, target_start):
    phrase = Phrase("old dog", "stari pas", {})
    annotations = [Link((4, 7), (6, 9)), Flag("guessed", "guessed: old", ((0, 3),), ((0, 5),)), phrase]
    moved = remap(annotations, shift_by(len(source_start)), shift_by(len(target_start)))
    source = source_start + "old dog"
    hypothesis = Hypothesis(target_start + "stari pas", 0.0, moved)
    [link] = hypothesis.links
    [flag] = hypothesis.flags
    assert quoted(source, [link.source, *flag.source]) == ["dog", "old"]
    assert quoted(hypothesis.text, [link.target, *flag.target]) == ["pas", "stari"]
    assert hypothesis.phrases == [phrase]
    assert hypothesis.doubts == ["guessed: old"]


def test_an_engines_flag_keeps_its_words_through_sentences_tags_and_variables():
    def answer(text):
        if "wolf" not in text:
            return "Pas spava."
        start = text.index("wolf")
        flag = Flag("guessed", "guessed: wolf", ((start, start + 4),), ((9, 12),))
        links = [Link((0, 3), (0, 3)), Link((start, start + 4), (9, 12))]
        return [Hypothesis("{0} vidi vuk.", 0.0, [*links, flag])]

    source = "The dog sleeps. %(name)s sees the <b>wolf</b>."
    [[best]] = scripted(answer, target="hr").hypotheses([source])
    assert best.text == "Pas spava. %(name)s vidi <b>vuk</b>."
    [flag] = (flag for flag in best.flags if flag.code == "guessed")
    assert quoted(source, flag.source) == ["wolf"]
    assert quoted(best.text, flag.target) == ["vuk"]


def test_a_check_gives_its_flag_a_code():
    [[best]] = word_by_word("Czekaj/0 13/1 dni/2 ./3").hypotheses(["Wait 30 days."])
    assert [flag.code for flag in best.flags] == ["numbers"]


def test_a_text_goes_down_the_stages_and_its_translation_comes_back_up():
    class Marking(Stage):
        def __init__(self, mark):
            self.mark = mark

        def translate(self, inputs, options, next_stage):
            answers = next_stage(
                [source._replace(text=source.text + self.mark) for source in inputs], options
            )
            return [[Hypothesis(best.text + self.mark.upper(), 0.0)] for [best] in answers]

    pipeline = Pipeline([Marking("a"), Marking("b")], Recording(), threads=1)
    [[best]] = pipeline.translate([StageInput("text ")], DecodeOptions())
    assert best.text == "text abBA"


@pytest.mark.parametrize(("reads_context", "expected"), [(True, ["Hello."]), (False, [])])
def test_only_an_engine_that_reads_context_is_given_it(reads_context, expected):
    engine = Recording(context=reads_context)
    context = Context(before=["<b>Hello.</b>"])
    Translator(engine, "en", "pl", 1).translate_segments(["Who is there?"], DecodeOptions(), [context])
    assert list(engine.requests[0].before) == expected


def test_a_prefix_is_refused_unless_the_engine_can_continue_it():
    request = Request("The old dog.", prefix="Stari", examples=[WeightedExample(Example("The dog.", "Pas."))])
    with pytest.raises(dragoman.DragomanError, match="cannot continue"):
        translate_in_batches(Recording(), [request], DecodeOptions())
    engine = Recording(prefix=True)
    translate_in_batches(engine, [request], DecodeOptions())
    assert engine.requests == [request]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"sample": 0.8}, "`sample` needs a neural model"), ({"beam": 9}, "`beam` must be from 1 to 8 ")],
)
def test_a_search_that_the_engine_lacks_is_refused_before_it_is_asked(arguments, message):
    translator = scripted(str, capabilities={"sampling": False, "max_beam": 8})
    with pytest.raises(dragoman.DragomanError, match=message):
        translator.translate(["The dog."], **arguments)
    assert translator.asked == []


def test_the_phrase_engine_rescores_another_engines_translations(toy_model):
    engine = ModelRef.parse(str(toy_model)).open(LoadOptions()).engine
    assert isinstance(engine, Rescorer)
    assert not isinstance(Recording(), Rescorer)
    candidates = [Hypothesis("Hund vidi mirra.", 0.0), Hypothesis("Vidi mirra hund.", 0.0)]
    [scores] = engine.rescore([Request("The dog sees the cat.")], [candidates])
    assert scores.shape == (2, len(engine.rescoring_features))
    fluent, scrambled = scores[:, engine.rescoring_features.index("language_model")]
    assert fluent > scrambled


@pytest.mark.parametrize(
    ("name", "steps", "is_remote"),
    [
        ("c++", [], False),
        ("c+++deepl", ["c++", "deepl"], True),
        ("hub:some/model+pseudo", ["hub:some/model", "pseudo"], False),
        ("openai:small", [], True),
        ("google", [], False),
        ("DeepL", [], True),
    ],
)
def test_what_a_models_name_means(tmp_path, monkeypatch, name, steps, is_remote):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "google").mkdir()
    (tmp_path / "c++").mkdir()
    (tmp_path / "c++" / MODEL_INFO_FILE).touch()
    ref = ModelRef.parse(name)
    assert [step.name for step in ref.steps] == steps
    assert ref.is_remote == is_remote
