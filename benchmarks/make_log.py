"""Write a synthetic log or job table: `python -m benchmarks.make_log FORMAT JOBS PATH`."""

import argparse
from pathlib import Path

from benchmarks.forms import FORMS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.make_log", description=__doc__)
    parser.add_argument("format", choices=FORMS)
    parser.add_argument("jobs", type=int)
    parser.add_argument("path", type=Path)
    parser.add_argument("--days", type=float, default=365)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    form = FORMS[given.format]
    form.write(given.path, form.workload(given.jobs, days=given.days, seed=given.seed))


if __name__ == "__main__":
    main()
