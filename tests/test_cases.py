"""Small synthetic files of the kinds that people send. cases/EXPECTED.tsv has each one's totals."""

import csv
from pathlib import Path

import pytest

import pipeline
from pipeline.support.errors import HpccostError

CASES = Path(__file__).parent / "cases"
with (CASES / "EXPECTED.tsv").open(encoding="utf-8") as file:
    ROWS = {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}
COLUMNS = {"cores": "num_cores", "memory_gib": "max_mem_gb", "gpus": "num_gpus"}
SETTINGS = {
    "sge-gpu-named-resource.acct": {"site.grid_engine.gpu_resources": ["gpu_1"]},
    "research-job-table.csv": {
        "site.columns": {
            "num_cores": "processors_req",
            "num_gpus": "gpus_req",
            "max_mem_gb": {"from": "mem_req", "unit": "MB"},
            "finish_time": "end_time",
        }
    },
}
REFUSED = {
    "table-edited-finish.csv": "is not start_time plus run_seconds"
}  # either cell may be the wrong one


@pytest.mark.parametrize("name", ROWS)
def test_a_case_has_its_totals(name):
    path, config = CASES / name, pipeline.load_config(None, SETTINGS.get(name, {}))
    expected = {key: float(ROWS[name][key]) for key in ("jobs", *COLUMNS) if ROWS[name][key]}
    if name in REFUSED:
        with pytest.raises(HpccostError, match=REFUSED[name]):
            pipeline.report(path, config=config)
        return
    if path.suffix == ".sh":
        need = pipeline.quote(path, config).need
        assert (need.cores, need.memory_gib, need.gpus) == tuple(expected[key] for key in COLUMNS)
        return
    parsed = pipeline.parse(path, config=config)
    assert not parsed.ledger.incomplete
    totals = {"jobs": len(parsed.jobs)} | {key: parsed.jobs[column].sum() for key, column in COLUMNS.items()}
    assert {key: totals[key] for key in expected} == expected


def test_a_gpu_resource_that_is_not_read_names_its_setting():
    ledger = pipeline.parse(CASES / "sge-gpu-named-resource.acct").ledger
    assert "site.grid_engine.gpu_resources" in [each.setting for each in ledger.assumptions]


def test_a_slice_of_an_h200_is_priced():
    assert pipeline.estimate(CASES / "sacct-mig-h200.txt").overview()["jobs priced"].startswith("1")
