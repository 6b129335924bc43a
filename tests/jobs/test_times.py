import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from pipeline.jobs.times import local_to_utc


def convert(texts, zone, **options):
    naive = pa.array([text and datetime.fromisoformat(text) for text in texts], pa.timestamp("s"))
    return [
        time and time.strftime("%m-%d %H:%M") for time in local_to_utc(naive, zone, **options).to_pylist()
    ]


def test_both_daylight_saving_changes():
    times = ["2026-03-29 01:59", "2026-03-29 02:30", "2026-03-29 03:00", "2026-10-25 02:30", None]
    spring = ["03-29 00:59", "03-29 01:30", "03-29 01:00"]
    assert convert(times, "Europe/Brussels") == [*spring, "10-25 00:30", None]
    assert convert(times, "Europe/Brussels", later=True) == [*spring, "10-25 01:30", None]


def test_a_skipped_half_hour():
    assert convert(["2026-10-04 02:15"], "Australia/Lord_Howe") == ["10-03 15:45"]


def test_empty_and_corrupt_times_do_not_raise():
    assert convert([], "Asia/Tokyo") == []
    assert len(convert(["0001-01-02", "9999-12-30"], "Asia/Tokyo")) == 2


@pytest.mark.parametrize(
    "zone",
    [
        "UTC",
        "America/Santiago",
        "America/Havana",
        "Australia/Lord_Howe",
        "Europe/Dublin",
        "Africa/Casablanca",
    ],
)
def test_every_instant_comes_back_from_its_wall_clock(zone):
    jitter = random.Random(1)
    start = datetime(2025, 1, 1, tzinfo=UTC)
    instants = [start + timedelta(seconds=1500 * step + jitter.randrange(1500)) for step in range(21_000)]
    local = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    naive = pa.array([time.replace(tzinfo=None) for time in local], pa.timestamp("s"))
    by_fold = [local_to_utc(naive, zone, later=later).to_pylist() for later in (False, True)]
    assert [by_fold[time.fold][row] for row, time in enumerate(local)] == instants
