"""The server's page in Chromium."""

import pytest
from commands import Server
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(toy_model):
    with Server("serve", toy_model, "pseudo", "--to", "hr", "--api-key", "k") as server:
        yield server.told["url"]


@pytest.fixture
def page(browser, url):
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request))
    page.goto(f"{url}/#key=k")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert not faults


def test_typing_gives_each_models_translation_alternatives_and_links(page):
    page.get_by_label("Text to translate").fill("😀\nThe red dog sees the cat <img src=x>.")
    expect(page.locator(".translation")).to_have_text(
        ["😀 Hund crven vidi mirra <img src=x>.", "😀 Thé réd dóg šééš thé çát <img src=x>."]
    )
    expect(page.locator(".others li")).to_have_count(3)
    page.locator(".translation").get_by_text("crven").hover()
    expect(page.locator("mark")).to_have_text(["red"])
    page.get_by_label("pseudo").uncheck()
    expect(page.locator(".translation")).to_have_count(1)
    assert "key" not in page.url


def test_a_dropped_file_comes_back(page):
    page.wait_for_selector(".card")
    for name, text in (("a.po", 'msgid "a'), ("<b>.txt", "The dog sees the cat.")):
        script = "([name, text]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data }"
        page.dispatch_event("#text", "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])})
    expect(page.get_by_role("alert")).to_contain_text("a.po, line 1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download <b>.hr.txt").click()
    assert download.value.path().read_text() == "Hund vidi mirra."


def test_doubts_stand_beside_a_text_and_counts_beside_a_file(page, url):
    def with_a_doubt(route):
        answer = route.fetch().json()
        route.fulfill(json=answer | {"doubts": ["<b> was guessed"] * ("cat" in route.request.post_data)})

    page.route(f"{url}/translate", with_a_doubt)
    page.get_by_label("pseudo").uncheck()
    page.get_by_label("Text to translate").fill("The dog sees the cat.")
    expect(page.get_by_label("To check")).to_have_text("Check: <b> was guessed")
    page.get_by_label("Text to translate").fill("The dog.")
    expect(page.get_by_label("To check")).to_be_hidden()
    file = {"name": "翻訳" * 45 + ".txt", "mimeType": "text/plain", "buffer": b"The dog sees the cat."}
    page.locator("#file").set_input_files(file)
    expect(page.get_by_text("Segments: 1 translated, 0 from memory, 0 kept, 0 flagged.")).to_be_in_viewport()


def test_live_words_come_before_the_sentence_ends(page):
    page.get_by_label("Live").check()
    page.get_by_label("words behind").fill("2")
    page.get_by_label("Text to translate").press_sequentially("one two three four fi")
    expect(page.locator(".translation").last).to_have_text("óñé twó thréé")
    page.keyboard.type("ve\n")
    expect(page.locator(".translation").last).to_have_text("óñé twó thréé fóúr fívé")
    page.get_by_label("Text to translate").fill("The dog sees the cat. ")
    expect(page.locator(".translation").last).to_have_text("Thé dóg šééš thé çát.")


def test_the_key_is_asked_for_and_the_docs_list_the_routes(page, url):
    page.goto(f"{url}/docs")
    expect(page.get_by_role("heading", name="POST /translate_file")).to_be_visible()
    page.goto(f"{url}/#key=wrong")
    page.get_by_label("API key").fill("k")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Text to translate")).to_be_focused()
