"""Each task as a rater does it."""

from contextlib import ExitStack

import campaigns
import httpx
import pytest
from commands import Server
from playwright.sync_api import expect

from dragoman.review.store import Store

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=\"document.title = 'run'\"> </script>"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def start(browser, tmp_path):
    """Makes and serves a campaign. The server's `visit` opens a link on a device of its own."""
    with ExitStack() as stack:
        faults = []

        def visit(link, **device):
            page = stack.enter_context(browser.new_context(**device)).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(link)
            return page

        def started(**options):
            campaigns.make(tmp_path / "c.db", **options)
            server = stack.enter_context(Server("review", "serve", tmp_path / "c.db"))
            server.visit, server.link, server.store = (
                visit,
                server.told["raters"]["rater 1"],
                Store(tmp_path / "c.db"),
            )
            return server

        yield started
        assert not faults


def said(server, page):
    expect(page.locator("#saving")).to_have_text("Saved")
    campaign = server.store.campaign()
    return {campaign.text_of(one): one.verdict for one in campaign.judgements}


def texts(page):
    page.wait_for_selector(".card")
    return page.locator(".card:not(.source) .text").all_text_contents()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_rating_by_keyboard_going_back_and_on_another_device(start):
    server = start(count=3, questions=[f"Your age: young|{MARKUP}"], title=MARKUP)
    page, organiser, expected = server.visit(server.link), server.visit(server.told["organiser"]), {}
    expect(organiser.locator(".lead")).to_contain_text("Nothing has been judged")
    for _ in range(2):
        for text, score in zip(texts(page), "524", strict=False):
            page.keyboard.press(score)
            expected[text] = int(score)
        page.keyboard.press("Enter")
    page.keyboard.press("PageUp")
    expect(page.get_by_role("radio", checked=True).first).to_have_value("5")
    page.keyboard.press("1")
    expected[texts(page)[0]] = 1
    assert {text: one.scores["quality"] for text, one in said(server, page).items()} == expected
    phone = server.visit(server.link, **PHONE)
    expect(phone.locator("#count")).to_have_text("2 of 3 done")
    for number in range(len(texts(phone))):
        phone.get_by_label("with minor errors").nth(number).tap()
    assert fits(phone)
    phone.get_by_role("button", name="Next").tap()
    phone.get_by_label("Your age").select_option(index=2)
    assert len(said(server, phone)) == 7
    expect(organiser.locator("#progress")).to_contain_text("3 of 3", timeout=20_000)
    expect(organiser.get_by_role("cell", name=MARKUP).first).to_be_visible(timeout=20_000)
    assert page.title() == organiser.title() == MARKUP


@pytest.mark.parametrize(
    ("asked", "keys", "scores"),
    [
        ({"task": "ranking"}, "2 1", [{"rank": 2}, {"rank": 1}]),
        (
            {"scale": "adequacy-fluency"},
            "5 4 3 2",
            [{"adequacy": 5, "fluency": 4}, {"adequacy": 3, "fluency": 2}],
        ),
        ({"scale": "0-100"}, "7 3 Enter 0", [{"quality": 73}, {"quality": 0}]),
    ],
)
def test_a_volunteer_ranks_or_uses_another_scale(start, asked, keys, scores):
    server = start(source=[MARKUP], outputs={"A": [MARKUP], "B": ["b"]}, **asked)
    page = server.visit(server.told["open"])
    page.get_by_label("Your name").press_sequentially("<b>\n")
    shown = texts(page)
    for key in [*keys.split(), "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert [said(server, page)[text].scores for text in shown] == scores
    assert (server.store.progress()[-1].name, page.title()) == ("volunteer 3 (<b>)", "Translation review")


def spans(server, page, text, source=""):
    page.get_by_role("button", name="Done").click()
    errors = said(server, page)[text].errors
    return [
        (
            (source if one.side == "source" else text)[one.start : one.end] or one.start,
            one.category[-1],
            one.severity,
        )
        for one in errors
    ]


@pytest.mark.parametrize(
    ("text", "first", "last", "language"),
    [
        ("👨‍👩‍👧 𝐀 ide q̣̇uci i ne spava", "q̣̇uci", "ne", "hr"),
        ("😀 שָׁלוֹם abc עולם טוב מאוד", "עולם", "מאוד", "he"),
    ],
)
def test_spans_by_mouse_overlap_and_count_code_points(start, text, first, last, language):
    source = "🎉 He does not sleep"
    server = start(task="mqm", source=[source], outputs={"A": [text]}, target=language)
    page, way = server.visit(server.link), -1 if language == "he" else 1
    for word, edge, press in ((first, -way, page.mouse.down), (last, way, page.mouse.up)):
        box = page.get_by_text(word, exact=True).bounding_box()
        page.mouse.move(
            box["x"] + box["width"] / 2 + edge * (box["width"] / 2 - 1), box["y"] + box["height"] / 2
        )
        press()
    page.get_by_label("Mistranslation").check()
    page.get_by_label("major").check()
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Save the error").click()
    page.locator(".passage").get_by_text(last, exact=True).click()
    page.keyboard.type("gramm\n")
    page.get_by_text("not", exact=True).click()
    page.keyboard.press("Enter")
    expect(page.locator(".overlap")).to_have_text([last])
    assert not server.store.campaign().judgements
    page.reload()
    whole = text[text.index(first) : text.index(last) + len(last)]
    assert spans(server, page, text, source) == [
        (whole, "Mistranslation", "major"),
        (last, "Grammar", "minor"),
        ("not", "Omission", "minor"),
    ]
    assert said(server, page)[text].errors[0].note == MARKUP


def test_errors_by_keyboard(start):
    text, source = "😀 ide kući sada", "He goes home now"
    server = start(tagset="slavic", source=[source], outputs={"A": [text]})
    page = server.visit(server.link)
    texts(page)
    marking = "ArrowRight ArrowRight Shift+ArrowRight Space c a s e Tab Tab ArrowRight Enter"
    for key in f"{marking} End g Enter s End Space Enter Home Space Escape".split():
        page.keyboard.press(key)
    assert spans(server, page, text, source) == [
        ("ide kući", "Case", "major"),
        (11, "Omission", "minor"),
        ("now", "Omission", "minor"),
    ]


def test_errors_by_finger(start):
    text = "Ovo je jedna vrlo duga rečenica koja prelazi u drugi red na telefonu"
    server = start(tagset="simple", source=["x"], outputs={"A": [text]})
    page = server.visit(server.link, **PHONE)
    for words, button in ((["jedna", "duga"], None), (["red"], "Gap after"), (["Ovo"], None)):
        for word in words:
            page.locator(".passage").get_by_text(word, exact=True).tap()
        (page.get_by_role("button", name=button) if button else page.get_by_label("Lexical")).tap()
        assert fits(page)
        page.get_by_role("button", name="Save the error").tap()
    page.get_by_role("button", name="Remove").last.tap()
    page.get_by_role("button", name="Lexical").tap()
    page.get_by_label("critical").tap()
    page.get_by_role("button", name="Save the error").tap()
    assert spans(server, page, text) == [
        ("jedna vrlo duga", "Lexical", "critical"),
        (text.index(" na "), "Omitted", "minor"),
    ]


def test_a_rater_whose_connection_drops_is_told_and_loses_nothing(start, tmp_path):
    server = start(source=["a", "b"], outputs={"A": ["x", "y"]})
    page = server.visit(server.link)
    [first] = texts(page)
    server.kill()
    for key in ("4", "Enter", "2"):
        page.keyboard.press(key)
    [second] = texts(page)
    expect(page.get_by_role("alert")).to_contain_text("No connection. 2 answers wait")
    page.goto("about:blank")
    with Server("review", "serve", tmp_path / "c.db", port=httpx.URL(server.link).port):
        page.goto(server.link)
        assert {text: one.scores["quality"] for text, one in said(server, page).items()} == {
            first: 4,
            second: 2,
        }


def test_two_devices_never_overwrite_each_other_unasked(start):
    server = start(source=["a"], outputs={"A": ["x"]})
    one, other = server.visit(server.link), server.visit(server.link)
    assert texts(one) == texts(other)
    one.keyboard.press("4")
    assert said(server, one)["x"].scores == {"quality": 4}
    other.keyboard.press("2")
    other.get_by_role("button", name="Keep this answer").click()
    assert said(server, other)["x"].scores == {"quality": 2}
