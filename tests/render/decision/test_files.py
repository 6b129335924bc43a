"""What `decide` writes. The loads and prices are those worked by hand in tests/analyses/test_decide.py."""

import json
import re
import subprocess

import openpyxl
import pytest

import pipeline
from tests.analyses.test_decide import BASE, FLAT, NODE, PLAN, POWER, present
from tests.costing.support import DAY, configure, job, steady, table

PEAKS = FLAT + [job(day * DAY, cores=32) for day in range(8)] * 20
FULL = {
    "finance": {"currency": "EUR", "per_dollar": 0.9, "tax": 0.21, "discount_rate": 0.04},
    "new_cluster.nodes": [NODE | {"name": "=Zebra"}],
    "new_cluster.fixed_price": 4321,
    "new_cluster.staff_per_year": 1234,
    "cloud": {"s3": {"gib": 1000}, "staff_per_year": 1000, "other": {"Zebra link": 777}},
    "site.cost_centers": {"*": "<b>Zebra faculty"},
}


def write(folder, settings=None, jobs=FLAT, **options):
    config = configure(folder, BASE | (settings or {}))
    return pipeline.decide(table(*jobs), folder / "out", config, **options)


def stored(folder):
    return json.loads((folder / "out/decision.json").read_text())


def brief(folder):
    page = (folder / "out/decision.html").read_text()
    return re.sub(r"<[^>]+>", " ", page[page.index('<section id="brief">') : page.index("<nav")])


def everything(folder):
    book = openpyxl.load_workbook(folder / "out/decision.xlsx")
    cells = [cell for sheet in book for row in sheet.values for cell in row]
    page = (folder / "out/decision.html").read_text()
    return f"{cells} {stored(folder)} {page[: page.index('<footer')]}"


def test_the_json_has_the_figures_and_the_brief_the_verdict(tmp_path):
    write(tmp_path)
    found = stored(tmp_path)
    own, cloud = found["options"]["own"], found["options"]["cloud"]
    assert (found["currency"], found["recommended"], own["nodes"]) == ("USD", "own", {"cpu": 10})
    assert own["present_cost"] == pytest.approx(60_000 + 30 * POWER) == sum(own["cash_by_year"])
    assert own["waits"]["planned"]["p95_hours"] == own["waits"]["logged"]["mean_hours"] == 0
    assert sum(line["by_year"][0] for line in cloud["lines"]) == pytest.approx(30 * PLAN, rel=0.002)
    assert cloud["plans"][0]["upfront"] == pytest.approx(cloud["locked_in"])
    assert "Own the cluster" in brief(tmp_path) and "$99,400" in brief(tmp_path)
    assert not re.search(r"hpccost|--\w|\w_\w", brief(tmp_path))


def test_a_tie_and_an_option_that_cannot_run_are_said(tmp_path):
    write(tmp_path, {"new_cluster.nodes": [NODE | {"price": (3 * PLAN - 3 * POWER) / 0.6 * 0.98}]})
    assert "Too close to call" in brief(tmp_path)
    write(tmp_path, jobs=FLAT + steady(8, num_gpus=1))
    assert stored(tmp_path)["options"]["own"] is None and "193" in stored(tmp_path)["reasons"]["own"]
    assert "cannot run the work" in brief(tmp_path)


DEAR_NODES = {"new_cluster.nodes": [NODE | {"price": 99_000}]}


@pytest.mark.parametrize(
    ("settings", "tile"),
    [
        ({"cloud.migration.cost": 9000}, "$100,000 It covers nodes (10 “cpu”)."),
        (
            {"new_cluster.fixed_price": 5000},
            "$105,000 It covers nodes (10 “cpu”), and their network, storage and installation.",
        ),
        (  # three years of ten plans are $171,346
            DEAR_NODES | {"cloud.migration.cost": 9000},
            "$180,000 It covers the upfront payment for Savings Plans, and the cost of moving.",
        ),
        (DEAR_NODES | {"savings_plans.commitments": "none"}, "Nothing No nodes are bought at the start"),
    ],
)
def test_the_money_due_on_day_one_says_what_it_is_for(tmp_path, settings, tile):
    write(tmp_path, settings)
    assert f"Due on day one {tile}" in " ".join(brief(tmp_path).split())


def test_names_stay_text_and_money_is_in_the_currency(tmp_path):
    write(tmp_path, FULL, PEAKS)
    assert "<b>Zebra" not in (tmp_path / "out/decision.html").read_text()
    assert "€" in brief(tmp_path) and "$" not in brief(tmp_path)
    book = openpyxl.load_workbook(tmp_path / "out/decision.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row if "Zebra" in str(cell.value)]
    assert {cell.data_type for cell in cells} == {"s"}


def test_an_anonymous_folder_has_no_names_and_no_costs_of_the_site(tmp_path):
    shown = []
    for secret in ({}, {"new_cluster.nodes": [NODE | {"price": 99_999}], "prices.discount": 0.3}):
        (folder := tmp_path / str(len(shown))).mkdir()
        write(folder, FULL | secret, anonymize=True)
        shown.append(everything(folder))
    assert shown[0] == shown[1] and "Zebra" not in shown[0]
    found = stored(folder)
    assert found["recommended"] is found["options"]["own"] is found["options"]["hybrid"] is None

    decision = write(tmp_path, FULL, anonymize=True, show_costs=True)
    assert "Zebra" not in everything(tmp_path)
    assert stored(tmp_path)["options"]["own"]["present_cost"] == decision.options["own"].present_cost


def test_libreoffice_recomputes_our_figures_and_those_of_a_rerun(program, tmp_path):
    changes = {
        "finance.discount_rate": 0.07,
        "finance.per_dollar": 0.95,
        "finance.tax": 0.1,
        "prices.discount": 0.05,
        "new_cluster.fixed_price": 5000,
        "new_cluster.price_per_kwh": 0.22,
        "cloud.staff_per_year": 3000,
    }
    first = write(tmp_path, FULL, PEAKS)
    dearer = {"new_cluster.nodes": [NODE | {"price": 10_500}]}
    rerun = pipeline.decide(table(*PEAKS), config=configure(tmp_path, BASE | FULL | changes | dearer))
    assert list(first.distinct) == list(rerun.distinct) == ["own", "hybrid", "cloud"]
    for name, cells in {"same": {}, "changed": changes | {"new_cluster.nodes.=Zebra": 10_500}}.items():
        book = openpyxl.load_workbook(tmp_path / "out/decision.xlsx")  # saving drops the stored results
        inputs = {row[2].value: row[1] for row in book["Decision"].iter_rows()}
        for key, value in cells.items():
            inputs[key].value = value
        book.save(tmp_path / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "again"]
    subprocess.run([*command, "same.xlsx", "changed.xlsx"], cwd=tmp_path, check=True, timeout=120)
    for name, decision in {"same": first, "changed": rerun}.items():
        book = openpyxl.load_workbook(tmp_path / f"again/{name}.xlsx", data_only=True)
        costs = [row[1] for row in book["Decision"].values][-3:]
        assert costs == pytest.approx(list(present(decision).values()), rel=1e-4)
        assert list(book["Rent"].values)[-2][1] == pytest.approx(costs[2])  # the centre that has all jobs
