"""The sheet of a game's characters, by which each has one name everywhere."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import regex
from langcodes import Language
from rapidfuzz import fuzz

from dragoman.engines.base import DecodeOptions, Request
from dragoman.engines.pseudo import PseudoEngine
from dragoman.errors import FileError
from dragoman.formats.document import Document
from dragoman.formats.tables import Table, TableRow, read_tables
from dragoman.hypothesis import Hypothesis
from dragoman.markup.grammar import strip_tags
from dragoman.report.tables import format_csv_rows
from dragoman.text.lines import normalise
from dragoman.text.morphology import fold_case_and_accents
from dragoman.text.script import has_unspaced_script, split_words
from dragoman.translate.terminology.source_terms import ProperName
from dragoman.translate.translator import Translator
from dragoman.util.storage import write_bytes

_INSIDE_A_SENTENCE = regex.compile(r"(?<=[\w,] )\p{Lu}\w*")
_HEADER = ("name", "translation", "gender")
_GENDERS = {
    "female": "f woman",
    "male": "m man",
    "other": "x n neuter nonbinary non-binary",
    "": "? - unknown",
}
_GENDER_NAMED = {word: gender for gender, words in _GENDERS.items() for word in [gender, *words.split()]}


class Character(NamedTuple):
    translation: str
    gender: str = ""


_NOBODY = Character("")


def collect(
    documents: Collection[Document], sheet: Path | None, translator: Translator
) -> tuple[dict[str, Character], list[str]]:
    """Read the sheet, add the names that it lacks, and return the cast with notes for the user."""
    names = dict.fromkeys(normalise(name) for document in documents for name in document.characters)
    cast = _read(_table(sheet), translator.capabilities.pseudo_localisation)
    wanted = [
        name for name in names if not cast.get(name, _NOBODY).translation and any(map(str.isalpha, name))
    ]
    proposed = _proposals(wanted, documents, translator)
    # A person may have saved the sheet while the model was at work.
    table = _table(sheet)
    cast = _read(table, translator.capabilities.pseudo_localisation)
    new = {
        name: cast.get(name, _NOBODY)._replace(translation=translation or name)
        for name, translation in proposed.items()
        if not cast.get(name, _NOBODY).translation
    }
    if sheet and (new or not sheet.exists()) and sheet.suffix.lower() == ".csv":
        _extend(sheet, table, new)
    cast = {name: character for name, character in (cast | new).items() if character.translation}
    return cast, _notes(cast, names, sheet, translator)


def _notes(
    cast: dict[str, Character], names: Iterable[str], sheet: Path | None, translator: Translator
) -> list[str]:
    notes = []
    if sheet and cast:
        notes.append(f"The characters' names are in {sheet}; to change one, edit it and run this again.")
    foreign = [
        name for name in names if name in cast and _is_in_other_script(cast[name].translation, translator)
    ]
    if foreign:
        where = sheet or "a sheet for --characters"
        notes.append(f"These names need your translation in {where}: {', '.join(foreign)}.")
    return notes


def _proposals(
    names: Sequence[str], documents: Collection[Document], translator: Translator
) -> dict[str, str | None]:
    """Take the game's own translation of a name, or else one that is safe to enforce."""
    if not names:
        return {}
    units = [unit for document in documents for unit in document.units]
    own = {unit.source: normalise(unit.target) for unit in units if unit.finished and unit.source in names}
    addressed = set(_INSIDE_A_SENTENCE.findall("\n".join(strip_tags(unit.source) for unit in units)))
    proposals = {}
    for name, (made, *_) in zip(names, translator.hypotheses(names, details=False), strict=True):
        is_addressed = addressed.issuperset(split_words(name))
        proposals[name] = own.get(name) or first_translation(
            name,
            made,
            is_addressed,
            translator.target,
            translator.capabilities.context or made.from_memory,
        )
    return proposals


def _is_in_other_script(name: str, translator: Translator) -> bool:
    if translator.capabilities.pseudo_localisation or not translator.target:
        return False
    script = Language.get(translator.target).maximize().script
    return script in ("Latn", "Cyrl", "Grek") and any(map(str.isalpha, name)) and name.lower() == name.upper()


def as_names(cast: dict[str, Character], documents: Collection[Document]) -> list[ProperName]:
    """Give the cast as names for the glossary."""
    text = " ".join(unit.source for one in documents for unit in one.units) if cast else ""
    known = set(split_words(text))
    return [
        ProperName(name, one.translation, name != name.lower() and name.lower() in known)
        for name, one in cast.items()
        if any(map(str.isalpha, name))
    ]


def _table(sheet: Path | None) -> Table:
    tables = [one for one in read_tables(sheet) if one.rows] if sheet and sheet.exists() else []
    return tables[0] if tables else Table("", [TableRow(1, list(_HEADER))], ",")


def _header(table: Table) -> tuple[int, list[str]]:
    for at, row in enumerate(table.rows):
        if {*_HEADER[:2]} <= {*(cells := [cell.strip().lower() for cell in row.cells])}:
            return at, cells
    raise FileError(table.name, f"needs the columns {', '.join(_HEADER)}; put their names on its first row")


def _read(table: Table, is_trial: bool) -> dict[str, Character]:
    (start, header), sheet = _header(table), table.name
    cast: dict[str, Character] = {}
    for row in table.rows[start + 1 :]:
        name, translation, gender = (
            normalise(row.cell(header.index(column))) if column in header else "" for column in _HEADER
        )
        if gender.lower() not in _GENDER_NAMED:
            raise FileError(
                sheet, f"the gender is '{gender}'; write female, male or other, or nothing", row.line
            )
        character = Character(translation or name, _GENDER_NAMED[gender.lower()])
        if name and cast.setdefault(name, character) != character:
            raise FileError(sheet, f"{name} is listed twice; keep one of the rows", row.line)
    # What a trial with `pseudo` put there is no translation.
    return {
        name: character._replace(translation="")
        if not is_trial and _is_from_trial(name, character)
        else character
        for name, character in cast.items()
    }


def _is_from_trial(name: str, character: Character) -> bool:
    [[accented]] = PseudoEngine().translate([Request(name)], DecodeOptions())
    return character.translation == accented.text != name


def _extend(sheet: Path, table: Table, new: dict[str, Character]) -> None:
    """The person's own columns and separator stay. Excel needs the mark to read UTF-8."""
    start, header = _header(table)
    rows = [list(row.cells) for row in table.rows]
    waiting = dict(new)
    for cells in rows[start + 1 :]:
        name = normalise("".join(cells[header.index("name") :][:1]))
        if name in waiting:
            cells[header.index("translation")] = waiting.pop(name).translation
    for name, character in waiting.items():
        values = dict(zip(_HEADER, (name, *character), strict=True))
        rows.append([values.get(column, "") for column in header])
    text = format_csv_rows(rows, table.separator or ",")
    write_bytes(sheet, text.removeprefix("\ufeff").encode("utf-8-sig"))


# A first translation of a character's name. It is enforced all through a game, so it must not be a guess.


_ALIKE = 70
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\u30fc・ \u3000]+")
# Unicode names the syllables by the Kunrei system, and names are usually written in Hepburn's.
_HEPBURN = {"si": "shi", "ti": "chi", "tu": "tsu", "hu": "fu", "zi": "ji", "di": "ji", "du": "zu"}


def first_translation(
    name: str, made: Hypothesis, is_addressed: bool, target: str | None, knows_names: bool
) -> str | None:
    """Choose between a model's translation of a name and the name itself. Return None if neither will do.

    `is_addressed` says that the dialogue uses it as a proper name, unlike a label such as Guard.
    """
    is_latin = target is not None and Language.get(target).maximize().script == "Latn"
    spelling = romanise_kana(name) if is_latin else None
    if not made.failed and (
        knows_names or any(_resembles(made.text, own) for own in (name, spelling or name))
    ):
        return made.text
    if spelling:
        return spelling
    if has_unspaced_script(name) or name.lower() == name.upper():
        return None  # A script without capitals does not show what is a proper name.
    return name if is_addressed or made.doubts else made.text


def romanise_kana(name: str) -> str | None:
    """Spell a name in kana with Latin letters, by Hepburn's rules."""
    name = unicodedata.normalize("NFKC", name)
    if not _KANA.fullmatch(name):
        return None
    text, doubles = "", False
    for character in name:
        words = unicodedata.name(character).lower().split()
        syllable = _HEPBURN.get(words[-1], words[-1])
        if character in "・ ":
            text += " "
        elif character == "ー":
            text += text[-1:]
        elif "small" not in words:
            text += (syllable[0].replace("c", "t") if doubles else "") + syllable
        elif syllable != "tsu":
            text = _with_small_kana(text, syllable)
        doubles = "small" in words and syllable == "tsu"
    return text.title()


def _with_small_kana(text: str, syllable: str) -> str:
    """A small kana takes the place of the vowel before it, as in kya, sho and fa."""
    if text.endswith(("shi", "chi", "ji")):
        return text[:-1] + syllable[-1]
    if re.search(r"(?:^|[aeiou ])u$", text):
        return f"{text[:-1]}w{syllable}"
    return text[:-1] + syllable


def _resembles(translation: str, name: str) -> bool:
    return fuzz.ratio(fold_case_and_accents(translation), fold_case_and_accents(name)) >= _ALIKE
