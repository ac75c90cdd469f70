"""The pieces and the alignment from which OPUS-CAT's plug-ins put a segment's tags back.

A plug-in counts the source pieces before a tag, looks that number up in the alignment, and puts the tag
before the target piece that it finds there.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from dragoman.hypothesis import Hypothesis
from dragoman.text.script import token_spans

# The plug-in for Trados writes one of these for each tag, with a space of its own on either side.
_MARKER = re.compile(r" (TAGPAIRSTART|TAGPAIREND|PLACEHOLDER) ")
_TAG = re.compile(r"(</?trados\d+/?>)")
_SPACE_IN_A_PIECE = "▁"


class AlignedTranslation(NamedTuple):
    """A translation without tags, with both sides cut into pieces."""

    text: str
    source_pieces: list[str]
    target_pieces: list[str]
    alignment: dict[int, int]  # It maps each source piece, and the source's end, to a target piece.

    def describe(self) -> dict[str, object]:
        """Return the fields of the answer, under the names that the plug-ins read."""
        return {
            "translation": self.text,
            "SegmentedSourceSentence": [_spell(piece) for piece in self.source_pieces],
            "SegmentedTranslation": [_spell(piece) for piece in self.target_pieces],
            "SegmentedAlignmentSourceToTarget": {
                source: [target] for source, target in self.alignment.items()
            },
            "AlignmentString": " ".join(f"{source}-{target}" for source, target in self.alignment.items()),
        }


def markers_to_tags(text: str) -> str:
    """Turn Trados's markers into numbered tags, which the translation then carries."""
    open_pairs: list[int] = []
    count = 0

    def tag(marker: re.Match[str]) -> str:
        nonlocal count
        if marker[1] == "TAGPAIREND" and open_pairs:
            return f"</trados{open_pairs.pop()}>"
        count += 1
        if marker[1] == "TAGPAIRSTART":
            open_pairs.append(count)
            return f"<trados{count}>"
        return f"<trados{count}/>"

    return _MARKER.sub(tag, text)


def align(source: str, hypothesis: Hypothesis) -> AlignedTranslation:
    """Align a translation with its source, which `markers_to_tags` has prepared."""
    if _TAG.search(source):
        return _align_tags(source, hypothesis.text)
    return _align_words(source, hypothesis)


def _align_tags(source: str, translation: str) -> AlignedTranslation:
    """Cut both sides at their tags, so that the plug-in puts each tag where the translation has it."""
    source_pieces, source_places = _split_at_tags(source)
    target_pieces, target_places = _split_at_tags(translation)
    alignment: dict[int, int] = {}
    for tag, place in source_places.items():
        # Tags that touch in the source share one entry, so they all follow the first of them.
        alignment.setdefault(place, target_places.get(tag, len(target_pieces)))
    text = ""
    for piece in target_pieces:
        # A tag that stood for a word leaves a space too many behind.
        if piece.startswith((" ", ".", ",")):
            text = text.removesuffix(" ")
        text += piece
    return AlignedTranslation(text, source_pieces, target_pieces, alignment)


def _split_at_tags(text: str) -> tuple[list[str], dict[str, int]]:
    """Return the runs of text between the tags, and how many runs come before each tag."""
    pieces: list[str] = []
    places = {}
    for part in _TAG.split(text):
        if _TAG.fullmatch(part):
            places[part] = len(pieces)
        elif part:
            pieces.append(part)
    return pieces, places


def _align_words(source: str, hypothesis: Hypothesis) -> AlignedTranslation:
    """Cut both sides into words. The plug-in for memoQ needs this, since it does not send its tags."""
    source_pieces, source_piece_at = _split_into_words(source)
    target_pieces, target_piece_at = _split_into_words(hypothesis.text)
    first_targets: dict[int, int] = {}
    for (start, end), (target_start, _) in sorted(hypothesis.links, key=lambda link: link.target):
        for piece in source_piece_at[start:end]:
            first_targets.setdefault(piece, target_piece_at[target_start])
    # The plug-in drops a tag that it puts outside the translation, so every piece needs an entry.
    # A word without a link goes with the next word.
    place = len(target_pieces)
    alignment = {len(source_pieces): place}
    for piece in reversed(range(len(source_pieces))):
        place = first_targets.get(piece, place)
        alignment[piece] = place
    if not first_targets:
        alignment = {piece: piece * place // max(1, len(source_pieces)) for piece in alignment}
    # The plug-in spends a piece on the empty text before a leading tag, so a blank piece comes first.
    shifted = {0: 0, 1: 0} | {piece + 1: alignment[piece] for piece in range(1, len(alignment))}
    return AlignedTranslation(hypothesis.text, [" ", *source_pieces], target_pieces, shifted)


def _split_into_words(text: str) -> tuple[list[str], list[int]]:
    """Return a text's tokens, each with the space before it, and the token at each offset of the text."""
    cuts = [0, *(end for _, end in token_spans(text)[:-1]), len(text)]
    pieces = [text[start:end] for start, end in pairwise(cuts) if start < end]
    piece_at = [index for index, piece in enumerate(pieces) for _ in piece]
    return pieces, [*piece_at, len(pieces)]


def _spell(piece: str) -> str:
    return piece.replace(" ", _SPACE_IN_A_PIECE)
