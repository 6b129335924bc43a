import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pipeline.support.clock import Clock, run_to_utc, to_utc


def clock(times):
    seconds = np.array([time.replace(tzinfo=UTC).timestamp() if time else np.nan for time in times])
    return Clock(seconds, np.ones(len(times), bool))


def written(*texts):
    return clock([text and datetime.fromisoformat(text) for text in texts])


def shown(seconds):
    return [
        None if np.isnan(each) else f"{datetime.fromtimestamp(each, UTC):%m-%d %H:%M}" for each in seconds
    ]


def convert(texts, zone, **options):
    return shown(to_utc(written(*texts), zone, **options))


@pytest.mark.parametrize(
    ("submit", "start", "finish", "span", "expected"),
    [
        ("00:00", "02:10", "02:20", 600, ("00:10", "00:20")),
        ("00:00", "02:10", "02:20", 4200, ("00:10", "01:20")),
        ("00:00", "02:50", "02:10", np.nan, ("00:50", "01:10")),
        ("00:00", "02:50", "03:00", 600, ("01:50", "02:00")),
        ("00:40", "02:10", "02:20", 600, ("01:10", "01:20")),
    ],
)
def test_a_run_in_the_hour_that_autumn_repeats(submit, start, finish, span, expected):
    submit, start, finish = (written(f"2026-10-25 {time}") for time in (submit, start, finish))
    found = run_to_utc(submit.seconds, start, finish, np.array([span]), "Europe/Brussels")
    assert shown(np.concatenate(found)) == [f"10-25 {time}" for time in expected]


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
    by_fold = [to_utc(clock(local), zone, later=later) for later in (False, True)]
    assert [by_fold[time.fold][row] for row, time in enumerate(local)] == [
        each.timestamp() for each in instants
    ]
