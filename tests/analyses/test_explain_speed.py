"""Speeds and rules, as `explain`, `quote` and `prices show` give them. Haswell scores 16.9 and Genoa 30.5."""

import pytest

import pipeline
from pipeline.render.prices import price_list
from tests.costing.support import BARE, configure, job, table

HASWELL = {"site.cpu": "Intel Xeon E5-2680 v3"}
MIXED = {"site.cpu": {"old": "Haswell", "*": "Turin"}}


@pytest.mark.parametrize(
    ("settings", "words", "speed"),
    [
        (HASWELL, "your Haswell core 16.9. 30.5 / 16.9 = 1.8047.", 1.8047),
        (HASWELL | {"site.cpu_unit": "thread"}, "30.5 / 16.9 / 0.6 = 3.0079. Your CPUs are threads", 3.0079),
        (MIXED, "this job's own Haswell core 16.9. 30.5 / 16.9 = 1.8047.", 1.8047),
        (HASWELL | {"instances.speed": {"c7a": 2}}, "Speed 2.0000 is from instances.speed.", 2),
    ],
)
def test_explain_and_the_price_list_show_the_speed_that_is_billed(tmp_path, settings, words, speed):
    config = configure(tmp_path, BARE | settings)
    (run,) = pipeline.explain(table(job(queue="old"), job(queue="new")), "1", config)
    assert words in " ".join(run.steps) and f"3,600 s run / speed {speed:.4f}" in " ".join(run.steps)
    assert run.on_demand_cost == pytest.approx(0.10 / speed, rel=1e-3)
    assert f" {speed:.2f} " in price_list(pipeline.show_prices("c7a.large", config=config), config)


def test_a_gpu_job_gains_nothing_on_a_mixed_site(tmp_path):
    jobs = table(job(queue="old", num_gpus=1), job(queue="new"))
    (run,) = pipeline.explain(jobs, "1", configure(tmp_path, BARE | MIXED))
    assert run.on_demand_cost == pytest.approx(1.21)


@pytest.mark.parametrize(
    "directives",
    [
        "#SBATCH -n1 --mem=1G -A pnr -L vcs:2",
        "#BSUB -P pnr -R 'rusage[vcs=2]'",
        "#PBS -P pnr -l select=1:ncpus=1,vcs=2",
        "#$ -P pnr -l vcs=2",
        "executable = a\naccounting_group = pnr\nconcurrency_limits = vcs:2\nqueue",
    ],
)
def test_quote_follows_a_rule_by_project_and_licence(tmp_path, directives):
    rules = [
        {"queues": ["other"], "stay": True},
        {"projects": ["pnr"], "licenses": ["vcs"], "allow": ["r7i"]},
    ]
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n{directives}\n")
    settings = {"placement.rules": rules, "site.license_resources": ["vcs"]}
    quote = pipeline.quote(tmp_path / "job.sh", configure(tmp_path, settings))
    assert quote.instance_type == "r7i.xlarge"
    assert "rule 2 of" in " ".join(quote.notes) and "vcs=2" in " ".join(quote.notes)
    assert "by its rule" in quote.losers.set_index("instance_type")["reason"]["c7a.large"]
