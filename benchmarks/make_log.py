"""Write a synthetic log or job table: `python -m benchmarks.make_log FORMAT JOBS PATH`."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.forms import FORMS
from pipeline.synthetic import generate_farm


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.make_log", description=__doc__)
    parser.add_argument("format", choices=FORMS)
    parser.add_argument("jobs", type=int)
    parser.add_argument("path", type=Path)
    parser.add_argument("--days", type=float, default=365)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--farm", action="store_true", help="a year of a chip-design farm, with licences")
    given = parser.parse_args()
    form = FORMS[given.format]
    workload = generate_farm if given.farm else partial(form.workload, days=given.days)
    form.write(given.path, workload(given.jobs, seed=given.seed))


if __name__ == "__main__":
    main()
