"""What the outputs must not give away. Every private name in these tests holds a word to search for."""

import re
from datetime import datetime, timedelta

import pandas as pd
import pytest

import pipeline
from pipeline.settings import override
from tests.costing.support import configure
from tests.render.support import readable, summary

ALWAYS_PRIVATE = ("secretdir", "secrethost", "secretuser")


@pytest.fixture
def site(tmp_path):
    """A Slurm log of three weeks with an outage, and a config, both full of names."""
    home = tmp_path / "secretdir"
    home.mkdir()
    lines = [
        "JobID|Cluster|Partition|Account|User|NodeList|NCPUS|NNodes|ReqMem|MaxRSS|Submit|Start|End|State"
    ]
    for hour in (*range(300), *range(380, 500)):
        start, end = ((datetime(2019, 7, 1) + timedelta(hours=hour + run)).isoformat() for run in (0, 3))
        state = "SECRETSTATE" if hour % 7 == 0 else "COMPLETED"
        names = (
            f"secretcluster|secretqueue{hour % 2}|secretproject{hour % 3}|secretuser{hour % 4}|secrethost1"
        )
        lines.append(f"{hour + 1}|{names}|2|1|30G|1G|{start}|{start}|{end}|{state}")
    (home / "secretlog.txt").write_text("\n".join([*lines, "9999|secretqueue0|broken"]) + "\n")
    config = configure(
        home,
        {
            "site.timezone": "Europe/Brussels",
            "site.clusters": {"secretcluster": "*/secretdir/*"},
            "site.host_cores": {"secrethost*": 8},
            "site.gpus": {"secretqueue9": {"count": 1}},
            "site.grid_engine.single_host_pes": ["secretpe"],
            "workload.starttime": "2019-07-02",
            "workload.exclude": [["2019-07-04", "2019-07-05"]],
            "workload.queues": ["secretqueue.*"],
            "workload.projects": ["-secretproject9"],
            "spot.queues": ["secretqueue1"],
        },
    )
    return home / "secretlog.txt", config


def leaks(paths, words):
    return [(path.name, word) for path in paths for word in words if word in readable(path).lower()]


def test_no_user_host_or_path_by_default(site, tmp_path):
    log, config = site
    out = tmp_path / "out"
    pipeline.estimate(log, out, config)
    plain = pipeline.load_config(None, {"site.timezone": "Europe/Brussels"})
    pipeline.compare(out / "jobs.csv", {"plain": plain, "site": config}, out)
    shown = [
        path for path in out.iterdir() if path.name.startswith(("report", "summary", "hourly", "compare"))
    ]
    assert len(shown) == 7
    assert leaks(shown, ALWAYS_PRIVATE) == []
    assert summary(out)["ledger"]["files"][0]["path"] == "secretlog.txt"
    assert summary(out)["config"]["prices"]["catalog"] == "prices.csv"

    pipeline.report(out / "jobs.csv", out, override(config, {"report.by_user": True}))
    assert "secretuser0" in readable(out / "report.html")


@pytest.mark.parametrize("command", [pipeline.report, pipeline.optimize])
def test_an_anonymous_folder_has_the_totals_and_no_name_or_date(command, site, tmp_path, monkeypatch):
    log, config = site
    monkeypatch.chdir(log.parent)
    config = override(config, {"report.by_user": True})
    pipeline.estimate(log, tmp_path / "parsed", config)
    for name in ("open", "closed"):
        command(tmp_path / "parsed" / "jobs.csv", tmp_path / name, config, anonymize=name == "closed")
    folder = tmp_path / "closed"
    assert not (folder / "job_costs.csv").exists()
    assert leaks(folder.iterdir(), ["secret", "2019-", "jul 2019", "brussels", "prices.csv"]) == []
    hidden, plain = summary(folder), summary(tmp_path / "open")
    for key in ("compute_cost", "commitments", "bill", "jobs", "core_hours", "range"):
        assert hidden[key] == plain[key]
    assert hidden["period"]["start"] == "day 1 00:00"
    assert hidden["config"]["workload"]["exclude"] == hidden["period"]["excluded"]
    assert len(hidden["period"]["silences"]) == 1
    assert [row["name"] for row in hidden["breakdowns"]["state"]] == ["COMPLETED", "state 1"]
    hours = pd.read_csv(folder / "hourly.csv")["hour"]
    assert (hours[0], hours.diff().max()) == (0, 25)  # one day is excluded
    assert not re.search(r"<v>436[456]\d\b", readable(folder / "report.xlsx"))  # July 2019, in days

    # An alias means the same queue in every table.
    pairs = zip(plain["breakdowns"]["queue"], hidden["breakdowns"]["queue"], strict=True)
    alias = {before["name"]: after["name"] for before, after in pairs}
    before, after = (
        [row["name"] for row in found["rightsizing"]["by"]["queue"]] for found in (plain, hidden)
    )
    assert before
    assert [alias[name] for name in before] == after


def test_anonymize_refuses_a_folder_with_other_files_and_leaves_it_alone(site, tmp_path):
    log, config = site
    pipeline.estimate(log, tmp_path / "used", config)
    before = {path: path.read_bytes() for path in (tmp_path / "used").iterdir()}
    with pytest.raises(pipeline.HpccostError, match=r"job_costs\.csv.*new folder"):
        pipeline.estimate(log, tmp_path / "used", config, anonymize=True)
    assert {path: path.read_bytes() for path in (tmp_path / "used").iterdir()} == before
    for _ in range(2):  # its own earlier files are no obstacle
        pipeline.estimate(log, tmp_path / "new", config, anonymize=True)
    assert len(list((tmp_path / "new").iterdir())) == 4
