"""Turns what a trial did into records: for the board, the memory, the journal and the listener."""

import shutil
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agent.candidates import Outcome
from agent.clock import Clock, speed
from agent.events import Listener, TrialEnded
from agent.forecasts import rule_of_thumb
from agent.harness.fitting import Fitting
from agent.harness.objective import Objective
from agent.journal import Journal
from agent.lessons import Lessons
from agent.search.board import Board, Entry
from agent.search.scheduler import Flight
from memory.records import TaskRecord, Trial, TrialState
from replay.sketches import sketch


class Recorder:
    def __init__(
        self,
        task: TaskRecord,
        journal: Journal,
        lessons: Lessons,
        store: Callable[..., None],
        listener: Listener,
        clock: Clock,
    ) -> None:
        self._task, self._journal, self._lessons = task, journal, lessons
        self._store, self._listener, self._clock = store, listener, clock
        self.outcomes: list[Outcome] = []

    def record(self, flight: Flight, board: Board) -> Outcome:
        fitting, candidate = flight.fitting, flight.candidate
        strategy, fault = fitting.strategy, fitting.fault
        trial = self._trial(flight)
        failure = None
        if trial.state == "done":
            valid = np.concatenate(fitting.leading_folds())
            trial = _scored(trial, valid, fitting, fitting.harness.objective)
            test = fitting.test_predictions()
            entry = Entry(
                strategy=strategy, trial=trial, valid=valid, test=test, folder=fitting.folder
            )
            self._journal.save_predictions(entry.folder, valid, test)
            board.add(entry)
        elif trial.state == "failed" and fault:
            failure = self._lessons.failure(
                trial, strategy, fault.log, fault.exit_code, fault.ending
            )
        if trial.state != "done":
            shutil.rmtree(fitting.folder, ignore_errors=True)
        outcome = Outcome(
            candidate=candidate, trial=trial, failure=failure, log=fault.log if fault else ""
        )
        # The memory first: a resumed run does not store again what its journal has.
        self._store(*filter(None, [candidate.parent, strategy, trial, failure]))
        self._journal.append(outcome)
        self.outcomes.append(outcome)
        self._lessons.observe(outcome)
        problem = f"{failure.category}: {failure.signature[:120]}" if failure else ""
        self._listener(TrialEnded(strategy.label, trial, problem))
        return outcome

    def _trial(self, flight: Flight) -> Trial:
        fitting, candidate = flight.fitting, flight.candidate
        state: TrialState = "pruned" if flight.pruned else "stopped"
        if fitting.fault and fitting.fault.ending != "unsupplied":
            state = "failed"
        elif fitting.complete:
            state = "done"
        return Trial(
            id=fitting.id,
            run_id=self._journal.run_id,
            task_id=self._task.id,
            strategy_id=fitting.strategy.id,
            state=state,
            folds=fitting.bench.id,
            rows=fitting.bench.design.rows,
            fits=len(fitting.finished),
            fold_losses=tuple(flight.losses()),
            seconds=round(fitting.seconds, 3),
            peak_mb=round(fitting.peak_mb),
            speed=self._speed(fitting),
            source=candidate.source,
            reason=candidate.reason,
            parent_id=candidate.parent.id if candidate.parent else "",
            change=candidate.change,
            ended_at=round(self._clock.elapsed, 3),
        )

    def _speed(self, fitting: Fitting) -> float:
        """A GPU's time says nothing of a core's, so it is stored as what was to be expected."""
        if not (fitting.on_gpu and fitting.finished):
            return speed()
        usual = rule_of_thumb(fitting.strategy, self._task.profile, fitting.bench.design.rows)
        return usual.seconds * len(fitting.finished) / fitting.seconds


def _scored(trial: Trial, valid: np.ndarray, fitting: Fitting, objective: Objective) -> Trial:
    bench = fitting.bench
    finish = objective.finish(valid, bench.index, quick=True)
    score = objective.score(valid, bench.index, finish)
    folds = zip(fitting.leading_folds(), bench.valid, strict=True)
    guessed, truth = objective.centred(valid, bench.index)
    squares = ((guessed - truth) ** 2).sum(axis=1)
    return replace(
        trial,
        fold_scores=tuple(objective.score(found, index, finish) for found, index in folds),
        score=score,
        error=objective.metric.error(score),
        squared_error=float(squares.mean() / objective.variance),
        sketch=sketch(guessed, objective.variance),
    )
