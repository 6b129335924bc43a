"""The recommended cluster and its waits, on the page, in the workbook and in the terminal."""

import openpyxl
import pytest

import pipeline
from pipeline.render import terminal
from pipeline.render.content import charts
from tests.costing.support import DAY, HOUR, SHARED, configure, job, pool, steady, table
from tests.render.support import LIST_PRICE, page_text, printed

QUICK = LIST_PRICE | {"sensitivity.enabled": False}
ONE_NODE = QUICK | SHARED | pool("c7a.large", cap=1) | {"placement.idle_seconds": 60}


def three_in_line():
    """Submitted together. They waited 0, 2 and 4 hours; on one node they wait 0, 1 and 2."""
    waits = {0: "first", 2 * HOUR: "later", 4 * HOUR: "later"}
    return table(*(job(wait, cores=2, wait=wait, queue=queue) for wait, queue in waits.items()))


def flat(renderable):
    return " ".join(printed(renderable, 200).split())


def cluster_rows(folder):
    sheet = openpyxl.load_workbook(folder / "report.xlsx")["Cluster"]
    return [[cell for cell in row if cell not in (None, "")] for row in sheet.iter_rows(values_only=True)]


def test_a_report_gives_its_cluster_and_the_logged_waits_beside_the_planned(tmp_path):
    report = pipeline.report(three_in_line(), tmp_path, configure(tmp_path, ONE_NODE))
    page, rows = page_text(tmp_path / "report.html"), cluster_rows(tmp_path)
    for text in (page, flat(terminal.report_summary(report))):
        assert "c7a.large On demand 1 1 $0.30" in text
        assert "stop each one after 1 minute without work" in text
        assert "start first come, first served" in text
        assert "if jobs share instances" not in text
    assert "Logged 2 2 3.8 4 Planned 1 1 1.9 2" in flat(terminal.report_summary(report))
    assert "One instance per job is another design" in page
    assert "would wait 1 hour, against 2 hours today" in page
    assert "later 2 3 hours 1.5 hours 3.9 hours" in page
    assert ["Planned", 1, 1, pytest.approx(1.9), 2] in rows
    assert ["first", 1, "Logged", 0, 0, 0, 0] in rows
    assert ["One instance per job", pytest.approx(3 * 0.10 * 61 / 60)] in rows


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"placement.size_delay_hours": 3}, "ranks it as if it had come 3 hours later"),
        (pool("c7a.large"), "No pool has a cap"),
    ],
)
def test_the_order_of_the_queue_is_given_where_there_is_one(settings, said, tmp_path):
    report = pipeline.report(three_in_line(), None, configure(tmp_path, ONE_NODE | settings))
    assert said in flat(terminal.report_summary(report))


def test_a_per_job_report_recommends_no_pools(tmp_path):
    pipeline.report(three_in_line(), tmp_path, configure(tmp_path, QUICK))
    page = page_text(tmp_path / "report.html")
    assert "All priced jobs 3 2 hours none 3.8 hours none" in page
    assert "instance pool" not in page.lower()


def test_a_comparison_gives_each_scenarios_waits(tmp_path):
    configs = {"capped": configure(tmp_path, ONE_NODE), "alone": configure(tmp_path, QUICK)}
    comparison = pipeline.compare(three_in_line(), configs, tmp_path)
    for text in (page_text(tmp_path / "compare.html"), flat(terminal.comparison_summary(comparison))):
        assert "base 1 1.9 0%" in text


def test_a_plan_draws_cost_against_waiting_and_marks_the_logged_waits(tmp_path):
    bursts = [job(day * DAY + 6 * HOUR, 4 * HOUR, 32, wait=6 * HOUR) for day in range(10) for _ in range(12)]
    bursts += steady(10, cores=96, wait=6 * HOUR)
    settings = SHARED | {"spot.max_minutes": 0, "sensitivity.enabled": False}
    plan = pipeline.optimize(table(*bursts), tmp_path, configure(tmp_path, settings))
    lines = {line["name"]: line for line in charts.waiting_curve(plan.report, plan.curve).data}
    assert lines["Mean wait today"]["x"] == lines["95th percentile today"]["x"] == [6, 6]
    assert sorted(lines["Mean wait"]["y"]) == sorted(plan.curve["yearly"])
    assert plan.report.bill.yearly == pytest.approx(plan.curve["yearly"][plan.curve["chosen"]].item())
    for text in (page_text(tmp_path / "report.html"), flat(terminal.plan_summary(plan))):
        assert all(f"${yearly:,.0f}" in text for yearly in plan.curve["yearly"])
        assert "no cap" in text
    assert sum("this plan" in row for row in cluster_rows(tmp_path)) == 1
