"""What was assumed where the log is silent, and for how many jobs."""

from collections.abc import Iterator

import numpy as np

from pipeline.costing.findings import Say, found
from pipeline.costing.scenario import Scenario
from pipeline.jobs import parse_settings
from pipeline.jobs.ledger import Assumption
from pipeline.jobs.site_facts import gpu_assumption
from pipeline.support.arrays import Array, batches


def assumptions(scenario: Scenario, say: Say) -> Iterator[Assumption]:
    matching, config, ledger = scenario.matching, scenario.config, scenario.ledger
    jobs, shapes, placement = matching.jobs, matching.needs.shapes, scenario.placement
    default_gib = config.workload.default_max_mem_gb
    # The ledger's entry is out of date where stage two decides afresh.
    afresh = {"site.gpus", "workload.default_max_mem_gb"} if default_gib else {"site.gpus"}
    parsed = [entry for entry in (ledger.assumptions if ledger else ()) if entry.setting not in afresh]
    yield from parsed
    yield from parse_settings.kept_from_parsing(config, ledger)

    def assumed(setting: str, code: str, applies: Array | None = None, **values: object) -> Assumption:
        return Assumption(setting, say(found(code, **values)), 0 if applies is None else int(applies.sum()))

    no_model = ((shapes.gpus > 0) & ~shapes.names_gpu)[matching.needs.shape]
    host_size = "logged_host_size" if jobs.count("cores_per_host").any() else "host_size"
    no_hosts, no_request = (
        (jobs.count("num_hosts") == 0)[jobs.kind],
        ~np.asarray(jobs.kinds["has_request"])[jobs.kind],
    )
    memory = "default_memory" if default_gib else "peak_memory"
    spot = np.concatenate(
        [matching.offers.is_spot(scenario.fleet.runs(rows).offer) for rows in batches(len(jobs))]
    )
    hindsight = spot & matching.judged_by_run_time & ~matching.in_spot_queue[jobs.kind]
    counted = [
        gpu_assumption(int(np.asarray(jobs.kinds["gpus_assumed"].is_valid())[jobs.kind].sum()), config.site),
        assumed("instances.default_gpu", "default_gpu", no_model, gpu_class=config.instances.default_gpu),
        assumed("site.cores_per_host", host_size, no_hosts, cores=config.site.cores_per_host),
        assumed("workload.default_max_mem_gb", memory, no_request, gib=default_gib),
        assumed("placement.arrival", "no_arrival", ~np.asarray(jobs.kinds["has_arrival"])[jobs.kind]),
        assumed("spot.judge_by", "spot_hindsight", hindsight),
        assumed(
            "spot.interruptions_per_hour", "interruptions", spot, per_hour=config.spot.interruptions_per_hour
        ),
    ]
    yield from (entry for entry in counted if entry.jobs and entry.setting not in {e.setting for e in parsed})
    yield assumed("site.cpu_unit", f"cpu_unit.{config.site.cpu_unit}")
    if config.site.cpu:
        yield assumed("site.cpu", "estimated_speed")
    if config.instances.speed or not config.site.cpu:
        yield assumed("instances.speed", "stated_speed" if config.instances.speed else "equal_speed")
    fee = config.prices.os_fee_per_vcpu_hour
    yield assumed("prices.os_fee_per_vcpu_hour", "paid_system" if fee else "free_system")
    times = {"boot": placement.boot_seconds, "idle": placement.effective_idle_seconds}
    yield assumed("placement.mode", f"mode.{placement.mode}", None, **times)
