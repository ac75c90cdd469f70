"""Translating an ICU message branch by branch, into the plural categories of the target language."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from dragoman.markup.grammar import find_placeholders
from dragoman.markup.icu import (
    PLURAL_CATEGORIES,
    CountSign,
    MessageBranch,
    MessageChoice,
    MessageNode,
    flatten_message,
    iter_choices,
    serialise_message,
)
from dragoman.text.languages import base_language

# Small and typical numbers come first. Some categories hold only millions, or only fractions.
_EXAMPLES = tuple(map(Decimal, (1, 5, *range(2, 5), *range(6, 130), 0, 1000, 1_000_000, "1.5", "0.5", "0.1")))
# While a branch is translated, a variable such as this takes the place of each part that is no text.
_MARKER = re.compile(r"\{_part([0-9]+)_\}")
# Text with one of these would mean something else, or be repeated, inside the branches.
_STAYS_OUTSIDE = re.compile(r"[#<%]")
_SYNTAX = re.compile(r"[#<>]|\{(?![\w.]+\})")
_WORD_AND_SPACE, _SPACE_AND_WORD = re.compile(r"\S*\s+"), re.compile(r"\s+\S*")


class CountVariable(NamedTuple):
    """A variable that holds a count, and a number that it may have."""

    variable: str
    example: str


TranslateText = Callable[[str, CountVariable | None], str]


class _Number(NamedTuple):
    argument: str
    example: Decimal
    offset: int


@lru_cache
def plural_examples(language: str, kind: str) -> dict[str, list[Decimal]]:
    """Return numbers for each of a language's plural categories, or nothing for an unknown language."""
    from babel import Locale, UnknownLocaleError

    for code in (language.replace("-", "_"), base_language(language)):
        try:
            locale = Locale.parse(code)
        except (UnknownLocaleError, ValueError):
            continue
        rule = locale.ordinal_form if kind == "selectordinal" else locale.plural_form
        examples: dict[str, list[Decimal]] = {category: [] for category in PLURAL_CATEGORIES}
        for number in _EXAMPLES:
            examples[rule(number)].append(number)
        return {category: numbers for category, numbers in examples.items() if numbers}
    return {}


def missing_categories(parts: Sequence[MessageNode], language: str | None) -> list[str]:
    """Return the categories that a language needs for whole numbers, and that a message's plurals lack."""
    missing = set()
    for choice in iter_choices(parts):
        if language and choice.kind != "select":
            keys = {branch.key for branch in choice.branches}
            for category, numbers in plural_examples(language, choice.kind).items():
                usual = [number for number in numbers if number < 1000 and number % 1 == 0]
                if category not in keys and any(f"={number + choice.offset}" not in keys for number in usual):
                    missing.add(category)
    return sorted(missing, key=PLURAL_CATEGORIES.index)


class MessageTranslator:
    """Builds the translation of a message from those of its sentences, which `translate` gives."""

    def __init__(self, translate: TranslateText, source: str | None, target: str | None) -> None:
        self._translate = translate
        self._source = source or "en"
        self._target = target

    def translate(self, parts: Sequence[MessageNode], number: _Number | None = None) -> str:
        """Return the translation of a message, or of one of its branches."""
        places = [index for index, part in enumerate(parts) if isinstance(part, MessageChoice)]
        if len(places) == 1:
            before, choice, after = parts[: places[0]], parts[places[0]], parts[places[0] + 1 :]
            if isinstance(choice, MessageChoice) and not _STAYS_OUTSIDE.search(
                serialise_message([*before, *after])
            ):
                return self._choice(choice, before, after, number)
        return self._sentence(parts, number)

    def _choice(
        self,
        choice: MessageChoice,
        before: Sequence[MessageNode],
        after: Sequence[MessageNode],
        outer: _Number | None,
    ) -> str:
        """The text around a choice is translated with each branch, since it may have to agree with it."""
        openings, texts = [], []
        for branch, example in self._branches(choice):
            number = outer if example is None else _Number(choice.argument, example, choice.offset)
            openings.append(branch.opening)
            texts.append(self.translate([*before, *branch.nodes, *after], number))
        start = _shared_start(texts, len(_WORD_AND_SPACE.findall(serialise_message(before))))
        texts = [text.removeprefix(start) for text in texts]
        end = _shared_end(texts, len(_SPACE_AND_WORD.findall(serialise_message(after))))
        branches = "".join(
            f"{opening}{text.removesuffix(end)}}}" for opening, text in zip(openings, texts, strict=True)
        )
        return start + choice.head + branches + choice.tail + end

    def _sentence(self, parts: Sequence[MessageNode], number: _Number | None) -> str:
        text = "".join(
            part.replace("''", "'") if isinstance(part, str) else f"{{_part{index}_}}"
            for index, part in enumerate(parts)
        )
        translation = self._translate(text, _counter(parts, text, number))
        # A single apostrophe before a brace would turn that brace into text.
        doubles_all = any(isinstance(part, str) and "''" in part for part in parts)
        translation = re.sub("'" if doubles_all else r"'(?=[{}#']|$)", "''", translation)

        def restored(marker: re.Match[str]) -> str:
            part = parts[int(marker[1])]
            return (
                self._choice(part, (), (), number)
                if isinstance(part, MessageChoice)
                else serialise_message([part])
            )

        return _MARKER.sub(restored, translation)

    def _branches(self, choice: MessageChoice) -> list[tuple[MessageBranch, Decimal | None]]:
        """The translation's branches, each with its source's text and a number that `#` may be in it."""
        if choice.kind == "select":
            return [(branch, None) for branch in choice.branches]
        by_key = {branch.key: branch for branch in choice.branches}
        exact = {
            Decimal(key[1:]) - choice.offset: branch for key, branch in by_key.items() if key.startswith("=")
        }
        examples = plural_examples(self._target, choice.kind) if self._target else {}
        if not examples:
            return [(branch, None) for branch in choice.branches]
        other = by_key.get("other", choice.branches[-1])
        branches: list[tuple[MessageBranch, Decimal | None]] = [
            (branch, number) for number, branch in exact.items()
        ]
        for category, numbers in examples.items():
            if category == "other":
                numbers = [number for number in numbers if number != 1]
            candidates = [
                (by_key.get(self._source_category(number, choice.kind), other), number)
                for number in numbers
                if number not in exact
            ]
            if not candidates:
                candidates = [(exact[numbers[0]], numbers[0])]
            # "One file" cannot also serve for 21, as this category must in Croatian.
            if len(candidates) > 1 and _shows(other, choice.argument):
                candidates.sort(key=lambda candidate: not _shows(candidate[0], choice.argument))
            branch, example = candidates[0]
            opening = other.opening.replace(other.key, category, 1)
            branches.append((MessageBranch(opening, category, branch.nodes), example))
        return branches

    def _source_category(self, number: Decimal, kind: str) -> str:
        examples = plural_examples(self._source, kind) or plural_examples("en", kind)
        return next(category for category, numbers in examples.items() if number in numbers)


def _spellings(text: str, argument: str) -> list[str]:
    """The variables in a text that show an argument, such as `{count}` and `{count, number}`."""
    variables = [piece.text for piece in find_placeholders(text) if piece.kind == "variable"]
    return [variable for variable in variables if variable.strip("{ }").partition(",")[0] == argument]


def _shows(branch: MessageBranch, argument: str) -> bool:
    return any(
        isinstance(part, CountSign) or (isinstance(part, str) and _spellings(part, argument))
        for _, part in flatten_message(branch.nodes)
    )


def _counter(parts: Sequence[MessageNode], text: str, number: _Number | None) -> CountVariable | None:
    if number is None:
        return None
    for index, part in enumerate(parts):
        if isinstance(part, CountSign):
            return CountVariable(f"{{_part{index}_}}", str(number.example))
    spellings = _spellings(text, number.argument)
    return CountVariable(spellings[0], str(number.example + number.offset)) if spellings else None


def _shared_start(texts: Sequence[str], most: int) -> str:
    """Up to so many words with which all the branches begin, and which can stand before the choice."""
    shared = ""
    for word in _WORD_AND_SPACE.findall(texts[0])[:most]:
        if not _is_plain(word) or not all(text.startswith(shared + word) for text in texts):
            break
        shared += word
    return shared


def _shared_end(texts: Sequence[str], most: int) -> str:
    shared = ""
    for word in _SPACE_AND_WORD.findall(texts[0])[::-1][:most]:
        if not _is_plain(word) or not all(text.endswith(word + shared) for text in texts):
            break
        shared = word + shared
    return shared


def _is_plain(word: str) -> bool:
    return not _SYNTAX.search(word) and word.count("{") == word.count("}")


def hide_node_markers(doubt: str) -> str:
    """Word a doubt about one branch so that it names nothing that the message lacks."""
    return _MARKER.sub("a count or a choice", doubt)
