"""Dates and times in a job table."""

import pytest

from pipeline.support.errors import HpccostError
from tests.jobs.builders import HEADER
from tests.logs.builders import utc


@pytest.mark.parametrize(
    ("start", "finish"),
    [
        ("2026-03-01T13:05:00Z", "2026-03-14t00:00:00z"),
        ("2026-03-01T14:05:00", "2026-03-14T00:00:00Z"),
        ("2026-03-01T18:35:00+05:30", "2026-03-13 20:00:00.000-0400"),
        ("2026-03-01 14:05", "2026-03-14 01:00"),
        ("2026/3/1 14:05", "2026/3/14 1:00"),
        ("3/1/2026 14:05", "3/14/2026 1:00"),
        ("3/1/26 2:05 PM", "3/14/26 1:00:00 AM"),
        ("01/03/2026 14:05", "14/03/2026 01:00"),
        ("01-03-2026 14:05", "14-03-2026 12:00 am UTC"),
        ("01.03.2026 14:05", "14.03.26 01:00"),
        ("1-Mar-26 14:05", "14 March 2026 01:00"),
        ("1. 3. 2026 14:05", "14. Mar 2026 1:00"),
        ("01 03 2026 8:05-05", "14 03 2026 1:00"),
        ("1772370300", "1773446400.0"),
    ],
)
def test_date_spellings(sheet, start, finish):
    (job,) = sheet(HEADER, f"1,1,1,1,,{start},{finish}", settings=["site.timezone=Europe/Brussels"])
    assert (job["start_time"], job["finish_time"]) == (utc("2026-03-01 13:05"), utc("2026-03-14"))


def test_the_date_order_comes_from_the_whole_file(sheet, monkeypatch):
    monkeypatch.setattr("pipeline.tables.files.BLOCK_BYTES", 200)
    early = [HEADER] + ["1,1,1,1,,01/02/2026 08:00,01/02/2026 09:00"] * 40
    for last, expected in (("13/02/2026", "2026-02-01 08:00"), ("02/13/2026", "2026-01-02 08:00")):
        assert sheet(*early, f"2,1,1,1,,{last},{last}")[0]["start_time"] == utc(expected)
    with pytest.raises(HpccostError, match=r"line 2, column start_time: .* the day or the month first"):
        sheet(*early)


def test_dates_in_both_orders_are_refused(sheet):
    with pytest.raises(HpccostError, match=r"line 3, column start_time: .* does not have the day first"):
        sheet(HEADER, "1,1,1,1,,13/02/2026,13/02/2026", "2,1,1,1,,02/13/2026,02/13/2026")


@pytest.mark.parametrize("mark", "/-.")
def test_a_short_year_is_read_only_where_its_place_is_clear(sheet, mark):
    def starts(*days):
        rows = (f"a,8,64,1,,{day} 09:15,{day} 10:00".replace("/", mark) for day in days)
        return [str(row["start_time"].date()) for row in sheet(HEADER, *rows)]

    for days in (["26/03/02"], ["26/03/02", "26/03/27"], ["25/12/30", "26/01/02"]):
        with pytest.raises(HpccostError, match="year first or last"):
            starts(*days)
    assert starts("13/03/26", "14/03/26") == ["2026-03-13", "2026-03-14"]
    assert starts("14/03/26", "14/03/2026") == ["2026-03-14", "2026-03-14"]


def test_the_repeated_autumn_hour(sheet):
    jobs = sheet(
        HEADER + ",run_seconds",
        "1,1,1,1,,2026-10-25 02:50,2026-10-25 02:10,",
        "2,1,1,1,,2026-10-25 02:10,2026-10-25 02:20,4200",
        "3,1,1,1,,2026-10-25 02:50,2026-10-25 03:00,600",
        settings=["site.timezone=Europe/Brussels"],
    )
    assert [f"{job['start_time']:%H:%M}-{job['finish_time']:%H:%M}" for job in jobs] == [
        "00:50-01:10",
        "00:10-01:20",
        "01:50-02:00",
    ]
