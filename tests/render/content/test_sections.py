"""A section's heading claims no more than its figures show."""

import pipeline
from tests.costing.support import BARE, DAY, HOUR, configure, job, steady
from tests.render.support import LIST_PRICE, page_text, report_text, summary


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


def test_licences_have_a_section_and_a_map_in_the_summary(tmp_path):
    """Two of four tokens are always held."""
    settings = LIST_PRICE | {"licenses": {"vcs": {"tokens": 4, "price_per_token_year": 500}}}
    assert "vcs 4 2 480 50% $2,000" in report_text(steady(10, licenses="vcs=2"), tmp_path, settings)
    vcs = summary(tmp_path)["licenses"]["vcs"]
    assert (vcs["peak_tokens"], vcs["token_hours"]) == (2, 480)


def test_bursting_is_given_by_month_and_owned_nodes_have_their_own_row(tmp_path):
    """The owned node takes all but one job, which rents c7a.2xlarge for 10 hours of 40 days: $37.41 a year."""
    owned = {"placement.mode": "shared", "placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8}}
    settings = (
        LIST_PRICE | owned | {"placement.idle_seconds": 0, "on_prem": {"cores": 2, "power_per_year": 100}}
    )
    text = report_text([*steady(40, queue="a"), job(35 * DAY, 10 * HOUR, 8, queue="b")], tmp_path, settings)
    assert "adds $37.40 a year to the cost of your own nodes" in text
    assert "Instances are rented in Apr 2026" in text
    assert "a 961 960 on your nodes" in text
    assert "Your own nodes 961 960 $100" in text
    assert "Your own nodes Always on" in text


def test_the_assumptions_count_the_jobs_that_really_go_to_spot(full):
    report, _ = full
    counts = {each.setting: each.jobs for each in report.assumptions}
    assert counts["spot.interruptions_per_hour"] == report.jobs.on_spot > 0


def test_a_curve_whose_last_point_still_rents_is_not_called_todays_cluster(tmp_path):
    """Two of the three jobs at a time fit the stated 64 cores, so the log overfills them."""
    jobs, own = steady(8, cores=32) * 3, {"cores": 64, "power_per_year": 1000}
    text = report_text(jobs, tmp_path, LIST_PRICE | {"on_prem": own})
    assert "At the last point, the nodes still leave 33% of the work to the cloud" in text
    text = report_text(jobs, tmp_path, LIST_PRICE | {"on_prem": own | {"cores": 128}})
    assert "The last point is today's cluster" in text
