"""Made-up pairs, for what users type but a corpus may never show: a name to copy, and a word on its own."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

from dragoman.engines.neural.data.guided_alignment import WordAlignedPair
from dragoman.engines.neural.text.symbols import NUMBER_PLACEHOLDERS, WORD, WORD_PLACEHOLDERS

_SHARE_WITH_STAND_INS = 0.02
_SHARE_OF_LONE_WORDS = 0.08
_AT_LEAST = 400  # of each kind
_PAIRS_READ = 50_000


def augment(pairs: Sequence[WordAlignedPair], seed: int) -> list[WordAlignedPair]:
    chance = random.Random(seed)
    read = [(pair, list(_lone_links(pair))) for pair in pairs[:_PAIRS_READ]]
    counts = Counter(words for _, links in read for _, words in links)
    made = []
    for pair, links in read[: max(_AT_LEAST, round(_SHARE_WITH_STAND_INS * len(pairs)))]:
        # Rare words are most like names.
        chosen = chance.choices(links, [counts[words] ** -0.5 for _, words in links], k=2) if links else []
        for (left, right), (word, _) in chosen[: chance.choice((1, 1, 2))]:
            markers = [
                m
                for m in (NUMBER_PLACEHOLDERS if word.isdecimal() else WORD_PLACEHOLDERS)
                if m not in pair.source
            ]
            if markers:
                marker = markers[0] if chance.random() < 0.5 else chance.choice(markers)
                pair = WordAlignedPair(
                    _swap(pair.source, left, marker), _swap(pair.target, right, marker), pair.links
                )
        made += [pair] * bool(chosen)
    return made + _lone_words(counts, max(_AT_LEAST, round(_SHARE_OF_LONE_WORDS * len(pairs))), chance)


def _lone_links(pair: WordAlignedPair) -> Iterator[tuple[tuple[int, int], tuple[str, str]]]:
    """The links that join one word to one word, each with those words."""
    source, target = WORD.findall(pair.source), WORD.findall(pair.target)
    lefts, rights = [left for left, _ in pair.links], [right for _, right in pair.links]
    for left, right in pair.links:
        if (
            source[left].isalnum()
            and target[right].isalnum()
            and lefts.count(left) == rights.count(right) == 1
        ):
            yield (left, right), (source[left], target[right])


def _swap(text: str, position: int, marker: str) -> str:
    start, end = list(WORD.finditer(text))[position].span()
    return text[:start] + marker + text[end:]


def _lone_words(counts: Counter[tuple[str, str]], most: int, chance: random.Random) -> list[WordAlignedPair]:
    usual: dict[str, tuple[str, str]] = {}
    for (source, target), count in counts.most_common():
        if count > 1 and source.isalpha():
            usual.setdefault(source.lower(), (source, target))
    made = []
    # A small vocabulary is gone through more than once.
    for source, target in (list(usual.values()) * 8)[:most]:
        if chance.random() < 0.4:
            source, target = source[0].upper() + source[1:], target[0].upper() + target[1:]
        made.append(WordAlignedPair(source, target, [(0, 0)]))
    return made
