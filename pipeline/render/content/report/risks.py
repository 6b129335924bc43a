"""What could change the answer, and what could mislead: in plain words, and for whoever runs the tool."""

from collections.abc import Iterator

from pipeline.analyses.results import Report
from pipeline.costing.findings import Finding
from pipeline.render.content.answer import has_finding
from pipeline.render.content.blocks import Caution, Tile
from pipeline.render.content.report.verdict import bill_range
from pipeline.render.content.sentences import SENTENCES, say
from pipeline.render.content.text import change, duration, share
from pipeline.render.privacy import AnonymousReport, time_text

MAX_RISKS = 3
MAX_PLAIN_CAUTIONS = 5  # more would not fit the sheet
MAX_SILENCES_LISTED = 12
MIN_SWING = 0.005
_FACTORS = {
    "speed": "Your codes may run faster or slower on AWS's processors. Time a few there.",
    "demand": "There may be more or less work than in the logs, and a commitment is owed either way.",
    "hpc": "AWS may not have enough of its low-priced hpc computers for you. Ask before you buy.",
    "cpu_unit": "It matters whether your scheduler counts whole cores or half-cores. Ask your cluster manager.",
    "memory_reserved": "The operating system's share of memory decides which computers the jobs fit.",
    "spot_price": "The price of AWS's spare capacity moves from day to day.",
    "boot": "Computers are paid for while they start up.",
}
# By the finding's code, gravest first. None keeps its usual sentence, which is plain already.
_PLAIN = {
    "old_prices": "The prices date from as far back as {as_of}, over a year ago. Have them fetched again.",
    "only_on_premises": None,
    "only_in_cloud": None,
    "no_hardware": "The cost of your own cluster counts no hardware, which favours staying.",
    "overfull": "The logs hold more work than your cluster's stated size allows, so its cost may be understated.",
    "other_utilization": "The cluster is said to be {stated:.0%} busy, but the logs fill {measured:.0%} of it.",
    "long_waits": "Jobs would wait longer than was asked for.",
    "hindsight": "The bill counts on today's queue to smooth the load, so a real one would be higher.",
    "provisional": None,
    "unused_commitment": "Part of the commitment is for computers that no job would use.",
    "tokens_resized": "The plan changes your licence tokens from {before:,} to {after:,}. Check the contracts.",
    "little_overlap": None,
    "no_region": "No region was chosen, and prices near you may be far higher.",
    "near_regions": None,
}


def _swings(report: Report) -> Iterator[tuple[float, Tile]]:
    """Each factor of the range that moves the bill, with the share by which it may."""
    if report.range is None or not bill_range(report):
        return
    advice = {SENTENCES[f"factor.{key}"]: text for key, text in _FACTORS.items()}
    # `risks` gives these two a tile of their own.
    has_own_tile = {
        SENTENCES["factor.speed"]: has_finding(report, "unknown_speed"),
        SENTENCES["factor.hpc"]: len(report.range.beyond) > 0,
    }
    for factor, changes in report.range.cases.groupby("factor", sort=False)["change_share"]:
        ends = [end for end in sorted({changes.min(), changes.max()}) if abs(end) >= MIN_SWING]
        if ends and not has_own_tile.get(factor):
            moves = f"{' to '.join(map(change, ends))} on the bill"
            yield max(map(abs, ends)), Tile(factor, moves, advice.get(factor, ""))


def risks(report: Report) -> list[Tile]:
    """Grave unknowns first, then by how far each could move the bill. General risks fill any place left."""
    first, weighed = [], list(_swings(report))
    if not report.period.representative:
        first.append(Tile("A longer log", "", "So short a stretch says little about a whole year's work."))
    if has_finding(report, "unknown_speed"):
        below = " That could put the bill below the range." if bill_range(report) else ""
        speed = (
            "It is the largest unknown. A cloud core is taken to be as fast as yours, but it may do twice the "
            f"work of one from 2016.{below} Find out which processor your cluster has."
        )
        first.append(Tile("Core speed", "", speed))
    for case in report.range.beyond.to_dict("records") if report.range else ():
        where = ", outside the range" if report.range and case["cost"] > report.range.high else ""
        detail = "The commitment is owed even if AWS runs out of these low-priced computers. Ask AWS first."
        moves = f"{change(case['change_share'])} on the bill{where}"
        weighed.append((case["change_share"], Tile("No hpc capacity after buying", moves, detail)))
    if report.bill.cost and (failed := report.failed_cost / report.bill.cost) >= 0.1:
        size = f"{share(report.failed_cost / report.headline.cost)} of the instance bill"
        weighed.append((failed, Tile("Jobs that fail or time out", size, "In the cloud, each is paid for.")))
    last = [
        Tile("AWS's prices", "", "The bill is at one day's prices. Ask AWS for a quotation."),
        Tile("The amount of work", "", "The bill takes the future to be like the logs."),
        Tile("The move itself", "", "Software and data must be made to work there. Try a few jobs first."),
    ]
    largest = [tile for _, tile in sorted(weighed, key=lambda pair: -pair[0])]
    return [*first, *largest, *last][:MAX_RISKS]


def plain_cautions(report: Report) -> list[Caution]:
    findings: list[Finding] = [*report.findings, *(report.on_prem.findings if report.on_prem else ())]
    texts = [
        plain.format(**finding.values) if plain else say(finding)
        for code, plain in _PLAIN.items()
        for finding in findings
        if finding.code == code
    ]
    if report.period.silences:
        texts.append(_silence(report))
    if len(texts) > MAX_PLAIN_CAUTIONS:
        texts[MAX_PLAIN_CAUTIONS - 1 :] = ["The appendix has more cautions."]
    return list(map(Caution, texts))


def all_cautions(report: Report) -> list[Caution]:
    """With the settings and commands that answer them."""
    texts = report.warnings + (report.on_prem.caveats if report.on_prem else ())
    return [*map(Caution, texts), *([_silence_caution(report)] if report.period.silences else [])]


def _silence(report: Report) -> str:
    length = duration(sum(end - start for start, end in report.period.silences))
    return f"Almost no jobs ran or finished for {length}, which lowers the yearly figure."


def _silence_caution(report: Report) -> Caution:
    silences = report.period.silences
    longest = sorted(silences, key=lambda span: span[0] - span[1])[:MAX_SILENCES_LISTED]
    ranges = [[time_text(report, seconds) for seconds in span] for span in sorted(longest)]
    if isinstance(report, AnonymousReport):
        return Caution(f"{_silence(report)} See {'; '.join(' to '.join(pair) for pair in ranges)}.")
    # The setting is replaced whole, so it must repeat the ranges that it already holds.
    listed = ", ".join(f"[{start}, {end}]" for start, end in [*report.config.workload.exclude, *ranges])
    which = "it" if len(longest) == len(silences) else f"the {len(longest)} longest stretches"
    advice = f"If that was an outage or a missing file, take {which} out with:"
    return Caution(f"{_silence(report)} {advice}", f"--set='workload.exclude=[{listed}]'")
