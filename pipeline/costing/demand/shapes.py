"""What each job needs of an instance. Jobs with the same needs share a *shape*, which is fitted once."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from instance_types.gpus import GPU_CLASSES, gpu_class
from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.selection import kinds_matching
from pipeline.costing.demand.tokens import token_counts
from pipeline.jobs.site_facts import host_counts
from pipeline.settings.model import Site
from pipeline.settings.model.compute import Rule
from pipeline.support.arrays import Array, batches, distinct_rows
from pipeline.support.errors import HpccostError

MIB_PER_GIB = 1024
PEAK_FILL = 0.95  # a measured peak must leave the system this much room
_FLOAT32_SLACK = 1 - 2e-7  # so that 7.6 / 0.95 is 8 GiB, not a hair more


@dataclass(frozen=True)
class Shapes:
    cores: Array
    mem_mib: Array
    gpus: Array
    gpu_class: Array
    names_gpu: Array  # false where the class is the config's default
    several_hosts: Array
    rule: Array  # which of placement.rules applies, from 1; 0 for none

    def __len__(self) -> int:
        return len(self.cores)

    def __getitem__(self, rows: slice | Array) -> Shapes:
        return Shapes(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Needs:
    shapes: Shapes
    shape: Array  # of each job


def default_memory_gib(jobs: Jobs, site: Site, default_mem_gib: float) -> Array:
    """By kind: the least that a job without a request gets."""
    hosts = host_counts(jobs.kinds, site)
    return np.where(np.asarray(jobs.kinds["has_request"]), 0, hosts * default_mem_gib)


def known_class(key: str, model: str) -> int:
    rank = gpu_class(model)
    if rank is None:
        raise HpccostError(f"{key}: unknown model {model!r}. Name the nearest of {', '.join(GPU_CLASSES)}.")
    return rank


def _classes(jobs: Jobs, column: str, class_of: Callable[[str], int | None]) -> Array:
    """By kind: the GPU class that a label names, or -1."""
    codes, labels = jobs.labels(column)
    return np.asarray(np.array([-1 if rank is None else rank for rank in map(class_of, labels)])[codes])


def _weakest_class(features: str) -> int | None:
    """The weakest GPU class that the features name, since a job that names several accepts any."""
    return min((rank for rank in map(gpu_class, features.split(",")) if rank is not None), default=None)


def _rule_numbers(jobs: Jobs, rules: tuple[Rule, ...]) -> Array:
    numbers, (codes, texts) = np.zeros(len(jobs.kinds), np.int8), jobs.labels("licenses")
    for number, rule in reversed(list(enumerate(rules, 1))):
        named = set(map(str.lower, rule.licenses))
        applies = np.array([not named or bool(named & set(token_counts(text.lower()))) for text in texts])[
            codes
        ]
        for column, patterns in (("queue", rule.queues), ("project", rule.projects)):
            applies &= kinds_matching(jobs, column, patterns, whole=True) if patterns else True
        numbers[applies] = number
    return numbers


def find_needs(
    jobs: Jobs, site: Site, default_mem_gib: float, default_gpu: str, rules: tuple[Rule, ...]
) -> Needs:
    default_class = known_class("instances.default_gpu", default_gpu)
    for name, rule in ({} if isinstance(site.gpus, str) else site.gpus).items():
        if rule.model:
            known_class(f"site.gpus.{name}.model", rule.model)
    gpus = jobs.count("num_gpus")
    named, by_feature = _classes(jobs, "gpu_model", gpu_class), _classes(jobs, "features", _weakest_class)
    # A constraint such as a100 names a card too, but only by the site's habit, so it never lowers the class.
    named = np.where((named < 0) & (by_feature > default_class), by_feature, named)
    by_kind = [
        jobs.count("num_cores"),
        gpus,
        np.where(gpus > 0, np.where(named >= 0, named, default_class), 0),
        (gpus > 0) & (named >= 0),
        host_counts(jobs.kinds, site) > 1,
        _rule_numbers(jobs, rules),
    ]
    outline, _ = distinct_rows(by_kind)
    floor_gib = default_memory_gib(jobs, site, default_mem_gib)
    mem_mib = np.empty(len(jobs), np.uint32)
    for rows in batches(len(jobs)):
        gib = np.maximum(
            np.maximum(jobs.mem_gib[rows], floor_gib[jobs.kind[rows]]),
            jobs.peak_gib[rows] / np.float64(PEAK_FILL),
        )
        mem_mib[rows] = np.ceil(gib * (MIB_PER_GIB * _FLOAT32_SLACK)).clip(0, 2**32 - 1)
    shape, examples = distinct_rows([outline[jobs.kind], mem_mib])
    cores, *rest = (column[jobs.kind[examples]] for column in by_kind)
    return Needs(Shapes(cores, mem_mib[examples], *rest), shape)
