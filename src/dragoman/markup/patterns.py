"""The regular expressions with which `grammar` finds placeholders.

The strings are for `regex.VERBOSE`. In `_PLACEHOLDER`, the name of the group that matches is the kind of
the placeholder. Most repeats are bounded or possessive, to limit backtracking on long input.
"""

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

# An element such as `<code>` is one placeholder, together with its content.
_CODE_ELEMENT = rf"""
    <(?P<element>(?i:code|kbd|samp|tt|var|pre|xliff:g)){ATTRIBUTES}>(?s:.{{0,2000}}?)</(?P=element)>
"""
# A template's conditions and loops decide whether the text between them is shown, so they never move.
_CONTROL = r"""
      \{\{~?\ ?(?:[\#^]|else\b)[^{}\n]{0,200}+\}\}
    | \{%-?\ ?(?:(?:end)?(?:if|for|unless)|el(?:se|s?if)|empty|plural)\b[^{}\n]{0,200}?%\}
"""
# BBCode, WordPress and Ren'Py have these. Only the closing tag tells an opening one from a variable or prose.
_BRACKETED_TAG = r"""
      \{\{?/[A-Za-z][\w.-]*+\}\}? | \[/(?P<name>[a-z]++)\](?<=\[(?P=name)[\]=\ ].{0,700})
    | \[(?P<name>[a-z]++)(?:[=\ ][^\[\]\n]{1,200}+)?\](?=.{0,500}?\[/(?P=name)\])
    | \{\{(?P<name>\w++)\}\}(?=.{0,500}?\{\{/(?P=name)\}\})
    | \{\#?(?P<name>[a-z]++)(?:=[^{}\n]{1,200}+)?\}(?=.{0,500}?\{/(?P=name)\})
"""

_SPHINX_ROLE = r"(?::[A-Za-z][\w.+-]*+(?::[\w.+-]++){0,2}:|\{[a-z][\w:-]*+\})"
_PROSE_ROLES = "guilabel|menuselection|emphasis|strong|dfn|title-reference"
# This is lightweight markup around words that are translated. The alternatives are a Sphinx role for prose,
# a role with a target, a reStructuredText link, a Markdown link, and emphasis with asterisks.
_PAIR = rf"""
      (?P<open>(?::(?:{_PROSE_ROLES}):|\{{(?:{_PROSE_ROLES})\}})`)[^`\n]{{1,300}}+(?P<close>`)
    | (?P<open>{_SPHINX_ROLE}`)[^`<\s][^`<\n]{{0,300}}?(?P<close>\ <[^`<>\n]{{1,300}}+>`)
    | (?P<open>`)[^`<\s][^`<\n]{{0,300}}?(?P<close>\ <[^`<>\n]{{1,300}}+>`__?)
    | (?P<open>[!^]?\[)[^\[\]\n]{{1,300}}+
      (?P<close>\]\((?:(?:[^\s()]|\([^\s()]{{0,100}}+\)){{1,500}}+(?:\ "[^"\n]{{0,200}}+")?|inflect:\ true)\))
    | (?<!{LETTER}|[*\\])(?P<open>\*{{1,3}}+)(?![\s.,;)\]/]|(?<=\p{{Quotation_Mark}}\*)\p{{Quotation_Mark}})
      [^*\n]{{1,300}}+(?<![\s\\(])(?P<close>(?P=open))(?!{LETTER}|\*)
"""
# Literals are addresses, code in backticks, footnote references, comments, entities and `%%`.
_LITERAL = rf"""
      {ADDRESS}
    | ``[^\n]{{1,300}}?`` | {_SPHINX_ROLE}`[^`\n]{{1,300}}+` | `[^`\n]{{1,200}}+`(?:__?(?!\w))?
    | \[(?:\d++|\#[\w-]*+|\*|[A-Za-z][\w.-]*+)\]_(?!\w)
    | <!--(?s:.{{0,500}}?)-->
    | &(?:[a-zA-Z]\w{{1,30}}+|\#\d++|\#[xX][0-9a-fA-F]++);
    | (?!{DOUBLY_SIGNED})%%
"""
# This is a substitution of reStructuredText, such as `|release|`.
_SUBSTITUTION = rf"(?<!{LETTER}|[|.!?}}])\|[A-Za-z][\w.-]*+(?:\ [\w.-]++){{0,3}}\|(?:__?)?(?!{LETTER}|\|)"

# Drupal's `%site` cannot be told from `%s` before a word, which a translator may change.
_NAME_OR_DIRECTIVE = r"(?<!\d\s?)%[sd](?a:[a-z]{3}\w*+)(?![\w.-]*+%)"

_FILE_STEM = rf"{LETTER}++(?:[-+]{LETTER}++){{0,10}}+"
_EXTENSION = r"""(?a:
      [a-z][a-z0-9]++ | 7z | 3gp | 3ds
    | BAT|BMP|CSV|DAT|DLL|DOCX?|EXE|GIF|HTML?|INI|JPE?G|JSON|LOG
    | MD|MOV|MP[34]|NET|PDF|PNG|SYS|TXT|XLSX?|XML|ZIP
)(?![A-Za-z0-9_])"""
# These abbreviations have the shape of a file's name.
_ABBREVIATION = r"""(?i:
    (?:op|loc)\.cit | p\.ex | (?:dott|prof)\.ssa | sig\.[rn]a | (?:dipl|mag|univ|dr)\.(?:ing|inž|sc|med|phil)
)\b"""
_NOT_MONEY = r"(?![\d\p{Latin}]|[.,]\d|\ [mbt]r?illion)"
# A folder's name may go on after a space if a separator or its capitals show where it ends.
_MORE_WORDS = r"(?<!\.)(?:\ (?:and\ )?[\p{Lu}\d(][\w.()-]{0,30}+){1,4}"
_SPACED_NAME = r"""(?:
      Program\ Files(?:\ \(x86\))? | Common\ Files | Documents\ and\ Settings | Local\ Settings | Start\ Menu
    | My\ (?:Documents|Games|Music|Pictures|Videos) | Saved\ Games | Application\ (?:Data|Support)
)"""
_PATH_NAME = rf"(?:{LETTER}|[.~-])*(?:{LETTER}|~)"
_PATH_COMPONENT = rf"(?:/(?:{_SPACED_NAME}|{_PATH_NAME}(?:{_MORE_WORDS}(?=/\w))?))"
# This is the rest of a Windows path after its first backslash: folders, then perhaps a last name.
_WINDOWS_TAIL = rf"""
    (?:[\w.$~-]{{1,80}}+(?:(?:{_MORE_WORDS}|(?<!\.)\ [a-z]++)(?!\\[nt]))?\\{{1,2}}+){{0,40}}+
    (?: {_SPACED_NAME} | [A-Z][A-Za-z]++(?:\ [A-Z][A-Za-z]++){{1,3}}(?![\w:]|\.\w)
      | (?:{LETTER}|[.$~*-])*(?:{LETTER}|\$) | [^\W\p{{Hiragana}}]++ )?
"""
_ENVIRONMENT = r"(?:\$[A-Z_]{3,40}|\$[{(][A-Z_]{3,40}[})]|%[A-Za-z_]{3,40}%|\$env:\w{1,40})"
_ANY_VARIABLE = r"(?:[$%]\w{1,40}|[$%]?[{<%]\w{0,40}[}>%])"
# A backslash may also begin an escape such as `\n`, or a command of TeX or of a game's script.
_NOT_AN_ESCAPE = r"(?![nrt]|N[A-Z]|u[0-9a-fA-F]{4}|\w++[{\[])"
# The first three alternatives are Unix paths, and the others Windows paths. `%s/month` is no path.
# A variable in a path stays a placeholder of its own, and `roles` joins the two.
_PATHS = rf"""
      (?<![\w.:/])(?: (?:~|\.\.?|[A-Z]:|src|usr|lib|tmp){_PATH_COMPONENT}++/? | {_PATH_COMPONENT}{{2,}}+/? )
    | (?<![^\s("'])(?: {_PATH_COMPONENT}/(?=[$%{{<]) | /(?:etc|usr|tmp|var|opt|bin|dev|home|root)\b/? )
    | (?=/)(?: (?<={_ENVIRONMENT}|[a-z]/{_ANY_VARIABLE}){_PATH_COMPONENT}++/?
              | (?<={_ANY_VARIABLE}){_PATH_COMPONENT}{{2,}}+/? )
    | (?<!{LETTER}|[.:/\\])(?:[A-Za-z]:(?<![a-z]:(?=\\[nt]))|(?<![^\s("'])\.\.?|~|\\(?=\\\w)|HK[A-Z_]{{2,}}+)
      \\{{1,2}}+{_WINDOWS_TAIL}
    | (?=\\)(?:(?<={_ENVIRONMENT})\\|(?<={_ANY_VARIABLE})\\{_NOT_AN_ESCAPE})\\?+(?=[\w.]{{2}}){_WINDOWS_TAIL}
    | (?<!{LETTER}|[-.\\]){_FILE_STEM}\\{{1,2}}+(?:(?<=[A-Z]\\)|(?=[A-Z]|\w++\\))
      {_NOT_AN_ESCAPE}(?=\w\w){_WINDOWS_TAIL}
"""
# Code that is known by its shape: paths, options, calls, dotted names, files, snake_case and escapes.
_WORD = rf"""
      {_PATHS}
    | (?<![\w-])--[a-z][a-zA-Z-]*[a-zA-Z](?!\w) | (?<=\ )-->(?=\ )
    | (?<![\w.])(?a:[A-Za-z][\w.]*+\(\))(?!\w)
    | (?<![\w./-])(?a:[a-z]{{2,}}+(?:\.[A-Za-z]\w++(?:-[a-z]++)*+){{2,}}+)(?![\w/:@])
    # Files and hosts, perhaps with folders before them or a port and a path after them.
    | (?<!{LETTER}[-+./\\]?)(?!{_ABBREVIATION}|\d++\.|{LETTER}\.(?:[a-z]{{1,2}}\.))
      (?:(?a:[\w.-]{{1,60}}+[/\\])){{0,10}}{_FILE_STEM}(?:\.{_FILE_STEM}){{0,10}}
      (?:\.{_EXTENSION}|(?<=[a-z]{{3}})\.[chR](?![\w.]\w|\w))(?::\d{{2,5}}+)?{_PATH_COMPONENT}*+
    | (?<![\w.…)\]}}>!?"'”’%]|[\w.]\*)\*?(?:\.{_EXTENSION})++{_PATH_COMPONENT}*+
    | (?<=[^\W\p{{Latin}}\d]|[\s(]["'])(?<!{LETTER})(?:\.{_EXTENSION})++
    | (?<![\w.])(?a:[a-z][a-zA-Z\d]*+(?:_[a-zA-Z\d]++)++ | __(?:[a-z]\w{{0,60}}|[A-Z_]{{2,60}})__)(?!\w)
    | (?<![\w@])@(?a:[A-Za-z_]\w++(?:/\w++|@(?!\w))?)                # Drupal, Android and mentions
    # Browser extensions count from $1. Any other lone digit after the sign is money.
    | (?<![A-Z])\$(?:1|[2-9](?:(?<=\$1\D.{{0,200}})|(?=.{{0,200}}?\$1{_NOT_MONEY}))){_NOT_MONEY}
    | \\u[0-9a-fA-F]{{4}} | \\t(?![a-z]{{2}})
"""
# Symfony, Laravel and Vue separate the forms of a plural with bars, and may put a range before each.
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

# The first alternative that matches wins, which is why some kinds come twice.
_PLACEHOLDER = rf"""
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

# Most texts have no placeholder, and this finds that out quickly. `re` is fast at a class that comes first.
PREFILTER = re.compile(
    r"[<%{$&@`/\\_|\n\t*\[=:.(yYME+#-](?:(?<![:.(yYME+#-])|(?<=[:.])[A-Za-z0-9]|(?<=::|\+\+|##)"
    r"|(?<=-)(?:[->]|[md]\b)|(?<=\()\)|(?<=y)y|(?<=Y)[Y\W]|(?<=M)M|(?<=E)EE)"
)
# Without one of these, no placeholder starts with a letter, and the quicker `AT_SIGNS` is enough.
WORD_START_PREFILTER = re.compile(
    r"[@_\\]|:/|/(?<=src/|usr/|lib/|tmp/)|\(\)|mailto:|\w\.(?:[A-Za-z]|[37][a-z])"
)
# Trying the alternatives only where a placeholder can begin is several times faster.
AT_SIGNS = rf"(?={_SIGNS})(?:{_PLACEHOLDER})"
AT_SIGNS_AND_WORDS = rf"(?={_SIGNS}|(?<![A-Za-z0-9])\w[^\s.@_:(/\\]{{0,200}}+[.@_:(/\\]\S)(?:{_PLACEHOLDER})"
# This also finds the remains of the syntax of an ICU message whose braces do not fit together.
IN_BROKEN_MESSAGE = (
    r"(?P<break> \{\s*+\w++\s*+,\s*+\w++\s*+,\s*+(?:offset:\d++\s*+)?=?\w++\s*+\{"
    rf"| \}}\s*+(?:=?\w++\s*+\{{|\}})? ) | (?P<variable>\#) | {_PLACEHOLDER}"
)

CONTROL = regex.compile(_CONTROL, regex.VERBOSE)
# These are filled in by their order, which a translation therefore cannot change.
UNNUMBERED = regex.compile(rf"%{DIRECTIVE}[sdifuxXcvq@]|\{{(?:[:!][^{{}}]*)?\}}")


@cache
def compile_scanner(pattern: str) -> regex.Pattern[str]:
    """Compile one of the three large patterns when it is first needed, since each takes 30 ms."""
    return regex.compile(pattern, regex.VERBOSE)
