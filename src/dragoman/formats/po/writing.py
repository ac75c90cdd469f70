"""The lines of a PO file's entries."""

import re
from collections.abc import Iterable, Mapping, Sequence

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"})
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


def format_statement(keyword: str, text: str) -> list[str]:
    parts = [_CONTROL.sub(" ", part.translate(_ESCAPES)) for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
    if len(parts) <= 1:
        return [f'{keyword} "{"".join(parts)}"']
    return [f'{keyword} ""', *(f'"{part}"' for part in parts)]


def translation_lines(forms: Sequence[str], is_plural: bool) -> list[str]:
    return [
        line
        for at, text in enumerate(forms)
        for line in format_statement(f"msgstr[{at}]" if is_plural else "msgstr", text)
    ]


def format_comment(text: str, kind: str = "") -> str:
    return f"#{kind} {_CONTROL.sub(' ', text)}"


def is_remark(line: str) -> bool:
    """A translator's own comment, as opposed to one that a tool wrote."""
    return line.startswith("#") and line[1:2] not in tuple(".:,|~")


def with_flag(lines: Iterable[str], flags: Sequence[str], fuzzy: bool) -> list[str]:
    """An entry's comments and ids."""
    kept = [line for line in lines if not line.lstrip().startswith("#,")]
    at = next(
        at
        for at, line in enumerate(kept)
        if line.strip() and (line.lstrip().startswith("#|") or not line.lstrip().startswith("#"))
    )
    wanted = ["fuzzy"] * fuzzy + [flag for flag in flags if flag != "fuzzy"]
    return [*kept[:at], *[f"#, {', '.join(wanted)}"] * bool(wanted), *kept[at:]]


def build_header(source: str | None, target: str | None) -> list[str]:
    fields = {
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
    }
    fields |= {
        key: tag.replace("-", "_")
        for key, tag in (("X-Source-Language", source), ("Language", target))
        if tag
    }
    return ['msgid ""', *format_statement("msgstr", with_fields("", fields))]


def with_fields(header: str, fields: Mapping[str, str]) -> str:
    lines = header.removesuffix("\n").split("\n") if header else []
    for name, value in fields.items():
        at = next(
            (at for at, line in enumerate(lines) if line.lower().startswith(f"{name.lower()}:")), len(lines)
        )
        lines[at : at + 1] = [f"{name}: {value}"]
    return "".join(f"{line}\n" for line in lines)
