"""One self-contained HTML page: a brief, then sections by reader."""

import functools
from collections.abc import Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import jinja2

from pipeline import __version__
from pipeline.analyses.owning.results import Decision
from pipeline.analyses.results import Comparison, Plan, Report
from pipeline.render.content.blocks import CAUTIONS_TITLE, RISKS_TITLE, Brief, Reader, Section
from pipeline.render.content.comparison import comparison_brief, comparison_sections
from pipeline.render.content.currency import in_its_currency
from pipeline.render.content.report.brief import report_brief
from pipeline.render.content.report.outline import report_sections
from pipeline.render.content.text import SYNTHETIC, printable
from pipeline.render.decision.brief import decision_brief
from pipeline.render.decision.sections import decision_sections

TEMPLATES = files("pipeline.render.html") / "templates"


@in_its_currency
def report_page(report: Report, plan: Plan | None = None) -> str:
    return _page(report_brief(report, planned=plan is not None), report_sections(report, plan))


@in_its_currency
def comparison_page(comparison: Comparison) -> str:
    return _page(comparison_brief(comparison), comparison_sections(comparison))


@in_its_currency
def decision_page(decision: Decision) -> str:
    return _page(decision_brief(decision), decision_sections(decision))


def _plotly_script() -> str:
    spec = find_spec("plotly")  # only its script is needed, and importing it is slow
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


@functools.cache
def _template() -> jinja2.Template:
    style, script, template = (
        (TEMPLATES / f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    return environment.from_string(template, {"style": style, "script": script, "plotly": _plotly_script()})


def _page(brief: Brief, sections: Sequence[Section | None]) -> str:
    by_reader = {reader: [each for each in sections if each and each.reader is reader] for reader in Reader}
    parts = {reader: shown for reader, shown in by_reader.items() if shown}
    words = {"synthetic": SYNTHETIC, "risks_title": RISKS_TITLE, "cautions_title": CAUTIONS_TITLE}
    return _template().render(brief=brief, parts=parts, version=__version__, **words)
