import random
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest

import pipeline
from pipeline.settings import override
from pipeline.support import parallel
from tests.analyses.test_decide import BASE
from tests.costing.support import DAY, configure, job, table
from tests.logs.test_dask import on_loopback


@pytest.mark.real
def test_a_cluster_replays_with_the_local_results(tmp_path):
    rng = random.Random(1)
    jobs = table(*(job(rng.randrange(9 * DAY), rng.randrange(DAY), rng.randint(1, 32)) for _ in range(300)))
    config = configure(tmp_path, BASE | {"finance.years": 2})
    configs = {"now": config, "idle": override(config, {"placement.idle_seconds": 900})}

    def figures(**where):
        plan = pipeline.optimize(jobs, config=config, **where)
        decision = pipeline.decide(jobs, config=config, **where)
        return (
            plan.steps["cost"].tolist(),
            pipeline.compare(jobs, configs, **where).scenarios.to_csv(),
            {name: option and option.cash_by_year for name, option in decision.options.items()},
        )

    with on_loopback(n_workers=1, threads_per_worker=2) as cluster:
        assert figures(dask=cluster.scheduler_address) == figures()
        assert cluster.scheduler.n_tasks > 10


def test_an_interrupt_stops_the_work_of_other_threads():
    started = threading.Event()

    def endless():
        started.set()
        while True:
            parallel.stop_if_unwanted()

    with pytest.raises(KeyboardInterrupt), parallel.threads() as pool:
        future = pool.submit(endless)
        started.wait()
        raise KeyboardInterrupt
    assert isinstance(future.exception(), CancelledError)


def test_a_costly_property_that_fails_leaves_nothing_behind():
    class Holder:
        @parallel.costly_property
        def value(self):
            raise KeyError

    with pytest.raises(KeyError):
        assert (holder := Holder()).value
    assert vars(holder) == {}


def test_threads_that_ask_for_a_costly_property_together_share_one_result():
    class Holder:
        calls = 0

        @parallel.costly_property
        def value(self):
            self.calls += 1
            time.sleep(0.05)
            return [self.calls]

    holder = Holder()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: holder.value, range(4)))
    assert all(each is found[0] for each in found)
    assert vars(holder) == {"calls": 1, "value": [1]}
