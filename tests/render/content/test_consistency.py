"""Over many configs, no two statements on a page contradict each other. The page is read as a person would."""

import html
import random
import re

import pytest

import pipeline
from pipeline.render.html.page import report_page
from pipeline.settings.schema import settings
from tests.costing.support import DAY, HOUR, configure, job, steady, table

AMOUNT = r"\N{MINUS SIGN}?[$€]\d+(?:,\d{3})*(?:\.\d+)?(?: million)?"
VERDICTS = r"Too close to call|Keep (?:your|part|these)|Move to the|you decide|Find out what|Compare this"
CHOICES = [
    [{}, {"placement.mode": "shared"}],
    [{}, {}, {"savings_plans.commitments": "none"}, {"savings_plans.commitments": {"compute": 1}}],
    [{}, {"cloud.staff_per_year": 3000, "cloud.migration.cost": 9000, "cloud.support": "business_plus"}],
    [{}, {"prices.discount": 0.2}, {"finance": {"currency": "EUR", "per_dollar": 0.9, "tax": 0.21}}],
    [{}, {}, {"site.cpu": "Skylake"}, {"sensitivity.enabled": False}],
    [{}, {}, {}, {"workload.queues": ["wide"]}, {"instances.deny": ["g*", "p*"]}],
    [
        {},
        {},
        {},
        {"placement.mode": "shared", "placement.owned": {"nodes": 1, "cores": 96, "memory_gib": 400}},
    ],
]


def work():
    base = [job(day * DAY, DAY, 96, queue="wide") for day in range(-1, 10)]
    peaks = [job(day * DAY, 3 * HOUR, 96, queue="wide", state="FAILED") for day in range(10)] * 2
    return table(*base, *peaks, *steady(10, queue="small")[::4], job(DAY, 9 * HOUR, num_gpus=1, queue="gpu"))


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def value(amount):
    return float(re.sub("[$€,]", "", amount).replace(" million", "e6").replace("\N{MINUS SIGN}", "-"))


def amounts(text):
    return [value(amount) for amount in re.findall(AMOUNT, text)]


def tables_of(page):
    """By caption: each row's cells."""
    found = re.findall(r"<caption>(.*?)</caption>.*?<tbody>(.*?)</tbody>", page, re.DOTALL)
    cells = re.compile(r"<td.*?</td>")
    return {
        title: [list(map(words, cells.findall(row))) for row in body.split("</tr>")[:-1]]
        for title, body in found
    }


@pytest.mark.parametrize("seed", range(24))
def test_a_page_agrees_with_itself(seed, tmp_path):
    rng = random.Random(seed)
    chosen = {key: each for options in CHOICES for key, each in rng.choice(options).items()}
    if seed % 6:
        cost = rng.choice([4000, 12_000, 18_000, 22_000, 27_000, 35_000, 90_000])
        chosen["on_prem"] = {"cores": 384, "purchase_price": 3 * cost, "power_per_year": 0.4 * cost}
    config = configure(tmp_path, chosen)
    plan = pipeline.optimize(work(), None, config) if seed % 7 == 0 else None
    report = plan.report if plan else pipeline.report(work(), None, config)
    page = re.sub(
        r"<script.*?</script>", "", report_page(report, plan).partition("</footer>")[0], flags=re.DOTALL
    )
    brief, _, rest = page.partition('<section id="brief">')[2].partition("</section>")
    sentences, shown = words(re.sub(r"<figure.*</figure>", "", brief, flags=re.DOTALL)), tables_of(rest)

    assert len(re.findall(VERDICTS, words(page))) == 1
    assert len(amounts(sentences)) <= 7
    assert brief.partition("<ol>")[2].partition("</ol>")[0].count("<li>") == 3
    for_readers = words(page.partition('<section class="part" id="operator">')[0].partition("<body>")[2])
    assert [key for key in dict(settings()) if "." in key and key in for_readers] == []
    assert not re.search(r"--\w|hpccost [a-z]+ |[$€]\d+\.\d{3}\b", for_readers)

    figure = amounts(words(re.search(r'class="figure">(.*?)</span>', brief)[1]))[0]
    totalled = [rows for title, rows in shown.items() if title.startswith("By ") or title == "The whole bill"]
    assert len(totalled) >= 2
    for *rows, total in totalled:
        assert amounts(" ".join(total))[0] == pytest.approx(figure, rel=0.005)
        parts = [amounts(" ".join(row[-3:-2])) for row in rows]
        assert sum(sum(part) for part in parts) == pytest.approx(amounts(" ".join(total))[0], abs=len(rows))

    if cash := shown.get("Cash by year"):
        day_one = re.search(rf"Due on day one in the cloud ({AMOUNT})", sentences)[1]
        assert value(day_one) <= 1.005 * value(cash[0][-1])
    ranges = set(re.findall(rf"(?:range is|could be from) ({AMOUNT}) to ({AMOUNT})", words(page)))
    assert len(ranges) == ("sensitivity.enabled" not in chosen)
    for ends in ranges:
        low, high = 0.995 * value(ends[0]), 1.005 * value(ends[1])
        assert low <= figure <= high
        for _, case, bill, _ in shown["One change at a time"]:
            assert low <= value(bill) <= high or "outside the range" in case
        for sentence in words(rest).split(". "):
            if quoted := re.search(rf"(?:bill rises to|whole bill is) ({AMOUNT})", sentence):
                assert low <= value(quoted[1]) <= high or "range" in sentence
    check_the_verdict(brief, ranges)


def check_the_verdict(brief, ranges):
    """Against the picture of the options."""
    verdict = words(re.search(r"<h1>(.*?)</h1>", brief)[1])
    bars = re.findall(rf"<span>([^<]*)</span>\s*<span class=\"track\">[^b]*?<b>({AMOUNT})</b>", brief)
    costs = {name: value(amount) for name, amount in bars}
    if (own := costs.get("Your own cluster")) is None:
        assert not verdict.startswith(("Keep", "Move", "Too close"))
        return
    bill = value(bars[0][1])
    if any(value(low) < own < value(high) for low, high in ranges):
        assert verdict == "Too close to call"
    if verdict != "Too close to call":
        named = {
            "Keep your own cluster": own,
            "Keep part of your cluster, and rent the peaks": costs.get("Part owned, part rented"),
        }
        assert named.get(verdict, bill) == min(own, bill, costs.get("Part owned, part rented", bill))
