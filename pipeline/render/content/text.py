"""How numbers and names are written, the same in the terminal, on a page and in a chart."""

import math
import re

from pipeline.render.content.currency import symbol, written_in
from pipeline.settings.model import SavingsPlans

MAX_NAME_LENGTH = 40
MINUS = "\N{MINUS SIGN}"
SYNTHETIC = "Synthetic workload: these jobs were generated, and describe no real cluster."

# Control characters, line separators, direction overrides and the stand-ins for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Users' text with every character that a screen would obey spelled out instead."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(name: str) -> str:
    """A name from the site, short enough for a heading."""
    return f"“{shorten(name, MAX_NAME_LENGTH)}”"


def money(amount: float, decimals: int | None = None) -> str:
    """Whole units, or cents under 100, or enough digits to show that a tiny sum is not zero."""
    size = abs(amount)
    if decimals is None:
        decimals = 0 if size >= 100 or size < 1e-7 else max(2, 1 - math.floor(math.log10(size)))
    if decimals == 3:  # in much of Europe, 40.111 is forty thousand
        decimals = 4
    return f"{MINUS if round(amount, decimals) < 0 else ''}{symbol()}{size:,.{decimals}f}"


def about(amount: float) -> str:
    """An amount to three significant figures, for sentences. An estimate is no more exact than that."""
    rounded = float(f"{amount:.3g}")
    return f"{symbol()}{rounded / 1e6:,g} million" if rounded >= 1e6 else money(rounded)


def rate(amount: float) -> str:
    """A price or a commitment per hour, or a price per core-hour."""
    return money(amount, 4 if 0 < abs(amount) < 1 else 2)


def dollar_rate(dollars: float) -> str:
    """As AWS sells a commitment, whatever the site's currency."""
    with written_in("USD"):
        return rate(dollars)


def count(value: float) -> str:
    return f"{value:,.0f}"


def number(value: float) -> str:
    if 0 < abs(value) < 1:
        return f"{value:.2g}" if abs(value) >= 0.001 else "<0.001"
    return f"{value:,.1f}".removesuffix(".0") if abs(value) < 100 else count(value)


def share(fraction: float) -> str:
    """A percentage that reads 0% or 100% only when it is."""
    if 1e-9 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1 - 1e-9:
        return ">99.9%"
    near_an_end = abs(fraction) < 0.1 or 0.99 < fraction < 1
    return f"{100 * fraction:z,.{int(near_an_end)}f}".removesuffix(".0").replace("-", MINUS) + "%"


def change(fraction: float) -> str:
    if abs(fraction) < 0.0005:
        return "0%"
    return ("+" if fraction > 0 else MINUS) + share(max(abs(fraction), 0.001))


def counted(value: float, noun: str) -> str:
    """Such as "1 job" or "2.5 days"."""
    text = number(value)
    return f"{text} {noun}" + ("" if text == "1" else "s")


def duration(seconds: float) -> str:
    for size, unit, start in ((86400, "day", 2 * 86400), (3600, "hour", 3600), (60, "minute", 60)):
        if seconds >= start:
            return counted(seconds / size, unit)
    return counted(seconds, "second")


def words(key: str) -> str:
    return key.replace("_", " ")


def plan_terms(plans: SavingsPlans) -> str:
    """Such as "3-year Savings Plans, all upfront"."""
    instance, compute = plans.terms("instance"), plans.terms("compute")
    kinds = {"Savings": compute} if instance == compute else {"EC2 Instance": instance, "Compute": compute}
    return ", and ".join(
        f"{years}-year {kind} Plans, {words(payment)}" for kind, (years, payment) in kinds.items()
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
