"""The job that docs/cost-model.md works from its log line to dollars."""

import re
from pathlib import Path

import pytest

import pipeline

PAGE = (Path(__file__).parents[1] / "docs/cost-model.md").read_text(encoding="utf-8")
SECTION = PAGE.partition("## One job, from log line to dollars")[2].partition("\n## ")[0]


def stated(pattern):
    """The numbers that the page gives at the pattern's `#` signs."""
    match = re.search(pattern.replace("#", r"([\d,]+(?:\.\d+)?)"), SECTION)
    return [float(number.replace(",", "")) for number in match.groups()]


def test_the_pages_steps_follow_from_each_other():
    run, ours, theirs, faster = stated("takes # \N{MULTIPLICATION SIGN} # ÷ # = # s")
    boot, billed = stated("Booting adds # s, so # s are billed")
    seconds, hour, rate, cost = stated(r"cost is # ÷ # \N{MULTIPLICATION SIGN} \$# = \*\*\$#")
    assert [run, theirs, ours, rate] == stated(r"(?s)ran for # s.*score # and the Xeon's #.*\$# =")
    assert faster == round(run * ours / theirs)
    assert seconds == billed == faster + boot
    assert (hour, cost) == (3600, round(billed / 3600 * rate, 2))


def test_the_log_line_costs_what_the_page_says(tmp_path):
    log, settings = re.findall(r"```\w+\n(.*?)```", SECTION, re.S)
    (tmp_path / "sacct.txt").write_text(log)
    (tmp_path / "site.yaml").write_text(settings)
    config = pipeline.load_config(tmp_path / "site.yaml")
    parsed = pipeline.parse(tmp_path / "sacct.txt", config=config)
    (job,) = pipeline.explain(parsed, "42", config=config)
    (billed,), (rate,) = stated("so # s are billed"), stated(r"at \$# an hour")

    need = job.need
    assert [need.cores, need.memory_gib, need.run_seconds] == stated("needs # cores and # GiB.* ran for # s")
    assert f"The cheapest type that fits is {job.instance_type}," in SECTION
    assert job.hourly_rate == pytest.approx(rate, abs=5e-5)
    assert job.spot_instance_type is None
    cost = pytest.approx(billed / 3600 * rate, rel=2e-4)
    assert job.on_demand_cost == cost
    assert pipeline.report(parsed, config=config).bill.cost == cost
