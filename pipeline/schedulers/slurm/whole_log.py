"""What only all of Slurm's exports together can tell: resized jobs, overlaps, and a missing cluster name.

- Slurm may log the row after a resize from the job's first start. That row is moved to start at the resize,
  with no wait, and the ledger counts it.
- Rows with one cluster, id and submit time can overlap, as under `sacct --truncate`. The shared time is
  billed once.
- An export without a Cluster column belongs to the named cluster with which it shares runs. If only one is
  named, an export that comes before or after it belongs to it too.
- Array tasks in an export with only JobIDRaw are paired by their times with those in one with JobID.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.logs.merge.joins import (
    chunk_cuts,
    gathered,
    is_in,
    latest_before,
    mix,
    no_rows,
    repeated_keys,
    rows_among,
    rows_where,
)
from pipeline.logs.merge.rules import Overlap, WholeLogRules
from pipeline.logs.records import Note
from pipeline.logs.scan.text import Array

RAW_ID, TASK_ID = 1, 2  # from an export with only JobIDRaw; of the form 100_3 or 100+1
_OVERLAP_NOTE = Note(
    "",
    "Rows of one job overlap, after a resize or an export with --truncate; the time they share was billed once.",
)


class SlurmRules(WholeLogRules):
    def cluster_of_unnamed(self, indexes: Sequence[Array]) -> int:
        """One cluster's exports may differ in whether they have the Cluster column.

        The cluster is the one that has some of the same runs, or else the only one, if the exports follow each other.
        """
        all_named = all(index["cluster"].all() for index in indexes)
        if all_named or not any(index["cluster"].any() for index in indexes):
            return 0
        cluster, key, finish = (
            np.concatenate([index[name] for index in indexes]) for name in ("cluster", "key", "finish")
        )
        named = cluster > 0
        found = np.unique(cluster[named & is_in(key, key[~named])])
        one, other = finish[named], finish[~named]
        if not len(found) and max(one.min(), other.min()) >= min(one.max(), other.max()):
            found = np.unique(cluster[named])
        return int(found[0]) if len(found) == 1 else 0

    def overlaps(self, indexes: Sequence[Array]) -> dict[int, Overlap]:
        if not indexes:
            return {}
        found = zip(_overlaps(indexes), _resizes(indexes), _raw_copies(indexes), strict=True)
        return {
            number: Overlap(
                np.r_[rows, resized, raw],
                np.r_[until, resized_at, indexes[number]["finish"][raw]],
                resized,
                _OVERLAP_NOTE,
            )
            for number, ((rows, until), (resized, resized_at), raw) in enumerate(found)
            if len(rows) or len(resized) or len(raw)
        }


def _overlaps(indexes: Sequence[Array]) -> list[tuple[Array, Array]]:
    """For each chunk, the rows that begin inside an earlier run of their job, and until when such runs last."""
    jobs = [mix(index["family"], index["submit"], index["cluster"]) for index in indexes]
    if not len(keys := repeated_keys(jobs)):
        return [(none, none) for none in no_rows(indexes)]
    rows = [
        each[index["submit"][each] > 0] for each, index in zip(rows_among(jobs, keys), indexes, strict=True)
    ]
    runs, job = gathered(indexes, rows), np.searchsorted(keys, gathered(jobs, rows)) << 32
    order = np.argsort(job | runs["start"], kind="stable")
    until = np.zeros(len(runs), np.int64)
    until[order[1:]] = np.maximum.accumulate((job | runs["finish"])[order])[:-1] - job[order[1:]]
    cuts = chunk_cuts(rows)
    found = zip(rows, np.split(until, cuts), np.split(until > runs["start"], cuts), strict=True)
    return [(each[inside], times[inside]) for each, times, inside in found]


def _raw_copies(indexes: Sequence[Array]) -> list[Array]:
    """For each chunk, the rows to drop because a task is logged both by its JobID and by its JobIDRaw.

    The two ids have nothing in common, so rows are paired off by their times. Of a pair, a finished one stays.
    """
    if not any((index["id_kind"] == RAW_ID).any() for index in indexes):
        return no_rows(indexes)
    rows = [np.flatnonzero(index["id_kind"]) for index in indexes]
    runs = gathered(indexes, rows)
    raw, finished = runs["id_kind"] == RAW_ID, runs["finished"]
    marks = (runs[name] for name in ("submit", "cluster") if runs[name].all())
    began = mix(runs["start"].astype(np.uint64), *marks)
    unpaired, dropped = np.ones(len(runs), bool), np.zeros(len(runs), bool)
    for key, losers, winners in (
        (mix(began, runs["finish"]), raw, ~raw),
        (began, raw & ~finished, ~raw),
        (began, ~raw & ~finished, raw),
    ):
        lost, won = (np.flatnonzero(side & unpaired) for side in (losers, winners))
        _, left, right = np.intersect1d(_numbered(key[lost]), _numbered(key[won]), return_indices=True)
        dropped[lost[left]], unpaired[lost[left]], unpaired[won[right]] = True, False, False
    return rows_where(rows, dropped)


def _numbered(keys: Array) -> Array:
    """Keys that also tell the first of several equal ones from the second."""
    order, number = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    number[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return mix(keys, number)


def _resizes(indexes: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """As `_overlaps`, for the rows that Slurm logs from their job's first start although they follow a resize."""
    ended = np.concatenate([index[index["resized"]] for index in indexes])
    for index in indexes:
        rows = np.flatnonzero(is_in(index["family"], ended["family"]))
        runs = index[rows]
        resized, job = (mix(each["family"], each["cluster"]) for each in (ended, runs))
        # A second earlier for a row that ends in a resize, so that it does not find itself.
        last = latest_before(resized, ended["finish"], job, runs["finish"] - runs["resized"])
        until = np.where(last >= 0, ended["finish"][last], 0).astype(np.int64)
        yield rows[until > runs["start"]], until[until > runs["start"]]
