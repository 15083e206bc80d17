"""The HTML report in Chromium: offline, with and without scripts, and as wide as a phone."""

import json

import pytest
from playwright.sync_api import sync_playwright

from auditor.report.documents.html import report_html
from tests.report.builders import everything
from tests.support import stored

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.draws]
PHONE = 375


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    file = tmp_path_factory.mktemp("browser") / "report.html"
    file.write_text(report_html(everything()), encoding="utf-8")
    return file.as_uri()


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")  # first, as Playwright needs libraries that come with it
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        chromium = playwright.chromium.launch(executable_path=path, args=flags)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module", params=[PHONE, 1200])
def page(request, browser, address):
    """The report, open. It must ask for nothing but itself, and log nothing."""
    page = browser.new_page(viewport={"width": request.param, "height": 700}, offline=True)
    events = []
    page.on("request", lambda asked: events.append(asked.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.goto(address)
    yield page
    page.close()
    assert [event for event in events if not event.startswith("data:")] == [address]


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth") - page.viewport_size["width"]


def test_every_picture_loads_and_is_described_and_nothing_is_wider_than_the_screen(page):
    images = page.evaluate("[...document.images].map(i => i.naturalWidth > 0 && i.alt.length > 20)")
    assert len(images) > 5 and all(images)
    assert overflow(page) <= 0


def test_the_contents_stay_in_view_and_work_from_the_keyboard(page):
    page.locator("nav a[href='#actions']").press("Enter")
    for part in ("nav", "#actions h2"):
        assert 0 <= page.locator(part).bounding_box()["y"] < 200


def test_moving_the_cut_off_changes_each_groups_rates_and_the_gap(page):
    panel = page.locator("#explorer")
    assert "Exploration, not a finding" in panel.inner_text()

    def at(band):
        panel.locator("input").fill(str(band))
        rows = panel.locator("tbody tr").all()
        return [row.locator("td").all_inner_texts()[1:] for row in rows]

    # Of the 80 and the 40 cases that are truly so, 30 are in the bands from 70 up.
    assert at(70) == [
        ["30.0%", "37.5%", "0.0%"],
        ["30.0%", "75.0%", "0.0%"],
        ["0.0 points", "37.5 points", "0.0 points"],
    ]
    assert at(30)[2] == ["0.0 points", "12.5 points", "50.0 points"]
    assert "“repaid”: 0.30" in panel.locator("label").inner_text()


def test_a_table_sorts_by_value_either_way(page):
    page.locator("#mitigation > details > summary").press("Enter")
    table = page.locator("#mitigation table").first
    heading = table.get_by_role("button", name="Links removed")

    def column():
        cells = table.locator("tbody td:nth-child(2)").all_inner_texts()
        return [int(cell.replace(",", "")) for cell in cells if cell]

    listed = column()
    assert listed != sorted(listed) != sorted(listed, key=str)
    heading.click()
    assert column() == sorted(listed)
    heading.press("Enter")
    assert column() == sorted(listed, reverse=True)


def test_each_representatives_paths_can_be_opened(page):
    page.locator("#paths > details > summary").click()
    page.locator("#paths > details > details > summary").click()
    cases = page.locator("#paths details details details")
    assert cases.count() == len(everything().paths)
    assert not cases.first.locator("table").first.is_visible()
    cases.first.locator("summary").click()
    assert "The whole shift" in cases.first.inner_text()
    assert overflow(page) <= 0


def test_without_scripts_the_report_is_whole_and_offers_no_dead_control(browser, address):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto(address)
    assert page.locator(".opinion").is_visible() and page.locator(".signatures").is_visible()
    assert not page.locator("#explorer").is_visible() and page.locator("button").count() == 0
    page.locator("#paths > details > summary").click()
    page.locator("#paths > details > details > summary").click()
    assert page.locator("#paths details details details").first.is_visible()
    page.close()


def test_other_stakes_price_the_options_again(browser, finished):
    page = browser.new_page(offline=True)
    page.goto((finished / "report.html").as_uri())
    first = json.loads(page.locator("#stakes").get_attribute("data-options"))["options"][0]
    results = stored(finished)
    cases = results["options"][0]["cases"]
    for field, value in zip(page.locator("#stakes input").all(), (7, 2, cases), strict=True):
        field.fill(str(value))
    shown = page.locator("#stakes tbody td").nth(1).inner_text()
    assert int(shown.replace(",", "")) == 7 * first["favoured"] + 2 * first["refused"]
    assert any(
        (first["favoured"], first["refused"])
        == (
            each["newly_favoured_wrongly"] - each["newly_refused_rightly"],
            each["newly_refused_wrongly"] - each["newly_favoured_rightly"],
        )
        for each in [
            *results["options"],
            *results["further_options"].values(),
        ]
    )
    page.close()
