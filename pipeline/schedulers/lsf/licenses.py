"""The licence tokens in a resource requirement. LSF does not mark them, so they are what is not hardware."""

import functools
import re
from fnmatch import fnmatchcase

from pipeline.schedulers.licenses import license_text
from pipeline.settings.model import Site

RUSAGE = re.compile(r"rusage ?\[([^\[\]]*)", re.IGNORECASE)
TERM = re.compile(r"(?<!\d)(\d{1,9}) ?\* ?\{([^{}]*)\}")
# A count has no unit. Of phases, as in `(4 1)`, the first is the peak.
_COUNT = re.compile(r" *([A-Za-z][\w.@-]*) ?= ?\(? ?(\d*\.?\d+)(?:\)| [ \d.]*\))?(?:/(host|task|job))? *")
_NOT_LICENSE = re.compile(
    r"r15s|r1m|r15m|ut|pg|io|ls|it|duration|decay|threshold|mig|(n|num_?)?(cpu|core|proc|mic|slot|thread)s?"
    r"|(n|num_?)?gpu.*|(.*_|max|local)?(v?mem(ory)?|ram|swa?p|te?mp|scratch|disk|ssd|nvme|bandwidth|iops)"
    r"(_?(space|free|size|req|[kmgt]b|\d+))?",
    re.IGNORECASE,
)


def default_scope(site: Site) -> str:
    if site.lsf.license_scope == "auto":
        return "task" if site.lsf.memory_scope == "task" else "job"
    return site.lsf.license_scope


def _is_license(name: str, site: Site) -> bool:
    excluded = _NOT_LICENSE.fullmatch(name) or any(fnmatchcase(name, each) for each in site.lsf.not_licenses)
    return not excluded or name in site.license_resources


def reserved(site: Site, requirement: str, tasks: float, hosts: float) -> str | None:
    """For the whole job. `duration` ends only LSF's reservation: the tool keeps its token while it runs."""
    requirement = re.split(r"(?<=\}) ?\|\|", requirement)[0]  # the first of `{...} || {...}`
    terms = TERM.findall(requirement) if "{" in requirement else []
    tokens: dict[str, float] = {}
    for slots, term in terms or [(tasks, requirement)]:
        for name, (count, scope) in _counts(tuple(RUSAGE.findall(term))).items():
            if _is_license(name, site):
                scope = scope or default_scope(site)
                if scope == "task":
                    tokens[name] = tokens.get(name, 0) + count * float(slots)
                else:
                    tokens.setdefault(name, count * (hosts if scope == "host" else 1))
    return license_text(tokens.items())


@functools.lru_cache(maxsize=2**14)
def _counts(sections: tuple[str, ...]) -> dict[str, tuple[float, str]]:
    """By name, the first count and its scope, in the preferred one of each section's alternatives."""
    items = (item for section in sections for item in re.split("[:,]", section.partition("||")[0]))
    found = filter(None, map(_COUNT.fullmatch, items))
    return {each[1]: (float(each[2]), each[3]) for each in reversed(list(found))}
