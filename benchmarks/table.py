"""Results as rows of a Markdown table."""

from benchmarks.harness import Bench, Case, CaseFailed, CaseSkipped

HEADER = (
    "| Case | Jobs | Input MB | Wall s | Peak MB | x baseline | Measured (target) | Result |\n"
    "|---|--:|--:|--:|--:|--:|---|---|"
)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def row(bench: Bench, case: Case, size: int) -> tuple[str, str]:
    """The table's line, and its verdict: pass, miss, failed, skipped, or nothing where there is no target."""
    bench.forget_baselines()
    try:
        result = bench.result(case.name, size)
        source, run = result.input, result.run
        ratio = run.seconds / bench.baseline_seconds(source) if source and source.delimiter else None
        judged = [
            (target, target.value(bench, result, size))
            for target in case.targets
            if target.size in (None, size)
        ]
    except (CaseFailed, CaseSkipped) as reason:
        verdict = "failed" if isinstance(reason, CaseFailed) else "skipped"
        return _line(case.name, "", "", "", "", "", str(reason), verdict), verdict
    figures = []
    for target, value in judged:
        text = f"{_number(value)} {target.unit} ({'≥' if target.at_least else '≤'} {_number(target.limit)})"
        figures.append(text if target.met_by(value) else f"**{text}**")
    verdict = (
        "" if not judged else "pass" if all(target.met_by(value) for target, value in judged) else "miss"
    )
    return _line(
        case.name,
        f"{source.jobs:,}" if source and source.jobs else "",
        _number(source.megabytes) if source else "",
        f"{run.seconds:.2f}",
        _number(run.peak_megabytes),
        _number(ratio) if ratio else "",
        "; ".join(figures),
        verdict,
    ), verdict
