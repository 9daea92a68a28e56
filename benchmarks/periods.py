"""Whether a problem that recurs is solved as well in a third of the time.

    python benchmarks/periods.py COMPETITION [--budget 60] [--control] [--keep DIR]

The training rows of a competition in time order are cut into six periods. Each is a task whose
latest fifth is the test. The first gets the budget and an empty memory, and the others a third.
Each error is given over that of scikit-learn's default histogram boosting on the same rows.

Some periods leave more to gain than others. `--control` also runs each later period as the first
was run, with the whole budget and no memory.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import precedent
from agent.task.analysis import analyze
from agent.task.model import Task
from memory.store import Memory


def plain(rows: pd.DataFrame) -> pd.DataFrame:
    """Dates as the numbers that anyone would give a tree."""
    for name in rows.select_dtypes("datetime"):
        when = rows[name].dt
        parts = {"day": when.day_of_year, "weekday": when.day_of_week, "hour": when.hour}
        rows = rows.drop(columns=name).assign(**{f"{name} {p}": v for p, v in parts.items()})
    return rows.select_dtypes(["number", "category"])


def error_ratio(task: Task, period: np.ndarray, out: Path, **options: Any) -> float:
    y, metric = task.target[:, 0], task.metric
    forth, back = (np.log1p, np.expm1) if "msle" in metric.name else (np.asarray, np.asarray)
    train, test = np.split(period, [int(0.8 * len(period))])
    fixed = HistGradientBoostingRegressor(random_state=0)
    fixed.fit(plain(task.train.iloc[train]), forth(y[train]))
    usual = metric.score(y[test], back(fixed.predict(plain(task.train.iloc[test]))))
    result = precedent.run(
        task.train.iloc[train].assign(target=y[train]), target="target", metric=metric.name,
        test=task.train.iloc[test], out=out, llm="none", **options,
    )  # fmt: skip
    score = metric.score(y[test], pd.read_csv(result.submission)["target"].to_numpy())
    ratio = metric.error(score) / metric.error(usual)
    print(f"{out.name}: {result.seconds:.0f} s, {ratio:.3f} of the error", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("competition", type=Path, help="a regression with a time split")
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--control", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder for the runs")
    given = parser.parse_args()
    task = analyze(given.competition)
    assert task.split.keys is not None and task.split.kind == "time"
    first, *later = np.array_split(np.argsort(task.split.keys), 6)
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        Memory.create(memory := folder / "memory", empty=True).close()
        error_ratio(task, first, folder / "period-1", budget=given.budget, memory=memory)
        arms: dict[str, dict[str, Any]] = {"period": {"budget": given.budget / 3}}
        if given.control:
            arms["control"] = {"budget": given.budget, "recall": "none", "learn": False}
        for name, options in arms.items():
            ratios = [
                error_ratio(task, period, folder / f"{name}-{number}", memory=memory, **options)
                for number, period in enumerate(later, 2)
            ]
            print(f"{name}s 2 to 6: a geometric mean of {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
