import re

import pytest

from pipeline.schedulers.slurm import fields as slurm
from pipeline.support.errors import HpccostError
from tests.logs.builders import picked


def fixed(**changed):
    """A column given as (value, width) has that width; None leaves it out."""
    columns = {
        **{"JobID": "7", "JobName": "数据 two", "Partition": "cpu", "State": "COMPLETED"},
        **{"Start": "2026-03-02T12:00:00", "End": "2026-03-12T12:00:00", "Elapsed": "10-00:00:00"},
        **{"AllocCPUS": "4", "NNodes": "1", "ReqMem": "8G", "AllocTRES": "billing=4,cpu=4,mem=8G,node=1"},
    } | changed
    lines = [b"", b"", b""]
    for name, cell in columns.items():
        if cell is not None:
            value, width = cell if isinstance(cell, tuple) else (cell, 40)
            value = value.encode() if len(value) <= width else value.encode()[: width - 1] + b"+"
            for row, text in enumerate((name.encode(), b"-" * width, value)):
                lines[row] += text.rjust(width) + b" "
    return b"\n".join(lines) + b"\n"


CUT_TRES = ("billing=4,cpu=4,mem=8G,node=1", 10)


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"JobName": ("a very long name", 10), "NodeList": ("node[001-100,200]", 15)},
        {"Elapsed": ("10-00:00:00", 10)},
        {"End": ("2026-03-12T12:00:00", 10)},
        {"AllocTRES": CUT_TRES},
        {"AllocTRES": (CUT_TRES[0], 26), "AllocCPUS": None, "ReqMem": None, "Partition": "gpu"},
        {"ReqMem": ("8388608.00K", 10)},
        {"JobID": ("123456789_1000", 12), "JobIDRaw": "123457789"},
    ],
    ids=str,
)
def test_a_cut_value_that_is_not_needed_is_harmless(parse, changed):
    parsed = parse(fixed(**changed))
    assert picked(parsed, "num_cores", "max_mem_gb", "num_hosts", "run_seconds") == (4, 8, 1, 864_000)
    assert "+" not in parsed.job["job_id"]


@pytest.mark.parametrize(
    ("changed", "problem"),
    [
        ({"JobID": ("123456789_1000", 12)}, "cuts off the job id"),
        ({"Start": ("2026-03-02T12:00:00", 16)}, "cuts off the start"),
        ({"Elapsed": ("10-00:00:00", 10), "End": None}, "cuts off the run time"),
        ({"AllocTRES": ("billing=4,cpu=48,mem=8G", 16), "AllocCPUS": None}, "cuts off the core count"),
        ({"AllocTRES": CUT_TRES, "ReqMem": None}, "cuts off the memory"),
        ({"AllocTRES": CUT_TRES, "Partition": "gpu"}, "cuts off the GPU count"),
        ({"AllocTRES": ("cpu=4,gres/gpu=16,mem=8G", 17)}, "cuts off the GPU count"),
        ({"Start": "Ystday 12:00", "End": "2 Mar 12:00"}, "relative"),
    ],
)
def test_a_cut_value_that_matters_is_refused_with_the_good_command(parse, changed, problem):
    with pytest.raises(HpccostError, match=f"(?s){problem}.*{re.escape(slurm.EXPORT_COMMAND)}"):
        parse(fixed(**changed))


def test_gpus_that_are_cut_off_can_come_from_elsewhere(parse):
    cut = {"AllocTRES": CUT_TRES, "Partition": "gpu"}
    assert parse(fixed(**cut, ReqTRES="cpu=4,gres/gpu=2,mem=8G")).job["num_gpus"] == 2
    assert parse(fixed(**cut), settings=["site.gpus={gpu: {count: 3}}"]).job["num_gpus"] == 3


def test_a_cut_state_is_completed(parse):
    assert parse(fixed(State=("OUT_OF_MEMORY", 10))).job["state"] == "OUT_OF_MEMORY"
    assert parse(fixed(State=("CANCELLED by 5", 10))).job["state"] == "CANCELLED"


def test_fixed_width_without_a_header_is_refused(parse):
    with pytest.raises(HpccostError, match="lacks the header"):
        parse(fixed().split(b"\n")[2])
