"""Checking that a translation has its source's placeholders, well nested and in a usable order."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from dragoman.markup.arguments import number_variables_like
from dragoman.markup.grammar import (
    Placeholder,
    PlaceholderKind,
    find_false_placeholders,
    find_placeholders,
    find_tag_pairs,
)
from dragoman.markup.icu import (
    PLURAL_CATEGORIES,
    CountSign,
    MessageChoice,
    MessageNode,
    has_choice,
    iter_choices,
    parse_message,
    serialise_message,
)
from dragoman.markup.patterns import UNNUMBERED
from dragoman.text.editing import EditedText, TextEdit

# In an ICU message, `{n}`, `{ n }` and `{n, number}` show the same thing.
_PLAIN_NUMBER = re.compile(r"^\{\s*(\w+)\s*(?:,\s*number\s*)?\}$")


def find_placeholder_error(
    source: str, translation: str, kinds: Sequence[PlaceholderKind] = ("tag", "variable", "literal")
) -> str | None:
    """Describe how a translation fails to repeat its source's placeholders of these kinds, or return None."""
    if has_choice(source) or has_choice(translation):
        source_nodes = parse_message(source)
        if source_nodes:
            return _find_message_error(source_nodes, translation, kinds)
    source_placeholders = find_placeholders(source)
    actual = [placeholder for placeholder in find_placeholders(translation) if placeholder.kind in kinds]
    expected = [placeholder for placeholder in source_placeholders if placeholder.kind in kinds]
    expected = _renumber_placeholders(expected, actual)
    expected_counts = Counter(placeholder.text for placeholder in expected)
    actual_counts = Counter(placeholder.text for placeholder in actual)
    if expected_counts != actual_counts:
        harmless = find_false_placeholders(source_placeholders, actual)
        lost = expected_counts - actual_counts
        added = [text for text in actual_counts - expected_counts if text not in harmless]
        if lost or added:
            return _describe_difference(lost, added)
    return _find_order_error(expected, actual)


def renumber_source(source: str, translation: str) -> str:
    """Return a source with `%1$s` for `%s`, if its translation numbers the variables so."""
    placeholders = _renumber_placeholders(find_placeholders(source), find_placeholders(translation))
    return EditedText(source, [TextEdit(start, end, text) for start, end, text, _ in placeholders]).text


def _renumber_placeholders(source: list[Placeholder], target: list[Placeholder]) -> list[Placeholder]:
    source_texts = [placeholder.text for placeholder in source]
    target_texts = {placeholder.text for placeholder in target}
    if target_texts.issubset(source_texts):
        return source
    numbered = number_variables_like(source_texts, target_texts)
    return [placeholder._replace(text=text) for placeholder, text in zip(source, numbered, strict=True)]


def _find_order_error(expected: list[Placeholder], actual: list[Placeholder]) -> str | None:
    if len(find_tag_pairs(actual)) < len(find_tag_pairs(expected)):
        return "tags are out of order"
    expected_order = [placeholder.text for placeholder in expected if UNNUMBERED.fullmatch(placeholder.text)]
    positional = set(expected_order)
    actual_order = [placeholder.text for placeholder in actual if placeholder.text in positional]
    return "variables are out of order" if actual_order != expected_order else None


def _find_message_error(
    source: Sequence[MessageNode], translation: str, kinds: Sequence[PlaceholderKind]
) -> str | None:
    """Check an ICU message by what it can show, since its translation may have other branches."""
    target = parse_message(translation)
    if target is None:
        return "its braces do not fit together"
    source_always, source_ever = _collect_shown_placeholders(source, kinds)
    arguments = {f"{{{choice.argument}}}" for choice in iter_choices(source)}
    for choice in iter_choices(target):
        if f"{{{choice.argument}}}" not in arguments | source_ever:
            return f"added {choice.head}"
        error = _find_branch_error(choice, source)
        if error:
            return error
    target_always, target_ever = _collect_shown_placeholders(target, kinds)
    # A branch may spell its number out, so a choice's own argument need not be in every branch.
    lost = (source_ever - target_ever) | (source_always - arguments - target_always)
    added = target_ever - source_ever - arguments
    if lost or added:
        return _describe_difference(sorted(lost), sorted(added))
    if _find_unpaired_tags(translation) - _find_unpaired_tags(serialise_message(source)):
        return "tags are out of order"
    return None


def _find_branch_error(choice: MessageChoice, source: Sequence[MessageNode]) -> str | None:
    """Compare the keys and the offset of a translated choice with the source's choices on its argument."""
    originals = [original for original in iter_choices(source) if original.argument == choice.argument]
    source_keys = {branch.key for original in originals for branch in original.branches}
    keys = {branch.key for branch in choice.branches}
    if "other" not in keys and ("other" in source_keys or not originals):
        return f"{choice.head} lacks the branch other"
    unknown_keys = _find_unknown_keys(choice.kind, keys, source_keys)
    if unknown_keys:
        return f"{choice.head} has the unknown branch {' '.join(sorted(unknown_keys))}"
    if originals and all(original.offset != choice.offset for original in originals):
        return f"{choice.head} has another offset"
    return None


def _find_unknown_keys(kind: str, keys: set[str], source_keys: set[str]) -> set[str]:
    new_keys = keys - source_keys
    if kind == "select":
        # A language may need a branch more or one less, but both together are a translated key.
        return new_keys if source_keys - keys else set()
    return {key for key in new_keys if key not in PLURAL_CATEGORIES and not key.startswith("=")}


def _collect_shown_placeholders(
    nodes: Sequence[MessageNode], kinds: Sequence[PlaceholderKind]
) -> tuple[set[str], set[str]]:
    """Return the placeholders that a message always shows, and those that some branch of it shows."""
    always: set[str] = set()
    ever: set[str] = set()
    for node in nodes:
        if isinstance(node, MessageChoice):
            branches = [_collect_shown_placeholders(branch.nodes, kinds) for branch in node.branches]
            always |= set.intersection(*(branch_always for branch_always, _ in branches))
            ever.update(*(branch_ever for _, branch_ever in branches))
        elif isinstance(node, CountSign):
            always.add(f"{{{node.argument}}}")
        elif isinstance(node, str):
            for placeholder in find_placeholders(node):
                if placeholder.kind in kinds:
                    always.add(_PLAIN_NUMBER.sub(r"{\1}", placeholder.text))
    return always, ever | always


def _find_unpaired_tags(text: str) -> set[str]:
    tags = [placeholder for placeholder in find_placeholders(text) if placeholder.kind == "tag"]
    pairs = find_tag_pairs(tags)
    paired = {*pairs, *pairs.values()}
    return {tag.text for index, tag in enumerate(tags) if index not in paired}


def _describe_difference(lost: Collection[str], added: Collection[str]) -> str:
    clauses = []
    if lost:
        clauses.append(f"lost {' '.join(lost)}")
    if added:
        clauses.append(f"added {' '.join(added)}")
    return "; ".join(clauses)
