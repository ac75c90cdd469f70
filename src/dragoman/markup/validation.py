"""TODO."""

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

_PLAIN_NUMBER = re.compile(r"^\{\s*(\w+)\s*(?:,\s*number\s*)?\}$")


def renumber_source(source: str, translation: str) -> str:
    """Return a source with `%1$s` for `%s`, if its translation numbers the variables so."""
    pieces = _renumber_placeholders(find_placeholders(source), find_placeholders(translation))
    return EditedText(source, (TextEdit(piece.start, piece.end, piece.text) for piece in pieces)).text


def _renumber_placeholders(pieces: list[Placeholder], translated: list[Placeholder]) -> list[Placeholder]:
    texts, translated_texts = [piece.text for piece in pieces], {piece.text for piece in translated}
    if translated_texts.issubset(texts):
        return pieces
    renamed = number_variables_like(texts, translated_texts)
    return [piece._replace(text=text) for piece, text in zip(pieces, renamed, strict=True)]


def find_placeholder_error(
    source: str, translation: str, kinds: Sequence[PlaceholderKind] = ("tag", "variable", "literal")
) -> str | None:
    """Say how a translation fails to repeat its source's pieces of these kinds, if it does."""
    if (has_choice(source) or has_choice(translation)) and (parts := parse_message(source)):
        return _find_message_error(parts, translation, kinds)
    source_pieces = find_placeholders(source)
    found = [piece for piece in find_placeholders(translation) if piece.kind in kinds]
    wanted = _renumber_placeholders([piece for piece in source_pieces if piece.kind in kinds], found)
    ours, theirs = Counter(piece.text for piece in wanted), Counter(piece.text for piece in found)
    if ours != theirs:
        harmless = find_false_placeholders(source_pieces, found)
        if fault := _describe_difference(
            ours - theirs, [text for text in theirs - ours if text not in harmless]
        ):
            return fault
    if len(find_tag_pairs(found)) < len(find_tag_pairs(wanted)):
        return "tags are out of order"
    ordered = [piece.text for piece in wanted if UNNUMBERED.fullmatch(piece.text)]
    if ordered != [piece.text for piece in found if piece.text in ours and UNNUMBERED.fullmatch(piece.text)]:
        return "variables are out of order"
    return None


def _find_message_error(
    source: Sequence[MessageNode], translation: str, kinds: Sequence[PlaceholderKind]
) -> str | None:
    """A translation of an ICU message may have other branches, and so repeat a piece more or less often."""
    parts = parse_message(translation)
    if parts is None:
        return "its braces do not fit together"
    always, ever = _collect_shown_placeholders(source, kinds)
    arguments = {f"{{{choice.argument}}}" for choice in iter_choices(source)}
    for choice in iter_choices(parts):
        if f"{{{choice.argument}}}" not in arguments | ever:
            return f"added {choice.head}"
        if fault := _find_branch_error(choice, source):
            return fault
    kept_always, kept_ever = _collect_shown_placeholders(parts, kinds)
    # A branch may spell its number out.
    lost = (ever - kept_ever) | (always - arguments - kept_always)
    if fault := _describe_difference(sorted(lost), sorted(kept_ever - ever - arguments)):
        return fault
    if _find_unpaired_tags(translation) - _find_unpaired_tags(serialise_message(source)):
        return "tags are out of order"
    return None


def _find_branch_error(choice: MessageChoice, source: Sequence[MessageNode]) -> str | None:
    keys = {branch.key for branch in choice.branches}
    like = [other for other in iter_choices(source) if other.argument == choice.argument]
    known = {branch.key for other in like for branch in other.branches}
    if "other" not in keys and ("other" in known or not like):
        return f"{choice.head} lacks the branch other"
    if choice.kind == "select":
        # A language may need a branch more or one less, but both together are a translated key.
        strange = keys - known if known - keys else set()
    else:
        strange = {key for key in keys - known if key not in PLURAL_CATEGORIES and not key.startswith("=")}
    if strange:
        return f"{choice.head} has the unknown branch {' '.join(sorted(strange))}"
    if like and all(other.offset != choice.offset for other in like):
        return f"{choice.head} has another offset"
    return None


def _collect_shown_placeholders(
    parts: Sequence[MessageNode], kinds: Sequence[PlaceholderKind]
) -> tuple[set[str], set[str]]:
    """The pieces that a message shows whichever branches are taken, and those that it may show."""
    always: set[str] = set()
    ever: set[str] = set()
    for part in parts:
        if isinstance(part, MessageChoice):
            branches = [_collect_shown_placeholders(branch.nodes, kinds) for branch in part.branches]
            always |= set.intersection(*(pieces for pieces, _ in branches))
            ever.update(*(pieces for _, pieces in branches))
        elif isinstance(part, CountSign):
            always.add(f"{{{part.argument}}}")
        elif isinstance(part, str):
            pieces = [piece.text for piece in find_placeholders(part) if piece.kind in kinds]
            always.update(_PLAIN_NUMBER.sub(r"{\1}", piece) for piece in pieces)
    return always, ever | always


def _find_unpaired_tags(text: str) -> set[str]:
    tags = [piece for piece in find_placeholders(text) if piece.kind == "tag"]
    pairs = find_tag_pairs(tags)
    paired = {*pairs, *pairs.values()}
    return {tag.text for number, tag in enumerate(tags) if number not in paired}


def _describe_difference(lost: Collection[str], added: Collection[str]) -> str:
    faults = (("lost", lost), ("added", added))
    return "; ".join(f"{what} {' '.join(texts)}" for what, texts in faults if texts)
