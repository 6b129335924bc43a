"""Where AWS's regions are, and which are near a time zone's city."""

import math
import re
from importlib.resources import files

NEAR_KM = 2500
_EARTH_RADIUS_KM = 6371
# Degrees north and east, of the commercial regions that are priced in dollars.
_PLACES = {
    "us-east-1": (39, -77), "us-east-2": (40, -83), "us-west-1": (37, -122), "us-west-2": (46, -120),
    "ca-central-1": (46, -74), "ca-west-1": (51, -114), "mx-central-1": (21, -100), "sa-east-1": (-24, -47),
    "eu-west-1": (53, -6), "eu-west-2": (52, 0), "eu-west-3": (49, 2), "eu-central-1": (50, 9),
    "eu-central-2": (47, 9), "eu-north-1": (59, 18), "eu-south-1": (45, 9), "eu-south-2": (42, -1),
    "il-central-1": (32, 35), "me-south-1": (26, 51), "me-central-1": (25, 55), "af-south-1": (-34, 18),
    "ap-south-1": (19, 73), "ap-south-2": (17, 78), "ap-east-1": (22, 114), "ap-east-2": (25, 122),
    "ap-northeast-1": (36, 140), "ap-northeast-2": (38, 127), "ap-northeast-3": (35, 136),
    "ap-southeast-1": (1, 104), "ap-southeast-2": (-34, 151), "ap-southeast-3": (-6, 107),
    "ap-southeast-4": (-38, 145), "ap-southeast-5": (3, 102), "ap-southeast-6": (-37, 175),
    "ap-southeast-7": (14, 101),
}  # fmt: skip


def regions_near(timezone: str) -> list[str]:
    """The nearest, then any others within `NEAR_KM`. Empty for a zone without a city, such as UTC."""
    if not (city := _city(timezone)):
        return []
    nearest, *others = sorted((_distance_km(city, place), region) for region, place in _PLACES.items())
    return [nearest[1], *(region for km, region in others if km <= NEAR_KM)]


def _city(timezone: str) -> tuple[float, float] | None:
    """To the whole degree. An older name, such as US/Pacific, is a link to a zone that has a city."""
    data = files("tzdata") / "zoneinfo"
    rows = re.findall(r"\t([-+]\d\d)\d+([-+]\d{3})\d+\t(\S+)", (data / "zone.tab").read_text("utf-8"))
    cities = {zone: (float(north), float(east)) for north, east, zone in rows}
    links = {
        name: zone
        for zone, name in re.findall(r"(?m)^L (\S+) (\S+)", (data / "tzdata.zi").read_text("utf-8"))
    }
    return cities.get(timezone) or cities.get(links.get(timezone, ""))


def _distance_km(a: tuple[float, float], b: tuple[float, float]) -> float:
    north_a, east_a, north_b, east_b = map(math.radians, (*a, *b))
    cosine = math.sin(north_a) * math.sin(north_b)
    cosine += math.cos(north_a) * math.cos(north_b) * math.cos(east_a - east_b)
    return _EARTH_RADIUS_KM * math.acos(min(cosine, 1))
