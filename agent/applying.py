"""Puts a saved solution to use: predicts new rows, or trains its scripts again."""

import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from agent import clock, scripts
from agent.candidates import Candidate
from agent.clock import Clock
from agent.features.columns import located
from agent.features.weights import fetch_weights
from agent.harness.bench import Bench
from agent.harness.fitting import Fitting, Harness, read_predictions
from agent.harness.objective import objective_of, usable
from agent.harness.predicting import predicting_job
from agent.harness.seats import ONE_CORE, Seat, gpu_seats
from agent.harness.strings import pooled
from agent.harness.supplies import MEDIA, Supplies
from agent.search.scheduler import Flight, Scheduler
from agent.servers import start_pool
from agent.solution import Solution, load
from agent.source import Source
from agent.task.inventory import stage
from agent.task.profile import task_record
from agent.task.submission import prediction_frame, read_rows, submission_frame
from agent.trials.jobs import Ending, Job, Policy
from agent.trials.pool import Pool
from memory.errors import InputError, PrecedentError
from memory.records import Strategy


def predict(
    solution: Solution, data: Path | pd.DataFrame, warn: Callable[[str], None]
) -> pd.DataFrame:
    """Pickled models are loaded in the sandbox alone."""
    with start_pool() as pool, tempfile.TemporaryDirectory() as scratch:
        new = read_rows(solution.layout, data)
        for warning in new.warnings:
            warn(warning)
        rows = Path(scratch, "rows").resolve()
        stage(new.media, rows.with_name(MEDIA))
        rows.write_bytes(pickle.dumps(located(new.rows, rows.with_name(MEDIA)), protocol=5))
        gpu = (*_gpus(pool, solution), ONE_CORE)[0]
        jobs = [_predicting(solution, n, rows, gpu) for n in range(len(solution.members))]
        _run_all(pool, [job for job in jobs if not job.policy.devices], clock.cores())
        _run_all(pool, [job for job in jobs if job.policy.devices], 1)
        shape = len(new.rows), solution.outputs
        members = [
            pooled([usable(each, shape, solution.problem) for each in read_predictions(job.folder)])
            for job in jobs
        ]
    return prediction_frame(solution.layout, new, solution.finish(solution.blend(members)))


def main(folder: Path, arguments: Sequence[str]) -> None:
    """A solution's own predict.py."""
    try:
        if len(arguments) != 2 or Path(arguments[1]).exists():
            raise InputError("Give a file of rows, and the name of a new CSV file.")
        table = predict(
            load(folder), Path(arguments[0]), partial(print, "Warning:", file=sys.stderr)
        )
        table.to_csv(arguments[1], index=False, lineterminator="\n")
    except (PrecedentError, OSError) as problem:
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(2 if isinstance(problem, InputError) else 1)


def retrain(solution: Solution, source: Source, warn: Callable[[str], None]) -> pd.DataFrame:
    """Fits the folder's own scripts, edited or not, with the run's folds, seeds and blend."""
    if source.data is None:
        raise InputError("This solution was trained on a DataFrame. Give its data with --data.")
    with start_pool(source.paths) as pool, tempfile.TemporaryDirectory() as scratch:
        task, folder, cores = source.analyze(), Path(scratch).resolve(), clock.cores()
        objective = objective_of(task)
        if objective.target.shape[1] != solution.outputs:
            raise InputError("This data has other targets or classes than the solution's.")
        gpus = _gpus(pool, solution) if task.modality != "tabular" else ()
        harness = Harness(
            task=task,
            objective=objective,
            supplies=Supplies(task, folder, warn, cores, bool(gpus)),
            folder=folder,
            memory_mb=clock.memory_mb() / cores,
        )
        design = solution.design
        # If it used every row, so it should on a table that has grown.
        if design.folds != 1 and design.rows > solution.rows * 0.99:
            design = replace(design, rows=len(task.train))
        bench = Bench(task, task_record(task).id, objective, design, folder)
        scheduler = Scheduler(pool, harness, Clock(0, None), cores, gpus)
        for strategy in solution.members:
            candidate = Candidate(strategy=strategy, source="user", reason="retrained")
            fitting = Fitting(harness, bench, strategy, solution.sources(strategy))
            scheduler.flights.append(Flight(candidate=candidate, fitting=fitting, fit_seconds=0))
        while not all(flight.over for flight in scheduler.flights):
            scheduler.fill()
            scheduler.wait(1)
    fittings = [flight.fitting for flight in scheduler.flights]
    for fitting in fittings:
        if fitting.fault:
            raise PrecedentError(
                f"{fitting.strategy.label} failed: {_last_line(fitting.fault.log)}"
            )
    members = [fitting.test_predictions() for fitting in fittings]
    return submission_frame(task, solution.finish(solution.blend(members)))


def _needs(solution: Solution, strategy: Strategy) -> scripts.Needs:
    moves = (solution.code(move, is_move=True) for move in strategy.moves)
    return scripts.joint_needs(strategy, solution.code(strategy.script), moves)


def _gpus(pool: Pool, solution: Solution) -> tuple[Seat, ...]:
    """Only a pretrained model repays the seconds that CUDA takes to start."""
    pretrained = any(_needs(solution, strategy).weights for strategy in solution.members)
    return gpu_seats(pool, clock.cores()) if pretrained else ()


def _predicting(solution: Solution, member: int, rows: Path, gpu: Seat) -> Job:
    strategy, models = solution.members[member], solution.models(member)
    if not models:
        raise InputError(f"{solution.folder} has lost the models of {strategy.label}.")
    needs = _needs(solution, strategy)
    weights = {name: fetch_weights(name) for name in needs.weights}
    folder, policy = rows.parent / str(member), Policy(read=(rows.with_name(MEDIA),))
    return predicting_job(
        rows, models, needs, solution.problem, folder, policy, weights=weights, features={},
        seat=gpu if weights else ONE_CORE,
    )  # fmt: skip


def _run_all(pool: Pool, jobs: Iterable[Job], at_once: int) -> None:
    waiting, running = list(jobs), 0
    while waiting or running:
        while waiting and running < at_once:
            pool.submit(waiting.pop(0))
            running += 1
        endings: list[Ending] = pool.wait(None)
        running -= len(endings)
        for ending in endings:
            if ending.state != "done":
                raise PrecedentError(
                    f"A saved model failed: {_last_line(ending.log)}. If the libraries differ from "
                    "those of its requirements.txt, install those, or use `precedent retrain`."
                )


def _last_line(log: str) -> str:
    return (log.strip().splitlines() or ["it printed nothing"])[-1]
