"""Regular expressions for text that must not be split: addresses, tags, variables, emoji and the like.

`markup` masks such text before an engine sees it, and the tokenisers keep it whole where it is not masked.
The strings here are for `regex.VERBOSE`, and have no capturing groups, so that they can be combined.
"""

import regex

from dragoman.text.script import UNSPACED

# This is a word character of a script with spaces. In other scripts, a word may touch a placeholder.
LETTER = rf"[^\W{UNSPACED}]"

TAG_NAME = r"[A-Za-z][\w:.-]*+"
_ATTRIBUTE_NAME = r"[A-Za-z:@\#*(\[][\w:.()\[\]-]*+"
ATTRIBUTES = (
    rf"""(?:\s+{_ATTRIBUTE_NAME}\s*=\s*(?:"[^"]{{0,2000}}+"|'[^']{{0,2000}}+'|[^\s"'<>]++)"""
    rf"(?:\s+{TAG_NAME}(?!\s*=))*)*+"
)
TAG = rf"""
      </{TAG_NAME}\s*> | <{TAG_NAME}{ATTRIBUTES}\s*(?:…|\.\.\.)?/?>
    | </[0-9]{{1,3}}> | <[0-9]{{1,3}}(?:\ ?/)?>                              # i18next and Lingui
"""

ADDRESS = r"""
      (?:https?://|s?ftp://|file://|mailto:|www\.)[!#-;=?-~\p{Latin}]*[\p{Latin}\d_/]
    | (?a:(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+)
"""

# These are the flags, width, precision and length of a printf directive.
DIRECTIVE = r"[-+\#0,]{0,2}(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:(?:hh?|ll?|[zjt])(?=[diuxXof])|L(?=[fgn]))?"
_PERCENT_VARIABLE = rf"""
      %\([\w.-]++\){DIRECTIVE}[a-zA-Z]                                       # Python
    | %\{{[\w.]++\}} | %<\w++>(?:{DIRECTIVE}[a-zA-Z])?                       # Ruby
    | %(?:\d++\$)?\#@\w++@                                                   # Xcode's plurals
    | %(?:\d++\$|\[\d++\])(?:t(?=[a-zA-Z])|{DIRECTIVE})[a-zA-Z@]             # C, Android and Go, numbered
    | %L?\d++(?:![a-z]{{1,3}}!|(?![A-Za-z_$]|\.\d++l?[a-z]))                 # Qt and Windows
    | (?<!\d)%(?![sd](?:[A-Z]\w*+|\w?)%[\w.]|(?:ll?|z)[dui]\W|[a-zA-Z]\W)
      (?a:[A-Za-z_][\w.-]{{1,60}}+)%                                         # Symfony and Windows
    | %[A-Z_]{{3,}}+                                                         # LibreOffice
    | (?<!\d\s?)%(?![sd](?:[A-Z_\d]|[a-z]{{0,2}}+(?![a-z_]))|(?:hh?|ll?|[zj])[duif][a-z]{{0,2}}+(?![a-z]))
      (?a:[a-z]\w{{2,}}+)                                                    # Drupal
    | (?<!\d)%{DIRECTIVE}[a-zA-Z@](?![a-z]{{3}})                             # printf
    | %\d++(?!\$)
"""
_BRACED_VARIABLE = r"""
      \{\{\{[^{}\n]{1,200}+\}\}\} | \{\{[^{}\n]{1,200}+\}\}                  # Mustache, Angular, i18next
    | \{%[^{}\n]{1,200}?%\} | <%[^\n]{1,200}?%> | <\?(?:php|=)[^\n]{1,200}?\?>
    | [$\#]\{[^{}\n]{1,200}+\}                                               # JavaScript, Kotlin and Ruby
    | \{[\w.\[\]-]*+(?:,\ ?-?\d++)?(?:![rsa])?(?::[^{}\n]{0,40}+)?\}         # Python and .NET
    | \{\ ?[\w.]++\ ?(?:,\ ?[\w\#.:]{1,40}+){0,2}\ ?\}                       # Vue and Java
    | \{\ ?\w++\ ?,\ ?(?:number|date|time)\ ?,[^{}\n]{1,80}+\}               # ICU
    | \{\ ?(?:\$\w|-[a-z]|[A-Z]++\()[^{}\n]{0,100}+\}                        # Fluent and Angular
    | \{'[^{}'\s]{1,20}+'\}                                                  # Vue's literal signs
"""
_OTHER_VARIABLE = rf"""
      \$t\((?:[^()\n]|\([^()\n]{{0,100}}+\)){{1,300}}+\)                     # i18next's nesting
    | (?a:\$\(\w++\) | \$(?:env:)?[A-Za-z_]\w*+\$?)                          # shells, browser extensions
    | \\\((?a:[A-Za-z_][\w.]*+)\)                                            # Swift
    | @(?:\.[a-z]++)?:(?a:\w++(?:[.-]\w++)*+|\([\w.-]++\))                   # Vue's linked messages
    | (?<!{LETTER}["”]?|[)\[\]}}:%]|</\w{{1,20}}>)(?<!\w(?=:[A-Z]))
      :(?a:[A-Za-z]\w++|n(?!\w))(?a::[a-z]\w++)*+(?!\p{{Latin}})             # Laravel
"""
# This matches `%%name%%`, `@@name@@`, `$$name$$` and `##name##`.
DOUBLY_SIGNED = "|".join(
    rf"{sign}{{2}}(?a:[A-Za-z_][\w.-]{{1,60}}+){sign}{{2}}" for sign in ("%", "@", r"\$", r"\#")
)
# Each lookahead skips a group of alternatives that cannot start with this character.
VARIABLE = rf"""
      (?=[%@$\#]{{2}})(?:{DOUBLY_SIGNED})                                    # mailing tools and templates
    | (?=%)(?:{_PERCENT_VARIABLE})
    | (?=[{{<$\#])(?:{_BRACED_VARIABLE})
    | (?=[$\\@:])(?:{_OTHER_VARIABLE})
"""

# These are not masked, but are still one token: loose tags, `R&D`, times, `[]`, `||` and emoji.
_UNMASKED = r"""
      </?\w[^<>]*>
    | \b[a-zA-Z0-9]++(?:[&_]+[a-zA-Z0-9]+)+\b
    | \b\d+(?::\d\d)+\b
    | \[\] | \|{2,}
    | (?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[\d#*]\uFE0F)\X
"""

# A mask token makes no variable together with the signs before it, as in `Job #{0}`.
_SIGN_AND_MASK_TOKEN = r"[\#%{]{1,2}\{[0-9]++\}"

PROTECTED_TOKEN = regex.compile(
    rf"{ADDRESS} | (?!{_SIGN_AND_MASK_TOKEN})(?:{VARIABLE}) | {_UNMASKED}", regex.VERBOSE
)
