"""Finding edits that seem to translate another source than that of their place."""

from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz import fuzz

from dragoman.markup.wrapping import visible
from dragoman.project.segment import Segment, State
from dragoman.project.sentences import split

_OUTDATED = "your edit is kept, but it reads like the translation of an earlier version of the source"
_MOVED = "your edit is kept, but a sentence seems to have moved between this segment and a neighbour"

_ALIKE, _MARGIN = 60, 10  # per cent, for a whole text
_CONTAINED, _ABSENT = 90, 75  # per cent, for a sentence in a text
_SHORTEST_SENTENCE = 10  # characters; shorter ones recur by chance
_REACH = 2  # edited segments on each side


def flag_misplaced(
    before: Sequence[Segment], after: Sequence[Segment], language: str | None
) -> list[Segment]:
    """Flag them, and let them correct no repetition. The two lists have the same segments."""
    edited = [at for at, old in enumerate(before) if old.target and old.target != after[at].target]
    notices = {at: _OUTDATED for at in edited if _is_outdated(before[at], after[at])}
    for index, taker in enumerate(edited):
        for sentence in _new_sentences(before[taker], after[taker], language):
            for giver in edited[max(0, index - _REACH) : index + _REACH + 1]:
                had_it = _share(sentence, before[giver]) >= _CONTAINED
                if had_it and _share(sentence, after[giver]) < _ABSENT:
                    notices[taker] = notices[giver] = _MOVED
    return [
        replace(segment, status=State.DRAFT, notices=(notices[at],)) if at in notices else segment
        for at, segment in enumerate(after)
    ]


def _is_outdated(old: Segment, new: Segment) -> bool:
    """A proofreader may return a copy that was made before the source changed."""
    if new.target in old.former:
        return True
    likeness = max((fuzz.ratio(new.target, former) for former in old.former), default=0)
    return likeness >= _ALIKE and likeness >= fuzz.ratio(new.target, old.target) + _MARGIN


def _new_sentences(old: Segment, new: Segment, language: str | None) -> list[str]:
    sentences = map(visible, split(new.target, language).texts)
    return [text for text in sentences if len(text) >= _SHORTEST_SENTENCE and _share(text, old) < _ABSENT]


def _share(sentence: str, segment: Segment) -> float:
    """Tell how much of a sentence a segment's translation has, in per cent."""
    text = visible(segment.target)
    if sentence in text:
        return 100
    compare = fuzz.partial_ratio if len(text) > len(sentence) else fuzz.ratio
    return compare(sentence, text, score_cutoff=_ABSENT)
