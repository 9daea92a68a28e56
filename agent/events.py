"""What a run reports as it goes. The terminal and the trace each render these."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agent.task.notes import counted
from memory.records import Trial

_SHOWN = 6  # of a kind of precedent, or of columns


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False


@dataclass(frozen=True, kw_only=True)
class Analysed:
    name: str
    summary: str
    metric: str
    lower_is_better: bool
    reasons: tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Remembered:
    kind: str  # "strategy" or "move"
    item: str
    label: str
    reason: str
    tasks: tuple[str, ...]  # the names of those that the evidence came from


@dataclass(frozen=True)
class Recalled:
    families: int
    items: tuple[Remembered, ...]


@dataclass(frozen=True)
class TrialEnded:
    label: str
    trial: Trial
    problem: str = ""  # why it failed


@dataclass(frozen=True, kw_only=True)
class Submitted:
    score: float
    members: tuple[tuple[str, float], ...]  # labels and weights
    seconds: float


Event = Note | Analysed | Recalled | TrialEnded | Submitted
Listener = Callable[[Event], None]


def sentence(event: Event) -> str:
    """The event in plain lines."""
    match event:
        case Note(text, warning):
            return f"Warning: {text}" if warning else text
        case Analysed():
            return f"{event.name}: {event.summary}"
        case Recalled(families=0, items=()):
            return "No precedents: using the default order."
        case Recalled(families, items):
            kinds = ([i for i in items if i.kind == kind] for kind in ("strategy", "move"))
            shown = [item for kind in kinds for item in kind[:_SHOWN]]
            lines = [f"  {i.label}: {i.reason}{_naming(i.tasks)}" for i in shown]
            lines += [f"  and {len(items) - len(shown)} more"] * (len(items) > len(shown))
            head = f"Recalled {len(items)} from {families} earlier task{'s' * (families != 1)}"
            return "\n".join([f"{head}:" if items else f"{head}.", *lines])
        case TrialEnded(label, trial, problem):
            result = f"{trial.score:.5g}" if trial.score is not None else trial.state
            why = f" ({problem})" if problem else ""
            return f"[{trial.ended_at:6.1f}s] {result:>9}  {label}  [{trial.source}]{why}"
    return f"[{event.seconds:6.1f}s] {event.score:>9.5g}  submitted a blend of {len(event.members)}"


def summary(result: Mapping[str, Any]) -> list[str]:
    """A run's result.json in a few sentences."""
    trials = counted(result["trials"], "trial")
    lines = [f"{trials}, {result['failed_trials']} failed, in {result['seconds']:.0f}s."]
    if best := result["best_single"]:
        lines.append(
            f"Validation {result['metric']}: {result['validation_score']:.5g} from a blend of "
            f"{len(result['blend'])}. The best single strategy, {best['label']}, "
            f"has {best['score']:.5g}."
        )
    if held := result.get("holdout"):
        rows = {"time": "latest rows", "group": "rows of other groups"}.get(held["split"], "rows")
        lines.append(
            f"On {held['rows']:,} {rows} that the search never saw: {held['score']:.5g}."
            + " The solution was then refitted with them." * held["refitted"]
        )
    if result.get("baseline"):
        lines.append(_standing("Your baseline", result["baseline"]))
    if previous := result.get("previous"):
        winner = previous["winner"]
        lines.append(_standing(f"The winner on {previous['name']}, {winner['label']},", winner))
        moved = [f"{each['column']} {each['change']}" for each in previous["drift"]]
        lines.append(f"Drift: {'; '.join(moved[:_SHOWN]) or 'none to speak of'}.")
    if telling := [each for each in result.get("importance", ()) if each["rise"] > 0][:_SHOWN]:
        rises = ", ".join(f"{each['column']} {each['rise']:+.0%}" for each in telling)
        lines.append(f"Shuffling a column raises the loss: {rises}.")
    if bins := result.get("calibration") or result.get("residuals"):
        pairs = ", ".join(f"{each['predicted']:.3g} → {each['observed']:.3g}" for each in bins)
        lines.append(f"Predicted → observed, by fifths: {pairs}.")
    if (grade := result.get("grade")) and grade["valid"]:
        rank = ", above the median" if grade.get("above_median") else ""
        rank = f", a {grade['medal']} medal" if grade["medal"] else rank
        lines.append(f"Graded on the private answers: {grade['score']:.5g}{rank}.")
    if result["interrupted"]:
        lines.append(
            "Interrupted. The best submission so far is kept, and --resume continues the run."
        )
    return lines


def _standing(name: str, rival: Mapping[str, Any]) -> str:
    if rival["score"] is None:
        return f"{name} did not finish on these folds."
    beaten = f"{rival['beaten_by']} beat it" if rival["beaten_by"] else "nothing clearly beat it"
    return f"{name} has {rival['score']:.5g}, and {beaten}."


def _naming(tasks: tuple[str, ...]) -> str:
    return f" ({', '.join(tasks[:2])}{', …' * (len(tasks) > 2)})" if tasks else ""
