"""Carrying what a person did in the editor into another version of a segment, sentence by sentence."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dragoman.markup.transfer import transfer_markup
from dragoman.project.corrections import Languages, masked_text, split_segment
from dragoman.project.segment import (
    FROM_EDITOR,
    Author,
    Segment,
    SegmentState,
    Sentence,
    joined_groups,
)
from dragoman.project.sentences import join_sentences, split_into_sentences

_MAX_JOINED = 6  # So many sentences of a source may have been translated as one.


def human_pieces(segment: Segment) -> list[Segment]:
    """Return a segment of its own for each sentence that a person typed or confirmed."""
    pieces = []
    for group in joined_groups(segment.sentences):
        sentence = next((sentence for sentence in group if sentence.target), None)
        if sentence is None or sentence.author is not Author.PERSON:
            continue
        source = segment.source[group[0].start : group[-1].end]
        whole = replace(sentence, start=0, end=len(source))
        piece = segment.for_sentence(source, sentence)
        pieces.append(replace(piece, origin=FROM_EDITOR, is_orphan=False, sentences=(whole,)))
    return pieces


class PiecePool:
    """Sentences that have lost their segment. Each is given to the first segment that has it."""

    def __init__(self, pieces: Iterable[Segment], languages: Languages) -> None:
        self._languages = languages
        self._by_text: defaultdict[tuple[str, int | None], deque[Segment]] = defaultdict(deque)
        self._taken: set[int] = set()
        for piece in pieces:
            self._by_text[masked_text(piece.source), piece.count].append(piece)

    def is_taken(self, piece: Segment) -> bool:
        """Tell whether a piece has found a segment."""
        return id(piece) in self._taken

    def fill(self, segment: Segment) -> Segment:
        """Give a segment the pieces that fit its sentences, but for those that a person has changed since."""
        sentences = split_into_sentences(segment, self._languages, is_catalogue=False)
        filled: list[Sentence] = []
        has_taken = False
        while len(filled) < len(sentences):
            taken = self._take(segment, sentences[len(filled) : len(filled) + _MAX_JOINED])
            has_taken |= bool(taken)
            filled += taken or [sentences[len(filled)]]
        return join_sentences(segment, filled) if has_taken else segment

    def _take(self, segment: Segment, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Translate the longest run of these sentences, from the first on, that there is a piece for."""
        for count in range(len(sentences), 0, -1):
            first, *others = sentences[:count]
            source = segment.source[first.start : sentences[count - 1].end]
            candidates = self._by_text.get((masked_text(source), segment.count))
            if not candidates:
                continue
            piece = candidates.popleft()
            self._taken.add(id(piece))
            if any(sentence.changed_at > piece.changed_at for sentence in sentences[:count]):
                return []
            sentence = replace(piece.sentences[0], start=first.start, end=first.end)
            if source != piece.source:
                carried = transfer_markup(piece.source, piece.target, source)
                status = SegmentState.EDITED if carried.flags else sentence.status
                sentence = replace(sentence, target=carried.text, status=status, doubts=tuple(carried.doubts))
            empty = replace(sentence, target="", status=SegmentState.APPROVED, doubts=())
            return [sentence, *(replace(empty, start=other.start, end=other.end) for other in others)]
        return []


def merge_edits(in_file: Segment, in_editor: Segment, languages: Languages) -> Segment | None:
    """Join the changes to a segment's sentences in the file and in the editor, unless both changed one."""
    sentences = split_into_sentences(in_file, languages, is_catalogue=False)
    spans = [(sentence.start, sentence.end) for sentence in sentences]
    if len(spans) < 2 or spans != [(sentence.start, sentence.end) for sentence in in_editor.sentences]:
        return None
    written = in_file.history[-1] if in_file.history else in_file.draft
    unchanged = set(split_segment(written, languages[1]).texts)
    merged = []
    for from_file, from_editor in zip(sentences, in_editor.sentences, strict=True):
        if from_file.target in unchanged or from_file.target == from_editor.target:
            merged.append(from_editor)
        elif from_editor.author is not Author.PERSON or from_editor.target in unchanged:
            merged.append(from_file)
        else:
            return None
    return join_sentences(in_file, merged)
