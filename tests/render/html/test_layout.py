"""Each page on a phone and on paper, in Chromium and Firefox; without scripts; and to a screen reader."""

import base64
import io
import re
import socket
from pathlib import Path
from typing import NamedTuple

import pypdf
import pytest
from axe_playwright_python.sync_playwright import Axe
from marionette_driver.marionette import Marionette

import pipeline
from pipeline.settings import override
from tests.analyses.test_decide import BASE, FLAT, NODE
from tests.costing.support import BARE, DAY, configure, job, table
from tests.render.support import FULL_BILL

PHONE = 375
A4_TEXT_WIDTH = int((210 - 2 * 16) / 25.4 * 96)
PEAKS = FLAT + [job(day * DAY, cores=32) for day in range(8)] * 20
# Millions, in a currency that is written by its code, make wide cells.
RUPEES = {"finance.currency": "INR", "finance.per_dollar": 100, "finance.tax": 0.25}
# The page's width, how many charts are not drawn, and the tables that do not fit without scrolling.
MEASURE = """[
  document.documentElement.scrollWidth - document.documentElement.clientWidth,
  [...document.querySelectorAll(".chart")].filter(chart => !chart.querySelector(".main-svg")).length,
  [...document.querySelectorAll(".table")].filter(t => t.scrollWidth > t.clientWidth + 1)
    .map(t => t.innerText.slice(0, 40)),
]"""


class Page(NamedTuple):
    path: Path
    title: str
    verdict: str
    charts: int  # at least


@pytest.fixture(scope="module")
def report(full):
    return Page(full[1] / "report.html", "Cloud cost report", "Keep your own cluster", 5)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    base = configure(folder, FULL_BILL | BARE | RUPEES)
    changes = {
        "base": {},
        "on-demand": {"savings_plans.commitments": "none"},
        "discounted": {"prices.discount": 0.1, "cloud.fsx_lustre.price_per_gb_month": 14.5},
        "without_the_hpc_families_or_support": {"instances.deny": ["hpc*"], "cloud.support": "basic"},
    }
    pipeline.compare(table(*PEAKS), {name: override(base, each) for name, each in changes.items()}, folder)
    return Page(folder / "compare.html", "Cloud cost comparison", "Staying beats every scenario", 1)


@pytest.fixture(scope="module")
def decision(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decision")
    settings = {
        "new_cluster.nodes": [NODE | {"price": 1_000_000}],
        "new_cluster.fixed_price": 400_000,
        "new_cluster.price_per_kwh": 25,
        "finance.years": 6,  # the most that get a column each
        "cloud.migration.cost": 90_000,
        "site.cost_centers": {"*": "Faculty of Engineering"},
    }
    made = pipeline.decide(table(*PEAKS), folder, configure(folder, BASE | RUPEES | settings))
    assert list(made.distinct) == ["own", "hybrid", "cloud"]
    return Page(folder / "decision.html", "Own, rent or both", "Own the base and rent the peaks", 0)


@pytest.fixture(params=["report", "comparison", "decision"])
def shown(request):
    return request.getfixturevalue(request.param)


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


def check_the_brief_is_one_sheet(pages, shown):
    assert shown.verdict in pages[0]
    assert "For finance" not in pages[0]
    assert re.match(r"(Page 2 of \d+ )?For finance", pages[1])
    assert "not a quotation" in pages[-1]


def test_a_phone_in_chromium(browser, shown):
    page = browser.new_page(viewport={"width": PHONE, "height": 700}, offline=True)
    page.goto(shown.path.as_uri())
    assert page.evaluate(MEASURE) == [0, 0, []]


def test_only_a_table_that_cannot_fit_a_phone_is_stacked(browser, report, decision):
    page = browser.new_page(viewport={"width": PHONE, "height": 700}, offline=True)
    page.goto(report.path.as_uri())
    assert page.locator(".stacked").count() == 0
    page.goto(decision.path.as_uri())
    first_year = page.locator(".stacked tbody tr").first.locator("td.num")
    labels = first_year.evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    assert labels == ['"Own"', '"Own and rent"', '"Rent"']


def test_a_phone_in_firefox(firefox, shown, tmp_path):
    frame = tmp_path / "phone.html"  # Firefox's window cannot be made so narrow
    frame.write_text(f'<iframe src="{shown.path.as_uri()}" width="{PHONE}" height="700"></iframe>')
    firefox.navigate(frame.as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script("return [innerWidth, document.title]") == [PHONE, shown.title]
    assert firefox.execute_script(f"return {MEASURE}") == [0, 0, []]


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_paper_in_chromium(browser, shown, paper):
    page = browser.new_page(offline=True)
    page.goto(shown.path.as_uri())
    pages = sheets(page.pdf(format=paper))
    check_the_brief_is_one_sheet(pages, shown)
    assert f"Page 2 of {len(pages)}" in pages[1]


def test_no_table_is_wider_than_the_paper(browser, shown):
    page = browser.new_page(viewport={"width": A4_TEXT_WIDTH, "height": 700}, offline=True)
    page.emulate_media(media="print")
    page.goto(shown.path.as_uri())
    assert page.evaluate(MEASURE) == [0, 0, []]


def test_paper_in_firefox(firefox, shown):
    firefox.navigate(shown.path.as_uri())
    a4 = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
    pdf = firefox._send_message("WebDriver:Print", a4, key="value")  # the client has no method for it
    check_the_brief_is_one_sheet(sheets(base64.b64decode(pdf)), shown)


def test_without_scripts_each_chart_leaves_a_table_and_no_gap(browser, shown):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.goto(shown.path.as_uri())
    charted = page.locator(".part > section:has(.chart)").all()
    assert len(charted) >= shown.charts
    for section in charted:
        assert not section.locator(".chart").is_visible()
        assert section.locator("table").first.is_visible()
    assert page.locator(".options i").first.is_visible()


@pytest.mark.parametrize("width", [1280, PHONE])
def test_axe_finds_nothing_serious(browser, shown, width):
    page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
    page.goto(shown.path.as_uri())
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
