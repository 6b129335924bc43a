"""What the outputs must not give away. Every private name in these tests holds a word to search for."""

import json
import re
from dataclasses import fields, make_dataclass, replace
from datetime import datetime, timedelta

import pandas as pd
import pytest

import pipeline
from pipeline.jobs.ledger import Assumption
from pipeline.render.files import write_comparison, write_report
from pipeline.settings import override
from pipeline.settings.model import Site
from pipeline.settings.public import PUBLIC
from pipeline.settings.schema import settings
from pipeline.settings.section import setting
from pipeline.support.outputs import Outputs
from tests.costing.support import DAY, TYPES, configure, job, table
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


@pytest.mark.parametrize("command", [pipeline.report, pipeline.optimize])
def test_licences_other_costs_months_and_the_sites_name_are_hidden(command, tmp_path):
    settings = {
        "site.name": "Secret Labs",
        "licenses": {"secretfeature": {"tokens": 4, "price_per_token_year": 500}},
        "placement.mode": "shared",
        "placement.rules": [{"licenses": ["secretfeature"], "allow": ["c7a.*"]}],
        "cloud.other": {"Secret link": 1000},
        "cloud.only_months_in_use": ["Secret link"],
        "sensitivity.enabled": False,
    }
    jobs = table(*(job(day * DAY, DAY, licenses="secretfeature=2,secretother=1") for day in range(40)))
    config, folder = configure(tmp_path, settings), tmp_path / "out"
    command(jobs, folder, config, anonymize=True, show_costs=True)
    assert leaks(folder.iterdir(), ["secret", "2026-0", "mar 2026", "apr 2026"]) == []
    assert summary(folder)["licenses"]["licence 1"]["peak_tokens"] == 2
    assert [row["month"] for row in summary(folder)["monthly"]] == ["month 1", "month 2"]
    assert summary(folder)["monthly"][0]["hours"] == 730
    pipeline.compare(jobs, {"a": config, "b": config}, tmp_path / "both", anonymize=True, show_costs=True)
    assert leaks((tmp_path / "both").iterdir(), ["secret"]) == []


def test_no_user_host_or_path_by_default(site, tmp_path):
    log, config = site
    out = tmp_path / "out"
    pipeline.estimate(log, out, config)
    plain = replace(pipeline.load_config(), site=config.site)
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
        command(
            tmp_path / "parsed" / "jobs.csv",
            tmp_path / name,
            config,
            anonymize=name == "closed",
            show_costs=True,
        )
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
    assert len(list((tmp_path / "new").glob("[!.]*"))) == 4


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_own_money(config, folder, scale):
    """The same site, paying other amounts for everything."""
    folder.mkdir()
    rates = [row | {"on_demand": row["on_demand"] * scale} for row in TYPES]
    return override(
        config,
        {
            "prices": {"catalog": configure(folder, types=rates).prices.catalog, "discount": 0.17 * scale},
            "on_prem": {"cores": 64, "purchase_price": 777_000 * scale, "staff_per_year": 91_000 * scale},
            "savings_plans.commitments": {"compute": 0.3 * scale},
            "savings_plans.owned": [{"kind": "compute", "per_hour": 0.02 * scale}],
            "cloud": {
                "staff_per_year": 53_000 * scale,
                "software_per_year": 19_000 * scale,
                "migration": {"cost": 47_000 * scale},
                "fsx_lustre": {"gib": 2400, "price_per_gb_month": 0.11 * scale},
                "s3": {"gib": 500, "tiers": [[0, 0.013 * scale]]},
                "pcs": {"controller": "small", "node_per_hour": 0.05 * scale},
                "support": "business_plus",
            },
        },
    )


def compare_two(table, folder, config, **flags):
    return pipeline.compare(
        table, {"a": config, "b": override(config, {"spot.max_minutes": 0})}, folder, **flags
    )


@pytest.mark.parametrize("owned", [None, {"nodes": 1, "cores": 4, "memory_gib": 64}], ids=["cloud", "hybrid"])
@pytest.mark.parametrize("command", [pipeline.estimate, pipeline.report, pipeline.optimize, compare_two])
def test_no_byte_of_an_anonymous_folder_depends_on_the_sites_money(command, owned, site, tmp_path):
    log, config = site
    config = override(config, {"sensitivity.enabled": not owned, "instances.allow": ["c7a.*", "r7i.*"]})
    if owned:
        config = override(config, {"placement": {"mode": "shared", "owned": owned}})
    jobs = log if command is pipeline.estimate else pipeline.parse(log, config=config)
    for name, scale in (("lean", 1), ("rich", 2)):
        command(
            jobs, tmp_path / name, with_own_money(config, tmp_path / f"{name}-prices", scale), anonymize=True
        )
    assert contents(tmp_path / "lean") == contents(tmp_path / "rich")


def test_the_vendor_sees_public_prices_and_the_site_its_own(site, tmp_path):
    log, config = site
    own = with_own_money(config, tmp_path / "own", 1)
    sizes = {"fsx_lustre": {"gib": 2400}, "s3": {"gib": 500}, "pcs": {"controller": "small"}}
    public = override(config, {"prices.catalog": None, "cloud": sizes | {"support": "business_plus"}})
    returned = pipeline.estimate(log, tmp_path / "vendor", own, anonymize=True)
    assert returned.bill == pipeline.estimate(log, None, own).bill
    assert summary(tmp_path / "vendor")["yearly_cost"] == pipeline.estimate(log, None, public).bill.yearly
    pipeline.estimate(log, tmp_path / "vendor", own, anonymize=True, show_costs=True)
    assert summary(tmp_path / "vendor")["yearly_cost"] == returned.bill.yearly
    assert summary(tmp_path / "vendor")["config"]["on_prem"]["purchase_price"] == 777_000
    with pytest.raises(pipeline.HpccostError, match="not anonymous"):  # the report there shows costs
        compare_two(pipeline.parse(log), tmp_path / "vendor", own, anonymize=True)


@pytest.mark.parametrize("show_costs", [False, True])
def test_an_anonymous_comparison_has_no_name_or_date_and_joins_a_report(show_costs, site, tmp_path):
    log, config = site
    (log.parent / "secretdeal.csv").write_bytes((log.parent / "prices.csv").read_bytes())
    changes = {
        "prices.catalog": str(log.parent / "secretdeal.csv"),
        "workload.starttime": "2019-07-03",
        "workload.endtime": "2019-07-20",
        "workload.exclude": [],
        "workload.queues": ["secretqueue0", "secretqueue7"],
        "workload.projects": [],
        "spot.queues": ["secretqueue5"],
        "site.gpus": {"secretqueue8": {"count": 2}},
        "savings_plans.term_years": 3,
        "spot.max_minutes": 7,
    }
    jobs, folder = pipeline.parse(log, config=config), tmp_path / "vendor"
    flags = {"anonymize": True, "show_costs": show_costs}
    pipeline.report(jobs, folder, config, **flags)
    configs = {"secretbase": config, "secretmerger": override(config, changes)}
    assert list(pipeline.compare(jobs, configs, folder, **flags).configs) == list(configs)
    assert len(contents(folder)) == 8
    assert leaks(folder.iterdir(), ["secret", "2019-", "jul 2019", "brussels", "prices.csv"]) == []
    differences = json.loads((folder / "compare.json").read_text())["differences"]
    assert differences["spot.max_minutes"]["scenario 2"] == "7"
    assert differences["workload.queues"] == {"scenario 1": "hidden", "scenario 2": "other values, hidden"}


def with_new_field(record):
    kind = make_dataclass("Newer", [("added", str, "secretfield")], bases=(type(record),), frozen=True)
    return kind(**{field.name: getattr(record, field.name) for field in fields(record)})


class NewerSite(Site):
    building: str = setting("", "A name.")
    rooms: tuple[str, ...] = setting((), "Names.")
    racks: dict[str, int] = setting({}, "A map from names.")
    budget: float = setting(0, "A number.")


def anonymous_files(write, result, folder):
    with Outputs() as outputs:
        write(result, folder, outputs, anonymize=True)
    return list(folder.glob("[!.]*"))


def test_a_new_field_column_breakdown_or_setting_is_private(site, tmp_path):
    log, config = site
    report = pipeline.estimate(log, None, config)
    added = NewerSite(building="secrethall", rooms=("secretroom",), racks={"secretrack": 1}, budget=987654321)
    queues = report.breakdowns["queue"]
    newer = replace(
        report,
        config=replace(config, site=added),
        bill=with_new_field(report.bill),
        ledger=with_new_field(report.ledger),
        hourly=report.hourly.assign(added="secretcolumn"),
        breakdowns={**report.breakdowns, "queue": queues.assign(added="secretcolumn"), "faculty": queues},
    )
    files = anonymous_files(write_report, with_new_field(newer), tmp_path / "report")
    assert summary(tmp_path / "report")["config"]["site"]["building"] == "hidden"

    configs = {"a": replace(config, site=NewerSite()), "b": replace(config, site=added)}
    comparison = pipeline.compare(pipeline.parse(log), configs)
    assert "site.racks.secretrack" in comparison.differences.index
    newer = replace(comparison, scenarios=comparison.scenarios.assign(added="secretcolumn"))
    files += anonymous_files(write_comparison, with_new_field(newer), tmp_path / "comparison")
    assert len(files) == 7
    assert leaks(files, ["secret", "987654321"]) == []


def test_no_text_of_a_ledger_or_a_price_file_is_in_an_anonymous_folder(site, tmp_path):
    log, config = site
    report = pipeline.estimate(log, None, config)
    stored = (Assumption("site.timezone", "Read as at secretplace.", 7),)
    logs = tuple(replace(file, note="It ends at secretline.") for file in report.ledger.files)
    worded = replace(
        report,
        ledger=replace(report.ledger, assumptions=stored, files=logs),
        assumptions=stored,
        prices=replace(
            report.prices, source="secretdeal", as_of="secretday", notes=("Agreed with secretseller.",)
        ),
    )
    assert leaks(anonymous_files(write_report, worded, tmp_path / "out"), ["secret"]) == []
    [shown] = summary(tmp_path / "out")["assumptions"]
    assert (shown["setting"], shown["jobs"]) == ("site.timezone", 7)


def test_the_embedded_prices_and_plain_choices_are_shown(site, tmp_path):
    config = pipeline.load_config(overrides={"site.gpus": "none", "spot.max_minutes": 7})
    report = pipeline.estimate(site[0], tmp_path / "out", config, anonymize=True)
    shown = summary(tmp_path / "out")
    assert shown["prices"]["notes"] == list(report.prices.notes) != []
    assert (shown["config"]["site"]["gpus"], shown["config"]["spot"]["max_minutes"]) == ("none", 7)


def test_every_public_setting_exists():
    listed = {f"{section}.{name}".lstrip(".") for section, names in PUBLIC.items() for name in names.split()}
    within_values = (
        "site.gpus.", "placement.pools.", "placement.more_owned.", "placement.rules.", "savings_plans.commitments.",
        "savings_plans.owned.", "licenses.", "new_cluster.nodes.",
    )  # fmt: skip
    assert {key for key in listed if not key.startswith(within_values)} <= dict(settings()).keys()
