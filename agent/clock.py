"""A run's time, and the machine that it runs on. Importing this is cheap."""

import math
import os
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# What the loop in `speed` takes on the reference machine, one core of an AMD EPYC.
_REFERENCE_SECONDS = 0.0029


@dataclass(frozen=True)
class Clock:
    started: float  # on time.monotonic()
    budget: float | None  # None if no decision may be taken by the clock

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        return math.inf if self.budget is None else self.budget - self.elapsed


@cache
def speed() -> float:
    """This machine's speed over the reference's. A run's own trials then correct it."""

    def once() -> float:
        began = time.perf_counter()
        sorted((number * 7919) % 10007 for number in range(20_000))
        return time.perf_counter() - began

    # On a shared host, a neighbour can halve the speed for a twentieth of a second.
    return round(_REFERENCE_SECONDS / min(once() for _ in range(25)), 2)


def cores() -> int:
    """Those that this process may use, which in a container can be fewer than it sees."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _limit("cpu.max")
    allowed = math.ceil(quota[0] / quota[1]) if len(quota) == 2 else math.inf
    return int(max(1, min(seen or 1, allowed)))


def memory_mb() -> float:
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *_limit("memory.max")]) / 2**20


def _limit(name: str) -> list[int]:
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):  # no control group, or "max"
        return []
