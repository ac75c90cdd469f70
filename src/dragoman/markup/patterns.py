"""The patterns of the grammar. Each named group is a kind of piece."""

import re
from functools import cache

import regex

from dragoman.text.protected_patterns import (
    ADDRESS,
    ATTRIBUTES,
    DIRECTIVE,
    DOUBLY_SIGNED,
    LETTER,
    TAG,
    VARIABLE,
)

_CODE_ELEMENT = rf"""
    <(?P<element>(?i:code|kbd|samp|tt|var|pre|xliff:g)){ATTRIBUTES}>(?s:.{{0,2000}}?)</(?P=element)>
"""
# A template's conditions and loops. What lies between them is shown or not, so they never move.
_CONTROL = r"""
      \{\{~?\ ?(?:[\#^]|else\b)[^{}\n]{0,200}+\}\}
    | \{%-?\ ?(?:(?:end)?(?:if|for|unless)|el(?:se|s?if)|empty|plural)\b[^{}\n]{0,200}?%\}
"""
# As in BBCode, WordPress and Ren'Py. Only its closing tag tells an opening one from a variable or prose.
_BRACKETED_TAG = r"""
      \{\{?/[A-Za-z][\w.-]*+\}\}? | \[/(?P<name>[a-z]++)\](?<=\[(?P=name)[\]=\ ].{0,700})
    | \[(?P<name>[a-z]++)(?:[=\ ][^\[\]\n]{1,200}+)?\](?=.{0,500}?\[/(?P=name)\])
    | \{\{(?P<name>\w++)\}\}(?=.{0,500}?\{\{/(?P=name)\}\})
    | \{\#?(?P<name>[a-z]++)(?:=[^{}\n]{1,200}+)?\}(?=.{0,500}?\{/(?P=name)\})
"""

_ROLE = r"(?::[A-Za-z][\w.+-]*+(?::[\w.+-]++){0,2}:|\{[a-z][\w:-]*+\})"
_PROSE_ROLES = "guilabel|menuselection|emphasis|strong|dfn|title-reference"
# The light markup of reStructuredText and Markdown, around words that are translated.
_PAIR = rf"""
      (?P<open>(?::(?:{_PROSE_ROLES}):|\{{(?:{_PROSE_ROLES})\}})`)[^`\n]{{1,300}}+(?P<close>`)
    | (?P<open>{_ROLE}`)[^`<\s][^`<\n]{{0,300}}?(?P<close>\ <[^`<>\n]{{1,300}}+>`)
    | (?P<open>`)[^`<\s][^`<\n]{{0,300}}?(?P<close>\ <[^`<>\n]{{1,300}}+>`__?)
    | (?P<open>[!^]?\[)[^\[\]\n]{{1,300}}+
      (?P<close>\]\((?:(?:[^\s()]|\([^\s()]{{0,100}}+\)){{1,500}}+(?:\ "[^"\n]{{0,200}}+")?|inflect:\ true)\))
    | (?<!{LETTER}|[*\\])(?P<open>\*{{1,3}}+)(?![\s.,;)\]/]|(?<=\p{{Quotation_Mark}}\*)\p{{Quotation_Mark}})
      [^*\n]{{1,300}}+(?<![\s\\(])(?P<close>(?P=open))(?!{LETTER}|\*)
"""
_LITERAL = rf"""
      {ADDRESS}
    | ``[^\n]{{1,300}}?`` | {_ROLE}`[^`\n]{{1,300}}+` | `[^`\n]{{1,200}}+`(?:__?(?!\w))?
    | \[(?:\d++|\#[\w-]*+|\*|[A-Za-z][\w.-]*+)\]_(?!\w)
    | <!--(?s:.{{0,500}}?)-->
    | &(?:[a-zA-Z]\w{{1,30}}+|\#\d++|\#[xX][0-9a-fA-F]++);
    | (?!{DOUBLY_SIGNED})%%
"""
_SUBSTITUTION = rf"(?<!{LETTER}|[|.!?}}])\|[A-Za-z][\w.-]*+(?:\ [\w.-]++){{0,3}}\|(?:__?)?(?!{LETTER}|\|)"

# Drupal's `%site` cannot be told from `%s` before a word, which a translator may change.
_NAME_OR_DIRECTIVE = r"(?<!\d\s?)%[sd](?a:[a-z]{3}\w*+)(?![\w.-]*+%)"

_STEM = rf"{LETTER}++(?:[-+]{LETTER}++){{0,10}}+"
_EXTENSION = r"""(?a:
      [a-z][a-z0-9]++ | 7z | 3gp | 3ds
    | BAT|BMP|CSV|DAT|DLL|DOCX?|EXE|GIF|HTML?|INI|JPE?G|JSON|LOG
    | MD|MOV|MP[34]|NET|PDF|PNG|SYS|TXT|XLSX?|XML|ZIP
)(?![A-Za-z0-9_])"""
_ABBREVIATION = r"""(?i:
    (?:op|loc)\.cit | p\.ex | (?:dott|prof)\.ssa | sig\.[rn]a | (?:dipl|mag|univ|dr)\.(?:ing|inž|sc|med|phil)
)\b"""
_NO_AMOUNT = r"(?![\d\p{Latin}]|[.,]\d|\ [mbt]r?illion)"
# A folder's name may go on after a space if a separator or its capitals show where it ends.
_MORE_WORDS = r"(?<!\.)(?:\ (?:and\ )?[\p{Lu}\d(][\w.()-]{0,30}+){1,4}"
_SPACED_NAME = r"""(?:
      Program\ Files(?:\ \(x86\))? | Common\ Files | Documents\ and\ Settings | Local\ Settings | Start\ Menu
    | My\ (?:Documents|Games|Music|Pictures|Videos) | Saved\ Games | Application\ (?:Data|Support)
)"""
_NAME = rf"(?:{LETTER}|[.~-])*(?:{LETTER}|~)"
_PATH = rf"(?:/(?:{_SPACED_NAME}|{_NAME}(?:{_MORE_WORDS}(?=/\w))?))"
_AFTER_BACKSLASH = rf"""
    (?:[\w.$~-]{{1,80}}+(?:(?:{_MORE_WORDS}|(?<!\.)\ [a-z]++)(?!\\[nt]))?\\{{1,2}}+){{0,40}}+
    (?: {_SPACED_NAME} | [A-Z][A-Za-z]++(?:\ [A-Z][A-Za-z]++){{1,3}}(?![\w:]|\.\w)
      | (?:{LETTER}|[.$~*-])*(?:{LETTER}|\$) | [^\W\p{{Hiragana}}]++ )?
"""
_ENVIRONMENT = r"(?:\$[A-Z_]{3,40}|\$[{(][A-Z_]{3,40}[})]|%[A-Za-z_]{3,40}%|\$env:\w{1,40})"
_ANY_VARIABLE = r"(?:[$%]\w{1,40}|[$%]?[{<%]\w{0,40}[}>%])"
_NO_ESCAPE = r"(?![nrt]|N[A-Z]|u[0-9a-fA-F]{4}|\w++[{\[])"
# A variable in a path stays a piece of its own, and `roles.py` joins them. `%s/month` is no path.
_PATHS = rf"""
      (?<![\w.:/])(?: (?:~|\.\.?|[A-Z]:|src|usr|lib|tmp){_PATH}++/? | {_PATH}{{2,}}+/? )
    | (?<![^\s("'])(?: {_PATH}/(?=[$%{{<]) | /(?:etc|usr|tmp|var|opt|bin|dev|home|root)\b/? )
    | (?=/)(?: (?<={_ENVIRONMENT}|[a-z]/{_ANY_VARIABLE}){_PATH}++/? | (?<={_ANY_VARIABLE}){_PATH}{{2,}}+/? )
    | (?<!{LETTER}|[.:/\\])(?:[A-Za-z]:(?<![a-z]:(?=\\[nt]))|(?<![^\s("'])\.\.?|~|\\(?=\\\w)|HK[A-Z_]{{2,}}+)
      \\{{1,2}}+{_AFTER_BACKSLASH}
    | (?=\\)(?:(?<={_ENVIRONMENT})\\|(?<={_ANY_VARIABLE})\\{_NO_ESCAPE})\\?+(?=[\w.]{{2}}){_AFTER_BACKSLASH}
    | (?<!{LETTER}|[-.\\]){_STEM}\\{{1,2}}+(?:(?<=[A-Z]\\)|(?=[A-Z]|\w++\\))
      {_NO_ESCAPE}(?=\w\w){_AFTER_BACKSLASH}
"""
_WORD = rf"""
      {_PATHS}
    | (?<![\w-])--[a-z][a-zA-Z-]*[a-zA-Z](?!\w) | (?<=\ )-->(?=\ )
    | (?<![\w.])(?a:[A-Za-z][\w.]*+\(\))(?!\w)
    | (?<![\w./-])(?a:[a-z]{{2,}}+(?:\.[A-Za-z]\w++(?:-[a-z]++)*+){{2,}}+)(?![\w/:@])
    # Files and hosts, perhaps with folders before them or a port and a path after them.
    | (?<!{LETTER}[-+./\\]?)(?!{_ABBREVIATION}|\d++\.|{LETTER}\.(?:[a-z]{{1,2}}\.))
      (?:(?a:[\w.-]{{1,60}}+[/\\])){{0,10}}{_STEM}(?:\.{_STEM}){{0,10}}
      (?:\.{_EXTENSION}|(?<=[a-z]{{3}})\.[chR](?![\w.]\w|\w))(?::\d{{2,5}}+)?{_PATH}*+
    | (?<![\w.…)\]}}>!?"'”’%]|[\w.]\*)\*?(?:\.{_EXTENSION})++{_PATH}*+
    | (?<=[^\W\p{{Latin}}\d]|[\s(]["'])(?<!{LETTER})(?:\.{_EXTENSION})++
    | (?<![\w.])(?a:[a-z][a-zA-Z\d]*+(?:_[a-zA-Z\d]++)++ | __(?:[a-z]\w{{0,60}}|[A-Z_]{{2,60}})__)(?!\w)
    | (?<![\w@])@(?a:[A-Za-z_]\w++(?:/\w++|@(?!\w))?)                # Drupal, Android and mentions
    # Browser extensions count from $1. Any other lone digit after the sign is money.
    | (?<![A-Z])\$(?:1|[2-9](?:(?<=\$1\D.{{0,200}})|(?=.{{0,200}}?\$1{_NO_AMOUNT}))){_NO_AMOUNT}
    | \\u[0-9a-fA-F]{{4}} | \\t(?![a-z]{{2}})
"""
# Symfony, Laravel and Vue part the forms of a plural with bars, and may put a range before each.
_RANGE = r"(?:\{\d++(?:,\d++)*+\}|[\[\]]-?(?:\d++|Inf|\*),\ ?[-+]?(?:\d++|Inf|\*)[\[\]])"
_BREAK = rf"""
      [\n\t] | \\n(?!(?<=%[A-Z]{{3,40}}%\\n)[a-z])                          # %APPDATA%\npm is a path.
    | (?<!\|)\|\ ?{_RANGE} | ^{_RANGE}(?=[^|]{{1,500}}+\|\ ?{_RANGE})
    | ^(?!\{{){_RANGE}(?=[^|]{{1,500}}+\|)
    | (?<=[.!?。])\|(?=[^\s|])
    | (?<=[\p{{L}}\p{{M}}.!?}}%>]\ ?)(?<![("'\[„“»«]\S{{0,40}})\|(?=\ ?[\w{{%:<$])
      (?!.{{0,200}}\|\|)(?<!\|\|.{{0,200}})                               # Double bars are no plural's.
    # Java's ChoiceFormat.
    | \{{\d++,\ ?choice,\ ?-?\d++[\#<] | \}}(?<=\{{\d,\ ?choice,(?:[^{{}}]|\{{[^{{}}]*+\}}){{1,300}}\}})
"""
_CHOICE_LIMIT = r"\|-?\d++[\#<](?<=\{\d,\ ?choice,.{1,300})"

_PIECES = rf"""
      (?P<pair> {_PAIR} )
    | (?P<break> {_CHOICE_LIMIT} )
    | (?P<variable> {_CODE_ELEMENT} | {_SUBSTITUTION} )
    | (?P<break> {_BREAK} )
    | (?P<tag> {TAG} | {_CONTROL} | {_BRACKETED_TAG} )
    | (?P<literal> {_LITERAL} )
    | (?P<word> {_NAME_OR_DIRECTIVE} )
    | (?P<variable> {VARIABLE} )
    | (?P<word> {_WORD} )
"""
_SIGNS = r"[<%{}$&`/~\\|\n\t*\[\]:@.\#!^-](?<![.:!-](?=\ |$))"

# Most texts have no piece, and this finds that out quickly. `re` is fast at a class that comes first.
MAY_HOLD_ONE = re.compile(
    r"[<%{$&@`/\\_|\n\t*\[=:.(yYME+#-](?:(?<![:.(yYME+#-])|(?<=[:.])[A-Za-z0-9]|(?<=::|\+\+|##)"
    r"|(?<=-)(?:[->]|[md]\b)|(?<=\()\)|(?<=y)y|(?<=Y)[Y\W]|(?<=M)M|(?<=E)EE)"
)
OPENS_WITH_A_LETTER = re.compile(
    r"[@_\\]|:/|/(?<=src/|usr/|lib/|tmp/)|\(\)|mailto:|\w\.(?:[A-Za-z]|[37][a-z])"
)
# Trying the pieces only where one can begin is several times faster.
AT_SIGNS = rf"(?={_SIGNS})(?:{_PIECES})"
AT_SIGNS_AND_WORDS = rf"(?={_SIGNS}|(?<![A-Za-z0-9])\w[^\s.@_:(/\\]{{0,200}}+[.@_:(/\\]\S)(?:{_PIECES})"
# This adds what still shows of an ICU message whose braces do not fit together.
IN_BROKEN_MESSAGE = (
    r"(?P<break> \{\s*+\w++\s*+,\s*+\w++\s*+,\s*+(?:offset:\d++\s*+)?=?\w++\s*+\{"
    rf"| \}}\s*+(?:=?\w++\s*+\{{|\}})? ) | (?P<variable>\#) | {_PIECES}"
)

CONTROL = regex.compile(_CONTROL, regex.VERBOSE)
# These are filled in by their order, which a translation therefore cannot change.
UNNUMBERED = regex.compile(rf"%{DIRECTIVE}[sdifuxXcvq@]|\{{(?:[:!][^{{}}]*)?\}}")


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile one of the three large patterns when it is first needed, since each takes 30 ms."""
    return regex.compile(pattern, regex.VERBOSE)
