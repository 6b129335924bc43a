from datetime import UTC, datetime

import pytest

from tests.logs.builders import NOON, T0, picked


def qstat_job(job="1.pbs", **changed):
    attributes = {
        **{"Job_Owner": "ann@login", "resources_used.walltime": "00:30:00", "job_state": "F"},
        **{"ctime": "Mon Mar  2 11:00:00 2026", "exec_host": "big/0*1\n\t6+b\n\tig2/0*16"},
        **{"stime": "Mon Mar  2 12:00:00 2026"},
    } | changed
    return (
        f"Job Id: {job}\n"
        + "".join(f"    {key} = {value}\n" for key, value in attributes.items() if value)
        + "\n"
    )


@pytest.mark.parametrize("indent", ["\t", " " * 8])
def test_qstat_joins_values_wrapped_in_mid_word(parse, indent):
    parsed = parse(qstat_job().replace("\t", indent))
    assert picked(parsed, "num_cores", "num_hosts", "run_seconds", "user") == (32, 2, 1800, "ann")


def test_qstat_states(parse):
    parsed = parse(
        qstat_job("1.pbs", job_state="R")
        + qstat_job("2.pbs", job_state="R", **{"resources_used.walltime": None})
        + qstat_job("3.pbs", job_state="Q")
        + qstat_job("4[].pbs", job_state="B")
    )
    assert picked(parsed, "state", "run_seconds") == ("RUNNING", 1800)
    assert parsed.ledger.skipped == {"array_parent": 1, "never_started": 1, "still_running": 1}


def test_qstat_in_the_hour_that_autumn_repeats(parse):
    log = qstat_job(stime="Sun Nov  1 01:45:00 2026", obittime="Sun Nov  1 01:15:00 2026")
    parsed = parse(log, settings=["site.timezone=America/New_York"])
    assert picked(parsed, "start_time", "run_seconds") == (datetime(2026, 11, 1, 5, 45, tzinfo=UTC), 1800)


def test_a_run_in_qstat_and_in_the_accounting_log_is_billed_once(parse):
    record = (
        f"03/02/2026 12:30:00;E;1.pbs;ctime={NOON - 3600} start={NOON} end={NOON + 1800} exec_host=big/0*32\n"
    )
    assert parse(qstat_job(), record).ledger.skipped == {"duplicate": 1}


def test_qstat_json_with_text_that_pbs_did_not_escape(parse):
    parsed = parse(
        '{"pbs_version": "19",\n"Jobs": {\n"1.pbs": {\n"job_state": "F",\n"exec_host": "n/0*4",\n'
        '"stime": "Mon Mar  2 12:00:00 2026",\n"obittime": "Mon Mar  2 12:10:00 2026",\n'
        '"Variable_List": {\n"PS1": "say "hi" \\w",\n"ID": 007\n}\n}\n}\n}\n'
    )
    assert picked(parsed, "num_cores", "run_seconds") == (4, 600)


@pytest.mark.parametrize("before", ["+b/0", "    Resource_List.mem", "    Resource_List.ngpus"])
def test_a_cut_qstat_listing_gives_no_smaller_job(parse, before):
    block = (
        f"Job Id: 1.srv\n    job_state = F\n    stime = {T0}\n    resources_used.walltime = 01:00:00\n"
        "    exec_host = a/0*8+b/0*8\n    Resource_List.mem = 4gb\n    Resource_List.ngpus = 2\n\n"
    )
    parsed = parse(block + block.replace("1.srv", "2.srv").partition(before)[0])
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == ([16], 1)
