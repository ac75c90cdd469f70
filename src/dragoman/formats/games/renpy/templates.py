"""The empty entries of a translation file, as Ren'Py itself writes them."""

from collections.abc import Iterable

from dragoman.formats.games.renpy.dialect import Dialect
from dragoman.formats.games.renpy.lexer import python_literal, say_literal
from dragoman.formats.games.renpy.script import Block, Phrase


def template(
    script: str, language: str, blocks: Iterable[Block], phrases: Iterable[Phrase], dialect: Dialect
) -> str:
    """Until it is translated, each entry repeats its source: Ren'Py would show an empty one as empty."""
    script = "".join(filter(str.isprintable, script))
    entries = []
    for identifier, line, before, say, text in blocks:
        codes = [*before, *([say.code(say_literal(text), dialect.clause_order)] if say else [])]
        comments = "".join(f"    # {part}\n" for code in codes for part in code.split("\n"))
        statements = "".join(f"    {code}\n" for code in codes)
        entries.append(f"# {script}:{line}\ntranslate {language} {identifier}:\n\n{comments}{statements}")
    pairs = [
        f"    # {script}:{line}\n    old {python_literal(text)}\n    new {python_literal(text)}\n"
        for line, text, _ in phrases
    ]
    return "\n".join([*entries, *[f"translate {language} strings:\n"] * bool(pairs), *pairs])
