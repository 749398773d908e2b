import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import sync_playwright


# Not for the session, since Playwright keeps an event loop running in the main thread.
@pytest.fixture(scope="module")
def browser(unavailable):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        unavailable("This test needs chromium on the PATH.")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A Chromium tab with no network. A request that leaves this machine fails the test."""
    outside = []

    def is_outside(url):
        return urlparse(url).hostname not in (None, "localhost", "127.0.0.1")

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    with browser.new_page(viewport={"width": 1300, "height": 1800}) as tab:
        tab.set_default_timeout(120_000)
        tab.route(is_outside, refuse)
        yield tab
    assert outside == []
