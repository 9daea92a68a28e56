"""Keeps every core busy with the fits of the trials in flight, oldest first."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent.candidates import Candidate
from agent.clock import Clock, speed
from agent.harness.fitting import Fault, Fitting, Harness
from agent.harness.seats import ONE_CORE, Seat
from agent.scripts import Needs
from agent.trials.jobs import Ending, Job
from agent.trials.pool import Pool
from replay.gains import paired_gain

# Of the folds, after which a grown strategy that is behind its parent is given up.
_FIRST_FOLDS = 0.4
# No one fit of a written script may hold a core for more of the budget than this.
_LONGEST_FIT = 0.35
# The fits that a trial has left can be hurried to this share of the time that its first ones took,
# since their last rounds gain little.
_HOPE = 0.7
# Of a hurried fit's time, for training. The rest is for predicting and saving.
_TRAINING = 0.85
# Without a budget, this only ends a fit that hangs.
_HUNG_SECONDS = 3600


@dataclass(kw_only=True, eq=False)
class Flight:
    candidate: Candidate
    fitting: Fitting
    fit_seconds: float  # the forecast
    rival: tuple[float, ...] = ()  # the parent's fold losses, until it has been matched
    urgent: bool = False  # better cut short than unfinished
    pruned: bool = False
    abandoned: bool = False  # its first fits showed that it cannot finish in time

    @property
    def allowed(self) -> int:
        """How many fits may start."""
        bench = self.fitting.bench
        if self.pruned or self.abandoned or self.fitting.fault:
            return 0
        return max(1, round(_FIRST_FOLDS * len(bench.folds))) if self.rival else bench.fits

    @property
    def over(self) -> bool:
        return not self.fitting.running and (self.fitting.complete or not self.allowed)

    def losses(self) -> list[float]:
        objective, bench = self.fitting.harness.objective, self.fitting.bench
        return list(map(objective.fold_loss, self.fitting.leading_folds(), bench.valid))


class Scheduler:
    def __init__(
        self, pool: Pool, harness: Harness, clock: Clock, cores: int, gpus: Sequence[Seat] = ()
    ) -> None:
        self.gpus = gpus
        self._seats: dict[Job, Seat] = {}
        self.flights: list[Flight] = []
        self.processor_seconds = 0.0
        self._pool, self._harness, self._clock, self._cores = pool, harness, clock, cores
        self._running: dict[Job, Callable[[Ending], None]] = {}
        self._began: dict[Job, float] = {}
        # Of the search, on the monotonic clock. Each `abandon_beyond` moves it.
        self._ends = clock.started + (clock.budget or math.inf)

    @property
    def free(self) -> bool:
        return sum(job.threads for job in self._running) < self._cores

    @property
    def _free_gpu(self) -> Seat | None:
        return next((seat for seat in self.gpus if seat not in self._seats.values()), None)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def idle(self) -> bool:
        return not self.busy and not self.flights

    def crowding(self, needs: Needs) -> float:
        """The cores' seconds that pass for each second of such a fit: those on GPUs queue."""
        return max(1, self._cores / len(self.gpus)) if needs.gpu and self.gpus else 1

    def backlog(self) -> float:
        """The wall time that the trials in flight are forecast to need."""
        now, total = time.monotonic(), self._harness.supplies.backlog() / speed()
        for flight in self.flights:
            fitting = flight.fitting
            each = (
                fitting.seconds / len(fitting.finished) if fitting.finished else flight.fit_seconds
            )
            if flight.allowed:
                left = each * (fitting.bench.fits - fitting.started)
                left += sum(max(0, each - now + self._began[job]) for job in fitting.running)
                total += left * self.crowding(fitting.needs)
        return total / self._cores

    def abandon_beyond(self, seconds: float) -> None:
        """Frees the cores of trials that, even if hurried, need longer than this."""
        now = time.monotonic()
        self._ends = now + seconds
        self._harness.supplies.give_up_beyond(self._clock.left * speed())
        for flight in self.flights:
            fitting = flight.fitting
            timely = flight.urgent or fitting.needs.gpu  # these keep their deadlines
            if timely or not flight.allowed or not fitting.finished or fitting.complete:
                continue
            each = fitting.seconds / len(fitting.finished)
            lanes = [max(0, each - now + self._began[job]) for job in fitting.running]
            lanes += [0.0] * (self._cores - len(lanes))
            for _ in range(fitting.bench.fits - fitting.started):
                lanes[lanes.index(min(lanes))] += each
            if _HOPE * max(lanes) > seconds:
                flight.abandoned = True
                for job in fitting.running:
                    self._pool.stop(job)

    def submit(self, job: Job, then: Callable[[Ending], None]) -> None:
        self._running[job], self._began[job] = then, time.monotonic()
        if job.policy.devices and (gpu := self._free_gpu):
            self._seats[job] = gpu
        self._pool.submit(job)

    def fill(self) -> None:
        supplies = self._harness.supplies
        for flight in self.flights:
            fitting = flight.fitting
            if supplies.lost(fitting.needs) and not fitting.fault:
                log = "Its features or weights are not available."
                fitting.fault = Fault(ending="unsupplied", exit_code=0, log=log)
            # Its fits go first, or a later trial's long extraction would hold every core.
            while self.free and fitting.started < flight.allowed and self._ready(fitting):
                self._start(flight)
            while self.free and (job := supplies.next_job(self._harness.memory_mb, self._free_gpu)):
                self.submit(job, supplies.ended)

    def wait(self, seconds: float) -> None:
        if not self._running:
            time.sleep(min(seconds, 0.02))
        for ending in self._pool.wait(seconds) if self._running else ():
            del self._began[ending.job]
            self._seats.pop(ending.job, None)
            self.processor_seconds += ending.cpu_seconds
            self._running.pop(ending.job)(ending)

    def stop(self) -> None:
        """Ends what is running, and takes in what had finished meanwhile."""
        for job in self._running:
            self._pool.stop(job)
        for _ in range(10):
            if self._running:
                self.wait(0.05)

    def _ready(self, fitting: Fitting) -> bool:
        if "torch" in fitting.needs.packages and not self._pool.ready(torch=True):
            self._pool.warm_torch()
            return False
        return bool(self._seat(fitting)) and self._harness.supplies.ready(fitting.needs)

    def _seat(self, fitting: Fitting) -> Seat | None:
        return self._free_gpu if fitting.needs.gpu and self.gpus else ONE_CORE

    def _start(self, flight: Flight) -> None:
        fitting, clock = flight.fitting, self._clock
        seat = self._seat(fitting) or ONE_CORE
        deadline, limit = None, float(_HUNG_SECONDS)
        if clock.budget is not None:
            lanes = len(self.gpus) if seat.device_files else self._cores
            waves = -(-(fitting.bench.fits - fitting.started) // lanes)
            limit = clock.left
            if fitting.strategy.code:
                limit = min(limit, _LONGEST_FIT * clock.budget)
            if flight.urgent or fitting.strategy.code or fitting.needs.gpu:
                # A refit, which has no folds, comes after the search.
                searching = fitting.needs.gpu and fitting.bench.folds
                left = self._ends - time.monotonic() if searching else clock.left
                deadline = time.time() + 0.75 * min(limit, left / waves)
            elif fitting.finished and flight.candidate.source != "rehearsal":  # which only measures
                deadline = time.time() + _TRAINING * (self._ends - time.monotonic()) / waves
        job = fitting.next_job(deadline, limit, seat)
        self.submit(job, lambda ending: self._ended(flight, ending))

    def _ended(self, flight: Flight, ending: Ending) -> None:
        fitting = flight.fitting
        fitting.ended(ending)
        if fitting.fault and self._clock.budget is not None:
            for job in fitting.running:
                self._pool.stop(job)
        elif flight.rival and len(fitting.valid) >= flight.allowed > 0:
            gain = paired_gain(flight.losses(), flight.rival)
            # A move that changed nothing has no gain and no noise, and is given up too.
            flight.pruned, flight.rival = gain.share <= -0.3 * gain.noise, ()
