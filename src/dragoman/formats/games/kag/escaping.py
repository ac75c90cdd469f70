"""Escaping text so that KAG or TyranoScript shows it, and acts on none of it.

Where the engine has no escape for a character, a full-width look-alike takes its place.
"""

_AT_LINE_START = str.maketrans(";*@#_/【", "；＊＠＃＿／〖")
# TyranoScript has no escapes that all its versions know, and some put text into the page as HTML.
_IN_TYRANO = str.maketrans("[]<>\\", "［］＜＞＼")
_IN_TYRANO_VALUES = str.maketrans('"#=`', "”＃＝‘")
_AT_VALUE_START = str.maketrans("&%", "＆％")  # These would make the value an expression.
_IN_TITLES = str.maketrans("|:[【】", "｜：［〖〗")


def escape_text(text: str, is_tyrano: bool) -> str:
    """Escape the text between tags."""
    text = text.replace("\t", " ")
    return text.translate(_IN_TYRANO) if is_tyrano else text.replace("[", "[[").replace("\\", "＼")


def escape_line_start(line: str) -> str:
    """Keep a line's first character from making it a comment, a label, a command or a speaker's name."""
    return line[:1].translate(_AT_LINE_START) + line[1:]


def escape_title(text: str, is_tyrano: bool) -> str:
    """Escape the title of a label, or a speaker's name."""
    if is_tyrano:
        text = escape_text(text, is_tyrano)
    return _as_single_line(text).translate(_IN_TITLES)


def quote_value(text: str, is_tyrano: bool, original: str) -> str:
    """Escape and quote an attribute's value. `original` is the value that it replaces, as that is written."""
    value = _as_single_line(text)
    if is_tyrano:
        value = value.translate(_IN_TYRANO).translate(_IN_TYRANO_VALUES).replace(" ", _tyrano_space(original))
    else:
        value = value.replace("`", "``").replace('"', '`"')
    return f'"{value}"'


def _as_single_line(text: str) -> str:
    line = " ".join(text.split())
    return line[:1].translate(_AT_VALUE_START) + line[1:]


def _tyrano_space(original: str) -> str:
    # Older versions drop the plain spaces inside a value, so those are used only where the game uses them.
    if " " in original:
        return " "
    return "&nbsp;" if "&nbsp;" in original else "\xa0"
