"""One strategy on one bench: a confined job for each fit, and the predictions that come back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent import catalogue
from agent.harness.bench import Bench
from agent.harness.objective import Objective, usable
from agent.harness.seats import ONE_CORE, Seat
from agent.harness.strings import pooled, unpacked
from agent.harness.supplies import Supplies, weight_paths
from agent.harness.worker import MODEL, PREDICTIONS
from agent.llm.packages import site_folder
from agent.task.model import Task
from agent.trials.jobs import Ending, Job, Policy
from agent.trials.outputs import open_output
from memory.records import Strategy, new_id


@dataclass(frozen=True, kw_only=True)
class Harness:
    """What every trial of a run shares."""

    task: Task
    objective: Objective
    supplies: Supplies
    folder: Path
    memory_mb: float  # for one job


@dataclass(frozen=True, kw_only=True)
class Fault:
    ending: str  # a job's state, or "invalid_output"
    exit_code: int
    log: str


class Fitting:
    """`sources` replaces the code of a recipe or a move, by its "name@version"."""

    def __init__(
        self,
        harness: Harness,
        bench: Bench,
        strategy: Strategy,
        sources: Mapping[str, str] | None = None,
    ) -> None:
        self.id = new_id()
        self.harness, self.bench, self.strategy = harness, bench, strategy
        self.folder = harness.folder / "trials" / self.id
        self.needs = catalogue.needs(strategy)
        self.started = 0  # fits, which start in order
        self.running: dict[Job, int] = {}
        self.finished: set[int] = set()
        self.valid: dict[int, np.ndarray] = {}
        self.test: dict[int, np.ndarray] = {}
        self.fault: Fault | None = None
        self.seconds = self.peak_mb = 0.0
        self.on_gpu = False
        self._sources = {strategy.script: strategy.code, **(sources or {})}
        harness.supplies.request(self.needs)

    @property
    def complete(self) -> bool:
        return len(self.finished) == self.bench.fits

    def next_job(
        self, deadline: float | None = None, seconds: float | None = None, seat: Seat = ONE_CORE
    ) -> Job:
        """The script is asked to return by `deadline`, and is killed after `seconds`."""
        harness, fit = self.harness, self.started
        features, weights = (
            harness.supplies.features(self.needs),
            harness.supplies.weights(self.needs),
        )
        packages = added_packages()
        orders = {
            "rows": self.bench.rows_file,
            "fold": self.bench.fold_file(fit),
            "script": self._part(self.strategy.script),
            "moves": [self._part(name) for name in self.strategy.moves],
            "params": dict(self.strategy.params),
            "features": features,
            "weights": weights,
            "packages": packages,
            "device": seat.device,
            "context": {
                "problem": harness.objective.problem,
                "loss": harness.objective.loss,
                "seed": (100 * self.bench.design.seed + fit) % 2**30,
                "deadline": deadline,
                "threads": seat.threads,
                "time_columns": harness.task.split.columns * (harness.task.split.kind == "time"),
            },
        }
        inputs = (self.bench.rows_file, self.bench.fold_file(fit), *features.values(), *packages)
        job = Job(
            entry="agent.harness.worker:fit_fold",
            argument=json.dumps(orders, default=str),
            folder=self.folder / str(fit),
            policy=Policy(
                read=(
                    *inputs,
                    *weight_paths(weights.values()),
                    *harness.supplies.files(self.needs),
                ),
                devices=seat.device_files,
                seconds=seconds,
                memory_mb=seat.memory_mb(harness.memory_mb),
            ),
            threads=seat.threads,
            torch="torch" in self.needs.packages,
        )
        self.started += 1
        self.running[job] = fit
        return job

    def ended(self, ending: Ending) -> None:
        fit = self.running.pop(ending.job)
        self.on_gpu = bool(ending.job.policy.devices)
        self.seconds += ending.seconds if self.on_gpu else ending.cpu_seconds
        self.peak_mb = max(self.peak_mb, ending.peak_mb)
        if self.fault or ending.state == "stopped":
            return
        if ending.state != "done":
            self.fault = Fault(ending=ending.state, exit_code=ending.exit_code, log=ending.log)
            return
        try:
            self._collect(fit, ending.job.folder)
        except (OSError, ValueError, EOFError, MemoryError, RecursionError) as error:
            log = f"{ending.log}\nInvalid output: {error}"
            self.fault = Fault(ending="invalid_output", exit_code=0, log=log)

    def leading_folds(self) -> list[np.ndarray]:
        """Validation predictions from the first fold on, up to the first that is unfinished."""
        count = next(fold for fold in range(len(self.valid) + 1) if fold not in self.valid)
        return [self.valid[fold] for fold in range(count)]

    def test_predictions(self) -> np.ndarray:
        return pooled([self.test[fit] for fit in sorted(self.test)])

    def _collect(self, fit: int, folder: Path) -> None:
        valid = len(self.bench.valid[fit]) if fit < len(self.bench.folds) else 0
        rows = valid + self.bench.test_rows * self.bench.delivers(fit)
        open_output(folder, MODEL).close()
        objective = self.harness.objective
        shape = rows, objective.target.shape[1]
        found = (
            usable(read_predictions(folder), shape, objective.problem) if rows else np.empty(shape)
        )
        if valid:
            self.valid[fit] = found[:valid]
        if self.bench.delivers(fit):
            self.test[fit] = found[valid:]
        self.finished.add(fit)

    def _part(self, name: str) -> dict[str, str]:
        code = self._sources.get(name, "")
        return {"name": name.partition("@")[0].partition(":")[0], "code": code}


def read_predictions(folder: Path) -> np.ndarray:
    with open_output(folder, PREDICTIONS) as file:
        return unpacked(np.lib.format.read_array(file, allow_pickle=False))


def added_packages() -> list[Path]:
    """The folder that --allow-install fills, once it exists."""
    return [site_folder()] if site_folder().is_dir() else []
