"""How a script splits its own training rows, in keeping with the task's groups or time order."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from agent.contract import Context

Booster = TypeVar("Booster")
# Below this, the rows that were held out to find the rounds are worth a second fit.
_REFIT_BELOW_ROWS = 8000
# Below this, one held-out part is too small to say when to stop.
_REPEAT_BELOW_ROWS = 1200
# A best round this late lies on a plateau, where a second opinion changes nothing.
_FLAT_FROM_ROUNDS = 250


def parts(rows: int, count: int, context: Context) -> np.ndarray:
    """For each row, which of `count` parts it is in. With time, the parts are periods in order."""
    if context.times is not None:
        return np.argsort(np.argsort(context.times, kind="stable")) * count // rows
    generator = np.random.default_rng(context.seed)
    if context.groups is not None:
        groups, codes = np.unique(context.groups, return_inverse=True)
        if len(groups) >= count:
            return generator.permutation(len(groups))[codes] % count
    return generator.permutation(rows) % count


def hold_out(
    rows: int, count: int, context: Context, turn: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, and the one part in `count` to check against."""
    count = min(count, rows)
    held = parts(rows, count, context) == (count - 1 - turn) % count
    return np.flatnonzero(~held), np.flatnonzero(held)


def out_of_fold(
    rows: int, context: Context, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """`predict(train, held)` for each part, so that no row's value has seen its own label."""
    part = parts(rows, 5, context)
    held = [np.flatnonzero(part == number) for number in np.unique(part)]
    values = np.concatenate([predict(np.setdiff1d(np.arange(rows), h, True), h) for h in held])
    return values[np.argsort(np.concatenate(held))]


def boost(
    train: Callable[[np.ndarray, np.ndarray | None, int], tuple[Booster, int]],
    rows: int,
    context: Context,
    repeats: int,
    most: int | None = None,
) -> Booster:
    """Early stopping. `train(rows, held rows or None, most)` gives a model and its rounds."""
    most = most or int(np.clip(25 * rows**0.5, 900, 10_000))
    if rows >= _REFIT_BELOW_ROWS and context.times is None:
        return train(*hold_out(rows, 12, context), most)[0]
    found = [train(*hold_out(rows, 5, context), most)]
    if rows < _REPEAT_BELOW_ROWS and context.times is None and found[0][1] < _FLAT_FROM_ROUNDS:
        found += [train(*hold_out(rows, 5, context, turn), most) for turn in range(1, repeats)]
    if context.late:
        return found[0][0]
    typical = math.exp(np.mean([math.log(rounds + 10) for _, rounds in found]))
    refitted = train(np.arange(rows), None, round(1.15 * typical))[0]
    return found[0][0] if context.late else refitted  # one that was cut short is the weaker


def pace(rows: int, outputs: int) -> float:
    """A factor on learning rates: only small tables with few outputs can afford small steps."""
    return float(np.clip((rows * outputs**1.5 / 5000) ** 0.25, 0.7, 2.5))
