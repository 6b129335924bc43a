"""Which hosts a job ran on, and how large the hosts of exclusive jobs are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.text import Array, Text


@dataclass(frozen=True)
class Grants:
    """The cores that each job had on each of its hosts, ordered by job."""

    jobs: int
    job: Array
    host: Array  # into `names`
    cores: Array  # 0 where the log names the host but not the job's share of it
    names: pa.Array

    @staticmethod
    def of(jobs: int, job: Array, hosts: Text, cores: Array) -> "Grants":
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

    def largest(self, valid: Array) -> pa.Table:
        """The largest grant on each host, among the jobs in the mask `valid`."""
        cores = np.zeros(len(self.names))
        np.maximum.at(cores, self.host, np.where(valid[self.job] & np.isfinite(self.cores), self.cores, 0))
        return pa.table({"host": self.names, "cores": cores})


class HostSizes:
    """Cores by host: from `site.host_cores`, else the largest grant seen there."""

    def __init__(self, seen: Iterable[pa.Table], configured: Mapping[str, int]) -> None:
        largest: dict[str, float] = {}
        for table in seen:
            for host, cores in zip(
                table["host"].to_pylist(), table["cores"].to_numpy().tolist(), strict=True
            ):
                largest[host] = max(cores, largest.get(host, 0))
        self._names = pa.array(largest, pa.string())
        self._cores = np.array([_configured(host, configured) or cores for host, cores in largest.items()])

    def total_cores(self, host_lists: pa.Array) -> Array:
        cores = self._cores[pc.index_in(host_lists.flatten(), self._names).to_numpy()]
        return np.bincount(pc.list_parent_indices(host_lists).to_numpy(), cores, len(host_lists))


def _configured(host: str, configured: Mapping[str, int]) -> int | None:
    names = {host.lower(), host.lower().partition(".")[0]}
    sizes = (
        size for glob, size in configured.items() if any(fnmatchcase(name, glob.lower()) for name in names)
    )
    return next(sizes, None)
