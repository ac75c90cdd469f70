"""Judging what a service sent back, before it is kept or used."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.checks.finding import Finding
from dragoman.checks.prose import Prose
from dragoman.checks.suite import WHOLE_SEGMENT, Checks
from dragoman.engine import Hypothesis

_QUOTED = re.compile(r"""["“„«'`](.*)["”“»'`]""")
_OPENS_A_QUOTE = re.compile(r"""["“„«'‘「]""")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


class Verdict(NamedTuple):
    hypothesis: Hypothesis
    is_usable: bool = True  # If not, the hypothesis is the source.
    may_be_an_accident: bool = False  # as an empty reply may be


def unwrapped(reply: str, source: str) -> str:
    """Take a reply out of the quotation marks or bold type that its source does not have."""
    bold = _BOLD.fullmatch(reply)
    if bold and "*" not in source:
        reply = bold[1]
    quoted = _QUOTED.fullmatch(reply)
    if quoted and not _OPENS_A_QUOTE.match(source) and not _QUOTED.search(quoted[1]):
        return quoted[1]
    return reply


class Judge:
    def __init__(self, source: str, target: str, name: str) -> None:
        self._checks = Checks(source, target)
        self._name = name.replace("The ", "the ")

    def verdict(self, text: str, reply: str) -> Verdict:
        """Strip a chat model's remarks. A reply that is no translation, or changes a number, is `failed`."""
        source, translation = Prose(text), Prose(reply)
        findings = self._checks.findings(source, translation)
        if any(finding.check == "chatter" and not finding.is_hard for finding in findings):
            start, end = self._checks.chatter.translation_span(source, translation)
            reply = unwrapped(reply[start:end].strip(), text)
            findings = self._checks.findings(source, Prose(reply))
        for finding in findings:
            if cause := _why_unusable(finding):
                doubt = f"left untranslated, as {self._name} {cause}"
                hypothesis = Hypothesis(text, 0.0, doubts=[doubt], failed=True)
                return Verdict(hypothesis, False, finding.check in ("omission", "repetition"))
        # The flag itself is added later, with those of the other checks.
        has_wrong_number = any(finding.check == "numbers" and finding.is_hard for finding in findings)
        return Verdict(Hypothesis(reply, 0.0, failed=has_wrong_number))

    def is_out_of_order(self, texts: Sequence[str], replies: Sequence[str]) -> bool:
        """Tell whether a reply has the numbers that another one lost. Nothing else shows their order."""
        differences = [
            self._checks.numbers.difference(Prose(text), Prose(reply))
            for text, reply in zip(texts, replies, strict=True)
        ]
        lost = {
            number.ways[0] for difference in differences for number in difference.lost if number.in_digits
        }
        return any(
            number.in_digits and number.ways[0] in lost
            for difference in differences
            for number in difference.added
        )


def _why_unusable(finding: Finding) -> str | None:
    if finding.check == "chatter":
        return "refused it" if finding.is_hard else "talked about it instead"
    if finding.check == "language":
        return "answered in another language"
    if finding.detail == WHOLE_SEGMENT:
        return "sent it back unchanged"
    if finding.is_hard:
        return {"omission": "gave no whole reply", "repetition": f"repeated {finding.detail}"}.get(
            finding.check
        )
    return None
