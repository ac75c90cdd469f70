"""Fitting a person's translation to a segment whose tags and variables may not be those that it has."""

from collections.abc import Mapping

from dragoman.engine import Hypothesis, Link, Span
from dragoman.markup.grammar import Kind, find_placeholders, placeholder_fault
from dragoman.markup.projection import guessed_links
from dragoman.markup.repair import restore
from dragoman.markup.roles import Role, find_pieces
from dragoman.markup.segments import Passage, as_one_passage, matched_variables, take_apart
from dragoman.text.lines import printable
from dragoman.text.rewriting import Change, Rewriting

# A person may rightly change an address or an example.
_BINDING: tuple[Kind, ...] = ("tag", "variable")


def carry(old_source: str, translation: str, source: str) -> Hypothesis:
    """The two sources have the same words, and as many variables."""
    if old_source != source:
        old, new = find_pieces(old_source), find_pieces(source)
        if _tag_places(old_source) != _tag_places(source):
            old, new = ([one for one in pieces if one.role is Role.VARIABLE] for pieces in (old, new))
        found = find_placeholders(translation)
        numbers = matched_variables([one.text for one in old], [one.text for one in found])
        changes = (
            Change(one.start, one.end, new[number].text)
            for one, number in zip(found, numbers, strict=True)
            if number is not None and number < len(new)
        )
        translation = Rewriting(translation, changes).text
    return conform(source, translation)


def conform(source: str, translation: str) -> Hypothesis:
    """The translation as it is, unless that would break the file."""
    fault = placeholder_fault(source, translation, _BINDING) or _break_fault(source, translation)
    if not fault:
        return Hypothesis(translation, 0.0)
    segment = take_apart(source)
    before, after = segment.frame[0], segment.frame[-1] if segment.passages else ""
    ours = as_one_passage(printable(source).removeprefix(before).removesuffix(after))
    theirs = as_one_passage(printable(translation).removeprefix(before).removesuffix(after))
    numbers = matched_variables(ours.variables, theirs.variables)
    renumbering = Rewriting(
        theirs.text,
        (
            Change(piece.start, piece.end, "" if number is None else f"{{{number}}}")
            for piece, number in zip(find_placeholders(theirs.text), numbers, strict=False)
        ),
    )
    kept = {tags: renumbering.forward(span) for tags, span in _paired_spans(theirs).items()}
    repaired = restore(ours, Hypothesis(renumbering.text, 0.0, _links(ours, renumbering.text, kept)))
    text = before + repaired.text + after
    return Hypothesis(source if _break_fault(source, text) else text, 0.0, doubts=[f"repaired: {fault}"])


def _tag_places(text: str) -> list[tuple[int, Role]]:
    return [(tag.at, tag.role) for tag in as_one_passage(text).tags]


def _break_fault(source: str, translation: str) -> str | None:
    """Tags that end a block or a sentence cannot move past each other."""
    breaks = [one.text for one in find_pieces(source) if one.role is Role.BREAK and one.text.startswith("<")]
    found = iter(one.text for one in find_pieces(translation))
    return None if all(text in found for text in breaks) else "tags are out of order"


def _paired_spans(passage: Passage) -> dict[str, Span]:
    spans, opened = {}, []
    for tag in passage.tags:
        if tag.role is Role.OPEN:
            opened.append(tag)
        elif tag.role is Role.CLOSE:
            opening = opened.pop()
            spans[opening.text] = opening.at, tag.at
    return spans


def _links(passage: Passage, translation: str, kept: Mapping[str, Span]) -> list[Link]:
    """Tags that the person did place say more than any guess."""
    sure = [Link(span, kept[tag]) for tag, span in _paired_spans(passage).items() if tag in kept]

    def is_settled(link: Link) -> bool:
        return any(
            start <= ours[0] < end for one in sure for ours, (start, end) in zip(link, one, strict=True)
        )

    return sure + [link for link in guessed_links(passage.text, translation) if not is_settled(link)]
