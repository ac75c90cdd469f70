"""Moving a text from one file's numbered tags to another's, whose numbers may follow another order."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from dragoman.formats.inline import TAG, Place


class StoredTag(NamedTuple):
    """What is needed to know a code again, without the file that it came from."""

    text: str
    shape: str
    name: str
    identity: str
    pair: int  # shared by the two halves of a pair


def stored_tags(place: Place) -> tuple[StoredTag, ...]:
    """Describe the codes of a place, in their order."""
    pairs: dict[Hashable, int] = {}
    return tuple(
        StoredTag(text, code.shape, code.name, code.identity, pairs.setdefault(code.key, len(pairs)))
        for text, code in place.codes.items()
    )


def retag(text: str, old: Sequence[StoredTag], new: Sequence[StoredTag]) -> tuple[str, bool]:
    """Rewrite a text with the tags `old` in the tags `new`. Also tell whether both have the same codes."""
    if old == new:
        return text, True
    old_pairs, new_pairs = _first_halves(old), _first_halves(new)
    same: dict[int, int] = {}
    _match(old_pairs, new_pairs, same, by_identity=True)
    is_exact = len(same) == len(old_pairs) == len(new_pairs)
    _match(old_pairs, new_pairs, same, by_identity=False)
    spellings = {(tag.pair, tag.shape): tag.text for tag in new}
    replacements = {tag.text: spellings.get((same.get(tag.pair, -1), tag.shape), "") for tag in old}
    return TAG.sub(lambda tag: replacements.get(tag[0], tag[0]), text), is_exact


def _first_halves(tags: Sequence[StoredTag]) -> list[StoredTag]:
    first: dict[int, StoredTag] = {}
    for tag in tags:
        first.setdefault(tag.pair, tag)
    return list(first.values())


def _match(old: list[StoredTag], new: list[StoredTag], same: dict[int, int], by_identity: bool) -> None:
    """Pair off, in their order, the codes of one kind that have no partner yet."""

    def kind(tag: StoredTag) -> tuple[str, str, str]:
        return tag.shape, tag.name, tag.identity if by_identity else ""

    taken = set(same.values())
    free: defaultdict[tuple[str, str, str], deque[int]] = defaultdict(deque)
    for tag in new:
        if tag.pair not in taken:
            free[kind(tag)].append(tag.pair)
    for tag in old:
        if tag.pair not in same and free[kind(tag)]:
            same[tag.pair] = free[kind(tag)].popleft()
