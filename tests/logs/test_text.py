"""The kernels against Python's own parsers, on seeded random text."""

import random
import re
from datetime import UTC, datetime

import numpy as np
import pytest

from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.clocks import read_times
from pipeline.logs.scan.text import Text


def texts(alphabet, longest):
    chance = random.Random(alphabet)
    return ["".join(chance.choices(alphabet, k=chance.randrange(longest))) for _ in range(1000)]


def cells_of(cells):
    columns = [cells.cell(index) for index in range(cells.count.max())]
    return [[column[row].decode() for column in columns[:count]] for row, count in enumerate(cells.count)]


@pytest.mark.parametrize("separator", ["|", "|#"])
def test_split(separator):
    rows = [f"<{row}>" for row in texts("ab|#", 200)]
    assert cells_of(Cells.split(Text.of(rows), separator.encode())) == [row.split(separator) for row in rows]


def test_words():
    rows = [row.strip() or "a" for row in texts('aaab "', 200)]
    cells, unclosed = Cells.words(Text.of(rows))
    assert unclosed.tolist() == [row.count('"') % 2 == 1 for row in rows]
    found = [[word.lstrip() for word in words] for words in cells_of(cells)]
    assert found == [re.findall(r'(?:"[^"]*"?|[^ "])+', row) for row in rows]


def test_numbers():
    rows = [*texts("0123456789.-x", 9), "1.79997e+06", "5e-01"]

    def slowly(text):
        try:
            return float(text or "nan")
        except ValueError:
            return np.inf

    np.testing.assert_allclose(Text.of(rows).numbers(), [slowly(row) for row in rows], rtol=1e-15)


def test_durations():
    good = {"90": 90, "01:30.250": 90.25, "100:00:01": 360_001, "4-04:00:00": 360_000}
    cases = (
        good
        | dict.fromkeys(["", "UNLIMITED"], np.nan)
        | dict.fromkeys(["1:", "1-2", "1:2:3:4", "-5"], np.inf)
    )
    np.testing.assert_equal(Text.of(list(cases)).seconds(), list(cases.values()))


def test_times():
    seconds = np.random.default_rng(0).integers(0, 4_102_444_800, 2000).tolist()
    rows = [f"{datetime.fromtimestamp(each, UTC):%Y-%m-%dT%H:%M:%S}" for each in seconds]
    assert read_times(Text.of(rows))[0].tolist() == seconds
    bad = ["2025-02-29T00:00:00", "2026-13-01T00:00:00", "2026-01-01T24:00:00", "2026-01-01T00:00:00 CET"]
    assert np.isposinf(read_times(Text.of(bad))[0]).all()
