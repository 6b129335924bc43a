import numpy as np
import pyarrow as pa
import pytest

from pipeline.jobs.columns import SCHEMA
from pipeline.synthetic import generate, workload


def frame(jobs, **options):
    return pa.concat_tables(generate(jobs, **options)).to_pandas()


@pytest.fixture(scope="module")
def demo():
    return frame(40_000, days=120)


@pytest.mark.parametrize(("jobs", "days"), [(1, 365), (7, 0.01), (1000, 2), (2500, 3650), (4321, 90)])
def test_exactly_the_jobs_asked_for_finish_in_order_within_the_period(jobs, days, monkeypatch):
    monkeypatch.setattr(workload, "_BATCH_JOBS", 500)
    batches = list(generate(jobs, days=days, seed=jobs))
    assert all(batch.schema == SCHEMA for batch in batches)
    table = pa.concat_tables(batches)
    finish = table["finish_time"].cast(pa.int64()).to_numpy() - workload.START_EPOCH_SECONDS
    assert len(finish) == jobs
    assert (np.diff(finish) >= 0).all()
    assert 0 <= finish[0] <= finish[-1] < days * 86_400
    assert not table.to_pandas().duplicated(["job_id", "start_time"]).any()


def test_the_seed_alone_decides_the_workload():
    assert frame(500, seed=3).equals(frame(500, seed=3))
    assert not frame(500, seed=3).equals(frame(500, seed=4))


def test_every_run_is_one_that_a_scheduler_could_have_logged(demo):
    assert demo.eval("submit_time <= eligible_time <= start_time < finish_time").all()
    assert ((demo.finish_time - demo.start_time).dt.total_seconds() == demo.run_seconds).all()
    assert demo.eval("run_seconds <= time_limit_seconds and 0 < used_mem_gb <= max_mem_gb").all()
    assert demo.eval("cpu_seconds <= num_cores * run_seconds and num_cores % num_hosts == 0").all()
    assert demo.query("state == 'TIMEOUT'").eval("run_seconds == time_limit_seconds").all()
    assert ((demo.num_gpus > 0) == demo.gpu_model.notna()).all()


def test_only_a_requeued_job_runs_twice_and_never_at_once(demo):
    attempts = demo[demo.job_id.duplicated(keep=False)].groupby("job_id")
    first, second = attempts.first(), attempts.last()
    assert len(first) > 100
    assert (first.state == "REQUEUED").all()
    assert (first.finish_time <= second.start_time).all()


def test_the_demo_looks_like_a_mid_size_cluster(demo):
    assert 2000 < (demo.num_cores * demo.run_seconds).sum() / (120 * 86_400) < 3000
    assert 200 < len(demo.drop_duplicates(["num_cores", "num_hosts", "num_gpus", "requested_mem_gb"])) < 500
    assert demo.run_seconds.quantile(0.99) > 20 * demo.run_seconds.median()
    hours, weekdays = demo.submit_time.dt.hour, demo.submit_time.dt.day_of_week
    assert (hours == 14).sum() > 2 * (hours == 2).sum()
    assert (weekdays == 1).sum() > 1.5 * (weekdays == 6).sum()
    assert demo.job_id.str.contains("_").any()
    for rare in ("num_hosts >= 16", "num_gpus > 0", "max_mem_gb > 512", "time_limit_seconds <= 3600"):
        assert demo.eval(rare).any(), rare
