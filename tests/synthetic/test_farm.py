"""The synthetic chip-design farm."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pipeline
from benchmarks.writers.logs import write_log
from pipeline.synthetic import generate_farm


@pytest.fixture(scope="module")
def farm():
    return pa.concat_tables(generate_farm(30_000, seed=1)).to_pandas()


def test_a_year_has_a_peak_of_six_weeks(farm):
    week = (farm.submit_time - pd.Timestamp("2025-01-06", tz="UTC")).dt.days // 7
    counts = week.value_counts()
    assert (len(farm), farm.job_id.nunique(), week.max()) == (30_000, 30_000, 52)
    assert sorted(counts.index[counts > 2 * counts.median()]) == list(range(35, 41))
    assert set(farm.queue) == {"regress", "debug", "pnr", "signoff"}


@pytest.mark.parametrize("feature", ["innovus", "primetime", "calibre"])
def test_a_job_waits_only_while_every_token_is_held(farm, feature):
    jobs = farm[farm.licenses.str.contains(feature)]

    def running(times):
        return np.array([((jobs.start_time <= time) & (jobs.finish_time > time)).sum() for time in times])

    waited = jobs[jobs.start_time > jobs.submit_time]
    assert len(waited) > 20
    assert set(running(waited.submit_time)) == {running(waited.start_time).max()}


def test_its_lsf_log_gives_the_licences_back(tmp_path):
    batches = list(generate_farm(2000))
    write_log(tmp_path / "lsb.acct", "lsf", batches)
    pipeline.parse(tmp_path / "lsb.acct", tmp_path / "jobs.parquet")
    columns = ["job_id", "licenses", "num_cores", "submit_time", "start_time", "queue"]
    parsed = pd.read_parquet(tmp_path / "jobs.parquet")[columns].to_numpy().tolist()
    assert parsed == pa.concat_tables(batches).to_pandas()[columns].to_numpy().tolist()
