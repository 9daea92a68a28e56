"""How quickly a large memory answers.

    python benchmarks/memory_scale.py [--tasks 1000] [--trials 100] [--keep DIR]

Builds a synthetic memory, then times each command from a new process, and a warm recall. As in
real runs, a task's trials are the shipped recipes, moves on its better strategies, and parameter
settings that no other task has. Prints seconds over five repeats: the median, the slowest, and
the mean processor time, which a busy machine disturbs less.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from agent import scripts
from agent.recall import recall
from memory.records import (
    ColumnPrint,
    Failure,
    Lesson,
    Profile,
    Recall,
    Record,
    Run,
    Strategy,
    TaskRecord,
    Trial,
    content_id,
)
from memory.store import Memory

REPEATS = 5
TRAITS = ("high_cardinality", "imbalanced", "missing", "skewed_numbers", "dates")
TUNED_SHARE = 0.3  # of grown trials; the rest add a move
BEST_FEW = 3  # strategies that a run grows from


def made_up_task(number: int, draw: random.Random) -> TaskRecord:
    kind, metric = draw.choice([("binary", "roc_auc"), ("regression", "rmse")])
    profile = Profile(
        modality="tabular",
        task=kind,
        metric=metric,
        split="random",
        rows=int(10 ** draw.uniform(2.5, 5)),
        numbers=draw.randint(3, 40),
        categories=draw.randint(0, 10),
        traits=tuple(draw.sample(TRAITS, 2)),
    )
    return TaskRecord(
        id=content_id("task", number),
        name=f"task-{number}",
        summary=f"{kind} on {profile.rows:,} rows, with {' and '.join(profile.traits)}.",
        profile=profile,
        fingerprint=tuple(
            ColumnPrint(
                name=content_id(number, column)[:8],
                kind="number",
                quantiles=tuple(sorted(round(scale * draw.random(), 3) for _ in range(5))),
            )
            for column in range(profile.columns)
            for scale in [10 ** draw.uniform(0, 6)]
        ),
    )


def made_up_run(task: TaskRecord, trials: int, draw: random.Random) -> list[Record]:
    recipes, moves = scripts.recipes(), scripts.moves()
    run = Run(id=content_id("run", task.id), task_id=task.id, score=0.8, error=0.2)
    noise = np.random.default_rng(draw.getrandbits(32))
    records: list[Record] = [task, run]
    errors: dict[str, tuple[float, Strategy]] = {}
    defaults = [Strategy(script=name, plan=recipe.plan) for name, recipe in recipes.items()]
    while len(errors) < trials:
        error, parent_id, change = draw.uniform(0.2, 0.3), "", ""
        if defaults:
            strategy = defaults.pop()
        else:
            error, parent = draw.choice(sorted(errors.values(), key=lambda e: e[0])[:BEST_FEW])
            error, parent_id = error * draw.gauss(1.01, 0.02), parent.id
            if draw.random() < TUNED_SHARE or len(parent.moves) > 2:
                strategy, change = replace(parent, params={"tuned": draw.random()}), "params"
            else:
                move = draw.choice([name for name in moves if name not in parent.moves])
                stack = (move, *parent.moves)
                plan = scripts.plan_of(recipes[parent.script], stack)
                strategy, change = replace(parent, moves=stack, plan=plan), f"+{move}"
        if strategy.id in errors:
            continue
        errors[strategy.id] = error, strategy
        losses = tuple(error * draw.gauss(1, 0.01) for _ in range(5))
        trial = Trial(
            run_id=run.id,
            task_id=task.id,
            strategy_id=strategy.id,
            state="done",
            folds=content_id("folds", task.id),
            rows=task.profile.rows,
            fits=5,
            fold_scores=losses,
            fold_losses=losses,
            score=error,
            error=error,
            squared_error=error,
            sketch=noise.normal(0, 0.01, 256).astype(np.float32).tobytes(),
            seconds=draw.uniform(0.5, 10),
            reason="it was the most promising change to one of the best so far",
            parent_id=parent_id,
            change=change,
            ended_at=float(len(errors)),
        )
        records += [strategy, trial]
    ids = {"run_id": run.id, "task_id": task.id}
    for item in list(errors)[:8]:
        gain = draw.gauss(0, 0.02)
        records.append(Recall(**ids, item=item, kind="strategy", reason="", gain=gain))  # type: ignore[arg-type]
    cause = {"pattern": f"p{draw.randrange(200)}", "category": "data"}
    signature = f"ValueError: cause {cause['pattern']}"
    records.append(Failure(**ids, **cause, trial_id="", strategy_id=item, signature=signature))  # type: ignore[arg-type]
    records.append(Lesson(**ids, **cause, advice=f"Avoid {signature}"))  # type: ignore[arg-type]
    return records


def report(name: str, action: Callable[[], object], repeats: int = REPEATS) -> None:
    seconds, used = [], sum(os.times()[:4])
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    figures = statistics.median(seconds), max(seconds), (sum(os.times()[:4]) - used) / repeats
    print(f"{name:<56}", *(f"{figure:7.2f}" for figure in figures), flush=True)


def command(folder: Path, *words: str) -> None:
    """Runs a `memory` command in a new process, and fails if it loads torch."""
    code = "import atexit, os, sys; atexit.register(lambda: 'torch' in sys.modules and os._exit(9))"
    code += "; from precedent.cli import main; main()"
    arguments = [sys.executable, "-c", code, "memory", *words, "--memory", str(folder)]
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def measure(folder: Path, tasks: int, trials: int) -> None:
    draw = random.Random(0)
    if not folder.exists():
        with Memory.create(folder, empty=True) as memory:
            for number in range(tasks):
                memory.add(*made_up_run(made_up_task(number, draw), trials, draw))
    with Memory.open(folder) as memory:
        print(memory.counts())
        query = ("search", "imbalanced fraud data with many categories")
        report("the first search, which embeds and indexes", partial(command, folder, *query), 1)
        listings = ("stats", "tasks", "strategies", "moves", "lessons")
        commands = [(name, *flags) for name in listings for flags in ((), ("--json",))]
        commands.append(("strategies", "--json", "--limit", "30"))
        for words in (*commands, ("show", "lightgbm"), ("show", "task-1"), query):
            report(" ".join(words), partial(command, folder, *words))
        new = made_up_task(-1, random.Random(1))
        recall(new, memory, "others")
        report("warm recall, with --recall others", lambda: recall(new, memory, "others"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=100, help="for each task")
    parser.add_argument("--keep", type=Path, help="build the memory here, or use the one there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.keep or Path(scratch) / "memory", options.tasks, options.trials)


if __name__ == "__main__":
    main()
