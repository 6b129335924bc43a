"""Slow and obvious readers. Each gives the core-seconds of a file's runs, by id and start."""

import csv
import gzip
import json
import re
from datetime import datetime


def text(path):
    raw = path.read_bytes()
    return (gzip.decompress(raw) if path.suffix == ".gz" else raw).decode(errors="replace")


def seconds(duration):
    days, _, clock = duration.rpartition("-")
    return int(days or 0) * 86_400 + sum(int(n) * 60**power for power, n in enumerate(clock.split(":")[::-1]))


def between(first, last, form):
    return int((datetime.strptime(last, form) - datetime.strptime(first, form)).total_seconds())


def lsf(path):
    rows = csv.reader(text(path).splitlines(), delimiter=" ")
    return {
        (row[3], row[10]): int(row[6]) * (int(row[2]) - int(row[10]))
        for row in rows
        if row[:1] == ["JOB_FINISH"] and all(word.isdigit() for word in row[2:11]) and row[10] != "0"
    }


def pbs_cores(exec_host):
    cores = 0
    for slots in (entry.partition("/")[2] for entry in exec_host.split("+")):
        if "*" in slots:
            cores += int(slots.partition("*")[2])
        else:
            cores += sum(int(each.split("-")[-1]) - int(each.split("-")[0]) + 1 for each in slots.split(","))
    return cores


def pbs_unended(*paths):
    """Runs from an S record with no E or R after it: up to a D or A, or else to the last line."""
    lines = [line.split(";", 3) for path in paths for line in text(path).splitlines() if line]
    started, stopped = {}, {}
    for stamp, kind, job, attributes in lines:
        if kind == "S":
            started[job] = stamp, pbs_cores(re.search(r"exec_host=(\S+)", attributes)[1])
        elif kind in "ER":
            started.pop(job, None)
        elif kind in "AD" and job in started:
            stopped.setdefault(job, stamp)
    return {
        (job, stamp): cores * between(stamp, stopped.get(job, lines[-1][0]), "%m/%d/%Y %H:%M:%S")
        for job, (stamp, cores) in started.items()
    }


def pbs(path):
    runs = pbs_unended(path)
    for _, kind, job, attributes in (line.split(";", 3) for line in text(path).splitlines() if line):
        values = dict(word.split("=", 1) for word in attributes.split() if "=" in word)
        unplaced = "session" in values and "exec_host" not in values
        if kind in "ER" and values.get("start", "0") != "0" and not unplaced:
            if "Resource_List.select" in values:
                cores = int(values["Resource_List.ncpus"])
            elif "exec_host" in values:
                cores = pbs_cores(values["exec_host"])
            else:
                cores = int(re.match(r"1:ppn=(\d+)", values["Resource_List.nodes"])[1])
            runs[job, values["start"]] = cores * (int(values["end"]) - int(values["start"]))
    return runs


def qstat_runs(jobs, start, end):
    runs = {}
    for job, values in jobs.items():
        if start in values:
            ran = (
                between(values[start], values[end], "%c")
                if end in values
                else seconds(values.get("resources_used.walltime") or values["resources_used"]["walltime"])
            )
            runs[job] = pbs_cores(values["exec_host"]) * ran
    return runs


def qstat(path):
    blocks = text(path).replace("\n\t", "").split("Job Id: ")[1:]
    jobs = {block.split()[0]: dict(re.findall(r"    (\S+) = (.*)", block)) for block in blocks}
    return qstat_runs(jobs, "start_time", "comp_time")


def qstat_json(path):
    return qstat_runs(json.loads(text(path))["Jobs"], "stime", "obittime")


def sge(path):
    runs = {}
    for row in (line.split(":") for line in text(path).splitlines() if line.count(":") > 40):
        if row[9] != "0" and not any(re.fullmatch(r"\d+\.node\d+", cell) for cell in row[41:]):
            unit = 1000 if len(row[9]) == 13 else 1
            runs[row[5], row[35], row[9]] = int(row[34]) * (int(row[10]) // unit - int(row[9]) // unit)
    return runs


def qacct(path):
    values = dict(line.split(None, 1) for line in text(path).splitlines())  # a file of one record
    return {
        values["jobnumber"]: int(values["slots"]) * between(values["start_time"], values["end_time"], "%c")
    }


def sacct_runs(rows):
    runs, before_resize = {}, {}
    for row in rows:
        job, elapsed = row["JobID"], seconds(row["Elapsed"])
        placed = row["Start"][0].isdigit() and not row.get("NodeList", "").startswith("None")
        if placed and "." not in job and "[" not in job and (elapsed or row.get("AllocNodes") != "0"):
            hosts = 2 if "[01-02]" in row.get("NodeList", "") else 1  # each gives a core, whatever was asked
            cores = row.get("AllocCPUS") or max(int(re.search(r"cpu=(\d+)", row["ReqTRES"])[1]), hosts)
            if row["State"] == "RESIZING":
                before_resize[job, row["Start"]] = elapsed
            else:
                elapsed -= before_resize.get((job, row["Start"]), 0)
            runs[job, row["Start"], row["State"], cores, elapsed] = int(cores) * elapsed
    return runs


def sacct(path):
    header, *lines = text(path).split("\n")
    delimiter = re.search(r"\W+", header)[0]
    names, rows = header.split(delimiter), []
    for line in filter(None, lines):
        if rows and rows[-1].count(delimiter) < len(names) - 1:  # a line break inside a value
            rows[-1] += line
        else:
            rows.append(line)
    return sacct_runs(dict(zip(names, row.split(delimiter), strict=False)) for row in rows)


def headerless(**positions):
    def read(path):
        lines = text(path).replace("|intel|amd|", "|intel or amd|").splitlines()
        rows = (line.split("|") for line in lines if "|" in line and line[0] != "#")
        return sacct_runs({name: row[at] for name, at in positions.items()} for row in rows)

    return read


def sacct_fixed(path):
    header, dashes, *lines = path.read_bytes().splitlines()
    spans = [slice(*found.span()) for found in re.finditer(rb"-+", dashes)]
    return sacct_runs(
        {header[span].strip().decode(): line[span].strip().decode() for span in spans} for line in lines
    )


def sacct_json(path):
    def billed(time):
        limit = time["limit"]["number"] * 60 if isinstance(time["limit"], dict) else (time["limit"] or 0) * 60
        return limit if not time["end"] and 0 < limit < time["elapsed"] - 86_400 else time["elapsed"]

    def repeated(job):  # the row after a resize is submitted at that moment, but keeps the first start
        return max(job["time"]["submission"] - job["time"]["start"], 0) if job["time"]["elapsed"] else 0

    return {
        (job["job_id"], job["time"]["submission"]): granted["count"] * (billed(job["time"]) - repeated(job))
        for job in json.loads(text(path))["jobs"]
        for granted in job["tres"]["allocated"]
        if granted["type"] == "cpu"
    }


def jobcomp(path):
    rows = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in text(path).splitlines())
    return {
        (row["JobId"], row["StartTime"]): int(row["ProcCnt"])
        * between(row["StartTime"], row["EndTime"], "%Y-%m-%dT%H:%M:%S")
        for row in rows
        if row["NodeCnt"] != "0"
    }


def vovsql(path):
    runs = {}
    for line in filter(str.strip, text(path).splitlines()):
        job, _, start, end = map(int, line.split()[:4])
        runs[job, start] = int((re.findall(r"CORES/(\d+)", line) or [1])[0]) * (end - start)
    return runs


def swf(path):
    rows = (line.split() for line in text(path).splitlines() if line[0] != ";")
    return {row[0]: int(row[3]) * int(row[4]) for row in rows}
