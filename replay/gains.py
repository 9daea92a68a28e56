"""What each move gains: paired with its parent on the same folds, once a family, and shrunk."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from memory.records import Evidence, Trial

# The evidence of no gain that every move starts with, in tasks.
_PRIOR_TASKS = 1.5
# No one task may speak for more than this share of the loss, either way.
LARGEST = 0.15
_LONE_FOLD_NOISE = 0.003


@dataclass(frozen=True)
class Gain:
    """The share of the loss that a trial saved over its parent, and its standard error."""

    share: float
    noise: float

    @property
    def real(self) -> bool:
        return self.share > max(self.noise, 0.001)


@dataclass(frozen=True, kw_only=True)
class MoveGain:
    move: str  # "name@version"
    gain: float  # the mean share of the loss saved, shrunk toward zero
    low: float  # a 90% interval around it
    high: float
    upside: float  # the same with losses counted as nothing, since a run drops a move that loses
    cost: float  # the factor on its parent's seconds
    families: int
    wins: int  # families on which the gain stood out from the folds' noise
    tasks: tuple[str, ...]
    trials: tuple[str, ...]


def paired_gain(child: Sequence[float], parent: Sequence[float]) -> Gain:
    """From the losses of the folds that both finished."""
    folds = list(zip(child, parent, strict=False))
    whole = fmean(before for _, before in folds) + 1e-12
    shares = [(before - after) / whole for after, before in folds]
    if len(shares) == 1:
        return Gain(shares[0], _LONE_FOLD_NOISE)
    return Gain(fmean(shares), _deviation(shares) / math.sqrt(len(shares)))


def _deviation(values: Sequence[float]) -> float:
    """statistics.stdev works in exact fractions, which is too slow for a recall."""
    return math.dist(values, [fmean(values)] * len(values)) / math.sqrt(len(values) - 1)


def move_gains(evidence: Evidence, weights: Mapping[str, float] | None = None) -> list[MoveGain]:
    """Best first. `weights` says how much each task counts; without it, each family counts once."""
    family = {task.id: task.family or task.id for task in evidence.tasks}
    found: dict[str, dict[str, list[tuple[Trial, Gain, float]]]] = defaultdict(dict)
    for move, trial, gain, cost in pairs(evidence):
        if trial.task_id in family and (weights is None or weights.get(trial.task_id)):
            found[move].setdefault(family[trial.task_id], []).append((trial, gain, cost))
    unit = fmean(weights.values()) if weights else 1.0
    gains = []
    for move, families in found.items():
        groups = list(families.values())
        tasks = [{trial.task_id for trial, _, _ in group} for group in groups]
        counts = [sum(weights[t] for t in ids) / unit if weights else 1.0 for ids in tasks]
        means = [
            fmean(max(-LARGEST, min(LARGEST, g.share)) for _, g, _ in group) for group in groups
        ]
        noises = [fmean(g.noise for _, g, _ in group) for group in groups]
        mean, low, high = pooled(means, counts)
        clear = [max(0.0, share - noise / 2) for share, noise in zip(means, noises, strict=True)]
        gains.append(
            MoveGain(
                move=move,
                gain=mean,
                low=low,
                high=high,
                upside=pooled(clear, counts)[0],
                cost=math.exp(fmean(math.log(cost) for group in groups for _, _, cost in group)),
                families=len(groups),
                wins=sum(Gain(*pair).real for pair in zip(means, noises, strict=True)),
                tasks=tuple(sorted(set().union(*tasks))),
                trials=tuple(trial.id for group in groups for trial, _, _ in group),
            )
        )
    return sorted(gains, key=lambda gain: (-gain.gain, gain.move))


def pooled(means: Sequence[float], counts: Sequence[float]) -> tuple[float, float, float]:
    """The families' gains as one, shrunk toward zero, and the ends of its 90% interval."""
    mean = sum(n * gain for n, gain in zip(counts, means, strict=True)) / (
        sum(counts) + _PRIOR_TASKS
    )
    spread = _deviation(means) if len(means) > 2 else max(0.02, *map(abs, means))
    reach = 1.645 * spread * math.hypot(*counts) / sum(counts)
    return mean, mean - reach, mean + reach


def pairs(evidence: Evidence) -> Iterator[tuple[str, Trial, Gain, float]]:
    """Each move, trial, gain and cost. Taking a move off measures it as putting it on does."""
    done = {(t.folds, t.strategy_id): t for t in evidence.trials if t.state == "done"}
    for trial in evidence.trials:
        parent = done.get((trial.folds, trial.parent_id))
        measured = trial.state in ("done", "pruned") and trial.fold_losses
        if parent and parent.fold_losses and measured and trial.change[:1] in ("+", "-"):
            after, before = (trial, parent) if trial.change[0] == "+" else (parent, trial)
            cost = _pace(after) / _pace(before)
            yield trial.change[1:], trial, paired_gain(after.fold_losses, before.fold_losses), cost


def _pace(trial: Trial) -> float:
    return (trial.seconds * trial.speed + 1e-3) / max(1, trial.fits)
