"""What `optimize` adds to a report: the steps to the plan, its lower bound, and other caps."""

from pipeline.analyses.results import Plan
from pipeline.render.content import answer, charts, cluster, tables
from pipeline.render.content.answer import basis, main_figure
from pipeline.render.content.blocks import Column, Section, Table
from pipeline.render.content.columns import columns
from pipeline.render.content.text import counted, share


def steps_table(plan: Plan) -> Table:
    saving = "saving_yearly" if plan.report.period.representative else "saving"
    saves = Column(saving, f"Saves {basis(plan.report)}", "money")
    shown = [Column("step", "Step"), *tables.money_columns(plan.report), saves]
    rows = tables.without_zeros(tables.records(plan.steps), saving)
    return Table("The instance bill, step by step", shown, rows, total=True)


def pools_table(plan: Plan, limit: int) -> Table:
    pools = cluster.rented_pools(plan.report) if cluster.recommended(plan.report) else plan.pools
    return cluster.pools_table(plan.report, pools, limit)


def curve_table(plan: Plan) -> Table:
    rows = [
        {**row, "note": "this plan" if row["chosen"] else "" if row["meets_max_wait"] else "long waits"}
        for row in ([] if plan.curve is None else tables.records(plan.curve))
    ]
    caps = Column("max_instances", "Caps, added up", "count", missing="no cap")
    shown = [caps, *tables.money_columns(plan.report), *columns("mean_wait_hours p95_wait_hours note")]
    return Table("The whole bill under other caps", shown, rows)


def bound_sentence(plan: Plan) -> str:
    tried = f"The search tried {counted(plan.plans_tried, 'plan')}."
    if plan.lower_bound is None or plan.gap_share is None:
        return f"{tried} There is no lower bound for this set-up."
    bound = answer.main_sum(plan.report, plan.lower_bound, plan.lower_bound_yearly)
    return (
        f"{tried} No plan among those allowed can have an instance bill under {bound}; "
        f"this one is {share(plan.gap_share)} above that bound."
    )


def steps_section(plan: Plan) -> Section:
    report, costs = plan.report, tables.main_costs(plan.steps)
    names, colours = list(plan.steps["step"]), [charts.SKY] * (len(costs) - 1) + [charts.BLUE]
    saving = 1 - costs[-1] / costs[0] if costs[0] else 0
    if plan.lower_bound is not None:
        names, colours = [*names, "Lower bound"], [*colours, charts.GREY]
        costs = [*costs, main_figure(plan.lower_bound, plan.lower_bound_yearly)]
    direction = "less" if saving >= 0 else "more"
    finding = f"The plan's instances cost {share(abs(saving))} {direction} than plain on-demand"
    explained = f"Each step keeps the ones above it. {bound_sentence(plan)}"
    chart = charts.bars("The instance bill after each step", names, costs, colours, basis(report))
    return Section("The plan", finding, [explained], chart, [steps_table(plan)])


def curve_section(plan: Plan) -> Section | None:
    if plan.curve is None:
        return None
    explained = (
        "A lower cap keeps instances busier and makes jobs wait longer. The dotted lines mark the waits in the "
        "log. Each other point is another plan, which the range does not cover."
    )
    chart, shown = charts.waiting_curve(plan.report, plan.curve), [curve_table(plan)]
    return Section("Cost and waiting", "Other caps trade money against waiting", [explained], chart, shown)


def files_section(plan: Plan) -> Section:
    files = "parallelcluster.yaml and job_submit.lua set up AWS ParallelCluster to match."
    if plan.is_for_lsf:
        files = (
            "awsprov_templates.json and lsf_settings.txt set up LSF's resource connector. "
            "The second lists what LSF cannot be told, for which the bill will differ."
        )
    explained = f"{files} Set placement.max_wait to trade cost against waiting."
    return Section("Files", "plan.yaml holds this plan's settings", [explained])
