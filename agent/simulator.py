"""Scores a recall policy from stored trials in seconds, leaving each task's family out.

A simulated run takes the real openings and then the real order of moves, within a budget of
measured seconds, and skips whatever was never measured on its task. Its error is that of the best
average of those trials, from their sketches. It does not chain moves or vary parameters.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean, stdev

import numpy as np

from agent.catalogue import Catalogue, generalised
from agent.harness.blend import non_negative
from agent.recall import question
from agent.search.openings import TABLE_SHARES, long_shots, openings, ranked_moves
from agent.search.stages import FOLDS
from memory.records import Evidence, Strategy, TaskRecord, Trial
from replay.precedents import Precedent
from replay.recall import Recollection, recall
from replay.similarity import task_weights
from replay.sketches import Table, tables

POLICIES = ("memory", "fixed order", "random")
# What is left of a 15 s run on two cores once it has started.
SHORT_RUN = 22.0
_FEWEST_TRIALS = 6


@dataclass(frozen=True, kw_only=True)
class Point:
    policy: str
    tasks_seen: int
    ratio: float  # of error with the policy over error with no memory: a geometric mean over tasks
    low: float  # a 90% interval, over tasks
    high: float
    tasks: int  # that were left out in turn


def learning_curve(
    evidence: Evidence,
    capacity: float = SHORT_RUN,
    policies: Sequence[str] = POLICIES,
    orders: int = 3,
    most_tasks: int = 60,
    sizes: Sequence[int] = (1, 2, 4, 8, 16, 32, 64),
) -> list[Point]:
    """Against the number of tasks seen, over `orders` shuffles. Empty if the memory is too thin.

    "fixed order" weighs all past tasks alike, and "random" picks any of their strategies and moves.
    `capacity` is a run's processor seconds on the reference machine.
    """
    world = World(evidence, capacity)
    targets = Random(0).sample(world.tasks, min(most_tasks, len(world.tasks)))
    most = max((len(world.others(task)) for task in targets), default=0)
    logs: dict[tuple[str, int], dict[str, list[float]]] = {}
    for task in targets:
        plain, others = world.error(task, Recollection()), world.others(task)
        for order in range(orders if others else 0):
            random = Random(f"{order} {task.id}")
            shuffled = random.sample(others, len(others))
            for size in sorted({min(size, most) for size in sizes}):
                for policy in policies if size <= len(others) + 1 else ():
                    found = world.recollection(task, shuffled[:size], policy, random)
                    ratio = max(0.5, world.error(task, found) / plain)
                    logs.setdefault((policy, size), {}).setdefault(task.id, []).append(
                        math.log(ratio)
                    )
    return [
        _point(*key, [fmean(v) for v in by_task.values()]) for key, by_task in sorted(logs.items())
    ]


class World:
    def __init__(self, evidence: Evidence, capacity: float) -> None:
        self._evidence, self._capacity = evidence, capacity
        self._tables: Mapping[str, Table] = tables(evidence, generalised)
        self._trials: dict[str, list[Trial]] = {}
        for trial in evidence.trials:
            self._trials.setdefault(trial.task_id, []).append(trial)
        self.tasks = [
            task
            for task in evidence.tasks
            if task.id in self._tables and len(self._tables[task.id].trials) >= _FEWEST_TRIALS
        ]

    def others(self, task: TaskRecord) -> list[TaskRecord]:
        alike = (other for other in self.tasks if other.profile.modality == task.profile.modality)
        return [o for o in alike if (o.family or o.id) != (task.family or task.id)]

    def recollection(
        self, task: TaskRecord, seen: Sequence[TaskRecord], policy: str, random: Random
    ) -> Recollection:
        trials = tuple(trial for other in seen for trial in self._trials[other.id])
        known = self._evidence.strategies
        strategies = {t.strategy_id: known[t.strategy_id] for t in trials if t.strategy_id in known}
        evidence = Evidence(tasks=tuple(seen), trials=trials, strategies=strategies)
        weights = task_weights(task.profile, seen, {})
        if policy != "memory":
            weights = dict.fromkeys(weights, 1.0)
        asked = question(task, evidence, weights, self._capacity)
        found = recall(evidence, asked)
        if policy != "random":
            return found
        options = [generalised(strategy) for _, strategy in sorted(strategies.items())]
        options = [strategy for strategy in options if asked.cost(strategy) is not None]
        picked = random.sample(options, min(len(options), len(found.precedents)))
        return Recollection(
            precedents=tuple(Precedent(strategy, "at random") for strategy in picked),
            moves=tuple(replace(move, upside=random.random()) for move in found.moves),
        )

    def error(self, task: TaskRecord, recollection: Recollection) -> float:
        places = sorted(set(self.tried(task, recollection)))
        gram = self._tables[task.id].gram[np.ix_(places, places)]
        values, axes = np.linalg.eigh(gram / gram.diagonal().min())  # sketches leave it a bit off
        weights = non_negative(axes * values.clip(1e-3) @ axes.T, np.ones(len(places)))
        weights /= weights.sum()
        return math.sqrt(max(weights @ gram @ weights, 0.05 * gram.diagonal().min()))

    def tried(self, task: TaskRecord, recollection: Recollection) -> Iterator[int]:
        """The places in the task's table of the trials that the run would finish."""
        catalogue, table = Catalogue(task), self._tables[task.id]
        opening = [candidate.strategy for candidate in openings(catalogue, recollection)]
        first, places = opening[0], table.places
        moves = ranked_moves(catalogue, recollection)
        moved = {move: catalogue.with_moves(first, [*first.moves, move]) for move in moves}
        late = long_shots(recollection)
        spent, seen = 0.0, set[str]()
        rounds: list[tuple[list[Strategy], float]] = [
            (opening, TABLE_SHARES.opening),
            ([strategy for move, strategy in moved.items() if move not in late], 1),
            (opening, 1),
            (list(moved.values()), 1),
        ]
        for strategies, share in rounds:
            for key in (generalised(strategy).id for strategy in strategies):
                trial = table.trials[places[key]] if key in places else table.unfinished.get(key)
                if not trial or key in seen:
                    continue
                cost = trial.seconds * trial.speed * FOLDS / max(1, table.trials[0].fits)
                if spent + cost <= share * self._capacity or not seen:
                    spent += cost
                    seen.add(key)
                    if key in places:
                        yield places[key]
        if seen.isdisjoint(places):
            yield 0


def _point(policy: str, size: int, logs: Sequence[float]) -> Point:
    mean = fmean(logs)
    reach = 1.645 * stdev(logs) / math.sqrt(len(logs)) if len(logs) > 1 else 0.0
    ratio, low, high = (math.exp(mean + side * reach) for side in (0, -1, 1))
    return Point(policy=policy, tasks_seen=size, ratio=ratio, low=low, high=high, tasks=len(logs))
