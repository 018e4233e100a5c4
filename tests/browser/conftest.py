"""Open the built site in Chromium, from file://, and record whatever goes wrong."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SITE = Path(__file__).parents[2] / "_build/html"


@pytest.fixture(scope="session")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if path is None:
        pytest.fail("Install Chromium, or set CHROMIUM to the path of it or of Chrome.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on any console error or outside request."""
    problems, pages = [], []

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    def note_error(message):
        if message.type == "error":
            problems.append(f"console: {message.text} {message.location['url']}")

    def open_page(name, width=1400, scheme="light"):
        page = browser.new_page(
            viewport={"width": width, "height": 900}, color_scheme=scheme
        )
        pages.append(page)
        page.route(lambda url: not url.startswith(("file:", "data:")), refuse)
        page.on("console", note_error)
        page.on("pageerror", lambda error: problems.append(f"script: {error}"))
        page.goto((SITE / name).as_uri())
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems, "\n".join(problems)
