import pytest

import pipeline
from pipeline.jobs.ledger import FileLedger, Ledger
from pipeline.render import terminal
from pipeline.render.content.ledger import ledger_summary
from tests.costing.support import BARE, HOUR, configure, job, steady, table
from tests.render.support import HOSTILE, printed


def test_the_report_leads_with_the_answer_and_is_short(full):
    report, _ = full
    lines = printed(terminal.report_summary(report)).splitlines()
    assert lines[0].startswith("Keep your own cluster. Your cluster costs $160,000 a year")
    assert f"On AWS, this work would cost about ${float(f'{report.bill.yearly:.3g}'):,.0f} a year." in lines
    assert any(
        line.startswith("On demand") and f"${report.compute_cost['on_demand']:,.0f}" in line for line in lines
    )
    assert len(lines) < 60
    assert "…" not in "".join(lines)


OWNED = {"placement.mode": "shared", "placement.owned": {"nodes": 1, "cores": 1, "memory_gib": 4}}
ON_PREM = {"on_prem": {"cores": 2, "purchase_price": 4380}}


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({}, "The cloud is cheaper if your cluster costs more", "part of the work"),
        (ON_PREM, "$876 a year, which is 50% less", "Find out what"),
        ({"workload.queues": ["a"]}, "only part of the work", "if your cluster costs"),
        (ON_PREM | {"workload.queues": ["a"]}, "in it costs 2 times today's", "% less"),
        (OWNED, "the 50% of the work that your own nodes leave", "is cheaper if"),
        (OWNED | ON_PREM, "On your own nodes and AWS together", "On AWS"),
    ],
)
def test_a_bill_for_part_of_the_work_is_not_set_against_the_whole_cluster(settings, said, unsaid, tmp_path):
    config = configure(tmp_path, BARE | {"savings_plans.commitments": "none"} | settings)
    report = pipeline.report(table(*steady(10, queue="a"), *steady(10, queue="b")), None, config)
    shown = " ".join(printed(terminal.report_summary(report)).split())
    assert said in shown
    assert unsaid not in shown


def test_names_are_neither_markup_nor_control_sequences(hostile, tmp_path):
    files = tuple(FileLedger(name, None, note="not a log") for name in HOSTILE)
    jobs = table(*(job(job_id=name) for name in HOSTILE))
    runs = [run for name in HOSTILE for run in pipeline.explain(jobs, name, configure(tmp_path))]
    for summary in (
        terminal.comparison_summary(hostile[1]),
        ledger_summary(Ledger(0, 0, 0, {}, files)),
        terminal.explanation_summary(runs),
    ):
        shown = printed(summary, 200)
        assert "\x1b" not in shown
        assert all(name.replace("\x1b", r"\x1b") in shown for name in HOSTILE)


def test_an_explanation_gives_the_choice_the_cost_and_the_losers(tmp_path):
    jobs = table(job(run=2 * HOUR, cores=8, mem=10), job(num_gpus=999))
    config = configure(tmp_path, BARE)
    shown = printed(terminal.explanation_summary(pipeline.explain(jobs, "1", config)))
    assert shown.startswith("Job 1 would cost $0.82 on demand.")
    assert "8 cores, 10 GiB" in shown
    assert "1 x c7a.2xlarge at $0.4100 an hour" in shown
    assert "c7a.8xlarge" in shown.partition("What lost")[2]
    assert printed(terminal.explanation_summary(pipeline.explain(jobs, "2", config))).startswith(
        "Job 2 cannot be"
    )


@pytest.mark.parametrize(
    ("limit", "expected"),
    [("#SBATCH --time=2:00:00\n", "would cost $0.82 on demand"), ("", "would cost $0.4100 an hour")],
)
def test_a_quote_is_for_the_time_limit_or_by_the_hour(limit, expected, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\n#SBATCH --cpus-per-task=8 --mem=10G\n{limit}true\n")
    assert expected in printed(terminal.quote_summary(pipeline.quote(script, configure(tmp_path, BARE))))


def test_a_plan_shows_its_steps_its_bound_and_what_to_set_up(fortnight, tmp_path):
    plan = pipeline.optimize(fortnight[:150], None, configure(tmp_path, {"sensitivity.enabled": False}))
    shown = " ".join(printed(terminal.plan_summary(plan)).split())
    assert all(step in shown for step in plan.steps["step"])
    assert f"under ${float(f'{plan.lower_bound_yearly:.3g}'):,.0f} a year" in shown
    assert plan.pools["instance_type"][0] in shown
