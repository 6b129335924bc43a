"""The brief claims no more than the figures show."""

import re

import pytest

import pipeline
from pipeline.render import terminal
from pipeline.render.content.report.brief import report_brief
from tests.costing.support import BARE, DAY, HOUR, configure, job, steady, table
from tests.render.support import FULL_BILL, LIST_PRICE, page_text, printed, report_text


@pytest.mark.parametrize(
    ("command", "summarize"),
    [(pipeline.report, terminal.report_summary), (pipeline.optimize, terminal.plan_summary)],
)
def test_work_that_cannot_be_priced_is_not_called_free(command, summarize, tmp_path):
    result = command(table(*steady(8, num_gpus=999)), tmp_path, configure(tmp_path))
    for text in (page_text(tmp_path / "report.html"), printed(summarize(result))):
        assert "No job could be priced" in text
        assert "$" not in text


def brief_of(jobs, folder, settings):
    return report_brief(pipeline.report(table(*jobs), None, configure(folder, settings)))


def owning(yearly, **more):
    return {"on_prem": {"cores": 2, "power_per_year": yearly, **more}}


def test_a_large_unpriced_share_is_in_the_headline(tmp_path):
    text = report_text([*steady(10) * 3, *steady(10, queue="odd", num_gpus=999)], tmp_path, LIST_PRICE)
    assert "Price the rest of the work before you decide" in text
    assert "the 75% of this work that could be priced would cost about $2,630 a year" in text
    assert "odd 241 241 240 unpriced" in text


def test_with_most_work_unpriced_the_answer_is_why_and_what_to_change(tmp_path):
    settings = FULL_BILL | {"instances.allow": ["c7a.large"]}
    report = pipeline.report(table(job(), *steady(10, cores=32)), tmp_path, configure(tmp_path, settings))
    for text in (
        page_text(tmp_path / "report.html"),
        " ".join(printed(terminal.report_summary(report)).split()),
    ):
        assert "Allow more instance types" in text
        assert "change instances.allow" in text
        assert "$" not in text
        assert "busy" not in text


def test_six_hours_give_no_comparison_and_no_range(tmp_path):
    text = report_text([job(hour * HOUR) for hour in range(6)], tmp_path, FULL_BILL)
    assert "Collect more logs before you decide" in text
    assert not re.search(r"range is|could be from|is cheaper|% less|cost the same", text)


@pytest.mark.parametrize(
    ("own", "recommendation"),
    [
        (owning(720), "Too close to call"),
        (owning(1040), "Too close to call"),
        (owning(100), "Keep your own cluster"),
        (owning(4000, staff_per_year=1), "Move to the cloud"),
        (
            owning(100, purchase_price=4000, service_years=1),
            "Move to the cloud when your hardware is due for replacement",
        ),
    ],
)
def test_the_verdict_follows_the_range(own, recommendation, tmp_path):
    """The cloud costs $876 a year, and from $701 to $1,095 as demand and speed vary by 20%."""
    assert brief_of(steady(10), tmp_path, LIST_PRICE | own).recommendation == recommendation


def test_a_close_call_names_what_would_settle_it(tmp_path):
    """Slower cores give $1,095, and more demand only $1,051."""
    assert brief_of(steady(10), tmp_path, LIST_PRICE | owning(1070)).reason.endswith("turns on: core speed.")


def test_the_headline_says_what_it_counts(tmp_path):
    text = report_text(steady(10), tmp_path, LIST_PRICE | {"prices.discount": 0.25, "site.name": "A & B"})
    assert text.startswith("A & B: Cloud cost report")
    assert "$657 a year" in text
    assert "after the negotiated discount: storage, support and staff are not included" in text
    assert "a Linux with no licence fee" in text


def test_cash_is_given_for_day_one_by_year_and_in_total(tmp_path):
    """The plan costs $350.40 a year, and $1,051.20 in all. Discount and tax make that 0.9 times as much."""
    money = {"cloud.migration": {"cost": 600, "years": 3}, "prices.discount": 0.25, "finance.tax": 0.2}
    report = pipeline.report(table(*steady(10)), None, configure(tmp_path, BARE | money))
    assert list(report.payments.by_year["total"]) == pytest.approx([946.08 + 600, 0, 0], abs=1e-6)
    assert report.payments.uncommitted_yearly == pytest.approx(876 * 0.9 + 200)
    day_one, commitment = report_brief(report).tiles
    assert (day_one.figure, commitment.figure) == ("$1,550", "$315 a year")
    assert commitment.detail.startswith("$946 in all")


def test_core_speed_is_the_first_risk_until_the_processor_is_known(tmp_path):
    unknown = brief_of(steady(10), tmp_path, LIST_PRICE).risks[0]
    assert "largest unknown" in unknown.detail
    assert "which processor" in unknown.detail
    assert "largest unknown" not in str(brief_of(steady(10), tmp_path, LIST_PRICE | {"site.cpu": "Skylake"}))


def test_a_plan_with_no_commitment_does_not_blame_the_config(tmp_path):
    jobs = table(*(job(day * DAY) for day in range(11)))
    plan = pipeline.optimize(jobs, None, configure(tmp_path, BARE | {"sensitivity.enabled": False}))
    tile = report_brief(plan.report, planned=True).tiles[1]
    assert (tile.figure, tile.detail) == ("No commitment", "No Savings Plan is to be bought.")
