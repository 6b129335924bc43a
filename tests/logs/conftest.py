import itertools
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from pipeline.jobs.ledger import Ledger
from pipeline.logs import pieces, read_logs
from pipeline.schedulers import FORMATS
from pipeline.settings import load_config
from pipeline.support.outputs import Outputs


@dataclass
class Parsed:
    table: pa.Table
    ledger: Ledger
    sidecars: dict[str, bytes]

    @property
    def jobs(self) -> pd.DataFrame:
        return self.table.to_pandas()

    @property
    def job(self) -> dict:
        (only,) = self.table.to_pylist()
        return only

    def column(self, name) -> list:
        return self.table[name].to_pylist()

    def assumed(self, setting) -> int:
        return sum(each.jobs for each in self.ledger.assumptions if each.setting == setting)


@pytest.fixture
def parse(tmp_path):
    """Read logs given as paths, or as text or bytes. `settings` are `--set` assignments.

    Every call also checks that nothing vanished.
    """
    calls = itertools.count()

    def run(*logs, settings=(), **options):
        folder = tmp_path / f"parse{next(calls)}"
        folder.mkdir()
        paths = [log if isinstance(log, Path) else folder / f"log{n}" for n, log in enumerate(logs)]
        for log, path in zip(logs, paths, strict=True):
            if log is not path:
                path.write_bytes(log.encode() if isinstance(log, str) else log)
        with (
            read_logs(paths, load_config(None, list(settings)), FORMATS, **options) as parsed,
            Outputs() as outputs,
        ):
            table, ledger = pa.concat_tables(parsed.batches()), parsed.ledger
            parsed.stage_sidecars(outputs, folder / "out")
            assert table.schema == parsed.schema
        table.validate(full=True)
        assert len(table) == ledger.jobs == ledger.records - ledger.invalid - sum(ledger.skipped.values())
        return Parsed(table, ledger, {path.name: path.read_bytes() for path in folder.glob("out/*")})

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    """Call it to have even small logs cut into many chunks."""

    def use(size=2000):
        monkeypatch.setattr(pieces, "CHUNK_BYTES", size)
        monkeypatch.setattr(pieces, "HEAD_BYTES", 8192)

    return use
