"""For an engine without word links: what a pair of tags holds is translated alone, and then looked for."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from dragoman.hypothesis import Hypothesis, Link
from dragoman.markup.masking import MaskedRun
from dragoman.markup.projection import guess_links
from dragoman.markup.roles import InlineRole
from dragoman.text.editing import Span, overlapping_tokens
from dragoman.text.script import token_spans

_ALIKE, _FURTHER_WORDS, _MOST_PAIRS = 65, 1, 20


def find_tagged_spans(passage: MaskedRun) -> list[Span]:
    """Return the whole words that each pair of tags holds, the inner pairs first."""
    tokens = token_spans(passage.text)
    opened: list[int] = []
    spans: dict[Span, None] = {}
    for tag in passage.tags:
        if tag.role is InlineRole.OPEN:
            opened.append(tag.position)
        elif (
            tag.role is InlineRole.CLOSE
            and opened
            and (held := overlapping_tokens(tokens, (opened.pop(), tag.position)))
        ):
            spans[tokens[held[0]][0], tokens[held[-1]][1]] = None
    return list(spans) if len(spans) <= _MOST_PAIRS else []


def link_tagged_spans(text: str, found: Hypothesis, parts: Sequence[tuple[Span, str]]) -> Hypothesis:
    """With links, if each part's translation is in it."""
    links = guess_links(text, found.text)
    for span, translation in reversed(parts):
        # A network may complete a fragment to the whole sentence, which says nothing of its place.
        is_completed = translation == found.text and translation.count(" ") > text.count(" ", *span)
        if is_completed or (place := _place(translation, found.text, span[0] / len(text))) is None:
            return found
        links = [link for link in links if _is_inside(link.source, span) == _is_inside(link.target, place)]
        ours, theirs = (
            [one for one in token_spans(whole) if _is_inside(one, part)]
            for whole, part in ((text, span), (found.text, place))
        )
        links += [Link(ours[at * len(ours) // len(theirs)], token) for at, token in enumerate(theirs) if ours]
    return found.with_links(sorted(set(links)))


def _is_inside(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _place(part: str, whole: str, share: float) -> Span | None:
    """Of equally good ones, that nearest to the same share of the way through."""
    part, tokens = part.strip(" .").lower(), token_spans(whole)
    size = len(token_spans(part))
    spans = (
        (first[0], last[1])
        for at, first in enumerate(tokens)
        for last in tokens[at + max(0, size - 1 - _FURTHER_WORDS) : at + size + _FURTHER_WORDS]
    )
    fits = (
        (fuzz.ratio(part, whole[slice(*span)].lower()), -abs(span[0] / len(whole) - share), span)
        for span in spans
    )
    likeness, _, span = max(fits, default=(0, 0, None))
    return span if likeness >= _ALIKE else None
