"""A stand-in for sacct, for `collect`. It honours the window and `--jobs`, and prints fixed columns.

`inputs.slurm_root` copies it to `bin/sacct`, with the runs in `runs.db` beside that folder.
"""

import sqlite3
import sys
from pathlib import Path

if __name__ == "__main__":
    options = dict(word[2:].split("=", 1) for word in sys.argv[1:] if "=" in word)
    ids = options["jobs"].split(",") if "jobs" in options else []
    database = sqlite3.connect(Path(__file__).parents[1] / "runs.db")
    # No run lasts over a week, which lets the index bound the search.
    chosen = f"id IN ({','.join('?' * len(ids))}) AND +finish" if ids else "finish"
    rows = database.execute(
        f"SELECT text FROM runs WHERE {chosen} BETWEEN ? AND date(?, '+8 days') AND start < ?",
        [*ids, options["starttime"], options["endtime"], options["endtime"]],
    )
    sys.stdout.write("".join(text for (text,) in [*database.execute("SELECT text FROM header"), *rows]))
