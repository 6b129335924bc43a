"""The time for which an instance is billed, in either placement mode."""

import math

from pipeline.support.jit import step

MIN_BILLED_SECONDS = 60


@step
def interrupted_seconds(run_seconds: float, per_hour: float) -> float:
    """The expected time to finish a run that starts again after each interruption."""
    if per_hour == 0:
        return run_seconds
    # Past e^20 attempts a run never finishes; the cap keeps the figure finite.
    return math.expm1(min(run_seconds * (per_hour / 3600), 20.0)) * (3600 / per_hour)
