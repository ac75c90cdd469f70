import pytest

from dragoman.corpus.reading import read_corpus


@pytest.mark.parametrize(("stated", "language"), [("C", "en"), ("", "en"), ("POSIX", "en"), ("de_DE", "de")])
def test_a_catalogues_source_language_counts_only_if_it_is_a_language(tmp_path, stated, language):
    header = f'msgid ""\nmsgstr "Language: hr\\nX-Source-Language: {stated}\\n"\n'
    (tmp_path / "a.po").write_text(f'{header}\nmsgid "Name"\nmsgstr "Ime"\n')
    assert read_corpus(tmp_path / "a.po", language, "hr") == [("Name", "Ime")]
