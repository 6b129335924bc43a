"""For the cluster manager: what to set up, and what kind of work costs most."""

from dataclasses import replace

from pipeline.analyses.results import Plan, Report
from pipeline.aws.quotas import HEADROOM
from pipeline.render.content import charts, cluster, tables
from pipeline.render.content.answer import committed, main_sum, terms
from pipeline.render.content.blocks import Section
from pipeline.render.content.plan import pools_table
from pipeline.render.content.report.breakdowns import TOP, breakdown, informative, rightsizing_tables
from pipeline.render.content.text import counted, share


def shopping_list(report: Report, plan: Plan | None = None) -> Section | None:
    pools = plan.pools if plan else cluster.rented_pools(report)
    raised = int((report.quotas["request_vcpus"] > 0).sum())
    tasks = {
        f"set up {counted(len(pools), 'instance pool')}": len(pools),
        "buy the Savings Plans": committed(report),
        f"ask AWS to raise {counted(raised, 'quota')}": raised,
    }
    if not (needed := [task for task, due in tasks.items() if due]):
        return None
    paragraphs = [cluster.placement_sentence(report)]
    if committed(report):
        paragraphs.append(
            f"The commitments are {terms(report)}, in {report.prices.region}. AWS sells them by the hour."
        )
    if raised:
        paragraphs.append(
            "A quota limits the virtual processors (vCPUs) that an account may run at once. Raising one is free, "
            f"and reserves no capacity. Each request is {share(HEADROOM)} above the peak."
        )
    limit = cluster.MAX_POOLS_LISTED
    listed = pools_table(plan, limit) if plan else cluster.pools_table(report, pools, limit)
    shown = [listed, tables.commitments_table(report), tables.quotas_table(report)]
    return Section("Shopping list", f"To move: {', '.join(needed)}", paragraphs, tables=shown)


def hardware(report: Report) -> Section | None:
    if not report.headline.cost or report.breakdowns["family"].empty:
        return None
    first, kinds = report.breakdowns["family"].iloc[0], report.breakdowns["hardware"].set_index("name")
    finding = f"The {first['name']} family takes {share(first['cost_share'])} of the instance bill"
    if gpu_share := kinds["cost_share"].get("GPU instances"):
        finding = f"GPUs take {share(gpu_share)} of the instance bill"
    explained = (
        "AWS sells instances in families, each in several sizes. Those that start with c are for computing, "
        "m are general, r and x have more memory, g and p have GPUs, and hpc are for large parallel jobs."
    )
    shown = [breakdown(report, kind) for kind in (*informative(report, "hardware"), "family")]
    return Section("CPU and GPU", finding, [explained], tables=shown)


def job_sizes(report: Report) -> Section | None:
    cells = report.memory_by_runtime
    if (cells["jobs"] > 0).sum() < 2 or not report.headline.cost:
        return None
    dearest = cells.loc[cells["cost"].idxmax()]
    finding = f"One kind of job makes up {share(dearest['cost_share'])} of the instance bill"
    explained = (
        f"It is the {counted(dearest['jobs'], 'job')} with memory of {dearest['memory']} and a run time of "
        f"{dearest['runtime']}. A cell shows its share of the bill, if that is 1% or more."
    )
    shown = [breakdown(report, kind) for kind in informative(report, "hosts")]
    chart = replace(charts.heat_map(cells), table=breakdown(report, "memory"))
    return Section("Job sizes", finding, [explained], chart, shown)


def rightsizing(report: Report) -> Section | None:
    sizing = report.rightsizing
    if sizing is None or not sizing.jobs:
        return None
    explained = (
        f"{counted(sizing.jobs, 'job')} asked for more memory than the measured peak plus "
        f"{share(sizing.headroom)}. The logs give a peak for {share(sizing.measured_share)} of the core-hours."
    )
    if sizing.saving <= 0:
        return Section("Right-sizing", "Asking for less memory would save nothing", [explained])
    saving = main_sum(report, sizing.saving, sizing.saving_yearly)
    shown = rightsizing_tables(report, TOP // 2)
    shifted = any(row["saving"] < 0 for table in shown for row in table.rows)
    why = "A saving below zero is work that then bears a larger part of the costs that jobs share."
    return Section(
        "Right-sizing",
        f"Asking only for the memory that jobs use would save {saving}",
        [f"That is {share(sizing.saving_share)} of the instance bill. {explained}"],
        tables=shown,
        notes=[why] if shifted else [],
    )
