"""The files of a report, a plan and a comparison, staged so that they appear together."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import yaml

from pipeline.costing.result import Comparison, Plan, Report
from pipeline.errors import HpccostError
from pipeline.outputs import Outputs
from pipeline.render.page import comparison_page, plan_page, report_page
from pipeline.render.parallelcluster import scheduling_yaml
from pipeline.render.privacy import anonymized, comparison_without_paths, without_paths
from pipeline.render.summary import comparison_json, summary_json
from pipeline.render.text import SYNTHETIC, count
from pipeline.render.workbook import write_workbook
from pipeline.settings import to_dict
from pipeline.settings.template import config_yaml
from pipeline.sheets import write_csv

SHAREABLE_FILES = ("summary.json", "hourly.csv", "report.html", "report.xlsx")
PLAN_FILES = ("plan.yaml", "parallelcluster.yaml")

log = logging.getLogger("hpccost")


def _shown(report: Report, anonymize: bool) -> Report:
    if not anonymize:
        return without_paths(report)
    config = report.config
    own = {
        "on_prem": config.on_prem,
        "prices.discount": config.prices.discount,
        "prices.catalog": config.prices.catalog,
    }
    if kept := [key for key, value in own.items() if value]:
        log.warning("The folder hides names and dates, but shows the figures from %s.", " and ".join(kept))
    return anonymized(report)


def write_report(report: Report, folder: Path, outputs: Outputs, *, anonymize: bool = False) -> None:
    if anonymize:
        refuse_other_files(folder, SHAREABLE_FILES)
    plan = folder / "plan.yaml"
    if plan.is_file() and not any(map(plan.samefile, report.config.files)):
        log.warning("%s is left from an earlier run of optimize, and is not for this report.", plan)
    shown = _shown(report, anonymize)
    _write_figures(shown, None, folder, outputs, job_level=not anonymize)


def write_plan(plan: Plan, folder: Path, outputs: Outputs, *, anonymize: bool = False) -> None:
    if anonymize:
        refuse_other_files(folder, SHAREABLE_FILES + PLAN_FILES)
    report = _shown(plan.report, anonymize)
    shown = replace(plan, report=report, config=report.config)
    if anonymize:
        settings = "# Anonymised: put the hidden names and the dates back before you use it.\n"
        settings += yaml.safe_dump(to_dict(shown.config), sort_keys=False)
    else:
        settings = "# hpccost report TABLE -c plan.yaml gives this plan's report again.\n" + config_yaml(
            plan.config
        )
    _write_text(outputs.stage(folder / "plan.yaml"), f"# {SYNTHETIC}\n" * report.synthetic + settings)
    _write_text(outputs.stage(folder / "parallelcluster.yaml"), scheduling_yaml(shown))
    _write_figures(report, shown, folder, outputs, job_level=not anonymize)


def write_comparison(comparison: Comparison, folder: Path, outputs: Outputs) -> None:
    shown = comparison_without_paths(comparison)
    _write_text(outputs.stage(folder / "compare.html"), comparison_page(shown))
    _write_text(outputs.stage(folder / "compare.json"), comparison_json(shown))
    _write_frame(outputs.stage(folder / "compare.csv"), shown.scenarios, shown.synthetic)


def refuse_other_files(folder: Path, replaced: tuple[str, ...]) -> None:
    """An anonymised folder is sent whole, so it may hold nothing that this run does not replace."""
    others = sorted(path.name for path in folder.glob("*") if path.name not in replaced)
    if others:
        more = f" and {count(len(others) - 3)} more" if len(others) > 3 else ""
        raise HpccostError(
            f"{folder} holds other files, which are not anonymous: {', '.join(others[:3])}{more}. "
            "Give --anonymize a new folder with -o."
        )


def _write_figures(
    report: Report, plan: Plan | None, folder: Path, outputs: Outputs, *, job_level: bool
) -> None:
    page, summary, hourly, workbook = (
        outputs.stage(folder / name) for name in ("report.html", "summary.json", "hourly.csv", "report.xlsx")
    )

    def write_summaries() -> None:
        _write_text(page, plan_page(plan) if plan else report_page(report))
        _write_text(summary, summary_json(report, plan))
        _write_frame(hourly, report.hourly, report.synthetic)
        write_workbook(workbook, report, plan)

    # The job rows spend their time in Arrow, which leaves the interpreter to the rest.
    with ThreadPoolExecutor(1) as pool:
        summaries, costs = pool.submit(write_summaries), report.job_cost_batches
        if job_level:
            _write_rows(
                outputs.stage(folder / "job_costs.csv"), costs.batches(), costs.schema, report.synthetic
            )
        summaries.result()


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", newline="\n")


def _write_frame(path: Path, frame: pd.DataFrame, synthetic: bool) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    _write_rows(path, [table], table.schema, synthetic)


def _write_rows(path: Path, batches: Iterable[pa.Table], schema: pa.Schema, synthetic: bool) -> None:
    if synthetic:
        schema = schema.append(pa.field("synthetic", pa.bool_()))
        batches = (batch.append_column("synthetic", pa.repeat(True, len(batch))) for batch in batches)
    write_csv(path, batches, schema)
