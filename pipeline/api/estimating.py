"""Both stages in one library call."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from pipeline.analyses.design import recommend
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.results import Report
from pipeline.api.parsing import Logs, claim_table, config_files, log_paths, stage_table
from pipeline.api.publishing import Audience, Folder
from pipeline.costing.demand.jobs import load_jobs
from pipeline.costing.scenario import Scenario
from pipeline.jobs.ledger import read_ledger
from pipeline.logs import read_logs
from pipeline.prices import load_prices
from pipeline.render.content.sentences import wording
from pipeline.render.files import JOB_COSTS, PLAN_FILES, REPORT_FILES, write_report
from pipeline.schedulers import FORMATS
from pipeline.settings import Config, load_config, override
from pipeline.support.errors import HpccostError
from pipeline.support.memory import release_freed_memory
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress, silent
from pipeline.synthetic import generate, write_sacct_log

DEMO_JOBS = 40_000
DEMO_DAYS = 120


def estimate(
    logs: Logs,
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    format: str | None = None,
    dask: str | None = None,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    synthetic: bool = False,
    progress: Progress = silent,
) -> Report:
    """Both stages. The folder also gets `jobs.csv` with its ledger, unless it is anonymised."""
    config, paths = config or load_config(), log_paths(logs)
    catalog = load_prices(config)  # a misspelt region fails before the long work
    audience = Audience(anonymize, show_costs)
    with Outputs([*paths, *config_files(config)], "job table", force=force) as outputs:
        folder = audience.claim(output_dir, audience.report_files, "report", outputs)
        table = folder / "jobs.csv" if folder and not anonymize else None
        if table and synthetic and _holds_real_table(table):
            table = None
        if table:
            claim_table(table, outputs)
        names = (*REPORT_FILES, *PLAN_FILES, JOB_COSTS, "jobs.csv", "jobs.csv.ledger.json")
        ours = [folder / name for name in names] if folder else []
        with read_logs(
            paths, config, FORMATS, format=format, dask=dask, ignore=ours, progress=progress
        ) as parsed:
            outputs.protect(parsed.files)
            ledger = parsed.ledger
            if synthetic:
                files = tuple(replace(file, path=Path(file.path).name) for file in ledger.files)
                ledger = replace(ledger, files=files, synthetic=True)
            if not ledger.jobs:
                counts = {"invalid": ledger.invalid, **ledger.skipped}
                raise HpccostError(
                    f"There are no jobs to price among {ledger.records:,} records ("
                    + ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
                    + "). `hpccost parse` writes the ledger and the invalid records."
                )
            if table:
                stage_table(parsed, ledger, table, outputs)
            jobs = load_jobs(parsed.batches())
        del parsed  # it holds an index of every job
        release_freed_memory()
        given = Scenario(jobs, ledger, config, load_prices).with_catalog(catalog)
        result = build_report(recommend(given, progress), wording(config), progress)
        if folder:
            shown = audience.report(result, progress)
            progress("Writing the report", 0, None)
            write_report(shown, folder, outputs, anonymize=anonymize)
    return result


def _holds_real_table(table: Path) -> bool:
    """The logs behind it may be gone, so a demo leaves it alone."""
    if not table.exists() or ((ledger := read_ledger(table)) and ledger.synthetic):
        return False
    logging.getLogger("hpccost").warning(
        "%s holds your own jobs, so the demo's job table was not written.", table
    )
    return True


def demo(
    output_dir: Folder = None,
    config: Config | None = None,
    *,
    anonymize: bool = False,
    show_costs: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Report:
    """`estimate` on a synthetic Slurm log."""
    # The log's times are UTC, whatever zone the config gives for the user's own logs.
    config = override(config or load_config(), {"site.timezone": "UTC"})
    with tempfile.TemporaryDirectory(prefix="hpccost-") as scratch:
        log = Path(scratch) / "synthetic-sacct.txt"
        write_sacct_log(log, generate(DEMO_JOBS, days=DEMO_DAYS))
        return estimate(
            log,
            output_dir,
            config,
            anonymize=anonymize,
            show_costs=show_costs,
            force=force,
            synthetic=True,
            progress=progress,
        )
