"""What another site's page can make Chromium ask of the server."""

import html
import json
from urllib.parse import parse_qs

import pytest
from engines import scripted
from fastapi import FastAPI
from fastapi.responses import HTMLResponse, RedirectResponse
from playwright.sync_api import expect
from serving import LONG_ENOUGH, running

from dragoman.server.app import create_translation_app

pytestmark = pytest.mark.slow

# Each is followed by the text.
PATHS = [
    "/MtRestService/TranslateJson?srcLangCode=en&trgLangCode=hr&input=",
    "/translate?langpair=en%7Chr&q=",
    "/xunity?from=en&to=hr&text=",
]
WAYS = {
    "image": '<img src="{url}">',
    "script": '<script src="{url}"></script>',
    "style": '<link rel="stylesheet" href="{url}">',
    "frame": '<iframe src="{url}"></iframe>',
    "prefetch": '<link rel="prefetch" href="{url}">',
    "redirect": '<img src="/redirect/{number}">',
    "fetch": "<script>fetch({literal})</script>",
    "opaque": "<script>fetch({literal}, {{mode: 'no-cors', headers: {{'User-Agent': 'Weblate'}}}})</script>",
    "header": "<script>fetch({literal}, {{mode: 'no-cors', headers: {{Authorization: 'Bearer k'}}}})</script>",
    "link": '<a class="go" target="_blank" href="{url}">Go</a>',
    "form": '<form action="{url}" target="_blank">{fields}<button class="go">Go</button></form>',
    "speculation": '<script type="speculationrules">{{"prefetch": [{{"urls": [{literal}]}}]}}</script>',
}


@pytest.fixture(scope="module")
def resolving_browser(browser, program):
    """To this one, each name under `.test` is another machine, although it leads to this one."""
    rules = (
        "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    )
    arguments = ["--disable-background-networking", "--no-proxy-server", rules]
    launched = browser.browser_type.launch(executable_path=program("chromium"), args=arguments)
    yield launched
    launched.close()


def recording(app, seen):
    async def record(scope, receive, send):
        async def note(message):
            if message["type"] == "http.response.start":
                seen[scope["query_string"].decode().rpartition("=")[2]] = (
                    message["status"],
                    dict(scope["headers"]),
                )
            await send(message)

        await app(scope, receive, note)

    return record


def other_site(body, redirects=()):
    app = FastAPI()
    app.get("/")(lambda: HTMLResponse(f"<!doctype html>{body}"))

    @app.get("/redirect/{number}")
    def redirect(number: int):
        return RedirectResponse(redirects[number])

    return app


def asking_in_every_way(base, ways):
    """Returns markup, and the address that each piece of it asks for."""
    markup, urls = "", {}
    for way in ways:
        for index, path in enumerate(PATHS):
            url = f"{base}{path}{way}{index}"
            query = parse_qs(url.partition("?")[2])
            fields = "".join(f'<input name="{name}" value="{value}">' for name, [value] in query.items())
            markup += WAYS[way].format(
                url=html.escape(url), literal=json.dumps(url), fields=fields, number=len(urls)
            )
            urls[f"{way}{index}"] = url
    return markup, urls


@pytest.mark.parametrize(
    ("host", "other_host", "key", "policy"),
    [
        ("127.0.0.1", "localhost", None, "no-referrer"),
        ("127.0.0.1", "127.0.0.1", None, "unsafe-url"),
        # Here the browser says nothing of where a request is from, and the page even knows the key.
        ("server.test", "other.test", "k", "no-referrer"),
        ("server.test", "other.test", "k", "unsafe-url"),
    ],
)
def test_no_get_from_another_sites_page_gets_in(resolving_browser, host, other_host, key, policy):
    translator, seen = scripted(str.upper, "hr"), {}
    is_secure = host == "127.0.0.1"
    with running(recording(create_translation_app({"a": translator}, key), seen)) as server:
        base = f"http://{host}:{server.address[1]}" + ("/key/k" if key else "")
        # Chromium loads a page in advance only from a secure address.
        markup, urls = asking_in_every_way(base, [way for way in WAYS if is_secure or way != "speculation"])
        site = other_site(f'<meta name="referrer" content="{policy}">{markup}', list(urls.values()))
        with running(site) as other, resolving_browser.new_context() as context:
            page = context.new_page()
            page.goto(f"http://{other_host}:{other.address[1]}/")
            for control in page.locator(".go").all():
                with context.expect_page() as opened:
                    control.click()
                opened.value.wait_for_load_state()
                opened.value.close()
            # Whether to load in advance is up to the browser.
            awaited = {text for text in urls if not text.startswith(("speculation", "prefetch"))}
            for _ in range(LONG_ENOUGH * 10):
                if awaited <= seen.keys():
                    break
                page.wait_for_timeout(100)
    assert awaited <= seen.keys()
    assert {text: status for text, (status, _) in seen.items() if text in urls and status != 403} == {}
    assert {b"sec-fetch-site" in seen[text][1] for text in awaited} == {is_secure}
    assert translator.asked == []


@pytest.mark.parametrize("host", ["127.0.0.1", "server.test"])
def test_an_allowed_site_may_fetch_and_any_site_may_link_to_the_page(resolving_browser, host):
    with running(other_site('<a href="">Translate</a>')) as other:
        origin = f"http://other.test:{other.address[1]}"
        app = create_translation_app({"a": scripted(str.upper, "hr")}, "k", origins=[origin])
        with running(app) as server, resolving_browser.new_context() as context:
            base = f"http://{host}:{server.address[1]}"
            page = context.new_page()
            page.goto(origin)
            script = "url => fetch(url).then(response => response.text())"
            assert page.evaluate(script, f"{base}/key/k{PATHS[2]}dog") == "DOG"
            page.get_by_role("link").evaluate("(link, url) => link.href = url", f"{base}/#key=k")
            page.get_by_role("link").click()
            page.get_by_label("Text to translate").fill("cat")
            expect(page.locator(".translation")).to_have_text("CAT")
            # On plain HTTP, a page has no `navigator.clipboard`.
            page.get_by_role("button", name="Copy").click()
            expect(page.get_by_text("Copied")).to_be_visible()
            page.get_by_label("Text to translate").press("Control+v")
            expect(page.get_by_label("Text to translate")).to_have_value("catCAT")
