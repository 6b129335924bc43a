import pytest

from tests.logs.builders import NOON, picked


@pytest.mark.parametrize(
    ("resources", "cores", "memory_gb"),
    [
        ("{CORES/4 RAM/2048 linux64}", 4, 2),
        ("{RAMTOTAL#64000 CORESTOTAL#32 !RAM/9}", 1, None),
        ('{{License:a b} "CORES/9" (CORES/2 | CORES/8) RAM#512}', 2, 0.5),
        ("RAM/1024", 1, 1),
        ("{}", 1, None),
    ],
)
def test_accelerator_resources(parse, resources, cores, memory_gb):
    parsed = parse(f" 5 {NOON} {NOON + 5} {NOON + 3605} {resources} 0 512 900 1.8e+06 0 ann \n")
    names = ("num_cores", "requested_mem_gb", "used_mem_gb", "cpu_seconds", "run_seconds", "user")
    assert picked(parsed, *names) == (cores, memory_gb, 0.5, 1800, 3600, "ann")


def test_accelerator_never_invents_a_start(parse):
    log = "".join(f" 5 {NOON} {start} {NOON + 60} linux64 1 0 0 0 10 \n" for start in (0, "{}", NOON))
    parsed = parse(log)
    assert (picked(parsed, "state", "run_seconds"), parsed.ledger.skipped) == (
        ("FAILED", 50),
        {"never_started": 2},
    )
