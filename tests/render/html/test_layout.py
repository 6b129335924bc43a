"""On a phone and on paper, in Chromium and Firefox; without scripts; and to a screen reader."""

import base64
import io
import re
import socket

import pypdf
import pytest
from axe_playwright_python.sync_playwright import Axe
from marionette_driver.marionette import Marionette

PHONE = 375
# The page's width, how many charts are not drawn, and the tables that do not fit without scrolling.
MEASURE = """[
  document.documentElement.scrollWidth - document.documentElement.clientWidth,
  [...document.querySelectorAll(".chart")].filter(chart => !chart.querySelector(".main-svg")).length,
  [...document.querySelectorAll(".table")].filter(t => t.scrollWidth > t.clientWidth + 1)
    .map(t => t.innerText.slice(0, 40)),
]"""


@pytest.fixture
def path(full):
    return full[1] / "report.html"


@pytest.fixture(scope="module")
def firefox(program, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    log = str(tmp_path_factory.mktemp("firefox") / "log")
    client = Marionette(bin=program("firefox-esr"), port=port, headless=True, prefs=offline, gecko_log=log)
    client.start_session()
    yield client
    client.cleanup()


def sheets(pdf):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]


def check_the_brief_is_one_sheet(pages):
    assert "Keep your own cluster" in pages[0]
    assert "For finance" not in pages[0]
    assert re.match(r"(Page 2 of \d+ )?For finance", pages[1])
    assert "not a quotation" in pages[-1]


def test_a_phone_in_chromium(browser, path):
    page = browser.new_page(viewport={"width": PHONE, "height": 700}, offline=True)
    page.goto(path.as_uri())
    assert page.evaluate(MEASURE) == [0, 0, []]


def test_a_phone_in_firefox(firefox, path, tmp_path):
    frame = tmp_path / "phone.html"  # Firefox's window cannot be made so narrow
    frame.write_text(f'<iframe src="{path.as_uri()}" width="{PHONE}" height="700"></iframe>')
    firefox.navigate(frame.as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script("return [innerWidth, document.title]") == [PHONE, "Cloud cost report"]
    assert firefox.execute_script(f"return {MEASURE}") == [0, 0, []]


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_paper_in_chromium(browser, path, paper):
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    pages = sheets(page.pdf(format=paper))
    check_the_brief_is_one_sheet(pages)
    assert f"Page 2 of {len(pages)}" in pages[1]


def test_paper_in_firefox(firefox, path):
    firefox.navigate(path.as_uri())
    a4 = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
    pdf = firefox._send_message("WebDriver:Print", a4, key="value")  # the client has no method for it
    check_the_brief_is_one_sheet(sheets(base64.b64decode(pdf)))


def test_without_scripts_each_chart_leaves_a_table_and_no_gap(browser, path):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto(path.as_uri())
    charted = page.locator(".part > section:has(.chart)").all()
    assert len(charted) >= 5
    for section in charted:
        assert not section.locator(".chart").is_visible()
        assert section.locator("table").first.is_visible()
    assert page.locator(".options i").first.is_visible()


@pytest.mark.parametrize("width", [1280, PHONE])
def test_axe_finds_nothing_serious(browser, path, width):
    page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
    page.goto(path.as_uri())
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
