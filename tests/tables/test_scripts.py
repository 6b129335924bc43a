import random

import pytest

from pipeline.errors import HpccostError
from pipeline.scripts import read_script
from pipeline.settings import load_config


@pytest.fixture
def read(tmp_path):
    def read_text(text, *settings):
        (tmp_path / "job.sh").write_text(text, encoding="utf-8", newline="")
        return read_script(tmp_path / "job.sh", load_config(overrides=settings))

    return read_text


def script(prefix, directives):
    return "#!/bin/bash\n" + "".join(f"{prefix} {line}\n" for line in directives.split("; ")) + "./solve\n"


# (cores, hosts, GPUs, GiB, seconds, array tasks), worked out from each scheduler's manual.
@pytest.mark.parametrize(
    ("prefix", "directives", "expected"),
    [
        ("#SBATCH", "-J x", (1, 1, 0, None, None, 1)),
        ("#SBATCH", "-N 4; --ntasks-per-node=8; -c2; --mem=10G; -t 90", (64, 4, 0, 40, 5400, 1)),
        (
            "#SBATCH",
            "-n 200; --mem-per-cpu 512; --time=2-12; -a 0-15:4,3,4%2",
            (200, None, 0, 100, 216_000, 5),
        ),
        ("#SBATCH", "-n 200; --mem=1G; --time=1:30", (200, None, 0, 4, 120, 1)),
        (
            "#SBATCH",
            "-N 2; --gres=tmp:5G,gpu:a100:4; --cpus-per-gpu=3; --mem-per-gpu=2G",
            (24, 2, 8, 16, None, 1),
        ),
        ("#SBATCH", "-N 1-3; --exclusive; --mem=0; -t 0", (192, 3, 0, None, None, 1)),
        ("#SBATCH", "--exclusive=user; -w a[1-3],b", (4, 4, 0, None, None, 1)),
        (
            "#PBS",
            "-l select=2:ncpus=8:mem=16gb:ngpus=1+1:ncpus=4; -l walltime=48:00:00",
            (20, 3, 2, 32, 172_800, 1),
        ),
        ("#PBS", "-lselect=2:ncpus=8,place=pack,walltime=90; -J 1-9:2", (16, 1, 0, None, 90, 5)),
        ("#PBS", "-l select=2:ncpus=8 -l place=scatter:excl", (128, 2, 0, None, None, 1)),
        (
            "#PBS",
            "-l nodes=2:ppn=8:gpus=1:v100,pmem=2gb; -t 1-3,7; -l walltime=1:02:00:00",
            (16, 2, 2, 32, 93_600, 4),
        ),
        (
            "#PBS",
            "-l ncpus=48,mem=190GB,ngpus=4; -l walltime=1:00; -l walltime=2:00",
            (48, 1, 4, 190, 120, 1),
        ),
        ("#PBS", "-l procs=100,\\\nvmem=1gb", (100, None, 0, 1, None, 1)),
        ("#BSUB", "-n 32; -R 'span[ptile=8]'; -R \"rusage[mem=2048]\"; -W 1:30", (32, 4, 0, 8, 5400, 1)),
        (
            "#BSUB",
            "-n4; -R span[hosts=1] rusage[mem=2GB/task]; -W 90; -J a[1-10:3,20]%2",
            (4, 1, 0, 8, 5400, 5),
        ),
        ("#BSUB", "-n 2,4; -gpu num=2/task:mode=shared; -M 4G; -Jd x[1-5]", (4, None, 8, 4, None, 1)),
        ("#BSUB", "-n 2; -R 'span[ptile=1] affinity[core(4)]'; -gpu -", (8, 2, 2, None, None, 1)),
        ("#BSUB", "-x; -W 10; -W 20", (64, 1, 0, None, 600, 1)),
        ("#$", "-pe smp 8; -l h_vmem=4G,h_rt=2:00:00,gpu=1; -t 1-10:2", (8, 1, 1, 32, 7200, 5)),
        ("#$", "-pe mpi* 16-128 -cwd; -l h_rt=60; -l h_rt=600; -soft -l gpu=1", (128, None, 0, None, 600, 1)),
        ("#$", "-l gpu=1; -clear; -l exclusive,mem_free=1g", (64, 1, 0, 1e9 / 2**30, None, 1)),
    ],
)
def test_directives(read, prefix, directives, expected):
    asked = read(script(prefix, directives))
    shape = (asked.num_cores, asked.num_hosts, asked.num_gpus, asked.mem_gb)
    assert (*shape, asked.time_limit_seconds, asked.array_tasks) == expected


@pytest.mark.parametrize(
    ("prefix", "directives", "scheduler"),
    [
        ("#SBATCH", "-p short,long; --gpus=v100:1", "slurm"),
        ("#PBS", "-q short@server; -l select=1:ngpus=1:gpu_model=v100", "pbs"),
        ("#BSUB", "-q 'short long'; -gpu num=1:gmodel=v100", "lsf"),
        ("#$", "-q short@node1; -l gpu=1,gpu_type=v100", "sge"),
    ],
)
def test_names_in_a_script_saved_on_windows(read, prefix, directives, scheduler):
    asked = read("\ufeff" + script(prefix, directives).replace("\n", " # why\r\n"))
    assert (asked.scheduler, asked.queue, asked.gpu_model, asked.num_gpus) == (scheduler, "short", "v100", 1)


@pytest.mark.parametrize(
    ("prefix", "late", "cores"),
    [("#SBATCH", "-n 8", 1), ("#PBS", "-l ncpus=8", 1), ("#BSUB", "-n 8", 8), ("#$", "-pe smp 8", 8)],
)
def test_directives_after_a_command(read, tmp_path, prefix, late, cores):
    asked = read(f"{prefix} -q a\n#{prefix} {late}\n#$HOME/old\ntouch {tmp_path}/ran\n{prefix} {late}\n")
    assert asked.num_cores == cores
    assert any("line 5" in note for note in asked.notes) == (cores == 1)
    assert not (tmp_path / "ran").exists()


def test_assumptions_follow_the_site_and_are_stated(read):
    asked = read("#BSUB -n 8 -R rusage[mem=2]", "site.lsf.memory_unit=GB", "site.lsf.memory_scope=task")
    assert (asked.mem_gb, len(asked.notes)) == (16, 2)
    asked = read("#SBATCH -N 2 --exclusive --cpu-per-task=3\n#PBS -l ncpus=4", "site.cores_per_host=36")
    assert asked.num_cores == 72
    for word in ("site.cores_per_host", "meant to be --cpus-per-task", "#PBS ones were not read"):
        assert word in " ".join(asked.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("echo hello", "has no #SBATCH"),
        ("set -e\n#SBATCH -n 4", "follows the first command, as line 2"),
        ("\n#SBATCH -n $N", r"line 2: --ntasks '\$N' is not a whole number. Directives are not expanded"),
        ("#SBATCH -N 1 \u2013ntasks=8", "plain - or --"),
        ("#SBATCH -N 1\n#SBATCH cpus-per-task=8", "line 2: an option must start"),
        ("#SBATCH --mem=1.5G", "is not a size"),
        ("#SBATCH --mem = 4G", "is not a size"),
        ("#SBATCH --gpus=$N", "is not GPUs"),
        ("#SBATCH -t 2h", "is not a time"),
        ("#SBATCH -n 1\n#SBATCH hetjob", "heterogeneous"),
        ("#SBATCH -a 0-999999999", "at most 5 million"),
        ("#SBATCH -n 999999999", "limit of 20,000,000 cores"),
        ('#SBATCH -J "x', "unclosed quote"),
        ("#PBS -l select=2:ncpus=many", "cannot be read"),
        ("#PBS -l select=$N:ncpus=2", "not expanded"),
        ("#PBS -l mem=4GiB", "cannot be read"),
        ("#BSUB -R rusage[mem=$MEM]", "not expanded"),
        ("#$ -pe smp $N", "not expanded"),
        ("#$ -l h_rt=2h", "is not a time"),
    ],
)
def test_what_cannot_be_quoted(read, text, message):
    with pytest.raises(HpccostError, match=message):
        read(text)


def test_damaged_directives_give_a_request_or_a_message(tmp_path):
    choose, config, path = random.Random(6), load_config(), tmp_path / "job.sh"
    cases = [script(prefix, text) for prefix, text, _ in test_directives.pytestmark[0].args[1]]
    for _ in range(1500):
        text = choose.choice(cases)
        at = choose.randrange(12, len(text))
        damage = choose.choice([*"0-:,=+[]'\\ \nx²٣", "", "9" * 400, "9" * 5000])
        path.write_text(text[:at] + damage + text[at + choose.randrange(3) :], encoding="utf-8")
        try:
            asked = read_script(path, config)
        except HpccostError:
            continue
        assert asked.num_cores >= 1
        assert asked.num_hosts is None or asked.num_hosts >= 1
