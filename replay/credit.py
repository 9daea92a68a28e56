"""What came of each recalled item, and which items and tasks are no longer believed."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from memory.records import Evidence, Trial

# An item retires once it has hurt on this many families, and on nine in ten of those it met.
_STRIKES = 4
# A loss smaller than this share is noise, not harm.
_HARM = -0.02
_WORST = -0.1
# Changes in a task's trust. About a quarter of sound advice harms, so a sound task keeps all of it.
_FOR_HARM = -0.2
_FOR_NO_HARM = 0.25
# For one family, so that a single odd problem, however often it is met, silences no task.
_MOST_AT_ONCE = -0.4


@dataclass(frozen=True, kw_only=True)
class Credit:
    item: str  # a strategy's id, or a move's "name@version"
    kind: str
    gain: float  # the mean over families of the share of loss that it saved
    families: int
    helped: int
    hurt: int
    retired: bool
    recalls: tuple[str, ...]


def credits(evidence: Evidence) -> list[Credit]:
    """Most helpful first. What the user pinned or restored does not retire."""
    family = {task.id: task.family or task.id for task in evidence.tasks}
    gains: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    ids = defaultdict(list)
    for recall in evidence.recalls:
        if recall.gain is not None:
            gains[recall.item, recall.kind][family.get(recall.task_id, recall.task_id)].append(
                recall.gain
            )
            ids[recall.item].append(recall.id)
    found = []
    for (item, kind), families in gains.items():
        means = [sum(values) / len(values) for values in families.values()]
        hurt = sum(mean < _HARM for mean in means)
        spared = item in evidence.pinned or item in evidence.restored
        found.append(
            Credit(
                item=item,
                kind=kind,
                gain=sum(means) / len(means),
                families=len(means),
                helped=sum(mean > 0 for mean in means),
                hurt=hurt,
                retired=hurt >= max(_STRIKES, 0.9 * len(means)) and not spared,
                recalls=tuple(ids[item]),
            )
        )
    return sorted(found, key=lambda credit: (-credit.gain, credit.item))


def trust(evidence: Evidence) -> dict[str, float]:
    """A factor on the weight of each task whose advice has been followed.

    It falls with each piece of advice that harmed, and rises with each that did not. At nothing,
    the task proposes no more, but it still earns credit where it agrees with good advice.
    """
    family = {task.id: task.family or task.id for task in evidence.tasks}
    earned: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for recall in evidence.recalls:
        if recall.gain is not None and recall.kind == "strategy":
            met = family.get(recall.task_id, recall.task_id)
            for task_id in recall.support:
                earned[task_id][met] += _FOR_HARM if recall.gain < _HARM else _FOR_NO_HARM
    return {
        task_id: min(1.0, max(0.0, 1 + sum(max(_MOST_AT_ONCE, each) for each in met.values())))
        for task_id, met in earned.items()
    }


def strategy_gain(trial: Trial, plain: Trial, weight: float, blend_loss: float) -> float:
    """What a recalled strategy did, against the `plain` one that a run tries with no memory.

    In the blend, it earns its `weight` of what the blend saved. Left out, it only cost time, and is
    charged for how far behind it was.
    """
    if trial.state != "done":
        return _WORST
    usual = fmean(plain.fold_losses) + 1e-12
    if weight:
        return weight * max(0.0, 1 - blend_loss / usual)
    return max(_WORST, min(0.0, 1 - fmean(trial.fold_losses) / usual))
