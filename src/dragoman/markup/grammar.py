"""Tags, variables, addresses and code: what a translation must repeat exactly."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, cast

import regex

from dragoman.markup import notations, patterns
from dragoman.markup.arguments import numbered_like
from dragoman.markup.icu import (
    CATEGORIES,
    Choice,
    Count,
    Part,
    choices_in,
    flattened,
    has_choice,
    parse_message,
    written,
)
from dragoman.markup.patterns import UNNUMBERED
from dragoman.text.indivisible import LETTER, TAG_NAME
from dragoman.text.rewriting import Change, Rewriting, Span

# A literal is an address or the like. A word is code that only its shape or its neighbours give away.
# Open and close are the halves of light markup, such as a Markdown link.
Kind = Literal["tag", "variable", "literal", "word", "break", "open", "close"]

_TAG_PARTS = re.compile(rf"[<\[{{]++[#^]?(?P<closes>/?)(?P<name>{TAG_NAME}|[0-9]+)")
_PLAIN_NUMBER = re.compile(r"^\{\s*(\w+)\s*(?:,\s*number\s*)?\}$")
# Prose may have these shapes by chance: Turkish writes %50, and a space may slip before a colon.
_LOOSE = re.compile(r"[:|$]\w.*|%\d+|%[a-z]{3,}")
_NUMERAL = re.compile(r"[0-9.]+")
_TOKEN_OF_CODE = regex.compile(rf"{LETTER}++(?:[-./\\]{LETTER}++)*+")


class Placeholder(NamedTuple):
    start: int
    end: int
    text: str
    kind: Kind


def find_placeholders(text: str, known: Collection[str] = ()) -> list[Placeholder]:
    """Return the pieces of a text, in their order.

    `known` are those of its source. A version among them is found here too, whatever word stands before it.
    """
    if notations.is_letter_pattern(text):
        return [Placeholder(0, len(text), text, "word")]
    if not patterns.MAY_HOLD_ONE.search(text):
        return []
    pieces = _message_pieces(text) if has_choice(text) else _plain_pieces(text, 0)
    pieces = _with_words(text, pieces, notations.date_patterns(text))
    pieces = _with_words(text, pieces, notations.versions(text))
    pieces = _with_words(text, pieces, notations.expressions(text))
    if known:
        repeated = (match.span() for match in _TOKEN_OF_CODE.finditer(text) if match[0] in known)
        pieces = _with_words(text, pieces, repeated)
    return pieces


def _message_pieces(text: str) -> list[Placeholder]:
    parts = parse_message(text)
    if parts is None:
        return list(_scan(patterns.IN_BROKEN_MESSAGE, text, 0))
    pieces: list[Placeholder] = []
    start = 0
    for stretch, part in flattened(parts):
        if isinstance(part, str):
            pieces += _plain_pieces(stretch, start)
        else:
            kind: Kind = "break" if isinstance(part, Choice) else "variable"
            pieces.append(Placeholder(start, start + len(stretch), stretch, kind))
        start += len(stretch)
    return pieces


def _plain_pieces(text: str, offset: int) -> list[Placeholder]:
    pattern = patterns.AT_SIGNS_AND_WORDS if patterns.OPENS_WITH_A_LETTER.search(text) else patterns.AT_SIGNS
    pieces = list(_scan(pattern, text, 0))
    if dates := list(notations.strftime_patterns(text)):
        # A translator rightly changes the fields of a date, so they are no variables.
        others = [piece for piece in pieces if not notations.is_strftime(piece.text)]
        pieces = _with_words(text, others, dates)
    if offset:
        return [piece._replace(start=piece.start + offset, end=piece.end + offset) for piece in pieces]
    return pieces


def _scan(pattern: str, text: str, offset: int) -> Iterator[Placeholder]:
    for match in patterns.compiled(pattern).finditer(text):
        start, end = offset + match.start(), offset + match.end()
        if match.lastgroup != "pair":
            yield Placeholder(start, end, match[0], cast(Kind, match.lastgroup))
            continue
        opening, closing = match["open"], match["close"]
        yield Placeholder(start, start + len(opening), opening, "open")
        yield from _scan(pattern, match[0][len(opening) : -len(closing)], start + len(opening))
        yield Placeholder(end - len(closing), end, closing, "close")


def _with_words(text: str, pieces: list[Placeholder], spans: Iterable[Span]) -> list[Placeholder]:
    """Add the spans that overlap no piece."""
    words = []
    for start, end in spans:
        following = bisect_right(pieces, start, key=lambda piece: piece.end)
        if following == len(pieces) or end <= pieces[following].start:
            words.append(Placeholder(start, end, text[start:end], "word"))
    return sorted(pieces + words) if words else pieces


def without_placeholders(text: str, gap: str) -> str:
    """Return the prose of a text, with a gap in the place of each piece.

    A version's number stays, as its translation may lack the word that gave it away.
    """
    pieces = [piece for piece in find_placeholders(text) if not _NUMERAL.fullmatch(piece.text)]
    return Rewriting(text, (Change(piece.start, piece.end, gap) for piece in pieces)).text if pieces else text


def tag_name(piece: str) -> str:
    """Return a tag's name in lower case, or nothing for another piece."""
    match = _TAG_PARTS.match(piece)
    return match["name"].lower() if match else ""


def is_closing(piece: Placeholder) -> bool:
    """Tell whether a piece has the shape of the second half of a pair."""
    if piece.kind != "tag":
        return piece.kind == "close"
    match = _TAG_PARTS.match(piece.text)
    return bool(match and match["closes"])


def tag_pairs(pieces: Sequence[Placeholder]) -> dict[int, int]:
    """For each opening tag that is closed, with all inside it well nested, give its closing tag's number."""
    pairs: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    waiting: Counter[str] = Counter()
    for number, piece in enumerate(pieces):
        if piece.kind not in ("tag", "open", "close") or piece.text.endswith("/>"):
            continue
        name = tag_name(piece.text) if piece.kind == "tag" else "*"
        if not is_closing(piece):
            opened.append((name, number))
            waiting[name] += 1
        elif waiting[name]:
            while True:
                other, start = opened.pop()
                waiting[other] -= 1
                if other == name:
                    break
            pairs[start] = number
    return pairs


def chance_shapes(source: Iterable[Placeholder], pieces: Iterable[Placeholder]) -> set[str]:
    """Return those of a translation's pieces that its source shows to be prose, or part of a date."""
    signs = set()
    has_date = False
    for piece in source:
        if piece.kind == "variable":
            signs.add(piece.text[0])
        has_date |= piece.kind == "word" and piece.text.startswith("%")
    return {
        piece.text
        for piece in pieces
        if (piece.text[0] not in signs and _LOOSE.fullmatch(piece.text))
        or (has_date and notations.is_strftime(piece.text))
    }


def with_numbers_of(source: str, translation: str) -> str:
    """Return a source with `%1$s` for `%s`, if its translation numbers the variables so."""
    pieces = _numbered_as(find_placeholders(source), find_placeholders(translation))
    return Rewriting(source, (Change(piece.start, piece.end, piece.text) for piece in pieces)).text


def _numbered_as(pieces: list[Placeholder], translated: list[Placeholder]) -> list[Placeholder]:
    texts, translated_texts = [piece.text for piece in pieces], {piece.text for piece in translated}
    if translated_texts.issubset(texts):
        return pieces
    renamed = numbered_like(texts, translated_texts)
    return [piece._replace(text=text) for piece, text in zip(pieces, renamed, strict=True)]


def placeholder_fault(
    source: str, translation: str, kinds: Sequence[Kind] = ("tag", "variable", "literal")
) -> str | None:
    """Say how a translation fails to repeat its source's pieces of these kinds, if it does."""
    if (has_choice(source) or has_choice(translation)) and (parts := parse_message(source)):
        return _message_fault(parts, translation, kinds)
    source_pieces = find_placeholders(source)
    found = [piece for piece in find_placeholders(translation) if piece.kind in kinds]
    wanted = _numbered_as([piece for piece in source_pieces if piece.kind in kinds], found)
    ours, theirs = Counter(piece.text for piece in wanted), Counter(piece.text for piece in found)
    if ours != theirs:
        harmless = chance_shapes(source_pieces, found)
        if fault := _lost_and_added(ours - theirs, [text for text in theirs - ours if text not in harmless]):
            return fault
    if len(tag_pairs(found)) < len(tag_pairs(wanted)):
        return "tags are out of order"
    ordered = [piece.text for piece in wanted if UNNUMBERED.fullmatch(piece.text)]
    if ordered != [piece.text for piece in found if piece.text in ours and UNNUMBERED.fullmatch(piece.text)]:
        return "variables are out of order"
    return None


def _message_fault(source: Sequence[Part], translation: str, kinds: Sequence[Kind]) -> str | None:
    """A translation of an ICU message may have other branches, and so repeat a piece more or less often."""
    parts = parse_message(translation)
    if parts is None:
        return "its braces do not fit together"
    always, ever = _shown(source, kinds)
    arguments = {f"{{{choice.argument}}}" for choice in choices_in(source)}
    for choice in choices_in(parts):
        if f"{{{choice.argument}}}" not in arguments | ever:
            return f"added {choice.head}"
        if fault := _key_fault(choice, source):
            return fault
    kept_always, kept_ever = _shown(parts, kinds)
    # A branch may spell its number out.
    lost = (ever - kept_ever) | (always - arguments - kept_always)
    if fault := _lost_and_added(sorted(lost), sorted(kept_ever - ever - arguments)):
        return fault
    if _unpaired_tags(translation) - _unpaired_tags(written(source)):
        return "tags are out of order"
    return None


def _key_fault(choice: Choice, source: Sequence[Part]) -> str | None:
    keys = {branch.key for branch in choice.branches}
    like = [other for other in choices_in(source) if other.argument == choice.argument]
    known = {branch.key for other in like for branch in other.branches}
    if "other" not in keys and ("other" in known or not like):
        return f"{choice.head} lacks the branch other"
    if choice.kind == "select":
        # A language may need a branch more or one less, but both together are a translated key.
        strange = keys - known if known - keys else set()
    else:
        strange = {key for key in keys - known if key not in CATEGORIES and not key.startswith("=")}
    if strange:
        return f"{choice.head} has the unknown branch {' '.join(sorted(strange))}"
    if like and all(other.offset != choice.offset for other in like):
        return f"{choice.head} has another offset"
    return None


def _shown(parts: Sequence[Part], kinds: Sequence[Kind]) -> tuple[set[str], set[str]]:
    """The pieces that a message shows whichever branches are taken, and those that it may show."""
    always: set[str] = set()
    ever: set[str] = set()
    for part in parts:
        if isinstance(part, Choice):
            branches = [_shown(branch.parts, kinds) for branch in part.branches]
            always |= set.intersection(*(pieces for pieces, _ in branches))
            ever.update(*(pieces for _, pieces in branches))
        elif isinstance(part, Count):
            always.add(f"{{{part.argument}}}")
        elif isinstance(part, str):
            pieces = [piece.text for piece in find_placeholders(part) if piece.kind in kinds]
            always.update(_PLAIN_NUMBER.sub(r"{\1}", piece) for piece in pieces)
    return always, ever | always


def _unpaired_tags(text: str) -> set[str]:
    tags = [piece for piece in find_placeholders(text) if piece.kind == "tag"]
    pairs = tag_pairs(tags)
    paired = {*pairs, *pairs.values()}
    return {tag.text for number, tag in enumerate(tags) if number not in paired}


def _lost_and_added(lost: Collection[str], added: Collection[str]) -> str:
    faults = (("lost", lost), ("added", added))
    return "; ".join(f"{what} {' '.join(texts)}" for what, texts in faults if texts)
