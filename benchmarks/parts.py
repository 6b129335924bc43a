"""Times one part of stage two inside a process: `python -m benchmarks.parts PART TABLE` prints the figure."""

import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import pipeline
from pipeline.analyses.report.cluster import describe_cluster
from pipeline.costing.placement.shared_fleet import replay_fleet
from pipeline.render.excel.workbook import write_workbook
from pipeline.render.html.page import report_page


def _second_run_seconds(work: Callable[[], object]) -> float:
    """The first run loads compiled code and templates."""
    work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def replay_rate(table: Path, least_instances: int = 0) -> float:
    """Jobs a second, with choosing the pools, routing and sorting."""
    config = pipeline.load_config(None, {"placement.mode": "shared"})
    base = pipeline.scenario(table, config)
    selection, matching = base.selection, base.matching

    def run() -> None:
        result = replay_fleet(matching, config.placement, selection.period).result
        if result.peak_nodes.max() < least_instances or (result.placed.pool < 0).mean() > 0.01:
            sys.exit(f"at most {result.peak_nodes.max()} instances ran in a pool, or jobs were left out")

    return len(selection.jobs) / _second_run_seconds(run)


def sharing_aside_seconds(table: Path) -> float:
    """What the replay beside a per-job headline costs."""
    base = pipeline.scenario(table)
    return _second_run_seconds(lambda: describe_cluster(base) or sys.exit("there was no replay"))


def repricing_seconds(table: Path) -> float:
    """The slowest of a change of discount, of a bill line and of fixed commitments."""
    base = pipeline.scenario(table)
    changes = [{"prices.discount": 0.1}, {"cloud.s3.gib": 5000}, {"savings_plans.commitments.compute": 50}]
    if not base.cost:
        sys.exit("nothing was priced")
    return max(timeit.timeit(lambda change=change: base.vary(change).cost, number=1) for change in changes)


def page_and_workbook_seconds(table: Path) -> float:
    report = pipeline.report(table)
    start = time.perf_counter()
    Path("report.html").write_text(report_page(report), "utf-8")
    write_workbook(Path("report.xlsx"), report, None)
    return time.perf_counter() - start


PARTS: dict[str, Callable[[Path], float]] = {
    "replay": replay_rate,
    "crowded": lambda table: replay_rate(table, 10_000),
    "aside": sharing_aside_seconds,
    "reprice": repricing_seconds,
    "files": page_and_workbook_seconds,
    "page": lambda table: len(report_page(pipeline.report(table)).encode()) / 1e6,
}

if __name__ == "__main__":
    print(PARTS[sys.argv[1]](Path(sys.argv[2])))
