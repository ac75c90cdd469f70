"""Making any engine use a glossary. Its own wording stays wherever it has the right term, in any form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from dragoman.engine import Hypothesis, Link, Request, Search, Span
from dragoman.markup.repair import restore, rewritten
from dragoman.markup.segments import STAND_IN, Passage
from dragoman.text.rewriting import Change, Rewriting
from dragoman.translation.terms import ProperName, Terms, Use

Translate = Callable[[Sequence[Request], Search], list[list[Hypothesis]]]

_CANDIDATES = 12
_LONGEST_PARTICLE = 3  # Links to and from articles and the like say little.


class Glossary:
    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        source: str | None,
        target: str | None,
        names: Sequence[ProperName] = (),
    ) -> None:
        self.pairs = list(pairs)
        self._terms = Terms(self.pairs, source, target, names)

    def applied_to(self, text: str) -> list[object]:
        """List all that the glossary asks of a text's translation."""
        return [[use.span, use.entry.source, use.entry.targets] for use in self._terms.uses(text)]

    def translate(
        self, requests: Sequence[Request], search: Search, translate: Translate
    ) -> list[list[Hypothesis]]:
        """A missing term is sought among more candidates, then put in by links, or as a stand-in."""
        texts = [one.text for one in requests]
        uses = {at: used for at, text in enumerate(texts) if (used := self._terms.uses(text))}
        requests = [
            replace(one, terms=[(use.entry.source, use.entry.targets[0]) for use in uses[at]])
            if at in uses
            else one
            for at, one in enumerate(requests)
        ]
        results = translate(requests, search)

        def missing(at: int, found: Hypothesis) -> list[Use]:
            return [] if found.from_memory else self._terms.missing(uses[at], found.text)

        waiting = [at for at in uses if missing(at, results[at][0])]
        wider = replace(search, n_best=max(search.n_best, _CANDIDATES), details=True)
        for at, found in zip(waiting, translate([requests[at] for at in waiting], wider), strict=True):
            results[at] = sorted(found, key=lambda one: len(missing(at, one)))
            results[at][0] = _through_links(results[at][0], missing(at, results[at][0]), texts[at])
        for is_last in (False, True):  # A new wording can lose a term that the last one had.
            waiting = [at for at in waiting if missing(at, results[at][0])]
            forced = [uses[at] if is_last else missing(at, results[at][0]) for at in waiting]
            passages = [_with_stand_ins(texts[at], some) for at, some in zip(waiting, forced, strict=True)]
            masked = [replace(requests[at], text=one.text) for at, one in zip(waiting, passages, strict=True)]
            answers = translate(masked, replace(search, details=True))
            for at, some, passage, found in zip(waiting, forced, passages, answers, strict=True):
                results[at] = [
                    _finished(restore(passage, _linked(one, passage)), some, texts[at]) for one in found
                ]
        for at in uses:
            best, *others = results[at]
            others = [one for one in others if one.text != best.text and not missing(at, one)]
            results[at] = [best, *others][: search.n_best]
        return results


def _through_links(found: Hypothesis, uses: list[Use], text: str) -> Hypothesis:
    """With the terms in place of the words that translate them, if the links are clear about those."""
    spans = [span for use in uses if (span := _translation_of(use, found))]
    if not uses or len(spans) < len(uses):
        return found
    changes = sorted(Change(*span, use.translation) for span, use in zip(spans, uses, strict=True))
    return _finished(rewritten(found, changes), uses, text)


def _translation_of(use: Use, found: Hypothesis) -> Span | None:
    inside = [link for link in found.links if use.span[0] <= link.source[0] < use.span[1]]
    if not inside:
        return None
    start, end = min(link.target[0] for link in inside), max(link.target[1] for link in inside)
    words = found.text[start:end]
    others = (link for link in found.links if link not in inside and start <= link.target[0] < end)
    is_shared = any(last - first > _LONGEST_PARTICLE for (first, last), _ in others)
    is_plain = words.replace(" ", "").replace("-", "").isalpha()
    spaces = max(use.typed.count(" "), use.translation.count(" "))
    is_alike = words.count(" ") <= spaces and len(words) >= _LONGEST_PARTICLE
    return (start, end) if is_plain and is_alike and not is_shared else None


def _with_stand_ins(text: str, uses: list[Use]) -> Passage:
    """The text's own stand-ins get new numbers too, since engines know them in order."""
    own = ((one.span(), one[0]) for one in STAND_IN.finditer(text))
    hidden = sorted([*own, *((use.span, use.translation) for use in uses)])
    masking = Rewriting(text, (Change(*span, f"{{{number}}}") for number, (span, _) in enumerate(hidden)))
    with_terms = Rewriting(text, (Change(*span, value) for span, value in hidden)).text
    return Passage(with_terms, masking.text, [value for _, value in hidden], (), masking)


def _linked(found: Hypothesis, passage: Passage) -> Hypothesis:
    """Each stand-in to its own source, wherever a network was looking."""
    sources = {one[0]: one.span() for one in STAND_IN.finditer(passage.text)}
    links = [link for link in found.links if not STAND_IN.fullmatch(found.text, *link.target)]
    links += [Link(sources[one[0]], one.span()) for one in STAND_IN.finditer(found.text) if one[0] in sources]
    return replace(found, links=links) if found.links else found


def _finished(found: Hypothesis, uses: list[Use], text: str) -> Hypothesis:
    terms = [use.translation for use in uses if not use.stays]
    opens = text[0].isupper() and found.text.startswith(tuple(terms))
    is_label = text.strip(".:!?…") == uses[0].typed
    doubts = [] if is_label else [f"the term “{term}” is in its base form" for term in dict.fromkeys(terms)]
    written = found.text[0].title()[0] + found.text[1:] if opens else found.text
    return replace(found, text=written, doubts=[*found.doubts, *doubts])
