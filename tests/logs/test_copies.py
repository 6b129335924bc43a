"""Exports that hold the same runs, under other cluster names or time zones."""

import pytest

from tests.logs.builders import noted, sacct


def daily(jobs, hour=8, **more):
    """sacct rows: job n runs for an hour on day n."""
    names = ("Submit", "Start", "End")
    return sacct(
        *(
            {
                "JobID": n,
                **{name: f"2026-03-{n:02}T{hour + at:02}:00:00" for at, name in enumerate(names, -1)},
                **more,
            }
            for n in jobs
        )
    )


@pytest.mark.parametrize(("named", "unnamed"), [([3, 4], range(1, 7)), ([5, 6], range(1, 5))])
def test_an_export_without_the_cluster_column_is_no_second_cluster(parse, named, unnamed):
    assert parse(daily(named, Cluster="north"), daily(unnamed)).column("cluster") == ["north"] * 6


def test_the_unnamed_export_keeps_its_assumed_gpus(parse):
    parsed = parse(
        daily([1], Partition="gpu"), daily([2], Cluster="north", AllocTRES="cpu=1,gres/gpu=2,node=1")
    )
    assert (parsed.column("num_gpus"), parsed.column("cluster")) == ([1, 2], ["north"] * 2)


def test_a_name_from_the_config_is_not_lent_to_other_logs(parse):
    parsed = parse(daily([1]), daily([2]), settings=["site.clusters={north: '*log0'}"])
    assert parsed.column("cluster") == ["north", None]


def test_exports_of_the_same_days_that_share_no_job_are_two_clusters(parse):
    parsed = parse(daily([1, 3], Cluster="north"), daily([2, 4]))
    assert parsed.column("cluster") == ["north", "north", None, None]


def test_exports_made_in_two_zones_are_billed_once(parse):
    parsed = parse(daily(range(1, 6)), daily(range(2, 8), hour=3))
    assert sorted(parsed.column("job_id")) == list("1234567")
    assert parsed.ledger.skipped == {"duplicate": 4} and noted(parsed, "different time zones") == 4


def test_the_live_dumps_in_two_zones_are_billed_once(parse, shared):
    utc, new_york = (shared / f"logs/slurm/live/sacct_P_fields{name}.txt" for name in ("", "_tz_new_york"))
    assert parse(utc, new_york).ledger.jobs == parse(utc).ledger.jobs


def test_jobs_that_recur_on_the_hour_are_no_copies(parse):
    files = ("".join(daily(range(1, 6), hour) for hour in hours) for hours in ((8, 10), (12, 14)))
    assert parse(*files).ledger.jobs == 20


def test_a_few_like_reruns_among_other_jobs_are_no_copies(parse):
    reruns = [1, 10, 20]
    assert parse(daily([*reruns, 2, 3, 4, 5]), daily([*reruns, 6, 7, 8, 9], 12)).ledger.jobs == 14


def test_exports_in_three_zones_and_a_run_that_has_since_finished(parse):
    running = daily(range(1, 6), 2) + daily([6], 2, State="RUNNING", End="Unknown", Elapsed="00:10:00")
    parsed = parse(running, daily(range(1, 7), 9), daily(range(1, 7), 19))
    assert parsed.column("run_seconds") == [3600] * 6
