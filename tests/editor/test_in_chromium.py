"""The editor as a translator uses it."""

import io
import zipfile
from contextlib import ExitStack

import docx
import novels
import openpyxl
import pytest
from commands import Server
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=\"document.title = 'run'\">"
LINES = [
    "The dog sees the cat.",
    "The dog follows the old king.",
    "The dog sees the cat.",
    "The wolf feeds the fish 3 times.",
]


class Editor:
    """A running `dragoman edit`, which can be killed and started again at its port."""

    def __init__(self, stack, browser, arguments):
        self._stack, self._browser, self._arguments = stack, browser, arguments
        self.faults, self.port = [], 0
        self.start()

    def start(self):
        self.server = self._stack.enter_context(Server("edit", *self._arguments, port=self.port))
        self.port = int(self.server.told["url"].rpartition(":")[2])

    def visit(self, context=None, fragment="", **device):
        context = context or self._stack.enter_context(self._browser.new_context(**device))
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(self.server.told["url"] + fragment)
        return page


@pytest.fixture
def edit(browser, tmp_path, toy_model):
    with ExitStack() as stack:
        editors = []

        def started(name="a.txt", *options, lines=LINES, model=toy_model):
            if not (tmp_path / name).exists():
                (tmp_path / name).write_text("\n\n".join(lines))
            editors.append(
                Editor(stack, browser, [model, tmp_path / name, "-o", tmp_path / f"out-{name}", *options])
            )
            return editors[-1]

        yield started
        assert not any(editor.faults for editor in editors)


def field(page):
    return page.get_by_role("textbox", name="Translation")


def ready(page, grey):
    expect(page.locator(".ghost")).to_have_text(grey)
    expect(field(page)).to_be_focused()
    return page.keyboard


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def target(page, number):
    return page.locator(".row").nth(number - 1).locator(".target")


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved", timeout=20_000)


def download(page, name):
    press(page, "Control+s")
    with page.expect_download() as caught:
        page.get_by_role("dialog").get_by_role("button", name=name).click()
    press(page, "Escape")
    return caught.value.path().read_bytes()


def test_from_a_word_file_to_its_delivery_by_keyboard(edit, tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("The dog sees the ")
    paragraph.add_run("cat").bold = True
    paragraph.add_run(". The dog follows the old king.")
    document.add_paragraph("The dog sees the cat.")
    document.save(tmp_path / "a.docx")
    page = edit("a.docx").visit()
    keyboard = ready(page, "Hund vidi b1mirra/b1.")
    keyboard.type("Brundo ")
    ready(page, "vidi b1mirra/b1.")
    press(page, "Tab")
    expect(field(page)).to_have_text("Brundo vidi ")
    press(page, "Enter")
    expect(page.locator(".checks")).to_contain_text("Cannot be confirmed: lost <b1> </b1>")
    press(page, "End", "Enter")
    ready(page, "Brundo prati valdora star.")
    expect(target(page, 3)).to_have_text("Brundo vidi mirra.")
    expect(page.locator("#progress")).to_contain_text("5 of 16 words")
    press(page, "Enter")
    expect(page.locator(".match").first).to_contain_text("this project")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Every segment is confirmed")

    delivered = download(page, "Translation")
    assert delivered == (tmp_path / "out-a.docx").read_bytes()
    first, second = docx.Document(io.BytesIO(delivered)).paragraphs
    assert (first.text, second.text) == (
        "Brundo vidi mirra. Brundo prati valdora star.",
        "Brundo vidi mirra.",
    )
    assert [run.text for run in first.runs if run.bold] == ["mirra"]
    assert download(page, "Memory").count(b"<bpt ") == 2
    header, *rows = openpyxl.load_workbook(io.BytesIO(download(page, "Times"))).active.values
    effort = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(row["keystrokes"], row["word edits"]) for row in effort] == [(11, 1), (1, 0), (1, 0)]
    assert effort[0]["seconds"] > 0


def test_from_a_renpy_game_to_its_delivery(edit, tmp_path):
    (tmp_path / "novel/game").mkdir(parents=True)
    (tmp_path / "novel/game/script.rpy").write_text(novels.RENPY)
    page = edit("novel").visit()
    expect(field(page)).to_be_focused()
    press(page, "Control+f")
    page.keyboard.type("you owe")
    expect(page.locator("#shown")).to_have_text("1 segment")
    press(page, "Enter")
    expect(page.locator(".active .speaker")).to_have_text("Kit")
    expect(page.locator(".active .source")).to_contain_text("[coins]")
    expect(page.locator("#neighbours")).to_contain_text("The ferry is late.")
    expect(field(page)).to_be_focused()
    page.keyboard.type('Duguješ "mi" ')
    press(page, "F8", "F8", "F8")
    page.keyboard.type(" novčića.")
    press(page, "Enter")
    expect(page.locator(".row.confirmed")).to_have_count(1)
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Translation")))
    script = archive.read("out-novel/game/tl/croatian/script.rpy").decode()
    assert 'k "Duguješ \\"mi\\" {b}[coins]{/b} novčića.{w}' in script
    assert not any(".dragoman" in name for name in archive.namelist())


def test_a_tag_is_one_piece_that_moves(edit):
    page = edit("a.html", lines=["<p>The dog sees the <b>cat</b>.</p>"]).visit()
    ready(page, "Hund vidi b1mirra/b1.")
    press(page, "End", "ArrowLeft", "Backspace")
    expect(field(page)).to_have_text("Hund vidi b1mirra.")
    expect(page.locator(".source .missing")).to_have_text("/b1")
    press(page, "Home", *["Shift+ArrowRight"] * 4)
    page.locator(".active .source .piece").first.click()
    expect(field(page)).to_have_text("b1Hund/b1 vidi mirra.")
    press(page, "Shift+ArrowLeft", "Control+x", *["ArrowRight"] * 5, "Control+v")
    expect(field(page)).to_have_text("b1Hund vidi/b1 mirra.")
    box = field(page).bounding_box()
    field(page).locator(".piece").last.drag_to(field(page), target_position={"x": box["width"] - 20, "y": 15})
    expect(field(page)).to_have_text("b1Hund vidi mirra./b1")
    press(page, "Enter")
    assert download(page, "Translation") == b"<p><b>Hund vidi mirra.</b></p>"


def test_a_lost_connection_a_closed_page_and_a_killed_server(edit, tmp_path):
    editor = edit()
    page = editor.visit()
    ready(page, "Hund vidi mirra.").type("Prvi.")
    press(page, "Enter")
    saved(page)
    page.context.set_offline(True)
    page.keyboard.type("Drugi.")
    press(page, "Enter")
    expect(page.locator("#saving")).to_contain_text("No connection. 1 change kept")
    page.context.set_offline(False)
    saved(page)

    editor.server.kill()
    press(page, "ArrowDown")
    page.keyboard.type("Pola re")
    context = page.context
    page.close()
    editor.start()
    page = editor.visit(context)
    expect(target(page, 4)).to_have_text("Pola re")
    saved(page)
    editor.server.kill()
    editor.start()
    page = editor.visit()
    expect(field(page)).to_have_text("Pola re")
    assert download(page, "Translation").decode().split("\n\n") == ["Prvi.", "Drugi.", "Prvi.", "Pola re"]


def test_a_second_tab_follows_and_overwrites_nothing(edit):
    editor = edit()
    first = editor.visit()
    second = editor.visit(first.context)
    ready(second, "Hund vidi mirra.")
    ready(first, "Hund vidi mirra.").type("Prvi.")
    press(first, "Enter")
    expect(field(second)).to_have_text("Prvi.")
    second.route("**/view", lambda route: route.abort())
    second.route("**/rows/*", lambda route: route.abort())
    press(second, "ArrowDown")
    second.keyboard.type("Iz drugog.")
    first.keyboard.type("Iz prvog.")
    saved(first)
    second.unroute_all()
    expect(second.locator(".conflict")).to_contain_text("There: Iz prvog.")
    expect(second.locator("#saving")).to_contain_text("Not saved")
    expect(field(second)).to_have_text("Iz drugog.")
    press(second, "F6", "Enter")
    saved(second)
    expect(field(first)).to_have_text("Iz drugog.")
    press(first, "ArrowUp", "ArrowDown")
    expect(first.locator("#history")).to_contain_text("prvog")


def test_two_closed_tabs_both_keep_their_text_and_undo_spares_the_other(edit):
    editor = edit()
    first = editor.visit()
    context = first.context
    second = editor.visit(context)
    ready(first, "Hund vidi mirra.").type("Moj.")
    saved(first)
    expect(field(second)).to_have_text("Moj.")
    field(second).fill("Tvoj.")
    expect(field(first)).to_have_text("Tvoj.")
    expect(first.get_by_role("button", name="Undo")).to_be_disabled()
    editor.server.kill()
    for page, text in ((first, "Prvi."), (second, "Drugi.")):
        field(page).fill(text)
        expect(page.locator("#saving")).to_contain_text("1 change kept")
        page.close()
    editor.start()
    conflict = editor.visit(context).locator(".conflict")
    expect(conflict).to_contain_text("Prvi.")
    expect(conflict).to_contain_text("Drugi.")


def test_an_open_page_follows_a_restart_on_a_new_version(edit, tmp_path):
    editor = edit()
    page = editor.visit()
    ready(page, "Hund vidi mirra.").type("Prvi.")
    press(page, "Enter")
    saved(page)
    editor.server.kill()
    (tmp_path / "a.txt").write_text(f"The king feeds the goat. {LINES[0]}")
    editor.start()
    expect(page.locator(".row .source")).to_have_text(["The king feeds the goat.", LINES[0]])
    expect(page.locator(".row.confirmed")).to_contain_text("Prvi.")


def test_right_to_left_text_and_an_input_method(edit):
    page = edit("a.txt", "--from", "en", "--to", "ar", model="pseudo").visit()
    expect(page.locator(".ghost")).to_be_visible()
    assert page.locator(".field").get_attribute("dir") == "rtl"
    page.keyboard.insert_text("الكلب يرى ")
    expect(page.locator(".field")).to_have_attribute("aria-busy", "false")
    press(page, "Escape")
    page.keyboard.insert_text("القطة.")
    press(page, "Enter")
    expect(target(page, 1)).to_have_text("الكلب يرى القطة.")

    method = page.context.new_cdp_session(page)
    for text in ("い", "いぬ"):
        method.send(
            "Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)}
        )
    saved(page)
    expect(page.locator(".ghost")).to_have_count(0)
    method.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    )
    method.send("Input.insertText", {"text": "犬"})
    expect(field(page)).to_have_text("犬")
    press(page, "Enter")
    assert download(page, "Translation").decode().split("\n\n")[:2] == ["الكلب يرى القطة.", "犬"]


def test_replacing_undoing_and_filters(edit):
    page = edit().visit()
    ready(page, "Hund vidi mirra.")
    press(page, "Enter")
    ready(page, "Hund prati valdora star.")
    press(page, "Control+h")
    page.keyboard.type("hund")
    expect(page.locator("#shown")).to_have_text("3 segments")
    page.get_by_label("Replace with").fill("Pas")
    press(page, "Enter")
    expect(page.locator("#toast")).to_have_text("Replaced in 3 segments.")
    expect(page.locator(".row.confirmed")).to_have_count(1)
    expect(target(page, 3)).to_have_text("Pas vidi mirra.")
    press(page, "Control+z")
    expect(target(page, 3)).to_have_text("Hund vidi mirra.")
    press(page, "Control+z")
    expect(page.locator(".row.confirmed")).to_have_count(0)
    press(page, "Control+y")
    saved(page)
    page.get_by_role("button", name="Show all").click()
    page.get_by_label("State").select_option("confirmed")
    expect(page.locator(".row .source")).to_have_text([LINES[0]])
    page.get_by_label("State").select_option("")
    page.get_by_label("Search", exact=True).fill("#4")
    press(page, "Enter")
    ready(page, "Lupen hrani zuva 3 puta.").type("Lupen hrani zuva 8 puta.")
    expect(page.locator(".checks")).to_contain_text("numbers differ")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Segment 4 is confirmed, but numbers differ")
    page.get_by_label("Flag").select_option("numbers")
    expect(page.locator(".row .source")).to_have_text([LINES[3]])


def test_matches_terms_other_words_and_the_concordance(edit, tmp_path):
    (tmp_path / "memory.tsv").write_text(
        f"en\thr\nThe dog sees the rat.\tHund gleda štakora.\nA cat {MARKUP}\t{MARKUP}\n"
    )
    page = edit("a.txt", "--memory", tmp_path / "memory.tsv").visit()
    expect(page.locator(".match del")).to_have_text("rat")
    expect(page.locator(".match ins")).to_have_text("cat")
    press(page, "Control+1")
    expect(field(page)).to_have_text("Hund gleda štakora.")
    press(page, "Control+a")
    page.keyboard.type("Hund šta")
    expect(page.locator(".field")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".field, .choices").filter(has_text="štakora").first).to_be_visible()
    press(page, "Control+a", "Delete")
    expect(page.locator(".word").first).to_be_visible()
    word = page.locator(".word bdi").first.text_content()
    press(page, "F2", ",")
    expect(field(page)).to_have_text(f"{word},")

    page.locator(".active .source").dblclick(position={"x": 55, "y": 15})
    press(page, "Control+k")
    expect(page.locator("#concordance .found")).to_have_text("dog")
    press(page, "Control+g")
    page.keyboard.type("brundo\n")
    expect(page.locator("#terms")).to_contain_text("dog→brundo")
    expect(target(page, 2)).to_contain_text("Brundo")
    expect(page.locator(".checks")).to_contain_text("lacks the term “brundo”")
    page.get_by_label("Concordance").fill("A cat")
    expect(page.locator("#concordance")).to_contain_text("onerror")
    assert page.title() != "run" and page.locator("img").count() == 0


def test_a_long_project_scrolls_on_a_phone_behind_a_key(edit):
    editor = edit(
        "a.en",
        "--api-key",
        "s3cret",
        lines=[f"The dog sees the cat {number} times." for number in range(1, 701)],
    )
    page = editor.visit(viewport={"width": 375, "height": 700})
    page.get_by_label("Key", exact=True).fill("s3cret")
    press(page, "Enter")
    ready(page, "Hund vidi mirra 1 puta.")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for _ in range(60):
        page.keyboard.press("Alt+ArrowDown", delay=20)
    ready(page, "Hund vidi mirra 61 puta.")
    page = editor.visit(fragment="#key=s3cret")
    page.get_by_label("Search", exact=True).fill("#690")
    press(page, "Enter")
    ready(page, "Hund vidi mirra 690 puta.")
    assert "s3cret" not in page.url and page.locator(".row").count() < 200
