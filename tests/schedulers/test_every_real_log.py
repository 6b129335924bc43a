"""Every real file is read as an independent reader reads it, or is refused for a stated reason."""

import csv
import shutil
from fnmatch import fnmatchcase

import pandas as pd
import pytest

from pipeline.support.errors import HpccostError
from tests.conftest import SHARED
from tests.schedulers import oracles

LOGS = SHARED / "logs"
SIMULATOR = oracles.headerless(State=0, JobID=1, Start=8, Elapsed=9, AllocNodes=14, AllocCPUS=15)
XDMOD = oracles.headerless(JobID=0, Start=12, Elapsed=14, State=16, AllocNodes=17, AllocCPUS=18, NodeList=24)
XDMOD_WITHOUT_QOS = oracles.headerless(JobID=0, Start=11, Elapsed=13, State=15, AllocCPUS=17, NodeList=24)
TWELVE = oracles.headerless(JobID=2, ReqTRES=3, NodeList=6, Start=7, Elapsed=9, State=10)


def same_as(name, oracle):
    return lambda path: oracle(path.with_name(name))


# The first pattern that matches gives a reason for refusal, or the format and its oracle.
FATES = {
    **dict.fromkeys(
        ("*/expected/*", "*.tsv", "*.md", "*/truth.csv", "*sreport*"), "is not an accounting log"
    ),
    "job-tables/*": "is a job table",
    "lsf/*/lsb.events": "event log",
    "lsf/*": ("lsf", oracles.lsf),
    "pbs/qstat-f.txt": ("qstat", oracles.qstat),
    "pbs/qstat-json.json": ("qstat-json", oracles.qstat_json),
    "pbs/*": ("pbs", oracles.pbs),
    "sge/live/reporting": "reporting file",
    "sge/live/qacct*": ("qacct", same_as("accounting", oracles.sge)),
    "sge/qacct*": ("qacct", oracles.qacct),
    "sge/*": ("sge", oracles.sge),
    "slurm/*default*": "without these columns: Start; End or Elapsed",
    "slurm/*relative_time*": "relative",
    "slurm/*fixed_fields.txt": "cuts off the GPU count",
    "slurm/*fixed*": ("sacct-fixed", oracles.sacct_fixed),
    "slurm/*.json*": ("sacct-json", oracles.sacct_json),
    "slurm/*jobcomp*": ("jobcomp", oracles.jobcomp),
    "slurm/*_ALL_*": ("slurm", same_as("sacct_P_fields_duplicates.txt", oracles.sacct)),
    "slurm/*12_fields*": ("slurm", TWELVE),
    **dict.fromkeys(("slurm/aws/*", "slurm/*26_fields*"), ("slurm", SIMULATOR)),
    "slurm/xdmod-old/*": ("slurm", XDMOD_WITHOUT_QOS),
    "slurm/xdmod/*": ("slurm", XDMOD),
    "slurm/*": ("slurm", oracles.sacct),
    "accelerator/*": ("vovsql", oracles.vovsql),
    "swf/*": ("swf", oracles.swf),
}
DAMAGED_JOB = {"lsf/damaged/lsb.acct": "387", "lsf/damaged/lsb.acct.record-type": "387"}
FILES = sorted(path.relative_to(LOGS).as_posix() for path in LOGS.rglob("*") if path.is_file())


def core_seconds(jobs):
    return int((jobs.num_cores * jobs.run_seconds).sum())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.real) if "RICC" in name else name for name in FILES]
)
def test_a_real_file_is_read_or_refused(parse, name):
    fate = next(fate for pattern, fate in FATES.items() if fnmatchcase(name, pattern))
    if isinstance(fate, str):
        with pytest.raises(HpccostError, match=fate):
            parse(LOGS / name)
        return
    parsed, runs = parse(LOGS / name), fate[1](LOGS / name)
    assert (parsed.ledger.files[0].format, parsed.ledger.invalid) == (fate[0], name in DAMAGED_JOB)
    runs = {run: used for run, used in runs.items() if run[0] != DAMAGED_JOB.get(name)}
    assert (parsed.ledger.jobs, core_seconds(parsed.jobs)) == (len(runs), sum(runs.values()))


@pytest.mark.real
def test_ricc_has_its_published_totals_and_host_size(parse, shared):
    with (shared / "logs/EXPECTED.tsv").open() as file:
        (expected,) = (row for row in csv.DictReader(file, delimiter="\t") if row["path"].startswith("swf"))
    jobs = parse(shared / "logs" / expected["path"]).jobs
    assert (len(jobs), core_seconds(jobs)) == (int(expected["runs"]), int(expected["core_seconds"]))
    assert set(jobs.cores_per_host) == {8192 // 1024}
    assert jobs.submit_time.min() == pd.Timestamp("2010-05-01 00:04:55", tz="Asia/Tokyo")


def by_run(jobs):
    """Without job 56, which ran on from dump to dump, and job 55, whose resizing each form logs its own way."""
    return jobs[~jobs.job_id.isin(["55", "56"])].set_index(["job_id", "start_time"]).sort_index()


MEMORY = ["max_mem_gb", "requested_mem_gb"]
GPUS = ["num_gpus", "gpu_model", "gpus_assumed"]
# Columns that a dump does not have, beyond those that come out empty.
LIVE_DUMPS = {
    "final_sacct_P_fields_X_duplicates.txt": [],
    "sacct_P_fields.txt": [],
    "sacct_P_fields_X.txt": [],
    "sacct_P_fields_duplicates.txt": [],
    "sacct_P_fields_epoch.txt": [],
    "sacct_P_fields_noconvert.txt": [],
    "sacct_P_fields_tz_new_york.txt": [],
    "sacct_P_fields_units_G.txt": [],
    "sacct_delimiter_bang.txt": [],
    "sacct_delimiter_hash.txt": [],
    "sacct_trailing_pipe_fields.txt": [],
    "sacct_fixed_fields_wide.txt": [],
    "sacct_duplicates.json.gz": [],
    "sacct_fixed_fields.txt": [*MEMORY, *GPUS],
    "sacct_P_noheader_26_fields.txt": [*MEMORY, *GPUS],
    "sacct_P_noheader_units_M_12_fields.txt": ["num_cores", *MEMORY, *GPUS],
    "jobcomp_filetxt.txt": [*MEMORY, *GPUS, "run_seconds"],
}


@pytest.mark.parametrize("name", LIVE_DUMPS)
def test_the_dumps_of_one_slurm_agree(parse, shared, name):
    live = shared / "logs/slurm/live"
    settings = ["site.gpus=none", *["site.timezone=America/New_York"] * ("new_york" in name)]
    found = by_run(parse(live / name, settings=settings).jobs)
    wanted = by_run(parse(live / "sacct_P_ALL_duplicates.txt").jobs)
    assert {job for job, _ in wanted.index.difference(found.index)} <= {"51"}  # shown by --duplicates only
    wanted = wanted.loc[found.index]
    if "json" in name:  # 22.05 loses an ordinary exit code
        wanted.loc["13", "exit_status"] = None
    # Among all columns, nothing says whether the "|" of job 30 is its Constraints' or its Comment's.
    wanted.loc["30", "features"] = "intel,amd"
    if "sacct" in name:  # the site tracks only its A100s by type, so a V100 shows in SubmitLine alone
        wanted["gpu_model"] = wanted["gpu_model"].mask(
            wanted["gpu_model"].eq("v100") & found["gpu_model"].isna()
        )
    for column in found.columns.drop(LIVE_DUMPS[name]):
        if found[column].notna().any():
            margin = {"cpu_seconds": 1, "used_mem_gb": 0.01, **dict.fromkeys(MEMORY, 0.01)}.get(column, 0)
            if column == "used_mem_gb" and "json" not in name:  # MaxRSS without NTasks is one task's peak
                assert not (found[column] > wanted[column] + margin).any()
            else:
                pd.testing.assert_series_equal(
                    found[column], wanted[column], check_dtype=False, check_exact=False, rtol=0, atol=margin
                )


@pytest.mark.parametrize("chunk_bytes", [None, 2000])
def test_qacct_gives_the_table_of_the_accounting_file(parse, shared, small_chunks, chunk_bytes):
    wanted = parse(shared / "logs/sge/live/accounting")
    if chunk_bytes:
        small_chunks(chunk_bytes)
    found = parse(shared / "logs/sge/live/qacct_j_all.txt")
    assert found.ledger.skipped == wanted.ledger.skipped == {"never_started": 2, "step": 3}
    tables = (each.jobs.sort_values(["job_id", "start_time"], ignore_index=True) for each in (found, wanted))
    pd.testing.assert_frame_equal(*tables, rtol=0.002, atol=0.002)  # qacct prints three decimals


@pytest.mark.parametrize(
    ("best", "other"),
    [
        ("sge/live/accounting", "qacct_j_all.txt"),
        ("slurm/live/final_sacct_P_fields_X_duplicates.txt", "sacct_duplicates.json.gz"),
        ("slurm/live/final_sacct_P_fields_X_duplicates.txt", "sacct_fixed_fields_wide.txt"),
        ("slurm/live/final_sacct_P_fields_X_duplicates.txt", "jobcomp_filetxt.txt"),
    ],
)
def test_a_run_in_two_forms_is_billed_once(parse, shared, tmp_path, best, other):
    (folder := tmp_path / "both").mkdir()
    for path in (best := shared / "logs" / best, best.with_name(other)):
        shutil.copy(path, folder)
    both, one = by_run(parse(folder).jobs), by_run(parse(best).jobs)
    columns = ["num_cores", "num_gpus", "max_mem_gb", "run_seconds"]
    pd.testing.assert_frame_equal(both[columns], one[columns], atol=0.01)
