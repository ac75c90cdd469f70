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
# While a branch is translated, a variable such as this takes the place of each node that is not text.
_NODE_MARKER = re.compile(r"\{_part([0-9]+)_\}")
# Text with one of these would mean something else, or be repeated, inside the branches.
_STAYS_OUTSIDE = re.compile(r"[#<%]")
_SYNTAX = re.compile(r"[#<>]|\{(?![\w.]+\})")
_WORD_AND_SPACE = re.compile(r"\S*\s+")
_SPACE_AND_WORD = re.compile(r"\s+\S*")


class CountVariable(NamedTuple):
    """A variable that holds a count, and a number that it may have."""

    variable: str
    example: str


TranslateText = Callable[[str, CountVariable | None], str]


class _PluralCount(NamedTuple):
    """The count of the plural around a branch. `example` is what `#` shows, with the offset taken off."""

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


def missing_categories(nodes: Sequence[MessageNode], language: str | None) -> list[str]:
    """Return the categories that a language needs for whole numbers, and that a message's plurals lack."""
    if not language:
        return []
    missing = set()
    for choice in iter_choices(nodes):
        if choice.kind == "select":
            continue
        for category, numbers in plural_examples(language, choice.kind).items():
            if not _covers_category(choice, category, numbers):
                missing.add(category)
    return sorted(missing, key=PLURAL_CATEGORIES.index)


def _covers_category(choice: MessageChoice, category: str, numbers: list[Decimal]) -> bool:
    """Tell whether a plural has a category's branch, or an exact branch for each of its usual numbers."""
    keys = {branch.key for branch in choice.branches}
    usual = [number for number in numbers if number < 1000 and number % 1 == 0]
    return category in keys or all(f"={number + choice.offset}" in keys for number in usual)


def hide_node_markers(doubt: str) -> str:
    """Reword a flag's message about one branch, so that it names no variable that the message lacks."""
    return _NODE_MARKER.sub("a count or a choice", doubt)


class MessageTranslator:
    """Builds the translation of a message from those of its sentences, which `translate` gives."""

    def __init__(self, translate: TranslateText, source: str | None, target: str | None) -> None:
        self._translate_text = translate
        self._source = source or "en"
        self._target = target

    def translate(self, nodes: Sequence[MessageNode], count: _PluralCount | None = None) -> str:
        """Return the translation of a message, or of one of its branches."""
        choices = [(index, node) for index, node in enumerate(nodes) if isinstance(node, MessageChoice)]
        if len(choices) == 1:
            index, choice = choices[0]
            before = nodes[:index]
            after = nodes[index + 1 :]
            if not _STAYS_OUTSIDE.search(serialise_message([*before, *after])):
                return self._translate_choice(choice, before, after, count)
        return self._translate_sentence(nodes, count)

    def _translate_choice(
        self,
        choice: MessageChoice,
        before: Sequence[MessageNode],
        after: Sequence[MessageNode],
        outer_count: _PluralCount | None,
    ) -> str:
        """Translate each branch with the text around the choice, since that may have to agree with it."""
        openings = []
        texts = []
        for branch, example in self._plan_branches(choice):
            count = outer_count if example is None else _PluralCount(choice.argument, example, choice.offset)
            openings.append(branch.opening)
            texts.append(self.translate([*before, *branch.nodes, *after], count))
        prefix = _common_prefix(texts, len(_WORD_AND_SPACE.findall(serialise_message(before))))
        texts = [text.removeprefix(prefix) for text in texts]
        suffix = _common_suffix(texts, len(_SPACE_AND_WORD.findall(serialise_message(after))))
        branches = [
            opening + text.removesuffix(suffix) + "}" for opening, text in zip(openings, texts, strict=True)
        ]
        return prefix + choice.head + "".join(branches) + choice.tail + suffix

    def _translate_sentence(self, nodes: Sequence[MessageNode], count: _PluralCount | None) -> str:
        """Translate nodes as one text, in which a marker stands for each node that is not text."""
        text = ""
        for index, node in enumerate(nodes):
            text += node.replace("''", "'") if isinstance(node, str) else _node_marker(index)
        translation = self._translate_text(text, _find_count_variable(nodes, text, count))
        # A single apostrophe before a brace would turn that brace into text.
        doubles_all = any(isinstance(node, str) and "''" in node for node in nodes)
        translation = re.sub("'" if doubles_all else r"'(?=[{}#']|$)", "''", translation)

        def restore_node(marker: re.Match[str]) -> str:
            node = nodes[int(marker[1])]
            if isinstance(node, MessageChoice):
                return self._translate_choice(node, (), (), count)
            return serialise_message([node])

        return _NODE_MARKER.sub(restore_node, translation)

    def _plan_branches(self, choice: MessageChoice) -> list[tuple[MessageBranch, Decimal | None]]:
        """Return the translation's branches, each with its source text and a number that `#` may be in it."""
        examples = {}
        if self._target and choice.kind != "select":
            examples = plural_examples(self._target, choice.kind)
        if not examples:
            return [(branch, None) for branch in choice.branches]
        by_key = {branch.key: branch for branch in choice.branches}
        exact = _find_exact_branches(choice)
        other = by_key.get("other", choice.branches[-1])
        branches: list[tuple[MessageBranch, Decimal | None]] = [
            (branch, number) for number, branch in exact.items()
        ]
        for category, numbers in examples.items():
            if category == "other":
                numbers = [number for number in numbers if number != 1]
            candidates = []
            for number in numbers:
                if number not in exact:
                    candidates.append((by_key.get(self._source_category(number, choice.kind), other), number))
            if not candidates:
                candidates = [(exact[numbers[0]], numbers[0])]
            # "One file" cannot also serve for 21, as this category must in Croatian.
            if len(candidates) > 1 and _shows_count(other, choice.argument):
                candidates.sort(key=lambda candidate: not _shows_count(candidate[0], choice.argument))
            branch, example = candidates[0]
            opening = other.opening.replace(other.key, category, 1)
            branches.append((MessageBranch(opening, category, branch.nodes), example))
        return branches

    def _source_category(self, number: Decimal, kind: str) -> str:
        examples = plural_examples(self._source, kind) or plural_examples("en", kind)
        return next(category for category, numbers in examples.items() if number in numbers)


def _node_marker(index: int) -> str:
    return f"{{_part{index}_}}"


def _find_exact_branches(choice: MessageChoice) -> dict[Decimal, MessageBranch]:
    """Return the branches such as `=0`, by the number that `#` shows in them."""
    exact = [branch for branch in choice.branches if branch.key.startswith("=")]
    return {Decimal(branch.key[1:]) - choice.offset: branch for branch in exact}


def _find_argument_variables(text: str, argument: str) -> list[str]:
    """Return the variables in a text that show an argument, such as `{count}` and `{count, number}`."""
    variables = [
        placeholder.text for placeholder in find_placeholders(text) if placeholder.kind == "variable"
    ]
    return [variable for variable in variables if variable.strip("{ }").partition(",")[0] == argument]


def _shows_count(branch: MessageBranch, argument: str) -> bool:
    for _, node in flatten_message(branch.nodes):
        if isinstance(node, CountSign) or (
            isinstance(node, str) and _find_argument_variables(node, argument)
        ):
            return True
    return False


def _find_count_variable(
    nodes: Sequence[MessageNode], text: str, count: _PluralCount | None
) -> CountVariable | None:
    if count is None:
        return None
    for index, node in enumerate(nodes):
        if isinstance(node, CountSign):
            return CountVariable(_node_marker(index), str(count.example))
    variables = _find_argument_variables(text, count.argument)
    return CountVariable(variables[0], str(count.example + count.offset)) if variables else None


def _common_prefix(texts: Sequence[str], max_words: int) -> str:
    """Return the words with which all branches begin, as far as they can stand before the choice."""
    prefix = ""
    for word in _WORD_AND_SPACE.findall(texts[0])[:max_words]:
        if _has_syntax(word) or not all(text.startswith(prefix + word) for text in texts):
            break
        prefix += word
    return prefix


def _common_suffix(texts: Sequence[str], max_words: int) -> str:
    suffix = ""
    for word in _SPACE_AND_WORD.findall(texts[0])[::-1][:max_words]:
        if _has_syntax(word) or not all(text.endswith(word + suffix) for text in texts):
            break
        suffix = word + suffix
    return suffix


def _has_syntax(word: str) -> bool:
    return bool(_SYNTAX.search(word)) or word.count("{") != word.count("}")
