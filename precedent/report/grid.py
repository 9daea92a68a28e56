"""The most widely tried strategies, task by task."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agent.catalogue import generalised
from agent.task.notes import counted
from memory.records import Evidence, Strategy, Trial
from precedent.report import wording
from precedent.report.axes import height_for, name_rows
from precedent.report.citing import Citations
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from replay.standing import Standing, standings

_ROWS, _TASKS = 16, 48  # of the grid
_WIDELY = 0.75  # of the families that the most tried strategy has met
_BANDS = (0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25)
_SHADES = ("#08524f", "#0b7a75", "#4aa59d", "#9bd0c8", "#f1e6cf", "#eab58a", "#c2511f")


class ResultRow(NamedTuple):
    strategy_id: str
    strategy: str
    task_id: str
    task: str
    excess: float


Contender = tuple[Strategy, Standing]


def contenders(evidence: Evidence) -> list[Contender]:
    """Best first, in the general form that recall sees.

    A run adds to every strategy the moves that its task always needs. Told apart by those, few
    strategies would have met more than a handful of tasks.
    """
    forms: dict[str, Strategy] = {}
    trials: dict[str, list[Trial]] = defaultdict(list)
    best: dict[str, Trial] = {}
    general = {key: generalised(strategy) for key, strategy in evidence.strategies.items()}
    for trial in evidence.trials:
        if trial.state == "done" and trial.error is not None:
            if trial.error <= (best.setdefault(trial.folds, trial).error or 0):
                best[trial.folds] = trial
            form = general.get(trial.strategy_id)
            ablated = trial.change.startswith("-")
            if form and not ablated and evidence.forgotten.isdisjoint((form.id, trial.strategy_id)):
                forms[form.id] = form
                trials[form.id].append(trial)

    def order(key: str) -> tuple[int, float]:
        """Of equally tried ones, the better."""
        own = trials[key]
        behind = sum((t.error or 0) / ((best[t.folds].error or 0) + 1e-9) for t in own) / len(own)
        return -len({trial.task_id for trial in own}), behind

    widest = sorted(trials, key=order)[:_ROWS]
    chosen = [replace(trial, strategy_id=key) for key in widest for trial in trials[key]]
    yardsticks = [replace(trial, strategy_id="") for trial in best.values()]
    ranked = standings(replace(evidence, trials=(*chosen, *yardsticks)))
    return [(forms[each.strategy_id], each) for each in ranked if each.strategy_id]


def findings(ranked: Sequence[Contender], cite: Citations) -> list[Finding]:
    """Only widely tried strategies compete: one grown on a single task is bound to suit it."""
    most = max((standing.families for _, standing in ranked), default=0)
    rivals = [each for each in ranked if each[1].families >= _WIDELY * most]
    if len(rivals) < 2:
        return []
    strategy, best = rivals[0]
    tasks = counted(best.families, "task")
    return [
        Finding(
            kind="strategy",
            text=f"Of {len(rivals)} widely tried strategies, {strategy.label} is the safest: on "
            f"average its error is {wording.percent(best.mean_excess)} above a task's best "
            f"({tasks}).",
            figure=wording.signed(best.mean_excess),
            thin=thinness(best.families),
            evidence=cite.table(best.trials),
        )
    ]


def section(ranked: Sequence[Contender], cite: Citations) -> Section:
    """On the tasks that have most of them."""
    widest = [standing for _, standing in ranked]
    filled = Counter(task for each in widest for task in each.excess)
    tasks = [task for task, _ in filled.most_common(_TASKS)]
    tasks.sort(key=lambda key: (cite.tasks[key].profile.modality, cite.tasks[key].name))
    labels = [strategy.label for strategy, _ in ranked]
    rows = [
        ResultRow(each.strategy_id, label, task, cite.tasks[task].name, each.excess[task])
        for each, label in zip(widest, labels, strict=True)
        for task in tasks
        if task in each.excess
    ]
    cells = np.array([[each.excess.get(task, np.nan) for task in tasks] for each in widest])
    names = [cite.tasks[task].name for task in tasks]
    columns = {
        "strategy": Column("Strategy"),
        "task": Column("Task"),
        "excess": Column("Above the best", wording.percent),
    }
    some = f", on {len(tasks)} of their {len(filled):,} tasks" if len(filled) > _TASKS else ""
    draw = partial(_draw, cells, labels, names)
    return Section(
        name="results",
        title="Strategies against tasks",
        caption=f"The most widely tried strategies{some}, each with the moves that the task "
        "always needs. Dark green is close to the task's best, and blank has no score.",
        table=Table(ResultRow, rows, columns, shown=_ROWS * _TASKS),
        charts=[Chart(draw, height_for(len(widest)) + 0.8, wide=len(tasks) > 8)],
        absent="No trial has finished.",
    )


def _draw(cells: np.ndarray, labels: Sequence[str], tasks: Sequence[str], axes: Any) -> None:
    from matplotlib.colors import BoundaryNorm, ListedColormap

    bands = BoundaryNorm(_BANDS, len(_SHADES), extend="max")
    mesh = axes.pcolormesh(
        np.arange(len(tasks) + 1) - 0.5, np.arange(len(labels) + 1) - 0.5, cells,
        cmap=ListedColormap(_SHADES), norm=bands, edgecolors="white", linewidth=0.8,
    )  # fmt: skip
    name_rows(axes, labels, 40 if len(tasks) > 8 else 26)
    names = [wording.shorten(name, 22) for name in tasks]
    axes.set_xticks(range(len(tasks)), names, rotation=50, ha="right", rotation_mode="anchor")
    axes.tick_params(axis="x", length=0, labelsize=8)
    axes.spines["bottom"].set_visible(False)
    scale = axes.figure.colorbar(mesh, pad=0.015, fraction=0.04, aspect=24)
    scale.set_ticks(_BANDS, labels=[f"{100 * band:g}%" for band in _BANDS])
    scale.set_label("Error above the best")
