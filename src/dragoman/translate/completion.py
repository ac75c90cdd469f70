"""Completing a translation whose start a person has typed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.engines.base import Capabilities, DecodeOptions
from dragoman.hypothesis import Flag, Hypothesis, without_spans
from dragoman.markup.continuation import finish_placeholder, join_continuation, mask_prefix
from dragoman.markup.grammar import strip_tags
from dragoman.markup.hypotheses import concatenate
from dragoman.markup.icu import has_choice
from dragoman.markup.link_guessing import guess_links
from dragoman.markup.masking import MaskedRun, mask_as_one_run
from dragoman.markup.repair import unmask_run
from dragoman.text.languages import base_language
from dragoman.text.script import ends_sentence, is_pause, sentence_spans, space_between, split_words
from dragoman.text.segmentation import Chunk, split_into_chunks
from dragoman.translate.stage import StageInput, Translate
from dragoman.translate.streaming.retranslation import unwritten_chunks

_MIN_LETTERS_OF_NAME = 2
_MAX_LENGTH_RATIO = 3  # A prefix this much longer than an engine's longest input is not given to it.
# This marks the engine's own words, so that they can be found again once the markup is back.
_NEW_WORDS = "the words after the prefix"


class _Place(NamedTuple):
    """Where a prefix ends."""

    chunk: int  # the source's sentence that it is translating
    start: int  # where its translation of that sentence starts


class Completer:
    """Completes prefixes through the stages of a translator."""

    def __init__(
        self,
        capabilities: Capabilities,
        languages: tuple[str | None, str | None],
        translate_run: Translate,
        translate_sentence: Translate,
    ) -> None:
        """Both functions take masked text, and the second also a prefix."""
        self._capabilities = capabilities
        self._source, self._target = (base_language(language or "und") for language in languages)
        self._translate_run = translate_run
        self._translate_sentence = translate_sentence

    def complete(self, source: str, prefix: str, draft: Hypothesis) -> Hypothesis:
        """Return a translation that starts with exactly `prefix`, given the one that has no prefix."""
        typed = _finish_copied_word(finish_placeholder(prefix, draft.text), source, draft.text)
        if draft.text.startswith(prefix) or draft.text.startswith(typed):
            return draft
        run = mask_as_one_run(source)
        masked, is_open = mask_prefix(typed, run)
        continued = None
        if not masked:
            continued = draft, 0
        elif self._capabilities.prefix and run.text and not has_choice(source):
            continued = self._continue(run, masked, is_open, len(strip_tags(draft.text)))
        if continued is None:
            unwritten = " ".join(unwritten_chunks(typed, draft.text))
            continued = replace(draft, text=_finish_word(typed, unwritten, is_open)), 0
        whole, start = continued
        rest = join_continuation(source, typed, whole.text[:start], whole.text[start:])
        if strip_tags(typed)[-1:].isspace():
            rest = _after_space(rest)
        return Hypothesis(typed + rest, whole.score, without_spans(whole.flags), failed=whole.failed)

    def _continue(
        self, run: MaskedRun, prefix: str, is_open: bool, draft_length: int
    ) -> tuple[Hypothesis, int] | None:
        """Return a whole translation with the source's markup, and where the words after the prefix start."""
        limits = self._capabilities.limits
        chunks = split_into_chunks(run.text, self._source, limits.words, limits.characters)
        place = self._locate(chunks, prefix, draft_length / len(run.text))
        if len(prefix) - place.start > _MAX_LENGTH_RATIO * limits.characters:
            return None
        options = DecodeOptions(details=bool(run.tags or run.variables))
        starts = [0]
        done = run.text[: chunks[place.chunk].start] if place.chunk < len(chunks) else run.text
        parts = [Hypothesis(prefix[: place.start], 0.0, guess_links(done, prefix[: place.start]))]
        later = place.chunk
        if place.start < len(prefix):
            chunk = chunks[place.chunk]
            sentence = StageInput(chunk.text, prefix=prefix[place.start :], is_prefix_open=is_open)
            [[best, *_]] = self._translate_sentence([sentence], options)
            parts.append(best)
            starts.append(chunk.start)
            later += 1
        frame = [""] * (len(parts) + 1)
        if later < len(chunks):
            text = run.text[chunks[later].start :]
            [[best, *_]] = self._translate_run(
                [StageInput(text, run=MaskedRun(text, text, run.variables))], options
            )
            frame.insert(-1, space_between(parts[-1].text, best.text))
            parts.append(best)
            starts.append(chunks[later].start)
        joined = concatenate(frame, starts, parts)
        marker = Flag("markup", _NEW_WORDS, target=((len(prefix), len(joined.text)),))
        whole = unmask_run(run, joined.with_flags([marker]))
        markers = [flag for flag in whole.flags if flag.message == _NEW_WORDS]
        if not markers or not joined.text.startswith(prefix):
            return None
        others = [annotation for annotation in whole.annotations if annotation not in markers]
        [(start, _)] = markers[0].target
        return whole.edited(whole.text, others), start

    def _locate(self, chunks: Sequence[Chunk], prefix: str, length_ratio: float) -> _Place:
        """Find the sentence that a prefix has come to. A translator may have split or joined earlier ones."""
        starts = [start for start, _ in sentence_spans(prefix, self._target)]
        if ends_sentence(prefix):
            starts.append(len(prefix))
        chunk_starts = [*(chunk.start for chunk in chunks), chunks[-1].start + len(chunks[-1].text)]

        def misfit(place: _Place) -> float:
            if place.chunk == len(chunks) and place.start < len(prefix):
                return float("inf")
            expected = length_ratio * chunk_starts[place.chunk]
            difference = abs(place.start - expected) / (place.start + expected + 1)
            return difference + 0.1 * abs(place.chunk - starts.index(place.start))

        # The prefix's last sentence start that fits one of the source's is taken. The first always fits.
        for start in reversed(starts):
            place = min((_Place(chunk, start) for chunk in range(len(chunk_starts))), key=misfit)
            if misfit(place) < 0.25:
                return place
        return _Place(0, 0)


def _finish_copied_word(prefix: str, source: str, draft: str) -> str:
    """Finish a name that the draft copies from the source, since an engine may not be able to spell it."""
    words = split_words(prefix)
    if (
        not words
        or len(words[-1]) < _MIN_LETTERS_OF_NAME
        or not prefix.endswith(words[-1])
        or words[-1].islower()
    ):
        return prefix
    in_draft = split_words(draft)
    starting_alike = [word for word in in_draft if word.startswith(words[-1]) and word not in words[:-1]]
    if len(set(starting_alike)) == 1 and starting_alike[0] in split_words(source):
        return prefix + starting_alike[0].removeprefix(words[-1])
    return prefix


def _finish_word(typed: str, unwritten: str, is_open: bool) -> str:
    """Return the draft's words that a prefix lacks, of which the first may finish its last word."""
    last = split_words(typed)[-1] if is_open else ""
    if last and unwritten.startswith(last):
        return unwritten.removeprefix(last)
    return space_between(typed, unwritten) + unwritten


def _after_space(rest: str) -> str:
    """Drop the space, and any comma, with which the engine would have gone on from the last word."""
    if len(rest) > 2 and is_pause(rest[0]) and rest[1] == " " and not ends_sentence(rest[0]):
        rest = rest[1:]
    return rest.lstrip(" ")
