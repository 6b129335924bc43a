"""The workbook's stored values, and its formulas as LibreOffice recalculates them."""

import random
import subprocess
import zipfile
from itertools import takewhile

import openpyxl
import pandas as pd
import pytest

import pipeline
from pipeline.settings import override
from tests.costing.support import BARE, BY_HAND, DAY, HOUR, TYPES, configure, job, steady, table
from tests.render.support import HOSTILE, LIST_PRICE, report_text, summary

COMPUTE, DISCOUNT = "Compute plan, any family", "Negotiated discount"


def rows(book, sheet="What if"):
    """The first row with each label."""
    return {row[0].value: row for row in reversed(list(book[sheet].iter_rows()))}


@pytest.fixture
def recalculate(program, tmp_path):
    """For each (workbook, changes to yellow cells), the bill by label. Saving drops every stored value."""

    def run(cases):
        paths = [tmp_path / f"case-{number}.xlsx" for number in range(len(cases))]
        for path, (source, changes) in zip(paths, cases, strict=True):
            book = openpyxl.load_workbook(source)
            inputs = {row[0].value: row[2] for row in book["What if"].iter_rows() if row[2].fill.fill_type}
            for label, value in changes.items():
                inputs[label].value = value
            book.save(path)
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [
            program("soffice"),
            profile,
            "--headless",
            "--convert-to",
            "xlsx",
            "--outdir",
            tmp_path / "out",
        ]
        subprocess.run([*command, *paths], check=True, capture_output=True, timeout=120)
        return [
            rows(openpyxl.load_workbook(tmp_path / "out" / path.name, read_only=True, data_only=True))
            for path in paths
        ]

    return run


def changed(config, compute, instance, discount):
    """One change, as cells of the workbook and as a config."""
    cells = {f"EC2 Instance plan, {family} family": dollars for family, dollars in instance.items()}
    settings = {
        "savings_plans.commitments": {"compute": compute, "instance": instance},
        "prices.discount": discount,
    }
    return cells | {COMPUTE: compute, DISCOUNT: discount}, override(
        config, settings | {"sensitivity.enabled": False}
    )


def test_formulas_give_the_summary_and_follow_the_library(fortnight, full, recalculate, tmp_path):
    # Discounts that differ within a family, plans that are not sold, and a window that cuts two hours.
    rng = random.Random(1)
    window = {"workload.starttime": "2026-03-03T00:20:00", "workload.endtime": "2026-03-14T05:45:00"}
    config = configure(tmp_path, window | {"cloud.support": "business_plus", "cloud.s3.gib": 9000})
    prices = tmp_path / "prices.csv"
    frame = pd.read_csv(prices)
    for column, unsold in (("instance_sp_3y_all_upfront", [1, 6]), ("compute_sp_3y_all_upfront", [4, 6])):
        frame[column] = [
            0 if n in unsold else t["on_demand"] * rng.uniform(0.3, 0.8) for n, t in enumerate(TYPES)
        ]
    frame.to_csv(prices, index=False)
    uneven = pipeline.report(fortnight, tmp_path / "uneven", config)

    cases, expected = [], []
    for report, folder in (full, (uneven, tmp_path / "uneven")):
        cases.append((folder / "report.xlsx", {}))
        expected.append(summary(folder)["bill"])
        for scale in (0, 2, 30):
            instance = {family: scale * rng.random() for family in report.plan_usage.instance_order}
            cells, other = changed(report.config, 5 * scale * rng.random(), instance, 0.15 if scale else 0)
            cases.append((folder / "report.xlsx", cells))
            bill = pipeline.report(fortnight, None, other).bill
            expected.append(vars(bill) | {"lines": [vars(line) for line in bill.lines]})
    for sheet, bill in zip(recalculate(cases), expected, strict=True):
        for line in [*bill["lines"], bill | {"label": "Total"}]:
            live = [cell.value for cell in sheet[line["label"]][2:4]]
            figures = [line["cost"], line["yearly"]]
            assert live == (
                ["not included"] * 2 if line["cost"] is None else pytest.approx(figures, rel=1e-7)
            )


@pytest.mark.parametrize("commitments", ["optimal", "none"])
def test_formulas_follow_tax_capital_plans_held_and_separate_terms(recalculate, tmp_path, commitments):
    owned = [{"kind": "compute", "per_hour": 0.03}, {"kind": "instance", "family": "c7a", "per_hour": 0.02}]
    settings = {
        "finance": {"currency": "EUR", "per_dollar": 0.9, "tax": 0.21, "discount_rate": 0.08},
        "prices.os_fee_per_vcpu_hour": 0.01,
        "cloud": {"other": {"Link": 24_000, "Training": 500}, "support": "enterprise", "s3": {"gib": 900}},
        "licenses": {"vcs": {"price_per_token_year": 9000}},
        "workload.projects": ["ours"],
        "savings_plans": {"owned": owned, "commitments": commitments, "compute": {"term_years": 1}},
        "sensitivity.enabled": False,
    }
    ours = steady(10, cores=8, project="ours", licenses="vcs=2") + steady(10, mem=30, project="ours")[::2]
    jobs, config = (
        table(*ours, *steady(10, project="theirs")),
        pipeline.load_config(None, BARE | BY_HAND | settings),
    )
    report = pipeline.report(jobs, tmp_path / "out", config)
    cells, other = changed(config, 0.05, dict.fromkeys(report.plan_usage.instance_order, 0.04), 0.1)
    bills = report.bill, pipeline.report(jobs, None, override(other, {"finance.tax": 0.1})).bill
    book = tmp_path / "out" / "report.xlsx"
    for sheet, bill in zip(recalculate([(book, {}), (book, cells | {"Tax rate": 0.1})]), bills, strict=True):
        expected = {line.label: line.yearly for line in bill.lines if line.yearly} | {"Total": bill.yearly}
        assert {label: sheet[label][3].value for label in expected} == pytest.approx(expected, rel=1e-4)
    assert {"os_fee", "tax", "capital", "other", "licenses"} <= {line.key for line in bills[1].lines}


def test_small_workbooks_recalculate_to_sums_worked_by_hand(recalculate, tmp_path):
    pipeline.report(table(*steady(10)), tmp_path / "steady", configure(tmp_path, BARE))
    pipeline.report(table(job(run=2 * HOUR)), tmp_path / "short", configure(tmp_path, BARE))
    pipeline.report(table(*steady(10)), tmp_path / "spot", configure(tmp_path, {"placement.boot_seconds": 0}))
    one_family, short, all_spot = recalculate(
        [
            (tmp_path / "steady" / "report.xlsx", {"EC2 Instance plan, c7a family": 0.02, COMPUTE: 0.01}),
            (tmp_path / "short" / "report.xlsx", {DISCOUNT: 0.25}),
            (tmp_path / "spot" / "report.xlsx", {COMPUTE: 1}),
        ]
    )
    # Of $0.10 an hour, $0.02 at 40% covers $0.05 and $0.01 at 50% covers $0.02.
    assert one_family["Total"][2].value == pytest.approx(240 * (0.02 + 0.01 + 0.03))
    assert short["Total"][2].value == pytest.approx(2 * 0.10 * 0.75)
    assert COMPUTE not in short
    assert all_spot["Instances"][2].value == pytest.approx(240)


def test_values_are_stored_and_charts_are_native(full):
    report, folder = full
    book = openpyxl.load_workbook(folder / "report.xlsx", data_only=True)
    assert book.sheetnames == [
        "Summary",
        "What if",
        "Hourly",
        "Daily",
        "Cluster",
        "Breakdowns",
        "Rates",
        "Assumptions",
        "Plan order",
    ]
    total = [cell.value for cell in rows(book)["Total"][1:4]]
    assert total == pytest.approx([report.bill.cost, report.bill.cost, report.bill.yearly])
    assert rows(book, "Summary")["On demand"][1].value == pytest.approx(report.compute_cost["on_demand"])
    assert all("unpriced job" in sheet["A2"].value for sheet in book)
    with zipfile.ZipFile(folder / "report.xlsx") as parts:
        assert sum(name.startswith("xl/charts/chart") for name in parts.namelist()) == 3


def test_the_hourly_sheet_has_every_hour_of_a_long_log(tmp_path):
    jobs = table(*(job(day * DAY, 5 * HOUR, cores=1 + day % 7) for day in range(200)))
    report = pipeline.report(jobs, tmp_path / "out", configure(tmp_path, {"sensitivity.enabled": False}))
    # Read-only, it goes by the size that the sheet states.
    sheet = openpyxl.load_workbook(tmp_path / "out/report.xlsx", read_only=True, data_only=True)["Hourly"]
    hours = list(sheet.iter_rows(min_row=sheet.max_row - len(report.hourly) + 1))
    assert [row[0].value for row in hours] == list(report.hourly["hour"].dt.tz_localize(None))
    for column, key in ((1, "cores"), (3, "on_demand_cost"), (5, "on_demand_part")):
        assert [row[column].value for row in hours] == pytest.approx(list(report.hourly[key]), abs=1e-6)
    assert hours[-1][3].number_format == '"$"#,##0.00'


def test_names_stay_text(hostile):
    cells = [row[0] for row in openpyxl.load_workbook(hostile[2] / "report.xlsx")["Breakdowns"].iter_rows()]
    assert {name.replace("\x1b", r"\x1b") for name in HOSTILE} <= {str(cell.value).strip() for cell in cells}
    assert all(cell.data_type != "f" and cell.hyperlink is None for cell in cells)


def test_the_workbook_has_run_time_and_wait_by_band(tmp_path):
    report_text([job(run=7200, cores=2, mem=3, wait=1800)] * 3, tmp_path, BARE)
    rows = list(openpyxl.load_workbook(tmp_path / "report.xlsx")["Breakdowns"].values)
    at = next(n for n, row in enumerate(rows) if row[0] == "Memory and run time")
    assert list(zip(rows[at], rows[at + 1], strict=True))[1:5] == [
        ("Jobs", 3), ("Core-hours", 12), ("Run time, hours", 6), ("Mean wait, hours", 0.5),
    ]  # fmt: skip


def breakdowns(folder):
    """By title, each table's rows as {heading: value}."""
    found, lines = {}, iter(openpyxl.load_workbook(folder / "report.xlsx")["Breakdowns"].values)
    for title, *_ in lines:
        if title and title.startswith(("By ", "Right-sizing by ")):
            head = next(lines)
            found[title] = [dict(zip(head, line, strict=True)) for line in takewhile(any, lines)]
    return found


def check_totals(folder, report):
    totalled = [rows for title, rows in breakdowns(folder).items() if title.startswith("By ")]
    assert len(totalled) == len(report.breakdowns) + 1
    for *parts, total in totalled:
        for column, bill in (("Cost a year", report.bill.yearly), ("Cost for the period", report.bill.cost)):
            amounts = [row[column] for row in parts if not isinstance(row[column], str)]
            assert [sum(amounts), total[column]] == pytest.approx([bill, bill])


def test_every_breakdown_adds_up_to_the_headline(full):
    report, folder = full
    check_totals(folder, report)
    savings = [row["Saving a year"] for row in breakdowns(folder)["Right-sizing by queue"]]
    assert sum(savings) == pytest.approx(report.rightsizing.saving_yearly)


@pytest.mark.parametrize(
    "settings",
    [
        {"savings_plans.commitments": {"compute": 0.01, "instance": {"g5": 1}}, "prices.discount": 0.2},
        {"savings_plans.commitments": {"compute": 1}, "spot.max_minutes": 600, "spot.judge_by": "run_time"},
        {"placement.mode": "shared", "placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8}},
        {
            "placement.mode": "shared",
            "placement.owned": {"nodes": 1, "cores": 2, "memory_gib": 8},
            "on_prem": {"cores": 2, "power_per_year": 100, "staff_per_year": 50},
        },
    ],
)
def test_breakdowns_add_up_with_idle_commitments_and_owned_nodes(tmp_path, settings):
    jobs = table(*steady(10), job(5 * DAY, 9 * HOUR, 8))
    check_totals(tmp_path, pipeline.report(jobs, tmp_path, configure(tmp_path, BARE | settings)))


def test_a_breakdown_has_the_period_and_the_year_and_no_zero_for_unpriced_work(tmp_path):
    jobs = [*steady(10, queue="a"), job(DAY, mem=9000, queue="b")]
    report_text(jobs, tmp_path, LIST_PRICE | {"cloud.staff_per_year": 365})
    queues = breakdowns(tmp_path)["By queue"]
    assert {row["Queue"]: (row["Cost for the period"], row["Cost a year"]) for row in queues} == {
        "a": pytest.approx((24, 876)),  # $0.10 an hour
        "b": ("unpriced", "unpriced"),
        "The rest of the bill": pytest.approx((10, 365)),
        "Total": pytest.approx((34, 1241)),
    }


def test_a_short_log_has_no_yearly_breakdown(tmp_path):
    report_text([job()], tmp_path, BARE)
    total = breakdowns(tmp_path)["By family"][-1]
    assert total["Cost for the period"] == pytest.approx(0.10)
    assert "Cost a year" not in total
