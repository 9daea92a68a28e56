"""Failures over time, and the lessons drawn from them. No log is ever read here."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agent.task.notes import counted
from failure_taxonomy.categories import CATEGORIES
from memory.privacy import blanker
from memory.records import Evidence, TaskRecord
from precedent.inspection.lessons import LessonRow
from precedent.inspection.listings import ACTIVE, day
from precedent.report import wording
from precedent.report.axes import in_percent, legend_above
from precedent.report.citing import Citations
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from precedent.report.palette import BAD, GOOD, PLAIN, SERIES

_PERIODS = 12
_COLOURS = (BAD, *(each for each in SERIES if each not in (BAD, GOOD)))  # the rest share grey


class FailureRow(NamedTuple):
    first_run: int  # of the period, counting the memory's runs from 1
    last_run: int
    day: str  # of its first run
    trials: int
    category: str
    failures: int


def findings(evidence: Evidence, cite: Citations) -> list[Finding]:
    if not evidence.failures or not evidence.trials:
        return []
    category, _ = Counter(each.category for each in evidence.failures).most_common(1)[0]
    own = [each for each in evidence.failures if each.category == category]
    families = len({cite.tasks[each.task_id].family for each in own})
    tasks, failed = counted(families, "task"), len(evidence.failures)
    meaning = f" ({CATEGORIES[category][0]})" if category in CATEGORIES else ""
    return [
        Finding(
            kind="failures",
            text=f"Of {counted(len(evidence.trials), 'trial')}, {failed:,} failed. The "
            f"commonest category is {category}{meaning}: {counted(len(own), 'failure')} "
            f"on {tasks}.",
            figure=wording.percent(failed / len(evidence.trials)),
            thin=thinness(families),
            evidence=cite.table(each.trial_id for each in own),
        )
    ]


def section(evidence: Evidence) -> Section:
    """Periods hold equal numbers of runs, so that a night's campaign is not one bar."""
    created = {task.id: task.created for task in evidence.tasks}
    # A run that was killed left no record of its own.
    times = {trial.run_id: created[trial.task_id] for trial in evidence.trials}
    times |= {each.run_id: each.created for each in evidence.failures}
    times |= {run.id: run.created for run in evidence.runs}
    runs = sorted(times, key=lambda run: (times[run], run))
    size = -(-len(runs) // _PERIODS)
    start = {run: place - place % size for place, run in enumerate(runs)}
    trials = Counter(start[trial.run_id] for trial in evidence.trials)
    counts = Counter((start[each.run_id], each.category) for each in evidence.failures)
    rows = [
        FailureRow(at + 1, min(at + size, len(runs)), day(times[runs[at]]), trials[at], category, n)
        for (at, category), n in sorted(counts.items())
    ]
    columns = {
        "first_run": Column("From run"),
        "last_run": Column("To"),
        "day": Column("Day"),
        "category": Column("Category"),
        "failures": Column("Failures"),
        "trials": Column("Of trials"),
    }
    days = " to ".join(dict.fromkeys(day(times[run]) for run in runs[:1] + runs[-1:]))
    return Section(
        name="failures",
        title="Failures over time",
        caption=f"The share of trials that failed, by category, in the order of the runs ({days}).",
        table=Table(FailureRow, rows, columns),
        charts=[Chart(partial(_draw, rows, len(runs)))],
        absent="No trial has failed.",
    )


def lessons(rows: Sequence[LessonRow], evidence: Evidence, every: Sequence[TaskRecord]) -> Section:
    """Those that hold and were met on the evidence's tasks, without column names, as in a pack."""
    ours, columns = {task.id for task in evidence.tasks}, {task.id: task.columns for task in every}
    patterns = {lesson.pattern for lesson in evidence.lessons if lesson.task_id in ours}
    private = {lesson.id: columns.get(lesson.task_id, ()) for lesson in evidence.lessons}
    shared = [
        row._replace(advice=blanker(private[row.id], "<column>")(row.advice))
        for row in rows
        if row.status == ACTIVE and row.pattern in patterns and row.id in private
    ]
    headings = {
        "category": Column("Category"),
        "advice": Column("Advice"),
        "tasks": Column("Tasks"),
    }
    return Section(
        name="lessons",
        title="Lessons",
        caption="What failures have taught. Each goes into prompts, and some also repair or skip "
        "a candidate before it runs.",
        table=Table(LessonRow, shared, headings, shown=10),
        absent="No lesson holds.",
    )


def _draw(rows: Sequence[FailureRow], runs: int, axes: Any) -> None:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row.category] += row.failures
    names = [category for category, _ in totals.most_common(len(_COLOURS))]
    periods = sorted({(row.first_run, row.last_run) for row in rows})
    shares = np.zeros((len(names) + (len(totals) > len(names)), len(periods)))
    for row in rows:
        layer = names.index(row.category) if row.category in names else -1
        shares[layer, periods.index((row.first_run, row.last_run))] += row.failures / max(
            row.trials, row.failures
        )
    middles = [(first + last) / 2 for first, last in periods]
    widths = [0.85 * (last - first + 1) for first, last in periods]
    colours = [*_COLOURS[: len(names)], PLAIN]
    bars = [
        axes.bar(middles, layer, widths, bottom=shares[:place].sum(axis=0), color=colours[place])
        for place, layer in enumerate(shares)
    ]
    legend_above(axes, bars, [*names, "others"][: len(bars)])
    axes.set(xlim=(0.4, runs + 0.6), xlabel="Run", ylabel="Trials that failed")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    in_percent(axes.yaxis)
    axes.grid(axis="y")
