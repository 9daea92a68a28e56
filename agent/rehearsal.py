"""Tries strategies on a task for the memory's sake alone: the same grid on every task."""

import contextlib
import math
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import median_low

from agent import scripts
from agent.candidates import Candidate, Outcome
from agent.catalogue import Catalogue
from agent.clock import Clock
from agent.events import Event, Listener, Submitted
from agent.forecasts import rule_of_thumb
from agent.harness.bench import Design
from agent.journal import Journal
from agent.recall import recall
from agent.search.board import Board
from agent.search.openings import MEDIA_SHARES
from agent.settings import Settings
from agent.task.model import Task
from agent.trials.pool import Pool
from agent.workshop import Workshop
from memory.records import Run, Strategy, TaskRecord, Value
from memory.store import Memory
from replay.expand import vary
from replay.gains import paired_gain
from replay.rehearsal import measured

# From this many rows, three folds measure well enough, at half the cost of five.
_FEW_FOLDS_FROM = 2500
_MOST_ROWS = 60_000
_LARGEST_SHARE = 0.2  # of the time, for one trial; on images and sounds it is as in a run
_VARIATIONS = 4
# A move that leaves less than this share of the time is measured early: short runs need it most.
_SAVING = 0.6


def design_for(record: TaskRecord) -> Design:
    """Always the same for a task, so that its rehearsals fill one table."""
    rows = min(record.profile.rows, _MOST_ROWS)
    return Design(rows=rows, folds=3 if rows >= _FEW_FOLDS_FROM else 5, seed=0)


def trial_seconds(record: TaskRecord) -> float:
    """Roughly what one of its trials costs."""
    design = design_for(record)
    defaults = Catalogue(record).defaults()[: 1 if record.profile.modality == "tabular" else None]
    each = [rule_of_thumb(strategy, record.profile, design.rows).seconds for strategy in defaults]
    return design.folds * median_low(each)


def rehearse_task(
    task: Task,
    record: TaskRecord,
    memory: Memory,
    pool: Pool,
    clock: Clock,
    listener: Listener,
    interrupted: threading.Event,
    max_trials: int | None = None,
    cores: int | None = None,
) -> int:
    """Returns how many trials it stored."""

    def quietly(event: Event) -> None:
        if not isinstance(event, Submitted):
            listener(event)

    with contextlib.ExitStack() as stack:
        settings = Settings(
            out=Path(stack.enter_context(tempfile.TemporaryDirectory())), cores=cores
        )
        journal = stack.enter_context(contextlib.closing(Journal(settings)))
        recalled = recall(record, memory, "others")
        shop = Workshop(
            task=task, record=record, recalled=recalled, settings=settings, journal=journal,
            memory=memory, pool=pool, clock=clock, listener=quietly, interrupted=interrupted,
        )  # fmt: skip
        board = shop.board(design_for(record))
        largest = MEDIA_SHARES.largest if shop.catalogue.reads_media else _LARGEST_SHARE
        grid = Grid(
            catalogue=shop.catalogue,
            remembered=[p.strategy for p in recalled.recollection.precedents if p.runnable],
            board=board,
            cost=partial(shop.search.cost, bench=board.bench),
            largest=largest * shop.cores * (clock.budget or math.inf),
            cores=shop.cores,
            tried=measured(memory.view().evidence([record.id], sketches=False), board.bench.id),
        )
        shop.search.run(board, [grid], math.inf, max_trials or math.inf)
        seconds = round(clock.elapsed, 2)
        shop.store(Run(id=journal.run_id, task_id=record.id, kind="rehearsal", seconds=seconds))
        return sum(outcome.trial.state != "stopped" for outcome in shop.recorder.outcomes)


@dataclass(kw_only=True)
class Grid:
    """What teaches most comes first, and in the same order everywhere, so that tasks compare."""

    catalogue: Catalogue
    remembered: list[Strategy]
    board: Board
    cost: Callable[[Strategy], float]
    largest: float
    cores: int
    tried: set[str]
    pending = False

    def propose(self, seconds: float) -> Candidate | None:
        room = min(self.largest, seconds * self.cores)
        for candidate in self._candidates():
            if candidate.strategy.id not in self.tried and self.cost(candidate.strategy) <= room:
                self.tried.add(candidate.strategy.id)
                return candidate
        return None

    def observe(self, outcome: Outcome) -> None:
        """The board has all that the grid needs."""

    def _candidates(self) -> Iterator[Candidate]:
        defaults, moves = self.catalogue.defaults(), self.catalogue.moves()
        plain = list({strategy.script: strategy for strategy in reversed(defaults)}.values())
        plain.sort(key=defaults.index)
        tuning = [move for move in moves if scripts.moves()[move].family == "params"]
        savings = [move for move in moves if scripts.moves()[move].cost[0] < _SAVING]
        yield from (_candidate(strategy, "is a default") for strategy in defaults)
        yield from self._moved(plain, savings)
        yield from self._moved(plain[:1], moves)
        for strategy in self.remembered:
            yield _candidate(self.catalogue.standard(strategy), "did well on other tasks")
        paying = [move for move in self._paying() if move not in tuning]
        yield from self._moved(plain[1:6], paying[:1])
        for parent in sorted(plain, key=self.cost):
            for name, (kind, *options) in scripts.read_script(parent).space.items():
                for option in options if kind == "choice" else ():
                    yield from _varied(parent, {name: option})
            yield from self._moved([parent], tuning)
        for turn in range(_VARIATIONS):
            for parent in plain:
                script = scripts.read_script(parent)
                yield from _varied(parent, vary({}, script.params, script.space, Random(turn)))
        yield from self._moved(plain[1:], moves)

    def _paying(self) -> list[str]:
        """The moves that gained here, most first."""
        losses = {entry.strategy.id: entry.trial.fold_losses for entry in self.board.entries}
        gains = {
            trial.change[1:]: paired_gain(trial.fold_losses, losses[trial.parent_id])
            for trial in (entry.trial for entry in self.board.entries)
            if trial.change.startswith("+") and trial.parent_id in losses
        }
        return sorted((m for m in gains if gains[m].real), key=lambda m: -gains[m].share)

    def _moved(self, parents: list[Strategy], moves: list[str]) -> Iterator[Candidate]:
        for move in moves:
            for parent in parents:
                change = f"{'-' if move in parent.moves else '+'}{move}"
                child = self.catalogue.with_moves(parent, set(parent.moves) ^ {move})
                if child.id != parent.id:
                    yield replace(
                        _candidate(child, "measures a move"), parent=parent, change=change
                    )


def _candidate(strategy: Strategy, reason: str) -> Candidate:
    return Candidate(strategy=strategy, source="rehearsal", reason=reason)


def _varied(parent: Strategy, params: dict[str, Value]) -> Iterator[Candidate]:
    defaults = scripts.read_script(parent).params
    params = {name: value for name, value in params.items() if value != defaults[name]}
    if params:
        child = _candidate(replace(parent, params=params), "measures other parameters")
        yield replace(child, parent=parent, change="params")
