"""Finding the runs that several exports hold, from the index of each chunk.

Exports from different time zones match where one shift of under a day explains the submit, start and finish
of three runs or more, and of most runs that one file has for that time.
"""

from collections.abc import Sequence

import numpy as np

from pipeline.logs.merge.joins import gathered, mix, no_rows, repeated_keys, rows_among, rows_where
from pipeline.logs.scan.text import Array
from pipeline.support.clock import DAY_SECONDS

_ZONE_STEP_SECONDS = 900
_MOST_COPIES = 6  # of one run, each in another zone
_FEWEST_SHIFTED_RUNS = 3  # fewer may be reruns that happen to match


def second_copies(indexes: Sequence[Array]) -> list[Array]:
    """For each chunk, the rows to drop because another row is the same run.

    The one kept is finished rather than running, then the latest to finish, the most detailed and the first.
    """
    chunks = [index["key"] for index in indexes]
    if not len(keys := repeated_keys(chunks)):
        return no_rows(indexes)
    rows = rows_among(chunks, keys)

    def column(name: str) -> Array:
        return gathered([index[name] for index in indexes], rows)

    keys = column("key")
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    opens = np.append(True, keys[1:] != keys[:-1])
    del keys
    run = np.cumsum(opens, dtype=np.uint32) - 1
    # Two clusters or submit times make two runs, but an export without them overlaps one with them.
    marks = [run]
    for name in ("cluster", "submit"):
        mark = column(name)[order]
        marks.append(np.where(mark == 0, np.maximum.reduceat(mark, np.flatnonzero(opens))[run], mark))
    best_first = np.lexsort(
        (*(~column(name)[order] for name in ("detail", "finish", "finished")), *marks[::-1])
    )
    dropped = np.zeros(len(order), bool)
    dropped[order[best_first[1:]]] = np.logical_and.reduce([np.diff(mark[best_first]) == 0 for mark in marks])
    return rows_where(rows, dropped)


def shifted_copies(indexes: Sequence[Array]) -> list[Array]:
    """For each chunk, the rows that repeat a run of another file with every time moved by a zone's offset."""
    none = no_rows(indexes)
    files = {int(file) for index in indexes for file in (*index["file"][:1], *index["file"][-1:])}
    if len(files) < 2 or not any(index["local"].any() for index in indexes):
        return none
    chunks = [mix(index["family"], index["start"] % _ZONE_STEP_SECONDS) for index in indexes]
    if not len(keys := repeated_keys(chunks)):
        return none
    rows = rows_among(chunks, keys)
    runs = gathered(indexes, rows)
    better, worse = _shifted_pairs(runs, gathered(chunks, rows))
    if not len(worse):
        return none
    worse = worse[_explain_their_files(runs[better], runs[worse], indexes)]
    return rows_where(rows, np.isin(np.arange(len(runs)), worse))


def _shifted_pairs(runs: Array, key: Array) -> tuple[Array, Array]:
    """Pair the runs of one key that differ only by a shift of the clock.

    Returns the ones to keep, and their copies.
    """
    # A job that starts twice in one file on the same minute and second recurs, as a scheduled one does.
    order = np.lexsort((runs["file"], key))
    again = (
        (np.diff(key[order]) == 0)
        & (np.diff(runs["file"][order]) == 0)
        & (np.diff(runs["start"][order]) != 0)
    )
    order = np.lexsort((runs["file"], ~runs["detail"], runs["local"], ~runs["finished"], key))
    order = order[~np.isin(key[order], np.sort(key)[1:][again]) & (runs["submit"][order] > 0)]
    pairs = np.concatenate([[order[:-step], order[step:]] for step in range(1, _MOST_COPIES)], axis=1)
    better, worse = pairs[:, key[pairs[0]] == key[pairs[1]]]
    one, other = runs[better], runs[worse]
    shift = one["start"].astype(np.int64) - other["start"]
    same = (one["local"] | other["local"]) & (shift != 0) & (np.abs(shift) < DAY_SECONDS)
    same &= (one["submit"] - shift == other["submit"]) & (
        (one["finish"] - shift == other["finish"]) | ~other["finished"]
    )
    same &= (one["cluster"] == other["cluster"]) | (one["cluster"] == 0) | (other["cluster"] == 0)
    return better[same], worse[same]


def _explain_their_files(one: Array, other: Array, indexes: Sequence[Array]) -> Array:
    """The pairs whose two files and shift match most of what one of those files has at that time."""
    shift = np.abs(one["start"].astype(np.int64) - other["start"])
    first, second = (np.where(one["file"] < other["file"], *each) for each in ((one, other), (other, one)))
    group = np.unique(mix(first["file"].astype(np.uint64), second["file"], shift), return_inverse=True)[1]
    matched = np.bincount(group)

    def moments(runs: Array) -> Array:
        return np.asarray(runs["file"].astype(np.int64) << 32 | runs["finish"])

    logged, fewest = np.sort(np.concatenate([moments(index) for index in indexes])), np.inf
    for side in map(moments, (first, second)):
        earliest, latest = np.full(len(matched), side.max()), np.zeros(len(matched), np.int64)
        np.minimum.at(earliest, group, side)
        np.maximum.at(latest, group, side)
        fewest = np.minimum(
            fewest, np.searchsorted(logged, latest, "right") - np.searchsorted(logged, earliest)
        )
    return np.asarray(((matched >= _FEWEST_SHIFTED_RUNS) & (2 * matched > fewest))[group])
