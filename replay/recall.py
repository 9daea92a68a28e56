"""From evidence to what a run should try, and why."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from memory.records import Evidence, Strategy
from replay import portfolio
from replay.credit import credits, trust
from replay.gains import MoveGain, move_gains
from replay.precedents import Precedent
from replay.sketches import tables

_PORTFOLIO = 14
_EXAMPLES = 3
_WINNERS = 5
# What a blend on the same data counts for, against the one after it.
_FADING = 0.7


@dataclass(frozen=True, kw_only=True)
class Question:
    """What recall must know of the run that asks."""

    weights: Mapping[str, float]  # of past tasks: see replay.similarity
    first: Strategy  # what the run tries first, whatever it recalls
    cost: Callable[[Strategy], float | None]  # as a share of the budget; None if it cannot run
    generalise: Callable[[Strategy], Strategy]  # takes off what only some tasks need
    moves: frozenset[str]  # those that suit the task
    family: str = ""  # of the run's task, if the memory has met it


@dataclass(frozen=True, kw_only=True)
class Recollection:
    precedents: tuple[Precedent, ...] = ()  # in the order to try them
    moves: tuple[MoveGain, ...] = ()
    barred: frozenset[str] = frozenset()  # moves and strategies that were retired or forgotten
    pinned: frozenset[str] = frozenset()
    families: int = 0  # that the evidence came from


def recall(evidence: Evidence, question: Question) -> Recollection:
    believed = trust(evidence)
    weights = {key: weight * believed.get(key, 1.0) for key, weight in question.weights.items()}
    barred = evidence.forgotten | {credit.item for credit in credits(evidence) if credit.retired}

    def cost(strategy: Strategy) -> float | None:
        allowed = strategy.id not in barred and barred.isdisjoint(strategy.moves)
        return question.cost(strategy) if allowed else None

    found = _family_winners(evidence, question.family) + _users_own(evidence)
    if weights:
        found += portfolio.choose(
            tables(evidence, question.generalise),
            weights,
            question.generalise(question.first),
            cost,
            _PORTFOLIO,
            unit=fmean(question.weights.values()),
        )
    found += _written_winners(evidence, weights)
    precedents: dict[str, Precedent] = {}
    for precedent in found:
        runnable = cost(precedent.strategy) is not None
        if runnable or (precedent.strategy.code and precedent.strategy.id not in barred):
            precedents.setdefault(precedent.strategy.id, replace(precedent, runnable=runnable))
    return Recollection(
        precedents=tuple(precedents.values()),
        moves=tuple(g for g in move_gains(evidence, weights) if g.move in question.moves - barred),
        barred=frozenset(barred),
        pinned=evidence.pinned,
        families=len({task.family or task.id for task in evidence.tasks if task.id in weights}),
    )


def _users_own(evidence: Evidence) -> list[Precedent]:
    return [
        Precedent(
            strategy, f"you {'pinned' if key in evidence.pinned else 'added'} it", insisted=True
        )
        for key, strategy in sorted(evidence.strategies.items())
        if key in evidence.pinned
        or (strategy.code and not (strategy.task_id or strategy.params or strategy.moves))
    ]


def _family_winners(evidence: Evidence, family: str) -> list[Precedent]:
    """On the very same problem, unlike a similar one, the last winner is the best bet.

    One blend's other members are partly luck, so those that earlier blends also held come next.
    """
    kin = {task.id for task in evidence.tasks if family and task.family == family}
    runs = [run for run in evidence.runs if run.task_id in kin and run.blend]
    if not runs:
        return []
    runs.sort(key=lambda run: (run.created, run.id), reverse=True)
    winner = min(runs[0].blend, key=lambda key: (-runs[0].blend[key], key))
    worth: dict[str, float] = defaultdict(float)
    for age, run in enumerate(runs):
        for key, share in run.blend.items():
            worth[key] += share * _FADING**age
    found = []
    for key in sorted(worth, key=lambda key: (key != winner, -worth[key], key))[:_WINNERS]:
        latest = next(run for run in runs if key in run.blend)
        which = "the last" if latest is runs[0] else "an earlier"
        reason = f"made {latest.blend[key]:.0%} of {which} blend on this same data"
        if strategy := evidence.strategies.get(key):
            found.append(Precedent(strategy, reason, (latest.task_id,), incumbent=key == winner))
    return found


def _written_winners(evidence: Evidence, weights: Mapping[str, float]) -> list[Precedent]:
    """A written script has met too few tasks to enter a portfolio, so a win earns it a replay."""
    wins = [
        (weights[run.task_id] * share, key, share, run.task_id)
        for run in evidence.runs
        for key, share in run.blend.items()
        if weights.get(run.task_id) and key in evidence.strategies and evidence.strategies[key].code
    ]
    return [
        Precedent(evidence.strategies[key], f"made {share:.0%} of a similar task's blend", (task,))
        for _, key, share, task in sorted(wins, reverse=True)[:_EXAMPLES]
    ]
