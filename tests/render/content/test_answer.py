"""The first screen claims no more than the figures show."""

import pytest

import pipeline
from pipeline.render import terminal
from tests.costing.support import configure, steady, table
from tests.render.support import LIST_PRICE, page_text, printed, report_text


@pytest.mark.parametrize(
    ("command", "summarize"),
    [(pipeline.report, terminal.report_summary), (pipeline.optimize, terminal.plan_summary)],
)
def test_work_that_cannot_be_priced_is_not_called_free(command, summarize, tmp_path):
    result = command(table(*steady(8, num_gpus=999)), tmp_path, configure(tmp_path))
    for text in (page_text(tmp_path / "report.html"), printed(summarize(result))):
        assert "No job could be priced" in text
        assert "$" not in text


def test_a_large_unpriced_share_is_in_the_headline(tmp_path):
    text = report_text([*steady(10), *steady(10, cores=3, num_gpus=999)], tmp_path, LIST_PRICE)
    assert "the 25% of this work that could be priced would cost about $876 a year" in text


@pytest.mark.parametrize(("yearly", "close"), [(900, True), (850, True), (2000, False), (100, False)])
def test_a_verdict_that_the_range_reverses_says_so(yearly, close, tmp_path):
    """The cloud costs $876 a year, and 20% less or more with demand."""
    own = {"on_prem": {"cores": 2, "purchase_price": yearly, "service_years": 1}}
    assert report_text(steady(10), tmp_path, LIST_PRICE | own).count("either could be cheaper") == 2 * close


def test_the_headline_says_what_it_counts(tmp_path):
    text = report_text(steady(10), tmp_path, LIST_PRICE | {"prices.discount": 0.25})
    assert "$657 a year" in text
    assert "after the negotiated discount" in text
    assert "more than that a year, not counting storage and staff" in text
