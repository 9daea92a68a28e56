"""Experience replay: spends a budget filling the memory's table of strategies against tasks."""

import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agent.clock import Clock
from agent.events import Listener, Note
from agent.rehearsal import rehearse_task, trial_seconds
from agent.run import announce, catching_interrupts
from agent.servers import start_pool
from agent.source import Source
from agent.task.notes import counted
from agent.task.profile import task_record
from memory.errors import InputError, PrecedentError
from memory.records import TaskRecord
from memory.store import Memory
from precedent.campaign.rehearsals import rehearse_on
from precedent.campaign.venues import Placement, venue_for
from replay.rehearsal import shares


@dataclass(frozen=True)
class Rehearsed:
    trials: dict[str, int]  # stored, by task name
    interrupted: bool


def rehearse(
    folders: Sequence[Path],
    memory_folder: Path | None,
    budget: float | None,
    listener: Listener,
    max_trials: int | None = None,
    cores: int | None = None,
) -> Rehearsed:
    """With no folders, it takes the remembered tasks whose files are still there.

    `budget` is for the whole rehearsal, and `max_trials` for each task.
    """
    whole = Clock(time.monotonic(), budget)
    with Memory.open(memory_folder) as memory, catching_interrupts() as interrupted:
        sources = [Source(folder) for folder in folders] or _remembered(memory)
        tasks = _readable(sources, listener)
        costs = {key: trial_seconds(record) for key, (_, record) in tasks.items()}
        left = shares(memory.view().evidence(tasks, sketches=False), costs)
        trials: dict[str, int] = {}
        with start_pool([memory.folder, *(p for source in sources for p in source.paths)]) as pool:
            for key in sorted(tasks, key=costs.__getitem__):
                if interrupted.is_set() or whole.left <= 0:
                    break
                source, record = tasks[key]
                share = left[key] / sum(left.values())
                clock = Clock(time.monotonic(), budget and share * whole.left)
                task = source.analyze()
                announce(task, record.summary, listener)
                trials[record.name] = rehearse_task(
                    task, record, memory, pool, clock, listener, interrupted, max_trials, cores
                )
                del left[key]
        return Rehearsed(trials, interrupted.is_set())


def rehearse_on_cluster(
    folders: Sequence[Path],
    memory_folder: Path | None,
    budget: float | None,
    listener: Listener,
    max_trials: int | None,
    placement: Placement,
) -> Rehearsed:
    """Each seat of the cluster takes a share of the tasks, for the whole budget."""
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"There is no folder {absent[0]}.")
    with Memory.open(memory_folder) as memory, tempfile.TemporaryDirectory() as logs:
        sendable = [folder.resolve() for folder in folders] or _sendable(memory, listener)
        before, interrupted = _trial_counts(memory), False
        problems: list[str] = []
        with venue_for(placement) as venue:
            listener(Note(f"Rehearsing {counted(len(sendable), 'task')} at {placement.scheduler}."))
            try:
                problems = rehearse_on(
                    venue, placement.jobs, sendable, budget, memory.folder, Path(logs),
                    lambda text: listener(Note(text)),
                    flags=[f"--max-trials={max_trials}"] if max_trials else [],
                )  # fmt: skip
            except KeyboardInterrupt:
                interrupted = True
        trials = dict(_trial_counts(memory) - before)
    if problems and not trials:
        raise PrecedentError(problems[0])
    for problem in problems:
        listener(Note(f"A share of the tasks failed. {problem}", warning=True))
    return Rehearsed(trials, interrupted)


def _sendable(memory: Memory, listener: Listener) -> list[Path]:
    """Workers take competition folders, and no table or options."""
    found = []
    for source in _remembered(memory):
        if source.paths[0].is_dir() and source.to_json() == Source(source.data).to_json():
            found.append(source.paths[0])
        else:
            listener(Note(f"Skipped {source.data}: rehearse it without --scheduler.", warning=True))
    if not found:
        raise InputError("No remembered task is a competition's folder. Name some folders.")
    return list(dict.fromkeys(found))


def _trial_counts(memory: Memory) -> Counter[str]:
    evidence = memory.view().evidence(sketches=False)
    names = {task.id: task.name for task in evidence.tasks}
    return Counter(names[trial.task_id] for trial in evidence.trials)


def _remembered(memory: Memory) -> list[Source]:
    sources = (Source.from_json(task.location) for task in memory.view().tasks() if task.location)
    present = [s for s in sources if s.paths and all(path.exists() for path in s.paths)]
    if not present:
        raise InputError("No remembered task has its files here. Name some competition folders.")
    return present


def _readable(
    sources: Sequence[Source], listener: Listener
) -> dict[str, tuple[Source, TaskRecord]]:
    """One that cannot be read is skipped, unless it is missing or none can be."""
    tasks, problems = {}, []
    for source in sources:
        try:
            record = replace(task_record(source.analyze()), location=source.to_json())
            tasks[record.id] = source, record
        except InputError as problem:
            if not all(path.exists() for path in source.paths):
                raise
            problems.append((source, problem))
    if not tasks:
        raise problems[0][1]
    for source, cause in problems:
        listener(Note(f"Skipped {source.data}: {cause}", warning=True))
    return tasks
