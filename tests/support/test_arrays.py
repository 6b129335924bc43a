from collections import Counter

import numpy as np
import pytest

from pipeline.support.arrays import BATCH_ROWS, count_codes, distinct_rows


def test_codes_are_counted_across_batches():
    codes = np.random.default_rng(1).integers(0, 9, 2 * BATCH_ROWS + 5, np.int32)
    counts = Counter(codes.tolist())
    assert count_codes(codes, 11).tolist() == [counts[code] for code in range(11)]


@pytest.mark.parametrize("largest", [2, 2**32 - 1])
def test_rows_are_numbered_as_they_first_appear(largest):
    """With the larger values, a row does not fit in 64 bits."""
    columns = list(np.random.default_rng(2).choice([0, 1, largest], (4, BATCH_ROWS + 5)))
    rows, numbers = list(zip(*(column.tolist() for column in columns), strict=True)), {}
    codes, examples = distinct_rows(columns)
    assert codes.tolist() == [numbers.setdefault(row, len(numbers)) for row in rows]
    assert [rows[example] for example in examples] == list(numbers)
