"""Exports that lack a column, or that another program saved, hold the same jobs."""

import csv
import io

import pandas as pd
import pytest

from pipeline.support.errors import HpccostError
from tests.logs.builders import sacct, utc

LONG = {
    "End": "2026-03-14T09:00:00",
    "Elapsed": "13-01:00:00",
    "NCPUS": 1024,
    "AllocTRES": "cpu=1024,mem=8G,node=1",
}
ROWS = [{"JobID": 100000, "Account": 7, "Timelimit": "3-00:00:00"}, {"JobID": 12000000, "Account": ""} | LONG]
CLEAN = sacct(*ROWS)
TIMES = ["Submit", "Start", "End"]


def frame(text=CLEAN):
    return pd.read_csv(io.StringIO(text), sep="|", parse_dates=TIMES)


def typed():
    durations = {name: frame()[name].str.replace("-", " days ") for name in ("Elapsed", "Timelimit")}
    floats = dict.fromkeys(("JobID", "NCPUS", "NNodes"), float)
    return frame().astype(floats).assign(**{name: pd.to_timedelta(each) for name, each in durations.items()})


def as_r(separator, corner):
    text = frame().to_csv(sep=separator, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA").replace('"NA"', "NA")
    text = text.replace("\n0", '\n"1"').replace("\n1", '\n"2"').replace("12000000", "1.2e+07")
    return corner + text.replace("100000", "1e+05").partition(separator)[2]


SAVED = {
    "index": lambda: frame().to_csv(),
    "index twice": lambda: pd.read_csv(io.StringIO(frame().to_csv())).to_csv(),
    "index kept as a column": lambda: pd.read_csv(io.StringIO(frame().to_csv())).to_csv(index=False),
    "floats and timedeltas": lambda: typed().to_csv(),
    "the same with pipes": lambda: typed().to_csv(sep="|", index=False),
    "three decimals": lambda: typed().to_csv(sep="|", index=False, float_format="%.3f"),
    "R's write.csv": lambda: as_r(",", '"",'),
    "R's write.table": lambda: as_r(" ", ""),
    "German sheet": lambda: (
        frame().to_csv(sep=";", date_format="%d.%m.%Y %H:%M").replace(";1024;", ";1.024;")
    ),
    "American sheet": lambda: frame().to_csv(index=False, date_format="%m/%d/%Y %I:%M %p"),
    "titles as words": lambda: CLEAN.replace("JobID", "Job Id").replace("AllocTRES", "Alloc Tres"),
    "exponents": lambda: CLEAN.replace("|1024|", "|1.024E+03|"),
    "no Start": lambda: sacct(*ROWS, without=["Start"]),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_jobs(parse, form):
    saved = parse(SAVED[form]())
    assert saved.table.to_pylist() == parse(CLEAN).table.to_pylist() and not saved.ledger.incomplete


def test_steps_among_ids_that_became_floats(parse):
    step = {"Partition": "", "User": "", "MaxRSS": "1G"}
    parsed = parse(
        sacct({"JobID": "7.0"}, {"JobID": "7.0"} | step, {"JobID": "7.1"} | step, {"JobID": "8.0"})
    )
    assert (parsed.column("job_id"), parsed.column("used_mem_gb")) == (["7", "8"], [1, None])


@pytest.mark.parametrize("typed", ["3.600", "3,600", "3 600", "3600.0", "3600.000"])
def test_a_duration_with_a_thousands_separator(parse, typed):
    rows = [{"JobID": job, "ElapsedRaw": 60} for job in range(30)]
    assert parse(sacct(*rows, {"JobID": 99, "ElapsedRaw": typed})).column("run_seconds")[-1] == 3600


@pytest.mark.parametrize("row", [{"ElapsedRaw": "60.000"}, {"Start": "03/01/2026 08:00"}])
def test_a_value_with_two_readings_is_named(parse, row):
    with pytest.raises(HpccostError, match=f"{next(iter(row.values()))}', which could have"):
        parse(sacct(row))


def test_submit_and_elapsed_give_a_price_and_a_note(parse):
    waiting = {"JobID": 2, "State": "PENDING", "Elapsed": "00:00:00"}
    parsed = parse(sacct({}, waiting, without=["Start", "End"]))
    assert (parsed.job["start_time"], parsed.job["run_seconds"]) == (utc("2026-03-01T07:59:00"), 3600)
    assert any("start when submitted" in each.text for each in parsed.ledger.assumptions)


@pytest.mark.parametrize("missing", [[], ["Start"], ["Submit"]])
def test_an_export_without_starts_may_not_share_jobs_with_one_that_has_them(parse, missing):
    started = sacct({}, without=missing)
    with pytest.raises(HpccostError, match="has no start times and shares jobs"):
        parse(started, sacct({}, {"JobID": 2}, without=["Start", "End"]))
    assert parse(started, sacct({"JobID": 2}, without=["Start", "End"])).ledger.jobs == 2


def test_a_running_job_has_no_end_to_count_back_from(parse):
    parsed = parse(sacct({}, {"JobID": 2, "State": "RUNNING", "End": "Unknown"}, without=["Start"]))
    assert (parsed.ledger.jobs, parsed.ledger.skipped["still_running"]) == (1, 1)


def test_a_header_from_the_config(parse):
    header, _, rows = CLEAN.partition("\n")
    assert parse(rows, settings=[f"site.header=[{header.replace('|', ',')}]"]).table == parse(CLEAN).table


def test_a_fraction_of_a_second_is_no_elapsed_time(parse):
    parsed = parse(sacct({"Elapsed": "3.600"}, {"JobID": 2}), sacct({"JobID": 3, "Elapsed": "0.0416667"}))
    assert (parsed.column("run_seconds"), parsed.ledger.invalid) == ([3600, 3600], 1)
