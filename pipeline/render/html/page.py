"""One self-contained HTML page: a brief, then sections by reader."""

from collections.abc import Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import jinja2

from pipeline import __version__
from pipeline.analyses.owning.results import Decision
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.render.content import cluster
from pipeline.render.content import cost_sections as cost
from pipeline.render.content import work_sections as work
from pipeline.render.content.answer import report_answer
from pipeline.render.content.blocks import RISKS_TITLE, Brief, Reader, Section
from pipeline.render.content.comparison import comparison_brief, comparison_sections
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.plan import curve_section, plan_answer, shopping_section, steps_section
from pipeline.render.content.text import SYNTHETIC, printable
from pipeline.render.decision.brief import decision_brief
from pipeline.render.decision.sections import decision_sections

TEMPLATES = files("pipeline.render.html") / "templates"
# In reading order. Each gives None when it has nothing to say.
SECTIONS = (
    cluster.cluster_section,
    cluster.waits_section,
    cost.ways_of_buying,
    cost.hourly_usage,
    cost.commitment_size,
    cost.whole_bill,
    cost.own_cluster,
    cost.hybrid,
    cost.shared_instances,
    work.families,
    work.who_spends,
    work.job_sizes,
    work.rightsizing,
    cost.how_sure,
    work.quotas,
    work.assumptions,
    work.ledger,
    work.unpriced,
)
ON_SHOPPING_LIST = (cluster.cluster_section, work.quotas)
WITHOUT_COSTS = (work.unpriced, work.assumptions, work.ledger)


@in_its_currency
def report_page(report: Report, plan: Plan | None = None) -> str:
    if not report.jobs.priced:
        return _page(report_answer(report), [build(report) for build in WITHOUT_COSTS])
    if plan is None:
        return _page(report_answer(report), [build(report) for build in SECTIONS])
    first = [steps_section(plan), shopping_section(plan, cluster.MAX_POOLS_LISTED), curve_section(plan)]
    rest = [build(report) for build in SECTIONS if build not in ON_SHOPPING_LIST]
    return _page(plan_answer(plan), first + rest)


@in_its_currency
def comparison_page(comparison: Comparison) -> str:
    return _page(comparison_brief(comparison), comparison_sections(comparison))


@in_its_currency
def decision_page(decision: Decision) -> str:
    return _page(decision_brief(decision), decision_sections(decision))


def _plotly_script() -> str:
    spec = find_spec("plotly")  # found, not imported
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def _page(brief: Brief, sections: Sequence[Section | None]) -> str:
    style, script, template = (
        (TEMPLATES / f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    page = environment.from_string(template, {"style": style, "script": script, "plotly": _plotly_script()})
    by_reader = {reader: [each for each in sections if each and each.reader is reader] for reader in Reader}
    parts = {reader: shown for reader, shown in by_reader.items() if shown}
    words = {"synthetic": SYNTHETIC, "risks_title": RISKS_TITLE, "version": __version__}
    return page.render(brief=brief, parts=parts, **words)
