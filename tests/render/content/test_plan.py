"""What a plan tells a site to set up."""

import pipeline
from pipeline.render import terminal
from tests.costing.support import configure, steady, table
from tests.render.support import printed


def test_a_plan_whose_work_all_fits_the_owned_nodes_has_no_pools(tmp_path):
    owned = {"placement.mode": "shared", "placement.owned": {"nodes": 4, "cores": 8, "memory_gib": 32}}
    plan = pipeline.optimize(table(*steady(8)), tmp_path, configure(tmp_path, owned))
    assert plan.pools.empty
    assert "starts no instance" in (tmp_path / "parallelcluster.yaml").read_text()
    assert "would cost about $0" in printed(terminal.plan_summary(plan), 200)
