"""What `parse` returns and stage two accepts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.jobs.ledger import Ledger

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Parsed:
    ledger: Ledger
    _load: Callable[[], "pd.DataFrame"] = field(repr=False)

    @cached_property
    def jobs(self) -> "pd.DataFrame":
        """The job table. One that went to a file is read back on first use, with its standard columns."""
        return self._load()
