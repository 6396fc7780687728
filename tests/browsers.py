"""Headless Chromium, for the report and the studio."""

import pytest
from playwright.sync_api import sync_playwright

from servers import program

MARKUP = "</script><img src=x onerror=alert(1)>{{ 1 }}"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a URL in a new page. An error in the page's script fails the test."""
    pages, faults = [], []

    def visit(url, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults
