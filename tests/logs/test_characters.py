"""No-break spaces and full-width numbers give the clean log's jobs."""

import re

import pytest

from tests.logs.builders import T0, htcondor, lsf, pbs, picked, sacct, sge
from tests.schedulers.pbs.test_qstat import qstat_job
from tests.schedulers.slurm.test_sacct_fixed import fixed

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
# Each has one job of 4 cores and 8 GiB, which runs for an hour.
LOGS = {
    "slurm": sacct({"AllocTRES": "cpu=4,mem=8G,node=1"}),
    "lsf": lsf(hosts=["4*a"], request="rusage[mem=8G]"),
    "pbs": pbs(exec_host="a/0*4", asked={"mem": "8gb"}),
    "sge": sge(pe="smp", slots=4, category="-l h_vmem=2G"),
    "htcondor": htcondor(RequestCpus=4, RequestMemory=8192),
    "qstat": qstat_job(
        exec_host="a/0*4", **{"resources_used.walltime": "01:00:00", "Resource_List.mem": "8gb"}
    ),
    "qacct": "qname        all.q\njobnumber    1\nstart_time   Sun Mar  1 08:00:00 2026\n"
    "end_time     Sun Mar  1 09:00:00 2026\nslots        1\ncategory     -l num_proc=4,h_vmem=8G\n",
    "swf": f"; UnixStartTime: {T0}\n1 0 60 3600 4 -1 -1 4 -1 2097152 1 1 1 1 1 1 -1 -1\n",
}


def each_changed(text, pattern, change):
    """The text with one match changed, for each match."""
    for found in re.finditer(pattern, text):
        yield text[: found.start()] + change(found[0]) + text[found.end() :]


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
@pytest.mark.parametrize("format", LOGS)
def test_no_break_spaces_throughout(parse, format, space):
    parsed = parse(LOGS[format].replace(" ", space))
    assert picked(parsed, "num_cores", "max_mem_gb", "run_seconds") == (4, 8, 3600)
    assert parsed.table == parse(LOGS[format]).table


def test_one_no_break_space_anywhere_in_qstat(parse):
    for changed in each_changed(LOGS["qstat"], "(?<! ) ", lambda _: "\u00a0"):
        parsed = parse(changed + LOGS["qstat"].replace("1.pbs", "2.pbs"))
        assert (parsed.column("num_cores"), parsed.column("max_mem_gb")) == ([4, 4], [8, 8]), changed


@pytest.mark.parametrize("format", ["lsf", "pbs", "sge", "htcondor", "qstat", "qacct", "swf"])
def test_full_width_digits_throughout(parse, format):
    parsed = parse(re.sub(r"\d+", lambda found: found[0].translate(FULL_WIDTH), LOGS[format]))
    assert picked(parsed, "num_cores", "max_mem_gb", "run_seconds") == (4, 8, 3600)
    assert parsed.table == parse(LOGS[format]).table


def test_one_full_width_value_anywhere_in_sacct(parse):
    clean = parse(LOGS["slurm"])
    assert picked(clean, "num_cores", "max_mem_gb", "run_seconds") == (4, 8, 3600)
    for changed in each_changed(LOGS["slurm"], r"\d[\w:-]*", lambda value: value.translate(FULL_WIDTH)):
        assert parse(changed).table == clean.table, changed


@pytest.mark.parametrize(
    "name", ["研究\uff11", "\uff11号機", "chip\uff11", "chip_\uff11\uff12", "\uff21\uff11"]
)
def test_a_name_keeps_its_full_width_digits(parse, name):
    assert parse(sacct({"Account": name})).job["project"] == name


def test_an_invalid_record_keeps_its_line_number(parse):
    parsed = parse(pbs(1).replace(" ", "\u00a0"), pbs(2).replace(" ", "\u00a0") + "junk\n" + pbs(3))
    assert parsed.sidecars["log1.invalid_records.txt"].startswith(b"# line 2\n")


def test_padded_columns_stay_in_line(parse):
    parsed = parse(fixed(JobName="run\u00a0\uff11"))
    assert picked(parsed, "num_cores", "max_mem_gb") == (4, 8)
