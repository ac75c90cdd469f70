"""Writing text so that KAG or TyranoScript shows it, and acts on none of it."""

_AT_LINE_START = str.maketrans(";*@#_/【", "；＊＠＃＿／〖")
# TyranoScript has no escapes that all its versions know, and some put text into the page as HTML.
_IN_TYRANO = str.maketrans("[]<>\\", "［］＜＞＼")
_IN_TYRANO_VALUES = str.maketrans('"#=`', "”＃＝‘")
_AS_AN_EXPRESSION = str.maketrans("&%", "＆％")


def running_text(text: str, tyrano: bool) -> str:
    text = text.replace("\t", " ")
    return text.translate(_IN_TYRANO) if tyrano else text.replace("[", "[[").replace("\\", "＼")


def line_start(written: str) -> str:
    return written[:1].translate(_AT_LINE_START) + written[1:]


def one_line(text: str) -> str:
    """As a title or a name is."""
    line = " ".join(text.split())
    return line[:1].translate(_AS_AN_EXPRESSION) + line[1:]


def quoted_value(text: str, tyrano: bool, original: str) -> str:
    value = one_line(text)
    if not tyrano:
        return '"{}"'.format(value.replace("`", "``").replace('"', '`"'))
    # Older versions drop the spaces inside a value.
    space = " " if " " in original else "&nbsp;" if "&nbsp;" in original else "\xa0"
    return '"{}"'.format(value.translate(_IN_TYRANO).translate(_IN_TYRANO_VALUES).replace(" ", space))
