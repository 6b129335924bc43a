"""Licence tokens in logs and scripts. Counts are worked out from each scheduler's manual."""

import json

import pytest

from pipeline.schedulers import read_script
from pipeline.settings import load_config
from tests.logs.builders import T0, lsf, noted, pbs, sacct, sge

NAMED = "site.license_resources=[abaqus, Ansys]"


def quoted(tmp_path, directives, *settings):
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n{directives}\n./run\n")
    return read_script(tmp_path / "job.sh", load_config(overrides=settings))


@pytest.mark.parametrize(
    ("requirement", "setting", "held"),
    [
        ("rusage[mem=4000:verdi=1:vcs=2.00]", None, "vcs=2,verdi=1"),
        ("select[vcs>0] rusage[mem=4G, vcs=1:duration=5m:decay=1] rusage[Pt_SI=2]", None, "Pt_SI=2,vcs=1"),
        ("rusage[mem=10:vcs=1 || mem=20:xcelium=2]", None, "vcs=1"),
        ("rusage[mem=10||vcs=1]", None, None),
        ("{rusage[vcs=1]} || {rusage[xcelium=2]}", None, "vcs=1"),
        ("rusage[calibre=2/task:drc=3/host:lvs=1/job]", None, "calibre=12,drc=6,lvs=1"),
        ("rusage[calibre=0.25/task:vcs=0]", None, "calibre=2"),
        ("rusage[vcs=(4 1):duration=(10 5)]", None, "vcs=4"),
        ("2*{rusage[a=1/task:b=1]} + 4*{rusage[a=2/task]}", None, "a=10,b=1"),
        ("rusage[tmp=9:swp=9:ut=0.5:r1m=1:ngpus_physical=1:scratch=9:local_disk=9:cache=9GB]", None, None),
        ("rusage[memory_compiler=1]", None, "memory_compiler=1"),
        ("rusage[vcs=1:lvs=1/job]", "site.lsf.memory_scope=task", "lvs=1,vcs=6"),
        ("rusage[vcs=1]", "site.lsf.license_scope=host", "vcs=2"),
        ("rusage[vcs=1:nfs_load=3]", "site.lsf.not_licenses=[nfs*]", "vcs=1"),
        ("rusage[gpu_sim=1]", "site.license_resources=[gpu_sim]", "gpu_sim=1"),
    ],
)
def test_lsf_job_of_six_tasks_on_two_hosts(parse, tmp_path, requirement, setting, held):
    settings = [setting] if setting else []
    records = (
        lsf(job, processors=6, hosts=["3*a", "3*b"], **{field: requirement})
        for job, field in enumerate(("request", "effective"), 1)
    )
    assert parse("".join(records), settings=settings).column("licenses") == [held, held]
    assert quoted(tmp_path, f'#BSUB -n 6 -R "span[ptile=3]" -R "{requirement}"', *settings).licenses == held


def test_lsf_counts_the_alternative_that_was_granted(parse):
    log = lsf(request="rusage[mem=1:vcs=1||mem=1:xcelium=2]", effective="rusage[mem=1.00:xcelium=2.00]")
    assert parse(log).job["licenses"] == "xcelium=2"


@pytest.mark.parametrize(
    ("columns", "held"),
    [
        ({"Licenses": "verdi,vcs@db:2"}, "vcs@db=2,verdi=1"),
        ({"Licenses": "vcs*3;verdi:1"}, "vcs=3,verdi=1"),
        ({"Licenses": "(null)"}, None),
        ({"AllocTRES": "cpu=1,license/vcs=2,mem=1G,node=1"}, "vcs=2"),
        ({"ReqTRES": "cpu=1,gres/gpu=1,license/vcs=2"}, "vcs=2"),
        ({"Licenses": "VCS:2,verdi", "AllocTRES": "cpu=1,license/vcs=2"}, "vcs=2,verdi=1"),
        ({"Licenses": "a:1|b:2"}, "a=1"),
        ({"Licenses": "a:1|b:2", "AllocTRES": "cpu=1,license/b=2"}, "b=2"),
    ],
)
def test_slurm(parse, columns, held):
    assert parse(sacct(columns, delimiter="!")).job["licenses"] == held


def test_grid_engine_and_pbs_count_only_what_the_site_names(parse):
    asked = {"abaqus": 5, "Ansys": 1, "scratch": 9}
    job = {"job_state": "F", "stime": "Sun Mar  1 08:00:00 2026", "obittime": "Sun Mar  1 09:00:00 2026"}
    job["exec_host"] = "a/0"
    listed = job | {f"Resource_List.{name}": count for name, count in asked.items()}
    for log in (
        sge(slots=4, pe="smp", category="-l abaqus=5,ansys=TRUE,scratch=9 -soft -l abaqus=9"),
        pbs(asked=asked),
        pbs(asked={"gres": "abaqus:5%scratch:9", "software": "ansys"}),
        "Job Id: 1.srv\n" + "".join(f"    {name} = {value}\n" for name, value in listed.items()) + "\n",
        json.dumps({"pbs_version": "20", "Jobs": {"1.srv": job | {"Resource_List": asked}}}, indent=1),
    ):
        assert parse(log, settings=[NAMED]).job["licenses"] == "Ansys=1,abaqus=5"
        assert parse(log).job["licenses"] is None
    per_slot = [NAMED, "site.grid_engine.license_scope=slot"]
    assert parse(sge(slots=4, category="-l abaqus=1.25"), settings=per_slot).job["licenses"] == "abaqus=5"


def test_a_feature_with_tokens_need_not_be_named_twice(parse, tmp_path):
    pool = "licenses={abaqus: {tokens: 10}}"
    parsed = parse(sge(category="-l abaqus=5"), pbs(asked={"abaqus": 4}), settings=[pool])
    assert parsed.column("licenses") == ["abaqus=5", "abaqus=4"]
    assert parsed.ledger.setting_digests == parse(pbs()).ledger.setting_digests
    assert quoted(tmp_path, "#$ -l abaqus=6", pool).licenses == "abaqus=6"


def test_accelerator(parse):
    log = f"1 {T0} {T0} {T0 + 9} {{License:vcs#2 License:a | License:b CORES/1}} 0 1 1 1 0\n"
    assert parse(log).job["licenses"] == "a=1,vcs=2"


@pytest.mark.parametrize(
    "directives",
    [
        "#SBATCH -L abaqus:6",
        "#BSUB -R rusage[abaqus=6]",
        "#$ -pe smp 4 -l abaqus=6",
        "#PBS -l select=2:ncpus=4,abaqus=6",
        "#PBS -l select=2:ncpus=4:abaqus=3",
        "#PBS -l nodes=2,gres=abaqus+6",
    ],
)
def test_a_script_names_its_tokens(tmp_path, directives):
    request = quoted(tmp_path, directives, NAMED)
    assert request.licenses == "abaqus=6"
    assert request.notes == ("The job holds these licence tokens, which are not in the price: abaqus=6.",)


def test_names_are_listed_once_for_the_whole_log(parse, small_chunks):
    small_chunks()
    parsed = parse(
        "".join(lsf(job, effective=f"rusage[tool{job % 40:02}=1]") for job in range(1, 81)) + lsf(99)
    )
    assert noted(parsed, f"licences: {', '.join(f'tool{n:02}' for n in range(40))}.") == 80


def test_anonymous_output_has_no_feature_name(cli, tmp_path):
    (tmp_path / "log").write_text(lsf(effective="rusage[mem=99:innovus=1]"))
    assert cli("estimate", "log", "-o", "named")[0] == 0
    assert "innovus" in (tmp_path / "named/summary.json").read_text()
    assert cli("parse", "log", "-o", "jobs.csv")[0] == 0
    for command, source in (("estimate", "log"), ("report", "jobs.csv")):
        assert cli(command, source, "-o", command, "--anonymize")[0] == 0
        files = [path for path in (tmp_path / command).iterdir() if path.suffix in (".json", ".html", ".csv")]
        assert files and not [path.name for path in files if "innovus" in path.read_text()]
