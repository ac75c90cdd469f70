"""Putting lifted tags back: each pair around the translation of the words that it held."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import regex
from rapidfuzz import fuzz, process

from dragoman.hypothesis import Link
from dragoman.markup.masking import LiftedTag, MaskedRun
from dragoman.markup.roles import InlineRole
from dragoman.text.editing import EditedText, Span, TextEdit, overlapping_tokens
from dragoman.text.script import has_unspaced_script, token_spans

_WEIGHT_OF_A_MARK, _COST_OF_NO_LINK = 0.3, 0.01
_ALIKE, _REACH = 70, 20
_UNCUT = regex.compile(r"\{[0-9]+\}|\d+(?:[.,]\d+)*|\X")
_DIGITS = regex.compile(r"\d+(?:[.,\s]\d{3})*")


@dataclass
class _Node:
    """A pair of tags, or a lone one, which has no width."""

    start: int
    end: int
    opening: LiftedTag | None = None
    closing: LiftedTag | None = None
    children: list["_Node"] = field(default_factory=list)
    spread: list[LiftedTag] = field(
        default_factory=list
    )  # in place of all those, the tags that share its words


def guess_links(source: str, target: str) -> list[Link]:
    """For a translation that comes without links: words that look alike, and the others by their place."""
    ours = token_spans(source)
    words = [source[start:end].lower() for start, end in ours]
    alike, placed = [], []
    for span in token_spans(target) if ours else ():
        near = max(0, bisect_left(ours, (sum(span) / 2 * len(source) / len(target),)) - 1)
        first, word = max(0, near - _REACH), target[slice(*span)].lower()
        found = process.extract(word, words[first : near + _REACH], scorer=fuzz.ratio, score_cutoff=_ALIKE)
        if best := max(found, key=lambda one: (one[1], -abs(first + one[2] - near)), default=None):
            alike.append(Link(ours[first + best[2]], span))
        else:
            placed.append(Link(ours[near], span))
    taken = {link.source for link in alike}
    return alike + [link for link in placed if link.source not in taken]


class TagProjection:
    def __init__(self, passage: MaskedRun, translation: str, links: Sequence[Link]) -> None:
        self._source, self._target = passage.text, translation
        self._has_spaces = " " in translation
        self._ours, self._theirs = token_spans(passage.text), token_spans(translation)
        self._sources_of: list[set[int]] = [set() for _ in self._theirs]
        for source, target in links:
            for token in overlapping_tokens(self._theirs, target):
                self._sources_of[token].update(overlapping_tokens(self._ours, source))
        self._trust_copies()
        self._targets_of: list[list[int]] = [[] for _ in self._ours]
        for token, sources in enumerate(self._sources_of):
            for number in sources:
                self._targets_of[number].append(token)
        self.guessed: list[str] = []  # the tags for which no word had a link
        self.changes = list(self._place(_tree(passage), range(len(self._theirs)), (0, len(translation))))

    def _trust_copies(self) -> None:
        """A word that is once in each text is its own translation, wherever a network was looking."""
        sides: list[dict[str, int | None]] = [{}, {}]
        for only, text, spans in zip(
            sides, (self._source, self._target), (self._ours, self._theirs), strict=True
        ):
            for number, (start, end) in enumerate(spans):
                only[text[start:end]] = None if text[start:end] in only else number
        for word, token in sides[1].items():
            if (
                token is not None
                and (twin := sides[0].get(word)) is not None
                and not (word.islower() and len(word) < 4)
            ):
                self._sources_of[token] = {twin}

    def _place(self, parent: _Node, room: range, edges: Span) -> Iterator[TextEdit]:
        """The changes that put a node's children among the given tokens, in order."""
        parent.children = self._merged(parent)
        held = {id(node): overlapping_tokens(self._ours, (node.start, node.end)) for node in parent.children}
        pairs = [node for node in parent.children if held[id(node)]]
        spans = self._share_out(
            [held[id(node)] for node in pairs],
            room,
            overlapping_tokens(self._ours, (parent.start, parent.end)),
        )
        taken = {id(node): span for node, span in zip(pairs, spans, strict=True) if span}
        self.guessed += [
            node.opening.text
            for node in pairs
            if node.opening and not self._has_link(held[id(node)], taken.get(id(node)))
        ]
        wide = sorted((self._theirs[span[0]][0], self._theirs[span[-1]][1]) for span in taken.values())
        narrow = [node for node in parent.children if id(node) not in taken]
        # Lone tags keep their order, since one may switch on what the next switches off.
        points = iter(sorted(_outside(self._point(node, parent, room, edges), wide) for node in narrow))
        placed = []
        for node in parent.children:
            span = taken.get(id(node), range(0))
            start, end = (
                (self._theirs[span[0]][0], self._theirs[span[-1]][1]) if span else (next(points),) * 2
            )
            if span and not node.children and not node.spread:
                start, end = self._within_word(node, start, end)
            placed.append((start, end, node, span))
        for start, end, node, span in sorted(placed, key=lambda one: one[:2]):
            assert node.opening
            words = self._source[node.start : node.end]
            if words and not span and not node.children and "{" not in words:
                yield self._left_out(node, start)
                continue
            if node.spread:
                yield from self._spread(node, start, end)
                continue
            eats_space = node.opening.role is InlineRole.SOFT_BREAK and self._target.startswith(
                " ", start, edges[1]
            )
            yield TextEdit(start, start + eats_space, node.opening.text)
            if node.closing:
                yield from self._place(node, span, (start, end))
                yield TextEdit(end, end, node.closing.text)

    def _merged(self, parent: _Node) -> list[_Node]:
        """A node's children, with one node for all those that share a word, as in a word of many colours."""
        groups: list[tuple[Span, list[_Node]]] = []
        for node in parent.children:
            tokens = overlapping_tokens(self._ours, (node.start, max(node.end, node.start + 1)))
            start, end = (
                (self._ours[tokens[0]][0], self._ours[tokens[-1]][1]) if tokens else (node.start,) * 2
            )
            start, end = max(min(start, node.start), parent.start), min(max(end, node.end), parent.end)
            if groups and self._belongs_to(node, start, *groups[-1]):
                (start, last_end), nodes = groups.pop()
                nodes.append(node)
                groups.append(((start, max(end, last_end)), nodes))
            else:
                groups.append(((start, end), [node]))
        return [
            _Node(*span, nodes[0].opening, spread=list(_tags(nodes))) if len(nodes) > 1 else nodes[0]
            for span, nodes in groups
        ]

    def _belongs_to(self, node: _Node, start: int, span: Span, nodes: list[_Node]) -> bool:
        last = nodes[-1]
        if start < span[1]:
            return node.start > start
        # In a script without spaces each letter is a token.
        is_next_letter = last.end == node.start and last.end - last.start == node.end - node.start == 1
        return is_next_letter and self._source[last.start : node.end].isalpha()

    def _spread(self, node: _Node, start: int, end: int) -> Iterator[TextEdit]:
        """Each tag goes as far into the translation of the words as it was in them."""
        cuts = [start, *(letter.end() for letter in _UNCUT.finditer(self._target, start, end))]
        for tag in node.spread:
            share = (tag.position - node.start) / max(1, node.end - node.start)
            cut = cuts[min(bisect_left(cuts, start + share * (end - start) - 0.5), len(cuts) - 1)]
            yield TextEdit(cut, cut, tag.text)

    def _left_out(self, node: _Node, point: int) -> TextEdit:
        """The engine left out a pair's words, and an empty link or key would hide that."""
        tags = (
            TextEdit(tag.position - node.start, tag.position - node.start, tag.text) for tag in _tags([node])
        )
        text = EditedText(self._source[node.start : node.end], tags).text
        before = " " if self._target[point - 1 : point].strip() else ""
        after = " " if self._target[point : point + 1].isalnum() else ""
        return TextEdit(point, point, before + text + after)

    def _within_word(self, node: _Node, start: int, end: int) -> Span:
        """Narrow a pair's place, if it held only an ordinal's ending or a word's first letters."""
        before, words = self._source[node.start - 1 : node.start], self._source[node.start : node.end]
        if before.isdecimal() and words.isalpha() and not has_unspaced_script(words):
            digits = _DIGITS.match(self._target, start, end)
            if digits is None:
                return end, end
            # Slovene and German write a full stop for the ending, and no one raises that.
            return (digits.end(), end) if self._target[digits.end() : end].isalpha() else (end, end)
        # A drop capital or a mnemonic is like this.
        is_start = len(words) <= 2 and not before.isalnum() and node.end < len(self._source)
        is_in_word = self._source[node.start : node.end + 1].isalpha() and not has_unspaced_script(words)
        if is_start and is_in_word and self._target[start].isalpha():
            first = self._theirs[overlapping_tokens(self._theirs, (start, end))[0]]
            return start, min(first[1], start + len(words))
        return start, end

    def _has_link(self, words: range, tokens: range | None) -> bool:
        return any(number in words for token in tokens or () for number in self._sources_of[token])

    def _share_out(self, held: list[range], room: range, whole: range) -> list[range]:
        """For each stretch of source words, one of the translation. They do not overlap."""
        free = set(room)
        spans = [range(0)] * len(held)
        merits = [self._best_stretch(words, free)[0] / len(words) for words in held]
        for number in sorted(range(len(held)), key=lambda number: -merits[number]):
            spans[number] = self._best_stretch(held[number], free)[1]
            free.difference_update(spans[number])
        for number, words in enumerate(held):
            if not spans[number]:
                spans[number] = self._spare_token(words, room, free, spans)
        self._widen(held, spans, free, whole)
        return spans

    def _best_stretch(self, words: range, free: set[int]) -> tuple[float, range]:
        linked = [token for number in words for token in self._targets_of[number] if token in free]
        best, total, start = (0.0, range(0)), 0.0, 0
        for token in range(min(linked), max(linked) + 1) if linked else ():
            if total <= 0:
                total, start = 0.0, token
            total += self._gain(token, words) if token in free else -math.inf
            if total > best[0]:
                best = total, range(start, token + 1)
        return best

    def _gain(self, token: int, words: range) -> float:
        sources = self._sources_of[token]
        inside = sum(number in words for number in sources)
        weight = 1.0 if self._is_word(token) else _WEIGHT_OF_A_MARK
        return weight * (inside / len(sources) if inside else -0.9 if sources else -_COST_OF_NO_LINK)

    def _is_word(self, token: int) -> bool:
        start, end = self._theirs[token]
        return self._target[start].isalnum() or end - start > 2

    def _spare_token(self, words: range, room: range, free: set[int], spans: list[range]) -> range:
        """The free word nearest to where the stretch belongs, or else one from another's edge."""
        near = self._token_after(words[0], room)
        for distance in range(_REACH):
            for token in (near + distance, near - distance - 1):
                if token in free and self._is_word(token):
                    free.remove(token)
                    return range(token, token + 1)
        longest = max(range(len(spans)), key=lambda number: len(spans[number]))
        if len(span := spans[longest]) < 2:
            return range(0)
        spare, spans[longest] = (span[:1], span[1:]) if near <= span[0] else (span[-1:], span[:-1])
        return spare

    def _widen(self, held: list[range], spans: list[range], free: set[int], whole: range) -> None:
        """Words without a link join a stretch, if the source has no untagged word on that side of it."""
        covered = {number for words in held for number in words}
        is_tiled = covered.issuperset(whole)
        for step in (1, -1):
            for number, (words, span) in enumerate(zip(held, spans, strict=True)):
                at_edge = words[-1] == whole[-1] if step > 0 else words[0] == whole[0]
                while span and (token := span.stop if step > 0 else span.start - 1) in free:
                    if not is_tiled and not (
                        at_edge and not self._sources_of[token] and self._is_word(token)
                    ):
                        break
                    free.remove(token)
                    span = spans[number] = range(min(token, span.start), max(token + 1, span.stop))

    def _token_after(self, word: int, room: range) -> int:
        """The place in the translation that follows what the source has before this word."""
        for number in range(word - 1, max(-1, word - _REACH), -1):
            if inside := [token for token in self._targets_of[number] if token in room]:
                return max(inside) + 1
        return room.start

    def _point(self, node: _Node, parent: _Node, room: range, edges: Span) -> int:
        if not room or node.start <= parent.start or node.start >= parent.end:
            return edges[node.start > parent.start]
        word = bisect_right(self._ours, (node.start - 1, math.inf))
        if self._source[node.start - 1] == " " and word < len(self._ours):
            if inside := [token for token in self._targets_of[word] if token in room]:
                return self._theirs[min(inside)][0]
            token = self._token_after(word, room)
            return self._theirs[token][0] if token in room else edges[1]
        token = self._token_after(word, room)
        is_break = node.opening is not None and node.opening.role is InlineRole.SOFT_BREAK
        if is_break and len(room) > 1:
            token = min(max(token, room.start + 1), room.stop - 1)  # At an edge it would part nothing.
        if self._source[node.start] == " " and room.start < token < room.stop:
            token = self._space_near(token, room, token if is_break else room.stop)
        return self._theirs[token - 1][1] if token > room.start else edges[0]

    def _space_near(self, token: int, room: range, otherwise: int) -> int:
        """What stood in place of a space goes where there is one."""
        for number in range(token, min(token + _REACH, room.stop)):
            if self._theirs[number - 1][1] < self._theirs[number][0]:
                return number
        return otherwise if self._has_spaces and token + _REACH >= room.stop else token


def _tree(passage: MaskedRun) -> _Node:
    path = [_Node(0, len(passage.text))]
    for tag in passage.tags:
        if tag.role is InlineRole.CLOSE and len(path) > 1:
            node = path.pop()
            node.end, node.closing = tag.position, tag
            continue
        path[-1].children.append(_Node(tag.position, tag.position, tag))
        if tag.role is InlineRole.OPEN:
            path.append(path[-1].children[-1])
    return path[0]


def _tags(nodes: Sequence[_Node]) -> Iterator[LiftedTag]:
    for node in nodes:
        if node.spread:
            yield from node.spread
        elif node.opening:
            yield node.opening
            yield from _tags(node.children)
            if node.closing:
                yield node.closing


def _outside(point: int, spans: list[Span]) -> int:
    """The point itself, or the nearer edge of the span that it is in."""
    before = bisect_left(spans, (point,)) - 1
    if before < 0 or point >= spans[before][1]:
        return point
    return min(spans[before], key=lambda edge: abs(edge - point))
