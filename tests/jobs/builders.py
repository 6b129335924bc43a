"""A row of a job table for tests to vary, and a table's rows as they are read."""

from pipeline.jobs.columns import SCHEMA
from pipeline.jobs.files import read_table
from pipeline.settings import load_config

HEADER = "job_id,num_cores,max_mem_gb,num_hosts,submit_time,start_time,finish_time"
ROW = "a,8,64,1,,2026-03-02 09:15,2026-03-02 10:00"
JOB = {
    "job_id": 7,
    "num_cores": 4,
    "max_mem_gb": 8,
    "num_hosts": None,
    "submit_time": None,
    "start_time": "2026-03-01T08:00:00Z",
    "finish_time": "2026-03-01T09:00:00Z",
}


def read(path, *settings):
    batches = list(read_table(path, load_config(overrides=settings)))
    assert all(batch.schema == SCHEMA for batch in batches)
    return [row for batch in batches for row in batch.to_pylist()]
