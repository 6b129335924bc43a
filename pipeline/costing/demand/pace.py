"""How fast the site's processors are, so that a logged run can be turned into work."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from instance_types.processors import Processor, UnknownProcessorError, identify
from pipeline.costing.demand.jobs import Jobs
from pipeline.jobs.site_facts import named
from pipeline.support.errors import HpccostError


def processor_score(key: str, text: str) -> float:
    return site_processor(key, text).score


def site_processor(key: str, text: str) -> Processor:
    try:
        return identify(text)
    except UnknownProcessorError as error:
        raise HpccostError(f"{key}: {error}") from error


def with_pace(jobs: Jobs, cpu: str | Mapping[str, str] | None) -> Jobs:
    """Record the score that speeds are measured against.

    A mixed site gets its mean score, weighted by work, and each job a pace against that.
    """
    if not isinstance(cpu, Mapping) or not cpu:
        return replace(jobs, site_score=processor_score("site.cpu", cpu)) if isinstance(cpu, str) else jobs
    score, texts = np.zeros(len(jobs.kinds)), np.full(len(jobs.kinds), "", object)
    for pattern, text in reversed(list(cpu.items())):  # the first that matches wins
        matches = [named(jobs.kinds[column], pattern) for column in ("queue", "partition", "features")]
        kinds = np.logical_or.reduce(matches) | (pattern == "*")
        score[kinds], texts[kinds] = processor_score(f"site.cpu.{pattern}", text), text
    if not score.all():
        codes, queues = jobs.labels("queue")
        missed = ", ".join(repr(queues[code]) for code in np.unique(codes[score == 0])[:10])
        raise HpccostError(
            f"site.cpu names no processor for some jobs in {missed}. Add them, or '*' for all others."
        )
    work = np.bincount(jobs.kind, jobs.run_seconds, len(score)) * jobs.count("num_cores") + 1e-9
    mean = float(np.average(score, weights=work))
    pace = np.where(jobs.count("num_gpus") > 0, 1, score / mean)  # a GPU job takes as long on any processor
    return replace(
        jobs, site_score=mean, kinds=jobs.kinds.append_column("pace", [pace]).append_column("cpu", [texts])
    )
