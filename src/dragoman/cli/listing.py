"""Translating lines as they arrive, and the ways to print them. Lists number them from 0, as Moses does."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dragoman.cli.lines import line_batches, text_output
from dragoman.engines.base import DecodeOptions
from dragoman.hypothesis import Hypothesis
from dragoman.project.fill import check_source_language
from dragoman.project.summary import FlaggedLine, Summary
from dragoman.text.lines import normalise
from dragoman.translate.stage import context_at
from dragoman.translate.translator import Translator

_HYPOTHESES_AT_ONCE = 4000

Style = Callable[[int, Sequence[Hypothesis]], str]


def translate_lines(
    translator: Translator,
    search: DecodeOptions,
    style: Style,
    path: Path | None,
    out: Path | None,
    encoding: str | None,
    force: bool,
) -> Summary:
    """Write each batch of lines as soon as it is translated."""
    summary, number = Summary(), 0
    with text_output(out) as output:
        for lines in line_batches(
            path, encoding, _HYPOTHESES_AT_ONCE // search.n_best + 1, "Translating" if out else None
        ):
            asked = replace(search, seed=search.seed + number * 2**32)
            texts = list(map(normalise, lines))
            if path and not number and not force:
                check_source_language(translator, texts, path)
            contexts = [context_at(texts, index) for index in range(len(texts))]
            for found in translator.translate_segments(texts, asked, contexts):
                output.write(style(number, found))
                number, best = number + 1, found[0]
                summary.from_memory += best.from_memory
                summary.translated += bool(best.text) and not best.from_memory and not best.failed
                if best.doubts:
                    summary.flagged.append(
                        FlaggedLine(str(path or "standard input"), number, "; ".join(best.doubts))
                    )
            output.flush()
    return summary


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
            "doubts": list(one.doubts),
        }
        for one in found
    ]
    return json.dumps({"line": number, "translations": translations}, ensure_ascii=False) + "\n"


def _named(features: Mapping[str, float], sign: str) -> str:
    return " ".join(f"{name}{sign}{value:.6g}" for name, value in features.items())
