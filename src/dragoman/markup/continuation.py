"""The markup of a translation whose start a person has typed, and whose rest comes from an engine."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dragoman.markup.grammar import Placeholder, find_placeholders, find_tag_pairs
from dragoman.markup.masking import MASK_TOKEN, MaskedRun, mask_codes, match_variables
from dragoman.markup.roles import InlineRole, find_inline_codes
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.text.script import LETTER_WORD

_MIN_TYPED_LETTERS = 3  # Fewer could start any word.


def finish_placeholder(prefix: str, draft: str) -> str:
    """Return a prefix with its last placeholder whole, if it breaks off inside one that it has not had."""
    wanted = find_placeholders(draft)
    known = {placeholder.text for placeholder in wanted}
    typed = [placeholder for placeholder in find_placeholders(prefix, known) if placeholder.text in known]
    used = Counter(placeholder.text for placeholder in typed)
    tail = prefix[typed[-1].end :] if typed else prefix
    longest = 0
    missing = ""
    for text in (placeholder.text for placeholder in wanted):
        used[text] -= 1
        shortest = max(longest + 1, _MIN_TYPED_LETTERS if text[0].isalnum() else 1)
        for length in range(min(len(text) - 1, len(tail)), shortest - 1, -1):
            if used[text] < 0 and tail.endswith(text[:length]):
                longest = length
                missing = text[length:]
                break
    return prefix + missing


def mask_prefix(prefix: str, run: MaskedRun) -> tuple[str, bool]:
    """Return a prefix with its source's mask tokens and no tags, and whether its last word may go on."""
    prefix = clean_control_characters(prefix)
    # A tag whose partner is still to come looks like something else, so the source decides its role.
    roles = {code.text: code.role for code in find_inline_codes(run.raw)}
    codes = [
        code._replace(role=roles.get(code.text, InlineRole.MARK))
        for code in find_inline_codes(prefix, roles)
        if code.text in roles or not code.text[0].isalnum()
    ]
    masked = mask_codes(prefix, codes)
    numbers = match_variables(run.variables, masked.variables)

    def renumber(index: int) -> str:
        return f"{{{numbers[index]}}}" if index < len(numbers) and numbers[index] is not None else ""

    text = normalise(MASK_TOKEN.sub(lambda token: renumber(int(token[1])), masked.text))
    ends_in_code = bool(codes) and codes[-1].end == len(prefix)
    return text, bool(LETTER_WORD.fullmatch(prefix[-1:])) and not ends_in_code


def join_continuation(source: str, typed: str, replaced: str, rest: str) -> str:
    """Return what must follow the typed text, so that the whole has each of the source's placeholders once.

    `replaced` and `rest` are a translation with all of them, cut where the typed text takes over.
    """
    placeholders = find_placeholders(source)
    if not placeholders:
        return rest
    markup = _Markup(placeholders)
    for placeholder in find_placeholders(typed, markup.unused):
        markup.use(placeholder.text)
    found = find_placeholders(replaced + rest, markup.unused)
    in_rest = [placeholder for placeholder in found if placeholder.start >= len(replaced)]
    # What the typed text has passed over comes as soon as its last word has ended.
    passed = Counter(markup.unused) - Counter(placeholder.text for placeholder in in_rest)
    word_end = LETTER_WORD.match(rest) if LETTER_WORD.fullmatch(typed[-1:]) else None
    position = word_end.end() if word_end else 0
    parts = [rest[:position]]
    for placeholder in found[: len(found) - len(in_rest)]:
        if passed[placeholder.text]:
            passed[placeholder.text] -= 1
            needs_space = (
                placeholder.kind not in ("tag", "open", "close")
                and not (typed + "".join(parts))[-1:].isspace()
            )
            parts += [" " if needs_space else "", *markup.write(placeholder.text)]
    for placeholder in in_rest:
        start = placeholder.start - len(replaced)
        if start >= position and placeholder.text in markup.unused:
            parts += [rest[position:start], *markup.write(placeholder.text)]
            position = placeholder.end - len(replaced)
    return "".join([*parts, rest[position:], *markup.finish()])


class _Markup:
    """Counts the placeholders that a translation still lacks, and keeps its tags well nested."""

    def __init__(self, placeholders: Sequence[Placeholder]) -> None:
        self.unused = Counter(placeholder.text for placeholder in placeholders)
        self._in_order = [placeholder.text for placeholder in placeholders]
        pairs = find_tag_pairs(placeholders)
        self._closing = {placeholders[start].text: placeholders[end].text for start, end in pairs.items()}
        self._awaited: list[str] = []  # the closing tags of the open pairs, with the innermost last

    def use(self, text: str) -> None:
        if self.unused.get(text):
            self.unused[text] -= 1
            if text in self._awaited:
                del self._awaited[-1 - self._awaited[::-1].index(text)]
            elif text in self._closing:
                self._awaited.append(self._closing[text])

    def write(self, text: str) -> Iterator[str]:
        """Yield a placeholder, after any closing tags that must come first, unless it has no place here."""
        if text in self._awaited:
            while self._awaited[-1] != text:
                yield self._take(self._awaited[-1])
            yield self._take(text)
        elif self.unused[text] and (text in self._closing or text not in self._closing.values()):
            yield self._take(text)

    def finish(self) -> Iterator[str]:
        """Yield all that is still missing."""
        while self._awaited:
            yield self._take(self._awaited[-1])
        for text in self._in_order:
            yield from self.write(text)
        while self._awaited:
            yield self._take(self._awaited[-1])

    def _take(self, text: str) -> str:
        if self.unused[text]:
            self.use(text)
            return text
        self._awaited.remove(text)  # The typed text had this closing tag too early.
        return ""
