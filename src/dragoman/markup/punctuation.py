"""Giving a translation its source's quotation marks, brackets and final marks, in the target's form.

An engine translates marks as it does words, one at a time, and so knows nothing of pairs and runs.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import regex

from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.hypotheses import apply_edits
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.editing import TextEdit
from dragoman.text.languages import base_language
from dragoman.text.quotes import EnclosingMark, QuoteStyle, find_enclosing_marks
from dragoman.text.script import CLOSERS, has_unspaced_script, takes_no_space

UNPAIRED = "its quotation marks or brackets are not paired"

_FULL_WIDTH_LANGUAGES = frozenset(["ja", "yue", "zh"])
_NARROW = str.maketrans("。｡、､，！？：；（）［］【】〔〕", "..,,,!?:;()[][]()")
_FULL_WIDTH = regex.compile(r" ?(?P<marks>[。｡、､，！？：；（）［］【】〔〕]+)|[０-９Ａ-Ｚａ-ｚ％．]")
_WIDE = str.maketrans("!?", "！？")
_QUESTION_MARKS = {"ar": "؟", "el": ";", "fa": "؟", "ps": "؟", "ur": "؟"}
_RUN = regex.compile(r"[.!?…。！？؟‼⁇⁈⁉](?: ?[.!?…。！？؟‼⁇⁈⁉])*+")
_GREEK_RUN = regex.compile(r"[.!?…;\u037e](?: ?[.!?…;\u037e])*+")
_NOTHING_MORE = regex.compile(rf"[ {CLOSERS}]*")
_MORE_THAN_A_FULL_STOP = regex.compile(r"[!?…！？؟‼⁇⁈⁉]|\.\.")
_NEED_A_SPACE = frozenset(",;:.!?}")  # before an opening mark


class PunctuationFixer:
    def __init__(self, target: str | None, known: Collection[str] = ()) -> None:
        """`known` holds the marks that the engine's training text had."""
        self._language = base_language(target or "und")
        self._is_full_width = self._language in _FULL_WIDTH_LANGUAGES
        self._quotes = QuoteStyle(self._language, known)
        self._run = _GREEK_RUN if self._language == "el" else _RUN

    def fix(self, source: str, hypothesis: Hypothesis, has_terms: bool = False) -> Hypothesis:
        """Return a translation with its marks mended, and flagged if they cannot be paired."""
        if hypothesis.failed:
            return hypothesis
        if not source.isascii() and not self._is_full_width:
            hypothesis = apply_edits(hypothesis, list(_narrowed(hypothesis.text)))
        if _MORE_THAN_A_FULL_STOP.search(source):
            hypothesis = apply_edits(hypothesis, self._runs(source, hypothesis.text))
        if typed := find_enclosing_marks(source):
            hypothesis = self._with_marks(source, typed, hypothesis)
        if "{" in source and has_unspaced_script(source):
            hypothesis = apply_edits(
                hypothesis, list(_spaces_at_stand_ins(source, hypothesis.text, has_terms))
            )
        return hypothesis

    def _runs(self, source: str, translation: str) -> list[TextEdit]:
        """Put each run of marks that was lost, such as `?!`, in the place of what the engine made of it."""
        typed, written = list(_RUN.finditer(source)), list(self._run.finditer(translation))
        spare = Counter(_plain(run[0]) for run in written)
        spare.subtract(_plain(run[0]) for run in typed)
        pairs = []
        if typed and written and _is_final(typed[-1]) and _is_final(written[-1]):
            pairs.append((typed.pop(), written.pop()))
        elif typed and typed[-1].end() == len(source) and _has_case(translation[-1:]):
            run = _plain(typed.pop()[0])
            if run != "." and spare[run] < 0:
                return [TextEdit(len(translation), len(translation), self._in_own_form(run))]
        long_typed, long_written = ([run for run in runs if len(run[0]) > 1] for runs in (typed, written))
        if len(long_typed) == len(long_written):
            pairs = [*zip(long_typed, long_written, strict=True), *pairs]
        changes = []
        for typed_run, written_run in pairs:
            wanted, given = _plain(typed_run[0]), _plain(written_run[0])
            if wanted == given and " " in written_run[0] and " " not in typed_run[0]:
                changes.append(
                    TextEdit(*written_run.span(), written_run[0].replace(" ", "").replace("……", "…"))
                )
            elif spare[wanted] < 0 and _must_stay(wanted, written_run[0]):
                changes.append(TextEdit(*written_run.span(), self._in_own_form(wanted)))
        return changes

    def _in_own_form(self, run: str) -> str:
        if self._is_full_width:
            return run.replace("...", "…").translate(_WIDE)
        return run.replace("?", _QUESTION_MARKS.get(self._language, "?"))

    def _with_marks(self, source: str, typed: Sequence[EnclosingMark], hypothesis: Hypothesis) -> Hypothesis:
        text = hypothesis.text
        written = find_enclosing_marks(text)
        signs: dict[int, TextEdit] = {}
        is_unpaired = False
        for are_quotes in (True, False):
            own_typed = [mark for mark in typed if mark.is_quote == are_quotes]
            own_written = [mark for mark in written if mark.is_quote == are_quotes]
            if len(own_typed) != len(own_written):
                is_unpaired |= _lone(own_written) > _lone(own_typed)
                continue
            for mark, original in self._signs(own_typed, own_written):
                signs[mark.position] = self._spaced(text, mark, source, original)
        changes = _without_overlaps([change for _, change in sorted(signs.items())])
        hypothesis = apply_edits(hypothesis, [change for change in changes if _alters(text, change)])
        return hypothesis.with_flags([Flag("punctuation", UNPAIRED)]) if is_unpaired else hypothesis

    def _signs(
        self, typed: list[EnclosingMark], written: list[EnclosingMark]
    ) -> Iterator[tuple[EnclosingMark, EnclosingMark]]:
        """Each mark of the translation as it should be, with the source's mark that it stands for."""
        twin = {ours.position: theirs.position for ours, theirs in zip(typed, written, strict=True)}
        typed_signs = {twin[mark.position]: mark.sign for mark in typed}
        if _lone(typed) or _lone(written):  # Then only the source can tell which of them open.
            written = [
                EnclosingMark(
                    theirs.position,
                    theirs.sign if theirs.is_quote else self._bracket(ours.sign),
                    ours.opens,
                    None if ours.partner is None else twin[ours.partner],
                )
                for ours, theirs in zip(typed, written, strict=True)
            ]
        signs = {mark.position: mark.sign for mark in written}
        depth = 0
        for mark, original in zip(written, typed, strict=True):
            if mark.is_quote and mark.partner is None:
                signs[mark.position] = self._quotes.lone_mark(original.sign, mark.opens)
            elif mark.is_quote and mark.partner is not None and mark.opens:
                places = mark.position, mark.partner
                written_pair = "".join(signs[place] for place in places)
                typed_pair = "".join(typed_signs[place] for place in places)
                pair = self._quotes.pair(written_pair, typed_pair, is_inner=depth > 0)
                signs.update(zip(places, pair, strict=True))
            depth = depth + 1 if mark.opens else max(0, depth - 1)
            yield mark._replace(sign=signs[mark.position]), original

    def _bracket(self, sign: str) -> str:
        return sign if self._is_full_width else sign.translate(_NARROW)

    def _spaced(self, text: str, mark: EnclosingMark, source: str, original: EnclosingMark) -> TextEdit:
        """A mark touches what it encloses, and stands apart from other words if the source's does."""
        step = 1 if mark.opens else -1
        inner, outer = _character(text, mark.position + step), _character(text, mark.position - step)
        typed_step = 1 if original.opens else -1
        typed_inner = _character(source, original.position + typed_step)
        typed_outer = _character(source, original.position - typed_step)
        if self._language == "fr" and mark.sign in "«»":
            has_inner_space = inner == " " or (bool(inner) and text[mark.position] != mark.sign)
        else:
            has_inner_space = inner == " " and typed_inner == " " and original.sign not in "«»"
        was_joined = typed_outer == outer or (
            _is_spaced_word(typed_outer) and not takes_no_space(original.sign)
        )
        meets_word = (
            _has_case(outer) or outer.isdecimal() or outer in (_NEED_A_SPACE if mark.opens else ["{"])
        )
        gains_outer_space = meets_word and not was_joined and not self._is_full_width
        inside, outside = " " if has_inner_space else "", " " if gains_outer_space else ""
        reach = int(inner == " ")
        if mark.opens:
            return TextEdit(mark.position, mark.position + 1 + reach, outside + mark.sign + inside)
        return TextEdit(mark.position - reach, mark.position + 1, inside + mark.sign + outside)


def keeps_enclosing_marks(source: str, translation: str) -> bool:
    """Tell whether a translation has its source's quotes and brackets, around the same variables."""
    typed = find_enclosing_marks(source)
    if not typed:
        return True
    written = find_enclosing_marks(translation)
    same_kinds = sorted(mark.is_quote for mark in typed) == sorted(mark.is_quote for mark in written)
    return same_kinds and _enclosed(source, typed) <= _enclosed(translation, written)


def _enclosed(text: str, marks: Sequence[EnclosingMark]) -> set[str]:
    """The stand-ins that are alone between two marks."""
    contents = (text[first.position + 1 : second.position].strip() for first, second in pairwise(marks))
    return {content for content in contents if MASK_TOKEN.fullmatch(content)}


def _narrowed(text: str) -> Iterator[TextEdit]:
    """Full-width marks bring their own space, and the marks of other scripts do not."""
    for match in _FULL_WIDTH.finditer(text):
        if not match["marks"]:
            yield TextEdit(*match.span(), unicodedata.normalize("NFKC", match[0]))
            continue
        marks = match["marks"].translate(_NARROW)
        before, after = _character(text, match.start() - 1), _character(text, match.end())
        is_in_number = before.isdecimal() and after.isdecimal() and match[0] in ("，", "：")
        is_followed = (_is_spaced_word(after) or after.isdecimal()) and marks[-1] not in "(["
        start = match.start("marks") if marks[0] in "([" else match.start()
        yield TextEdit(start, match.end(), f"{marks} " if is_followed and not is_in_number else marks)


def _spaces_at_stand_ins(source: str, text: str, has_terms: bool) -> Iterator[TextEdit]:
    """That a stand-in touches its neighbours in a script without spaces says nothing about another script."""
    typed = {match[0]: match for match in MASK_TOKEN.finditer(source)}
    for match in MASK_TOKEN.finditer(text):
        if match[0] not in typed:
            continue
        start, end = typed[match[0]].span()
        before, after = _character(text, match.start() - 1), _character(text, match.end())
        typed_before, typed_after = _character(source, start - 1), _character(source, end)
        if before == "}":
            # Variables that were typed together stay so, but terms are words.
            is_apart = typed_before != "}" or has_terms
            if is_apart and not has_unspaced_script(text):
                yield TextEdit(match.start(), match.start(), " ")
        elif (_has_case(before) or before == ",") and not _is_spaced_word(typed_before.strip("}")):
            yield TextEdit(match.start(), match.start(), " ")
        if _has_case(after) and not _is_spaced_word(typed_after.strip("{")):
            yield TextEdit(match.end(), match.end(), " ")


def _plain(run: str) -> str:
    """One spelling for the same marks of any script. Japanese writes one ellipsis as two."""
    run = run.replace(" ", "").replace("……", "…").translate(_NARROW)
    return unicodedata.normalize("NFKC", run).replace("؟", "?").replace(";", "?")


def _must_stay(wanted: str, written: str) -> bool:
    """A full stop may become another mark, and one before another mark is an abbreviation's."""
    if wanted == "." or wanted in (".?", ".!"):
        return False
    return len(wanted) > 1 or set(written) == {"."} or set(_plain(written)) == {wanted}


def _without_overlaps(changes: Sequence[TextEdit]) -> list[TextEdit]:
    """Two marks may both claim the space between them."""
    apart: list[TextEdit] = []
    for start, end, text in changes:
        if apart and start <= apart[-1].end:
            start = apart[-1].end
            text = text.lstrip(" ") if apart[-1].text.endswith(" ") else text
        apart.append(TextEdit(start, end, text))
    return apart


def _alters(text: str, change: TextEdit) -> bool:
    return text[change.start : change.end] != change.text


def _is_final(run: regex.Match[str]) -> bool:
    return bool(_NOTHING_MORE.fullmatch(run.string, run.end()))


def _lone(marks: Sequence[EnclosingMark]) -> int:
    return sum(mark.partner is None for mark in marks)


def _character(text: str, position: int) -> str:
    return text[position : position + 1] if position >= 0 else ""


def _has_case(character: str) -> bool:
    return character.lower() != character.upper()


def _is_spaced_word(character: str) -> bool:
    """Whether it belongs to a stand-in, or to a word of a script that has spaces."""
    return character in ("{", "}") or (character.isalnum() and not takes_no_space(character))
