"""Headings and sentences claim no more than the figures show."""

import html
import re

import openpyxl
import pandas as pd
import pytest

import pipeline
from pipeline.render import terminal
from pipeline.settings import override
from tests.costing.support import BARE, configure, job, steady, table
from tests.render.support import printed, readable

LIST_PRICE = BARE | {"savings_plans.commitments": "none"}


def page_text(path):
    body = re.sub(r"<script.*?</script>", "", readable(path).partition("<body>")[2], flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def report_text(jobs, folder, settings=None):
    pipeline.report(table(*jobs), folder, configure(folder, settings))
    return page_text(folder / "report.html")


@pytest.mark.parametrize(
    ("command", "summarize"),
    [(pipeline.report, terminal.report_summary), (pipeline.optimize, terminal.plan_summary)],
)
def test_work_that_cannot_be_priced_is_not_called_free(command, summarize, tmp_path):
    result = command(table(*steady(8, num_gpus=999)), tmp_path, configure(tmp_path))
    for text in (page_text(tmp_path / "report.html"), printed(summarize(result))):
        assert "No job could be priced" in text
        assert "$" not in text


def test_a_large_unpriced_share_is_in_the_headline(tmp_path):
    text = report_text([*steady(10), *steady(10, cores=3, num_gpus=999)], tmp_path, LIST_PRICE)
    assert "the 25% of this work that could be priced would cost about $876 a year" in text


@pytest.mark.parametrize(("yearly", "close"), [(900, True), (850, True), (2000, False), (100, False)])
def test_a_verdict_that_the_range_reverses_says_so(yearly, close, tmp_path):
    """The cloud costs $876 a year, and 20% less or more with demand."""
    own = {"on_prem": {"cores": 2, "purchase_price": yearly, "service_years": 1}}
    assert report_text(steady(10), tmp_path, LIST_PRICE | own).count("either could be cheaper") == 2 * close


def test_ways_that_were_never_tried_are_not_said_to_lose(tmp_path):
    text = report_text([job()], tmp_path, BARE)
    assert "Bought on demand, the instances cost $0.10 for the period" in text
    assert "cheapest way" not in text
    text = report_text(steady(10), tmp_path, BARE | {"savings_plans.term_years": 1})
    assert "The prices hold no rates for 1-year Savings Plans" in text


def test_the_headline_says_what_it_counts(tmp_path):
    text = report_text(steady(10), tmp_path, LIST_PRICE | {"prices.discount": 0.25})
    assert "$657 a year" in text
    assert "after the negotiated discount" in text
    assert "more than that a year, not counting storage and staff" in text


def test_a_file_that_was_passed_over_is_in_the_heading(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    (logs / "february.txt").write_text("JobID|State\n1|COMPLETED\n")
    (logs / "march.txt").write_text(
        "JobID|NCPUS|NNodes|ReqMem|Submit|Start|End|State\n"
        "2|2|1|1G|2026-03-02T00:00:00|2026-03-02T00:00:00|2026-03-02T03:00:00|COMPLETED\n"
    )
    pipeline.estimate(logs, tmp_path, configure(tmp_path))
    assert "1 file could not be read" in page_text(tmp_path / "report.html")


def test_the_workbook_has_run_time_and_wait_by_band(tmp_path):
    report_text([job(run=7200, cores=2, mem=3, wait=1800)] * 3, tmp_path, BARE)
    rows = list(openpyxl.load_workbook(tmp_path / "report.xlsx")["Breakdowns"].values)
    at = next(n for n, row in enumerate(rows) if row[0] == "Memory and run time")
    assert list(zip(rows[at], rows[at + 1], strict=True))[1:5] == [
        ("Jobs", 3), ("Core-hours", 12), ("Run time, hours", 6), ("Mean wait, hours", 0.5),
    ]  # fmt: skip


def test_a_scenario_does_not_win_by_leaving_work_unpriced(tmp_path):
    every = configure(tmp_path, BARE)
    configs = {"no GPUs": override(every, {"instances.allow": ["c7a.*"]}), "every type": every}
    pipeline.compare(table(*steady(10), *steady(10, num_gpus=1)), configs, tmp_path)
    assert pd.read_csv(tmp_path / "compare.csv")["yearly"].is_monotonic_increasing
    text = page_text(tmp_path / "compare.html")
    assert "The cheapest scenario that prices the most work, “every type”" in text
    assert "more than the base, “no GPUs”" in text
    assert "not yet sized" in text
    assert "Commitments are provisional: they rest on 10 days" in text


def test_a_plan_whose_work_all_fits_the_owned_nodes_has_no_pools(tmp_path):
    owned = {"placement.mode": "shared", "placement.owned": {"nodes": 4, "cores": 8, "memory_gib": 32}}
    plan = pipeline.optimize(table(*steady(8)), tmp_path, configure(tmp_path, owned))
    assert plan.pools.empty
    assert "starts no instance" in (tmp_path / "parallelcluster.yaml").read_text()
    assert "would cost about $0" in printed(terminal.plan_summary(plan), 200)


def test_the_hybrid_saving_names_what_it_is_measured_against(full):
    report, folder = full
    mix = report.on_prem.hybrid
    ends = dict(zip(("renting", "owning"), mix.curve["total_yearly"].iloc[[0, -1]], strict=True))
    rival = min(ends, key=ends.get)
    assert re.search(rf"(less|cheaper) than {rival} (all|every core)", page_text(folder / "report.html"))


def test_a_comparison_of_unpriced_work_names_no_winner(tmp_path):
    comparison = pipeline.compare(table(job(num_gpus=999)), {"only": configure(tmp_path)}, tmp_path)
    for text in (page_text(tmp_path / "compare.html"), printed(terminal.comparison_summary(comparison))):
        assert "No job could be priced" in text
        assert "cheapest" not in text
