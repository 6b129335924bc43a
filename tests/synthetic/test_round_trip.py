"""Each scheduler's log of a generated workload parses back to the generated table."""

import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.writers.logs import FORMATS, write_log
from pipeline import schedulers
from pipeline.jobs.columns import FAILED_STATES, SCHEMA
from pipeline.jobs.files import to_frame
from pipeline.logs import read_logs
from pipeline.settings import load_config
from pipeline.synthetic import generate

# How each scheduler prints a plain job and an array task.
JOB_IDS = {
    "lsf": ("{}", "{}[{}]"),
    "slurm": ("{}", "{}_{}"),
    "pbs": ("{}.synthetic", "{}[{}].synthetic"),
    "sge": ("{}", "{}.{}"),
}

# Columns for which a format has no field. They must come back empty.
NOT_LOGGED = {
    "lsf": ["cluster", "gpu_model"],
    "slurm": [],
    "pbs": ["cluster", "gpu_model"],
    "sge": ["cluster", "gpu_model", "eligible_time"],
}

# Rows for which a format cannot hold a column's value.
KILLED = "state not in ('COMPLETED', 'FAILED')"  # each scheduler has codes of its own for these
NOT_HELD = {
    "lsf": {},
    "slurm": {"exit_status": "state == 'OUT_OF_MEMORY'"},
    "pbs": {"exit_status": KILLED},
    # A summary record names one host and the peak of one process, and one code serves every limit.
    "sge": {
        "num_hosts": "num_hosts > 1",
        "used_mem_gb": "num_cores > 1",
        "state": "state == 'OUT_OF_MEMORY'",
    },
}


def spelled(job_id, format):
    parts = job_id.split("_")
    return JOB_IDS[format][len(parts) - 1].format(*parts)


def in_order(jobs):
    return jobs.sort_values(["job_id", "start_time"], ignore_index=True)


@pytest.mark.parametrize(("seed", "jobs", "days"), [(0, 1, 1), (1, 300, 0.5), (2, 4000, 30), (3, 4000, 3650)])
@pytest.mark.parametrize("format", FORMATS)
def test_a_log_parses_back_to_its_workload(format, seed, jobs, days, tmp_path):
    generated = pa.concat_tables(generate(jobs, days=days, seed=seed))
    write_log(tmp_path / "log", format, [generated.slice(start, 1500) for start in range(0, jobs, 1500)])
    with read_logs([tmp_path / "log"], load_config(), schedulers.FORMATS) as parsed:
        found, ledger = in_order(to_frame(parsed.batches(), SCHEMA)), parsed.ledger
    wanted = to_frame([generated], SCHEMA)
    wanted = in_order(wanted.assign(job_id=[spelled(job_id, format) for job_id in wanted.job_id]))

    assert (ledger.jobs, ledger.invalid) == (jobs, 0)
    assert set(ledger.skipped) <= {"step", "other_event"}
    assert found[NOT_LOGGED[format]].isna().all(axis=None)
    assert (found.state.isin(FAILED_STATES) == wanted.state.isin(FAILED_STATES)).all()
    for column in wanted.columns.drop(NOT_LOGGED[format]):
        held = ~wanted.eval(NOT_HELD[format][column]) if column in NOT_HELD[format] else wanted.index
        pd.testing.assert_series_equal(found[column][held], wanted[column][held], check_exact=True)
