import html
import io
import json
import re
import zipfile

from rich.console import Console

import pipeline
from tests.costing.support import BARE, configure, table

LIST_PRICE = BARE | {"savings_plans.commitments": "none"}
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "</script><b>bold</b>",
    "[red]rich[/red] :smile:",
    "{=1+1}",
    "<r><t>rich</t></r>",
    "%{x} &amp; $x$",
    "\x1b[2Jwipe",
]
FULL_BILL = {
    "cloud.root_volume.gib": 40,
    "cloud.fsx_lustre.gib": 2400,
    "cloud.support": "business_plus",
    "cloud.staff_per_year": 50_000,
    "on_prem": {"cores": 800, "purchase_price": 500_000, "staff_per_year": 60_000},
}


def summary(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "summary.json").read_text(), parse_constant=refuse)


def printed(renderable, width=80):
    console = Console(file=io.StringIO(), width=width)  # markup and emoji are on, as in a careless caller
    console.print(renderable)
    return console.file.getvalue()


def readable(path):
    """All the text that a file holds, less the chart library that every page embeds."""
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as parts:
            return "".join(parts.read(name).decode() for name in parts.namelist())
    text = path.read_text()
    return text.partition("</footer>")[0] if path.suffix == ".html" else text


def page_text(path):
    body = re.sub(r"<script.*?</script>", "", readable(path).partition("<body>")[2], flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def report_text(jobs, folder, settings=None):
    pipeline.report(table(*jobs), folder, configure(folder, settings))
    return page_text(folder / "report.html")
