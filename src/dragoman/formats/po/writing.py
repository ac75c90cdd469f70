"""Writing the lines of a PO file's entries."""

import re
from collections.abc import Iterable, Mapping, Sequence

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"})
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOOL_COMMENTS = ("#.", "#:", "#,", "#|", "#~")


def format_statement(keyword: str, text: str) -> list[str]:
    """Write a keyword with its text. A text of several lines gets a string for each, as gettext does it."""
    strings = [_CONTROL_CHARACTER.sub(" ", line.translate(_ESCAPES)) for line in _LINE.findall(text)]
    if len(strings) <= 1:
        return [f'{keyword} "{"".join(strings)}"']
    return [f'{keyword} ""', *(f'"{string}"' for string in strings)]


def format_translations(forms: Sequence[str], is_plural: bool) -> list[str]:
    """Write an entry's msgstr, or one for each of its plural forms."""
    lines = []
    for index, text in enumerate(forms):
        lines += format_statement(f"msgstr[{index}]" if is_plural else "msgstr", text)
    return lines


def format_comment(text: str, kind: str = "") -> str:
    """Write a comment on one line. `kind` is the sign after `#`: `.` for a note, or `:` for a location."""
    return f"#{kind} {_CONTROL_CHARACTER.sub(' ', text)}"


def is_translator_comment(line: str) -> bool:
    """Tell whether a line is a translator's own comment, as opposed to one that a tool wrote."""
    return line.startswith("#") and not line.startswith(_TOOL_COMMENTS)


def set_flags(head: Iterable[str], flags: Sequence[str], fuzzy: bool) -> list[str]:
    """Return the lines before an entry's msgstr with these flags, and with `fuzzy` set or removed."""
    lines = [line for line in head if not line.lstrip().startswith("#,")]
    new_flags = [flag for flag in flags if flag != "fuzzy"]
    if fuzzy:
        new_flags.insert(0, "fuzzy")
    if new_flags:
        position = next(index for index, line in enumerate(lines) if _follows_flags(line.strip()))
        lines.insert(position, f"#, {', '.join(new_flags)}")
    return lines


def _follows_flags(line: str) -> bool:
    """Tell whether a line belongs below the flags, as statements and the previous id (`#|`) do."""
    return bool(line) and (line.startswith("#|") or not line.startswith("#"))


def build_header(source: str | None, target: str | None) -> list[str]:
    """Write the header entry of a new catalogue in UTF-8, with the languages that are known."""
    fields = {
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
    }
    if source:
        fields["X-Source-Language"] = source.replace("-", "_")
    if target:
        fields["Language"] = target.replace("-", "_")
    return ['msgid ""', *format_statement("msgstr", set_header_fields("", fields))]


def set_header_fields(header: str, fields: Mapping[str, str]) -> str:
    """Return a header's text with some fields replaced where they stand, or else added at its end."""
    lines = header.removesuffix("\n").split("\n") if header else []
    for name, value in fields.items():
        for index, line in enumerate(lines):
            if line.lower().startswith(f"{name.lower()}:"):
                lines[index] = f"{name}: {value}"
                break
        else:
            lines.append(f"{name}: {value}")
    return "".join(f"{line}\n" for line in lines)
