"""The files of a report, a plan and a comparison."""

import csv
import json
import re
import shlex

import pandas as pd
import pytest

import pipeline
from pipeline.render.terminal import report_summary
from pipeline.settings import override
from tests.costing.support import BARE, DAY, configure, job, steady, table
from tests.render.support import printed, readable, summary


def test_summary_of_a_steady_load_worked_by_hand(tmp_path):
    own = {"on_prem": {"cores": 2, "purchase_price": 4380, "service_years": 5}}
    pipeline.report(table(*steady(10)), tmp_path, configure(tmp_path, BARE | own))
    found = summary(tmp_path)
    assert found["schema_version"] == 1
    assert found["version"] == pipeline.__version__
    period = {"start": "2026-03-02T00:00:00Z", "end": "2026-03-12T00:00:00Z", "hours": 240}
    assert period.items() <= found["period"].items()
    assert {"total": 241, "priced": 241, "unpriced": 0}.items() <= found["jobs"].items()
    assert found["core_hours"] == pytest.approx(240)
    costs = {"on_demand": 24, "spot": 24, "savings_plans": 9.6, "spot_and_savings_plans": 9.6}
    assert found["compute_cost"] == pytest.approx(costs, rel=1e-4)
    assert list(found["commitments"]) == ["savings_plans", "spot_and_savings_plans"]
    assert found["commitments"]["savings_plans"]["instance"] == pytest.approx({"c7a": 0.04}, rel=1e-4)
    assert found["on_prem"]["annual_cost"] == pytest.approx(876)
    assert found["on_prem"]["cost_per_used_core_hour"] == pytest.approx(0.1)
    assert found["config"]["spot"]["max_minutes"] == 0


def test_a_short_period_has_no_yearly_figure_and_no_commitments(tmp_path):
    pipeline.report(table(job()), tmp_path, configure(tmp_path))
    found = summary(tmp_path)
    assert found["commitments"] == {"savings_plans": None, "spot_and_savings_plans": None}
    assert found["yearly_cost"] is found["bill"]["yearly"] is found["on_prem"] is None


def test_the_files_agree_and_a_rerun_gives_the_same_bytes(fortnight, full, tmp_path):
    report, folder = full
    total = summary(folder)["compute_cost"]["spot_and_savings_plans"]
    assert pd.read_csv(folder / "hourly.csv")["spot_and_savings_plans_cost"].sum() == pytest.approx(total)
    assert pd.read_csv(folder / "job_costs.csv")["cost"].sum() == pytest.approx(total)
    pipeline.report(fortnight, tmp_path, report.config)
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html", "report.xlsx", "summary.json", "hourly.csv", "job_costs.csv", ".hpccost-written.json",
    }  # fmt: skip
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in tmp_path.iterdir())


def test_the_unpriced_share_stands_beside_every_total(full):
    report, folder = full
    sections = readable(folder / "report.html").split("<section")
    with_money = [text for text in sections if re.search(r"<h[13]>(?!Your own)[^\n]*(\$|bill)", text)]
    assert len(with_money) > 8
    assert all(f"Leaves out {report.jobs.unpriced} unpriced jobs" in text for text in with_money)


@pytest.mark.parametrize("mode", ["per_job", "shared"])
@pytest.mark.parametrize(
    "jobs",
    [[job(num_gpus=999)], [job(run=0)], steady(8, num_gpus=999), [job(0, 0), job(9 * DAY, 0)]],
    ids=["unpriced", "instant", "a week unpriced", "an empty week"],
)
def test_a_workload_with_nothing_to_show_still_reads(jobs, mode, tmp_path):
    settings = {"placement.mode": mode, "on_prem": {"cores": 8, "purchase_price": 1000}}
    report = pipeline.report(table(*jobs), tmp_path, configure(tmp_path, settings))
    assert summary(tmp_path)["jobs"]["total"] == len(jobs)
    for text in (readable(tmp_path / "report.html").partition("<body>")[2], printed(report_summary(report))):
        assert not re.search(r"\b(nan|NaN|None|inf)\b", text)


def test_the_suggested_option_takes_a_silence_out(tmp_path):
    jobs = table(*(row for hour, row in enumerate(steady(20), -1) if not 10 * 24 <= hour < 13 * 24))
    config = configure(tmp_path, BARE | {"workload.exclude": [["2026-03-03", "2026-03-04"]]})
    option = re.search(
        r"--set='.*?'", printed(report_summary(pipeline.report(jobs, None, config))), re.DOTALL
    )
    mended = pipeline.report(jobs, None, override(config, [shlex.split(option[0])[0].removeprefix("--set=")]))
    assert mended.period.silences == ()
    assert mended.period.hours == pytest.approx(16 * 24, abs=1)
    assert mended.purchases["on_demand"].yearly == pytest.approx(0.10 * 8760)


def test_no_csv_cell_is_a_formula(hostile):
    for name in ("job_costs.csv", "compare.csv"):
        with (hostile[2] / name).open(newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_a_synthetic_workload_says_so_in_every_file(tmp_path):
    log = tmp_path / "sacct.txt"
    log.write_text(
        "JobID|NCPUS|NNodes|ReqMem|Submit|Start|End|State\n"
        "1|2|1|1G|2026-03-02T00:00:00|2026-03-02T00:00:00|2026-03-02T03:00:00|COMPLETED\n"
    )
    config = configure(tmp_path)
    pipeline.estimate(log, tmp_path / "report", config, synthetic=True)
    pipeline.optimize(tmp_path / "report" / "jobs.csv", tmp_path / "out", config)
    pipeline.compare(tmp_path / "report" / "jobs.csv", {"only": config}, tmp_path / "out")
    paths = list((tmp_path / "out").glob("[!.]*"))
    assert len(paths) == 11
    for path in paths:
        assert re.search('Synthetic workload|"synthetic": true|,synthetic\n', readable(path)), path.name


def test_comparison_files(tmp_path):
    base = configure(tmp_path, BARE | {"savings_plans.commitments": "none"})
    configs = {"list": base, "deal": override(base, {"prices.discount": 0.25, "cloud.staff_per_year": 0})}
    pipeline.compare(table(*steady(10)), configs, tmp_path)
    assert pd.read_csv(tmp_path / "compare.csv")["yearly"].tolist() == pytest.approx([876, 657])
    found = json.loads((tmp_path / "compare.json").read_text())
    assert found["differences"]["prices.discount"] == {"list": "0", "deal": "0.25"}
    assert found["bills"]["list"]["Negotiated discount"] is None
    page = readable(tmp_path / "compare.html")
    assert "The cheapest scenario, “deal”" in page
    assert "do not all include the same lines" in page
