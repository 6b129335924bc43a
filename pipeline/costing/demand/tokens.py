"""The licence tokens that jobs hold, and how many there are."""

from dataclasses import dataclass

import numpy as np

from pipeline.costing.demand.jobs import Jobs
from pipeline.costing.demand.selection import Selection
from pipeline.settings.model.finance import Licenses
from pipeline.support.arrays import Array, sparse_zeros
from pipeline.support.errors import HpccostError

_MAX_CELLS = 10_000_000  # features times different sets of them


@dataclass(frozen=True)
class Tokens:
    features: tuple[str, ...]
    by_set: Array  # tokens by set and feature. Jobs that ask for the same share a set; set 0 asks for none
    set_of_kind: Array
    logged_peak: Array  # by feature

    def held(self, jobs: Jobs, feature: int) -> Array:
        """The tokens of one feature that each job holds."""
        return np.asarray(self.by_set[self.set_of_kind, feature][jobs.kind])

    def set_of_job(self, jobs: Jobs) -> Array:
        if not self.features:
            return sparse_zeros(len(jobs), np.int32)
        return np.asarray(self.set_of_kind.astype(np.int32)[jobs.kind])

    def limits(self, licenses: Licenses) -> tuple[int, ...]:
        """By feature: the config's count, or else the logged peak."""
        stated = {name.lower(): each.tokens for name, each in licenses.items() if each.tokens is not None}
        limits = [
            stated.get(name.lower(), peak) for name, peak in zip(self.features, self.logged_peak, strict=True)
        ]
        for name, limit, most in zip(self.features, limits, self.by_set.max(axis=0), strict=True):
            if most > limit:
                raise HpccostError(f"licenses.{name}.tokens is {limit:,}, but one job holds {most:,}.")
        return tuple(map(int, limits))


def find_tokens(jobs: Jobs) -> Tokens:
    codes, texts = jobs.labels("licenses")
    sets = [{}, *map(token_counts, texts)]
    features = tuple(sorted({name for counts in sets for name in counts}))
    if len(features) * len(sets) > _MAX_CELLS:
        raise HpccostError(
            f"The table names {len(features):,} licences in {len(sets):,} ways, which is too many."
        )
    by_set = np.array([[counts.get(name, 0) for name in features] for counts in sets], np.int32)
    tokens = Tokens(
        features, by_set, np.where(by_set[codes + 1].any(axis=1), codes + 1, 0), np.zeros(len(features), int)
    )
    for feature in range(len(features)):
        held = tokens.held(jobs, feature)
        rows = np.flatnonzero(held)
        start = jobs.start[rows].astype(float)
        tokens.logged_peak[feature] = most_at_once(start, start + jobs.run_seconds[rows], held[rows])
    return tokens


def token_shares(tokens: Tokens, selection: Selection) -> Array:
    """By feature: the share of the site's token-hours that the filters keep."""
    shares = np.ones(len(tokens.features))
    for feature in range(len(shares) if selection.narrowed else 0):
        kept, whole = (
            tokens.held(jobs, feature) @ selection.period.seconds_between(*jobs.interval(slice(None)))
            for jobs in (selection.jobs, selection.site_jobs)
        )
        shares[feature] = kept / whole if whole else selection.work_share
    return shares


def most_at_once(start: Array, end: Array, held: Array) -> int:
    """The peak of `held` over time. A run that ends makes room for one that starts in the same second."""
    changes = np.concatenate([-held, held]).astype(np.int64)[
        np.argsort(np.concatenate([end, start]), kind="stable")
    ]
    return int(max(changes.cumsum().max(initial=0), held.max(initial=0)))


def token_counts(text: str) -> dict[str, int]:
    """The tokens by name in a text such as `vcs=2,verdi`."""
    counts: dict[str, int] = {}
    for part in filter(str.strip, text.replace(";", ",").split(",")):
        name, _, count = (word.strip() for word in part.partition("="))
        if count and not (count.isdecimal() and len(count) <= 9):
            raise HpccostError(f"The job table's licenses column has {text!r}. Write it as vcs=2,verdi=1.")
        counts[name] = counts.get(name, 0) + int(count or 1)
    return counts
