"""An autoscaling Slurm cluster simulated the slow and obvious way: lists of nodes, searched from the start."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

from tests.costing.support import DAY, HOUR, TYPES, seconds
from tests.oracles import per_job as oracle

DEPTH = 500


@dataclass(eq=False)
class Node:
    launched: float | None = None  # None while stopped
    held: dict = field(default_factory=dict)  # job number: what it holds here
    idle_since: float = 0


@dataclass(eq=False)
class Pool:
    kind: dict | None  # None for the owned nodes
    spot: bool
    cap: float
    size: tuple
    nodes: list = field(default_factory=list)
    queue: list = field(default_factory=list)
    reservation: dict | None = None

    @property
    def price(self):
        return self.kind["spot" if self.spot else "on_demand"] if self.kind else 0

    def in_order(self):
        """Running nodes, then stopped ones, then new ones up to the cap."""
        yield from sorted(self.nodes, key=lambda node: node.launched is None)
        while len(self.nodes) < self.cap:
            self.nodes.append(Node())
            yield self.nodes[-1]

    def spread(self, unit, units, avoid=(), gone=()):
        """Units by node, or None if they do not fit. The jobs in `gone` are supposed to have ended."""
        taken = {}
        for node in self.in_order():
            held = [part for number, part in node.held.items() if number not in gone]
            free = [size - sum(part[i] for part in held) for i, size in enumerate(self.size)]
            room = min(have // want for have, want in zip(free, unit, strict=True) if want)
            if room and node not in avoid:
                taken[node] = min(room, units - sum(taken.values()))
                if sum(taken.values()) == units:
                    return taken
        return None


class Simulator:
    def __init__(self, jobs, config):
        self.jobs, self.config, self.placement = jobs, config, config.placement
        kinds = {kind["instance_type"]: kind for kind in TYPES}
        self.listed = [
            self.pool(kinds[p.instance_type], p.spot, p.max_instances) for p in self.placement.pools
        ]
        others = [
            self.pool(kinds[name], spot, None)
            for spot, name in sorted(itertools.product([False, True], kinds))
        ]
        own = self.placement.owned
        self.owned = (
            [Pool(None, False, own.nodes, (own.cores, own.memory_gib * 1024, own.gpus))] if own else []
        )
        self.pools = self.owned + self.listed + others
        self.running = {}  # job number: finish, deadline, pool
        self.started = {}  # job number: pool, start
        self.leases = []  # pool, launch, stop
        self.backfilled = 0
        self.without_token = []
        self.burst_seconds = 60 * self.placement.burst_after_minutes if own else 0

    def pool(self, kind, spot, cap):
        return Pool(kind, spot, math.inf if cap is None else cap, oracle.size(kind, self.config))

    def arrival(self, number):
        return seconds(
            self.jobs[number]["submit_time" if self.placement.arrival == "eligible" else "start_time"]
        )

    def rank(self, number):
        delay = (self.placement.size_delay_hours or 0) * HOUR * math.log2(self.jobs[number]["num_cores"])
        return round(self.arrival(number) + delay, 4), number

    def limit(self, number):
        return self.jobs[number]["time_limit_seconds"] or 365 * DAY

    def rented_pool(self, job):
        fit = oracle.best_fit(job, self.config)
        if not fit or (all(pool.cap == 0 for pool in self.listed) and (self.listed or self.owned)):
            return None
        cheap = oracle.spot_type(job, self.config)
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
        speeds = [oracle.speed(kind, self.config) for kind in (cheap or fit[0], fit[0])]
        spot = bool(cheap) and cheap["spot"] / speeds[0] <= fit[0]["on_demand"] / speeds[1]
        rented = self.pools[len(self.owned) :]
        return next(pool for pool in rented if (pool.kind, pool.spot) == (cheap if spot else fit[0], spot))

    def demand(self, job, pool):
        """The size of a unit and their number, or None if the pool can never hold the job."""
        cores, mem, gpus = oracle.need(job)
        share = oracle.fraction((cores, mem, gpus), pool.size)
        if share <= 1:
            return ((cores, mem, gpus), 1) if pool.cap else None
        if share > cores or (not pool.kind and not oracle.several_hosts(job, self.config)):
            return None
        if gpus or self.placement.multi_node == "exclusive" or share == int(share):
            return (pool.size, math.ceil(share)) if share <= pool.cap else None
        task = (1, math.ceil(mem / cores), 0)
        return (task, cores) if cores <= pool.cap * min(pool.size[0], pool.size[1] // task[1]) else None

    def options(self, number):
        job = self.jobs[number]
        return [pool for pool in (*self.owned, self.rented_pool(job)) if pool and self.demand(job, pool)]

    def home(self, number):
        options = self.choices[number]
        return options[-1] if options[-1].kind else options[0]

    def reserve(self, pool, now):
        first, held = pool.queue[0], pool.reservation
        if held and held["job"] == first and now < held["until"]:
            return held
        by_limit = sorted((deadline, n) for n, (_, deadline, its) in self.running.items() if its is pool)
        for count in range(len(by_limit) + 1):
            gone = {number for _, number in by_limit[:count]}
            if nodes := pool.spread(*self.demand(self.jobs[first], pool), gone=gone):
                due = max(now, by_limit[count - 1][0]) if count else now
                until = now + min(max((due - now) / 32, 1), HOUR)
                pool.reservation = {"job": first, "nodes": nodes, "due": due, "until": until}
                return pool.reservation
        raise AssertionError("the first job can never start")

    def tokens(self, numbers):
        pairs = (
            pair for n in numbers for pair in filter(None, (self.jobs[n].get("licenses") or "").split(","))
        )
        return sum(
            (Counter({name: int(count)}) for name, count in (pair.split("=") for pair in pairs)), Counter()
        )

    def within_tokens(self, numbers):
        return all(count <= self.config.licenses[name].tokens for name, count in self.tokens(numbers).items())

    def try_start(self, number, now):
        for pool in self.choices[number]:
            if (
                pool.kind
                and not self.choices[number][0].kind
                and now < self.arrival(number) + self.burst_seconds
            ):
                continue
            unit, units = self.demand(self.jobs[number], pool)
            if not (taken := pool.spread(unit, units)):
                continue
            if pool.cap < math.inf and pool.queue and pool.queue[0] != number:
                reserved = self.reserve(pool, now)
                if self.limit(number) > reserved["due"] - now:
                    taken = pool.spread(unit, units, avoid=reserved["nodes"])
                self.backfilled += bool(taken)
            else:
                pool.reservation = None
            if taken:
                if self.within_tokens([*self.running, number]):
                    self.start(number, pool, unit, taken, now)
                else:
                    self.without_token.append(number)
                self.home(number).queue.remove(number)
                return

    def start(self, number, pool, unit, taken, now):
        for node, units in taken.items():
            node.launched = now if node.launched is None else node.launched
            node.held[number] = tuple(units * each for each in unit)
        boot = self.placement.boot_seconds if pool.kind else 0
        start = max(now, *(node.launched + boot for node in taken))
        kind = pool.kind or {"instance_type": "owned"}
        assert number not in self.started, "ran twice"
        self.started[number] = pool, start
        finish = start + oracle.running_seconds(self.jobs[number], kind, self.config, pool.spot)
        self.running[number] = finish, start + self.limit(number), pool

    def schedule(self, pool, now):
        passed = 0
        for number in list(pool.queue):
            if passed < DEPTH:
                self.try_start(number, now)
                passed += number in pool.queue

    def call_back(self):
        """The jobs that there are now tokens for rejoin their queues."""
        called = []
        for number in sorted(self.without_token, key=self.rank):
            if self.within_tokens([*self.running, *called, number]):
                called.append(number)
                self.without_token.remove(number)
                self.home(number).queue.append(number)
                self.home(number).queue.sort(key=self.rank)
        return called

    def run(self):
        """At one moment, jobs finish, then jobs arrive, then nodes stop."""
        self.choices = [self.options(number) for number in range(len(self.jobs))]
        coming = sorted((n for n, options in enumerate(self.choices) if options), key=self.arrival)
        due = list(coming) if self.burst_seconds else []
        while True:
            events = [(finish, 0, number) for number, (finish, _, _) in self.running.items()]
            events += [(self.arrival(number), 1, number) for number in coming[:1]]
            events += [
                (node.idle_since + self.placement.effective_idle_seconds, 2, (index, place))
                for index, pool in enumerate(self.pools)
                for place, node in enumerate(pool.nodes)
                if pool.kind and node.launched is not None and not node.held
            ]
            events += [(self.arrival(number) + self.burst_seconds, 1.5, number) for number in due[:1]]
            if not events:
                return self
            now, kind, which = min(events)
            if kind == 0:
                pool = self.running.pop(which)[2]
                for node in pool.nodes:
                    if node.held.pop(which, None):
                        node.idle_since = now
                called = self.tokens([which]) and self.call_back()
                for each in [pool] if pool.kind and not called else self.pools:
                    self.schedule(each, now)
            elif kind == 1:
                queue = self.home(coming.pop(0)).queue
                queue.append(which)
                queue.sort(key=self.rank)
                if queue.index(which) < DEPTH:
                    self.try_start(which, now)
            elif kind == 1.5:
                if due.pop(0) not in self.started:
                    self.schedule(self.home(which), now)
            else:
                pool = self.pools[which[0]]
                node = pool.nodes[which[1]]
                self.leases.append((pool, node.launched, max(now, node.launched + 60)))
                node.launched = None
