"""Keeps a valid submission on disk from the first second, and replaces it as the blend improves."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from agent.clock import Clock
from agent.events import Listener, Submitted
from agent.harness.objective import Objective
from agent.search.board import Board, Ensemble
from agent.search.scheduler import Flight
from agent.task.model import Task
from agent.task.submission import write_submission

# Blending and writing take at most about one part in this of a core.
_RESTRAINT = 25
# For saving the solution, grading and leaving.
_CLOSING_SECONDS = 0.6
_ROWS_A_SECOND = 1_000_000
_FILES_A_SECOND = 8_000  # the trials' copies are deleted


class Submitter:
    def __init__(
        self, task: Task, objective: Objective, path: Path, clock: Clock, listener: Listener
    ) -> None:
        self._task, self._objective, self._path = task, objective, path
        self._clock, self._listener = clock, listener
        self.ensemble: Ensemble | None = None
        # The seconds that the run needs between its search and its end, given its blend.
        self.afterwards: Callable[[Ensemble], float] = lambda _: 0.0
        self._took = self._due = 0.0
        self._has_model = False

    @property
    def closing_seconds(self) -> float:
        rows, files = len(self._task.train), len(self._task.media)
        return _CLOSING_SECONDS + rows / _ROWS_A_SECOND + files / _FILES_A_SECOND

    @property
    def reserve(self) -> float:
        """The seconds to keep back for the end of the run."""
        return (
            self.closing_seconds
            + 3 * self._took
            + (self.afterwards(self.ensemble) if self.ensemble else 0)
        )

    def start(self) -> None:
        if not self._path.exists():
            self._write(self._objective.plain(self._objective.constant(len(self._task.test))))

    def refresh(self, board: Board, flights: Sequence[Flight]) -> None:
        """Until a trial has finished, its first fold's model is better than no model."""
        if board.stale and (self._clock.budget is None or time.monotonic() >= self._due):
            self.submit(board, quick=True)
        elif not self._has_model and (early := [f.fitting for f in flights if f.fitting.test]):
            self._has_model = True
            self._write(self._objective.plain(early[0].test_predictions()))

    def submit(self, board: Board, quick: bool) -> None:
        began, before = time.monotonic(), self.ensemble
        self.ensemble, self._has_model = board.blend(quick), True
        ensemble = self.ensemble
        changed = not before or (before.shares, before.score) != (ensemble.shares, ensemble.score)
        if changed or not quick:
            self._write(ensemble.test_predictions())
        if changed:
            labels = (entry.strategy.label for entry in ensemble.members)
            members = tuple(zip(labels, ensemble.shares.values(), strict=True))
            self._listener(
                Submitted(score=ensemble.score, members=members, seconds=self._clock.elapsed)
            )
        self._took = time.monotonic() - began
        self._due = time.monotonic() + _RESTRAINT * self._took

    def _write(self, predictions: np.ndarray) -> None:
        write_submission(self._task, predictions, self._path)
