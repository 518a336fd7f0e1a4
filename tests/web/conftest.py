import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium
from tests.support.needs import require
from tests.support.waiting import PATIENCE_SECONDS
from tests.support.web import Server


@pytest.fixture
def server(weir):
    started = Server(weir)
    yield started
    said = started.log.read_text()
    assert "Traceback" not in said and "weir_" not in said, said


# Not for the whole session: Playwright keeps an event loop running, and other tests need their own.
@pytest.fixture(scope="module")
def browser():
    require("chromium")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser, server):
    """Opens a place as the owner, or with a token. An error in any page fails the test."""
    pages, errors = [], []

    def note(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            errors.append(message.text)

    def opened(place, token=None, *, url=None, width=1280):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", note)
        token = server.token if token is None else token
        page.goto(f"{url or server.url}#/{place}{'&' if '?' in place else '?'}token={token}")
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert not errors
