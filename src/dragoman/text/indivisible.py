"""Addresses, tags, variables and emoji: text whose parts mean nothing on their own."""

import regex

INDIVISIBLE = regex.compile(
    r"""
      (?:https?://|www\.)[!-~\p{Latin}]*[\p{Latin}\d_/]
    | (?a:(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+)
    | </?\w[^<>]*>
    | (?<!\d)%(?:\(\w+\)|\d+\$)?\d*(?:\.\d+)?l*[sdifu](?![a-z])
    | \$?\{[\w.:!]*\}
    | \b[a-zA-Z0-9]++(?:[&_]+[a-zA-Z0-9]+)+\b
    | \b\d+(?::\d\d)+\b
    | \[\] | \|{2,}
    | (?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[\d#*]\uFE0F)\X
    """,
    regex.VERBOSE,
)
