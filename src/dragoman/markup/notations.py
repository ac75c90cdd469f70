"""Finding date patterns, version and section numbers, and operators, which look like prose but are copied."""

import re
from collections.abc import Iterator

import regex

from dragoman.text.editing import Span
from dragoman.text.protected_patterns import LETTER

# These are the date fields of CLDR, moment, .NET and spreadsheets.
_DATE_FIELD = (
    r"(?:y{1,4}|Y{1,4}|M{1,5}|L{3,4}|Do|d{1,4}|D{1,4}|E{1,5}|c{3,4}|Q{1,4}|[Hhk]{1,2}|m{1,4}|s{1,2}|S{1,3})"
)
_PERIOD_OR_ZONE = r"(?:[aAzZX]{1,4}|tt|AM/PM)"
_CJK_DATE_UNITS = "年月日時时分秒년월일시분초"
_FIELD_SEPARATOR = rf"(?:'[^'\n]{{1,20}}+'|\[[^\[\]\n]{{1,20}}+\]|[-/.,:\ {_CJK_DATE_UNITS}]|T(?=[Hh]))"
_DATE_PATTERN = regex.compile(
    rf"(?<![A-Za-z0-9%]|{LETTER}['’]?)(?:\[[^\[\]\n]{{1,20}}+\]\ ?(?=[Hh]{{1,2}}:))?"
    rf"{_DATE_FIELD}(?:{_FIELD_SEPARATOR}{{0,4}}{_DATE_FIELD}){{0,20}}"
    rf"(?:\ ?(?<=[msS]\ ?){_PERIOD_OR_ZONE}){{0,2}}"
    rf"(?:[{_CJK_DATE_UNITS}]|(?!{LETTER}))"
)
# No word or unit looks like one of these, so they tell `mm:ss` from `mm/s`.
_DATE_PATTERN_EVIDENCE = re.compile(
    r"yyyy|YYYY|MMMM|EEEE|MMM,? [dDyY]|[dDE][o.,]* MMM|(?i:\b[hk]{1,2}[:.]mm|mm:ss"
    r"|\b(?:d{1,2}[-/.]m{1,3}|m{1,3}[-/.]d{1,2})[-/.]y|\byy?[-/.]m{1,2}[-/.]d|dd[-/.]mm|mm[-/.](?:dd|yy))"
    r"|\A(?:d[/.]M|M/[dy])\Z|[yY][年년]|M[月월] ?[dD]"
)
# PHP and Django have a letter for each field. Only a text with nothing else can be told from prose.
_PHP_FIELD = r"(?:jS|[dDjlNFMmnYyHhGgisAaPT])"
_PHP_PATTERN = re.compile(rf"dddd?|MMM|EEE|{_PHP_FIELD}(?:[-/.,: ]{{1,3}}{_PHP_FIELD}){{1,9}}\.?")
_PHP_PATTERN_EVIDENCE = re.compile(
    r"^(?:ddd|MMM|EEE)|[jdmFM].*[Yy]|[Yy].*[jdm]|[HGgh][:.]i|[jd]S?\.? [FMN]|[FMN] [jd]"
)
_DATE_PATTERN_PREFILTER = re.compile(
    r"[yYMEmdD](?:(?<=[yY])[yY年년]|(?<=[mM])[mM](?![a-z])|(?<=E)EE|[-/.月월][dDMmy]\b)"
)

_STRFTIME_FIELD = r"%[-_0^\#]?[EO]?[aAbBcCdDeFfGgHIjklmMpPrRSTuUVwWxXyYzZ](?![a-z]{2})"
_STRFTIME = re.compile(
    rf"{_STRFTIME_FIELD}(?:[-/.,:T {_CJK_DATE_UNITS}]{{0,3}}{_STRFTIME_FIELD})*+[{_CJK_DATE_UNITS}]?"
)
# Unlike `%d`, these directives are rare in printf strings.
_STRFTIME_EVIDENCE = re.compile(r"%[-_0^#]?[EO]?[YyBbHIMAm](?![A-SU-Za-z_À-ỹ])")

# These words announce a version or a section. They are prefixes, so that inflected forms count too.
_VERSION_WORDS = (
    "versi|versã|versj|verz|wersj|väljala|vydán|izdaj|različic|inačic|útgáf|sürüm|верси|версі|верзи|έκδοσ|"
    "release|firmware|build|revision|edition|update|upgrade|ausgabe|section|subsection|chapter|paragraph|"
    "clause|article|annex|appendix|figure|table|exercise|example|step|rule|theorem|lemma|equation|listing|"
    "abschnitt|kapitel|absatz|artikel|anhang|abbildung|tabelle|ziffer|chapitre|paragraphe|alinéa|secci|"
    "seção|secção|capítul|apartad|artícul|artigo|figura|tabla|tabela|sezion|capitol|articol|paragraf|"
    "hoofdstuk|avsnit|kapitol|kapittel|rozdzia|sekcj|punkt|oddíl|razdel|poglavj|odstav|odjelj|poglavlj|"
    "člen|član|slik|peatük|jaotis|luku|luvu|fejezet|bölüm|madde|раздел|розділ|глав|пункт|стать|статт|"
    "рисун|таблиц|κεφάλαι|ενότητ|إصدار|الإصدار|القسم|الفصل|نسخه|גרס|סעיף|संस्करण|अध्याय|phiên"
)
_ABBREVIATIONS = r"ver|v|rev|sect?|ch|chap|fig|tab|art|para|eq|abs|abb|kap|cap|no|nr"
_PRODUCTS = (
    "Android|Angular|Apache|Blender|Bluetooth|Bootstrap|Chrome|Debian|Django|Docker|Drupal|Excel|Fedora|"
    "Firefox|Java|Kotlin|Laravel|Linux|Node|Perl|Python|Qt|Rails|React|Ruby|Rust|Safari|Swift|Symfony|"
    "Ubuntu|Unicode|Unity|Vue|Web|Windows|Word"
)
_CURRENCIES = "EUR|USD|GBP|CHF|JPY|CNY|RMB|AUD|CAD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|HRK|RUB|INR|BRL|ZAR|ECU|GDP"
# These two match backwards from the number.
_VERSION_WORD_BEFORE = regex.compile(
    rf"(?r)(?:(?i:\b(?:{_VERSION_WORDS})\p{{L}}{{0,4}}:?|\b(?:{_ABBREVIATIONS})\.)\s"
    r"|(?:§|バージョン|版本|버전|เวอร์ชัน|第|제|図|图|表)\s?)"
)
_PRODUCT_BEFORE = regex.compile(
    rf"(?r)\b(?:{_PRODUCTS}|(?!(?:{_CURRENCIES})\s)[A-Za-z]+[A-Z][A-Za-z]*|(?<=\b[a-z]+\ )[A-Z][a-z]+)\s"
)
_VERSION_WORD_AFTER = regex.compile(
    r"\s?[版節节章절장]|(?:-\p{L}{1,3})?\s(?i:versi|verzió|sürüm|버전|release\b|(?:or|and)\s(?:later|newer|earlier|older))"
)
_HEADING_AFTER = regex.compile(r"\.?\s\p{Lu}\p{Ll}{2}")
_UNIT_AFTER = regex.compile(
    r"\s?(?:[%°€$£×]|(?i:[kmgt]i?b|[kmg]?hz|[kcmµ]?[mgl]|p[tx]|ms|s|sec|min|h|x|[km]?w|inch|inches|times"
    r"|percent|per|degrees|seconds|minutes|hours|days|years|[mb]illion\w*|milliard\w*|watts?|volts?|met(?:er|re)s?)\b)"
)
_LIST_SEPARATOR = regex.compile(r",?\s(?:\p{L}{1,7}\s)?|\s?[-–/]\s?")
_DOTTED_NUMBER = regex.compile(
    rf"(?<!{LETTER}|[.,$€£])(?P<prefix>[vV])?(?P<digits>[0-9]{{1,5}}+(?:\.(?:[0-9]{{1,5}}+|x\b))++)"
    rf"(?P<stage>-?(?i:alpha|beta|rc|dev)(?:\.?[0-9]++)?)?(?!{LETTER}|,\d)"
)
_VERSION_PREFILTER = re.compile(r"\.[0-9x]")
_THOUSANDS_OR_DATE = re.compile(r"\d{1,3}(?:\.\d{3})+|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d|\d{4}\.\d\d\.\d\d")

_OPERATOR = r"(?:[!=]==?|[-+*/<>:]=|<>|&&)"
_EXPRESSION = regex.compile(
    rf"""
      (?<![^\s(])[A-Za-z]\ {_OPERATOR}\ [A-Za-z](?![^\s,;)?!.]|\.\w)
    | (?<=\ )(?:{_OPERATOR}|[-=]>)(?=\ )
    # `File->Open` has words to translate, and `node->next` has none.
    | (?<!{LETTER}|[%$])(?:[a-z]{LETTER}*+->|[A-Za-z]{LETTER}*+(?:{_OPERATOR}|::))
      {LETTER}++(?:(?:{_OPERATOR}|::|->){LETTER}++)*+
    | (?<!{LETTER}|[%$])[A-Za-z]++\+\+(?:\d\d)?(?!{LETTER}|\+)
    """,
    regex.VERBOSE,
)
_EXPRESSION_PREFILTER = re.compile(r"[=>&+:](?<=[-+*/<>:!=]=|[-=<]>|&&|\+\+|::)")


def is_whole_date_pattern(text: str) -> bool:
    """Tell whether a whole text is a date pattern that could not be told inside prose, such as `F j, Y`."""
    return bool(_PHP_PATTERN.fullmatch(text) and _PHP_PATTERN_EVIDENCE.search(text))


def find_date_patterns(text: str) -> Iterator[Span]:
    """Yield the spans of date patterns such as `dd/MM/yyyy` and `h:mm a`."""
    if _DATE_PATTERN_PREFILTER.search(text):
        yield from (
            match.span() for match in _DATE_PATTERN.finditer(text) if _DATE_PATTERN_EVIDENCE.search(match[0])
        )


def is_strftime(text: str) -> bool:
    """Tell whether a variable has the shape of a date's field, as `%d` and `%B` have."""
    return bool(_STRFTIME.fullmatch(text))


def find_strftime_patterns(text: str) -> Iterator[Span]:
    """Yield the spans of patterns such as `%d %B %Y`, if the text's directives are of dates at all."""
    if text.count("%") > 1 and _STRFTIME_EVIDENCE.search(text) and "%s" not in text:
        yield from (match.span() for match in _STRFTIME.finditer(text))


def find_expressions(text: str) -> Iterator[Span]:
    """Yield the spans of code such as `x != y` and `C++`, whose signs an engine would space as marks."""
    if _EXPRESSION_PREFILTER.search(text):
        yield from (match.span() for match in _EXPRESSION.finditer(text))


def find_versions(text: str) -> Iterator[Span]:
    """Yield the spans of the numbers of versions and sections, whose point is no decimal point."""
    if not _VERSION_PREFILTER.search(text):
        return
    last_end = None
    for match in _DOTTED_NUMBER.finditer(text):
        is_listed = last_end is not None and bool(_LIST_SEPARATOR.fullmatch(text, last_end, match.start()))
        if _is_version(text, match, is_listed):
            last_end = match.end()
            yield match.span()


def _is_version(text: str, match: regex.Match[str], is_listed: bool) -> bool:
    """Tell a version or a section's number from a decimal, by its shape and then by its neighbours."""
    digits = match["digits"]
    if match["prefix"] or match["stage"] or digits.endswith("x"):
        return True
    if _THOUSANDS_OR_DATE.fullmatch(digits):
        return False
    if digits.count(".") > 1 or _VERSION_WORD_AFTER.match(text, match.end()):
        return True
    if _UNIT_AFTER.match(text, match.end()):
        return False
    if is_listed or _VERSION_WORD_BEFORE.match(text, 0, match.start()):
        return True
    is_short = len(digits.partition(".")[2]) <= 2
    is_heading = match.start() == 0 and _HEADING_AFTER.match(text, match.end())
    return is_short and bool(is_heading or _PRODUCT_BEFORE.match(text, 0, match.start()))
