"""A scheduler that the machinery has never seen needs only the contract."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs import read_logs
from pipeline.logs.formats import Format, Reader, Unreadable
from pipeline.logs.merge.rules import WholeLogRules
from pipeline.logs.records import Fields, Records, Runs
from pipeline.logs.scan.cells import Cells
from pipeline.settings import load_config
from tests.logs.builders import T0

COLUMNS = ("job_id", "num_cores", "start_time", "finish_time")


@dataclass(frozen=True)
class Toy(Reader):
    def read(self, block, options):
        records = Records(block.lines())
        cells = Cells.split(records.text, b",")
        fields = Fields.of(records, {name: cells.cell(at) for at, name in enumerate(COLUMNS)})
        return Runs(fields, fields.as_logged({name: name for name in COLUMNS}, options))


class GibForEachCoreInTheLog(WholeLogRules):
    def evidence(self, runs, valid):
        return runs.columns["num_cores"][valid].sum()

    def settled(self, columns, evidence, site):
        return {"requested_mem_gb": pc.coalesce(columns["requested_mem_gb"], evidence.item())}


def refuse(head):
    raise Unreadable("looks like another format")


def test_chunks_duplicates_invalid_records_and_whole_log_rules_come_free(tmp_path, small_chunks):
    small_chunks()
    lines = [f"{job},2,{T0},{T0 + 60}\n" for job in [*range(1000), 7]]
    (tmp_path / "log").write_text("".join(lines) + "junk\n")
    formats = {
        "other": Format("other", refuse, WholeLogRules()),
        "toy": Format("toy", lambda head: Toy(), GibForEachCoreInTheLog()),
    }
    with read_logs([tmp_path / "log"], load_config(), formats) as parsed:
        jobs, invalid = pa.concat_tables(parsed.batches()), list(parsed.invalid_records())
    assert (len(jobs), parsed.ledger.skipped) == (1000, {"duplicate": 1})
    assert set(jobs["max_mem_gb"].to_pylist()) == {2 * 1001}
    assert [(heading.splitlines()[0], record) for heading, record in invalid] == [(b"# line 1002", b"junk\n")]
