"""The report in Chromium."""

import csv
import re

import pytest
import toy
from playwright.sync_api import expect

import dragoman

pytestmark = pytest.mark.slow

HOSTILE = [
    "</script><script>document.title = 'run'</script>",
    "=1+1",
    "<img src=x onerror=\"document.title = 'run'\"> <!-- {{ 7 * 7 }}",
]
NAME = "<i>b</i>"


@pytest.fixture(scope="module")
def result():
    source, references = map(list, zip(*toy.pairs(300), strict=True))
    source[:3] = references[:3] = HOSTILE
    source[200], references[200] = "Seven boats leave at 9.", "Sedam brodova kreće u 9."
    worse = [line if index < 3 else line.rpartition(" ")[0] for index, line in enumerate(references)]
    worse[200] = "Sedam čamaca u kreće 8."
    labels = ["<script>x</script>"] * 100 + ["=cmd"] * 200
    return dragoman.score({"a": references, NAME: worse}, references, source=source, by=labels)


@pytest.fixture
def page(browser, result, tmp_path):
    dragoman.write_report(result, tmp_path / "r.html")
    page = browser.new_page(offline=True)
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    yield page
    assert not faults
    assert requests == [page.url.partition("#")[0]]
    page.close()


def listed(page):
    return [int(re.search(r"\d+", title)[0]) for title in page.locator("#list h3").all_inner_texts()]


def saved_rows(page, button):
    with page.expect_download() as download:
        button.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_opens_with_the_verdict(page):
    expect(page.locator("h1")).to_have_text("a wins.")
    expect(page.locator(".lead")).to_be_in_viewport()
    expect(page.locator(".lead")).to_contain_text(f"a leads {NAME} by")


def test_a_bar_shows_its_sentence(page, result):
    page.locator("#bars button").nth(6).click()
    expect(page.locator("#chosen .text").first).to_have_text(result.eval_set.source[6])
    expect(page.locator("#chosen")).to_be_in_viewport()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#chosen h3")).to_contain_text("Line 8 ")
    page.locator("#overview button").last.click()
    page.locator("#bars button").last.click()
    expect(page.locator("#chosen h3")).to_contain_text("Line 300 ")


def test_bars_are_as_high_as_their_scores_and_can_be_ordered(page, result):
    page.select_option("#chart-series", label=NAME)
    scores = result.systems[1].sentence_scores["bleu"]
    heights = page.locator("#bars i").evaluate_all("bars => bars.map(bar => bar.offsetHeight)")
    assert [100 * height / heights[0] for height in heights] == pytest.approx(scores[:50], abs=1.5)
    page.select_option("#chart-series", label=f"a minus {NAME}")
    page.select_option("#chart-order", "score")
    expect(page.locator("#chosen h3")).to_contain_text(f"Line {scores.index(min(scores)) + 1} ")


def test_text_stays_text_in_the_page_and_the_csv(page):
    for number, text in enumerate(HOSTILE):
        assert page.locator("#list article").nth(number).locator(".text").all_inner_texts() == [text] * 4
    assert page.title() == f"Translation report: a, {NAME}"
    assert page.locator("main script, main img, bdi i").count() == 0
    rows = saved_rows(page, page.locator("#download"))
    assert len(rows) == 600
    assert [row["translation"] for row in rows[:3]] == [HOSTILE[0], "'=1+1", HOSTILE[2]]
    rows = saved_rows(page, page.locator("#labels a", has_text="CSV").first)
    assert [row["Label"] for row in rows] == ["<script>x</script>", "'=cmd"]


def test_search_filter_and_sort(page, result):
    page.fill("#search", "ČAMACA")
    expect(page.locator("#found")).to_have_text("1 of 300 sentences")
    marks = {kind: page.locator(f"#list .{kind}").all_inner_texts() for kind in ("added", "moved", "flag")}
    assert marks == {"added": ["čamaca", "8"], "moved": ["u"], "flag": ["Changed numbers: lost 9; added 8"]}
    page.fill("#search", "(")
    expect(page.locator("#found")).to_have_text("0 of 300 sentences")
    page.fill("#search", "")
    page.select_option("#check", label="Changed numbers (1)")
    assert listed(page) == [201]
    page.select_option("#check", index=0)
    page.select_option("#label", label="=cmd")
    page.click("#later")
    assert listed(page) == list(range(111, 121))
    page.select_option("#sort", label=f"Worst of {NAME} by chrF++")
    scores = result.systems[1].sentence_scores["chrf++"]
    assert listed(page) == sorted(range(101, 301), key=lambda line: round(scores[line - 1], 2))[:10]


def test_a_word_leads_to_its_sentences(page):
    word = page.locator("#words button").first
    word.click()
    expect(page.locator("#list article").first).to_be_in_viewport()
    assert all(word.inner_text() in text.lower() for text in page.locator("#list article").all_inner_texts())


def test_it_fits_a_phone_and_prints_without_its_controls(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    expect(page.locator("#search")).to_be_hidden()
    assert page.locator("#ngrams details table").evaluate("table => table.checkVisibility()")


def test_a_models_report_shows_examples(browser, toy_model):
    page = browser.new_page(offline=True)
    page.goto((toy_model / "report.html").as_uri())
    expect(page.locator("#list article")).to_have_count(10)
