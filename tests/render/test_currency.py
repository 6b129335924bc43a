"""Every output is in the site's currency, and says so."""

import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import pipeline
from pipeline.render import terminal
from pipeline.render.prices import price_list
from pipeline.settings import override
from tests.costing.support import BARE, configure, job, steady, table
from tests.render.support import FULL_BILL, printed, readable, summary

EUROS = {"finance": {"currency": "eur", "per_dollar": 0.5, "tax": 0.2}}
# A dollar sign in a spreadsheet's cell reference is no money.
DOLLARS = re.compile(r"(?<![A-Z])\$[\d#,~]|dollars")
AS_THOUSANDS = re.compile(r"€\d+\.\d{3}(?!\d)")


@pytest.fixture(scope="module")
def in_euros(tmp_path_factory):
    folder = tmp_path_factory.mktemp("euros")
    config = configure(folder, BARE | FULL_BILL | EUROS | {"cloud.migration.cost": 9000})
    return pipeline.report(table(*steady(10)), folder / "out", config), folder / "out"


def test_only_the_shopping_list_is_in_dollars(in_euros):
    report, folder = in_euros
    sold = re.compile(r"In US dollars,\s+as AWS sells it|\$0\.0400")
    texts = [readable(folder / name) for name in ("report.html", "report.xlsx")]
    for text in (*texts, printed(terminal.report_summary(report), 200)):
        assert "€" in text and "in euros" in text and sold.search(text)
        assert not DOLLARS.findall(sold.sub("", text)) and not AS_THOUSANDS.findall(text)
    assert "€0.0200" in text and "$0.0400" in text  # 40% of $0.10
    assert summary(folder)["currency"] == "EUR" and not DOLLARS.findall(json.dumps(summary(folder)["bill"]))


def test_the_currency_survives_pickling_and_another_thread(in_euros):
    report = pickle.loads(pickle.dumps(in_euros[0]))
    with ThreadPoolExecutor(1) as pool:
        assert "€" in printed(pool.submit(terminal.report_summary, report).result())


def test_one_job_is_priced_in_the_currency_with_its_tax_stated(tmp_path):
    config, script = configure(tmp_path, BARE | EUROS), tmp_path / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH -n 1 --mem=1G -t 10:00:00\n")
    quoted = terminal.quote_summary(pipeline.quote(script, config))
    explained = terminal.explanation_summary(pipeline.explain(table(job(run=36_000)), "1", config))
    for text in (printed(quoted, 200), printed(explained, 200)):
        assert "€0.50 on demand" in text and "With tax of 20.0%, that is €0.60" in text
        assert not DOLLARS.findall(text)


def test_prices_are_listed_in_the_currency_but_exported_in_dollars(tmp_path):
    config = configure(tmp_path, {"finance": {"currency": "CHF", "per_dollar": 0.5}})
    prices = pipeline.show_prices("c7a.large", config=config)
    assert price_list(prices, config).startswith("CHF per hour") and " 0.0500 " in price_list(prices, config)
    assert prices["on_demand"].tolist() == [0.10]


def test_a_comparison_has_one_currency(tmp_path):
    euros, jobs = configure(tmp_path, EUROS), table(job())
    pipeline.compare(jobs, {"a": euros, "b": override(euros, {"finance.per_dollar": 1})}, tmp_path / "out")
    assert json.loads((tmp_path / "out" / "compare.json").read_text())["currency"] == "EUR"
    assert not DOLLARS.findall(readable(tmp_path / "out" / "compare.html"))
    with pytest.raises(pipeline.HpccostError, match=r"different currencies \(EUR, USD\)"):
        pipeline.compare(jobs, {"a": euros, "b": configure(tmp_path)})
