"""Which hosts a job ran on, and how large the hosts of exclusive jobs are.

An exclusive job's own grant is only a lower bound on its host's size. A host whose largest grant is such a
job's gets the median size of its siblings, if that is larger. Siblings have the same name but for the
digits. Where no sibling has a known size, the host gets their largest grant, and the ledger counts its
jobs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.merge.joins import positions
from pipeline.logs.scan.text import Array, Text


@dataclass(frozen=True)
class Grants:
    """The cores that each job had on each of its hosts, ordered by job."""

    jobs: int
    job: Array
    host: Array  # into `names`
    cores: Array  # 0 where the log names the host but not the job's share of it
    names: pa.Array

    @staticmethod
    def of(jobs: int, job: Array, hosts: Text, cores: Array) -> Grants:
        """From entries in which a job may name a host many times."""
        codes, names = hosts.distinct()
        pair = job * len(names) + codes
        order = np.argsort(pair, kind="stable")
        pair = pair[order]
        first = np.flatnonzero(np.diff(pair, prepend=-1))
        totals = np.add.reduceat(cores[order], first) if len(first) else np.zeros(0)
        return Grants(jobs, pair[first] // len(names), pair[first] % len(names), totals, names)

    def host_counts(self) -> Array:
        return np.bincount(self.job, minlength=self.jobs).astype(float)

    def core_counts(self) -> Array:
        return np.bincount(self.job, self.cores, self.jobs).astype(float)

    def host_lists(self, wanted: Array | None = None) -> pa.Array:
        """Each job's host names; none for jobs outside the mask `wanted`."""
        kept = slice(None) if wanted is None else wanted[self.job]
        offsets = np.searchsorted(self.job[kept], np.arange(self.jobs + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, self.names.take(self.host[kept]))

    def joined_names(self) -> pa.Array:
        return Text.of(pc.binary_join(self.host_lists(), ",")).strings()

    def largest(self, valid: Array, shared: Array) -> pa.Table:
        """The largest grant on each host among the jobs in the mask `valid`, and among those in `shared`."""

        def among(jobs: Array) -> Array:
            cores = np.zeros(len(self.names))
            np.maximum.at(cores, self.host, np.where(jobs[self.job] & np.isfinite(self.cores), self.cores, 0))
            return cores

        return pa.table({"host": self.names, "cores": among(valid), "shared": among(shared)})


class HostSizes:
    """Cores by host: from `site.host_cores`, else from the grants seen there and on its siblings."""

    def __init__(self, seen: Iterable[pa.Table], configured: Mapping[str, int]) -> None:
        merged = pa.concat_tables(seen).group_by("host").aggregate([("cores", "max"), ("shared", "max")])
        self._names = merged["host"].combine_chunks()
        self._hashes = Text.of(self._names).hashes()
        hosts = self._names.to_pylist()
        given = np.array([_configured(host, configured) or 0 for host in hosts], float)
        cores, shared = merged["cores_max"].to_numpy(), merged["shared_max"].to_numpy()
        settled = (given > 0) | ((shared > 0) & (shared == cores))
        self._cores, self._unknown = np.where(given > 0, given, cores), ~settled
        alike = defaultdict(list)
        for number, host in enumerate(hosts):
            alike[re.sub(r"\d", "", host.lower().partition(".")[0])].append(number)
        for group in map(np.array, alike.values()):
            known, rest = self._cores[group[settled[group]]], group[~settled[group]]
            usual = median_high(known) if len(known) else self._cores[group].max()
            self._cores[rest] = np.maximum(self._cores[rest], usual)
            self._unknown[rest] = not len(known)

    def total_cores(self, host_lists: pa.Array, task_jobs: Array, task_hosts: Array) -> tuple[Array, Array]:
        """The cores of each job's hosts, and whether the size of any is unknown.

        A job that lists a host also holds those of its tasks, which are given as hashes.
        """
        listed = pc.list_parent_indices(host_lists).to_numpy()
        more = positions(np.ascontiguousarray(task_hosts), self._hashes)
        held = (more >= 0) & np.isin(task_jobs, listed)
        job = np.append(listed, task_jobs[held])
        host = np.append(pc.index_in(host_lists.flatten(), self._names).to_numpy(), more[held])
        job, host = np.divmod(np.unique(job * len(self._names) + host), len(self._names))
        cores, unknown = (
            np.bincount(job, each[host], len(host_lists)) for each in (self._cores, self._unknown)
        )
        return cores, unknown > 0


def _configured(host: str, configured: Mapping[str, int]) -> int | None:
    names = {host.lower(), host.lower().partition(".")[0]}
    sizes = (
        size for glob, size in configured.items() if any(fnmatchcase(name, glob.lower()) for name in names)
    )
    return next(sizes, None)
