"""An autoscaling cluster simulated the slow and obvious way: lists of instances, searched from the start."""

import itertools
import math
from dataclasses import dataclass, field

import pandas as pd

from tests.costing.support import TYPES, seconds
from tests.oracles import per_job as oracle


@dataclass(eq=False)
class Pool:
    kind: dict | None  # None for the owned nodes
    spot: bool
    cap: float
    size: tuple
    instances: dict = field(default_factory=dict)  # by slot
    queue: list = field(default_factory=list)

    @property
    def price(self):
        return self.kind["spot" if self.spot else "on_demand"] if self.kind else 0

    def in_order(self):
        return [self.instances[slot] for slot in sorted(self.instances)]


@dataclass(eq=False)
class Instance:
    pool: Pool
    launched: float
    held: dict = field(default_factory=dict)  # job number: what it holds here
    horizon: float = 0
    idle_since: float = 0

    def has_room(self, part):
        return all(sum(h[i] for h in self.held.values()) + part[i] <= self.pool.size[i] for i in range(3))


class Simulator:
    def __init__(self, jobs, config):
        self.jobs, self.config, self.placement = jobs, config, config.placement
        kinds = {kind["instance_type"]: kind for kind in TYPES}
        self.listed = [
            self.pool(kinds[p.instance_type], p.spot, p.max_instances) for p in self.placement.pools
        ]
        order = sorted(itertools.product([False, True], kinds))
        self.pools = self.listed + [self.pool(kinds[name], spot, None) for spot, name in order]
        own = self.placement.owned
        self.owned = own and Pool(None, False, own.nodes, (own.cores, own.memory_gib * 1024, own.gpus))
        self.running = {}  # job number: finish time, instances
        self.started = {}  # job number: pool, seconds waited
        self.leases = []  # pool, launch, stop

    def pool(self, kind, spot, cap):
        return Pool(kind, spot, cap or math.inf, oracle.size(kind, self.config))

    def arrival(self, number):
        return seconds(
            self.jobs[number]["submit_time" if self.placement.arrival == "eligible" else "start_time"]
        )

    def home(self, job):
        fit = oracle.best_fit(job, self.config)
        if not fit:
            return None
        cheap = oracle.spot_type(job, self.config)
        if cheap and job["time_limit_seconds"]:  # Spot must pay even if the job runs to its limit
            to_limit = job | {
                "finish_time": job["start_time"] + pd.Timedelta(seconds=job["time_limit_seconds"])
            }
        else:
            to_limit = job | {"finish_time": job["finish_time"] + pd.Timedelta(seconds=1)}
        on_demand = fit[0]["on_demand"] * oracle.running_seconds(to_limit, fit[0], self.config, False)
        if cheap and cheap["spot"] * oracle.running_seconds(to_limit, cheap, self.config, True) > on_demand:
            cheap = None
        counts = {kind["instance_type"]: count for kind, count in oracle.candidates(job, self.config)}

        def holds(pool):
            count = counts.get(pool.kind["instance_type"])
            return count and count <= pool.cap and (not pool.spot or (cheap and count == 1))

        def cost(pool):
            return (
                oracle.fraction(oracle.need(job), pool.size)
                * pool.price
                / oracle.speed(pool.kind, self.config)
            )

        if usable := [pool for pool in self.listed if holds(pool)]:
            return min(usable, key=cost)
        spot = bool(cheap)
        own = next(pool for pool in self.pools if (pool.kind, pool.spot) == (cheap if spot else fit[0], spot))
        return own if holds(own) else None

    def cut(self, job, pool):
        """Whole instances, and the part that is left."""
        share = oracle.fraction(oracle.need(job), pool.size)
        if share > min(pool.cap, job["num_cores"]):
            return None
        whole = math.ceil(share) - 1
        if whole and self.placement.multi_node == "exclusive":
            return whole, pool.size
        return whole, tuple(math.ceil(amount * (share - whole) / share - 1e-6) for amount in oracle.need(job))

    def try_start(self, number, home, now):
        job = self.jobs[number]
        deadline = now + (job["time_limit_seconds"] or math.inf)
        for pool in filter(None, [self.owned, home]):
            cut = self.cut(job, pool)
            if not cut or (cut[0] and pool is self.owned and not oracle.several_hosts(job, self.config)):
                continue
            whole, part = cut
            busy = [instance for instance in pool.in_order() if instance.held]
            lenders = [
                other
                for other in self.listed
                if pool is home and other is not home and not whole
                and not other.spot and not other.queue and oracle.suits(job, other.kind)
            ]  # fmt: skip
            anywhere = busy + [
                instance for other in lenders for instance in other.in_order() if instance.held
            ]
            choices = [instance for instance in anywhere if instance.horizon >= deadline] + busy
            host = next((instance for instance in choices if instance.has_room(part)), None)
            if len(busy) + whole + (host is None) <= pool.cap:
                self.start(number, host.pool if host else pool, whole, part, host, now, deadline)
                return True
        return False

    def start(self, number, pool, whole, part, host, now, deadline):
        taken = []
        for index in range(whole + 1):
            instance = host if host and index == whole else self.empty_instance(pool, now)
            holding = part if index == whole else pool.size
            assert instance.has_room(holding), "over-filled"
            instance.held[number] = holding
            instance.horizon = max(instance.horizon, deadline)
            taken.append(instance)
        job, boot = self.jobs[number], self.placement.boot_seconds if pool.kind else 0
        start = max(now, *(instance.launched + boot for instance in taken))
        kind = pool.kind or {"instance_type": "owned"}
        assert number not in self.started, "ran twice"
        self.started[number] = pool, start - self.arrival(number)
        self.running[number] = start + oracle.running_seconds(job, kind, self.config, pool.spot), taken

    def empty_instance(self, pool, now):
        for instance in pool.in_order():
            if not instance.held:
                return instance
        slot = next(slot for slot in itertools.count() if slot not in pool.instances)
        return pool.instances.setdefault(slot, Instance(pool, now))

    def drain(self, pools, now):
        for pool in pools:
            while pool.queue and self.try_start(pool.queue[0], pool, now):
                pool.queue.pop(0)

    def run(self):
        """At one moment, jobs finish, then jobs arrive, then instances stop."""
        coming = sorted((n for n, job in enumerate(self.jobs) if self.home(job)), key=self.arrival)
        while True:
            events = [(finish, 0, number) for number, (finish, _) in self.running.items()]
            events += [(self.arrival(number), 1, number) for number in coming[:1]]
            events += [
                (instance.idle_since + self.placement.effective_idle_seconds, 2, (index, slot))
                for index, pool in enumerate(self.pools)
                for slot, instance in pool.instances.items()
                if not instance.held
            ]
            if not events:
                return self
            now, kind, which = min(events)
            if kind == 0:
                for instance in self.running.pop(which)[1]:
                    del instance.held[which]
                    if not instance.held:
                        instance.horizon, instance.idle_since = 0, now
                self.drain(self.pools, now)
            elif kind == 1:
                home = self.home(self.jobs[coming.pop(0)])
                home.queue.append(which)
                self.drain([home], now)
            else:
                instance = self.pools[which[0]].instances.pop(which[1])
                self.leases.append((instance.pool, instance.launched, max(now, instance.launched + 60)))
