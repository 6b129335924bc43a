"""What became of every record, as `parse` prints it. It imports nothing heavy."""

from collections.abc import Iterable, Sequence

from rich.console import Group, JustifyMethod, RenderableType
from rich.table import Column, Table
from rich.text import Text

from pipeline.jobs.ledger import Assumption, Ledger
from pipeline.render.content.text import SYNTHETIC, count, counted, printable, words

MAX_FILES_LISTED = 8


def line(text: str, style: str = "") -> Text:
    """Text that is never read as markup or as a control sequence."""
    return Text(printable(text), style, overflow="fold")


def grid(rows: Iterable[tuple[Text, Text]], gap: int = 2, justify: JustifyMethod = "left") -> Table:
    """Short labels beside text that may wrap."""
    table = Table.grid(Column(no_wrap=True, justify=justify), Column(overflow="fold"), padding=(0, gap))
    for row in rows:
        table.add_row(*row)
    return table


def bullets(title: str, items: Sequence[str], style: str = "") -> list[RenderableType]:
    rows = [(line(" -", style), line(item, style)) for item in items]
    return [Text(), line(title, f"bold {style}"), grid(rows, gap=1)] if rows else []


def record_counts(ledger: Ledger) -> list[tuple[str, int]]:
    """Labelled counts that sum to the records read."""
    skipped = sorted(ledger.skipped.items(), key=lambda item: (-item[1], item[0]))
    return [
        ("jobs", ledger.jobs),
        *((f"skipped: {words(reason)}", records) for reason, records in skipped if records),
        ("invalid", ledger.invalid),
    ]


def ledger_sentence(ledger: Ledger) -> str:
    read = [file for file in ledger.files if file.format]
    formats = ", ".join(sorted({str(file.format) for file in read}))
    source = f" in {counted(len(read), 'file')} ({formats})" if read else ""
    return f"Read {counted(ledger.jobs, 'job')} from {counted(ledger.records, 'record')}{source}."


def _assumption_text(assumption: Assumption) -> str:
    scope = [counted(assumption.jobs, "job") if assumption.jobs else "", assumption.setting]
    return assumption.text + (f" ({'; '.join(filter(None, scope))})" if any(scope) else "")


def _first(items: list[str]) -> list[str]:
    more = len(items) - MAX_FILES_LISTED
    return items if more <= 1 else [*items[:MAX_FILES_LISTED], f"and {count(more)} more, in the ledger"]


def ledger_summary(ledger: Ledger) -> RenderableType:
    counts = []
    for label, records in record_counts(ledger):
        style = "yellow" if label == "invalid" and records else ""
        counts.append((line(f"  {count(records)}", style), line(label, style)))
    unread = [f"{file.path}: {file.note}" for file in ledger.unread_files]
    quiet = [file for file in ledger.files if not (file.format or file.unread or file.unpriceable)]
    passed_over = [f"{file.path}: {file.note or 'not a log'}" for file in quiet]
    sidecars = [f"{file.sidecar}: {counted(file.invalid, 'record')}" for file in ledger.files if file.sidecar]
    return Group(
        *([line(SYNTHETIC, "yellow")] if ledger.synthetic else []),
        line(ledger_sentence(ledger), "bold"),
        grid(counts, justify="right"),
        *bullets("Files passed over", _first(passed_over)),
        *bullets("Jobs may be missing: these files were not read in full", _first(unread), "yellow"),
        *bullets("Invalid records, kept beside the job table if one is written", _first(sidecars), "yellow"),
        *bullets("Assumed", [_assumption_text(assumption) for assumption in ledger.assumptions]),
    )
