"""What the grammar takes for a placeholder, and what it leaves to the engine."""

import engines
import pytest
import regex

import dragoman
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.masking import mask, mask_pair
from dragoman.markup.validation import find_placeholder_error
from dragoman.text.tokeniser import Tokeniser

VARIABLES = r"""
    %user% %user_name% %user.name% %count% %id% %APPDATA% %name %site %url %arg
    :attribute :Attribute :NAME :first_name :n
    %1 %L1 %n %Ln %1!s! %@ %1$@ %lld %#@photos@ %1$#@photos@ %2$.1f %1$tY %,d %.*s %zu %hhd %[1]s %+v
    %{count} %<name>s %<price>.2f #{name} \(name) $USER$ $HOME $t(key) $t(common:app.name)
    {{name}} {{{raw}}} {$START_LINK} {0:N2} {0,-10:C} {n!r} @:common.save @.lower:save {'@'} |release| |logo|_
    %%name%% @@name@@ ##name## $$name$$ $env:PATH
""".split()
PLACEHOLDERS = [
    *VARIABLES,
    *r"""
    index.html README.md scene.blend archive.tar.gz main.c PHOTO.JPG my-file_2.txt résumé.pdf отчёт.docx a.out
    .gitignore .env.local *.odt .NET Node.js src/app/main.py ~/.bashrc ./configure ../docs \\server\share
    example.com docs.example.co.uk/en/start db.example.org:5432 os.path.join app-1.2.zip __name__ @count @string/title $1
    1.2.3 v2.5 2.x 3.0-beta2 192.168.1.10 [1]_ [#note]_ <0/> ``save`` :ref:`install` :py:func:`os.open` {doc}`intro`
    dd/MM/yyyy YYYY-MM-DD HH:mm:ss mm/dd/yy yyyyMMdd yyyy-MM-dd'T'HH:mm:ss.SSSZ yyyy年M月d日 %Y-%m-%d %-d.%-m.%Y
    $HOME/Documents/work ${HOME}/work $HOME/.config %APPDATA%\Mozilla\Firefox %APPDATA%\npm $env:APPDATA\Code {dir}/a/b
    HKEY_CURRENT_USER\Software\Microsoft\Office C:\Users\%USERNAME%\Documents C:\Users\<name>\Desktop /home/$USER/work
    C:\\Users\\work ..\work\files Documents\Work DOMAIN\user src/main /etc C:\ユーザー @NAME@ __NAME__
    C++ Notepad++ != -> node->next std::vector count+=1
    """.split(),
    r"C:\Program Files\Common Files\System",
    r"C:\Program Files (x86)\Mozilla Firefox",
    r"\\server\my share\work",
    "~/Library/Application Support/Firefox",
    "x != y",
    '$t(girls, {"count": {{girls}} })',
    "{{- name}}",
    "{{ total | currency }}",
    "{ name }",
    "{ $count }",
    "{ -brand-name }",
    "{0:dd MMM yyyy}",
    "{price, number, ::currency/EUR}",
    "<%= name %>",
    '<xliff:g id="name" example="Bob">%1$s</xliff:g>',
    "``a `b` c``",
    "`Python home`_",
    "<!-- a note -->",
    "MMMM Do YYYY, h:mm:ss a",
    "%a, %d %b %Y %H:%M",
]


def asked(text):
    return [run.text for run in mask(text).runs]


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_an_engine_never_sees_a_placeholder(placeholder):
    translator = engines.scripted(str.upper)
    assert translator.translate([f"See {placeholder} then go."]) == [f"SEE {placeholder} THEN GO."]
    assert translator.asked == ["See {0} then go."]


@pytest.mark.parametrize("placeholder", [placeholder for placeholder in VARIABLES if "|" not in placeholder])
def test_a_tokeniser_keeps_whole_what_the_grammar_masks(placeholder):
    assert Tokeniser("en").tokenise(f"See {placeholder}, then") == ["See", placeholder, ",", "then"]


@pytest.mark.parametrize(
    "text",
    [
        "I am 100% sure, 20 % of 50%off and 5%-10%",
        "Note:this is at 10:30, a ratio of 3:2 :) :D :P",
        'He said "no":never (really):ever',
        "e.g. this, i.e. that, at 5 p.m. in the U.S.A., z.B. a Ph.D. of d.o.o., op.cit.",
        "Wait...what? It ended.Then it began",
        "Take 1.5 mg, not 1,500 mg. It grew by 2.5 and cost EUR 6.5 or $2.50, $5 or $1 million",
        "In March 2.5 million came, and 1.000.000 on 12.03.2020",
        "2.5 GB are free",
        "It moves 5 mm/s or 3 mm/d. Hmm, mmm, MMM is a firm. I'd say M. d'Arc",
        '2 * 3 * 4, a*b*c, "*" or "*", f***ing [sic] (so) a || b',
        "I <3 you, and 1 < 2 > 0",
        r"and/or he/she/they, his\her, 5 EUR /month, File->Open, a + b = c, Disney+, wait...\ so",
        "amig@s, EU:s, line[:column] and ip[/prefix]",
    ],
)
def test_prose_has_no_placeholders(text):
    assert find_placeholders(text) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Click <0>Save</0> or <1><0>Quit</0></1>", ["Click Save or Quit"]),
        ("See :ref:`the guide <label>` or `our site <https://a.org>`_.", ["See the guide or our site."]),
        ("Use :menuselection:`File --> Open` or :guilabel:`Save`", ["Use File {0} Open or Save"]),
        ("A **bold** [*new* link](https://a.org/x_(y)) here", ["A bold new link here"]),
        ("Add ^[%lld item](inflect: true) now", ["Add {0} item now"]),
        ("Go [url=a.org]home[/url] {{link}}or here{{/link}} {b}now{/b}", ["Go home or here now"]),
        ('A <a :href="url" @click="go">link</a> here', ["A link here"]),
        ("Hi {{#if male}}Sir{{else}}Madam{{/if}} there", ["Hi", "Sir", "Madam", "there"]),
        ("{{#n}}Some{{/n}}{{^n}}None{{/n}}", ["Some", "None"]),
        ("Hi {% if a %}Sir{% else %}Madam{% endif %}", ["Hi", "Sir", "Madam"]),
        ("{0} No apples|{1} One apple|[2,*] :count apples", ["No apples", "One apple", "{0} apples"]),
        ("{0} None|]0,Inf[ %count% apples", ["None", "{0} apples"]),
        ("no apples | one apple | {count} apples", ["no apples", "one apple", "{0} apples"]),
        (":count apple|:count apples", ["{0} apple", "{0} apples"]),
        ("{0,choice,0#no files|1#one file|1<{0} files}", ["no files", "one file", "{0} files"]),
        ("%sSettings%s, %dx%d, %d%% and %dms", ["{0}Settings{1}, {2}x{3}, {4}{5} and {6}ms"]),
        ("From :min-:max, L':attribute", ["From {0}-{1}, L'{2}"]),
        (":attributeは:max文字、%1件、index.htmlを", ["{0}は{1}文字、{2}件、{3}を"]),
        ("%s/month or {price}/year", ["{0}/month or {1}/year"]),
        (r"Copy C:\work to D:\files. Then go", ["Copy {0} to {1}. Then go"]),
        (r"Open %s\nSave it:\nGo to $NAME\nand back", ["Open {0}", "Save it:", "Go to {0} and back"]),
        (r"%APPDATA%\Codeを開く、x!=yの時、C++で", ["{0}を開く、{1}の時、{2}で"]),
        ("Move $2 to $1", ["Move {0} to {1}"]),
        (
            "Versions 2.5 and 2.6, section 4.1, Fig. 3.2, § 1.4",
            ["Versions {0} and {1}, section {2}, Fig. {3}, § {4}"],
        ),
        (
            "Python 3.11, macOS 10.15, with Inkscape 1.2, or 4.2 or later",
            ["Python {0}, macOS {1}, with Inkscape {2}, or {3} or later"],
        ),
        ("2.5 Installing it", ["{0} Installing it"]),
        (
            "Siehe Abschnitt 2.5, la versión 3.1, в версии 1.2",
            ["Siehe Abschnitt {0}, la versión {1}, в версии {2}"],
        ),
        ("バージョン2.5の第3.1節", ["バージョン{0}の第{1}節"]),
        ("%d de %B de %Y", ["{0} de {1} de {2}"]),
    ],
)
def test_only_words_are_translated(source, expected):
    assert asked(source) == expected
    [[hypothesis]] = dragoman.load("pseudo").hypotheses([source])
    assert not hypothesis.failed
    placeholders = [placeholder.text for placeholder in find_placeholders(source)]
    assert regex.search(".*".join(map(regex.escape, placeholders)), hypothesis.text)


@pytest.mark.parametrize(
    "pattern",
    [
        "MMM d, y",
        "EEEE, d MMMM",
        "d 'de' MMMM",
        "h:mm a",
        "M/d/yy",
        "M/d",
        "dddd",
        "[Today at] h:mm A",
        "F j, Y",
        "Y-m-d H:i:s",
        "g:i a",
        "N j, Y, P",
        "d/m/Y",
    ],
)
def test_a_date_pattern_is_copied(pattern):
    assert dragoman.load("pseudo").translate([pattern]) == [pattern]


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%m/%d/%Y %I:%M %p", "%d de %B de %Y, %H:%M"),
        ("%I:%M %p", "%R"),
        ("%shint: %lis, %lu by %lu", "%sipucu: %li sn, %lu-mal-%lu"),
        ("50% done", "%50 tamam"),
        ("Note: this", "Remarque :ceci"),
    ],
)
def test_what_a_translator_may_write_is_no_fault(source, translation):
    assert find_placeholder_error(source, translation) is None


def test_a_mask_token_is_a_token_of_its_own():
    assert Tokeniser("en").tokenise("Job #{0} {{1}}") == ["Job", "#", "{0}", "{", "{1}", "}"]


def test_a_translated_variable_is_a_fault():
    assert (
        find_placeholder_error("The :attribute of %user%", "Le :attribut de %user%")
        == "lost :attribute; added :attribut"
    )


def test_a_variable_in_a_path_must_stay_where_a_folder_may_be_translated():
    assert find_placeholder_error("Open $HOME/Documents", "Odpri $HOME/Dokumenti") is None
    assert find_placeholder_error("Open $HOME/Documents", "Odpri Dokumenti") == "lost $HOME"


def test_training_masks_a_version_on_both_sides():
    assert mask_pair("Open my.odt in version 2.5", "Fungua toleo 2.5 yangu.odt") == (
        "Open {0} in version {1}",
        "Fungua toleo {1} {0}",
    )
