"""Which scenario a comparison calls the cheapest."""

import pandas as pd

import pipeline
from pipeline.render import terminal
from pipeline.settings import override
from tests.costing.support import BARE, configure, job, steady, table
from tests.render.support import page_text, printed


def test_a_scenario_does_not_win_by_leaving_work_unpriced(tmp_path):
    every = configure(tmp_path, BARE)
    configs = {"no GPUs": override(every, {"instances.allow": ["c7a.*"]}), "every type": every}
    pipeline.compare(table(*steady(10), *steady(10, num_gpus=1)), configs, tmp_path)
    assert pd.read_csv(tmp_path / "compare.csv")["yearly"].is_monotonic_increasing
    text = page_text(tmp_path / "compare.html")
    assert "The cheapest scenario that prices the most work, “every type”" in text
    assert "“every type” costs $4,240 more a year" in text  # a g5.2xlarge on a plan: 1.21 * 0.4 * 8760
    assert "not yet sized" in text
    assert "Commitments are provisional: they rest on 10 days" in text


def test_a_comparison_of_unpriced_work_names_no_winner(tmp_path):
    comparison = pipeline.compare(table(job(num_gpus=999)), {"only": configure(tmp_path)}, tmp_path)
    for text in (page_text(tmp_path / "compare.html"), printed(terminal.comparison_summary(comparison))):
        assert "No job could be priced" in text
        assert "cheapest" not in text


def test_a_comparison_of_mostly_unpriced_work_names_no_winner(tmp_path):
    base = configure(tmp_path, BARE | {"instances.allow": ["c7a.large"], "cloud.staff_per_year": 90_000})
    configs = {"base": base, "discounted": override(base, {"prices.discount": 0.5})}
    comparison = pipeline.compare(table(*steady(8), *steady(8, cores=32)), configs, tmp_path)
    for text in (page_text(tmp_path / "compare.html"), printed(terminal.comparison_summary(comparison))):
        assert "Most of the work could not be priced, so there is no estimate" in text
        assert "cheapest" not in text and "would cost" not in text
