"""The unit of LSF's memory requests, which its logs leave out and only all jobs together can show."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.jobs import bare_memory
from pipeline.jobs.columns import MAX_MEM_GB
from pipeline.logs.merge.rules import WholeLogRules
from pipeline.logs.records import Note, Runs
from pipeline.logs.scan.text import Array
from pipeline.settings.model import Site
from pipeline.support.units import unit_gib

BARE_MEMORY = "bare_memory"  # a pending column: a job's whole request, in the unit that is still to be chosen
UNIT_NOTE = Note("site.lsf.memory_unit", "Memory requests without a unit were read as {}, {}.")


class LsfRules(WholeLogRules):
    def evidence(self, runs: Runs, valid: Array) -> Array:
        known = runs.pending[BARE_MEMORY], runs.columns["used_mem_gb"], runs.columns["num_hosts"]
        return bare_memory.evidence(*(values[valid] for values in known))

    def worded(self, note: Note, evidence: Array, site: Site) -> Note:
        if note != UNIT_NOTE:
            return note
        return Note(note.setting, note.text.format(*bare_memory.choose_unit(site.lsf.memory_unit, evidence)))

    def settled(self, columns: Mapping[str, pa.Array], evidence: Array, site: Site) -> dict[str, pa.Array]:
        if BARE_MEMORY not in columns:
            return {}
        unit, _ = bare_memory.choose_unit(site.lsf.memory_unit, evidence)
        size = pc.multiply(columns[BARE_MEMORY], unit_gib(unit))
        size = pc.if_else(pc.less_equal(size, MAX_MEM_GB), size, None)
        return {"requested_mem_gb": pc.coalesce(columns["requested_mem_gb"], size)}
