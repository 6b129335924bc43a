"""Records that lost the line break between them."""

import pytest

from tests.logs.builders import T0, lsf, pbs, sge

RECORDS = {
    "lsf": lambda job, cores: lsf(job, hosts=[f"{cores}*a"]),
    "pbs": lambda job, cores: pbs(job, exec_host=f"a/0*{cores}"),
    "sge": lambda job, cores: sge(job, slots=cores, pe="smp"),
    "jobcomp": lambda job, cores: (
        f"JobId={job} UserId=u(1) GroupId=g(1) Name=x JobState=COMPLETED StartTime=2026-03-01T08:00:00 "
        f"EndTime=2026-03-01T09:00:00 NodeCnt=1 ProcCnt={cores} WorkDir=/x\n"
    ),
    "vovsql": lambda job, cores: f" {job} {T0} {T0} {T0 + 60} {{CORES/{cores} RAM/9}} 0 9 1 1 0\n",
}


@pytest.mark.parametrize("form", RECORDS)
def test_a_lost_newline_loses_no_job(parse, form):
    record = RECORDS[form]
    parsed = parse(record(1, 4).rstrip() + record(2, 64) + record(3, 1))
    assert (parsed.column("num_cores"), parsed.ledger.invalid) == ([4, 64, 1], 0)


@pytest.mark.parametrize("hole", ["", "\0" * 9])
@pytest.mark.parametrize("form", RECORDS)
def test_a_whole_record_survives_a_cut_one_before_it(parse, form, hole):
    record = RECORDS[form]
    cut, cuts = record(2, 4), range(12, len(record(2, 4)))
    log = record(1, 4) + "".join(cut[:size] + hole + record(1000 + size, 64) for size in cuts)
    cores = parse(log).column("num_cores")
    assert (cores.count(64), set(cores)) == (len(cuts), {4, 64})
