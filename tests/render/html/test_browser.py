"""The pages, in a real browser."""

from itertools import pairwise

import pandas as pd
import pytest

import pipeline
from tests.costing.support import DAY, HOUR, configure, job, table
from tests.render.support import HOSTILE

PHONE = 390


@pytest.fixture
def visit(browser):
    """Opens a page, which must draw all its charts, fit its width, ask for nothing and report no problem."""
    context, problems = browser.new_context(offline=True), []

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        own = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(path.as_uri())
        for chart in page.locator(".chart").all():
            chart.locator(".bars path, .js-line, .hm image").first.wait_for(state="attached", timeout=10_000)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.mark.parametrize("width", [1280, PHONE])
def test_the_first_screen_has_the_answer_and_every_chart_is_drawn(visit, full, width):
    report, folder = full
    page = visit(folder / "report.html", width)
    assert page.locator(".chart").count() >= 5
    figure = page.locator(".figure b").inner_text()
    dollars = float(figure.strip("$").replace(",", "").replace(" million", "e6"))
    assert dollars == pytest.approx(report.bill.yearly, rel=0.005)
    assert page.locator(".figure").bounding_box()["y"] < 700
    assert page.locator("h2").count() == 4


def test_a_chart_answers_the_pointer_and_fits_the_paper(visit, full):
    page = visit(full[1] / "report.html")
    page.locator(".chart").first.scroll_into_view_if_needed()
    page.locator(".chart .bars path").first.hover(force=True)
    assert "$" in page.locator(".hovertext").text_content()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    a4_text_width = (210 - 2 * 16) / 25.4 * 96
    assert all(svg.bounding_box()["width"] <= a4_text_width for svg in page.locator(".main-svg").all())


def test_names_stay_text(visit, hostile):
    folder, shown = hostile[2], [name.replace("\x1b", r"\x1b") for name in HOSTILE]
    for name in ("report.html", "compare.html"):
        page = visit(folder / name, PHONE)
        assert page.locator("img, td b, main r").count() == 0
        assert set(shown) <= set(page.locator("td").all_text_contents())
    labels = page.locator(".ytick text").all_text_contents()  # wrapping takes out some spaces
    assert [label.replace(" ", "") for label in labels] == [name.replace(" ", "") for name in shown]


def test_long_names_in_a_chart_do_not_overlap(visit, tmp_path):
    names = [f"{number}: Cap the pools, and let jobs queue within the allowed waits" for number in range(3)]
    pipeline.compare(table(job()), dict.fromkeys(names, configure(tmp_path)), tmp_path)
    boxes = [label.bounding_box() for label in visit(tmp_path / "compare.html").locator(".ytick text").all()]
    assert len(boxes) == 3
    assert all(upper["y"] + upper["height"] <= lower["y"] for upper, lower in pairwise(boxes))


def test_one_job_gives_a_short_page_that_says_why(visit, tmp_path):
    pipeline.report(table(job(run=600)), tmp_path, configure(tmp_path))
    page = visit(tmp_path / "report.html", PHONE)
    assert "for the period" in page.locator(".lead").inner_text()
    assert "It takes 7 days for a yearly figure" in page.locator("#brief").inner_text()
    assert not {"Usage", "Commitment", "Job sizes", "Unpriced jobs"} & set(
        page.locator("nav a").all_inner_texts()
    )
    assert "Savings Plans" not in page.locator("td").all_inner_texts()


def test_an_anonymous_plan_has_its_steps_and_no_dates(visit, fortnight, tmp_path):
    pipeline.optimize(fortnight[:150], tmp_path / "plan", configure(tmp_path), anonymize=True)
    page = visit(tmp_path / "plan" / "report.html")
    assert {"The plan", "Shopping list"} <= set(page.locator("nav a").all_inner_texts())
    assert "Day of the period" in page.locator(".xtitle").all_text_contents()


def test_years_of_hours_and_thousands_of_projects_stay_small(visit, tmp_path):
    jobs = table(*(job(day * DAY // 4, 7 * HOUR, project=f"p{day}") for day in range(3 * 1460)))
    pipeline.report(jobs, tmp_path, configure(tmp_path, {"sensitivity.enabled": False}))
    assert (tmp_path / "report.html").stat().st_size < 8e6
    assert len(pd.read_csv(tmp_path / "hourly.csv")) > 26_000
    page = visit(tmp_path / "report.html")
    assert (
        page.evaluate("Math.max(...charts.flatMap(chart => chart.data.map(trace => trace.y.length)))") < 3002
    )
    assert "4,370 others" in page.locator("td").all_inner_texts()
