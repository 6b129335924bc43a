"""An LSF site's plan, as resource connector templates."""

import json

import pipeline
from pipeline.api.parsed import Parsed
from pipeline.jobs.ledger import FileLedger, Ledger
from tests.costing.support import HOUR, SHARED, configure, job, table

FARM = SHARED | {
    "sensitivity.enabled": False,
    "finance": {"currency": "EUR", "per_dollar": 0.5},
    "spot": {"max_minutes": 0, "queues": ["regress"]},
    "placement.owned": {"nodes": 1, "cores": 1, "memory_gib": 4},
    "placement.burst_after_minutes": 15,
    "placement.pools": [
        {"instance_type": "r7i.xlarge", "max_instances": 3},
        {"instance_type": "c7a.large", "max_instances": 5},
        {"instance_type": "c7a.large", "max_instances": 7, "spot": True},
    ],
    "placement.rules": [
        {"queues": ["signoff"], "stay": True},
        {"queues": ["pnr.*"], "allow": ["r7i"]},
        {"projects": ["secret"], "stay": True},
    ],
}
JOBS = table(
    job(queue="signoff"), *(job(run=5 * HOUR, cores=2, queue=name) for name in ("normal", "pnr1", "regress"))
)


def test_templates_and_queue_lines_follow_the_pools_and_rules(tmp_path):
    config = configure(tmp_path, FARM | {"optimize.scheduler": "lsf"})
    plan = pipeline.optimize(JOBS, tmp_path / "out", config)
    templates = json.loads((tmp_path / "out" / "awsprov_templates.json").read_text())["templates"]
    assert [(each["templateId"], each["priority"], each["maxNumber"], each.get("spotPrice")) for each in templates] == [
        ("c7a-large-spot", 3, 7, "0.1000"), ("c7a-large", 2, 5, None), ("r7i-xlarge", 1, 3, None),
    ]  # fmt: skip
    assert [templates[2]["attributes"][name] for name in ("ncpus", "mem")] == [
        ["Numeric", "2"],
        ["Numeric", "32768"],
    ]
    comments, *blocks = (tmp_path / "out" / "lsf_settings.txt").read_text().split("\n\n# ")
    sections = {title: lines for title, *lines in map(str.splitlines, blocks)}
    assert (
        f"LSB_RC_EXTERNAL_HOST_IDLE_TIME={plan.config.placement.idle_seconds / 60:g}" in sections["lsf.conf"]
    )
    assert sections["lsb.queues, in queue pnr1"] == [
        "RC_HOSTS = awshost",
        "RC_DEMAND_POLICY = THRESHOLD[[1,15]]",
        "RES_REQ = select[!awshost || awspool==r7i_xlarge]",
    ]
    assert sections["lsb.queues, in queue signoff"] == ["# It rents nothing: leave RC_HOSTS out."]
    assert [title for title, lines in sections.items() if "spot" in lines[-1]] == [
        "lsb.queues, in queue regress"
    ]
    assert "Rule 3 of placement.rules is not applied" in comments

    pipeline.optimize(JOBS, tmp_path / "vendor", config, anonymize=True)
    assert "pnr" not in (tmp_path / "vendor" / "lsf_settings.txt").read_text()


def test_the_logs_decide_and_the_other_schedulers_files_go(tmp_path):
    config, folder = configure(tmp_path, FARM), tmp_path / "out"
    for form, written, gone in (
        ("slurm", "job_submit.lua", "lsf_settings.txt"),
        ("lsf", "lsf_settings.txt", "job_submit.lua"),
    ):
        ledger = Ledger(4, 4, 0, {}, (FileLedger("log", form, 4, 4, 0, {}),))
        pipeline.optimize(Parsed(ledger, JOBS.copy), folder, config)
        assert (folder / written).exists() and not (folder / gone).exists()
        assert written in (folder / "report.html").read_text()


def test_a_plan_that_is_all_on_spot_still_rents(tmp_path):
    config = configure(tmp_path, {"optimize.scheduler": "lsf", "sensitivity.enabled": False})
    pipeline.optimize(table(job(run=600)), tmp_path / "out", config)
    assert (tmp_path / "out" / "lsf_settings.txt").read_text().endswith("awspool==c7a_large_spot]\n")
