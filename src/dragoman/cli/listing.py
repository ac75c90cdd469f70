"""The ways to print one line's translations. Lines are numbered from 0, as in Moses's n-best lists."""

import json
from collections.abc import Mapping, Sequence

from dragoman.engine import Hypothesis


def plain(number: int, found: Sequence[Hypothesis]) -> str:
    return f"{found[0].text}\n"


def n_best(number: int, found: Sequence[Hypothesis]) -> str:
    return "".join(
        f"{number} ||| {one.text} ||| {_named(one.features, '= ')} ||| {one.score:.4f}\n" for one in found
    )


def explained(number: int, found: Sequence[Hypothesis]) -> str:
    lines = []
    for one in found:
        lines.append(one.text)
        source_width = max((len(phrase.source) for phrase in one.phrases), default=0)
        target_width = max((len(phrase.target) for phrase in one.phrases), default=0)
        for source, target, scores in one.phrases:
            values = " ".join(f"{score:6.2f}" for score in scores.values()) or "copied" * (source == target)
            lines.append(f"  {source:<{source_width}} -> {target:<{target_width}}  {values}".rstrip())
        lines += [f"  score {one.score:.4f}  {_named(one.features, '=')}", ""]
    return "\n".join(lines) + "\n"


def as_json(number: int, found: Sequence[Hypothesis]) -> str:
    translations = [
        {
            "text": one.text,
            "score": one.score,
            "features": one.features,
            "phrases": [phrase._asdict() for phrase in one.phrases],
            "links": [link._asdict() for link in one.links],
        }
        for one in found
    ]
    return json.dumps({"line": number, "translations": translations}, ensure_ascii=False) + "\n"


def _named(features: Mapping[str, float], sign: str) -> str:
    return " ".join(f"{name}{sign}{value:.6g}" for name, value in features.items())
