"""Matching records by 64-bit keys: second copies of a run, and the steps and tasks of a job."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.text import Array

# All that stays in memory for each job. `key` stands for the id and the start; `notes` is a bit set.
INDEX = np.dtype(
    [
        ("key", "u8"),
        ("family", "u8"),
        ("submit", "u4"),  # 0 where the log has none
        ("start", "u4"),
        ("finish", "u4"),
        ("file", "u4"),
        ("cluster", "u4"),  # 0 where nothing names it
        ("notes", "u4"),
        ("finished", "?"),
        ("local", "?"),  # its times were logged without a zone
        ("detail", "u1"),  # higher for a copy that says more
    ]
)
_SIEVE_SLOTS = 2**20
_ZONE_STEP_SECONDS, _WIDEST_ZONE_SECONDS = 900, 14 * 3600
_FEWEST_SHIFTED_RUNS = 3  # fewer may be reruns that happen to match
_CLOCK_SLACK_SECONDS = 3600  # a step's time can be read an hour away from its job's when clocks change


def mix(codes: Array, *more: Array) -> Array:
    """One hash out of a hash and some more hashes or whole numbers."""
    for values in more:
        whole = np.nan_to_num(values, posinf=0, neginf=0).clip(0, 2**62) if values.dtype == float else values
        codes = (codes ^ (codes >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + whole.astype(np.uint64)
    return codes


def positions(values: Array, among: Array) -> Array:
    """Where each value first occurs in `among`, or -1."""
    return np.asarray(pc.index_in(pa.array(values), pa.array(among)).fill_null(-1), np.int64)


def is_in(values: Array, among: Array) -> Array:
    return np.asarray(pc.is_in(pa.array(values), pa.array(among)))


def _latest_before(job_family: Array, job_order: Array, family: Array, order: Array) -> Array:
    """For each part, the last job of its family that is not after it, or -1. Orders are below 2**32."""
    if not len(job_family):
        return np.full(len(family), -1)
    job_group, group = np.split(positions(np.append(job_family, family), job_family), [len(job_family)])
    ranked = np.argsort(keys := job_group << 32 | job_order, kind="stable")
    before = np.searchsorted(keys[ranked], group << 32 | order, "right") - 1
    return np.where((before >= 0) & (job_group[ranked[before]] == group), ranked[before], -1)


def _repeated(chunks: Sequence[Array]) -> Array:
    """The keys that occur more than once, sorted."""
    keys = np.concatenate(chunks)
    keys.sort()
    return np.asarray(keys[1:][keys[1:] == keys[:-1]])


def _among(chunks: Iterable[Array], ordered: Array) -> list[Array]:
    """For each chunk of keys, the rows whose key is in the sorted array `ordered`."""
    marked = np.zeros(_SIEVE_SLOTS, bool)  # spares most rows the search
    marked[ordered & (_SIEVE_SLOTS - 1)] = True
    found = []
    for keys in chunks:
        rows = np.flatnonzero(marked[keys & (_SIEVE_SLOTS - 1)])
        found.append(rows[ordered.take(np.searchsorted(ordered, keys[rows]), mode="clip") == keys[rows]])
    return found


def _ends(rows: Sequence[Array]) -> Array:
    return np.cumsum([len(each) for each in rows])


def _gathered(chunks: Sequence[Array], rows: Sequence[Array]) -> Array:
    return np.concatenate([chunk[each] for chunk, each in zip(chunks, rows, strict=True)])


def _chosen(rows: Sequence[Array], mask: Array) -> list[Array]:
    """By chunk again, the rows in a mask over all that were gathered."""
    return [each[part] for each, part in zip(rows, np.split(mask, _ends(rows)[:-1]), strict=True)]


def second_copies(indexes: Sequence[Array]) -> list[Array]:
    """For each chunk, the rows to drop because another row is the same run.

    The one kept is finished rather than running, then the latest to finish, the most detailed and the first.
    """
    chunks = [index["key"] for index in indexes]
    if not len(keys := _repeated(chunks)):
        return [np.zeros(0, np.int64) for _ in indexes]
    rows = _among(chunks, keys)

    def column(name: str) -> Array:
        return _gathered([index[name] for index in indexes], rows)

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
    return _chosen(rows, dropped)


def shifted_copies(indexes: Sequence[Array]) -> list[Array]:
    """For each chunk, the rows that repeat a run of another file with every time moved by a zone's offset.

    A key with more than two runs is a job that recurs, as under scrontab.
    """
    none = [np.zeros(0, np.int64) for _ in indexes]
    files = {int(file) for index in indexes for file in (*index["file"][:1], *index["file"][-1:])}
    if len(files) < 2 or not any(index["local"].any() for index in indexes):
        return none
    chunks = [
        mix(
            index["family"],
            (index["finish"] - index["start"]) * index["finished"],
            index["start"] % _ZONE_STEP_SECONDS,
        )
        for index in indexes
    ]
    keys, copies = np.unique(_repeated(chunks), return_counts=True)
    if len(keys := keys[copies == 1]) < _FEWEST_SHIFTED_RUNS:
        return none
    rows = _among(chunks, keys)
    runs, key = _gathered(indexes, rows), _gathered(chunks, rows)
    better, worse = np.lexsort((~runs["detail"], runs["local"], key)).reshape(-1, 2).T
    one, other = runs[better], runs[worse]
    shift = one["start"].astype(np.int64) - other["start"]
    same = other["local"] & (one["file"] != other["file"]) & (np.abs(shift) <= _WIDEST_ZONE_SECONDS)
    for name, moved in (("submit", shift), ("cluster", 0)):
        same &= (one[name] == 0) | (other[name] == 0) | (one[name] - moved == other[name])
    if same.sum() < _FEWEST_SHIFTED_RUNS:
        return none
    return _chosen(rows, np.isin(np.arange(len(runs)), worse[same]))


def cluster_of_unnamed(indexes: Sequence[Array]) -> int:
    """The cluster that runs without one belong to, or 0.

    It is the one that has some of the same runs, or else the only one, if the two exports follow each other.
    """
    if all(index["cluster"].all() for index in indexes) or not any(
        index["cluster"].any() for index in indexes
    ):
        return 0
    cluster, key, finish = (
        np.concatenate([index[name] for index in indexes]) for name in ("cluster", "key", "finish")
    )
    named = cluster > 0
    found = np.unique(cluster[named & is_in(key, key[~named])])
    if not len(found) and max(finish[named].min(), finish[~named].min()) >= min(
        finish[named].max(), finish[~named].max()
    ):
        found = np.unique(cluster[named])
    return int(found[0]) if len(found) == 1 else 0


def overlaps(indexes: Sequence[Array]) -> list[tuple[Array, Array]]:
    """For each chunk, the rows that begin inside an earlier run of their job, and until when such runs last."""
    jobs = [mix(index["family"], index["submit"], index["cluster"]) for index in indexes]
    if not len(keys := _repeated(jobs)):
        return [(np.zeros(0, np.int64), np.zeros(0, np.int64)) for _ in indexes]
    rows = [each[index["submit"][each] > 0] for each, index in zip(_among(jobs, keys), indexes, strict=True)]
    runs, job = _gathered(indexes, rows), np.searchsorted(keys, _gathered(jobs, rows)) << 32
    order = np.argsort(job | runs["start"], kind="stable")
    until = np.zeros(len(runs), np.int64)
    until[order[1:]] = np.maximum.accumulate((job | runs["finish"])[order])[:-1] - job[order[1:]]
    cuts = _ends(rows)[:-1]
    found = zip(rows, np.split(until, cuts), np.split(until > runs["start"], cuts), strict=True)
    return [(each[inside], times[inside]) for each, times, inside in found]


def parts_by_chunk(indexes: Sequence[Array], parts: Array) -> list[tuple[Array, Array]]:
    """For each chunk, rows and the parts that belong to them. A part logged twice counts once."""
    parts = parts[(parts["time"] > 0) & (parts["time"] < 2**32 - _CLOCK_SLACK_SECONDS)]
    if not len(parts):
        return [(np.zeros(0, np.int64), parts) for _ in indexes]
    parts = parts[np.unique(mix(parts["family"], parts["identity"], parts["time"]), return_index=True)[1]]
    rows = _among((index["family"] for index in indexes), np.sort(parts["family"]))
    jobs = _gathered(indexes, rows)
    time = parts["time"].astype(np.int64)
    owner = _latest_before(jobs["family"], jobs["start"], parts["family"], time)
    early = _latest_before(jobs["family"], jobs["start"], parts["family"], time + _CLOCK_SLACK_SECONDS)
    owner = np.where(owner < 0, early, owner)
    found = np.flatnonzero(owner >= 0)
    found = found[time[found] - _CLOCK_SLACK_SECONDS <= jobs["finish"][owner[found]]]
    found = found[np.argsort(owner[found], kind="stable")]
    cuts = np.searchsorted(owner[found], _ends(rows)[:-1])
    return list(
        zip(np.split(np.concatenate(rows)[owner[found]], cuts), np.split(parts[found], cuts), strict=True)
    )
