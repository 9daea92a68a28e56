"""Strategies that complement each other in the blend, in the order that suits the budget."""

from collections.abc import Callable, Mapping

import numpy as np

from memory.records import Strategy
from replay.precedents import Precedent
from replay.sketches import Table

# The evidence of no gain that every strategy starts with, in tasks of average weight.
_PRIOR_TASKS = 3.0
# Or this share of all tasks, if that is more. A strategy that met few of them was mostly grown
# where it was already known to pay, which flatters it.
_PRIOR_SHARE = 0.6
# Gains beyond this share of the error count ever less, so that no one task makes the choice.
_LARGE_GAIN = 0.03
_LEAST_GAIN = 0.0001
# What any trial is taken to cost, as a share of the budget, so that free ones are not all taken.
_LEAST_COST = 0.2


def choose(
    tables: Mapping[str, Table],
    weights: Mapping[str, float],
    first: Strategy,
    cost: Callable[[Strategy], float | None],
    count: int,
    unit: float,
) -> list[Precedent]:
    """Greedily, what would most have improved the blends of past tasks, for its cost.

    Each blend starts from `first`, which the run tries anyway. `cost` is a share of the budget, or
    None for what cannot run. `unit` is the weight of an ordinary task.
    """
    tasks = [task_id for task_id in weights if task_id in tables]
    known = {s.id: s for task_id in tasks for s in tables[task_id].strategies}
    options = sorted(set(known) - {first.id})
    if not options:
        return []
    numbers = {key: number for number, key in enumerate(options)}
    blends = [_Blend(tables[task_id], first, numbers) for task_id in tasks]
    counts = np.array([weights[task_id] / unit for task_id in tasks])
    # A pruned trial is evidence of no gain. Without it, only a strategy's good days would count.
    measured = np.array([blend.columns >= 0 for blend in blends])
    for row, task_id in zip(measured, tasks, strict=True):
        row[[numbers[key] for key in tables[task_id].unfinished if key in numbers]] = True
    price = np.full(len(options), _LEAST_COST)
    priced = np.zeros(len(options), bool)
    prior = max(_PRIOR_TASKS, _PRIOR_SHARE * counts.sum())
    chosen: list[Precedent] = []
    gains, tamed = np.zeros((2, *measured.shape))
    changed = list(range(len(blends)))
    while len(chosen) < count:
        for place in changed:
            gains[place] = blends[place].gains()
            tamed[place] = _LARGE_GAIN * np.log1p(gains[place] / _LARGE_GAIN)
        expected = counts @ tamed / (counts @ measured + prior)
        worth = expected * (expected > _LEAST_GAIN) / price
        # Costing a strategy is slow, and can only lower its worth: so only the leader is costed.
        while not priced[best := int(worth.argmax())] and worth[best]:
            share = cost(known[options[best]])
            priced[best], price[best] = True, np.inf if share is None else share + _LEAST_COST
            worth[best] = expected[best] / price[best]
        if not worth[best]:
            break
        order = np.argsort(-counts * tamed[:, best], kind="stable")
        helped = [tasks[place] for place in order if gains[place, best] > 0.001]
        seen = measured[:, best]
        mean = np.average(gains[seen, best], weights=counts[seen])
        reason = (
            f"cut the blend's error by {mean:.{1 if mean >= 0.001 else 2}%} on average, helping on "
            f"{len(helped)} of {seen.sum()} similar task{'s' * int(seen.sum() != 1)}"
        )
        chosen.append(Precedent(known[options[best]], reason, tuple(helped)))
        changed = [place for place, blend in enumerate(blends) if blend.columns[best] >= 0]
        for place in changed:
            blends[place].add(best)
    return chosen


class _Blend:
    """One past task's blend of the strategies chosen so far."""

    def __init__(self, table: Table, first: Strategy, options: Mapping[str, int]) -> None:
        places = table.places
        self.gram = table.gram
        self.columns = np.full(len(options), -1)
        for key in places.keys() & options.keys():
            self.columns[options[key]] = places[key]
        middling = int(np.argsort(self.gram.diagonal())[len(self.gram) // 2])
        self.members = [places.get(first.id, middling)]
        self.weights = np.eye(len(self.gram))[self.members[0]]

    def gains(self) -> np.ndarray:
        """The share of the root of the squared error that each option would save."""
        shared = self.gram @ self.weights
        error = float(self.weights @ shared)
        curvature = (self.gram.diagonal() - 2 * shared + error).clip(1e-12)
        step = ((error - shared) / curvature).clip(0, 1)
        saved = 2 * step * (error - shared) - step**2 * curvature
        shares = 1 - np.sqrt((1 - saved / max(error, 1e-12)).clip(0.05, 1))
        return np.where(self.columns >= 0, shares[self.columns], 0)

    def add(self, option: int) -> None:
        """Steps toward the new member as far as pays, and then toward each member in turn."""
        self.members.append(int(self.columns[option]))
        self.columns[option] = -1
        for member in [self.members[-1], *self.members]:
            shared = self.gram @ self.weights
            error, own = float(self.weights @ shared), float(shared[member])
            curvature = max(self.gram[member, member] - 2 * own + error, 1e-12)
            step = min(1.0, max(0.0, (error - own) / curvature))
            self.weights *= 1 - step
            self.weights[member] += step
