"""The search: propose, guard, try, record, blend and submit, until the budget ends."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent import catalogue
from agent.candidates import Candidate, Proposer
from agent.clock import Clock, speed
from agent.forecasts import Forecasts
from agent.harness.bench import Bench
from agent.harness.fitting import Fitting, Harness
from agent.search.board import Board
from agent.search.recorder import Recorder
from agent.search.scheduler import Flight, Scheduler
from agent.search.submitter import Submitter
from memory.records import Strategy

# Without a clock, each proposal sees exactly the trials that were proposed this many before it,
# so that a run repeats whatever order its fits end in.
_WINDOW = 3
# Proposals that the guards may skip in a row before the search turns to something else.
_PATIENCE = 20
_TORCH_START_SECONDS = 3.5


@dataclass(kw_only=True)
class Search:
    harness: Harness
    scheduler: Scheduler
    recorder: Recorder
    submitter: Submitter
    forecasts: Forecasts
    guard: Callable[[Candidate, float, float, float], Candidate | None]
    clock: Clock
    interrupted: threading.Event
    heartbeat: Callable[[], None]
    _torch_started: bool = field(default=False, init=False)

    def run(
        self,
        board: Board,
        proposers: Sequence[Proposer],
        until: float,
        trials: float = math.inf,
    ) -> None:
        """Searches on one bench until `until` seconds into the run, or `trials` trials in all."""
        scheduler, flights = self.scheduler, self.scheduler.flights
        while not self.interrupted.is_set() and self._left(until) > 0:
            scheduler.abandon_beyond(self._left(until))
            scheduler.fill()
            while self._has_room() and len(self.recorder.outcomes) + len(flights) < trials:
                if not (flight := self._next(board, proposers, until)):
                    break
                flights.append(flight)
                scheduler.fill()
            awaited = any(proposer.pending for proposer in proposers)
            if scheduler.idle and not (awaited and len(self.recorder.outcomes) < trials):
                break
            if not self._land(board, proposers):
                self.submitter.refresh(board, flights)
                self.heartbeat()
                scheduler.wait(min(0.25, max(0, self._left(until))))
        scheduler.stop()
        while flights:
            if (flight := flights.pop(0)).fitting.started:
                self.recorder.record(flight, board)

    def cost(self, strategy: Strategy, bench: Bench) -> float:
        """The processor seconds of a whole trial, with what must be prepared for it."""
        needs = catalogue.needs(strategy)
        if self.harness.supplies.lost(needs):
            return math.inf
        seconds = bench.fits * self.forecasts.seconds(strategy, bench.design.rows)
        seconds *= self.scheduler.crowding(needs)
        if self.clock.budget is None:
            return seconds
        cold = "torch" in needs.packages and not self._torch_started
        return (
            seconds + (self.harness.supplies.seconds(needs) + cold * _TORCH_START_SECONDS) / speed()
        )

    def _left(self, until: float) -> float:
        if self.clock.budget is None:
            return math.inf
        return min(until, self.clock.budget - self.submitter.reserve) - self.clock.elapsed

    def _has_room(self) -> bool:
        flights = self.scheduler.flights
        if self.clock.budget is None:
            return len(flights) < _WINDOW
        return self.scheduler.free and sum(not f.fitting.started for f in flights) < _WINDOW

    def _next(self, board: Board, proposers: Sequence[Proposer], until: float) -> Flight | None:
        bench, seconds = board.bench, self._left(until) - self.scheduler.backlog()
        for proposer in proposers:
            for _ in range(_PATIENCE):
                if not (proposed := proposer.propose(max(0, seconds))):
                    break
                strategy, rows = proposed.strategy, bench.design.rows
                needed = (
                    self.forecasts.seconds(strategy, rows),
                    self.forecasts.megabytes(strategy, rows),
                )
                # A run's first trial is cut short to fit, and never skipped.
                begun = self.recorder.outcomes or self.scheduler.flights
                left = self._left(until) if begun else math.inf
                if candidate := self.guard(proposed, left, *needed):
                    return self._flight(candidate, board)
            if (
                self.clock.budget is None
                and proposer.pending
                and (board.entries or self.scheduler.flights)
            ):
                break  # or the recipes would use up the trials before a model's first reply
        return None

    def _flight(self, candidate: Candidate, board: Board) -> Flight:
        fitting = Fitting(self.harness, board.bench, candidate.strategy)
        self._torch_started |= "torch" in fitting.needs.packages
        racing = candidate.parent and candidate.source != "model" and board.bench.fits > 2
        parents = (e for e in board.entries if racing and e.strategy == candidate.parent)
        return Flight(
            candidate=candidate,
            fitting=fitting,
            fit_seconds=self.forecasts.seconds(candidate.strategy, board.bench.design.rows),
            rival=next((entry.trial.fold_losses for entry in parents), ()),
            urgent=not board.entries and not self.scheduler.flights,
        )

    def _land(self, board: Board, proposers: Sequence[Proposer]) -> bool:
        """Records one trial that is over, if there is one. Without a clock it is the oldest."""
        flights = self.scheduler.flights
        for flight in flights[: None if self.clock.budget else 1]:
            if flight.over:
                flights.remove(flight)
                outcome = self.recorder.record(flight, board)
                self.forecasts.observe(outcome.candidate.strategy, outcome.trial)
                for proposer in proposers:
                    proposer.observe(outcome)
                if self.clock.budget is None:
                    self.submitter.refresh(board, [])
                return True
        return False
