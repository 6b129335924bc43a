"""The size of the hosts that exclusive jobs hold."""

from tests.logs.builders import lsf, noted, sge


def test_exclusive_jobs_take_the_size_of_like_hosts(parse):
    log = "".join(lsf(n, options=0x40, hosts=[host]) for n, host in enumerate(["n01", "n03", "big1"], 1))
    parsed = parse(log + lsf(4, hosts=["64*n02"]) + lsf(5, hosts=["16*n03"]))
    assert parsed.column("num_cores") == [64, 16, 1, 64, 16]
    assert (noted(parsed, "given whole hosts"), noted(parsed, "do not show how large")) == (2, 1)


def test_an_exclusive_job_holds_the_hosts_of_its_tasks(parse):
    job = {"slots": 2, "pe": "mpi", "category": "-l exclusive=true"}
    log = sge(1, slots=32, pe="smp") + sge(2, host="b", slots=16, pe="smp")
    assert parse(log + sge(3, host="b", pe_task="1.b", **job) + sge(3, **job)).column("num_cores")[2] == 48
