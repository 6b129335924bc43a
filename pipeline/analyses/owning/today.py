"""Today's cluster against the cloud, for a report: part of it kept, and how busy it must be to pay."""

import numpy as np
import pandas as pd

from pipeline.analyses.design import is_large, recommend
from pipeline.analyses.owning.mixes import Mixes, cheapest_count, resized, todays_nodes
from pipeline.analyses.results import Hybrid
from pipeline.costing.finance.lines import yearly_total
from pipeline.costing.placement.shared_fleet import OverloadError
from pipeline.costing.scenario import Scenario
from pipeline.settings.model import OnPrem


def hybrid_curve(cloud: Scenario, own: OnPrem, annual_cost: float, *, holds_the_log: bool) -> Hybrid:
    """The yearly cost from owning nothing to owning today's cluster.

    If that cluster `holds_the_log`, the last point rents nothing.
    """
    mixes, groups = Mixes(cloud), todays_nodes(cloud, own)
    counts = np.array([group.nodes for group in groups])
    # Commitments that the config fixes are sized again at every point alike.
    rented = cloud if isinstance(cloud.config.savings_plans.commitments, str) else mixes.uncapped
    points = {0: (0, 1.0, 0.0, rented.yearly or 0.0)}  # by nodes: cores, burst share, owned and cloud cost
    if holds_the_log:
        points[counts.max()] = own.cores, 0.0, annual_cost, 0.0

    def total(nodes: int) -> float:
        if nodes not in points:
            mix = mixes.bursting(resized(groups, counts * nodes / counts.max()))
            try:
                owned = yearly_total(line for line in mix.lines if line.owner == "owned")
            except OverloadError:  # too few for the jobs that must stay
                return np.inf
            points[nodes] = (
                mix.placement.owned_cores,
                mix.rented_share,
                owned,
                yearly_total(mix.lines) - owned,
            )
        return sum(points[nodes][2:])

    cheapest_count(total, int(counts.max()), 2 if is_large(cloud) else 4)
    curve = pd.DataFrame(
        sorted(points.values()), columns=["owned_cores", "burst_share", "owned_yearly", "cloud_yearly"]
    )
    curve["total_yearly"] = curve["owned_yearly"] + curve["cloud_yearly"]
    best = curve.loc[curve["total_yearly"].idxmin()]
    return Hybrid(curve, int(best["owned_cores"]), float(best["total_yearly"]), float(best["burst_share"]))


def break_even_share(cloud: Scenario, annual_cost: float) -> float:
    """The share of this work at which the cloud costs what owning does, found by pricing a thinned log."""
    held, whole = cloud.config.savings_plans.commitments, yearly_total(cloud.lines)
    sized = cloud.vary({"savings_plans.commitments": held if isinstance(held, str) else "optimal"})
    fixed = yearly_total(sized.vary(usage=0).lines)
    if annual_cost <= fixed or whole <= fixed:
        return 0 if annual_cost <= fixed else np.inf
    share = (annual_cost - fixed) / (whole - fixed)
    if share >= 1 or not cloud.period.representative:  # extra work is taken to cost pro rata
        return share
    # Less work packs worse and is burstier, so it costs more than its share.
    jobs = cloud.jobs
    work = jobs.run_seconds * jobs.count("num_cores")[jobs.kind].astype(float)
    estimates = []
    for seed in range(2 if is_large(cloud) else 4):
        if not work[kept := np.random.default_rng(seed).random(len(jobs)) < share].any():
            break
        thinned = sized.vary(jobs=jobs.where(kept), billed_period=cloud.period)
        by_use = yearly_total((thinned if is_large(cloud) else recommend(thinned)).lines) - fixed
        estimates.append(min(work[kept].sum() / work.sum() * (annual_cost - fixed) / max(by_use, 1e-9), 1))
        share = float(
            np.mean(estimates[2:] or estimates[-1:])
        )  # the first two estimates are too rough to average in
    return share
