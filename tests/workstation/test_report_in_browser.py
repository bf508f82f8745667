"""The pages, in the system's Chromium, or else in that of `playwright install chromium`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails if anything goes wrong in a script, or anything but a file is asked for."""
    page, troubles = browser.new_page(offline=True), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or troubles.append(request.url))
    yield page
    page.close()
    assert troubles == []


def test_from_the_studys_page_to_one_trial(page, studied):
    page.goto((studied[1] / "index.html").as_uri())
    page.click("text=P#2_day1_000")
    page.wait_for_selector("#traces .scatterlayer path", state="attached")
    assert "no validation" in page.inner_text(".verdict") and "=near <b>" in " ".join(page.inner_text("body").split())
    assert page.locator("#traces .ytick text").all_text_contents() == ["trial", "fixation", "saccade"]
    first, second = (one.bounding_box() for one in page.locator("#traces .trace").nth(1).locator(".js-line").all())
    assert first["y"] == second["y"] and first["x"] < second["x"]
    page.click("a[data-from]")
    assert page.evaluate("traces.layout.xaxis.range") == pytest.approx([0.3, 1.7], abs=0.01)
    assert "cloud" not in str(page.locator(".modebar-btn").evaluate_all("all => all.map(one => one.outerHTML)")).lower()


def test_dragging_zooms_and_small_errors_are_drawn_apart(page, processed):
    page.goto((processed / "report.html").as_uri())
    panel = page.locator("#traces .nsewdrag").first
    panel.scroll_into_view_if_needed()
    whole_s, box = page.evaluate("traces.layout.xaxis.range[1]"), panel.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20, steps=4)
    page.mouse.up()
    assert page.evaluate("traces.layout.xaxis.range") == pytest.approx([whole_s / 4, whole_s / 2], rel=0.05)
    shown_s = page.evaluate("traces.data.find(trace => trace.name == 'combined').x.filter(Number.isFinite)")
    assert len(shown_s) == pytest.approx(20 * whole_s / 4, abs=5) and min(shown_s) > whole_s / 5
    small_px, large_px = page.evaluate(
        "[0.06, 0.3].map(document.getElementById('validation-1-accuracy')._fullLayout.yaxis.d2p)"
    )
    assert small_px - large_px > 40
