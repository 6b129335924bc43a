"""Times one part of stage two inside a process: `python -m benchmarks.parts PART TABLE` prints the figure."""

import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import pipeline
from pipeline.api.loading import load_scenario
from pipeline.costing.placement.layout import Layout
from pipeline.costing.placement.replay.loop import Replay
from pipeline.costing.placement.shared_fleet import replay_fleet
from pipeline.costing.scenario import Scenario
from pipeline.render.excel.workbook import write_workbook
from pipeline.render.html.page import report_page
from pipeline.settings.model import Placement
from pipeline.support.arrays import Array
from pipeline.support.progress import silent


def _second_run_seconds(work: Callable[[], object]) -> float:
    """The first run loads compiled code and templates."""
    work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _timed_replay(base: Scenario, placement: Placement) -> tuple[float, Replay]:
    """Jobs a second, with routing and sorting, and what the replay gave."""
    inputs, results = (base.matching, placement, base.selection.period, base.tokens, base.token_limits), []
    seconds = _second_run_seconds(lambda: results.append(replay_fleet(*inputs).result))
    if (results[-1].placed.pool < 0).mean() > 0.01:
        sys.exit("jobs were left out")
    return len(base.jobs) / seconds, results[-1]


def replay_rate(table: Path, least_instances: int = 0) -> float:
    """On automatic pools with no caps."""
    base = load_scenario(table, None, silent)
    rate, result = _timed_replay(base, base.placement)
    if result.peak_nodes.max() < least_instances:
        sys.exit(f"at most {result.peak_nodes.max()} instances ran in a pool")
    return rate


def most_queued(arrival: Array, wait_seconds: Array, boot_seconds: float) -> int:
    """At one moment. A job whose instances are booting has left the queue."""
    queued = wait_seconds > boot_seconds
    joined = np.sort(arrival[queued])
    left = np.sort(arrival[queued].astype(float) + wait_seconds[queued] - boot_seconds)
    return int((np.arange(1, len(joined) + 1) - np.searchsorted(left, joined, "right")).max(initial=0))


def queued_replay_rate(table: Path, least_queued: int = 100_000) -> float:
    """With pools capped at their mean use, and small jobs first."""
    base = load_scenario(table, None, silent).vary(layout=Layout(cap_level=0, size_delay_hours=1))
    placement = base.placement
    rate, result = _timed_replay(base, placement)
    arrival = base.jobs.arrival(placement.arrival)
    if (most := most_queued(arrival, result.placed.wait_seconds, placement.boot_seconds)) < least_queued:
        sys.exit(f"at most {most:,} jobs queued at once")
    return rate


def license_slowdown(table: Path) -> float:
    """The replay's time over that of the same jobs without their licences."""
    licensed = load_scenario(table, None, silent)
    plain = load_scenario(pd.read_parquet(table).drop(columns="licenses"), None, silent)
    return _timed_replay(plain, plain.placement)[0] / _timed_replay(licensed, licensed.placement)[0]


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
    "queued": queued_replay_rate,
    "licensed": license_slowdown,
    "reprice": repricing_seconds,
    "files": page_and_workbook_seconds,
    "page": lambda table: len(report_page(pipeline.report(table)).encode()) / 1e6,
}

if __name__ == "__main__":
    print(PARTS[sys.argv[1]](Path(sys.argv[2])))
