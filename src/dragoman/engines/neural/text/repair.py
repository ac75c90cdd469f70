"""Repairing a network's output, which may loop, or drop, repeat or invent a placeholder.

An index counts target tokens here, and a position counts source tokens.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.engines.neural.text.symbols import DIGITS, LETTERS, PLACEHOLDERS, SPACE
from dragoman.hypothesis import Flag, distinct_flags
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.editing import Span
from dragoman.text.script import final_marks

_MAX_LOOP_PERIOD = 12  # It counts tokens.
_MIN_REPEATS_INSIDE_A_WORD = 3
_MIN_REPEATS_OF_DIGITS = 12
_MAX_WORDS_FOR_ONE_WORD = 4
_OPENING_BRACKETS = frozenset("([{")
_CLOSING_BRACKETS = frozenset(")]}")
_PLACEHOLDERS = frozenset(PLACEHOLDERS)
_LOOP = Flag("repetition", "a repetition is cut")
_TOO_LONG = Flag("insertion", "it was too long for one word, and is cut")
_SURPLUS = Flag("markup", "a name, number or sign too many is removed")
_REORDERED = Flag("markup", "its signs were out of order, and are put in the source's")
_EMPTY = Flag("failed", "left untranslated, as the translation was empty")


class SourceTokens(NamedTuple):
    """A source sentence and its tokens."""

    text: str
    tokens: list[str]
    spans: list[Span]  # Each token has one, which leaves out its space.
    placeholders: dict[int, str]  # By position, these are the tokens whose text must come back as it is.

    def original(self, position: int) -> str:
        """Return the text that a token stands for."""
        start, end = self.spans[position]
        return self.text[start:end]

    def has_space_before(self, position: int) -> bool:
        """Tell whether a space precedes a token in the text."""
        return self.text.endswith(" ", 0, self.spans[position][0])

    def has_space_after(self, position: int) -> bool:
        """Tell whether a space follows a token in the text."""
        return self.text.startswith(" ", self.spans[position][1])


class TargetToken(NamedTuple):
    """A token of a translation, with the source token that it is aligned to."""

    text: str  # It includes the space before it.
    source_position: int
    copied: bool = False  # It is source text, in the place of a placeholder.


class RepairedTokens(NamedTuple):
    """A translation after its repairs."""

    tokens: list[TargetToken]
    faults: int = 0
    flags: Sequence[Flag] = ()
    failed: bool = False  # It is the source, for want of a translation.


class _Unmasked(NamedTuple):
    tokens: list[TargetToken]
    missing: list[int]  # The placeholders at these source positions found no place.
    surplus: int  # So many placeholders stood for nothing.
    flags: list[Flag]


def repair_tokens(tokens: list[TargetToken], source: SourceTokens) -> RepairedTokens:
    """Cut loops, put the source's text in place of each placeholder exactly once, and flag each repair.

    A lost variable, such as `{0}`, is left to `markup.repair`, which puts one back for every engine.
    """
    untranslated = [TargetToken(source.text, 0)]
    if not any(map(str.isalpha, "".join(source.tokens))):
        return RepairedTokens(untranslated)  # It has nothing but placeholders and punctuation.
    kept = _cut_loops(tokens, source)
    cut_flags = [_LOOP] if len(kept) < len(tokens) else []
    if LETTERS.fullmatch(source.text.removesuffix(final_marks(source.text))):
        shortened = _cut_to_few_words(kept)
        if len(shortened) < len(kept):
            cut_flags.append(_TOO_LONG)
        kept = shortened
    repaired = _repair_placeholders(kept, source, cut_flags)
    if not any(map(str.isalnum, "".join(token.text for token in repaired.tokens))):
        return RepairedTokens(untranslated, 2 if cut_flags else 1, [_EMPTY], failed=True)
    return repaired


def repair_continuation(
    prefix: list[TargetToken], tokens: list[TargetToken], source: SourceTokens
) -> RepairedTokens:
    """Repair the tokens that follow a forced prefix. They may be none, and they may start with a space."""
    in_prefix = Counter(token.text for token in prefix)
    pending = {}
    for position, placeholder in source.placeholders.items():
        if in_prefix[placeholder]:
            in_prefix[placeholder] -= 1
        else:
            pending[position] = placeholder
    kept = _cut_loops(tokens, source)
    cut_flags = [_LOOP] if len(kept) < len(tokens) else []
    repaired = _repair_placeholders(kept, source._replace(placeholders=pending), cut_flags)
    if repaired.tokens:
        first = repaired.tokens[0]
        starts_with_space = bool(tokens) and tokens[0].text.startswith(" ")
        if starts_with_space or (first.copied and first.text[0].isalnum()):
            repaired.tokens[0] = first._replace(text=" " + first.text)
    return repaired


def repair_partial(tokens: list[TargetToken], source: SourceTokens, is_last: bool) -> list[TargetToken]:
    """Repair a part of a stream, whose source has only the pending placeholders. The last part gets them."""
    unmasked = _unmask(_cut_loops(tokens, source), source)
    if is_last:
        for position in unmasked.missing:
            _insert_copy(unmasked.tokens, position, source)
    return _fix_spaces(unmasked.tokens, source)


def _repair_placeholders(
    tokens: list[TargetToken], source: SourceTokens, cut_flags: list[Flag]
) -> RepairedTokens:
    """Unmask the tokens and put back what was lost. Any cuts that came before count as one fault."""
    unmasked = _unmask(tokens, source)
    flags = [*cut_flags, *unmasked.flags]
    for position in unmasked.missing:
        if not MASK_TOKEN.fullmatch(source.original(position)):
            _insert_copy(unmasked.tokens, position, source)
            flags.append(_lost_flag(position, source))
    faults = len(unmasked.missing) + unmasked.surplus
    if cut_flags:
        faults += 1
    return RepairedTokens(_fix_spaces(unmasked.tokens, source), faults, distinct_flags(flags))


def _lost_flag(position: int, source: SourceTokens) -> Flag:
    lost = MASK_TOKEN.sub("a variable", source.original(position))
    return Flag("markup", f"{lost} was lost, and is put back")


def _cut_loops(tokens: list[TargetToken], source: SourceTokens) -> list[TargetToken]:
    if _find_loop(source.tokens):  # A source that repeats itself may be translated so.
        return tokens
    while loop := _find_loop([token.text for token in tokens]):
        start, end = loop
        tokens = tokens[:start] + tokens[end:]
    return tokens


def _find_loop(tokens: Sequence[str]) -> Span | None:
    """Find the surplus in the first stretch that repeats itself more than real text does."""
    if len(set(tokens)) + 2 > len(tokens):
        return None
    for period in range(1, min(_MAX_LOOP_PERIOD, len(tokens) // 2) + 1):
        start = period
        for is_repeat, run in groupby(map(str.__eq__, tokens[period:], tokens)):
            length = len(list(run))
            if is_repeat and length >= period * _min_repeats(tokens[start - period : start]):
                return start, start + length - length % period
            start += length
    return None


def _min_repeats(unit: Sequence[str]) -> int:
    """Return how many repeats make a loop. Real text has "die die", "www", "いろいろ" and "1 000 000"."""
    if "".join(unit).strip(" ,." + SPACE).isdecimal():
        return _MIN_REPEATS_OF_DIGITS
    if not any(token.startswith((" ", SPACE)) for token in unit):
        return _MIN_REPEATS_INSIDE_A_WORD
    return 2 if len(unit) == 1 else 1


def _cut_to_few_words(tokens: list[TargetToken]) -> list[TargetToken]:
    """Cut the translation of a single word after a few words, or before the first word that is repeated."""
    words: list[list[TargetToken]] = []
    for token in tokens:
        if token.text.startswith(" ") or not words:
            words.append([])
        words[-1].append(token)
    kept = []
    seen = set()
    for word in words[:_MAX_WORDS_FOR_ONE_WORD]:
        spelling = "".join(token.text for token in word).strip(" .,").lower()
        if spelling in seen:
            break
        seen.add(spelling)
        kept += word
    return kept


def _unmask(tokens: list[TargetToken], source: SourceTokens) -> _Unmasked:
    """Replace placeholders by source text. A surplus one takes the nearest missing text, or is removed."""
    slots = [index for index, token in enumerate(tokens) if token.text in _PLACEHOLDERS]
    position_by_slot, missing = _match_placeholders(tokens, slots, source)
    lacks_number = any(source.original(position)[0].isdecimal() for position in missing)
    unmasked = list(tokens)
    surplus = 0
    flags = []
    for index in slots:
        if index in position_by_slot:
            continue
        touches_copy = index - 1 in position_by_slot or index + 1 in position_by_slot
        if tokens[index].text in DIGITS and not lacks_number and not touches_copy:
            continue  # The word "first" may become "1."
        surplus += 1
        if missing:
            position_by_slot[index] = _pop_nearest(missing, tokens[index].source_position)
            flags.append(_lost_flag(position_by_slot[index], source))
        else:
            _blank_out(unmasked, index)
            flags.append(_SURPLUS)
    if _fill_slots(unmasked, position_by_slot, source):
        flags.append(_REORDERED)
    return _Unmasked([token for token in unmasked if token.text], missing, surplus, flags)


def _match_placeholders(
    tokens: list[TargetToken], slots: list[int], source: SourceTokens
) -> tuple[dict[int, int], list[int]]:
    """Pair equal placeholders in order. Return each slot's source position, and the positions left over."""
    unmatched: defaultdict[str, deque[int]] = defaultdict(deque)
    for position, placeholder in source.placeholders.items():
        unmatched[placeholder].append(position)
    position_by_slot = {}
    for index in slots:
        positions = unmatched[tokens[index].text]
        if positions:
            position_by_slot[index] = positions.popleft()
    return position_by_slot, sorted(position for positions in unmatched.values() for position in positions)


def _pop_nearest(positions: list[int], attended_position: int) -> int:
    nearest = min(positions, key=lambda position: abs(position - attended_position))
    positions.remove(nearest)
    return nearest


def _blank_out(tokens: list[TargetToken], index: int) -> None:
    """Empty a token, and also the space before it unless a word follows directly."""
    following = tokens[index + 1].text if index + 1 < len(tokens) else ""
    word_follows = following[:1].isalnum() or following in _PLACEHOLDERS
    tokens[index] = tokens[index]._replace(text="")
    if index > 0 and tokens[index - 1].text == " " and not word_follows:
        tokens[index - 1] = tokens[index]


def _fill_slots(tokens: list[TargetToken], position_by_slot: dict[int, int], source: SourceTokens) -> bool:
    """Put the source's text into the slots, and tell whether any symbols had to change places.

    Symbols keep the source's order. A network cannot tell unknown ones apart, and would swap brackets.
    """
    symbol_slots = sorted(
        index
        for index, position in position_by_slot.items()
        if not any(map(str.isalnum, source.original(position)))
    )
    symbol_positions = sorted(position_by_slot[index] for index in symbol_slots)
    ordered = position_by_slot | dict(zip(symbol_slots, symbol_positions, strict=True))
    for index, position in ordered.items():
        tokens[index] = TargetToken(source.original(position), position, copied=True)
    return any(
        tokens[index].text != source.original(position) for index, position in position_by_slot.items()
    )


def _insert_copy(tokens: list[TargetToken], position: int, source: SourceTokens) -> None:
    """Insert a lost source token after the word that translates the nearest source token before it."""
    preceding = [
        (token.source_position, index)
        for index, token in enumerate(tokens)
        if token.source_position <= position and token.text != " "
    ]
    start, end = source.spans[position]
    if end == len(source.text):
        index = len(tokens)
    elif preceding and start > 0:
        index = max(preceding)[1] + 1
    else:
        index = 0
    while 0 < index < len(tokens) and tokens[index].text[0].isalnum() and not tokens[index].copied:
        index += 1
    space = " " if source.has_space_before(position) else ""
    tokens.insert(index, TargetToken(space + source.original(position), position, copied=True))


def _fix_spaces(tokens: list[TargetToken], source: SourceTokens) -> list[TargetToken]:
    """Leave single spaces and none at the ends, and space copies as the source does."""
    fixed: list[TargetToken] = []
    has_space = False
    for token in tokens:
        has_space = has_space or token.text.startswith(" ")
        text = token.text.lstrip(" ")
        if not text:
            continue
        if fixed:
            previous = fixed[-1]
            if previous.copied or token.copied:
                has_space = has_space or _needs_space(previous, token, source)
                has_space = has_space and not _is_inside_bracket(previous, token, source)
            if has_space:
                text = " " + text
        fixed.append(token._replace(text=text))
        has_space = False
    return fixed


def _needs_space(left: TargetToken, right: TargetToken, source: SourceTokens) -> bool:
    """Tell whether a copy would run into a number, or into a word that it stood apart from in the source."""
    boundary = left.text[-1] + right.text[0]
    if boundary.isdecimal():
        return True
    stood_apart = (left.copied and source.has_space_after(left.source_position)) or (
        right.copied and source.has_space_before(right.source_position)
    )
    return stood_apart and ((left.copied and right.copied) or _is_spaced_script(boundary))


def _is_inside_bracket(left: TargetToken, right: TargetToken, source: SourceTokens) -> bool:
    """Tell whether this is the inner side of a copied bracket, and the source has no space there."""
    if left.copied and left.text.strip() in _OPENING_BRACKETS:
        return not source.has_space_after(left.source_position)
    if right.copied and right.text.strip() in _CLOSING_BRACKETS:
        return not source.has_space_before(right.source_position)
    return False


def _is_spaced_script(boundary: str) -> bool:
    # `LETTERS` matches a run of two characters only in a script that has spaces.
    has_spaced_letter = any(LETTERS.fullmatch(character + character) for character in boundary)
    return has_spaced_letter and boundary.isalnum()
