"""Whatever happens to a source, a model and an output, and in whatever order, no correction is lost."""

import tempfile
from pathlib import Path

import engines
import novels
import pytest
import samples
from hypothesis import example, given, settings
from hypothesis import strategies as st
from projects import Translation

import dragoman
from dragoman.formats.detection import detect_format
from dragoman.formats.document import UnitTranslation as Laid
from dragoman.formats.registry import open_document
from dragoman.formats.source import read_source

SENTENCES = ["Apples fall.", "Bees hum.", "Cats sleep.", "Dogs bark.", "Eels swim."]
paragraphs = st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=3).map(" ".join)
versions = st.lists(paragraphs, min_size=1, max_size=4, unique=True)
steps = st.tuples(versions, st.sampled_from([str.upper, str.swapcase]), st.sampled_from([None, *SENTENCES]))


@pytest.mark.parametrize("name", ["a.srt", "a.html", "a.po", "a.xlf"])
@settings(max_examples=15)
@given(st.lists(steps, min_size=2, max_size=5))
@example(
    history=[
        (["Eels swim. Dogs bark. Eels swim."], str.upper, "Eels swim."),
        (["Dogs bark."], str.upper, "Dogs bark."),
        (["Eels swim. Dogs bark. Eels swim."], str.upper, None),
    ]
)
def test_each_sentence_has_its_correction_or_else_the_latest_models_translation(name, history):
    with tempfile.TemporaryDirectory() as folder:
        project = Translation(Path(folder), name)
        corrected = {}
        seen = set()
        absent_when_corrected = {}
        for texts, model, sentence in history:
            seen.update(texts)
            project.translate(*texts, answer=model, model=model.__name__)
            for text, segment in zip(texts, project.segments(), strict=True):
                sources = [source for source in SENTENCES if source in text]
                if segment.author == "person":
                    # It stays as the person left it, even if it was away while a sentence was corrected.
                    sources = [
                        source
                        for source in sources
                        if source in corrected and text not in absent_when_corrected[source]
                    ]
                expected = [corrected.get(source, model(source)) for source in sources]
                assert all(translation in segment.target for translation in expected)
                assert project.holds(*expected)
            if sentence and sentence not in corrected and sentence in " ".join(texts):
                if model(sentence) not in project.out.read_text():
                    continue
                absent_when_corrected[sentence] = seen - set(texts)
                corrected[sentence] = f"Moje {sentence[0].lower()}{sentence[0].lower()}."
                project.out.write_text(project.out.read_text().replace(model(sentence), corrected[sentence]))


@pytest.mark.parametrize("name", [*samples.SAMPLES, "a.ks"])
def test_an_edit_in_any_format_outlasts_two_new_models(tmp_path, name):
    path, out = tmp_path / name, tmp_path / "out" / name
    path.write_bytes(samples.SAMPLES.get(name) or novels.KAG.encode())
    dragoman.translate_file(engines.scripted(str.upper), path, out)
    source = open_document(read_source(path), detect_format(path))
    written = source.reopen(read_source(out))
    number = next(
        index
        for index, unit in enumerate(written.units)
        if len(unit.source) > 3 and not source.units[index].target
    )
    unit = written.units[number]
    out.write_bytes(written.write({number: Laid(written.lay_out(unit, f"{unit.source} Moje"), True)}, "pl"))
    for answer in (str.lower, str.title):
        summary = dragoman.translate_file(engines.scripted(answer, fingerprint=answer.__name__), path, out)
        units = source.reopen(read_source(out)).units
        assert sum("Moje" in unit.source + unit.target for unit in units) >= 1
        assert summary.errors == []
        assert summary.kept >= 1
