"""What is particular to the jobs.csv of AWS's hpc-cost-simulator."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.jobs import bare_memory
from pipeline.jobs.columns import MAX_CORES, MAX_MEM_GB, span_seconds
from pipeline.settings.model import Lsf
from pipeline.support.clock import RUN_SLACK_SECONDS
from pipeline.support.units import PREFIXES, unit_gib
from pipeline.tables import Rows, Sheet, durations

COLUMNS = pa.schema(
    (name, pa.string())
    for name in ("ineligible_pend_time", "run_time", "ru_utime", "ru_stime", "resource_request")
)

MARK = {b"written_by": b"hpc-cost-simulator"}  # the metadata of batches read from its tables

_REQUEST = (
    r"rusage\[(?:[^\]]*[^\]\w])?mem=(?P<amount>\d{1,15}(?:\.\d+)?)(?P<unit>[KMGT]?)B?(?P<scope>(?:/\w+)?)"
)
_GPUS = r"rusage\[(?:[^\]]*[^\]\w])?ngpus\w*=(?P<amount>\d{1,4})(?:\.\d+)?(?P<scope>(?:/task)?)"


def wrote(sheet: Sheet) -> bool:
    return "ineligible_pend_time" in sheet.names and "run_time" in sheet.names


class Converter:
    """Adds that tool's durations and LSF's GPUs to a batch, and repairs the LSF memory requests that it read as KB."""

    def __init__(self, sheet: Sheet, lsf: Lsf) -> None:
        self._sheet = sheet
        self._lsf = lsf
        self._repaired: list[int] = []  # by batch; threads append

    def columns(self, rows: Rows, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """A duration that cannot be read, or that the job's own times contradict, is left empty."""
        run = pc.round(durations.seconds(rows.column("run_time"))).cast(pa.int64())
        span = span_seconds(columns)
        run = pc.if_else(pc.less_equal(run, pc.add(span, RUN_SLACK_SECONDS)), run, None)
        cpu = pc.add(durations.seconds(rows.column("ru_utime")), durations.seconds(rows.column("ru_stime")))
        return {
            "run_seconds": pc.coalesce(columns["run_seconds"], run),
            "cpu_seconds": pc.coalesce(columns["cpu_seconds"], cpu),
            "max_mem_gb": self._memory(rows, columns),
            "num_gpus": pc.coalesce(columns["num_gpus"], _gpus(rows.column("resource_request"), columns)),
        }

    def report(self) -> None:
        if count := sum(self._repaired):
            logging.getLogger("hpccost").warning(
                f"{self._sheet.source}: hpc-cost-simulator read LSF's memory requests as KB. "
                f"For {count:,} jobs they were read again from resource_request, with bare numbers in "
                f"{self._bare_unit()}. Set site.lsf.memory_unit if your site uses another unit."
            )

    def _bare_unit(self) -> str:
        unit = self._lsf.memory_unit
        return (self._sheet.convention(_unit_evidence) or "MB") if unit == "auto" else unit

    def _memory(self, rows: Rows, columns: dict[str, pa.Array]) -> pa.Array:
        stated = columns["max_mem_gb"]
        request = pc.extract_regex(rows.column("resource_request"), _REQUEST)
        amount, stated_gib = _amounts(request), stated.to_numpy(zero_copy_only=False)
        read_as_kb = (amount > 0) & np.isclose(stated_gib, amount * unit_gib("KB"), rtol=0.01, atol=0)
        if not read_as_kb.any():
            return stated
        unit, scope = (pc.struct_field(request, name).fill_null("") for name in ("unit", "scope"))
        unit = pc.if_else(pc.equal(unit, ""), self._bare_unit()[0], unit)
        scope = pc.if_else(pc.equal(scope, ""), f"/{self._lsf.memory_scope}", scope)
        factors = np.array([unit_gib(each) for each in PREFIXES])
        gib = amount * factors[pc.index_in(unit, pa.array(list(PREFIXES)))]
        gib *= np.asarray(pc.if_else(pc.equal(scope, "/task"), columns["num_cores"], 1))
        wrong = read_as_kb & (gib > stated_gib * 1.5)
        rows.refuse(wrong & (gib > MAX_MEM_GB), "resource_request", "is too large. Set site.lsf.memory_unit.")
        self._repaired.append(int(wrong.sum()))
        return pc.if_else(wrong, gib, stated)


def _gpus(text: pa.Array, columns: dict[str, pa.Array]) -> pa.Array:
    request = pc.extract_regex(text, _GPUS)
    per_task = pc.equal(pc.struct_field(request, "scope"), "/task")
    times = pc.if_else(per_task, columns["num_cores"], columns["num_hosts"]).fill_null(1)
    return pa.array((_amounts(request) * np.asarray(times)).clip(0, MAX_CORES).astype(np.int32))


def _amounts(request: pa.Array) -> NDArray[np.float64]:
    return np.asarray(pc.struct_field(request, "amount").cast(pa.float64()).fill_null(0))


def _unit_evidence(text: pa.Array, _: pa.DataType) -> str | None:
    request = pc.extract_regex(text, _REQUEST).drop_null()
    bare = _amounts(request.filter(pc.equal(request.field("unit"), "")))
    if not len(bare):
        return None
    unknown = np.full(len(bare), np.nan)  # the table has no peaks that can be trusted
    return bare_memory.choose_unit("auto", bare_memory.evidence(bare, unknown, unknown))[0]
