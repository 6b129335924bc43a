"""awsprov_templates.json and lsf_settings.txt, which says how to use it and where LSF departs from the plan."""

import json
from collections.abc import Iterator

from instance_types.names import is_graviton
from pipeline.analyses.results import Plan
from pipeline.aws import resource_connector as connector
from pipeline.aws.parallelcluster import is_plain
from pipeline.costing.placement.offers import type_row
from pipeline.render.content.text import SYNTHETIC, duration
from pipeline.render.parallelcluster import about_zones, commented

_STEPS = (
    "  1. Enable the resource connector's AWS provider, as IBM's documentation describes.",
    "  2. In awsprov_templates.json, replace each PLACEHOLDER and the subnet. Copy it to "
    "LSF_TOP/conf/resource_connector/aws/conf/.",
    "  3. Have user_data.sh add awshost and the value of awspool to each host's LSF_LOCAL_RESOURCES.",
    "  4. Merge the lines below into the files that they name. Join a RES_REQ with the queue's own.",
    "maxNumber is the plan's cap or, where it has none, the most instances that the workload used at once. mem is "
    "in MB. spotPrice is the on-demand price in US dollars.",
)


def templates_json(plan: Plan) -> str:
    catalog, pools = plan.report.scenario.catalog, connector.by_priority(plan.deployment)
    prices = {
        pool.instance_type: type_row(catalog, pool.instance_type)["on_demand"] / catalog.per_dollar
        for pool in pools
    }
    return json.dumps(connector.templates(plan.deployment, prices), indent=2) + "\n"


def lsf_settings(plan: Plan, *, anonymous: bool) -> str:
    config, deployment = plan.config, plan.deployment
    comments = [
        f"LSF's settings for the plan in {config.region}, to go with awsprov_templates.json.",
        *([SYNTHETIC] if plan.report.synthetic else []),
        *(["Anonymised: it lacks your names for queues, so write it again to use it."] if anonymous else []),
        *_STEPS,
        *about_zones(connector.by_priority(deployment), config.region),
        "",
        "What the replay did and these files cannot tell LSF. The bill and the waits will differ for it:",
        *(f"- {text}" for text in _departures_from_the_plan(plan)),
    ]
    burst_after_minutes = config.placement.burst_after_minutes if config.placement.owned_groups else 0
    sections = {
        "lsf.conf": [
            f'LSB_RC_EXTERNAL_HOST_FLAG="{connector.HOST_FLAG}"',
            f"LSB_RC_EXTERNAL_HOST_IDLE_TIME={deployment.idle_minutes}",
            f"EGO_DEFINE_NCPUS={config.site.cpu_unit}s",
        ],
        "lsf.shared, in the Resource section": [
            f"{connector.HOST_FLAG}  Boolean  ()  ()  (Rented from AWS)",
            "awspool  String   ()  ()  (The pool of a rented host)",
        ],
    }
    for name in (*connector.named_queues(deployment), None):
        lines = list(connector.queue_lines(deployment, name, burst_after_minutes))
        sections[f"lsb.queues, in {f'queue {name}' if name else 'every queue not named here'}"] = lines or [
            "# It rents nothing: leave RC_HOSTS out."
        ]
    return commented("#", comments) + "".join(
        "\n".join([f"\n# {title}", *lines, ""]) for title, lines in sections.items()
    )


def _departures_from_the_plan(plan: Plan) -> Iterator[str]:
    deployment, rules, pools = plan.deployment, plan.deployment.rules, connector.by_priority(plan.deployment)
    yield "The replay gave each job the pool where its share costs least. LSF goes by the templates' priority."
    yield "When a pool was at its cap, the replay made its jobs wait. LSF rents from the next template that fits."
    yield "The replay rented at once, packed jobs by first fit and backfilled. LSF keeps its own cycles and policies."
    if rules.size_delay_seconds:
        yield "The replay put small jobs first, with ageing."
    if deployment.exclusive:
        yield "The plan gives every job instances of its own. That takes bsub -x, in a queue with EXCLUSIVE=Y."
    if deployment.idle_minutes * 60 != deployment.idle_seconds:
        yield f"The plan was priced with {duration(deployment.idle_seconds)} of idle time. LSF counts whole minutes."
    if rules.spot_max_minutes and any(pool.spot for pool in pools):
        yield (
            f"The plan gives Spot to jobs of up to {duration(rules.spot_max_minutes * 60)}. Here only the queues of "
            "spot.queues get it, and those with no pool on demand. Give short jobs such a queue, with RERUNNABLE=yes."
        )
    for number, rule in enumerate(rules.job_rules, 1):
        if not connector.is_by_queue_alone(rule) or not all(map(is_plain, rule.queues or ())):
            yield (
                f"Rule {number} of placement.rules is not applied below: it goes by project, licence or a name that "
                "LSF cannot spell. Give its jobs a queue of their own, above all if they must stay."
            )
    if deployment.licenses:
        tokens = ", ".join(f"{name}={count}" for name, count in deployment.licenses.items())
        yield f"Owned and rented hosts shared these licence tokens, so both must count against them: {tokens}."
    if any(pool.efa for pool in pools):
        yield "Jobs on several hosts were priced with EFA in a placement group. The templates set up neither."
    if any(pool.gpus for pool in pools):
        yield "A GPU job got a card of its class or better. The templates give only the number of GPUs."
    if any(is_graviton(pool.instance_type) for pool in pools):
        yield "The Graviton templates need an Arm image, and your Arm host type in place of X86_64."
