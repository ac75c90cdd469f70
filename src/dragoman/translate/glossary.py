"""Making any engine use a glossary. Its own wording stays wherever it has the right term, in any form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from dragoman.engines.base import DecodeOptions, Request
from dragoman.hypothesis import Hypothesis, Link, Span
from dragoman.markup.repair import restore, rewritten
from dragoman.markup.segments import STAND_IN, Passage
from dragoman.text.rewriting import Change, Rewriting
from dragoman.text.script import final_marks, is_pause, takes_no_space
from dragoman.translate.term_checks import LONGEST_PARTICLE, Faults, TargetLanguage, TermCheck
from dragoman.translate.terms import ProperName, Terms, Use

Translate = Callable[[Sequence[Request], DecodeOptions], list[list[Hypothesis]]]

_CANDIDATES = 12


class Glossary:
    """Terms, names and forbidden translations for one pair of languages. Threads may share one."""

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        source: str | None,
        target: str | None,
        forbidden: Iterable[tuple[str, str]] = (),
        names: Sequence[ProperName] = (),
    ) -> None:
        self._pairs, self._forbidden = list(pairs), list(forbidden)
        self.source = source
        self._terms = Terms(self._pairs, self._forbidden, names, source)
        self._target = TargetLanguage(target, self._terms.forbidden_everywhere)

    def with_names(self, names: Sequence[ProperName]) -> "Glossary":
        """Make a glossary that has these names too."""
        return Glossary(self._pairs, self.source, self._target.code, self._forbidden, names)

    def term_spans(self, text: str) -> list[Span]:
        """Give the place of each term in a text."""
        return [use.span for use in self._terms.find(text)[0]]

    def changing_spans(self, text: str) -> list[Span]:
        """Give the place of each term in a text, but for the names of one word that stay as they are."""
        return [use.span for use in self._terms.find(text)[0] if not use.entry.stays or " " in use.typed]

    def applied_to(self, text: str) -> list[object]:
        """List all that the glossary asks of a text's translation."""
        uses, forbidden = self._terms.find(text)
        forbidden += self._terms.forbidden_everywhere
        return [*([use.span, use.entry.source, use.entry.targets] for use in uses), *forbidden]

    def checked_match(self, text: str, match: Hypothesis) -> Hypothesis:
        """Flag a memory's match if it has a forbidden term. Its wording stays."""
        check = self._check(text) if self._forbidden else None
        return _flagged(match, check.faults(match)._replace(missing=[], compounds=[])) if check else match

    def translate(
        self, requests: Sequence[Request], search: DecodeOptions, translate: Translate
    ) -> list[list[Hypothesis]]:
        """Translate sentences. A missing term is sought in more candidates, or else put in."""
        checks = {
            index: check for index, request in enumerate(requests) if (check := self._check(request.text))
        }
        requests = [_with_terms(request, checks.get(index)) for index, request in enumerate(requests)]
        results = translate(requests, search)
        waiting = [
            index
            for index, check in checks.items()
            if any(check.faults(results[index][0], may_have_links=not search.details).rank)
            and not results[index][0].failed
        ]
        wider = replace(search, n_best=max(search.n_best, _CANDIDATES), details=True)
        answers = translate([requests[index] for index in waiting], wider)
        for index, candidates in zip(waiting, answers, strict=True):
            best, *others = _ranked(candidates, checks[index], search.n_best)
            results[index] = [_through_links(best, checks[index]), *others]
        # A new wording can lose a term that the last one had, so the second round hides them all.
        for asked, hides_all in ((replace(search, details=True), False), (wider, True)):
            missing = {index: checks[index].faults(results[index][0]).missing for index in waiting}
            waiting = [index for index in waiting if missing[index]]
            hidden = [checks[index].uses if hides_all else missing[index] for index in waiting]
            answers = _through_stand_ins([requests[index] for index in waiting], hidden, asked, translate)
            for index, candidates in zip(waiting, answers, strict=True):
                results[index] = _ranked(candidates, checks[index], search.n_best)
        for index, check in checks.items():
            best, *others = results[index]
            sound = (
                other for other in others if other.text != best.text and not any(check.faults(other).rank)
            )
            results[index] = [_flagged(best, check.faults(best)), *(sound if search.n_best > 1 else ())]
            del results[index][search.n_best :]
        return results

    def _check(self, text: str) -> TermCheck | None:
        uses, forbidden = self._terms.find(text)
        if uses or forbidden or self._target.forbidden:
            return TermCheck(text, uses, forbidden, self._target)
        return None


def _with_terms(request: Request, check: TermCheck | None) -> Request:
    if check is None:
        return request
    return replace(request, terms=[(use.entry.source, use.entry.targets[0]) for use in check.uses])


def _ranked(candidates: list[Hypothesis], check: TermCheck, n_best: int) -> list[Hypothesis]:
    """Sort by faults, and drop those that avoid a forbidden term by leaving its meaning out."""
    best = candidates[0]
    places = check.faults(best).forbidden
    sources = {link.source for link in best.links for start, end in places if start <= link.target[0] < end}
    ranks = []
    sound = 0
    for candidate in candidates:
        written = (candidate.text[slice(*link.target)] for link in candidate.links if link.source in sources)
        if not sources or candidate is best or any(map(_is_content_word, written)):
            ranks.append((check.faults(candidate).rank, candidate))
            sound += not any(ranks[-1][0])
            if sound == n_best:
                break
    return [candidate for _, candidate in sorted(ranks, key=lambda ranked: ranked[0])]


def _is_content_word(word: str) -> bool:
    return word[:1].isalpha() and (len(word) >= LONGEST_PARTICLE or takes_no_space(word[0]))


def _through_links(hypothesis: Hypothesis, check: TermCheck) -> Hypothesis:
    """Put the missing terms in place of the words that translate them, if the links are clear about those."""
    uses = check.faults(hypothesis).missing
    spans = [span for use in uses if (span := _translation_of(use, hypothesis))]
    if not uses or len(spans) < len(uses):
        return hypothesis
    changes = sorted(Change(*span, use.translation) for span, use in zip(spans, uses, strict=True))
    if any(left.end > right.start for left, right in pairwise(changes)):
        return hypothesis
    return _with_terms_put_in(rewritten(hypothesis, changes), uses, check.text)


def _translation_of(use: Use, hypothesis: Hypothesis) -> Span | None:
    inside = [link for link in hypothesis.links if use.span[0] <= link.source[0] < use.span[1]]
    if not inside:
        return None
    start, end = min(link.target[0] for link in inside), max(link.target[1] for link in inside)
    words = hypothesis.text[start:end]
    others = (link for link in hypothesis.links if link not in inside and start <= link.target[0] < end)
    is_shared = any(last - first > LONGEST_PARTICLE for (first, last), _ in others)
    is_plain = words.replace(" ", "").replace("-", "").isalpha()
    spaces = max(use.typed.count(" "), use.translation.count(" "))
    is_alike = words.count(" ") <= spaces and len(words) >= LONGEST_PARTICLE
    # Unknown words of a script without spaces are copied as a run, of which the term may be a part.
    is_whole = not (hypothesis.text[start - 1 : start].isalpha() or hypothesis.text[end : end + 1].isalpha())
    is_spaced_alike = is_whole or takes_no_space(use.translation[0])
    return (start, end) if is_plain and is_alike and is_spaced_alike and not is_shared else None


def _through_stand_ins(
    requests: Sequence[Request], hidden: Sequence[list[Use]], search: DecodeOptions, translate: Translate
) -> list[list[Hypothesis]]:
    """Translate with stand-ins in place of these terms, and then put the terms' translations there."""
    passages = [_with_stand_ins(request.text, uses) for request, uses in zip(requests, hidden, strict=True)]
    masked = [
        replace(request, text=passage.text) for request, passage in zip(requests, passages, strict=True)
    ]
    answers = translate(masked, search)
    return [
        [_with_terms_put_in(_restored(candidate, passage), uses, request.text) for candidate in candidates]
        for request, uses, passage, candidates in zip(requests, hidden, passages, answers, strict=True)
    ]


def _with_stand_ins(text: str, uses: list[Use]) -> Passage:
    """The text's own stand-ins get new numbers too, since engines know them in order."""
    own = ((stand_in.span(), stand_in[0]) for stand_in in STAND_IN.finditer(text))
    hidden = sorted([*own, *((use.span, use.translation) for use in uses)])
    masking = Rewriting(text, (Change(*span, f"{{{number}}}") for number, (span, _) in enumerate(hidden)))
    with_terms = Rewriting(text, (Change(*span, value) for span, value in hidden)).text
    return Passage(with_terms, masking.text, [value for _, value in hidden], (), masking)


def _restored(hypothesis: Hypothesis, passage: Passage) -> Hypothesis:
    spaced = rewritten(hypothesis, _spacing_changes(hypothesis.text, passage))
    return restore(passage, _linked(spaced, passage))


def _spacing_changes(text: str, passage: Passage) -> list[Change]:
    """Space each term as its own script needs. An engine spaces a stand-in as the source did."""
    edges = list(text)
    stand_ins = []
    for stand_in in STAND_IN.finditer(text):
        values = passage.variables[int(stand_in[1]) :][:1]
        if values and not STAND_IN.fullmatch(values[0]):
            edges[stand_in.start()], edges[stand_in.end() - 1] = values[0][0], values[0][-1]
            stand_ins.append(stand_in)
    # From a source with spaces, letters right after a stand-in are the ending that the engine gave it.
    may_be_ending = not any(map(takes_no_space, passage.text))
    changes = set()
    for stand_in in stand_ins:
        for cut, step in ((stand_in.start(), -1), (stand_in.end(), 1)):
            gap = cut + min(step, 0)
            if 0 < gap < len(text) - 1 and text[gap] == " ":
                if takes_no_space(edges[gap - 1]) and takes_no_space(edges[gap + 1]):
                    changes.add(Change(gap, gap + 1, ""))
            elif 0 < cut < len(text) and _needs_space(edges[cut - 1], edges[cut], may_be_ending):
                changes.add(Change(cut, cut, " "))
    return sorted(changes)


def _needs_space(left: str, right: str, may_be_ending: bool) -> bool:
    if takes_no_space(left) or takes_no_space(right) or may_be_ending:
        return False
    return (left.isalnum() or is_pause(left)) and right.isalnum()


def _linked(hypothesis: Hypothesis, passage: Passage) -> Hypothesis:
    """Link each stand-in to its own source, wherever a network was looking."""
    if not hypothesis.links:
        return hypothesis
    sources = {stand_in[0]: stand_in.span() for stand_in in STAND_IN.finditer(passage.text)}
    links = [link for link in hypothesis.links if not STAND_IN.fullmatch(hypothesis.text, *link.target)]
    for stand_in in STAND_IN.finditer(hypothesis.text):
        if stand_in[0] in sources:
            links.append(Link(sources[stand_in[0]], stand_in.span()))
    return replace(hypothesis, links=links)


def _with_terms_put_in(hypothesis: Hypothesis, uses: list[Use], text: str) -> Hypothesis:
    """Flag terms that no engine has inflected, and give the one that opens the sentence its capital."""
    terms = [use.translation for use in uses if not use.entry.stays]
    written = hypothesis.text
    is_label = text.removesuffix(final_marks(text)) == uses[0].typed
    has_capital = text[0].isupper() or (text[0].isalpha() and not text[0].islower() and not is_label)
    if has_capital and written.startswith(tuple(terms)):
        written = written[0].title()[0] + written[1:]
    doubts = [] if is_label else [f"the term “{term}” is in its base form" for term in dict.fromkeys(terms)]
    return replace(hypothesis, text=written, doubts=[*hypothesis.doubts, *doubts])


def _flagged(hypothesis: Hypothesis, faults: Faults) -> Hypothesis:
    doubts = [f"it has the forbidden term “{term}”" for term in faults.forbidden.values()]
    doubts += [f"“{compound}” joins a term to a word that the source lacks" for compound in faults.compounds]
    if not faults.compounds and not hypothesis.failed:
        doubts += [f"it lacks the term “{use.translation}”" for use in faults.missing]
    return replace(hypothesis, doubts=[*hypothesis.doubts, *dict.fromkeys(doubts)]) if doubts else hypothesis
