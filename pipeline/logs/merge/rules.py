"""What a scheduler may decide once all its logs have been read. Each rule does nothing unless overridden."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from pipeline.logs.records import Note, Runs
from pipeline.logs.scan.text import Array
from pipeline.settings.model import Site


class Overlap(NamedTuple):
    """The rows of one chunk whose first seconds are also covered by other rows of the same job."""

    rows: Array
    until: Array  # epoch seconds; a row that ends by then is a duplicate
    continues: Array  # the rows that only carry on an earlier one, and so did not wait
    note: Note


class WholeLogRules:
    """An `index` is the `INDEX` of one chunk. `evidence` is summed over the chunks of one cluster's logs."""

    def evidence(self, runs: Runs, valid: Array) -> Array | int:
        """Counts from one chunk's runs in the mask `valid`, whatever their dates. It may run on another machine."""
        return 0

    def cluster_of_unnamed(self, indexes: Sequence[Array]) -> int:
        """The code of the cluster that runs without one belong to, or 0."""
        return 0

    def overlaps(self, indexes: Sequence[Array]) -> Mapping[int, Overlap]:
        """By position in `indexes`, once second copies are gone."""
        return {}

    def worded(self, note: Note, evidence: Array, site: Site) -> Note:
        """The final wording of a note that could not be worded until the evidence was in."""
        return note

    def settled(self, columns: Mapping[str, pa.Array], evidence: Array, site: Site) -> dict[str, pa.Array]:
        """The columns of a chunk that change. `columns` has those of `Runs.pending` that hold any value."""
        return {}
