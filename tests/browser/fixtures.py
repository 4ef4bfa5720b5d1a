import pytest
from playwright.sync_api import expect, sync_playwright

from tests.resources import program
from tests.running_site import PATIENCE


@pytest.fixture(scope="session")
def browser():
    path = program("chromium")
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def open_page(browser):
    """Opens pages that share no cookies. Errors in their consoles fail the test, unless it takes them."""
    contexts, errors = [], []

    def open_one(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "console",
            lambda line: line.type == "error" and errors.append(f"{line.text} {line.location['url']}"),
        )
        page.errors = errors
        return page

    yield open_one
    seen = list(errors)
    for context in contexts:
        context.close()
    assert not seen
