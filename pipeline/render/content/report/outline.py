"""Which sections a report's page has, for which reader, and in what order."""

from collections.abc import Callable
from dataclasses import replace

from pipeline.analyses.results import Plan, Report
from pipeline.render.content import cluster
from pipeline.render.content.answer import unpriced_notes
from pipeline.render.content.blocks import Reader, Section
from pipeline.render.content.plan import curve_section, files_section, steps_section
from pipeline.render.content.report import finance, manager, method, owning
from pipeline.render.content.report.brief import has_estimate

# Each gives None when it has nothing to say.
_Outline = dict[Reader, tuple[Callable[[Report], Section | None], ...]]
_APPENDIX = (method.unpriced, method.cautions, method.assumptions, method.ledger)
_REPORT: _Outline = {
    Reader.FINANCE: (
        finance.whole_bill,
        finance.how_sure,
        finance.cash,
        owning.own_cluster,
        owning.hybrid,
        finance.months,
        finance.waste,
        finance.who_spends,
        finance.licenses,
    ),
    Reader.MANAGER: (
        manager.shopping_list,
        cluster.waits_section,
        manager.hardware,
        manager.job_sizes,
        manager.rightsizing,
    ),
    Reader.METHOD: (
        method.ways_of_buying,
        method.hourly_usage,
        method.commitment_size,
        method.shared_instances,
        method.sources,
    ),
    Reader.OPERATOR: _APPENDIX,
}


def report_sections(report: Report, plan: Plan | None) -> list[Section]:
    if not has_estimate(report):
        return _sections(report, {Reader.OPERATOR: _APPENDIX})
    if plan is None:
        return _sections(report, _REPORT)
    outline = _REPORT | {
        Reader.MANAGER: (
            lambda _: manager.shopping_list(report, plan),
            cluster.waits_section,
            lambda _: curve_section(plan),
            *_REPORT[Reader.MANAGER][2:],
        ),
        # The steps replace the ways of buying, whose "on demand" is for other instances and would disagree.
        Reader.METHOD: (lambda _: steps_section(plan), *_REPORT[Reader.METHOD][1:]),
        Reader.OPERATOR: (lambda _: files_section(plan), *_APPENDIX),
    }
    return _sections(report, outline)


def _sections(report: Report, outline: _Outline) -> list[Section]:
    built = ((reader, build(report)) for reader, builders in outline.items() for build in builders)
    return [_placed(report, section, reader) for reader, section in built if section]


def _placed(report: Report, section: Section, reader: Reader) -> Section:
    """Note beside each cloud figure what it leaves out, since it may be read alone."""
    left_out = [] if reader is Reader.OPERATOR or section.topic == owning.TOPIC else unpriced_notes(report)
    return replace(section, reader=reader, notes=[*section.notes, *left_out])
