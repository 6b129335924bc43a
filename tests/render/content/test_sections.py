"""A section's heading claims no more than its figures show."""

import re

import pipeline
from tests.costing.support import BARE, configure, job, steady
from tests.render.support import page_text, report_text


def test_ways_that_were_never_tried_are_not_said_to_lose(tmp_path):
    text = report_text([job()], tmp_path, BARE)
    assert "Bought on demand, the instances cost $0.10 for the period" in text
    assert "cheapest way" not in text
    text = report_text(steady(10), tmp_path, BARE | {"savings_plans.term_years": 1})
    assert "The prices hold no rates for 1-year Savings Plans" in text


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


def test_the_hybrid_saving_names_what_it_is_measured_against(full):
    report, folder = full
    mix = report.on_prem.hybrid
    ends = dict(zip(("renting", "owning"), mix.curve["total_yearly"].iloc[[0, -1]], strict=True))
    rival = min(ends, key=ends.get)
    assert re.search(rf"(less|cheaper) than {rival} (all|every core)", page_text(folder / "report.html"))
