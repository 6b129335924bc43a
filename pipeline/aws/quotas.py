"""AWS's limits on the vCPUs that an account runs at once."""

from typing import NamedTuple

from instance_types.names import STANDARD, quota_group

HEADROOM = 0.25  # over the peak of a log, since a launch past the quota fails


class Quota(NamedTuple):
    group: str
    spot: bool

    @property
    def name(self) -> str:
        """As the Service Quotas console lists it."""
        return (
            f"All {self.group} Spot Instance Requests"
            if self.spot
            else f"Running On-Demand {self.group} instances"
        )

    @property
    def default_vcpus(self) -> int:
        return 5 if self.group == STANDARD else 0


def quota_of(instance_type: str, *, spot: bool) -> Quota:
    return Quota(quota_group(instance_type), spot)
