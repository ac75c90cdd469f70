"""Cutting a segment into the sentences that the editor shows, and joining them again."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from dragoman.markup.grammar import find_placeholders, find_tag_pairs
from dragoman.markup.transfer import repair_markup
from dragoman.markup.validation import find_placeholder_error
from dragoman.project.corrections import (
    Languages,
    SegmentSentences,
    align_edited_sentences,
    join_translations,
    split_segment,
)
from dragoman.project.segment import FROM_EDITOR, Author, Segment, SegmentState, Sentence
from dragoman.text.editing import Span
from dragoman.text.script import has_inner_sentence_mark

NO_TRANSLATION = "has no translation"


def split_into_sentences(segment: Segment, languages: Languages, is_catalogue: bool) -> list[Sentence]:
    """Return a segment's sentences with their translations. Those that cannot be paired stay together."""
    if segment.sentences:
        return list(segment.sentences)
    source_language, target_language = languages
    spans = sentence_spans_with_tags(segment.source, source_language)
    if not segment.target or segment.failed:
        return [Sentence(start=start, end=end) for start, end in spans]
    whole = _as_one_sentence(segment, is_catalogue)
    if len(spans) == 1:
        return [whole]
    sentences = _pair_sentences(segment, whole, spans, target_language)
    if _join(segment.source, sentences) == segment.target:
        return sentences
    if segment.author is Author.MACHINE and not segment.pinned:
        return [Sentence(start=start, end=end) for start, end in spans]
    return [whole]


def sentence_spans_with_tags(text: str, language: str | None) -> list[Span]:
    """Find the sentences of a text. Those that a pair of tags ties together count as one."""
    if not has_inner_sentence_mark(text):
        return [(0, len(text))]
    cleaned, spans = split_segment(text, language)
    if len(spans) < 2 or cleaned != text:
        return [(0, len(text))]
    placeholders = find_placeholders(text)
    ties = []
    for opening, closing in find_tag_pairs(placeholders).items():
        start, end = placeholders[opening].start, placeholders[closing].end
        if any(first <= start < last or first < end <= last for first, last in spans):
            ties.append((start, end))
    joined: list[Span] = []
    for start, end in sorted(spans + ties):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined if len(joined) > 1 else [(0, len(text))]


def as_sentence(draft: Segment, place: Sentence) -> Sentence:
    """Return a machine's translation of one sentence, for the span that `place` has."""
    sentence = _as_one_sentence(draft, is_catalogue=False)
    basis = "" if draft.failed else draft.basis
    return replace(sentence, start=place.start, end=place.end, basis=basis, failed=draft.failed)


def _as_one_sentence(segment: Segment, is_catalogue: bool) -> Sentence:
    status = segment.status
    if segment.author is not Author.MACHINE and status is not SegmentState.APPROVED:
        # A document has no mark for approval, so correcting it is all that a person can do there.
        is_final = status is SegmentState.EDITED and (segment.finished or not is_catalogue)
        status = SegmentState.APPROVED if is_final else SegmentState.EDITED
    return Sentence(
        start=0,
        end=len(segment.source),
        target=segment.target,
        status=status,
        author=segment.author,
        origin=segment.origin,
        doubts=segment.doubts,
        confidence=segment.confidence,
        changed_at=segment.changed_at,
        pinned=segment.pinned,
    )


def _pair_sentences(
    segment: Segment, whole: Sentence, spans: list[Span], language: str | None
) -> list[Sentence]:
    """Give each group of sentences its translation, or return nothing if their markup does not agree."""
    source = SegmentSentences(segment.source, spans)
    target = SegmentSentences(segment.target, sentence_spans_with_tags(segment.target, language))
    draft = segment.target if segment.author is Author.MACHINE else segment.draft
    drafts = SegmentSentences(draft, sentence_spans_with_tags(draft, language)).texts
    sentences = []
    for (first, stop), target_group in align_edited_sentences(source.texts, target.texts, drafts):
        text = target.between(*target_group)
        if find_placeholder_error(source.between(first, stop), text):
            return []
        sentence = replace(whole, start=spans[first][0], end=spans[stop - 1][1], target=text)
        if segment.status is SegmentState.EDITED and text in drafts:
            sentence = replace(sentence, status=SegmentState.EDITED)  # The person may not have read it.
        sentences.append(sentence)
    return sentences


def _join(source: str, sentences: Sequence[Sentence]) -> str:
    if not sentences:
        return ""
    gaps = [source[before.end : after.start] for before, after in pairwise(sentences)]
    frame = [source[: sentences[0].start], *gaps, source[sentences[-1].end :]]
    return join_translations(frame, [sentence.target for sentence in sentences])


def join_sentences(segment: Segment, sentences: Sequence[Sentence]) -> Segment:
    """Return a segment whose translation is that of these sentences, in a form that is safe to write."""
    safe = [_safe_to_write(segment.source, sentence) for sentence in sentences]
    target = _join(segment.source, safe)
    doubts = tuple(dict.fromkeys(doubt for sentence in safe for doubt in sentence.doubts))
    if all(sentence.author is not Author.PERSON for sentence in sentences):
        joined = _as_draft(segment, safe, target, doubts)
    else:
        is_confirmed = all(sentence.is_confirmed for sentence in sentences)
        joined = replace(
            segment.without_translation(),
            target=target,
            status=SegmentState.APPROVED if is_confirmed else SegmentState.EDITED,
            author=Author.PERSON,
            origin=FROM_EDITOR,
            doubts=doubts,
            notices=() if is_confirmed else segment.notices,
            match=None if is_confirmed else segment.match,
            draft=_unread_text(segment, safe),
            history=segment.history,
            changed_at=max(sentence.changed_at for sentence in sentences),
            finished=is_confirmed,
        )
    if target == segment.target:
        joined = replace(joined, layout=segment.layout, has_own_formatting=segment.has_own_formatting)
    return replace(joined, sentences=tuple(sentences))


def _unread_text(segment: Segment, sentences: Sequence[Sentence]) -> str:
    """Return a segment's `draft`, by which a later edit in the file knows the unconfirmed sentences."""
    if all(sentence.is_confirmed for sentence in sentences):
        return segment.target if segment.author is Author.MACHINE else segment.draft
    return _join(
        segment.source,
        [
            replace(sentence, target=segment.source[sentence.start : sentence.end])
            if sentence.is_confirmed
            else sentence
            for sentence in sentences
        ],
    )


def _safe_to_write(source: str, sentence: Sentence) -> Sentence:
    """Repair what a person has left half typed. Where there is no text, the source stands in for it."""
    text = source[sentence.start : sentence.end]
    if sentence.is_confirmed:
        return sentence
    if not sentence.target.strip():
        return replace(sentence, target=text, doubts=sentence.doubts or (NO_TRANSLATION,), failed=True)
    if sentence.author is not Author.PERSON:
        return sentence
    repaired = repair_markup(text, sentence.target.strip())
    return replace(sentence, target=repaired.text, doubts=(*sentence.doubts, *repaired.doubts))


def _as_draft(
    segment: Segment, sentences: Sequence[Sentence], target: str, doubts: tuple[str, ...]
) -> Segment:
    from_memory = all(sentence.status is SegmentState.FROM_MEMORY for sentence in sentences)
    confidences = [sentence.confidence for sentence in sentences if sentence.confidence is not None]
    return replace(
        segment.without_translation(),
        target=target,
        status=SegmentState.FROM_MEMORY if from_memory else SegmentState.DRAFT,
        author=Author.MACHINE,
        origin=sentences[0].origin,
        doubts=doubts,
        failed=any(sentence.failed for sentence in sentences),
        pinned=any(sentence.pinned for sentence in sentences),
        confidence=min(confidences, default=None),
        finished=from_memory and segment.count is None and not doubts and not segment.notices,
    )
