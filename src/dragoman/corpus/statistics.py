"""`corpus stats`: what a corpus holds, and how well it covers a test set."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, pairwise

import msgspec

from dragoman.corpus.dedup import NearDuplicateIndex
from dragoman.corpus.reading import Corpus, Pair
from dragoman.report.charts import Series, category_chart, line_chart
from dragoman.report.pages import render_page
from dragoman.report.tables import NumberCell, ReportCell, ReportTable
from dragoman.text.script import WORD
from dragoman.util.progress import track_progress

_BOUNDS = (0, 5, 10, 20, 30, 50, 80)
_GROWTH_POINTS = 20


class SideStatistics(msgspec.Struct):
    language: str
    words: int
    vocabulary: int
    seen_once: int
    mean_length: float
    median_length: int
    longest: int
    lengths: dict[int, int]
    growth: list[int]  # of the vocabulary


class TestCoverage(msgspec.Struct):
    name: str
    pairs: int
    unknown_words: list[float]  # per cent of each side's running words
    same_source: int
    alike: int


class CorpusStatistics(msgspec.Struct):
    pairs: int
    duplicates: int
    blank: int
    sides: list[SideStatistics]
    growth_at: list[int]
    tests: list[TestCoverage]


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def compute_statistics(corpus: Corpus, tests: dict[str, Corpus]) -> CorpusStatistics:
    tested = {name: list(map(Pair.normalised, test)) for name, test in tests.items()}
    watched = NearDuplicateIndex(pair for pairs in tested.values() for pair in pairs)
    words, lengths = [Counter[str](), Counter[str]()], [Counter[int](), Counter[int]()]
    growth: dict[int, tuple[int, int]] = {}
    distinct, blank, met, sources = set(), 0, NearDuplicateIndex(), set()
    with track_progress("Counting", len(corpus)) as advance:
        for number, pair in enumerate(map(Pair.normalised, corpus), 1):
            distinct.add(hash(pair))
            blank += not all(pair)
            for side, found in enumerate(map(_words, pair)):
                words[side].update(found)
                lengths[side][len(found)] += 1
            if pair in watched:
                met.add([pair])
                sources.add(pair.source)
            if number % (len(corpus) // _GROWTH_POINTS + 1) == 0 or number == len(corpus):
                advance(number - max(growth, default=0))
                growth[number] = len(words[0]), len(words[1])
    sides = [
        _side(language, words[at], lengths[at], [sizes[at] for sizes in growth.values()])
        for at, language in enumerate((corpus.source, corpus.target))
    ]
    covered = [
        TestCoverage(
            name,
            len(pairs),
            [_unknown((pair[at] for pair in pairs), words[at]) for at in (0, 1)],
            sum(pair.source in sources for pair in pairs),
            sum(pair in met for pair in pairs),
        )
        for name, pairs in tested.items()
    ]
    return CorpusStatistics(len(corpus), len(corpus) - len(distinct), blank, sides, list(growth), covered)


def _side(language: str, words: Counter[str], lengths: Counter[int], growth: list[int]) -> SideStatistics:
    ordered = dict(sorted(lengths.items()))
    median = next(
        length
        for length, below in zip(ordered, accumulate(ordered.values()), strict=True)
        if 2 * below >= lengths.total()
    )
    once = sum(count == 1 for count in words.values())
    return SideStatistics(
        language,
        words.total(),
        len(words),
        once,
        words.total() / lengths.total(),
        median,
        max(lengths),
        ordered,
        growth,
    )


def _unknown(texts: Iterable[str], known: Counter[str]) -> float:
    words = [word for text in texts for word in _words(text)]
    return 100 * sum(word not in known for word in words) / max(len(words), 1)


def build_tables(figures: CorpusStatistics) -> list[ReportTable]:
    languages = [side.language for side in figures.sides]
    named = {
        "words": "Words",
        "vocabulary": "Different words",
        "seen_once": "Words seen once",
        "mean_length": "Mean length",
        "median_length": "Median length",
        "longest": "Longest",
    }
    rows: list[list[ReportCell]] = [
        [title, *(NumberCell(getattr(side, name), int(name == "mean_length")) for side in figures.sides)]
        for name, title in named.items()
    ]
    title = (
        f"Pairs: {figures.pairs:,}; repeated: {figures.duplicates:,}; with a blank side: {figures.blank:,}"
    )
    tests: list[list[ReportCell]] = [
        [
            one.name,
            NumberCell(one.pairs, 0),
            *(NumberCell(share, 1) for share in one.unknown_words),
            NumberCell(one.same_source, 0),
            NumberCell(one.alike, 0),
        ]
        for one in figures.tests
    ]
    head = [
        "Test set",
        "Pairs",
        *(f"Unknown {language} words, %" for language in languages),
        "Same source",
        "Same or alike",
    ]
    return [
        ReportTable(title, ["", *languages], rows),
        *[ReportTable("Against the corpus", head, tests)] * bool(tests),
    ]


def render_report(name: str, figures: CorpusStatistics) -> str:
    ranges = list(pairwise([*_BOUNDS, float("inf")]))
    names = [f"{low + 1}–{high}" for low, high in ranges[:-1]] + [f"{_BOUNDS[-1] + 1}+"]
    shares = [
        Series(
            side.language,
            [
                100
                * sum(count for length, count in side.lengths.items() if low < length <= high)
                / figures.pairs
                for low, high in ranges
            ],
        )
        for side in figures.sides
    ]
    growth = [Series(side.language, side.growth) for side in figures.sides]
    return render_page(
        "corpus.html",
        name=name,
        tables=build_tables(figures),
        lengths=category_chart("Lengths, per cent of sentences", names, shares, "Words"),
        growth=line_chart("Different words", figures.growth_at, growth, "Pairs read"),
    )
