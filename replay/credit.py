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

    It halves twice for each run that the advice did nothing but harm in, and recovers with each
    run that it helped. So misleading evidence fades even if it has ever more to propose.
    """
    gains: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for recall in evidence.recalls:
        if recall.gain is not None and recall.kind == "strategy":
            for task_id in recall.support:
                gains[task_id][recall.run_id].append(recall.gain)
    factors = {}
    for task_id, runs in gains.items():
        misled = sum(sum(g < _HARM for g in run) >= 0.8 * len(run) for run in runs.values())
        factors[task_id] = 0.25 ** max(0, misled - (len(runs) - misled))
    return factors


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
