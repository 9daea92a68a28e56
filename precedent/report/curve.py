"""The learning curve with and without the memory, simulated from stored trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from agent.simulator import learning_curve
from agent.task.notes import counted
from memory.records import Evidence, TaskRecord
from memory.views import View
from precedent.report import wording
from precedent.report.axes import in_percent, legend_above
from precedent.report.citing import Citations
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from precedent.report.palette import GOOD, MUTED

_TASKS = 33  # one to leave out, and 32 to remember
# Scoring a task reads all the others' trials. This many readings take about four seconds.
_READINGS = 36_000
_FEWEST_SCORED = 6


class CurveRow(NamedTuple):
    tasks_seen: int
    error_ratio: float  # with the memory over without
    low: float
    high: float
    tasks: int  # that were left out in turn


@dataclass(frozen=True)
class Curve:
    rows: Sequence[CurveRow]
    modality: str
    trials: Sequence[str]  # that it was simulated from


def simulate(view: View, evidence: Evidence) -> Curve:
    tasks = _sample(evidence)
    sketched = view.evidence([task.id for task in tasks])
    scored = max(_FEWEST_SCORED, _READINGS // max(1, len(sketched.trials)))
    with threadpool_limits(1):  # the matrices are small, and threads only wait for each other
        points = learning_curve(sketched, policies=("memory",), orders=1, most_tasks=scored)
    return Curve(
        rows=[CurveRow(p.tasks_seen, p.ratio, p.low, p.high, p.tasks) for p in points],
        modality=tasks[0].profile.modality if tasks else "",
        trials=[trial.id for trial in sketched.trials if trial.state == "done"],
    )


def _sample(evidence: Evidence) -> list[TaskRecord]:
    """One task a family, and one modality, so that every point is scored on the same tasks."""
    done = Counter(trial.task_id for trial in evidence.trials if trial.state == "done")
    tried = sorted((task for task in evidence.tasks if done[task.id]), key=lambda t: done[t.id])
    tasks = list({task.family or task.id: task for task in tried}.values())
    commonest = dict(Counter(task.profile.modality for task in tasks).most_common(1))
    tasks = [task for task in tasks if task.profile.modality in commonest]
    return Random(0).sample(tasks, min(_TASKS, len(tasks)))


def findings(curve: Curve, cite: Citations) -> list[Finding]:
    """About the largest memory that was simulated, whether or not it did best."""
    if not curve.rows:
        return []
    last = curve.rows[-1]
    change, low, high = last.error_ratio - 1, last.low - 1, last.high - 1
    less, ends = ("less", (-high, -low)) if change <= 0 else ("more", (low, high))
    amount = f"{wording.percent(abs(change))} {less} error than"
    if not round(change, 4):
        amount, change = "the same error as", 0
    return [
        Finding(
            kind="curve",
            text=f"In a simulation, a short run that remembers "
            f"{counted(last.tasks_seen, f'other {curve.modality} task')} has "
            f"{amount} one with no memory "
            f"({counted(last.tasks, 'task')}, interval {wording.interval(*ends)}).",
            figure=wording.signed(change),
            tone="good" if change < 0 else "bad",
            thin=thinness(last.tasks, (low, high)),
            evidence=cite.table(curve.trials),
        )
    ]


def section(curve: Curve) -> Section:
    columns = {
        "tasks_seen": Column("Tasks remembered"),
        "error_ratio": Column("Error", wording.change),
        "low": Column("From", wording.change),
        "high": Column("To", wording.change),
        "tasks": Column("Tasks scored"),
    }
    return Section(
        name="curve",
        title="Learning curve (simulated)",
        caption=f"Short runs on {curve.modality} tasks, replayed from stored trials with the task "
        "itself left out of the memory. The band is a 90% interval. A campaign measures real runs.",
        table=Table(CurveRow, curve.rows, columns),
        charts=[Chart(partial(_draw, curve.rows), 3.3)],
        absent="It takes two unrelated tasks of one modality, with several finished trials each.",
    )


def _draw(rows: Sequence[CurveRow], axes: Any) -> None:
    seen = [row.tasks_seen for row in rows]
    [line] = axes.plot(seen, [row.error_ratio - 1 for row in rows], "o-", color=GOOD)
    band = [row.low - 1 for row in rows], [row.high - 1 for row in rows]
    axes.fill_between(seen, *band, color=GOOD, alpha=0.15, lw=0)
    axes.vlines(seen, *band, color=GOOD, alpha=0.4, lw=1)
    without = axes.axhline(0, color=MUTED, ls="--", lw=1.2)
    legend_above(axes, [line, without], ["with memory", "without"])
    axes.set_xscale("log", base=2)
    axes.set_xticks(seen, map(str, seen))
    axes.minorticks_off()
    in_percent(axes.yaxis)
    axes.grid(axis="y")
    axes.set(xlabel="Other tasks remembered", ylabel="Change in error (lower is better)")
