"""Where a job runs: on one core, or on a GPU of its own with a share of the cores to feed it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from agent.trials import gpus
from agent.trials.jobs import Job, Policy
from agent.trials.pool import Pool

_COUNTING_SECONDS = 60  # a cold CUDA start can take this long
_MOST_FEEDERS = 8
_CUDA_MB = 4096  # its libraries count as resident


@dataclass(frozen=True)
class Seat:
    device: str = "cpu"
    threads: int = 1
    device_files: tuple[Path, ...] = ()

    def memory_mb(self, per_core: float) -> float:
        return per_core * self.threads + _CUDA_MB * bool(self.device_files)


ONE_CORE = Seat()


def gpu_seats(pool: Pool, cores: int) -> tuple[Seat, ...]:
    """One for each GPU that a confined job can train on. Call it while the pool is idle."""
    if not (files := gpus.device_files()):
        return ()
    with tempfile.TemporaryDirectory() as folder:
        policy = Policy(devices=files, seconds=_COUNTING_SECONDS)
        entry = f"{gpus.__name__}:train_on_each"
        pool.submit(Job(entry=entry, argument="", folder=Path(folder), policy=policy, torch=True))
        (ending,) = pool.wait()
    count = len(gpus.trained_on(ending.log)) if ending.state == "done" else 0
    threads = max(1, min(_MOST_FEEDERS, cores // 2 // max(1, count)))
    return tuple(Seat(f"cuda:{number}", threads, files) for number in range(count))
