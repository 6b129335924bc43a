"""Time every command and format on synthetic inputs, on two cores, and print a Markdown table.

Each time and memory figure is of a whole process. The baseline is one pass of csv.reader over the same
input. Exits with 1 if a target is missed, and 2 if a case did not do its work.
"""

import argparse
import os
import platform
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks import table
from benchmarks.cases import CASES
from benchmarks.harness import MILLION, TEN_MILLION, THOUSAND, Bench
from benchmarks.targets import SIMULATOR_NOTE


def _size(text: str) -> int:
    return int(text.lower().replace("k", "000").replace("m", "000000"))


def _arguments(given: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="CASE", help="regular expressions for the cases to run; default all")
    add("--list", action="store_true", help="name the cases and stop")
    add("--sizes", nargs="+", type=_size, default=[THOUSAND, MILLION], metavar="JOBS", help="default 1k 1m")
    add("--ten-million", action="store_true", help="add that size; a log then takes up to 12 GB")
    add("--repeats", type=int, default=1, metavar="N", help="take the quickest of N runs")
    add("--data", type=Path, default=Path(__file__).parent / "data", metavar="DIR", help="keeps the inputs")
    return parser.parse_args(given)


def _pin_to_two_cores() -> str:
    if not hasattr(os, "sched_setaffinity"):
        return f"{os.cpu_count()} cores, not pinned"
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    cores = len(os.sched_getaffinity(0))
    # Arrow and the numerical libraries would otherwise start a thread for every core of the machine.
    os.environ["OMP_NUM_THREADS"] = str(cores)
    return f"pinned to {cores} cores"


def main(given: Sequence[str] | None = None) -> int:
    options = _arguments(given)
    patterns = options.patterns or [""]
    chosen = [case for case in CASES.values() if any(re.search(text, case.name) for text in patterns)]
    if not chosen:
        print("No case matches. See --list.", file=sys.stderr)
        return 2
    if options.list:
        print(*(case.name for case in chosen), sep="\n")
        return 0
    sizes = sorted({*options.sizes, *[TEN_MILLION] * options.ten_million})
    options.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data.resolve(), CASES, options.repeats)
    machine = f"{platform.system()} {platform.machine()}, {_pin_to_two_cores()}"
    print(f"Python {platform.python_version()} on {machine}. Inputs are synthetic, except RICC.\n")
    print(table.HEADER, flush=True)
    verdicts: Counter[str] = Counter()
    for case in chosen:
        # Sizes past a case's largest come to the same run, which is shown once.
        capped = [size for size in sizes if size >= case.max_jobs]
        for size in [size for size in sizes if size < case.max_jobs] + capped[:1]:
            line, verdict = table.row(bench, case, size)
            print(line, flush=True)
            verdicts[verdict or "without a target"] += 1
    print(f"\n{SIMULATOR_NOTE}\n")
    print(", ".join(f"{verdict}: {count}" for verdict, count in verdicts.items()))
    return 2 if verdicts["failed"] else 1 if verdicts["miss"] else 0


if __name__ == "__main__":
    sys.exit(main())
