"""The time for which an instance is billed, in either placement mode."""

from typing import Any

import numpy as np

MIN_BILLED_SECONDS = 60


def interrupted_seconds(run_seconds: Any, per_hour: float) -> Any:
    """The expected time to finish a run, or each of many, that starts again after each interruption."""
    if per_hour == 0:
        return run_seconds
    # Past e^20 attempts a run never finishes; the cap keeps the figure finite.
    return np.expm1(np.minimum(run_seconds * (per_hour / 3600), 20.0)) * (3600 / per_hour)
