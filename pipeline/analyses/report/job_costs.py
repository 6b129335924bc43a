"""The report's table of jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from pipeline.costing.demand.period import HOUR
from pipeline.costing.findings import Say
from pipeline.costing.placement.fit import unpriced_reasons
from pipeline.costing.placement.fleet import Charges
from pipeline.costing.scenario import Scenario
from pipeline.support.arrays import Array, batches

_NAME = pa.dictionary(pa.int32(), pa.string())


def job_cost(scenario: Scenario, charged: Charges) -> Array:
    """Each job's share of the instance bill."""
    priced = scenario.priced
    if priced.usage.hours_by_offer.any() or not priced.cost:
        return np.asarray(charged.inside_seconds * priced.effective_price.take(charged.offer) / HOUR)
    # A commitment with no usage at all has no instance time to fall on, so the jobs bear it evenly.
    if not (bearers := int(scenario.fleet.priced().sum())):
        return np.full(len(charged.offer), priced.cost / len(scenario.jobs))
    return np.where(charged.offer == scenario.offers.unpriced, 0, priced.cost / bearers)


@dataclass(frozen=True)
class JobCosts:
    """One row per job, made in batches on request, since a site can have tens of millions."""

    scenario: Scenario
    say: Say
    schema: ClassVar[pa.Schema] = pa.schema(
        [
            ("job_id", pa.string()),
            ("instance_type", _NAME),  # this and the next three are without Spot
            ("num_instances", pa.int32()),
            ("on_demand_cost", pa.float64()),
            ("outside_period_cost", pa.float64()),
            ("spot_instance_type", _NAME),  # where the run goes to Spot
            ("spot_cost", pa.float64()),  # with Spot and no commitments
            ("cost", pa.float64()),  # its share of the headline's instance bill
            ("core_hours", pa.float64()),
            ("start_time", pa.timestamp("s", tz="UTC")),
            ("planned_start_time", pa.timestamp("s", tz="UTC")),
            ("queue", _NAME),
            ("project", _NAME),
            ("cluster", _NAME),
            ("unpriced_reason", _NAME),
        ]
    )

    def batches(self) -> Iterator[pa.Table]:
        scenario, matching = self.scenario, self.scenario.matching
        jobs, offers = matching.jobs, matching.offers
        type_names = pa.array([*offers.names, *offers.offer_names[-2:]])
        type_of = np.append(np.tile(np.arange(len(offers)), 2), len(offers) + np.arange(2)).astype(np.int32)
        labels = [
            jobs.kinds[name].combine_chunks().dictionary_encode() for name in ("queue", "project", "cluster")
        ]
        reason_of, reasons = unpriced_reasons(matching.needs.shapes, offers, matching.fit)
        reason_texts = pa.array(map(self.say, reasons))
        for rows in batches(len(jobs)):
            plain, charged = scenario.priced_without_spot.usage.charges(rows), scenario.usage.charges(rows)
            # A cap can leave a job unpriced with Spot alone, or without it alone.
            no_plain, unpriced = plain.offer == offers.unpriced, charged.offer == offers.unpriced
            plain_price = offers.price.take(plain.offer) / HOUR
            columns = [
                jobs.job_id[rows],
                _coded(type_of.take(plain.offer), type_names, no_plain),
                pa.array(plain.count.astype(np.int32), mask=no_plain),
                pa.array(plain.inside_seconds * plain_price, mask=no_plain),
                pa.array(plain.outside_seconds * plain_price, mask=no_plain),
                _coded(type_of.take(charged.offer), type_names, ~offers.is_spot(charged.offer)),
                pa.array(charged.inside_seconds * offers.price.take(charged.offer) / HOUR, mask=unpriced),
                pa.array(job_cost(scenario, charged), mask=unpriced),
                jobs.core_hours(scenario.period, rows),
                jobs.start[rows].astype(np.int64),
                pa.array(np.ceil(scenario.fleet.runs(rows).start).astype(np.int64), mask=unpriced),
                *(label.take(jobs.kind[rows]) for label in labels),
                _coded(reason_of.take(matching.needs.shape[rows]), reason_texts, ~unpriced),
            ]
            yield pa.table(columns, schema=self.schema)


def _coded(codes: Array, names: pa.Array, empty: Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, names, mask=empty)
