"""Opens pages in headless Chromium, offline, and reads them as a person would."""

import os
import shutil
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = 1280, 390
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]
_PATIENCE = 120_000  # milliseconds


@contextmanager
def chromium():
    names = [os.environ.get("LIUSHUI_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, (shutil.which(name) for name in names if name)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs Chromium: put it on PATH, or name it in LIUSHUI_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


@contextmanager
def opened(browser, path, width=DESKTOP):
    """Fails if the page logs an error, opens a dialog, or asks for any other resource."""
    problems = []
    size = {"width": width, "height": 900}
    with browser.new_context(viewport=size, offline=True, has_touch=width == PHONE) as context:
        page = context.new_page()
        page.set_default_timeout(_PATIENCE)
        page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == path.as_uri() or problems.append(asked.url))
        page.goto(path.as_uri())
        wait_until_drawn(page)
        yield page
    assert problems == []


def wait_until_drawn(page):
    page.wait_for_selector("html[data-drawn]", state="attached")


def assert_sound(page):
    """Every chart has marks, no figure is broken, and nothing is wider than the screen."""
    marks = ".trace path[d], .hm image"
    drawn = page.locator(".chart").evaluate_all(
        f"charts => charts.map(c => [c.ariaLabel, c.querySelectorAll('{marks}').length])"
    )
    assert [label for label, count in drawn if not count] == []
    words = set(page.inner_text("body").lower().replace("%", " ").replace("+", " ").split())
    assert not words & {"nan", "nat", "undefined", "null"}
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not page.evaluate(
        "[...document.querySelectorAll('article')].some(a => a.scrollWidth > a.clientWidth)"
    )


def panel(page, title):
    return page.locator("article").filter(has=page.get_by_role("heading", name=title, exact=True))


def rows(panel):
    return panel.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def figures(scope):
    """Each labelled figure's key and text."""
    return scope.locator("[data-key]").evaluate_all(
        "all => all.map(one => [one.dataset.key, one.textContent])"
    )


def traces(panel):
    return panel.locator(".chart").evaluate("chart => chart.data")


def number(text):
    return float(text.replace(",", "").removesuffix("%"))
