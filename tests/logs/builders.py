"""Single records for tests, each with ordinary values that a test overrides. All start at `T0`."""

from datetime import UTC, datetime

T0 = 1_772_352_000  # 2026-03-01T08:00:00Z


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _quoted(*texts):
    return " ".join('"{}"'.format(text.replace('"', '""')) for text in texts)


def _listed(texts):
    return f"{len(texts)} {_quoted(*texts)}".strip()


def lsf(
    job=1, *, version="10.1", submit=T0 - 60, start=T0, finish=T0 + 3600, options=2, processors=1,
    queue="normal", request="", effective="", asked=(), hosts=("a",), slots=None, status=64, command="run",
    exit_status=0, index=0, peak_kb=0, exit_info=0, limit=-1, ran=None, pending=-1, ranges="0", until=None,
):  # fmt: skip
    """A JOB_FINISH line. `until` is the number of the last field, as in the layouts of old versions."""
    sections = {
        59: f'"JOB_FINISH" "{version}" {finish} {job} 500 {options} {processors} {submit} 0 0 {start} '
        f"{_quoted('ann', queue, request, '', '', 'login', '/w', '', '', '', 'f')} {_listed(asked)} "
        f"{_listed(hosts)} {status} 1.0 {_quoted('name', command)} 100.5 20.25 7{' 0' * 16} "
        f'"" "chips" {exit_status} {processors} "" "" {index} {peak_kb} 0 "" "" ""',
        78: f'"" 0 "" {exit_info} "" -1 "" "" "" "" -1 "" "" 0 "" {start} "" "" 2 1 "x y" 2 ""',
        96: f'1 a 5 0 1 1 0 {limit} 0 0 {_quoted(effective)} "" -1 "" -1 0 "" 0 0 "" '
        f'{finish - start if ran is None else ran} "/w" 1 "net" 4 ""',
        102: f"0.0 0.0 0.0 0.0 0.0 {_listed(hosts if slots is None else slots)}",
        106: f"{pending} {ranges} 0 0",
    }
    return " ".join(text for last, text in sections.items() if last <= (until or 106)) + "\n"


SACCT = {
    "JobID": "1",
    "Partition": "normal",
    "Account": "chips",
    "User": "ann",
    "State": "COMPLETED",
    "ExitCode": "0:0",
    "Submit": "2026-03-01T07:59:00",
    "Start": "2026-03-01T08:00:00",
    "End": "2026-03-01T09:00:00",
    "Elapsed": "01:00:00",
    "NNodes": "1",
    "NCPUS": "1",
}


def sacct(*rows, delimiter="|", without=(), first=()):
    """A header and rows. A column that only some rows name is empty in the others."""
    names = dict.fromkeys([*first, *SACCT, *(name for row in rows for name in row)])
    names = [name for name in names if name not in without]
    cells = ([str((SACCT | row).get(name, "")) for name in names] for row in rows)
    return "".join(delimiter.join(line) + "\n" for line in [names, *cells])


def pbs(job="1.srv", kind="E", stamp="03/01/2026 09:00:00", used=None, asked=None, **attributes):
    """An accounting line. An attribute set to None is left out."""
    values = {"user": "ann", "queue": "normal", "ctime": T0 - 60, "start": T0, "exec_host": "a/0"}
    values |= {"end": T0 + 3600, "Exit_status": 0} | attributes
    values |= {f"Resource_List.{name}": value for name, value in (asked or {}).items()}
    values |= {f"resources_used.{name}": value for name, value in (used or {}).items()}
    text = " ".join(f"{name}={value}" for name, value in values.items() if value is not None)
    return f"{stamp};{kind};{job};{text}\n"


def sge(
    job=1, *, host="a", queue="all.q", submit=T0 - 60, start=T0, finish=T0 + 3600, failed=0, exit_status=0,
    peak_kb=0, pe="NONE", slots=1, task=0, cpu=10, category="NONE", pe_task="NONE", tail=":0:0",
):  # fmt: skip
    return (
        f"{queue}:{host}:staff:ann:name:{job}:sge:0:{submit}:{start}:{finish}:{failed}:{exit_status}:0:1.5:0.5:"
        f"{peak_kb}{':0' * 14}:chips:dept:{pe}:{slots}:{task}:{cpu}:9999:0:{category}:0.0:{pe_task}:5e+09{tail}\n"
    )


def htcondor(job=1, *, start=T0, finish=T0 + 3600, **attributes):
    """An ad of the history file. An attribute set to None is left out."""
    values = {"ClusterId": job, "ProcId": 0, "JobStatus": 4, "QDate": T0 - 60, "JobStartDate": start}
    values |= {"JobCurrentStartDate": start, "CompletionDate": finish, "RemoteWallClockTime": finish - start}
    lines = [f"{name} = {value}\n" for name, value in (values | attributes).items() if value is not None]
    return "".join(lines) + f"*** Offset = 0 ClusterId = {job} ProcId = 0\n"


def _iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def log(format, jobs, start=T0, finish=T0 + 3600):
    """The same plain jobs, by number, in any main format."""
    if format == "slurm":
        times = {"Submit": _iso(T0 - 60), "Start": _iso(start), "End": _iso(finish)}
        return sacct(*({"JobID": job, **times} for job in jobs), without=["Elapsed"])
    if format == "pbs":
        return "".join(pbs(job, start=start, end=finish) for job in jobs)
    return "".join(
        {"lsf": lsf, "sge": sge, "htcondor": htcondor}[format](job, start=start, finish=finish)
        for job in jobs
    )


NOON = int(datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp())


def epochs(parsed, name):
    return [int(each.timestamp()) for each in parsed.column(name)]


def picked(parsed, *names):
    return tuple(parsed.job[name] for name in names)


def noted(parsed, words):
    return sum(each.jobs for each in parsed.ledger.assumptions if words in each.text)
