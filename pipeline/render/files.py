"""The files of a report, a plan, a comparison and a decision, staged so that they appear together."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import yaml

from pipeline.analyses.owning.results import Decision
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.render.content.text import SYNTHETIC
from pipeline.render.decision.workbook import write_decision_workbook
from pipeline.render.excel.workbook import write_workbook
from pipeline.render.html.page import comparison_page, decision_page, report_page
from pipeline.render.parallelcluster import job_submit_lua, scheduling_yaml
from pipeline.render.privacy import (
    anonymized,
    anonymized_comparison,
    anonymized_decision,
    anonymized_deployment,
    comparison_without_paths,
    without_paths,
)
from pipeline.render.resource_connector import lsf_settings, templates_json
from pipeline.render.summary import comparison_json, decision_json, declared_columns, summary_json
from pipeline.settings import to_dict
from pipeline.settings.template import config_yaml
from pipeline.support.outputs import Outputs
from pipeline.support.parallel import threads
from pipeline.tables import write_csv

REPORT_FILES = ("report.html", "summary.json", "hourly.csv", "report.xlsx")
SLURM_FILES = ("parallelcluster.yaml", "job_submit.lua")
LSF_FILES = ("awsprov_templates.json", "lsf_settings.txt")
PLAN_FILES = ("plan.yaml", *SLURM_FILES, *LSF_FILES)
COMPARISON_FILES = ("compare.html", "compare.json", "compare.csv")
DECISION_FILES = ("decision.html", "decision.json", "decision.xlsx")
JOB_COSTS = "job_costs.csv"


def write_report(report: Report, folder: Path, outputs: Outputs, *, anonymize: bool = False) -> None:
    if not outputs.is_input(folder / "plan.yaml"):
        for name in PLAN_FILES:
            outputs.remove(folder / name, "report")
    shown = anonymized(report) if anonymize else without_paths(report)
    _write_figures(shown, None, folder, outputs, job_level=not anonymize)


def write_plan(plan: Plan, folder: Path, outputs: Outputs, *, anonymize: bool = False) -> None:
    report = anonymized(plan.report) if anonymize else without_paths(plan.report)
    deployment = anonymized_deployment(plan.deployment) if anonymize else plan.deployment
    shown = replace(plan, report=report, config=report.config, deployment=deployment)
    if anonymize:
        settings = "# Anonymised: put back the hidden names, dates and costs before you use it.\n"
        settings += yaml.safe_dump(to_dict(shown.config), sort_keys=False)
    else:
        settings = "# hpccost report TABLE -c plan.yaml gives this plan's report again.\n"
        settings += config_yaml(plan.config)
    wanted, stale = (LSF_FILES, SLURM_FILES) if plan.is_for_lsf else (SLURM_FILES, LSF_FILES)
    for name in stale:
        outputs.remove(folder / name, "report")
    config, pools, scheduler = _stage_summaries(("plan.yaml", *wanted), folder, outputs)
    _write_text(config, f"# {SYNTHETIC}\n{settings}" if report.synthetic else settings)
    if plan.is_for_lsf:
        _write_text(pools, templates_json(shown))
        _write_text(scheduler, lsf_settings(shown, anonymous=anonymize))
    else:
        _write_text(pools, scheduling_yaml(deployment, shown.config, synthetic=report.synthetic))
        _write_text(scheduler, job_submit_lua(deployment, synthetic=report.synthetic, anonymous=anonymize))
    _write_figures(report, shown, folder, outputs, job_level=not anonymize)


def write_comparison(
    comparison: Comparison, folder: Path, outputs: Outputs, *, anonymize: bool = False
) -> None:
    shown = anonymized_comparison(comparison) if anonymize else comparison_without_paths(comparison)
    page, summary, scenarios = _stage_summaries(COMPARISON_FILES, folder, outputs)
    _write_text(page, comparison_page(shown))
    _write_text(summary, comparison_json(shown))
    _write_frame(scenarios, shown.scenarios, "scenarios", shown.synthetic)


def write_decision(decision: Decision, folder: Path, outputs: Outputs, *, anonymize: bool = False) -> None:
    shown = anonymized_decision(decision) if anonymize else decision
    page, summary, workbook = _stage_summaries(DECISION_FILES, folder, outputs)
    _write_text(page, decision_page(shown))
    _write_text(summary, decision_json(shown, anonymized=anonymize))
    write_decision_workbook(workbook, shown)


def _stage_summaries(names: tuple[str, ...], folder: Path, outputs: Outputs) -> list[Path]:
    return [outputs.stage(folder / name, job_level=False) for name in names]


def _write_figures(
    report: Report, plan: Plan | None, folder: Path, outputs: Outputs, *, job_level: bool
) -> None:
    page, summary, hourly, workbook = _stage_summaries(REPORT_FILES, folder, outputs)
    # The job rows spend their time in Arrow, which leaves the interpreter to the rest.
    with threads() as pool:
        costs, paths = report.job_cost_batches, [outputs.stage(folder / JOB_COSTS)] if job_level else []
        rows = [
            pool.submit(_write_rows, path, costs.batches(), costs.schema, report.synthetic) for path in paths
        ]
        _write_text(page, report_page(report, plan))
        _write_text(summary, summary_json(report, plan))
        _write_frame(hourly, report.hourly, "hourly", report.synthetic)
        write_workbook(workbook, report, plan)
        for written in rows:
            written.result()


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", newline="\n")


def _write_frame(path: Path, frame: pd.DataFrame, key: str, synthetic: bool) -> None:
    table = pa.Table.from_pandas(declared_columns(frame, key), preserve_index=False)
    _write_rows(path, [table], table.schema, synthetic)


def _write_rows(path: Path, batches: Iterable[pa.Table], schema: pa.Schema, synthetic: bool) -> None:
    if synthetic:
        schema = schema.append(pa.field("synthetic", pa.bool_()))
        batches = (batch.append_column("synthetic", pa.repeat(True, len(batch))) for batch in batches)
    write_csv(path, batches, schema)
