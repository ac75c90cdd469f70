"""A small, hard document of each format, and an outside reader's view of its structure."""

import io
import re

import docx
import polib
import pysubs2
from bs4 import BeautifulSoup
from docx.oxml import parse_xml
from lxml import etree

from dragoman.markup.grammar import find_placeholders

TEXTS = {
    "a.txt": """A title

  The ferry left the harbour long before anybody had thought
  of asking where it was going, and it never came back to the
  island at all.

- See www.example.org\tor %s
""",
    "a.srt": """1
00:00:01,000 --> 00:00:02,000 X1:10 X2:20
<i>The ferry left the harbour</i>

2
00:00:02,200 --> 00:00:04,000
<i>long before anybody
had asked.</i>

3
00:00:05,000 --> 00:00:06,000
{\\an8}- Was it <b>ours</b>?
- It was.

4
00:00:07,000 --> 00:00:08,000
1987
""",
    "a.vtt": """WEBVTT - A title

NOTE Keep this note

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 line:0 align:start
<v Ana>Salt &amp; pepper, <c.loud>please</c>!

00:03.000 --> 00:04.000
Sing <00:03.500>along
with <i>me</i>.
""",
    "a.ass": """[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Default,Sans,40

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ana,0,0,0,,{\\pos(1,2)}Yes, I {\\i1}did{\\i0} see\\Nthe {\\c&HFF&}red ferry.
Comment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,Keep this note
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}
""",
    "a.po": r"""msgid ""
msgstr ""
"Language: pl\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);\n"

#: a.c:1
#, c-format
msgid "\nCopied %s to %-*s, 5%% \"done\"\n"
msgstr ""

#, python-brace-format
msgctxt "menu"
msgid "_Open {name} in <b>{{braces}}</b>"
msgstr ""

#, python-format
msgid "%(count)d ferry"
msgid_plural "%(count)d ferries"
msgstr[0] ""
msgstr[1] ""
msgstr[2] ""

msgid "Keep this note"
msgstr "Gotowe"
""",
    "a.xlf": """<?xml version='1.0'?>
<xliff version='1.2' xmlns='urn:oasis:names:tc:xliff:document:1.2'>
 <file original='a' source-language='en' target-language='pl' datatype='html'><body>
  <!-- <source>Keep this note</source> -->
  <trans-unit id='1'>
   <source>A <g id='1'>red &amp; old</g> ferry<x id='2'/> of <ph id='3'>%s</ph></source>
   <note>A note</note>
  </trans-unit>
  <trans-unit id='2'><source><bpt id='1'>&lt;b></bpt>Stop<ept id='1'>&lt;/b></ept> it</source><target state='new'/></trans-unit>
  <trans-unit id='3'><source>Go. Now.</source><seg-source><mrk mtype='seg' mid='1'>Go.</mrk> <mrk mtype='seg' mid='2'>Now.</mrk></seg-source></trans-unit>
  <trans-unit id='4' translate='no'><source>Keep this note</source></trans-unit>
  <trans-unit id='5'><source>Keep this note</source><target state='final'>Gotowe</target></trans-unit>
 </body></file>
</xliff>
""",
    "a.xliff": """<?xml version="1.0" encoding="UTF-8"?>
<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="pl"><file id="f">
 <unit id="1">
  <segment><source>A <pc id="1">red</pc> ferry of <ph id="2"/>.</source></segment>
  <ignorable><source> </source></ignorable>
  <segment state="initial"><source><sc id="3"/>Stop<ec startRef="3"/> <mrk id="4" translate="no">Keep this note</mrk> now</source></segment>
 </unit>
</file></xliff>
""",
    "a.html": """<!DOCTYPE html>
<html><head><meta charset="utf-8"><title>The ferry</title>
<style>p > b { color: red }</style><script>let a = "<p>Keep this note</p>";</script></head>
<BODY>
<p class=lead>Take the <a href="/a?b=1&amp;c=2" title='Our ferry'>red <b>old</b>
   ferry</a> <img src=a.png alt="A boat"> to <code>Keep this note</code>,<br>then walk 2&nbsp;km.
<p translate="no">Keep this note
<ul><li>Salt &amp; <span class="notranslate">Keep <i>this</i> note</span><!-- Keep this note --> pepper<li><a href="#">Home</a></ul>
<div translate=no>Keep this note<p translate=yes>But not this</p></div>
<pre>Keep this note</pre> <svg><g><text>Keep this note</text></g></svg>
</BODY></html>
""",
}
_BLOCKS = ["p", "li", "div", "head", "body"]
_W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_FIELD = '<w:fldChar w:fldCharType="{}"/>'.format
_RUNS = [
    '<w:hyperlink {} w:anchor="top"><w:r><w:rPr><w:u w:val="single"/></w:rPr><w:t>the harbour</w:t></w:r></w:hyperlink>',
    '<w:bookmarkStart {} w:id="1" w:name="top"/>',
    '<w:r {}><w:t xml:space="preserve"> on page </w:t></w:r>',
    '<w:bookmarkEnd {} w:id="1"/>',
    f"<w:r {{}}>{_FIELD('begin')}<w:instrText> PAGE </w:instrText>{_FIELD('separate')}<w:t>1</w:t>{_FIELD('end')}</w:r>",
    '<w:r {} xmlns:v="urn:schemas-microsoft-com:vml"><w:pict><v:rect style="width:90pt;height:30pt"><v:textbox>'
    "<w:txbxContent><w:p><w:r><w:t>In a box</w:t></w:r></w:p></w:txbxContent></v:textbox></v:rect></w:pict></w:r>",
    "<w:r {}><w:tab/><w:t>Then stop.</w:t></w:r>",
]


def word_document(opening="The "):
    made = docx.Document()
    made.add_heading("The ferry", 1)
    paragraph = made.add_paragraph(opening)
    for text in ("re", "d"):  # Word cuts runs anywhere.
        paragraph.add_run(text).bold = True
    paragraph.add_run(" ferry ")
    paragraph.add_run("left ").italic = True
    paragraph._p.extend(parse_xml(run.format(_W)) for run in _RUNS)
    made.add_table(1, 2).cell(0, 1).text = "Salt & pepper"
    made.sections[0].header.paragraphs[0].text = "A header"
    made.save(packed := io.BytesIO())
    return packed.getvalue()


SAMPLES = {name: text.encode() for name, text in TEXTS.items()} | {"a.docx": word_document()}


def write(folder, name):
    (folder / name).write_bytes(SAMPLES[name])
    return folder / name


def pieces(text):
    return sorted(piece.text for piece in find_placeholders(text) if piece.kind in ("tag", "variable"))


def structure(path):
    """Equal for a file and its translation."""
    if path.suffix == ".txt":
        return [
            (re.match(r" *", line)[0], line.count("\t"), bool(line)) for line in path.read_text().split("\n")
        ]
    if path.suffix in (".srt", ".vtt", ".ass"):
        overrides = re.compile(r"</?[bicv][^<>]*>" if path.suffix == ".vtt" else r"\{\\[^}]*\}|</?[bi]>")
        marks = sorted(overrides.findall(path.read_text()))
        return marks, [(cue.start, cue.end, cue.type, cue.style, cue.name) for cue in pysubs2.load(path)]
    if path.suffix == ".po":
        return [
            (entry.msgctxt, entry.msgid, entry.occurrences, len(entry.msgstr_plural))
            for entry in polib.pofile(path.read_text())
        ]
    if path.suffix == ".html":
        page = BeautifulSoup(path.read_text(), "lxml")
        kept = [element.text for element in page.select("script, style, code, pre, svg, .notranslate")]
        return kept, sorted(
            (
                element.name,
                (element.find_parent(_BLOCKS) or page).name,
                sorted(element.attrs),
                element.get("href", ""),
            )
            for element in page.find_all()
        )
    if path.suffix == ".docx":
        body = docx.Document(path).element.body
        names = (etree.QName(element).localname for element in body.iter())
        return sorted(name for name in names if name not in ("r", "t", "rPr", "b", "i", "u"))
    root = etree.parse(path).getroot()
    sides = [
        element
        for element in root.iter("{*}source")
        if not element.xpath("ancestor::*[@translate]") and element.getparent().get("id") != "3"
    ]
    sides = [next(filter(len, element.getparent().findall("{*}target")), element) for element in sides]
    return [sorted((code.tag, code.items()) for code in side.iterdescendants()) for side in sides]
