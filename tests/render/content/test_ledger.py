"""What became of every record, as `parse` prints it."""

import subprocess
import sys

from pipeline.jobs.ledger import Assumption, FileLedger, Ledger
from pipeline.render.content.ledger import ledger_summary
from tests.render.support import printed


def test_the_ledger_accounts_for_every_record():
    files = (
        FileLedger("logs/a", "slurm", 10, 6, 1, {"step": 3}, sidecar="a.invalid_records.txt"),
        *(FileLedger(f"notes/{number}", None, note="not a log") for number in range(20)),
    )
    ledger = Ledger(
        10, 6, 1, {"step": 3}, files, (Assumption("site.timezone", "Times were read as UTC.", 6),)
    )
    shown = " ".join(printed(ledger_summary(ledger)).split())
    assert shown.startswith("Read 6 jobs from 10 records in 1 file (slurm). 6 jobs 3 skipped: step 1 invalid")
    assert "notes/7: not a log - and 12 more" in shown
    assert "a.invalid_records.txt: 1 record" in shown
    assert shown.endswith("Times were read as UTC. (6 jobs; site.timezone)")


def test_printing_a_ledger_loads_nothing_heavy():
    code = "import sys, pipeline.render.content.ledger; exit(bool({'pandas', 'numpy', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
