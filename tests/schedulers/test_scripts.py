import random
from pathlib import Path

import pytest

from pipeline.schedulers import read_script
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError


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
            "-l ncpus=48,mem=190GB,ngpus=4; -l walltime=2:00; -l walltime=1:00",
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
        ("#SBATCH", "--nodes=2 --ntasks-per-socket=16 --sockets-per-node=2", (64, 2, 0, None, None, 1)),
        ("#SBATCH", "-N 2 -B 2:16", (64, 2, 0, None, None, 1)),
        ("#SBATCH", "-n 4 --tres-per-task=cpu=8,gres/gpu=1", (32, None, 4, None, None, 1)),
        ("#SBATCH", "-n 2 --tres-per-task=gres/gpu:a100=2", (2, None, 4, None, None, 1)),
        ("#PBS", "-L tasks=4:lprocs=16:memory=32gb:gpus=1", (64, None, 4, 128, None, 1)),
        ("#PBS", "-L tasks=1:lprocs=4; -L tasks=2", (6, None, 0, None, None, 1)),
        ("#PBS", "-l mppwidth=480", (480, None, 0, None, None, 1)),
        ("#PBS", "-l mppwidth=48,mppdepth=2,mppnppn=12", (96, 4, 0, None, None, 1)),
        ("#PBS", "-l nodes=2:ppn=8#excl,walltime=10:00:00,mem=8gb #-q x", (128, 2, 0, 8, 36_000, 1)),
        ("#PBS", "-l nodes=2:ppn=8#shared,walltime=10:00:00,mem=8gb", (16, 2, 0, 8, 36_000, 1)),
        ("#PBS", "-l nodes=2:ppn=4 -n", (128, 2, 0, None, None, 1)),
        ("#PBS", "-l nodes=1:ppn=4 -l gres=gpu:2", (4, 1, 2, None, None, 1)),
        ("#PBS", "-l nodes=3:ppn=4 -W x=GRES:gpu@2", (12, 3, 6, None, None, 1)),
        ("#BSUB", "-n 8 -R 'affinity[thread(4)]'", (32, None, 0, None, None, 1)),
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
        ("#SBATCH -n 8 : -n 64", "heterogeneous"),
        ("#SBATCH -N 2 --ntasks-per-socket=16", "Add --sockets-per-node"),
        ("#SBATCH --gres=GPU:2", "Write it as --gres=gpu:2"),
        ("#PBS -l nodes=2,ppn=8", "ppn '8' is not read in this place.*nodes=2:ppn=8"),
        ("#PBS -l nodes=2:ncpus=16", "ncpus '16' is not read in this place"),
        ("#PBS -l select=2:ppn=16", "ppn '16' is not read in this place"),
        ("#PBS -l select=4:mpiprocs=32", "Add ncpus"),
        ("#PBS -l nodes=4:ppn=8:mem=16gb", "cannot hold mem"),
        ("#PBS -L tasks=2 -l nodes=2", "cannot be combined"),
        ("#BSUB -gpu 2", "such as num=2"),
        ("#BSUB -R affinity[socket(1)]", "no number of cores"),
        ("#$ -l cores=16", "Ask for slots with -pe"),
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


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("#SBATCH --threads-per-core=2", "--threads-per-core 2"),
        ("#SBATCH -F hosts.txt", "-F hosts.txt"),
        ("#SBATCH --gres=gpu:1,scratch:10", "scratch=10"),
        ("#SBATCH --tres-per-task=license/x=1", "license/x=1"),
        ("#SBATCH -N 1 mem=4G", "mem=4G"),
        ("#SBATCH -J a#b -n 16", "-n 16"),
        ("#SBATCH -N 1\n#SBATCH nodes 4", "line 2"),
        ("#PBS -l wall_time=1:00:00", "wall_time=1:00:00"),
        ("#PBS -l select=1:ncpus=2:scratch=1gb", "scratch=1gb"),
        ("#PBS -l select=1:ncpus=2,ncpus=8", "ncpus=8"),
        ("#PBS -N x --nodes=2", "--nodes=2"),
        ("#BSUB -R 'span[block=4] rusage[tmp=10]'", "span[block=4]"),
        ("#BSUB -gpu num=1:gmem=40G", "gmem=40G"),
        ("#BSUB -app big", "-app big"),
        ("#$ -l tmpfs=10G", "tmpfs=10G"),
        ("#$ -soft -l gpu=1", "gpu=1"),
        ("#$ -pe smp 4-", "no upper end"),
    ],
)
def test_what_is_not_read_is_named(read, text, named):
    assert named in " ".join(read(text).notes)


@pytest.mark.parametrize(
    "text",
    [
        "#SBATCH -J x -o out.%j --mail-type END --account=a --requeue -H -n 2\n# SBATCH -n 4",
        "#PBS -N x -j oe -m abe -V -W depend=afterok:1,group_list=g -l select=1:ncpus=2:mpiprocs=2",
        "#BSUB -J x -o out.%J -P a -n 2 -R 'span[hosts=1] order[ut]'",
        "#$ -N x -cwd -j y -S /bin/bash -p -100 -pe smp 2",
    ],
)
def test_options_with_no_bearing_on_size_get_no_note(read, text):
    asked = read(text)
    assert (asked.num_cores, asked.notes) == (2, ())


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


@pytest.mark.parametrize(
    ("name", "expected"),
    [("pbs-pro-repeated-resource.sh", (128, 256, 48 * 3600)), ("sge-shortcut.sh", (4, 240, 10 * 3600))],
)
def test_cases(name, expected):
    request = read_script(Path(__file__).parents[1] / "cases" / name, load_config())
    assert (request.num_cores, request.mem_gb, request.time_limit_seconds) == expected


def test_a_repeated_resource_follows_the_dialect(read):
    twice = "-l mem=1gb; -l mem=2gb; -l mem=3gb"
    assert read(script("#PBS", f"{twice}; -l select=1")).mem_gb == 1
    assert read(script("#PBS", f"{twice}; -l nodes=1")).mem_gb == 3
    assert read(script("#PBS", "-l mem=2gb; -l mem=2gb")).notes == ()
    assert read(script("#$", "-l mem_free=1G; -l mf=2G")).mem_gb == 2
    with pytest.raises(HpccostError, match="PBS Pro keeps the first and Torque the last"):
        read(script("#PBS", twice))
