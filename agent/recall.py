"""Asks the memory about a task."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from agent import catalogue, events
from agent.catalogue import Catalogue
from agent.clock import speed
from agent.forecasts import rule_of_thumb
from memory.bulk import uncollected
from memory.family import same_family
from memory.records import REPOSITORY, Evidence, Strategy, TaskRecord, Trial
from memory.store import Memory
from memory.views import View
from replay import recall as replay
from replay.gains import MoveGain
from replay.recall import Question, Recollection
from replay.similarity import task_weights

_TYPICAL_BUDGET = 60
# Loading the embedding model takes half a second, which a run shorter than this would miss.
_SHORT_BUDGET = 30


@dataclass(frozen=True, kw_only=True)
class Recalled:
    recollection: Recollection = field(default_factory=Recollection)
    evidence: Evidence = field(default_factory=Evidence)
    weights: Mapping[str, float] = field(default_factory=dict)  # of past tasks, by id
    names: Mapping[str, str] = field(default_factory=dict)  # of past tasks, by id
    view: View | None = None

    def described(self) -> events.Recalled:
        def names(ids: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(self.names[key] for key in ids if key in self.names))

        strategies = [
            events.Remembered(
                kind="strategy",
                item=precedent.strategy.id,
                label=precedent.strategy.label,
                reason=precedent.reason,
                tasks=names(precedent.support),
            )
            for precedent in self.recollection.precedents
            if precedent.runnable
        ]
        moves = [
            events.Remembered(
                kind="move",
                item=gain.move,
                label=f"+ {gain.move.partition('@')[0]}",
                reason=move_reason(gain),
                tasks=names(tuple(sorted(gain.tasks, key=lambda key: -self.weights[key]))),
            )
            for gain in self.recollection.moves
            if gain.wins and gain.gain > 0
        ]
        return events.Recalled(self.recollection.families, (*strategies, *moves))


@uncollected()
def recall(
    record: TaskRecord,
    memory: Memory,
    mode: str = "all",
    budget: float | None = None,
    cores: int = 2,
) -> Recalled:
    """`mode` is "all", "others" (which hides the task's own family) or "none"."""
    if mode == "none":
        return Recalled()
    view = memory.view(hide=record if mode == "others" else None)
    tasks = view.tasks()
    same = (t for t in tasks if t.id == record.id or same_family(t.fingerprint, record.fingerprint))
    family = "" if mode == "others" else next((task.family for task in same), "")
    hurried = budget is not None and budget < _SHORT_BUDGET
    cosines = {} if hurried else view.similarity(record.summary)
    weights = task_weights(record.profile, tasks, cosines, family)
    evidence = view.evidence(weights)
    kin = {"", *(task.id for task in tasks if family and task.family == family)}
    shells = {task.id for task in tasks if task.profile.modality == REPOSITORY}
    evidence = replace(
        evidence,
        notes=tuple(note for note in evidence.notes if note.task_id in kin),
        lessons=tuple(lesson for lesson in evidence.lessons if lesson.task_id not in shells),
    )
    capacity = cores * (budget * speed() if budget else _TYPICAL_BUDGET)
    asked = question(record, evidence, weights, capacity, family)
    return Recalled(
        recollection=replay.recall(evidence, asked),
        evidence=evidence,
        weights=weights,
        names={task.id: task.name for task in tasks},
        view=view,
    )


def question(
    record: TaskRecord,
    evidence: Evidence,
    weights: Mapping[str, float],
    capacity: float,
    family: str = "",
) -> Question:
    """`capacity` is the run's processor seconds on the reference machine."""
    profile = record.profile
    known = Catalogue(record)
    profiles = {task.id: task.profile for task in evidence.tasks}
    general = {key: catalogue.generalised(s) for key, s in evidence.strategies.items()}
    timed: dict[str, list[Trial]] = {}
    for trial in evidence.trials:
        if trial.fits and trial.seconds and trial.strategy_id in evidence.strategies:
            timed.setdefault(general[trial.strategy_id].id, []).append(trial)

    def surprise(trial: Trial) -> float:
        strategy = evidence.strategies[trial.strategy_id]
        usual = rule_of_thumb(strategy, profiles[trial.task_id], trial.rows).seconds
        return math.log(trial.seconds * trial.speed / trial.fits / usual)

    # On a table too large for the budget, candidates are tried on a subset that it can afford.
    first = known.defaults()[0]
    unit = max(capacity, 25 * rule_of_thumb(first, profile, profile.rows).seconds) / 5

    def cost(strategy: Strategy) -> float | None:
        if not known.can_run(strategy):
            return None
        nearest = sorted(timed.get(strategy.id, []), key=lambda t: -weights.get(t.task_id, 0))[:5]
        seconds = rule_of_thumb(known.standard(strategy), profile, profile.rows).seconds
        return seconds * math.exp(fmean(map(surprise, nearest)) if nearest else 0) / unit

    return Question(
        weights=weights,
        first=first,
        cost=cost,
        generalise=lambda strategy: general.get(strategy.id) or catalogue.generalised(strategy),
        moves=frozenset(known.moves()),
        family=family,
    )


def move_reason(gain: MoveGain) -> str:
    tasks = f"{gain.families} similar task{'s' * (gain.families != 1)}"
    return f"paid on {gain.wins} of {tasks}, {gain.gain:+.1%} on average"
