"""What a memory of false evidence costs, and how soon it is no longer followed.

    python benchmarks/misleading.py COMPETITION... [--budget 15s]

The memory says that crippled strategies won everywhere. Each competition is run with it, learning
as it goes, and again with no memory. The competitions need answers.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import precedent
from agent.catalogue import recipe
from agent.journal import read_outcomes
from agent.task.metrics import METRICS
from memory.records import Record, Trial
from memory.store import Memory
from replay.sketches import sketch

CRIPPLED = [
    recipe("lightgbm", depth=1, regularisation=80.0),
    recipe("forest", regularisation=150.0),
    recipe("svm", regularisation=5000.0),
    recipe("xgboost", depth=1, regularisation=200.0),
    recipe("mlp", regularisation=5000.0),
]


def false_evidence(memory: Memory) -> list[Record]:
    """Tasks like eight of the starter pack's, on which each crippled strategy beat the default."""
    random = np.random.default_rng(0)
    records: list[Record] = [recipe("lightgbm"), *CRIPPLED]
    for task in memory.view().tasks()[::5]:
        records.append(task := replace(task, id=f"false-{task.id}", fingerprint=(), family=""))
        for strategy in [recipe("lightgbm"), *CRIPPLED]:
            misses = random.normal(size=(2000, 1)) * (0.5 if strategy in CRIPPLED else 0.7)
            error = float((misses**2).mean())
            trial = Trial(
                run_id="false", task_id=task.id, strategy_id=strategy.id, state="done",
                folds=task.id, rows=task.profile.rows, fits=5, fold_losses=(error,) * 5,
                error=error, squared_error=error, sketch=sketch(misses, 1.0), seconds=1.0,
            )  # fmt: skip
            records.append(trial)
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("competitions", type=Path, nargs="+")
    parser.add_argument("--budget", default="15s")
    given, ratios = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        with Memory.open(Path(name, "starter")) as starter:
            records = false_evidence(starter)
        with Memory.create(memory := Path(name, "memory"), empty=True) as misled:
            misled.add(*records)
        for number, folder in enumerate(given.competitions):
            same = {"budget": given.budget, "memory": memory, "llm": "none"}
            ours = precedent.run(folder, out=Path(name, f"{number}"), **same)
            plain = precedent.run(
                folder, out=Path(name, f"{number}-none"), recall="none", learn=False, **same
            )
            assert ours.grade and plain.grade
            a, b = (METRICS[r.metric].error(r.grade.score or 0) for r in (ours, plain) if r.grade)
            tried = [outcome.candidate.strategy.params for outcome in read_outcomes(ours.folder)]
            followed = sum(strategy.params in tried for strategy in CRIPPLED)
            ratios.append(a / b)
            print(f"{folder.name}: {followed} followed, error ratio {a / b:.4f}", flush=True)
    print(f"geometric mean: {geometric_mean(ratios):.4f}")


if __name__ == "__main__":
    main()
