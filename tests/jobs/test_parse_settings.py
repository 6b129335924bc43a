"""A setting that only `parse` uses is never shown as applied when it was not."""

import json

import pandas as pd
import pytest

import pipeline
from benchmarks.writers.logs import write_log
from pipeline.jobs import parse_settings
from pipeline.jobs.ledger import ledger_path
from pipeline.schedulers.registry import FORMATS
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError
from pipeline.synthetic import generate

PER_TASK = {"site.lsf.memory_scope": "task"}
BRUSSELS = {"site.timezone": "Europe/Brussels"}


def config(settings):
    return load_config(overrides=settings)


def not_applied(sentences):
    return [text.partition(". ")[0] for text in sentences if text.startswith("Not applied")]


@pytest.fixture
def parsed(tmp_path):
    def parse(scheduler, settings=()):
        write_log(tmp_path / "log", scheduler, generate(30, days=2))
        pipeline.parse(tmp_path / "log", tmp_path / "jobs.csv", config(settings))
        return tmp_path / "jobs.csv"

    return parse


@pytest.mark.parametrize(
    ("scheduler", "settings"),
    [
        ("lsf", PER_TASK),
        ("sge", {"site.grid_engine.gpu_resources": ["cards"]}),
        ("pbs", {"site.host_cores": {"n*": 8}}),
        ("slurm", {"site.clusters": {"north": "*"}}),
        ("slurm", BRUSSELS),
    ],
)
def test_a_value_is_refused_until_the_logs_are_parsed_with_it(parsed, scheduler, settings):
    table, stated, (key,) = parsed(scheduler), config(settings), settings
    for command in (
        lambda: pipeline.report(table, config=stated),
        lambda: pipeline.optimize(table, config=stated),
        lambda: pipeline.explain(table, "1", stated),
        lambda: pipeline.compare(table, {"a": stated, "b": stated}),
        lambda: pipeline.compare(table, {"a": load_config(), "b": stated}),
    ):
        with pytest.raises(HpccostError, match=f"{key}.*arse the logs again"):
            command()
    assert not not_applied(pipeline.report(parsed(scheduler, settings), config=stated).warnings)


@pytest.mark.parametrize(("scheduler", "settings"), [("slurm", PER_TASK), ("lsf", BRUSSELS)])
def test_a_setting_that_cannot_touch_these_logs_is_accepted(parsed, scheduler, settings):
    assert not not_applied(pipeline.report(parsed(scheduler), config=config(settings)).warnings)


@pytest.mark.parametrize("ledger", ["old", "none"])
def test_a_caution_where_the_ledger_cannot_tell(parsed, ledger):
    table, stated = parsed("lsf", PER_TASK), config(PER_TASK | BRUSSELS)
    stored = json.loads(ledger_path(table).read_text())
    del stored["setting_digests"]
    ledger_path(table).write_text(json.dumps(stored))
    if ledger == "none":
        ledger_path(table).unlink()
    for sentences in (
        pipeline.report(table, config=stated).warnings,
        pipeline.compare(table, {"a": stated}).warnings,
        pipeline.explain(table, str(pd.read_csv(table)["job_id"][0]), stated)[0].notes,
    ):
        assert not_applied(sentences) == ["Not applied here: site.lsf.memory_scope"]


def test_lsf_settings_do_apply_to_the_simulators_table(parsed):
    frame = pd.read_csv(parsed("lsf")).assign(ineligible_pend_time="0:00:00", run_time=None)
    assert not not_applied(pipeline.report(frame, config=config(PER_TASK)).warnings)


@pytest.mark.parametrize("anonymize", [False, True])
def test_a_default_that_did_not_apply_is_not_claimed_and_nothing_leaks(parsed, tmp_path, anonymize):
    table = parsed("lsf", PER_TASK | {"site.host_cores": {"secret*": 8}})
    pipeline.report(table, tmp_path / "out", anonymize=anonymize)
    text, ledger = (tmp_path / "out/summary.json").read_text(), ledger_path(table).read_text()
    site = json.loads(text)["config"]["site"]
    assert (site["lsf"]["memory_unit"], site["lsf"]["memory_scope"]) == ("auto", "as parsed")
    assert site["host_cores"] == "as parsed"
    assert "secret" not in ledger
    assert not [digest for digest in json.loads(ledger)["setting_digests"].values() if digest in text]


def test_the_formats_that_are_named_exist():
    assert {name for names in parse_settings._FORMATS.values() for name in names or ()} <= set(FORMATS)
