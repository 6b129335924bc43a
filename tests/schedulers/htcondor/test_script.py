"""Submit files. test_real_pool.py compares their sizes with condor_submit's."""

import pytest

from pipeline.schedulers import read_script
from pipeline.settings import load_config
from pipeline.support.errors import HpccostError


@pytest.fixture
def read(tmp_path):
    def run(text):
        (path := tmp_path / "job.sub").write_text(f"executable = solve\n{text}\n")
        return read_script(path, load_config())

    return run


def test_names_limits_and_what_is_passed_over(read):
    asked = read(
        'request_gpus = 1\r\nrequire_gpus = DeviceName == "Tesla T4"\n+MaxRuntime = 20 * 60\n'
        "concurrency_limits = verdi, VCS:2\nrequest_fpgas = 1\nqueue 2 matching *.in"
    )
    assert (asked.gpu_model, asked.time_limit_seconds, asked.licenses) == ("Tesla T4", 1200, "vcs=2,verdi=1")
    assert (asked.array_tasks, asked.mem_gb) == (2, None)
    assert "request_fpgas=1" in asked.notes[1] and "not counted" in asked.notes[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("request_memory = $(mem)\nqueue mem in (1G, 2G)", "line 2: request_memory"),
        ("mem = 1G\nrequest_memory = $(mem)\nqueue mem in (8G, 9G)", "line 3: request_memory"),
        ("request_cpus = lots\nqueue", "is not a number"),
        ("request_gpu = 1\nqueue", "misspelt"),
        ("queue\nrequest_cpus = 2\nqueue", "another size"),
        ("include : sizes.sub\nqueue", "is not read"),
        ("a = $(b)$(b)\nb = $(a)\nrequest_cpus = $(a)\nqueue", "refer to themselves"),
        ("a = xx\n" + "a = $(a)$(a)\n" * 60 + "queue", "too long"),
        ("queue many", "not a number of jobs"),
        ("request_cpus = 2", "has no #SBATCH"),
    ],
)
def test_a_size_that_would_be_a_guess_is_refused(read, text, problem):
    with pytest.raises(HpccostError, match=problem):
        read(text)


def test_quote(cli, tmp_path):
    (tmp_path / "job.sub").write_text("request_cpus = 4\nallowed_job_duration = 3600\nqueue 10\n")
    code, out, _ = cli("quote", "job.sub")
    assert code == 0 and "4 cores" in out and "$" in out
