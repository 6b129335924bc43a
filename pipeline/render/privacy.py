"""Results as they may be written down: always without paths and host names, on request without any name."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from zoneinfo import available_timezones

import pandas as pd

from pipeline.analyses.results import Comparison, PriceSource, Report
from pipeline.costing.demand.period import HOUR, Span
from pipeline.jobs.columns import FAILED_STATES, RETRIED_STATES
from pipeline.settings import Config, flatten, load_config, to_dict
from pipeline.settings.window import epoch_seconds, utc_text

HIDDEN = "hidden"
NAMED_BREAKDOWNS = ("queue", "project", "cluster", "user", "state")
FAMILIAR_STATES = FAILED_STATES | RETRIED_STATES | {"COMPLETED", "CANCELLED", "RUNNING", "SUSPENDED"}
_WORD = re.compile(r"[\w/+-]+")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z| UTC)?)?")


@dataclass(frozen=True)
class AnonymousReport(Report):
    """Its times are seconds since the start of the period's first hour."""


def relative_text(seconds: float) -> str:
    day, rest = divmod(int(seconds), 24 * HOUR)
    return f"day {day + 1} {rest // HOUR:02}:{rest % HOUR // 60:02}"


def time_text(report: Report, seconds: float) -> str:
    """A time as files record it."""
    return relative_text(seconds) if isinstance(report, AnonymousReport) else utc_text(seconds)


def without_paths(report: Report) -> Report:
    """Files by base name, and no pattern of paths or hosts."""
    ledger, catalog = report.ledger, report.config.prices.catalog
    if ledger:
        files = tuple(replace(file, path=PurePath(file.path).name) for file in ledger.files)
        ledger = replace(ledger, files=files)
    report = _reworded(report, lambda text: _catalog_by_name(text, catalog))
    return replace(report, config=_config_without_paths(report.config), ledger=ledger)


def comparison_without_paths(
    comparison: Comparison, hidden_settings: Iterable[str] = ("site.clusters", "site.host_cores")
) -> Comparison:
    differences, warnings = comparison.differences.copy(), comparison.warnings
    for name, config in comparison.configs.items():
        warnings = tuple(_catalog_by_name(text, config.prices.catalog) for text in warnings)
        if "prices.catalog" in differences.index and config.prices.catalog:
            differences.loc["prices.catalog", name] = PurePath(config.prices.catalog).name
    for setting in hidden_settings:
        if private := [key for key in differences.index if key.startswith(setting)]:
            values = differences.loc[private]
            departs = values.ne(values.iloc[:, 0], axis=0).any()
            differences = differences.drop(private)
            differences.loc[setting] = departs.map({False: HIDDEN, True: f"other values, {HIDDEN}"})
    configs = {name: _config_without_paths(config) for name, config in comparison.configs.items()}
    return replace(comparison, differences=differences, configs=configs, warnings=warnings)


def anonymized(report: Report) -> AnonymousReport:
    """The same figures with no name from the site, and with times counted from the period's start."""
    report = without_paths(report)
    origin, period, config = float(report.period.grid[0]), report.period, report.config

    def relative(text: str | None) -> str | None:
        return text and relative_text(epoch_seconds(text, config.site.timezone, "date") - origin)

    reword = _rewording(config, report.prices, relative)

    def shifted(spans: tuple[Span, ...]) -> tuple[Span, ...]:
        return tuple((start - origin, end - origin) for start, end in spans)

    aliases = {kind: _aliases(report, kind) for kind in NAMED_BREAKDOWNS}

    def renamed(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        return {
            kind: frame.assign(name=[aliases[kind][name] for name in frame["name"]])
            if kind in aliases
            else frame
            for kind, frame in frames.items()
        }

    ledger = report.ledger
    if ledger:
        files = tuple(
            replace(file, path=f"file {number}", sidecar=None, note=file.note and reword(file.note))
            for number, file in enumerate(ledger.files, 1)
        )
        ledger = replace(
            ledger,
            files=files,
            assumptions=tuple(replace(entry, text=reword(entry.text)) for entry in ledger.assumptions),
            starttime=relative(ledger.starttime),
            endtime=relative(ledger.endtime),
        )
    hidden = replace(
        _reworded(report, reword),
        config=_anonymous_config(config, relative),
        prices=_anonymous_prices(report.prices, config, reword),
        ledger=ledger,
        period=replace(
            period,
            start=period.start - origin,
            end=period.end - origin,
            excluded=shifted(period.excluded),
            silences=shifted(period.silences),
        ),
        hourly=report.hourly.assign(hour=period.kept),
        breakdowns=renamed(report.breakdowns),
        rightsizing=report.rightsizing and replace(report.rightsizing, by=renamed(report.rightsizing.by)),
    )
    return AnonymousReport(**vars(hidden))


def anonymized_comparison(comparison: Comparison) -> Comparison:
    """With no name or date from the site. The caller has numbered the scenarios."""

    def hide(date: str | None) -> str | None:
        return date and HIDDEN

    plain = comparison_without_paths(comparison)
    configs, prices, warnings, private = {}, {}, plain.warnings, set[str]()
    for name, config in plain.configs.items():
        reword = _rewording(config, plain.prices[name], hide)
        configs[name] = _anonymous_config(config, hide)
        prices[name] = _anonymous_prices(plain.prices[name], config, reword)
        warnings = tuple(map(reword, warnings))
        given, shown = flatten(to_dict(comparison.configs[name])), flatten(to_dict(configs[name]))
        private |= {".".join(key.split(".")[:2]) for key in given if given[key] != shown.get(key)}
    hidden = comparison_without_paths(comparison, sorted(private))
    return replace(hidden, configs=configs, prices=prices, warnings=warnings)


def _rewording(
    config: Config, prices: PriceSource, relative: Callable[[str | None], str | None]
) -> Callable[[str], str]:
    """Takes time zones, the price file's name and the dates of the work out of a sentence."""
    # Any zone, since the logs may have been parsed under another config.
    zones = available_timezones() - {"UTC", "GB"}  # GB is a zone, but in these sentences a unit

    def reword(text: str) -> str:
        text = _WORD.sub(lambda word: "the site's zone" if word[0] in zones else word[0], text)
        text = text.replace(config.prices.catalog, "a price file") if config.prices.catalog else text
        return _DATE.sub(lambda date: date[0] if date[0] in prices.as_of else str(relative(date[0])), text)

    return reword


def _anonymous_prices(prices: PriceSource, config: Config, reword: Callable[[str], str]) -> PriceSource:
    if not config.prices.catalog:
        return prices
    return replace(prices, source="a price file", notes=tuple(map(reword, prices.notes)))


def _catalog_by_name(text: str, catalog: str | None) -> str:
    return text.replace(str(PurePath(catalog)), PurePath(catalog).name) if catalog else text


def _reworded(report: Report, reword: Callable[[str], str]) -> Report:
    prices = report.prices
    return replace(
        report,
        prices=replace(prices, source=reword(prices.source), notes=tuple(map(reword, prices.notes))),
        warnings=tuple(map(reword, report.warnings)),
        assumptions=tuple(replace(entry, text=reword(entry.text)) for entry in report.assumptions),
    )


def _aliases(report: Report, kind: str) -> dict[str, str]:
    """Numbered by cost, so that the order says nothing about the spelling."""
    frames = [report.breakdowns.get(kind), report.rightsizing.by.get(kind) if report.rightsizing else None]
    names = dict.fromkeys(name for frame in frames if frame is not None for name in frame["name"])
    kept = {"", *(FAMILIAR_STATES if kind == "state" else ())}
    secret = (name for name in names if name not in kept)
    return {name: name for name in kept} | {name: f"{kind} {n}" for n, name in enumerate(secret, 1)}


def _config_without_paths(config: Config) -> Config:
    site, catalog = config.site, config.prices.catalog
    return replace(
        config,
        prices=replace(config.prices, catalog=catalog and PurePath(catalog).name),
        site=replace(
            site,
            clusters=dict.fromkeys(site.clusters, HIDDEN),
            host_cores={f"{HIDDEN} {n}": cores for n, cores in enumerate(site.host_cores.values(), 1)},
        ),
        files=(),
    )


def _anonymous_config(config: Config, relative: Callable[[str | None], str | None]) -> Config:
    site, workload, usual = config.site, config.workload, load_config().site

    def hide(names: tuple[str, ...], public: tuple[str, ...] = ()) -> tuple[str, ...]:
        return tuple(name if name in public else HIDDEN for name in names)

    engine = {
        key: hide(names, getattr(usual.grid_engine, key)) if isinstance(names, tuple) else names
        for key, names in vars(site.grid_engine).items()
    }
    return replace(
        config,
        site=replace(
            site,
            timezone=site.timezone if site.timezone == usual.timezone else HIDDEN,
            gpus=site.gpus
            if isinstance(site.gpus, str)
            else {f"{HIDDEN} {n}": rule for n, rule in enumerate(site.gpus.values(), 1)},
            clusters={f"{HIDDEN} {n}": HIDDEN for n, _ in enumerate(site.clusters, 1)},
            grid_engine=type(site.grid_engine)(**engine),  # type: ignore[arg-type]
            swf=replace(site.swf, start_date=site.swf.start_date and HIDDEN),
        ),
        workload=replace(
            workload,
            starttime=relative(workload.starttime),
            endtime=relative(workload.endtime),
            exclude=tuple((str(relative(start)), str(relative(end))) for start, end in workload.exclude),
            queues=hide(workload.queues),
            projects=hide(workload.projects),
        ),
        prices=replace(config.prices, catalog=config.prices.catalog and HIDDEN),
        spot=replace(config.spot, queues=hide(config.spot.queues)),
    )
