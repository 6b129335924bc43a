"""Prices without credentials: the public offer files and Spot Advisor data, from the web or a folder.

A Spot price is the on-demand price less the Spot Advisor's saving. Files in a folder are recognised by
content, and may be gzipped or lie in subfolders. A request that gets no answer, is throttled or meets a
server error is tried three more times. An offer file that breaks off is started again, twice at most.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from instance_types.aws.downloads import CutShortError, Progress, UnavailableError, open_file, open_url
from instance_types.aws.normalise import Quotes
from instance_types.aws.offer_csv import EC2, SAVINGS_PLANS, read_offers, read_preamble
from instance_types.aws.service_offers import OFFER_CODES
from instance_types.columns import INTERRUPTION_BANDS, REGION
from instance_types.errors import PriceError, nearest_regions

PRICING_HOST = "https://pricing.us-east-1.amazonaws.com"
ADVISOR_HOST = "https://spot-bid-advisor.s3.amazonaws.com"
OFFER_PATH = "/offers/v1.0/aws/{code}/current/{region}/index.csv"
PLAN_INDEX_PATH = "/savingsPlan/v1.0/aws/AWSComputeSavingsPlan/current/region_index.json"
ADVISOR_PATH = "/spot-advisor-data.json"

_MAX_JSON_BYTES = 32 << 20  # the Spot Advisor's file, the larger of the two, is under 2 MB
_RESTARTS = 2  # of a download that breaks off
_NAMES = {EC2: "EC2", SAVINGS_PLANS: "Savings Plan"}

log = logging.getLogger("hpccost")

# By region and type: the percentage saved, and the interruption band.
Advice = dict[str, dict[str, tuple[float, str | None]]]


def download(base_url: str | None, regions: Sequence[str], progress: Progress) -> list[Quotes]:
    """Stream the files from AWS, or all of them from a mirror at `base_url`."""
    if base_url is not None and not base_url.lower().startswith(("http://", "https://")):
        raise PriceError(f"--base-url must start with http:// or https://, unlike {base_url!r}.")
    host = (base_url or PRICING_HOST).rstrip("/")
    plan_paths = _plan_paths(host + PLAN_INDEX_PATH, progress)
    advisor_url = (base_url or ADVISOR_HOST).rstrip("/") + ADVISOR_PATH
    try:
        with open_url(advisor_url, "Spot Advisor", progress) as stream:
            advice = _advice(stream.read(_MAX_JSON_BYTES), advisor_url, regions)
    except UnavailableError as error:
        log.warning("No Spot Advisor data. %s", error)
        advice = {}
    return [_download_region(host, region, plan_paths, advice, progress) for region in regions]


def _download_region(
    host: str, region: str, plan_paths: dict[str, str], advice: Advice, progress: Progress
) -> Quotes:
    def offers(code: str) -> Quotes:
        path = plan_paths[region] if code == SAVINGS_PLANS else OFFER_PATH.format(code=code, region=region)
        url = host + path
        for _ in range(_RESTARTS):
            with suppress(CutShortError):
                return _download_offers(url, code, region, progress)
        return _download_offers(url, code, region, progress)

    try:
        quotes = offers(EC2)
    except UnavailableError as error:
        if region in plan_paths:
            raise
        raise PriceError(f"AWS lists no region {region}. {nearest_regions(region, plan_paths)}") from error
    # A region may sell no Savings Plans, or not every service.
    plans = offers(SAVINGS_PLANS) if region in plan_paths else None
    for code in OFFER_CODES:
        with suppress(UnavailableError):
            quotes.services |= offers(code).services
    return _combine(quotes, plans, advice)


def read_folder(folder: Path, regions: Sequence[str], progress: Progress) -> list[Quotes]:
    """Read the same files, under any names. Of two offer files for one region, the later one counts."""
    if not folder.is_dir():
        raise PriceError(f"{folder} is not a folder. --from takes the folder that holds the offer files.")
    found: list[tuple[str, str, Quotes]] = []
    offered: set[str] = set()
    advice: Advice = {}
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    # The advisor's data carries no date, so the file saved last has the last word.
    for path in sorted(files, key=lambda path: path.stat().st_mtime):
        with open_file(path, progress) as stream:
            if preamble := read_preamble(stream, str(path)):
                by_region, seen = read_offers(stream, str(path), preamble, regions)
                found += [(preamble.published, preamble.offer_code, each) for each in by_region.values()]
                offered |= seen if preamble.offer_code == EC2 else set()
            elif content := _advisor_content(path, progress):
                advice = _advice(content, str(path), regions)
            else:
                log.info("Passed over %s: neither a CSV offer file nor Spot Advisor data.", path)
    latest = {(code, each.region): each for _, code, each in sorted(found, key=lambda item: item[0])}
    for region in regions:
        if (EC2, region) not in latest:
            others = ", ".join(sorted(filter(REGION.fullmatch, offered - {region})))
            raise PriceError(
                f"{folder} has no EC2 offer file with Linux on-demand prices for {region}. "
                + (f"It has prices for {others}: choose with --region. " if others else "")
                + f"The file is {PRICING_HOST}{OFFER_PATH.format(code=EC2, region=region)}."
            )
        for code in OFFER_CODES:
            if (code, region) in latest:
                latest[EC2, region].services |= latest[code, region].services
    return [_combine(latest[EC2, region], latest.get((SAVINGS_PLANS, region)), advice) for region in regions]


def _advisor_content(path: Path, progress: Progress) -> bytes | None:
    with open_file(path, progress) as stream:
        content = stream.read(_MAX_JSON_BYTES)
    return content if b'"spot_advisor"' in content and b"{" in content[:16] else None


@contextmanager
def _expecting(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PriceError(
            f"{name} is not {what}: it is empty, cut short or in a new format "
            f"({type(error).__name__}: {error})."
        ) from error


def _plan_paths(url: str, progress: Progress) -> dict[str, str]:
    with open_url(url, "Index", progress) as stream, _expecting(url, "the index of Savings Plan files"):
        return {
            each["regionCode"]: "/" + each["versionUrl"].lstrip("/").removesuffix(".json") + ".csv"
            for each in json.loads(stream.read(_MAX_JSON_BYTES))["regions"]
            if REGION.fullmatch(each["regionCode"])
        }


def _advice(content: bytes, name: str, regions: Sequence[str]) -> Advice:
    bands = dict(enumerate(INTERRUPTION_BANDS))
    with _expecting(name, "Spot Advisor data"):
        everywhere: dict[str, Any] = json.loads(content)["spot_advisor"]
        return {
            region: {
                instance_type: (float(each["s"]), bands.get(each.get("r")))
                for instance_type, each in everywhere.get(region, {}).get("Linux", {}).items()
            }
            for region in regions
        }


def _download_offers(url: str, offer_code: str, region: str, progress: Progress) -> Quotes:
    name = _NAMES.get(offer_code, offer_code)
    with open_url(url, f"{name} prices, {region}", progress) as stream:
        preamble = read_preamble(stream, url)
        if preamble is None or preamble.offer_code != offer_code:
            raise PriceError(f"{url} is empty, or is not AWS's {name} offer file.")
        by_region, _ = read_offers(stream, url, preamble, [region])
    if region not in by_region and offer_code not in OFFER_CODES:
        raise PriceError(f"{url} has no price for Linux on shared hardware in {region}.")
    return by_region.get(region, Quotes(region, "", ""))


def _combine(quotes: Quotes, plans: Quotes | None, advice: Advice) -> Quotes:
    for name, prices in quotes.prices.items():
        if plans:
            prices |= plans.prices.get(name, {})
        if name in advice.get(quotes.region, {}):
            percent_saved, band = advice[quotes.region][name]
            quotes.add(name, "spot", prices["on_demand"] * (100 - percent_saved) / 100)
            if band:
                quotes.interruption[name] = band
    if plans:
        quotes.as_of = min(quotes.as_of, plans.as_of)
    return quotes
