"""What `parse` returns and stage two accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

lazy import pandas as pd

from pipeline.jobs.ledger import Ledger
from pipeline.support.overview import Overview

# A dataclass reads its annotations, which would load pandas. An alias is read only when asked.
type _Loader = Callable[[], pd.DataFrame]


@dataclass(frozen=True, repr=False, eq=False)
class Parsed(Overview):
    ledger: Ledger
    _load: _Loader

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """The job table. One that went to a file is read back on first use, with its standard columns."""
        return self._load()

    def overview(self) -> dict[str, object]:
        ledger = self.ledger
        counts = {
            "records": ledger.records,
            "jobs": ledger.jobs,
            "skipped": sum(ledger.skipped.values()),
            "invalid": ledger.invalid,
            "unread files": len(ledger.unread_files),
        }
        return {label: f"{count:,}" for label, count in counts.items()}

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the jobs themselves: their file may be gone or replaced by the time it is opened."""
        return {"ledger": self.ledger, "jobs": self.jobs}
