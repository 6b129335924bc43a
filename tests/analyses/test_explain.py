import pytest

import pipeline
from tests.costing.support import BARE, DAY, configure, job, random_jobs, table
from tests.oracles import per_job as oracle


def test_explanations_agree_with_the_oracle(tmp_path):
    config, jobs = configure(tmp_path), random_jobs(3, 25, DAY)
    for number, row in enumerate(jobs, 1):
        [found] = pipeline.explain(table(*jobs), str(number), config)
        name, count, cost, with_spot = oracle.per_job(row, config) or (None, 0, None, None)
        assert (found.instance_type, found.num_instances) == (name, count)
        assert (found.on_demand_cost, found.spot_cost or found.on_demand_cost) == pytest.approx(
            (cost, with_spot)
        )


def test_each_loser_has_its_reason(tmp_path):
    config = configure(tmp_path, BARE | {"instances.deny": ["c7a.8xlarge"]})
    [found] = pipeline.explain(table(job(cores=4, mem=20)), "1", config)
    reasons = dict(zip(found.losers["instance_type"], found.losers["reason"], strict=True))
    assert found.instance_type == "hpc6a.48xlarge"
    assert reasons["r7i.16xlarge"] == "costs 49.7% more"
    assert reasons["c7a.8xlarge"] == "in instances.deny"
    assert reasons["c7a.2xlarge"] == "too little memory; the job ran on one host"


def test_every_attempt_is_explained_and_an_unknown_id_is_refused(tmp_path):
    jobs = table(job(job_id="7.server"), job(DAY, cores=8, job_id="7.server"), job(job_id="70.server"))
    runs = pipeline.explain(jobs, "7", configure(tmp_path))
    assert [run.instance_type for run in runs] == ["c7a.large", "c7a.2xlarge"]
    with pytest.raises(pipeline.HpccostError, match="no job 8"):
        pipeline.explain(jobs, "8")


@pytest.mark.parametrize(("limit", "cost"), [("#SBATCH --time=2:00:00\n", 0.82), ("", None)])
def test_a_quote_is_the_rate_times_the_limit(tmp_path, limit, cost):
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\n#SBATCH -c 8 --mem=12G\n{limit}touch {tmp_path}/ran\n")
    found = pipeline.quote(script, configure(tmp_path, BARE))
    assert (found.instance_type, found.hourly_rate, found.on_demand_cost) == (
        "c7a.2xlarge",
        0.41,
        pytest.approx(cost),
    )
    assert not (tmp_path / "ran").exists()


def test_the_operating_system_s_fee_is_added_before_tax(tmp_path):
    # Ten hours of a c7a.large cost $1.00, and its two vCPUs $0.40 in fees.
    config = configure(tmp_path, BARE | {"prices.os_fee_per_vcpu_hour": 0.02, "finance.tax": 0.1})
    [run] = pipeline.explain(table(job(run=36_000)), "1", config)
    assert (run.instance_type, run.on_demand_cost) == ("c7a.large", pytest.approx(1))
    assert "fee, that is $1.40" in run.notes[0] and "10.0%, that is $1.54" in run.notes[1]
