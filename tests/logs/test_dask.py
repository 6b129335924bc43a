import gzip

import distributed
import psutil
import pytest

from pipeline.support import parallel
from pipeline.support.errors import HpccostError
from tests.logs.builders import log

pytestmark = pytest.mark.real


def on_loopback(**options):
    """Without a dashboard, and with the scheduler's own web port on loopback too."""
    return distributed.LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    )


@pytest.fixture
def cluster():
    with on_loopback(n_workers=2, threads_per_worker=1) as local:
        yield local


def test_a_cluster_gives_the_local_result_although_a_worker_is_killed(parse, small_chunks, cluster):
    small_chunks(40_000)
    logs = [
        log("lsf", range(3000)) + "junk\n",
        gzip.compress(log("slurm", range(2000)).encode()),
        log("pbs", [1]),
    ]
    local = parse(*logs)
    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_midway(task, done, total):
        if victims and done > total * 0.7:
            victims.pop().kill()

    remote = parse(*logs, dask=cluster.scheduler_address, progress=kill_midway)
    assert not victims
    assert (remote.table, remote.sidecars) == (local.table, local.sidecars)
    assert (remote.ledger.records, remote.ledger.assumptions) == (5002, local.ledger.assumptions)


def test_a_scheduler_that_is_gone_is_named(parse, monkeypatch):
    with on_loopback(n_workers=0) as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(HpccostError, match="Cannot reach a Dask scheduler"):
        parse(log("pbs", [1]), dask=address)
