"""Own, rent or both, as a library call."""

from pipeline.analyses.owning.decide import decide as decide_scenario
from pipeline.analyses.owning.results import Decision
from pipeline.api.loading import Table, load_scenario
from pipeline.costing.finance.cash import new_cluster_costs
from pipeline.render.content.sentences import wording
from pipeline.settings import Config, load_config
from pipeline.support.progress import Progress, silent


def decide(table: Table, *, config: Config | None = None, progress: Progress = silent) -> Decision:
    """Compare owning, renting and a mix over `finance.years`."""
    config = config or load_config()
    new_cluster_costs(config)  # a missing key fails before the long work
    return decide_scenario(load_scenario(table, config, progress), wording(config), progress)
