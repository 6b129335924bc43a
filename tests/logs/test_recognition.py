"""Files that are nearly a log."""

import re

import pytest

from pipeline.schedulers.accelerator import vovsql
from pipeline.schedulers.pbs import qstat
from pipeline.support.errors import HpccostError
from tests.logs.builders import NOON, sacct


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        ('{"meta": {"Slurm": {}}, "jobs": [\n], "errors": []}', "the log is empty"),
        ('{"meta": {"Slurm": {}}, "jobs": [{"account": "a", "job_state": "RUNNING"}]}', "squeue"),
        ('{"timestamp": 1, "pbs_version": "23"}', "the log is empty"),
        ("<Data><Job><Job_Id>1.x</Job_Id></Job></Data>", re.escape(qstat.TORQUE_EXPORT_COMMAND)),
        (f" 1 {NOON} {NOON} {NOON} linux64 0\n", re.escape(vovsql.EXPORT_COMMAND)),
    ],
)
def test_near_misses_are_named(parse, log, problem):
    with pytest.raises(HpccostError, match=problem):
        parse(log)


def test_a_log_passed_over_in_a_folder_is_flagged(parse, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    files = [sacct({}).encode(), sacct({}, without=["NCPUS"]).encode(), b"Rar!\x1a", b"PAR1"]
    for number, data in enumerate(files):
        (folder / str(number)).write_bytes(data)
    assert [file.unpriceable for file in parse(folder).ledger.files] == [False, True, True, False]
