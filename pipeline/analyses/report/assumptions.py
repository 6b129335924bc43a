"""What was assumed where the log is silent, and for how many jobs."""

from collections.abc import Iterator

import numpy as np

from pipeline.costing.scenario import Study
from pipeline.jobs import parse_settings
from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.jobs.site_facts import gpu_assumption


def assumptions(study: Study, ledger: Ledger | None) -> Iterator[Assumption]:
    matching, config = study.matching, study.config
    jobs, shapes = matching.jobs, matching.needs.shapes
    per_kind = np.bincount(jobs.kind, minlength=len(jobs.kinds))
    default_gib = config.workload.default_max_mem_gb
    # The ledger's entry is out of date where stage two decides afresh.
    afresh = {"site.gpus", "workload.default_max_mem_gb"} if default_gib else {"site.gpus"}
    parsed = [entry for entry in (ledger.assumptions if ledger else ()) if entry.setting not in afresh]
    yield from parsed
    yield from parse_settings.kept_from_parsing(config, ledger)
    no_request = ~np.asarray(jobs.kinds["has_request"])
    counted = [
        gpu_assumption(int(per_kind[np.asarray(jobs.kinds["gpus_assumed"].is_valid())].sum()), config.site),
        Assumption(
            "instances.default_gpu",
            f"GPU jobs that name no known model get the {config.instances.default_gpu} class or better.",
            int(((shapes.gpus > 0) & ~shapes.names_gpu)[matching.needs.shape].sum()),
        ),
        Assumption(
            "site.cores_per_host",
            "Where the log gives no host count, a job ran on several hosts if it has more cores than "
            + (
                "the log's hosts." if jobs.count("cores_per_host").any() else f"{config.site.cores_per_host}."
            ),
            int(per_kind[jobs.count("num_hosts") == 0].sum()),
        ),
        Assumption(
            "workload.default_max_mem_gb",
            "Jobs with no memory request are sized by their measured peak, if there is one"
            + (f", and get at least {default_gib:g} GiB per host." if default_gib else "."),
            int(per_kind[no_request].sum()),
        ),
        Assumption(
            "spot.judge_by",
            "Some runs go to Spot because they turned out short, which is known only afterwards: a best case.",
            int(
                (
                    matching.may_use_spot & matching.judged_by_run_time & ~matching.in_spot_queue[jobs.kind]
                ).sum()
            ),
        ),
        Assumption(
            "spot.interruptions_per_hour",
            f"A Spot run is interrupted {config.spot.interruptions_per_hour:g} times an hour and starts again. "
            "AWS publishes no such rate.",
            int(matching.may_use_spot.sum()),
        ),
    ]
    yield from (entry for entry in counted if entry.jobs and entry.setting not in {e.setting for e in parsed})
    unit = "physical core" if config.site.cpu_unit == "core" else "thread (a vCPU)"
    yield Assumption("site.cpu_unit", f"One scheduler CPU is one {unit}.", 0)
    speeds = "as the config states by family" if config.instances.speed else "exactly as fast as the site's"
    yield Assumption("instances.speed", f"Cloud cores run {speeds}.", 0)
    placement = config.placement
    how = "Jobs share instances" if placement.mode == "shared" else "Each job has instances of its own"
    billed = (
        f"billed for {placement.boot_seconds:g} s of boot and {placement.effective_idle_seconds:g} s idle"
    )
    yield Assumption("placement.mode", f"{how}, {billed}.", 0)
