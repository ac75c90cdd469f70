"""Tag projection: using a word alignment to put each pair of tags around the translation of its words.

The tags of a run form a tree. Each pair gets a range of target tokens inside its parent's range, and the
ranges of siblings never overlap, so the result is well nested whatever the alignment says. Tokens are
referred to by their index, and places in a text by their offset in characters.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from dragoman.hypothesis import Link
from dragoman.markup.masking import LiftedTag, MaskedRun
from dragoman.markup.roles import InlineRole
from dragoman.text.editing import EditedText, Span, TextEdit, overlapping_tokens
from dragoman.text.script import has_unspaced_script, token_spans

# A target token inside a pair gains up to 1 if it is linked to the pair's words, and otherwise costs these.
_LINKED_ELSEWHERE_COST = 0.9
_UNLINKED_COST = 0.01
_PUNCTUATION_WEIGHT = 0.3
_WINDOW = 20  # No search for a nearby token goes further than this.
_NO_TOKENS = range(0)
_INDIVISIBLE = regex.compile(r"\{[0-9]+\}|\d+(?:[.,]\d+)*|\X")
_DIGITS = regex.compile(r"\d+(?:[.,\s]\d{3})*")


@dataclass
class _Node:
    """A pair of tags with its span in the source, or an unpaired tag, whose span is empty."""

    start: int
    end: int
    opening: LiftedTag | None = None  # Only the root has none.
    closing: LiftedTag | None = None
    children: list["_Node"] = field(default_factory=list)
    # If several nodes shared a word and were merged into this one, these are all of their tags.
    merged_tags: list[LiftedTag] = field(default_factory=list)

    @property
    def is_soft_break(self) -> bool:
        return self.opening is not None and self.opening.role is InlineRole.SOFT_BREAK


class _Placement(NamedTuple):
    """Where a node goes in the translation."""

    start: int
    end: int
    node: _Node
    tokens: range


class TagProjection:
    """The places of a run's tags in its translation.

    `edits` inserts the tags. `guessed` lists the opening tags for which no word had a link.
    """

    def __init__(self, run: MaskedRun, translation: str, links: Sequence[Link]) -> None:
        self._source = run.text
        self._target = translation
        self._has_spaces = " " in translation
        self._source_spans = token_spans(run.text)
        self._target_spans = token_spans(translation)
        self._sources_of: list[set[int]] = [set() for _ in self._target_spans]
        for source_span, target_span in links:
            for target in overlapping_tokens(self._target_spans, target_span):
                self._sources_of[target].update(overlapping_tokens(self._source_spans, source_span))
        self._link_copies()
        self._targets_of: list[list[int]] = [[] for _ in self._source_spans]
        for target, sources in enumerate(self._sources_of):
            for source in sources:
                self._targets_of[source].append(target)
        self.guessed: list[str] = []
        all_targets = range(len(self._target_spans))
        self.edits = list(self._project_children(_build_tree(run), all_targets, (0, len(translation))))

    def _link_copies(self) -> None:
        """Link a word that occurs once in each text to itself, wherever a network's attention was."""
        unique_sources = _index_unique_tokens(self._source, self._source_spans)
        for word, target in _index_unique_tokens(self._target, self._target_spans).items():
            source = unique_sources.get(word)
            if source is None or target is None:
                continue
            may_be_coincidence = word.islower() and len(word) < 4
            if not may_be_coincidence:
                self._sources_of[target] = {source}

    def _project_children(self, parent: _Node, allowed: range, bounds: Span) -> Iterator[TextEdit]:
        """Yield, in order, the edits that put a node's children among the allowed target tokens."""
        if not parent.children:
            return
        parent.children = self._merge_within_words(parent)
        for start, end, node, tokens in self._place_children(parent, allowed, bounds):
            assert node.opening
            words = self._source[node.start : node.end]
            if words and not tokens and not node.children and "{" not in words:
                yield self._insert_omitted(node, start)
            elif node.merged_tags:
                yield from self._spread_tags(node, start, end)
            else:
                replaces_space = node.is_soft_break and self._target.startswith(" ", start, bounds[1])
                yield TextEdit(start, start + 1 if replaces_space else start, node.opening.text)
                if node.closing:
                    yield from self._project_children(node, tokens, (start, end))
                    yield TextEdit(end, end, node.closing.text)

    def _place_children(self, parent: _Node, allowed: range, bounds: Span) -> list[_Placement]:
        """Return the place of each child of a node, in the order of the translation."""
        children = list(zip(parent.children, self._align_children(parent, allowed), strict=True))
        occupied = sorted(self._span_of(tokens) for _, tokens in children if tokens)
        offsets = [
            _move_outside(self._find_offset(node, parent, allowed, bounds), occupied)
            for node, tokens in children
            if not tokens
        ]
        # Unpaired tags keep their order, since one may switch on what the next switches off.
        offsets.sort(reverse=True)
        placements = []
        for node, tokens in children:
            if tokens:
                start, end = self._span_of(tokens)
                if not node.children and not node.merged_tags:
                    start, end = self._narrow_within_word(node, start, end)
            else:
                start = end = offsets.pop()
            placements.append(_Placement(start, end, node, tokens))
        return sorted(placements, key=lambda placement: (placement.start, placement.end))

    def _align_children(self, parent: _Node, allowed: range) -> list[range]:
        """Return the target tokens of each child of a node, and note the children whose place is a guess."""
        sources = [self._source_tokens(node) for node in parent.children]
        with_words = [index for index, tokens in enumerate(sources) if tokens]
        assigned = self._assign_ranges(
            [sources[index] for index in with_words], allowed, self._source_tokens(parent)
        )
        targets = [_NO_TOKENS] * len(sources)
        for index, tokens in zip(with_words, assigned, strict=True):
            targets[index] = tokens
            opening = parent.children[index].opening
            if opening and all(self._sources_of[target].isdisjoint(sources[index]) for target in tokens):
                self.guessed.append(opening.text)
        return targets

    def _source_tokens(self, node: _Node) -> range:
        return overlapping_tokens(self._source_spans, (node.start, node.end))

    def _span_of(self, targets: range) -> Span:
        return self._target_spans[targets[0]][0], self._target_spans[targets[-1]][1]

    def _merge_within_words(self, parent: _Node) -> list[_Node]:
        """Return a node's children, with one node for all that share a word, as in a word of many colours."""
        groups: list[tuple[Span, list[_Node]]] = []
        for node in parent.children:
            start, end = self._widen_to_words(node, parent)
            if groups and self._continues_group(node, start, *groups[-1]):
                (group_start, group_end), nodes = groups.pop()
                nodes.append(node)
                groups.append(((group_start, max(end, group_end)), nodes))
            else:
                groups.append(((start, end), [node]))
        children = []
        for (start, end), nodes in groups:
            if len(nodes) == 1:
                children.append(nodes[0])
            else:
                children.append(_Node(start, end, nodes[0].opening, merged_tags=list(_iter_tags(nodes))))
        return children

    def _widen_to_words(self, node: _Node, parent: _Node) -> Span:
        """Return the span of the whole source tokens that a node touches, as far as its parent reaches."""
        start = node.start
        end = node.end
        tokens = overlapping_tokens(self._source_spans, (start, max(end, start + 1)))
        if tokens:
            start = min(start, self._source_spans[tokens[0]][0])
            end = max(end, self._source_spans[tokens[-1]][1])
        return max(start, parent.start), min(end, parent.end)

    def _continues_group(self, node: _Node, word_start: int, group_span: Span, group: list[_Node]) -> bool:
        if word_start < group_span[1]:
            return node.start > word_start
        # In a script without spaces each letter is a token.
        last = group[-1]
        is_next_letter = last.end == node.start and last.end - last.start == node.end - node.start == 1
        return is_next_letter and self._source[last.start : node.end].isalpha()

    def _spread_tags(self, node: _Node, start: int, end: int) -> Iterator[TextEdit]:
        """Put each tag of a merged node as far into the translation of its words as it was in them."""
        cuts = [start, *(letter.end() for letter in _INDIVISIBLE.finditer(self._target, start, end))]
        for tag in node.merged_tags:
            share = (tag.position - node.start) / max(1, node.end - node.start)
            cut = cuts[min(bisect_left(cuts, start + share * (end - start) - 0.5), len(cuts) - 1)]
            yield TextEdit(cut, cut, tag.text)

    def _insert_omitted(self, node: _Node, offset: int) -> TextEdit:
        """Insert a pair with its source words, which the engine left out. An empty pair would hide that."""
        tags = [
            TextEdit(tag.position - node.start, tag.position - node.start, tag.text)
            for tag in _iter_tags([node])
        ]
        text = EditedText(self._source[node.start : node.end], tags).text
        before = " " if self._target[offset - 1 : offset].strip() else ""
        after = " " if self._target[offset : offset + 1].isalnum() else ""
        return TextEdit(offset, offset, before + text + after)

    def _narrow_within_word(self, node: _Node, start: int, end: int) -> Span:
        """Narrow a pair's place, if it held only an ordinal's ending or a word's first letters."""
        before = self._source[node.start - 1 : node.start]
        words = self._source[node.start : node.end]
        if not words.isalpha() or has_unspaced_script(words):
            return start, end
        if before.isdecimal():
            digits = _DIGITS.match(self._target, start, end)
            if digits and self._target[digits.end() : end].isalpha():
                return digits.end(), end
            # Slovene and German write a full stop for the ending, and no one raises that.
            return end, end
        # A drop capital or a mnemonic is like this.
        after = self._source[node.end : node.end + 1]
        is_start_of_word = len(words) <= 2 and not before.isalnum() and after.isalpha()
        if is_start_of_word and self._target[start].isalpha():
            _, word_end = self._target_spans[overlapping_tokens(self._target_spans, (start, end))[0]]
            return start, min(word_end, start + len(words))
        return start, end

    def _assign_ranges(self, sources: list[range], allowed: range, parent_sources: range) -> list[range]:
        """Give each range of source tokens a range of target tokens. The best aligned ones choose first."""
        free = set(allowed)
        targets = [_NO_TOKENS] * len(sources)
        scores = [self._find_best_range(tokens, free)[0] / len(tokens) for tokens in sources]
        for index in sorted(range(len(sources)), key=lambda index: -scores[index]):
            _, targets[index] = self._find_best_range(sources[index], free)
            free.difference_update(targets[index])
        for index, tokens in enumerate(sources):
            if not targets[index]:
                targets[index] = self._take_spare_token(tokens, allowed, free, targets)
        self._grow_ranges(sources, targets, free, parent_sources)
        return targets

    def _find_best_range(self, sources: range, free: set[int]) -> tuple[float, range]:
        """Return the highest total gain of a range of free tokens, and that range (Kadane's algorithm)."""
        linked = [target for source in sources for target in self._targets_of[source] if target in free]
        best_total = 0.0
        best_range = _NO_TOKENS
        if not linked:
            return best_total, best_range
        total = 0.0
        start = 0
        for target in range(min(linked), max(linked) + 1):
            if total <= 0:
                total = 0.0
                start = target
            total += self._gain(target, sources) if target in free else -math.inf
            if total > best_total:
                best_total = total
                best_range = range(start, target + 1)
        return best_total, best_range

    def _gain(self, target: int, sources: range) -> float:
        weight = 1.0 if self._is_word(target) else _PUNCTUATION_WEIGHT
        linked = self._sources_of[target]
        if not linked:
            return -weight * _UNLINKED_COST
        inside = sum(source in sources for source in linked)
        if not inside:
            return -weight * _LINKED_ELSEWHERE_COST
        return weight * (inside / len(linked))

    def _is_word(self, target: int) -> bool:
        start, end = self._target_spans[target]
        return self._target[start].isalnum() or end - start > 2

    def _take_spare_token(
        self, sources: range, allowed: range, free: set[int], targets: list[range]
    ) -> range:
        """Take the free word nearest to where unlinked tokens belong, or an edge of the longest range."""
        expected = self._token_after_context(sources[0], allowed)
        for distance in range(_WINDOW):
            for target in (expected + distance, expected - distance - 1):
                if target in free and self._is_word(target):
                    free.remove(target)
                    return range(target, target + 1)
        longest = max(range(len(targets)), key=lambda index: len(targets[index]))
        donor = targets[longest]
        if len(donor) < 2:
            return _NO_TOKENS
        if expected <= donor[0]:
            targets[longest] = donor[1:]
            return donor[:1]
        targets[longest] = donor[:-1]
        return donor[-1:]

    def _grow_ranges(
        self, sources: list[range], targets: list[range], free: set[int], parent_sources: range
    ) -> None:
        """Add free tokens to the ranges beside them, where the source has no untagged word on that side."""
        tagged = {source for tokens in sources for source in tokens}
        is_all_tagged = tagged.issuperset(parent_sources)
        for is_rightwards in (True, False):
            edge = -1 if is_rightwards else 0
            for index, tokens in enumerate(sources):
                if targets[index] and (is_all_tagged or tokens[edge] == parent_sources[edge]):
                    targets[index] = self._grow_range(
                        targets[index], free, is_rightwards, takes_any=is_all_tagged
                    )

    def _grow_range(self, tokens: range, free: set[int], is_rightwards: bool, takes_any: bool) -> range:
        """Extend a range over the free tokens on one side: any of them, or only words without a link."""
        while True:
            target = tokens.stop if is_rightwards else tokens.start - 1
            if target not in free:
                return tokens
            if not takes_any and (self._sources_of[target] or not self._is_word(target)):
                return tokens
            free.remove(target)
            tokens = range(min(target, tokens.start), max(target + 1, tokens.stop))

    def _token_after_context(self, source: int, allowed: range) -> int:
        """Return the target token that follows the translation of what comes before a source token."""
        for previous in range(source - 1, max(-1, source - _WINDOW), -1):
            linked = [target for target in self._targets_of[previous] if target in allowed]
            if linked:
                return max(linked) + 1
        return allowed.start

    def _find_offset(self, node: _Node, parent: _Node, allowed: range, bounds: Span) -> int:
        """Return the offset in the translation for a node that has no target tokens."""
        start, end = bounds
        if node.start <= parent.start:
            return start
        if not allowed or node.start >= parent.end:
            return end
        next_source = bisect_right(self._source_spans, (node.start - 1, math.inf))
        if self._source[node.start - 1] == " " and next_source < len(self._source_spans):
            return self._offset_before(next_source, allowed, end)
        target = self._token_after_context(next_source, allowed)
        if node.is_soft_break and len(allowed) > 1:
            target = min(
                max(target, allowed.start + 1), allowed.stop - 1
            )  # At an edge it would part nothing.
        if self._source[node.start] == " " and allowed.start < target < allowed.stop:
            target = self._token_after_space(target, allowed, target if node.is_soft_break else allowed.stop)
        return self._target_spans[target - 1][1] if target > allowed.start else start

    def _offset_before(self, source: int, allowed: range, default: int) -> int:
        """Return the offset at which the translation of a source token starts."""
        linked = [target for target in self._targets_of[source] if target in allowed]
        target = min(linked) if linked else self._token_after_context(source, allowed)
        return self._target_spans[target][0] if target in allowed else default

    def _token_after_space(self, first: int, allowed: range, default: int) -> int:
        """Return the next token that follows a space, for a tag that stood at a space in the source."""
        for target in range(first, min(first + _WINDOW, allowed.stop)):
            if self._target_spans[target - 1][1] < self._target_spans[target][0]:
                return target
        return default if self._has_spaces and first + _WINDOW >= allowed.stop else first


def _index_unique_tokens(text: str, spans: list[Span]) -> dict[str, int | None]:
    """Map each token to its index, or to None if it occurs more than once."""
    indices: dict[str, int | None] = {}
    for index, (start, end) in enumerate(spans):
        token = text[start:end]
        indices[token] = None if token in indices else index
    return indices


def _build_tree(run: MaskedRun) -> _Node:
    path = [_Node(0, len(run.text))]
    for tag in run.tags:
        if tag.role is InlineRole.CLOSE and len(path) > 1:
            node = path.pop()
            node.end = tag.position
            node.closing = tag
        else:
            node = _Node(tag.position, tag.position, tag)
            path[-1].children.append(node)
            if tag.role is InlineRole.OPEN:
                path.append(node)
    return path[0]


def _iter_tags(nodes: Sequence[_Node]) -> Iterator[LiftedTag]:
    for node in nodes:
        if node.merged_tags:
            yield from node.merged_tags
        elif node.opening:
            yield node.opening
            yield from _iter_tags(node.children)
            if node.closing:
                yield node.closing


def _move_outside(offset: int, spans: list[Span]) -> int:
    """Return an offset itself, or the nearer edge of the span that it is in."""
    before = bisect_left(spans, (offset,)) - 1
    if before < 0 or offset >= spans[before][1]:
        return offset
    return min(spans[before], key=lambda edge: abs(edge - offset))
