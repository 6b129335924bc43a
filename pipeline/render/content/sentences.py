"""The words for every finding, by its code."""

import string
from collections.abc import Callable
from functools import partial

from pipeline.costing.finance.cash import CashRow
from pipeline.costing.findings import Finding, Say, found
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.text import about, money, rate
from pipeline.settings import Config

_CAUTIONS = {
    "unpriced_jobs": "Unpriced, and in no total: {jobs:,} of {total:,} jobs ({share:.1%} of core-hours).",
    "unpriced_gpu_jobs": "Unpriced, and in no total: {jobs:,} of {total:,} jobs ({share:.1%} of core-hours, "
    "{gpu_share:.1%} of GPU-hours).",
    "old_prices": "The prices date from as far back as {as_of}, over a year ago. Fetch today's with the command "
    "hpccost prices update.",
    "unknown_speed": "A cloud core is taken to be exactly as fast as yours. That is the largest unknown here: a "
    "current core does up to twice the work of one from 2016. Find out your processor (lscpu prints it) "
    "and set site.cpu.",
    "no_region": "No region was chosen, so these are the prices of {region}. Others can cost far more: set region.",
    "near_regions": "In the regions nearest to your time zone, the bill would be {regions}.",
    "near_regions.more": "about {share:.0%} higher in {region}",
    "near_regions.less": "about {share:.0%} lower in {region}",
    "near_regions.partial": "incomplete in {region} (no type there holds {jobs:,} of the jobs)",
    "tokens_need_shared_mode": "Licence tokens limit the jobs only with placement.mode: shared.",
    "idle_licenses": "No job holds {count} of the features named in licenses. Check their spelling.",
    "idle_rules": "In placement.rules, no job falls under rule {numbers}, so it changes nothing.",
    "owned_extras": "Your own nodes have GPUs or much memory, which their share of on_prem by cores does not cover. "
    "Set placement.owned.price.",
    "filtered_share": "The filter keeps {share:.0%} of the core-hours, so this bill bears that share of "
    "the fixed lines.",
    "tokens_resized": "The plan has {after:,} licence tokens where the config or the log has {before:,}. "
    "That many keep the waits; check that your contracts let you change them.",
    "faster_for_tokens": "Jobs with priced licences run on faster types, which cost more but free tokens. The speeds "
    "are estimates: time a few jobs before you give up any.",
    "plans_held_either_way": "Both sides include the Savings Plans that you hold, which staying would not cancel.",
    "compare.staying": "your own cluster",
    "invalid_records": "Invalid, and in no total: {records:,} of the logs' records.",
    "unread_files": "Not read in full, and in no total: jobs in {files:,} of the files.",
    "emptied_values": "Left empty: {cells:,} of the table's optional values were unreadable or absurd.",
    "repeated_rows": "Counted once: {rows:,} of the table's rows repeat a run that another row has.",
    "changed_table": "The ledger counts {logged:,} jobs but the table holds {held:,}, so the table was changed "
    "after it was parsed.",
    "parse_settings": "Not applied here: {keys}. Such a setting acts only while logs are parsed. Unless the table "
    "was parsed with the same value, parse the logs again.",
    "quiet_days": "The period leaves out {days:,.0f} days that hold almost none of the work: the log's quiet "
    "edges, and any gap of a week or more.",
    "short_log": "From its first finish to its last, the log covers under seven days{within:joined}: too little "
    "for a yearly figure or to size commitments.",
    "short_log.clusters": " that its {clusters} clusters share",
    "short_log.window": " within the window",
    "short_log.excluded": " outside the excluded ranges",
    "little_overlap": "The clusters' logs overlap for {share:.0%} of their time, and the period is only that overlap.",
    "minor_clusters": "Clusters with under {share:.0%} of the work ({clusters} here) are priced but do not set the "
    "period. If one's log is much shorter than the rest, its cost is understated.",
    "unfinished_jobs": "The log holds only finished jobs, so any still running at its end are missing. If as much "
    "was running then as at its start, that is {share:.0%} of the core-hours; the bill is affected less. A longer "
    "log, or one with the running jobs, avoids that.",
    "hindsight": "Jobs arrive at their logged start, so your old queue smooths the load for free. A new cluster "
    "would not inherit that. Leave placement.arrival at eligible for a bill that you can deploy.",
    "long_waits": "This cluster does not meet placement.max_wait. Jobs wait {mean:,.1f} hours on average, and one "
    "in twenty over {p95:,.1f}; in the log those are {logged_mean:,.1f} and {logged_p95:,.1f} hours.",
    "withheld.peak": "No commitment is recommended: outside this window the log is under half as busy, and a plan "
    "is owed all year. Price the whole log to size one.",
    "withheld.backtest": "Some Savings Plans are not recommended ({plans}): sized on the first half of the period, "
    "they lost money in the second.",
    "withheld.small": "Some Savings Plans are not recommended ({plans}): they would save under 2% of what they oblige.",
    "silences": "Almost nothing ran on some days, which lowers the yearly figures. hpccost report lists them.",
    "provisional": "Commitments are provisional: they rest on {days:.3g} days. Check them on {settled_days} days "
    "or more before you buy.",
    "no_plan_rates": "Some types in use have no Savings Plan rate for this term in the prices, so they stay on demand.",
    "unused_commitment": "No job runs on demand on {families}, so the commitment to it is paid for nothing.",
    "commitments_replaced": "The config fixes commitments, but the plan sizes its own, as if you held none yet.",
    "hpc_commitment": "{yearly:about} a year is committed to hpc families. A plan reserves no capacity: if AWS has "
    "none once you have bought, {outcome}. Ask AWS first.",
    "hpc_commitment.bill": "the bill rises to {yearly:about}, a risk that the range leaves out",
    "hpc_commitment.owed": "it is still owed",
    "cases_left_out": "The range leaves out these cases, in which the work would not fit: {cases}.",
    "cases_left_out.case": "{factor:lower} ({change})",
    "caps_lifted": "The caps could not keep up in these cases of the range, so they are priced without: {cases}.",
    "idle_pattern": "{key}: {patterns} matches no type in {region}, so it changes nothing.",
    "barred_speed": "instances.speed: {patterns} matches no type that may be used, so it changes nothing. "
    "See instances.allow, deny, arch and min_ghz.",
    "idle_spot_queues": "spot.queues matches the whole name of no queue, so it changes nothing.",
    "owned_nodes_free": "The bill is only for the work that bursts. Add on_prem to count the cost of the owned nodes.",
    "needs_shared_mode": "Pools and owned nodes count only with placement.mode: shared.",
    "small_controller": "A {size} PCS controller runs at most {most:,} instances; this work needs {needed:,.0f}.",
    "compare.no_year": "Costs are for the period, not a year, since it is under seven days in at least one scenario.",
    "compare.unlike_unpriced": "The scenarios leave different jobs unpriced. One that prices less work looks "
    "cheaper than it is.",
    "compare.unlike_work": "The scenarios' filters or windows select different jobs, so their costs are not for "
    "the same work.",
    "compare.unlike_lines": "The bills do not all include the same lines. One that leaves a line out looks cheaper "
    "than it is.",
    "compare.in": "In {names}: {caution}",
}
_CHECK_CORES = "Check that it counts what the scheduler calls a CPU, on every cluster in the log."
_OWNING = {
    "only_on_premises": "{item} is counted on premises but not in the cloud bill, which favours the cloud.",
    "only_in_cloud": "{item} is counted in the cloud bill but not on premises, which favours staying.",
    "item.storage": "Storage",
    "item.staff": "Staff",
    "item.software": "Software",
    "no_hardware": "The on-premises cost counts no hardware: set on_prem.purchase_price.",
    "filtered_totals": "A queue or project filter leaves part of the work out of the cloud bill, but on_prem is "
    "the whole cluster. Compare the costs per core-hour, not the totals.",
    "unpriced_totals": "Too much of the work is unpriced to compare the totals. Compare the costs per core-hour.",
    "overfull": "The log holds {share:.0%} of the core-hours that on_prem.cores can give. " + _CHECK_CORES,
    "over_peak": "The log's jobs held {cores:,.0f} cores at once, which is more than on_prem.cores. "
    + _CHECK_CORES,
    "other_utilization": "on_prem.utilization is {stated:.0%}, but the log's jobs fill {measured:.0%} of the "
    "cores, so the two yearly totals are not for the same work.",
    "short_utilization": "Utilisation is measured over less than a week. Set on_prem.utilization, or give a "
    "longer log.",
}
_ASSUMPTIONS = {
    "default_gpu": "GPU jobs that name no known model get the {gpu_class} class or better.",
    "logged_host_size": "Where the log gives no host count, a job ran on several hosts if it has more cores than "
    "the log's hosts.",
    "host_size": "Where the log gives no host count, a job ran on several hosts if it has more cores than {cores}.",
    "peak_memory": "Jobs with no memory request are sized by their measured peak, if there is one.",
    "default_memory": "Jobs with no memory request are sized by their measured peak, if there is one, and get at "
    "least {gib:g} GiB per host.",
    "spot_hindsight": "Some runs go to Spot because they turned out short, which is known only afterwards: "
    "a best case.",
    "interruptions": "A Spot run is interrupted {per_hour:g} times an hour and starts again. "
    "AWS publishes no such rate.",
    "no_arrival": "Jobs with no submit or eligible time arrive at their logged start, and count as not having waited.",
    "cpu_unit.core": "One scheduler CPU is one physical core.",
    "cpu_unit.thread": "One scheduler CPU is one thread (a vCPU).",
    "estimated_speed": "Each family's speed is estimated from its processor's HEPScore against yours. "
    "GPU jobs gain nothing.",
    "free_system": "Instances run a Linux with no licence fee, such as Amazon Linux, Rocky or Ubuntu.",
    "paid_system": "Instances run a system with a fee for each vCPU-hour, such as RHEL.",
    "stated_speed": "Cloud cores run as the config states by family.",
    "equal_speed": "Cloud cores run exactly as fast as the site's.",
    "mode.shared": "Jobs share instances, billed for {boot:g} s of boot and {idle:g} s idle.",
    "mode.per_job": "Each job has instances of its own, billed for {boot:g} s of boot and {idle:g} s idle.",
}
_MONEY = {
    "line.instances": "Instances",
    "line.spot": "Spot instances",
    "line.root_volumes": "Root volumes",
    "line.fsx_lustre": "Shared storage (FSx for Lustre)",
    "line.s3": "Object storage (S3)",
    "line.egress": "Data sent to the internet",
    "line.head_node": "Head and login nodes",
    "line.nat_gateway": "NAT gateway",
    "line.pcs": "AWS Parallel Computing Service",
    "line.discount": "Negotiated discount",
    "line.support": "AWS support",
    "line.staff": "Cloud staff",
    "line.software": "Software licences",
    "line.migration": "Migration",
    "line.owned_nodes": "Your own nodes",
    "line.hardware": "Hardware",
    "line.maintenance": "Maintenance",
    "line.power": "Power and cooling",
    "line.own_staff": "Staff",
    "line.facility": "Facility",
    "line.os_fee": "Operating system",
    "line.tax": "Tax",
    "line.capital": "Cost of capital on upfront payments",
    "line.plans_held": "Savings Plans already bought",
    "line.licenses": "Licence tokens",
    "line.owned_fixed": "Your own staff, facility and software",
    "line.owned_extras": "GPUs and memory of your own nodes",
    "basis.os_fee": "{price:rate} per vCPU-hour",
    "basis.tax": "{share:.1%} of what AWS charges",
    "basis.capital": "{share:.1%} a year, as for hardware",
    "basis.other": "As configured",
    "basis.share": "{basis}; {share:.0%} of it is borne here",
    "basis.licenses": "{tokens:,.0f} tokens of {features} features, wherever the jobs run{others:joined}",
    "basis.licenses.others": "; {features} more have no price and are not included",
    "basis.owned_fixed": "In full, however few nodes are kept",
    "unsized": "Set {key}",
    "basis.instances": "Commitments and on-demand use",
    "basis.spot": "Runs that may be interrupted",
    "basis.root_volumes": "{gib:,.0f} GiB per running instance at {price:rate} per GB-month{borrowed:joined}",
    "basis.fsx_lustre": "{gib:,.0f} GiB at {price:rate} per GB-month{borrowed:joined}",
    "basis.s3": "{gib:,.0f} GiB at tiered prices, without requests{borrowed:joined}",
    "basis.egress": "{gib:,.0f} GiB a month at tiered prices, the first {free_gib:,.0f} free{borrowed:joined}",
    "basis.borrowed": " (the rate in {region}, not this region's)",
    "basis.head_node": "{count} x {instance_type}, always on, on demand",
    "basis.nat_gateway": "{count} always on at {price:rate} an hour, with {gib:,.0f} GiB a month{borrowed:joined}",
    "basis.pcs": "A {controller} controller, and a fee per instance-hour",
    "basis.discount": "{share:.1%} off the AWS lines above, but not Spot",
    "basis.support": "{plan}, on AWS charges before the discount",
    "basis.staff": "As configured",
    "basis.software": "As configured",
    "basis.migration": "{cost:money} once, spread over {years:g} years",
    "basis.owned_nodes": "Hardware, maintenance and power of {cores:,} cores",
}
_WHAT_IFS = {
    "factor.speed": "Core speed",
    "factor.spot_price": "Spot prices",
    "factor.demand": "Demand",
    "factor.boot": "Boot time",
    "factor.cpu_unit": "Cores or threads",
    "factor.memory_reserved": "Memory reserve",
    "factor.hpc": "hpc capacity",
    "case.slower": "{share:.0%} slower",
    "case.faster": "{share:.0%} faster",
    "case.lower": "{share:.0%} lower",
    "case.higher": "{share:.0%} higher",
    "case.seconds": "{seconds:g} s",
    "case.cpu_unit": "a CPU is a {unit}",
    "case.share": "{share:.0%}",
    "case.no_gain": "no faster than yours",
    "case.no_hpc": "none, known before buying",
    "case.no_hpc_late": "none, found after buying",
    "step.on_demand": "On demand, an instance per job",
    "step.spot": "Spot for the runs that allow it",
    "step.savings_plans": "Savings Plans",
    "step.share": "Share instances between jobs",
    "step.owned": "Fill your own nodes first (their cost is not here), and share instances",
    "step.over_cap": "Share instances, and leave out the jobs that exceed a cap",
    "step.queue": "Cap the pools, and let jobs queue within the allowed waits",
    "step.no_spot": "Leave out Spot",
    "step.arch": "Allow {arch}",
    "step.region": "Move to {region}",
    "step.term": "{years}-year plans",
    "step.spot_limit": "Spot for limits up to {minutes:g} minutes",
}
_ONE_JOB = {
    "unpriced": "Unpriced: {reason}.",
    "unpriced.over_cap": "needs more instances at once than its pool's cap",
    "unpriced.too_dense": "needs more memory or GPUs per core than any allowed type can give",
    "unpriced.no_efa": "too large for one instance, and no suitable type has EFA to span several",
    "unpriced.only_accelerators": "uses no GPU, and every allowed type has an accelerator",
    "unpriced.stays": "must stay on your own nodes by placement.rules, and none can hold it",
    "unpriced.no_gpu": "no allowed type has a GPU of the {gpu_class} class or better",
    "memory.peak": "its measured peak of {gib:.3g} GiB, over {fill}",
    "memory.request": "the request",
    "memory.default": "the default, as there is no request",
    "memory.none": "no request and no measured peak",
    "choice": "{count} x {name} ({cores:g} cores, {gib:g} GiB{gpus:joined} each) is the cheapest allowed way to "
    "cover the need.",
    "choice.gpus": ", {gpus:g} GPUs",
    "billed_time": "Billed time: {boot:g} s boot + {run:,} s run{speed:joined} + {idle:g} s idle, and at least "
    "60 s = {seconds:,.0f} s.",
    "billed_time.speed": " / speed {speed:.4f}",
    "speed.stated": "Speed {speed:.4f} is from instances.speed{mixed:joined}.",
    "speed.mixed": ", against your mean processor, on which this run's work takes {pace:.4f} times as long",
    "speed.estimated": "Speed is an estimate: this type's {there} core scores {there_score:.4g} in HEPScore23, and "
    "{whose} {here} core {here_score:.4g}. {there_score:.4g} / {here_score:.4g}{thread:joined} = {speed:.4f}."
    "{why:joined}",
    "speed.site": "your",
    "speed.job": "this job's own",
    "speed.thread": " / {share:g}",
    "speed.why_thread": " Your CPUs are threads, each {share:g} of a core, and on this type each gets a whole core.",
    "speed.none": "No speed is estimated for a type with an accelerator or an unscored processor{mixed:joined}.",
    "on_demand_sum": "On demand: {count} x {price:exact} an hour x {seconds:,.0f} s / 3,600 = {cost:exact}.",
    "spot_sum": "On Spot, with restarts after interruptions: {name} at {price:exact} an hour x {seconds:,.0f} s / "
    "3,600 = {cost:exact}.",
    "judged.run_time": "run time",
    "judged.time_limit": "time limit",
    "spot.queue": "It goes to Spot: its queue is in spot.queues.",
    "spot.short": "It goes to Spot: its {judged} is within spot.max_minutes ({minutes:g}).",
    "spot.wide": "Not on Spot: it spans several instances.",
    "spot.unsold": "Not on Spot: no type that holds it is sold there.",
    "spot.dearer": "Not on Spot: on demand is cheaper.",
    "spot.long": "Not on Spot: its {judged} is over spot.max_minutes ({minutes:g}), and its queue is not in "
    "spot.queues.",
    "lost.dearer": "costs {share:.1%} more",
    "lost.tie": "costs the same",
    "lost.arch": "{arch} is not in instances.arch",
    "lost.allow": "not in instances.allow",
    "lost.rule": "not allowed by its rule in placement.rules",
    "lost.min_ghz": "its clock is not known to reach instances.min_ghz",
    "lost.deny": "in instances.deny",
    "lost.weak_gpu": "its GPU is of a weaker class",
    "lost.no_gpu": "has no GPU",
    "lost.small": "{lacks:and}; {why_not_several}",
    "lacks.cores": "too few cores",
    "lacks.memory": "too little memory",
    "lacks.gpus": "too few GPUs",
    "several.one_host": "the job ran on one host",
    "several.too_many": "{count:.0f} instances would outnumber the job's cores",
    "several.no_efa": "no EFA to span several",
    "note.alone": "This prices the run on instances of its own. Its share of a shared one is in job_costs.csv.",
    "note.assumed_gpus": "The log records no GPUs for this run: they come from site.gpus.",
    "note.rule": "It falls under rule {number} of placement.rules.",
    "note.run": "Run {number} of {runs} with this id.",
    "note.tax": "With tax of {share:.1%}, that is {amount:money}{hourly:joined} on demand.",
    "note.os_fee": "With the operating system's fee, that is {amount:money}{hourly:joined} on demand.",
    "note.hourly": " an hour",
    "note.no_limit": "The script sets no time limit, so there is only an hourly rate.",
    "note.array": "This is for one of {tasks:,} array tasks.",
    "note.array_cost": "This is for one of {tasks:,} array tasks: {cost:money} on demand for all of them.",
}
_DECISION = {
    "decide.no_node": "No kind of node that you could own holds {jobs:,} of the jobs. Add one to new_cluster.nodes.",
    "decide.must_stay": "{jobs:,} jobs must stay on your own nodes, by placement.rules.",
    "decide.unpriced": "No allowed instance type holds {jobs:,} jobs, which are over 5% of the work.",
    "decide.too_few": "The counts in new_cluster.nodes are too few to keep up with the work.",
    "decide.long_waits": "With the counts in new_cluster.nodes, owning does not meet placement.max_wait in every year.",
    "decide.withheld": "Withheld, since it would show the site's own costs.",
    "decide.invented": "The costs of owning, and of storage and staff in the cloud, are invented for this demo.",
    "decide.retired": "The own option retires today's nodes at once. That costs less than keeping them for "
    "on_prem.years_left.",
    "decide.no_maintenance": "Today's nodes cost maintenance and the new ones none. Set "
    "new_cluster.maintenance_per_year, to 0 if the warranty covers it.",
    "decide.no_facility": "Floor space for your own nodes is not included, which favours owning.",
    "decide.speeds_unused": "The new nodes' processors count for nothing until site.cpu says what yours is.",
    "input.aws_prices": "AWS's prices, or the dollar",
    "input.instance_hours": "The time that jobs take in the cloud",
    "input.demand": "Demand",
    "input.node_prices": "The price of nodes",
    "input.power_price": "The price of power",
    "input.own_running": "Your own staff, floor space and maintenance",
    "input.cloud_staff": "Cloud staff and migration",
    "input.discount_rate": "The discount rate",
    **{key.replace("line.", "cash."): label for key, label in _MONEY.items() if key.startswith("line.")},
    "cash.hardware": "Nodes: {name}",
    "cash.hardware_left": "Life left in nodes: {name}",
    "cash.installation": "Network, storage and installation",
    "cash.installation_left": "Life left in network and storage",
    "cash.todays_power": "Power and cooling of today's nodes",
    "cash.todays_maintenance": "Maintenance of today's nodes",
    "cash.own_software": "Software on your own nodes",
    "cash.on_demand": "Instances on demand",
    "cash.commitments": "Savings Plans",
    "cash.commitments_left": "Prepaid time left in Savings Plans",
    "cash.other": "{name}",
}
SENTENCES = _DECISION | _CAUTIONS | _OWNING | _ASSUMPTIONS | _MONEY | _WHAT_IFS | _ONE_JOB
_JOINERS = {"": ", ", "and": " and ", "joined": ""}
_AMOUNTS: dict[str, Callable[[float], str]] = {
    "about": about,
    "money": money,
    "rate": rate,
    "exact": partial(money, decimals=4),
}


class _Wording(string.Formatter):
    def format_field(self, value: object, spec: str) -> str:
        if isinstance(value, list | tuple):
            return _JOINERS[spec].join(self.format_field(item, "") for item in value)
        if isinstance(value, Finding):
            return say(value).lower() if spec == "lower" else say(value)
        return (
            _AMOUNTS[spec](value)
            if spec in _AMOUNTS and isinstance(value, int | float)
            else format(value, spec)
        )


def say(finding: Finding) -> str:
    return _Wording().format(SENTENCES[finding.code], **finding.values)


def cash_label(row: CashRow) -> str:
    return say(found(f"cash.{row.key}", name=row.name))


def wording(config: Config) -> Say:
    """`say` in the config's currency, for analyses, which call it from any thread."""
    return partial(_say_for, config)


@in_its_currency
def _say_for(config: Config, finding: Finding) -> str:
    return say(finding)
