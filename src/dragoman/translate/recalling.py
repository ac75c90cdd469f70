"""Looking a passage up in a memory sentence by sentence. What the memory lacks is left for the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.hypothesis import Hypothesis, Link, Span
from dragoman.markup.grammar import find_placeholders, tag_pairs
from dragoman.markup.projection import guessed_links
from dragoman.markup.roles import Role
from dragoman.markup.segments import Passage
from dragoman.text.languages import base_language
from dragoman.text.rewriting import Change, Rewriting
from dragoman.text.script import sentence_spans
from dragoman.translate.context import Context
from dragoman.translate.memory import Memory
from dragoman.translate.pieces import Piece


class Part(NamedTuple):
    """A stretch of a passage's text."""

    piece: Piece
    match: Hypothesis | None = None  # with stand-ins and without tags, as an engine's translation is


def recall(passage: Passage, context: Context, memory: Memory, language: str | None) -> list[Part]:
    """Cut a passage into the sentences that have a match, and the stretches between them."""
    text = passage.text
    pairs = _tag_pairs(passage)
    if match := _match(passage, (0, len(text)), pairs, context, memory):
        return [Part(Piece(text, 0, False), match)]
    spans = sentence_spans(text, base_language(language or "und"))
    if len(spans) == 1:
        return [Part(Piece(text, 0, False))]
    sentences = [text[start:end].rstrip() for start, end in spans]
    pairs.reverse()
    parts: list[Part] = []
    unmatched_from = 0
    for index, ((start, end), sentence) in enumerate(zip(spans, sentences, strict=True)):
        inside = []
        while pairs and pairs[-1][0][0] < end:
            inside.append(pairs.pop())
        around = context._replace(
            before=sentences[index - 1 : index] or context.before,
            after=sentences[index + 1 : index + 2] or context.after,
        )
        if match := _match(passage, (start, start + len(sentence)), inside, around, memory):
            parts += _unmatched(text, unmatched_from, start)
            parts.append(Part(Piece(sentence, start, False), match))
            unmatched_from = end
    return parts + _unmatched(text, unmatched_from, len(text))


def with_links(text: str, match: Hypothesis) -> Hypothesis:
    """Guess links for the words that a match's tags do not link already."""

    def is_settled(link: Link) -> bool:
        return any(
            _holds(sure.source, link.source) or _holds(sure.target, link.target) for sure in match.links
        )

    guessed = [link for link in guessed_links(text, match.text) if not is_settled(link)]
    return replace(match, links=[*match.links, *guessed])


def _unmatched(text: str, start: int, end: int) -> list[Part]:
    return [Part(Piece(text[start:end].rstrip(), start, False))] if start < end else []


def _tag_pairs(passage: Passage) -> list[tuple[Span, int]]:
    """Give what each pair of tags holds, in the order in which they open, with how deep it is."""
    pairs: list[tuple[Span, int]] = []
    opened: list[int] = []
    for tag in passage.tags:
        if tag.role is Role.OPEN:
            opened.append(len(pairs))
            pairs.append(((tag.at, tag.at), len(opened)))
        elif tag.role is Role.CLOSE and opened:
            (start, _), depth = pairs[opened[-1]]
            pairs[opened.pop()] = (start, tag.at), depth
    return pairs


def _match(
    passage: Passage, span: Span, pairs: Sequence[tuple[Span, int]], context: Context, memory: Memory
) -> Hypothesis | None:
    """Look a stretch up with numbered tags for its own, so that the memory's show where they belong."""
    sentence = passage.text[slice(*span)]
    held: dict[str, Span] = {}
    tags: list[tuple[int, int, str]] = []
    for (start, end), depth in pairs:
        if start < end and _holds(span, (start, end)) and (start, end) != span:
            name = f"g{len(held) + 1}"
            held[f"<{name}>"] = start - span[0], end - span[0]
            tags += [(start - span[0], depth, f"<{name}>"), (end - span[0], -depth, f"</{name}>")]
    tagged = Rewriting(sentence, (Change(place, place, tag) for place, _, tag in sorted(tags))).text
    match = memory.match(tagged, context, passage.variables)
    if match is None or not held:
        return match
    pieces = [piece for piece in find_placeholders(match.text) if piece.kind == "tag"]
    untagged = Rewriting(match.text, (Change(piece.start, piece.end, "") for piece in pieces))
    links = [
        Link(held[pieces[opening].text], untagged.forward((pieces[opening].end, pieces[closing].start)))
        for opening, closing in tag_pairs(pieces).items()
        if pieces[opening].text in held
    ]
    # The numbered tags mean nothing to the reader of a flag.
    doubts = ("repaired: the memory has other tags" if "<g" in doubt else doubt for doubt in match.doubts)
    return replace(match, text=untagged.text, links=links, doubts=list(doubts))


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
