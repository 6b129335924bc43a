"""Own, rent or both, as a library call."""

from dataclasses import replace
from pathlib import Path

from pipeline.analyses.owning.cost_centers import read_cost_centers
from pipeline.analyses.owning.decide import decide as decide_scenario
from pipeline.analyses.owning.results import Decision
from pipeline.analyses.results import Report
from pipeline.api.loading import Table, load_scenario, outputs_from
from pipeline.api.parsing import config_files
from pipeline.api.publishing import Audience, Folder
from pipeline.costing.finance.cash import new_cluster_costs
from pipeline.costing.findings import Finding, found
from pipeline.costing.scenario import Scenario
from pipeline.render.content.sentences import wording
from pipeline.render.files import DECISION_FILES, write_decision
from pipeline.settings import Config, load_config
from pipeline.support.outputs import Outputs
from pipeline.support.parallel import dask_cluster
from pipeline.support.progress import Progress, silent
from pipeline.synthetic.costs import invented_costs


def decide(
    table: Table,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    dask: str | None = None,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Decision:
    """Compare owning, renting and a mix over `finance.years`."""
    config, audience = config or load_config(), Audience(anonymize, show_costs)
    new_cluster_costs(config)  # a missing key or a bad file fails before the long work
    read_cost_centers(config)
    with dask_cluster(dask), outputs_from(table, [config], "decision", force) as outputs:
        folder = audience.claim(output_dir, DECISION_FILES, "decision", outputs)
        return _publish(load_scenario(table, config, progress), (), folder, audience, outputs, progress)


def demo_decision(
    report: Report,
    output_dir: Folder,
    *,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Decision:
    """For the jobs of the demo's report, with invented costs unless its config has a `new_cluster`."""
    given, audience = report.config, Audience(anonymize, show_costs)
    config, notes = (given, ()) if given.new_cluster else (invented_costs(given), (found("decide.invented"),))
    with Outputs(config_files(config), "decision", force=force) as outputs:
        folder = audience.claim(output_dir, DECISION_FILES, "decision", outputs)
        return _publish(report.scenario.vary(config), notes, folder, audience, outputs, progress)


def _publish(
    given: Scenario,
    notes: tuple[Finding, ...],
    folder: Path | None,
    audience: Audience,
    outputs: Outputs,
    progress: Progress,
) -> Decision:
    def price(config: Config) -> Decision:
        say = wording(config)
        made = decide_scenario(given.vary(config), say, progress, cloud_only=config.new_cluster is None)
        return replace(made, findings=notes + made.findings, warnings=(*map(say, notes), *made.warnings))

    decision = price(given.config)
    if folder:
        write_decision(
            audience.priced(decision, given.config, price), folder, outputs, anonymize=audience.anonymize
        )
    return decision
