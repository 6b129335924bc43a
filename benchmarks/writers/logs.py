"""Write a generated workload as a scheduler's log."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers import lsf, pbs, sge
from benchmarks.writers.fields import all_fields
from pipeline.synthetic import write_sacct_log
from pipeline.synthetic.fields import Fields


@dataclass(frozen=True)
class LogFormat:
    records: Callable[[Fields], pa.Array]
    header: str = ""
    separator: str = ""  # between records, beyond their own line ends
    footer: str = ""

    def write(self, path: Path, batches: Iterable[pa.Table]) -> None:
        with path.open("wb") as log:
            log.write(self.header.encode())
            for index, jobs in enumerate(filter(len, batches)):
                records = self.records(all_fields(jobs))
                text = pc.binary_join(pa.ListArray.from_arrays([0, len(records)], records), self.separator)
                log.write(self.separator.encode() if index else b"")
                log.write(text[0].as_buffer())
            log.write(self.footer.encode())


FORMATS = {
    "lsf": LogFormat(lsf.records).write,
    "slurm": write_sacct_log,
    "pbs": LogFormat(pbs.records).write,
    "sge": LogFormat(sge.records, sge.HEADER).write,
}


def write_log(path: Path, format: str, batches: Iterable[pa.Table]) -> None:
    """Write batches from `generate` in one of `FORMATS`."""
    FORMATS[format](path, batches)
