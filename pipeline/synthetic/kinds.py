"""The kinds of work on the synthetic cluster. Tuples are choices, the commonest first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    queue: str
    share: float  # of all runs
    cores_per_host: tuple[int, ...]
    mib_per_core: tuple[int, ...]  # 0 is no request
    median_minutes: float
    spread: float  # standard deviation of the run time's logarithm
    max_minutes: int  # the queue's longest time limit
    median_wait_minutes: float = 0
    hosts: tuple[int, ...] = (1,)
    gpus_per_host: tuple[int, ...] = (0,)
    gpu_models: tuple[str | None, ...] = (None,)
    array_sizes: tuple[int, ...] = (1,)
    office_hours: float = 1.0  # 1 follows the working day and week; 0 ignores them


_SERIAL_MIB = (4096, 2048, 8192, 1024, 0, 3000, 6144, 16384, 500, 12288)

KINDS = (
    Kind(
        queue="short", share=0.24, cores_per_host=(1, 4, 2, 8, 16), mib_per_core=(2048, 4096, 1024, 0, 8192),
        median_minutes=8, spread=1.2, max_minutes=60, median_wait_minutes=0.5,
    ),
    Kind(
        queue="short", share=0.16, cores_per_host=(1, 2, 4), mib_per_core=_SERIAL_MIB,
        median_minutes=20, spread=0.7, max_minutes=60, median_wait_minutes=4,
        array_sizes=(20, 10, 50, 32, 100),
    ),
    Kind(
        queue="normal", share=0.22, cores_per_host=(1, 2, 4, 8), mib_per_core=_SERIAL_MIB,
        median_minutes=150, spread=1.1, max_minutes=2880, median_wait_minutes=25,
        array_sizes=(10, 24, 5, 48, 100),
    ),
    Kind(
        queue="normal", share=0.25, cores_per_host=(16, 8, 32, 1, 4, 64, 24, 12, 48),
        mib_per_core=(2048, 4096, 3072, 1024, 3800, 6144, 1500, 8192),
        median_minutes=260, spread=1.3, max_minutes=10080, median_wait_minutes=15,
    ),
    Kind(
        queue="mpi", share=0.065, cores_per_host=(64, 48, 32), mib_per_core=(2048, 1024, 3072, 1500),
        median_minutes=440, spread=0.7, max_minutes=2880, median_wait_minutes=120,
        hosts=(2, 2, 4, 3, 4, 6, 8, 5), office_hours=0.1,
    ),
    Kind(
        queue="mpi", share=0.001, cores_per_host=(32, 64), mib_per_core=(2048, 1024),
        median_minutes=90, spread=0.8, max_minutes=720, median_wait_minutes=600,
        hosts=(16, 16, 24), office_hours=0,
    ),
    Kind(
        queue="gpu", share=0.045, cores_per_host=(8, 16, 4), mib_per_core=(4096, 6144, 2048),
        median_minutes=200, spread=1.3, max_minutes=4320, median_wait_minutes=45,
        gpus_per_host=(1, 1, 1, 4, 2), gpu_models=("a10g", "l40s", "t4"), office_hours=0.7,
    ),
    Kind(
        queue="gpu", share=0.002, cores_per_host=(32, 48), mib_per_core=(8192, 16384),
        median_minutes=240, spread=1.0, max_minutes=2880, median_wait_minutes=240,
        hosts=(1, 1, 2), gpus_per_host=(8,), gpu_models=("a100",), office_hours=0.5,
    ),
    Kind(
        queue="bigmem", share=0.017, cores_per_host=(16, 8, 32, 24),
        mib_per_core=(16384, 24576, 32768, 20000, 46000),
        median_minutes=240, spread=1.2, max_minutes=10080, median_wait_minutes=90,
    ),
)  # fmt: skip
