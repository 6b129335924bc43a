"""Everything that needs all chunks: duplicates, steps and tasks in other chunks, and the site's facts."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs.columns import MAX_CORES, MAX_MEM_GB, MAX_RUN_SECONDS, suspended_seconds
from pipeline.jobs.ledger import Assumption
from pipeline.jobs.site_facts import assume_gpus, gpu_assumption, host_counts
from pipeline.logs.chunks import EXCLUSIVE_NOTE, LICENSES_NOTE, OUTSIDE, Origin, Result
from pipeline.logs.merge import copies, joins
from pipeline.logs.merge.hosts import HostSizes
from pipeline.logs.merge.rules import Overlap, WholeLogRules
from pipeline.logs.merge.spool import Extent, Spool
from pipeline.logs.records import PART, Note
from pipeline.logs.scan.clocks import NO_START_NOTE
from pipeline.logs.scan.text import Array
from pipeline.settings.model import Config

BATCH_ROWS = 120_000
_Site = tuple[str, str | None]  # a scheduler, and the name of a cluster
_UNSIZED_NOTE = Note(
    "site.host_cores",
    "The logs do not show how large the hosts of some exclusive jobs are, so their cores may be far too few.",
)
_SHIFTED_NOTE = Note(
    "site.timezone",
    "Two exports hold the same jobs some hours apart, so they were made in different time zones. "
    "Those jobs were billed once; the times of one export are off by that much.",
)
_UNNAMED_NOTE = Note(
    "site.clusters",
    "Jobs in exports that name no cluster were taken to be from the one that the others name.",
)


@dataclass
class _Stored:
    """A chunk's jobs in the spool, and what is still to be done to them."""

    site: _Site  # with the name that `site.clusters` gives its logs
    extent: Extent
    index: Array
    notes: tuple[Note, ...]
    dropped: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    repeated_seconds: Array | None = None  # at the start of each run, that another row has too
    continues: Array | None = None  # the runs that only carry on that other row
    part_rows: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    parts: Array = field(default_factory=lambda: np.zeros(0, PART))

    def drop(self, rows: Array, files: int) -> Array:
        """Leave out rows of `index`, and say how many each file had."""
        counts = np.bincount(self.index["file"][rows], minlength=files)
        if len(rows):
            spooled = np.delete(np.arange(len(self.index) + len(self.dropped)), self.dropped)
            self.index, self.dropped = np.delete(self.index, rows), np.append(self.dropped, spooled[rows])
        return counts

    def trim(self, overlap: Overlap, files: int) -> Array:
        """Leave out the rows that others cover whole, and say how many each file had."""
        rows, until = overlap.rows, overlap.until
        covered = np.unique(rows[until >= self.index["finish"][rows]])
        repeated = np.zeros(len(self.index), np.int64)
        np.maximum.at(repeated, rows, until - self.index["start"][rows])
        self.repeated_seconds = np.delete(repeated, covered)
        self.continues = np.delete(np.isin(np.arange(len(self.index)), overlap.continues), covered)
        return self.drop(covered, files)


class Assembly:
    def __init__(self, spool: Spool, config: Config, schema: pa.Schema) -> None:
        self._spool, self._config, self.schema = spool, config, schema
        self._stored: list[_Stored] = []
        self._parts = [np.zeros(0, PART)]
        self._outside = [np.zeros(0, OUTSIDE)]
        self._suspended = [np.zeros(0, np.uint64)]
        self._notes: Counter[Note] = Counter()
        self._clusters: dict[str | None, int] = {None: 0}
        self._gpu_clusters: set[_Site] = set()
        self._license_names: set[str] = set()
        self._all_clusters: set[_Site] = set()
        self._beyond_window: dict[str, set[_Site]] = {"start": set(), "end": set()}
        self._grants: dict[_Site, list[Extent]] = defaultdict(list)
        self._rules: dict[str, WholeLogRules] = {}  # by scheduler
        self._evidence: dict[_Site, Array] = defaultdict(lambda: np.zeros(1, np.int64))
        self._host_sizes: dict[_Site, HostSizes] = {}
        self._mixed = False
        self._unnamed_is: dict[str, str] = {}  # by scheduler, the cluster of the jobs that name none

    def add(self, origin: Origin, result: Result) -> None:
        site = origin.format.scheduler, origin.cluster
        self._rules[site[0]] = origin.format.rules
        self._evidence[site] = self._evidence[site] + result.evidence
        self._parts.append(result.parts)
        self._outside.append(result.outside)
        self._suspended.append(result.suspended)
        self._gpu_clusters |= {(site[0], name) for name in result.gpu_clusters}
        self._license_names |= result.license_names
        for end, name in result.beyond_window:
            self._beyond_window[end].add((site[0], name))
        if result.largest_grants is not None:
            self._grants[site].append(self._spool.put(result.largest_grants))
        if result.jobs is not None:
            codes = np.array(
                [self._clusters.setdefault(name, len(self._clusters)) for name in result.clusters]
            )
            self._all_clusters |= {(site[0], name) for name in result.clusters}
            index = np.require(result.index, requirements="W")
            index["cluster"] = codes[index["cluster"]]
            self._stored.append(_Stored(site, self._spool.put(result.jobs), index, result.notes))

    def file_with_startless_copies(self) -> int | None:
        """A log without starts that shares jobs with one that has them. Such copies cannot be matched by start."""
        startless = [stored.index for stored in self._stored if NO_START_NOTE in stored.notes]
        started = [stored.index for stored in self._stored if NO_START_NOTE not in stored.notes]
        if not startless or not started:
            return None
        jobs = np.concatenate(startless)
        known = np.concatenate([joins.mix(index["family"], index["submit"]) for index in started])
        for submit in (jobs["submit"], np.zeros_like(jobs["submit"])):  # the other log may lack that time
            if (shared := joins.is_in(joins.mix(jobs["family"], submit), known)).any():
                return int(jobs["file"][shared][0])
        return None

    def settle(self, files: int) -> tuple[Array, Array]:
        """Call once, after the last chunk. Returns the jobs and the duplicates in each file."""
        jobs, duplicates = np.zeros((2, files), np.int64)
        if not self._stored:
            return jobs, duplicates
        self._mixed = len({stored.site[0] for stored in self._stored}) > 1
        for scheduler, rules in self._rules.items():
            if code := rules.cluster_of_unnamed(self._without_configured_cluster(scheduler)):
                self._unnamed_is[scheduler] = str(list(self._clusters)[code])
        duplicates += self._drop(copies.second_copies, files)
        duplicates += (shifted := self._drop(copies.shifted_copies, files))
        self._notes[_SHIFTED_NOTE] = int(shifted.sum())
        for scheduler in self._rules:
            duplicates += self._trim_overlaps(scheduler, files)
        for scheduler in self._unnamed_is:
            indexes = self._without_configured_cluster(scheduler)
            self._notes[_UNNAMED_NOTE] += sum(int((index["cluster"] == 0).sum()) for index in indexes)
        for stored in self._stored:
            jobs += np.bincount(stored.index["file"], minlength=files)
        parts, self._parts = np.concatenate(self._parts), []
        found = joins.parts_by_chunk([stored.index for stored in self._stored], parts)
        for stored, (rows, parts) in zip(self._stored, found, strict=True):
            stored.part_rows, stored.parts = rows, parts
        return jobs, duplicates

    def _without_configured_cluster(self, scheduler: str) -> list[Array]:
        return [stored.index for stored in self._stored if stored.site == (scheduler, None)]

    def _trim_overlaps(self, scheduler: str, files: int) -> Array:
        own = [stored for stored in self._stored if stored.site[0] == scheduler]
        dropped = np.zeros(files, np.int64)
        for number, overlap in self._rules[scheduler].overlaps([each.index for each in own]).items():
            dropped += own[number].trim(overlap, files)
            self._notes[overlap.note] += int(np.count_nonzero(np.asarray(own[number].repeated_seconds)))
        return dropped

    def _drop(self, find: Callable[[list[Array]], list[Array]], files: int) -> Array:
        found = zip(self._stored, find([stored.index for stored in self._stored]), strict=True)
        return np.asarray(sum(stored.drop(rows, files) for stored, rows in found))

    def all_clusters_reach(self, end: str) -> bool:
        """Whether each cluster has a run beyond the window's "start", or its "end"."""

        def named(clusters: set[_Site]) -> set[_Site]:
            return {(scheduler, name or self._unnamed_is.get(scheduler)) for scheduler, name in clusters}

        return bool(self._all_clusters) and named(self._all_clusters) <= named(self._beyond_window[end])

    def outside_window(self) -> tuple[float, float]:
        """The core-hours that the window left out, and the hours from the log's first finish to its last."""
        if not len(runs := np.concatenate(self._outside)):
            return 0, 0
        finishes = np.concatenate([runs["finish"], *(stored.index["finish"] for stored in self._stored)])
        once = np.unique(runs["key"], return_index=True)[1]
        return float(runs["core_hours"][once].sum(dtype=float)), float(np.ptp(finishes)) / 3600

    def assumptions(self) -> tuple[Assumption, ...]:
        counts = self._notes.copy()
        for stored in self._stored:
            for bit, note in enumerate(stored.notes):
                worded = self._rules[stored.site[0]].worded(
                    note, self._evidence[stored.site], self._config.site
                )
                counts[worded] += int(np.count_nonzero(stored.index["notes"] & (1 << bit)))
            if EXCLUSIVE_NOTE in stored.notes:
                unsized = int(self._whole_hosts(stored, self._columns(stored))[1].sum())
                counts.update({_UNSIZED_NOTE: unsized, EXCLUSIVE_NOTE: -unsized})
        listed = LICENSES_NOTE.text.format(", ".join(sorted(self._license_names)))
        counts[LICENSES_NOTE._replace(text=listed)] = counts.pop(LICENSES_NOTE, 0)
        stated = [Assumption(*note, jobs) for note, jobs in sorted(counts.items()) if jobs]
        if self._may_assume_gpus() and (
            jobs := sum(len(batch) - batch["gpus_assumed"].null_count for batch in self.batches())
        ):
            stated.append(gpu_assumption(jobs, self._config.site))
        return tuple(stated)

    def batches(self) -> Iterator[pa.Table]:
        tables: list[pa.Table] = []
        for stored in self._stored:
            tables.append(self._finish(stored))
            if sum(map(len, tables)) >= BATCH_ROWS or stored is self._stored[-1]:
                batch, tables = pa.concat_tables(tables), []
                if self._may_assume_gpus():
                    batch = assume_gpus(batch, self._config.site, self._recorded_gpus()).cast(self.schema)
                # Only now, since an export that names no cluster may lack GPUs too.
                for scheduler, cluster in self._unnamed_is.items():
                    unnamed = pc.is_in(batch["cluster"], pa.array([self._name(scheduler, None)], pa.string()))
                    named = pc.if_else(unnamed, cluster, batch["cluster"])
                    batch = batch.set_column(self.schema.get_field_index("cluster"), "cluster", named)
                yield batch
        if not self._stored:
            yield self.schema.empty_table()

    def _name(self, scheduler: str, cluster: str | None) -> str | None:
        return cluster or (scheduler if self._mixed else None)

    def _recorded_gpus(self) -> set[str | None]:
        return set(itertools.starmap(self._name, self._gpu_clusters))

    def _may_assume_gpus(self) -> bool:
        if self._config.site.gpus != "auto":
            return self._config.site.gpus != "none"
        return not set(itertools.starmap(self._name, self._all_clusters)) <= self._recorded_gpus()

    def _columns(self, stored: _Stored) -> dict[str, pa.Array]:
        table = self._spool.table(stored.extent)
        if len(stored.dropped):
            table = table.take(np.delete(np.arange(len(table)), stored.dropped))
        columns = {each.name: pa.nulls(len(table), each.type) for each in self.schema}
        columns |= {name: table[name].combine_chunks() for name in table.column_names}
        names = pa.array([self._name(stored.site[0], name) for name in self._clusters], pa.string())
        columns["cluster"] = names.take(np.ascontiguousarray(stored.index["cluster"]))
        if len(stored.parts):
            _fold_parts(columns, stored.part_rows, stored.parts)
        return columns

    def _whole_hosts(self, stored: _Stored, columns: dict[str, pa.Array]) -> tuple[Array, Array]:
        """The cores that exclusive jobs held, and the jobs for which that is only a lower bound."""
        lists = columns["whole_hosts"]
        cores, unknown = self._sizes(stored.site).total_cores(lists, stored.part_rows, stored.parts["host"])
        unlisted = np.asarray(columns["num_hosts"].is_null()) & (lists.value_lengths().to_numpy() > 0)
        return cores.clip(max=MAX_CORES), unknown | unlisted

    def _finish(self, stored: _Stored) -> pa.Table:
        columns = self._columns(stored)
        if stored.repeated_seconds is not None:
            _start_later(columns, stored.repeated_seconds)
            for name in ("submit_time", "eligible_time"):  # the rest of a job did not wait
                columns[name] = pc.if_else(stored.continues, columns["start_time"], columns[name])
        if "active_seconds" in columns and len(suspended := np.concatenate(self._suspended)):
            active = pc.if_else(
                joins.is_in(stored.index["family"], suspended), columns["active_seconds"], None
            )
            columns["run_seconds"] = pc.coalesce(active, columns["run_seconds"])
        columns["suspended_seconds"] = suspended_seconds(columns)
        if "whole_hosts" in columns:
            held = self._whole_hosts(stored, columns)[0]
            columns["num_cores"] = pa.array(
                np.maximum(columns["num_cores"].to_numpy(), held).astype(np.int32)
            )
        columns |= self._rules[stored.site[0]].settled(
            columns, self._evidence[stored.site], self._config.site
        )
        fallback = columns["used_mem_gb"].fill_null(0)
        if default := self._config.workload.default_max_mem_gb:
            per_job = np.minimum(
                host_counts(pa.table(columns), self._config.site) * float(default), MAX_MEM_GB
            )
            fallback = pc.max_element_wise(fallback, per_job)
        columns["max_mem_gb"] = pc.coalesce(columns["requested_mem_gb"], fallback)
        return pa.Table.from_arrays([columns[name] for name in self.schema.names], schema=self.schema)

    def _sizes(self, site: _Site) -> HostSizes:
        if site not in self._host_sizes:
            seen = map(self._spool.table, self._grants[site])
            self._host_sizes[site] = HostSizes(seen, self._config.site.host_cores)
        return self._host_sizes[site]


def _start_later(columns: dict[str, pa.Array], seconds: Array) -> None:
    for name, change in (("start_time", seconds), ("run_seconds", -seconds)):
        values = columns[name].cast(pa.int64()).to_numpy() + change
        columns[name] = pa.array(values.clip(0)).cast(columns[name].type)


def _fold_parts(columns: dict[str, pa.Array], rows: Array, parts: Array) -> None:
    """Add CPU time and hosts. The peak is the sum over hosts of the largest part on each."""
    peak, cpu, hosts = (
        np.array(columns[name].cast(pa.float64()).to_numpy(zero_copy_only=False))
        for name in ("used_mem_gb", "cpu_seconds", "num_hosts")
    )
    jobs = np.unique(rows)
    own = columns["own_host"].to_numpy()[jobs] if "own_host" in columns else np.zeros(len(jobs), np.uint64)
    peaks = np.append(peak[jobs], np.where(parts["mem_gb"] <= MAX_MEM_GB, parts["mem_gb"], np.nan))
    job, host = np.append(jobs, rows), np.append(own, parts["host"])
    order = np.lexsort((host, job))
    job, host = job[order], host[order]
    first = np.flatnonzero(np.append(True, (job[1:] != job[:-1]) | (host[1:] != host[:-1])))
    total = np.bincount(job[first], np.nan_to_num(np.fmax.reduceat(peaks[order], first)))[jobs]
    peak[jobs] = np.where(total > 0, np.minimum(total, MAX_MEM_GB), np.nan)
    cpu[jobs] += np.bincount(rows, np.nan_to_num(parts["cpu"], posinf=0).clip(0))[jobs]
    cpu[cpu > MAX_CORES * MAX_RUN_SECONDS] = np.nan
    if "own_host" in columns:
        hosts[jobs] = np.bincount(job[first])[jobs]
    for name, values in (("used_mem_gb", peak), ("cpu_seconds", cpu), ("num_hosts", hosts)):
        columns[name] = pa.array(values, mask=np.isnan(values)).cast(columns[name].type)
