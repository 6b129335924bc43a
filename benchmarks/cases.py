"""Every case and its targets."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pipeline
from benchmarks import configs, inputs, workloads
from benchmarks.commands import Command, decided, expect, parsed, priced, printed, wrote
from benchmarks.harness import (
    FIFTY_MILLION,
    MILLION,
    TEN_MILLION,
    THOUSAND,
    Bench,
    Case,
    CaseSkipped,
    Result,
    Run,
    Target,
)
from benchmarks.inputs import Input, Source, written
from benchmarks.targets import (
    faster_than_simulator,
    jobs_per_second,
    megabytes,
    own_figure,
    seconds,
    seconds_over,
    times_baseline,
    times_case,
    times_fewer_jobs,
    times_slurm_baseline,
)
from pipeline.jobs.ledger import read_ledger

_RICC = Path(__file__).resolve().parents[2] / "shared/logs/swf/RICC-2010-2.swf.gz"
_LOGS = ("lsf", "slurm", "pbs", "sge")
_LIBRARY = " (library)"


def _both(
    name: str,
    command: Command,
    targets: Callable[[str], Sequence[Target]] | Sequence[Target] = (),
    **limit: int,
) -> Iterator[Case]:
    """A case for each interface. Targets that name another case get the suffix of the same interface."""
    for suffix, measure in (("", command.by_command_line), (_LIBRARY, command.by_library)):
        yield Case(name + suffix, measure, targets(suffix) if callable(targets) else targets, **limit)


def _parse(source: Source, table: str = "jobs.csv") -> Command:
    return Command(
        f"parse INPUT -o {table}", f"pipeline.parse([INPUT], Path('{table}'))", parsed(table), source
    )


def _report(source: Source, config: str | None = None) -> Command:
    if config is None:
        return Command("report INPUT -o out", "pipeline.report(INPUT, Path('out'))", priced, source)
    call = "pipeline.report(INPUT, Path('out'), pipeline.load_config('config.yaml'))"
    return Command("report INPUT -o out -c config.yaml", call, priced, source, {"config.yaml": config})


def _estimate(source: Source) -> Command:
    return Command("estimate INPUT -o out", "pipeline.estimate([INPUT], Path('out'))", priced, source)


def _optimize(source: Source) -> Command:
    return Command("optimize INPUT -o out", "pipeline.optimize(INPUT, Path('out'))", priced, source)


def _parsing() -> Iterator[Case]:
    speeds = {
        "lsf": [times_baseline(0.55), faster_than_simulator("lsf", 50)],
        "slurm": [times_baseline(0.55), faster_than_simulator("slurm", 120)],
        "pbs": [jobs_per_second(250_000)],
        "sge": [jobs_per_second(250_000)],
        **{form: [jobs_per_second(150_000)] for form in ("sacct-fixed", "jobcomp", "ocs", "vovsql", "swf")},
    }
    for form, speed in speeds.items():
        yield from _both(f"parse {form}", _parse(written(form)), [*speed, megabytes(600)])
    for form in ("sacct-json", "qstat", "qstat-json", "qacct"):
        targets = [jobs_per_second(20_000), megabytes(600)]
        yield from _both(f"parse {form}", _parse(written(form)), targets, max_jobs=100_000)
    targets = [jobs_per_second(50_000), megabytes(600)]
    yield from _both("parse htcondor", _parse(written("htcondor")), targets, max_jobs=300_000)
    for form, table in (("parquet", "jobs.parquet"), ("sqlite", "jobs.db"), ("jsonl", "jobs.jsonl")):
        yield from _both(f"parse lsf to {form}", _parse(written("lsf"), table), [megabytes(600)])
    plain = "parse lsf farm, no licences"
    yield Case(plain, _parse(written("lsf", workloads.farm_without_licenses)).by_command_line)
    yield Case(
        "parse lsf farm", _parse(written("lsf", workloads.farm)).by_command_line, [times_case(plain, 1.1)]
    )
    collect = Command(
        "collect -o jobs.db --slurm-root INPUT --starttime {start} --endtime {end}",
        "window = ['workload.starttime={start}', 'workload.endtime={end}']\n"
        "pipeline.collect('jobs.db', pipeline.load_config(None, window), slurm_root=INPUT)",
        parsed("jobs.db"),
        inputs.slurm_root,
    )
    yield from _both("collect", collect)  # the time includes the stand-in sacct's


def _compared(folder: Path, run: Run, source: Input) -> None:
    with (folder / "out/compare.csv").open(newline="", encoding="utf-8-sig") as file:
        scenarios = list(csv.DictReader(file))
    complete = [
        row for row in scenarios if int(row["unpriced_jobs"]) <= source.jobs // 100 and float(row["cost"]) > 0
    ]
    expect("scenarios that priced the jobs", len(complete), len(configs.SCENARIOS))


def _ricc_table(data: Path, jobs: int) -> Input:
    if not _RICC.exists():
        raise CaseSkipped(f"{_RICC.name}, of the Parallel Workloads Archive, is not in ../shared/logs/swf")
    table = (
        inputs.cached(data / "ricc", lambda folder: pipeline.parse(_RICC, folder / "jobs.csv")) / "jobs.csv"
    )
    return Input(table, read_ledger(table).jobs, ",")


def _reporting() -> Iterator[Case]:
    table = written("table")
    yield from _both("report", _report(table), [times_slurm_baseline(3), megabytes(800)])
    yield from _both("report whole bill", _report(table, configs.WHOLE_BILL), [megabytes(800)])
    per_job = [times_slurm_baseline(0.8), faster_than_simulator("report", 80)]
    yield from _both("report per job", _report(table, "placement: {mode: per_job}"), per_job)
    yield from _both(
        "report parquet",
        _report(written("parquet")),
        lambda suffix: [
            megabytes(800),
            megabytes(6000, FIFTY_MILLION),
            times_fewer_jobs(f"report parquet{suffix}", 6, FIFTY_MILLION, TEN_MILLION),
        ],
    )
    yield from _both(
        "report sqlite",
        _report(written("sqlite")),
        lambda suffix: [megabytes(800), seconds_over(f"report parquet{suffix}", 2)],
    )
    yield from _both("report jsonl", _report(written("jsonl")), [megabytes(800)])
    for form in _LOGS:
        yield from _both(
            f"estimate {form}",
            _estimate(written(form)),
            lambda suffix, form=form: [
                seconds(2.5, THOUSAND),
                megabytes(2000, TEN_MILLION),
                times_fewer_jobs(f"estimate {form}{suffix}", 11, TEN_MILLION, MILLION),
            ],
        )
    compare = Command(
        f"compare INPUT {' '.join(configs.SCENARIOS)} -o out",
        f"pipeline.compare(INPUT, [Path(name) for name in {list(configs.SCENARIOS)}], Path('out'))",
        _compared,
        table,
        configs.SCENARIOS,
    )
    yield from _both("compare ten", compare, lambda suffix: [times_case(f"report{suffix}", 4)])
    yield from _both("optimize", _optimize(table), [times_slurm_baseline(8), megabytes(1000)])
    yield from _both(
        "optimize RICC", _optimize(_ricc_table), [seconds(30, None), megabytes(1000, None)], max_jobs=0
    )
    decide = Command(
        "decide INPUT -c decide.yaml -o out",
        "pipeline.decide(INPUT, Path('out'), pipeline.load_config('decide.yaml'))",
        decided,
        _ricc_table,
        {"decide.yaml": configs.DECIDE},
    )
    yield from _both("decide RICC", decide, [seconds(60, None), megabytes(1000, None)], max_jobs=0)
    explain = Command(
        "explain INPUT {job_id}",
        "print(pipeline.explain(INPUT, '{job_id}'))",
        printed("{job_id}"),
        inputs.table_and_job,
    )
    yield from _both("explain", explain)


def _part(name: str, source: Source) -> Callable[[Bench, int], Result]:
    def measure(bench: Bench, jobs: int) -> Result:
        if name in ("crowded", "queued") and jobs < MILLION:
            raise CaseSkipped("it takes a million jobs to fill the cluster")
        table = source(bench.data, jobs)
        run = bench.python("-m", "benchmarks.parts", name, table.path)
        return Result(run, replace(table, delimiter=None), float(run.stdout))

    return measure


def _parts() -> Iterator[Case]:
    table, rate = written("table"), own_figure("jobs/s", 500_000, at_least=True)
    for name, part, source, target in (
        ("replay", "replay", table, rate),
        ("replay, 10,000 instances", "crowded", written("table", workloads.crowded), rate),
        ("replay, 100,000 queued", "queued", written("table", workloads.campaigns), rate),
        (
            "replay with licences",
            "licensed",
            written("parquet", workloads.farm),
            own_figure("x without", 1.3),
        ),
        ("repricing a scenario", "reprice", table, own_figure("s", 0.1)),
        ("page and workbook", "files", table, own_figure("s", 2)),
        ("page size", "page", table, own_figure("MB", 8)),
    ):
        yield Case(name, _part(part, source), [target], MILLION)


def _awkward() -> Iterator[Case]:
    """Most may take three times as long as their ordinary case."""
    cases = [
        ("parse pbs, 3,650 daily files", _parse(inputs.daily_files), "parse pbs", "job"),
        ("parse lsf, one gzip file", _parse(inputs.gzipped("lsf")), "parse lsf", "job"),
        *((f"parse {log}, 5% invalid", _parse(inputs.damaged(log)), f"parse {log}", "job") for log in _LOGS),
        ("parse lsf, 4,096-host jobs", _parse(inputs.wide("lsf")), "parse lsf", "byte"),
        ("parse pbs, 4,096-host jobs", _parse(inputs.wide("pbs")), "parse pbs", "byte"),
        (
            "report, every job its own shape",
            _report(written("table", workloads.distinct_shapes)),
            "report",
            "job",
        ),
    ]
    for name, command, ordinary, per in cases:
        yield Case(name, command.by_command_line, [times_case(ordinary, 3, per)], MILLION)
    decade = _report(written("table", workloads.ten_years))
    yield Case(
        "report, ten years", decade.by_command_line, [times_case("report", 3), megabytes(800)], MILLION
    )
    narrow, wide = (
        _report(written("table", each)) for each in (workloads.on_one_host, workloads.on_2000_hosts)
    )
    yield Case("report, one-host jobs", narrow.by_command_line, max_jobs=20_000)
    yield Case(
        "report, 2,000-host jobs", wide.by_command_line, [times_case("report, one-host jobs", 3)], 20_000
    )
    packed, folder = _parse(inputs.daily_archive), "parse pbs, 3,650 daily files"
    yield Case(f"{folder} in a tar.gz", packed.by_command_line, [times_case(folder, 1.5, "job")], MILLION)


def _help(bench: Bench, jobs: int) -> Result:
    run = bench.python("-m", "pipeline", "--help")
    expect("the help names estimate", "estimate" in run.stdout, True)
    return Result(run)


def _first_run(form: str) -> Callable[[Bench, int], Result]:
    """`estimate` with nothing compiled. The figure is what that adds to a second run."""

    def measure(bench: Bench, jobs: int) -> Result:
        command, cache = _estimate(written(form)), str(bench.scratch / "numba")
        first, second = (command.by_command_line(bench, THOUSAND, NUMBA_CACHE_DIR=cache) for _ in range(2))
        expect(
            "runs that said they compile",
            ["Compiling" in each.run.stderr for each in (first, second)],
            [True, False],
        )
        return replace(first, figure=first.run.seconds - second.run.seconds)

    return measure


def _small_commands() -> Iterator[Case]:
    yield Case("--help", _help, [seconds(0.3, None)], max_jobs=0)
    for form in _LOGS:
        yield Case(f"first run, {form}", _first_run(form), [own_figure("s compiling", 10, size=None)], 0)
    commands = {
        "demo": Command("demo -o out", "pipeline.demo(Path('out'))", priced),
        "init": Command("init -o new.yaml", "pipeline.init(Path('new.yaml'))", wrote("new.yaml", "region")),
        "quote": Command(
            "quote job.sh",
            "print(pipeline.quote(Path('job.sh')))",
            printed("256"),
            files={"job.sh": configs.JOB_SCRIPT},
        ),
        "prices show": Command("prices show", "print(pipeline.show_prices().to_csv())", printed("c7a.large")),
    }
    for name, command in commands.items():
        yield from _both(name, command, max_jobs=0)
    update = Command(
        "prices update --from INPUT -o prices.csv",
        "pipeline.update_prices(folder=INPUT, output='prices.csv')",
        wrote("prices.csv", "c7a.large"),
        inputs.offer_files,
    )
    yield from _both("prices update", update, [seconds(5), megabytes(400)], max_jobs=MILLION)


CASES = {
    case.name: case for group in (_small_commands, _parsing, _reporting, _parts, _awkward) for case in group()
}
