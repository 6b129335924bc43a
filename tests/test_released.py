"""What users stored with a release opens, whole, for good. The samples are synthetic and never change."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import pyarrow.parquet
import pytest
import yaml

import pipeline
from pipeline.jobs.files import read_table
from pipeline.jobs.ledger import read_ledger
from pipeline.settings import flatten, to_dict
from tests.jobs.test_collect import Site, job

RELEASED = Path(__file__).parent / "released" / "4e74d30"
TABLES = ["jobs.csv", "jobs.db", "jobs.jsonl", "jobs.parquet", "collected.db"]
CONFIGS = ["on-prem.yaml", "plan.yaml", "template.yaml"]


def stored_rows(path):
    """Read without hpccost."""
    if path.suffix == ".db":
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute("SELECT * FROM jobs")]
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    lines = path.read_text().splitlines()
    return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))


def plain(value):
    """One spelling for a value, whichever form held it."""
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    try:
        return float(value)
    except TypeError, ValueError:
        return {"": None, "true": 1, "false": 0}.get(value, value)


def assert_holds(found, stored):
    """Every stored value is there. A later release may add columns and fill in empty cells."""
    assert len(found) == len(stored) > 0
    for ours, theirs in zip(found, stored, strict=True):
        given = {name: plain(value) for name, value in theirs.items() if plain(value) is not None}
        assert {name: plain(ours[name]) for name in given} == given


def opened_rows(path):
    return [row for batch in read_table(path, pipeline.load_config()) for row in batch.to_pylist()]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released", copy_function=shutil.copyfile)


def test_every_sample_is_tested():
    ledgers = [f"{table}.ledger.json" for table in TABLES]
    tested = {*TABLES, *ledgers, *CONFIGS, "prices.csv", "sacct.txt", "summary.json"}
    assert {path.name for path in RELEASED.iterdir()} == tested


@pytest.mark.parametrize("name", TABLES)
def test_a_table_and_its_ledger_open_whole(folder, name):
    rows = stored_rows(folder / name)
    assert_holds(opened_rows(folder / name), rows)
    stored = json.loads((folder / f"{name}.ledger.json").read_text())
    ledger = asdict(read_ledger(folder / name))
    for key, value in stored.items():
        if isinstance(value, list):
            assert all(old.items() <= new.items() for old, new in zip(value, ledger[key], strict=True))
        else:
            assert ledger[key] == value
    jobs = pipeline.report(folder / name).jobs
    assert jobs.total == jobs.priced == len(rows) == stored["jobs"]


def test_the_log_still_gives_the_stored_table(folder):
    pipeline.parse(folder / "sacct.txt", folder / "again.csv")
    assert_holds(stored_rows(folder / "again.csv"), stored_rows(folder / "jobs.csv"))


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_keeps_every_setting_and_prices_the_table(folder, name):
    config = pipeline.load_config(folder / name)
    stored = flatten(yaml.safe_load((folder / name).read_text()) or {})
    stored = {key: value for key, value in stored.items() if value is not None}  # a heading over comments
    loaded = flatten(to_dict(config))
    assert {key: loaded[key] for key in stored} == stored
    assert pipeline.report(folder / "jobs.csv", config=config).jobs.priced == 400


def test_the_price_file_opens_whole(folder):
    config = pipeline.load_config(None, {"prices.catalog": str(folder / "prices.csv")})
    assert_holds(pipeline.show_prices(config=config).to_dict("records"), stored_rows(folder / "prices.csv"))


def test_the_summarys_config_loads_and_gives_the_same_work_and_own_costs(folder):
    """The cloud's bill is left out: a release may improve the model behind it."""
    stored = json.loads((folder / "summary.json").read_text())
    (folder / "used.yaml").write_text(yaml.safe_dump(stored["config"]))
    report = pipeline.report(folder / "jobs.csv", config=pipeline.load_config(folder / "used.yaml"))
    assert report.jobs.priced == stored["jobs"]["priced"]
    assert report.core_hours == pytest.approx(stored["core_hours"])
    assert report.on_prem.annual_cost == pytest.approx(stored["on_prem"]["annual_cost"])


def test_collect_continues_its_database(folder, tmp_path, cli):
    site = Site(tmp_path, cli)
    shutil.copyfile(folder / "collected.db", site.table)
    site.plan([job(9001, "01T08", "01T09")])
    assert site.collect("--endtime", "2026-03-02", "--slice-hours", "2000")[0] == 0
    assert site.calls()[0]["--starttime"] == "2026-01-10T23:00:00"  # an hour before where it stopped
    *before, added = opened_rows(site.table)
    assert_holds(before, stored_rows(folder / "collected.db"))
    assert (added["job_id"], read_ledger(site.table).jobs) == ("9001", 241)
