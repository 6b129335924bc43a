"""GPUs are read wherever a log shows them, and the ledger says where one only hints at them."""

from pathlib import Path

import pytest

from tests.logs.builders import lsf, noted, pbs, picked, sacct, sge

CASES = Path(__file__).parents[1] / "cases"
NO_GUESS = ["site.gpus=none"]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("sacct-allocgres-numeric-id.txt", [], (4, 8, 4)),
        ("sacct-own-gpu-column.txt", [], (4, 8, 2)),
        ("jobcomp-gres.log", [], (4, 0, 4)),
        ("qacct-univa-submit-cmd.txt", [], (4, 32, 2)),
        ("sacct-json-gpus-in-submit-line.json", [], (4, 8, 4)),
        ("sge-gpu-named-resource.acct", ["site.grid_engine.gpu_resources=[gpu_1]"], (1, 1000 / 2**20, 1)),
    ],
)
def test_cases(parse, name, settings, expected):
    parsed = parse(CASES / name, settings=settings)
    assert picked(parsed, "num_cores", "max_mem_gb", "num_gpus") == expected
    assert noted(parsed, "site.gpus") == parsed.assumed("site.gpus") == 0


@pytest.mark.parametrize(
    ("column", "value", "gpus", "model"),
    [
        ("AllocGRES", "7696487:tesla:4", 4, "tesla"),
        ("ReqGRES", "7696487:2", 4, None),
        ("ReqGRES", "PER_NODE:gpu:v100:2", 4, "v100"),
        ("ReqGRES", "PER_JOB:gpu:3", 3, None),
        ("Gres", "gres/gpu=2", 4, None),
        ("TresPerNode", "gres:gpu:1", 2, None),
        ("ReqTRES", "cpu=4,gres/gpu=3", 3, None),
        ("NGPUS", "3.0", 3, None),
        ("alloc_gpus", "a100:3", 3, "a100"),
        ("GPUsPerNode", "2", 4, None),
        ("GPUs", "0", 0, None),
        ("ReqGRES", "gpu:0", 0, None),
        ("Constraints", "nogpu", 0, None),
        ("SubmitLine", "sbatch --gres=gpu:a100:2 run.sh --gpus 9", 4, "a100"),
        ("SubmitLine", "/usr/bin/sbatch --parsable -J x --exclusive -G3 run.sh", 3, None),
        ("SubmitLine", "srun --pty -n 6 --gpus-per-task 1 bash", 6, None),
        ("SubmitLine", "salloc -N 1-4 --time=soon --gpus-per-node=2", 4, None),
        ("SubmitLine", "sbatch --wrap sleep 9 --gres=gpu:1", 2, None),
        ("SubmitLine", "sbatch -p gpu --gpus=0 gpu.sh", 0, None),
    ],
)
def test_slurm_job_on_two_nodes(parse, column, value, gpus, model):
    parsed = parse(sacct({"AllocTRES": "cpu=4,mem=8G,node=2", column: value}), settings=NO_GUESS)
    assert (*picked(parsed, "num_gpus", "gpu_model"), noted(parsed, "site.gpus")) == (gpus, model, 0)


def test_the_allocation_comes_before_the_request(parse):
    row = {"AllocTRES": "cpu=1,gres/gpu=4", "GPUs": 1, "SubmitLine": "sbatch --exclusive -G 2 run.sh"}
    assert parse(sacct(row)).job["num_gpus"] == 4


@pytest.mark.parametrize(
    ("category", "command", "expected"),
    [
        (
            "NONE",
            "qsub -cwd -pe smp 2 -l gpu=1 -l gpu=2,vf=3G,h_rt=1\xff00\xff00 a.sh -l gpu=9",
            (2, 6, 3600),
        ),
        ("-l h_vmem=1G", "qsub -l h_vmem=9G -l gpu=2 -soft -l h_rt=9 a.sh", (2, 2, None)),
        ("-U staff", "qsub a.sh -l gpu=9", (0, None, None)),
    ],
)
def test_univas_submit_command(parse, category, command, expected):
    log = sge(slots=2, category=category, tail=f":0:0:NONE:NONE:0:0:login:/w:{command}:9:0").encode("latin-1")
    assert picked(parse(log), "num_gpus", "requested_mem_gb", "time_limit_seconds") == expected


def test_other_spellings_in_lsf_and_pbs(parse):
    assert picked(parse(lsf(effective="rusage[gpu=2]")), "num_gpus", "licenses") == (2, None)
    assert parse(pbs(exec_vnode="(a:ncpus=1:ngpus=2)", asked={"mem": "1gb"})).job["num_gpus"] == 2


@pytest.mark.parametrize(
    ("log", "setting"),
    [
        (CASES / "sge-gpu-named-resource.acct", "site.grid_engine.gpu_resources"),
        (sge(category="-l v100=1"), "site.grid_engine.gpu_resources"),
        (sacct({"AllocTRES": "cpu=1,gres/gpu_a100=1"}), "site.gpus"),
        (sacct({"GPU_hours": "1.5"}), "site.gpus"),
        (sacct({"GPUs": "yes"}), "site.gpus"),
        (sacct({"Constraints": "gpu"}), "site.gpus"),
        (sacct({"SubmitLine": "sbatch run.sh --gpus 4"}), "site.gpus"),
        (lsf(request="select[ngpus>0]"), "site.gpus"),
        (pbs(asked={"ngpus_a100": 2}), "site.gpus"),
        (pbs(asked={"nodes": "1:ppn=1:gpu"}), "site.gpus"),
    ],
    ids=range(10),
)
def test_a_mention_without_a_count_names_the_setting(parse, log, setting):
    parsed = parse(log)
    assert (parsed.job["num_gpus"], noted(parsed, setting)) == (0, 1)


def test_names_and_zeros_are_no_mention(parse):
    logs = sge(category="-U gpuusers -l gpu=0"), pbs(jobname="gpu:1", exec_host="gpu1/0", asked={"ngpus": 0})
    assert noted(parse(*logs, lsf(request="rusage[ngpus_physical=0.00]")), "site.gpus") == 0


def test_the_report_repeats_the_mention(cli, tmp_path):
    (tmp_path / "log").write_text(sacct({"GPUs": "yes"}))
    assert cli("estimate", "log", "-o", "out")[0] == 0
    assert "no count could be read" in (tmp_path / "out/report.html").read_text()
