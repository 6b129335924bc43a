"""Matching records by 64-bit keys, such as the steps and tasks of a job."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.scan.text import Array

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
        ("resized", "?"),  # it ended because its job changed size
        ("local", "?"),  # its times were logged without a zone
        ("id_kind", "u1"),
        ("detail", "u1"),  # higher for a copy that says more
    ]
)
_SIEVE_SLOTS = 2**20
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


def latest_before(job_family: Array, job_order: Array, family: Array, order: Array) -> Array:
    """For each part, the last job of its family that is not after it, or -1. Orders are below 2**32."""
    if not len(job_family):
        return np.full(len(family), -1)
    job_group, group = np.split(positions(np.append(job_family, family), job_family), [len(job_family)])
    ranked = np.argsort(keys := job_group << 32 | job_order, kind="stable")
    before = np.searchsorted(keys[ranked], group << 32 | order, "right") - 1
    return np.where((before >= 0) & (job_group[ranked[before]] == group), ranked[before], -1)


def repeated_keys(chunks: Sequence[Array]) -> Array:
    """The keys that occur more than once, sorted."""
    keys = np.concatenate(chunks)
    keys.sort()
    return np.asarray(keys[1:][keys[1:] == keys[:-1]])


def rows_among(chunks: Iterable[Array], ordered: Array) -> list[Array]:
    """For each chunk of keys, the rows whose key is in the sorted array `ordered`."""
    marked = np.zeros(_SIEVE_SLOTS, bool)  # spares most rows the search
    marked[ordered & (_SIEVE_SLOTS - 1)] = True
    found = []
    for keys in chunks:
        rows = np.flatnonzero(marked[keys & (_SIEVE_SLOTS - 1)])
        found.append(rows[ordered.take(np.searchsorted(ordered, keys[rows]), mode="clip") == keys[rows]])
    return found


def no_rows(chunks: Sequence[Array]) -> list[Array]:
    return [np.zeros(0, np.int64) for _ in chunks]


def chunk_cuts(rows: Sequence[Array]) -> Array:
    """Where to split what was `gathered` from these rows, to have it by chunk again."""
    return np.cumsum([len(each) for each in rows])[:-1]


def rows_where(rows: Sequence[Array], mask: Array) -> list[Array]:
    """For each chunk, the rows that a mask over all the `gathered` rows keeps."""
    return [each[part] for each, part in zip(rows, np.split(mask, chunk_cuts(rows)), strict=True)]


def gathered(chunks: Sequence[Array], rows: Sequence[Array]) -> Array:
    return np.concatenate([chunk[each] for chunk, each in zip(chunks, rows, strict=True)])


def parts_by_chunk(indexes: Sequence[Array], parts: Array) -> list[tuple[Array, Array]]:
    """For each chunk, rows and the parts that belong to them. A part logged twice counts once."""
    parts = parts[(parts["time"] > 0) & (parts["time"] < 2**32 - _CLOCK_SLACK_SECONDS)]
    if not len(parts):
        return [(np.zeros(0, np.int64), parts) for _ in indexes]
    parts = parts[np.unique(mix(parts["family"], parts["identity"], parts["time"]), return_index=True)[1]]
    rows = rows_among((index["family"] for index in indexes), np.sort(parts["family"]))
    jobs = gathered(indexes, rows)
    time = parts["time"].astype(np.int64)
    owner = latest_before(jobs["family"], jobs["start"], parts["family"], time)
    early = latest_before(jobs["family"], jobs["start"], parts["family"], time + _CLOCK_SLACK_SECONDS)
    owner = np.where(owner < 0, early, owner)
    found = np.flatnonzero(owner >= 0)
    found = found[time[found] - _CLOCK_SLACK_SECONDS <= jobs["finish"][owner[found]]]
    found = found[np.argsort(owner[found], kind="stable")]
    cuts = np.searchsorted(owner[found], chunk_cuts(rows))
    return list(
        zip(np.split(np.concatenate(rows)[owner[found]], cuts), np.split(parts[found], cuts), strict=True)
    )
