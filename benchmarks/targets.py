"""The kinds of target that cases have."""

from benchmarks.harness import MILLION, Bench, Result, Target
from benchmarks.inputs import written

# hpc-cost-simulator on a million jobs: its seconds, the log whose baseline took the seconds after it on the
# same two cores. It is not run here; its time is scaled by this run's baseline.
_SIMULATOR = {"lsf": (205, "lsf", 6.6), "slurm": (460, "slurm", 6.2), "report": (400, "lsf", 6.6)}
SIMULATOR_NOTE = (
    "† hpc-cost-simulator was not measured here. Its times on two cores for a million jobs (205 s for LSF, "
    "460 s for Slurm, 400 s to price and report) are scaled by this run's baseline over the baseline there."
)


def seconds(limit: float, size: int | None = MILLION) -> Target:
    return Target(lambda bench, result, jobs: result.run.seconds, "s", limit, size=size)


def megabytes(limit: float, size: int | None = MILLION) -> Target:
    return Target(lambda bench, result, jobs: result.run.peak_megabytes, "MB", limit, size=size)


def jobs_per_second(limit: float) -> Target:
    return Target(lambda bench, result, jobs: result.input.jobs / result.run.seconds, "jobs/s", limit, True)


def own_figure(unit: str, limit: float, *, at_least: bool = False, size: int | None = MILLION) -> Target:
    return Target(lambda bench, result, jobs: result.figure, unit, limit, at_least, size)


def times_baseline(limit: float) -> Target:
    def ratio(bench: Bench, result: Result, jobs: int) -> float:
        return result.run.seconds / bench.baseline_seconds(result.input)

    return Target(ratio, "x baseline", limit)


def times_slurm_baseline(limit: float) -> Target:
    """For work on a table: against a pass over the Slurm log of as many jobs."""

    def ratio(bench: Bench, result: Result, jobs: int) -> float:
        return result.run.seconds / bench.baseline_seconds(written("slurm")(bench.data, jobs))

    return Target(ratio, "x the Slurm baseline", limit)


def faster_than_simulator(work: str, limit: float) -> Target:
    its_seconds, log, its_baseline = _SIMULATOR[work]

    def ratio(bench: Bench, result: Result, jobs: int) -> float:
        baseline = bench.baseline_seconds(written(log)(bench.data, jobs))
        return its_seconds * baseline / its_baseline / result.run.seconds

    return Target(ratio, "x as fast as hpc-cost-simulator†", limit, at_least=True)


def times_case(name: str, limit: float, per: str | None = None) -> Target:
    """Time against another case's at the same size: whole, or per "job" or "byte" of input."""

    def cost(result: Result) -> float:
        amount = {None: 1, "job": result.input.jobs, "byte": result.input.megabytes}[per]
        return result.run.seconds / amount

    def ratio(bench: Bench, result: Result, jobs: int) -> float:
        return cost(result) / cost(bench.result(name, jobs))

    return Target(ratio, f"x {name}" + (f", per {per}" if per else ""), limit)


def seconds_over(name: str, limit: float) -> Target:
    def difference(bench: Bench, result: Result, jobs: int) -> float:
        return result.run.seconds - bench.result(name, jobs).run.seconds

    return Target(difference, f"s over {name}", limit)


def times_fewer_jobs(name: str, limit: float, size: int, fewer: int) -> Target:
    def ratio(bench: Bench, result: Result, jobs: int) -> float:
        return result.run.seconds / bench.result(name, fewer).run.seconds

    return Target(ratio, f"x {fewer:,} jobs", limit, size=size)
