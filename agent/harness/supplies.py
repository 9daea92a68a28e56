"""What a strategy needs before it can run: cached features, weights and the rows' files."""

import json
import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from threading import Thread

import pandas as pd

from agent.cache_folder import cache_folder
from agent.clock import speed
from agent.features import columns
from agent.features.extractors import EXTRACTORS
from agent.features.weights import fetch_weights, readable_paths
from agent.harness.seats import ONE_CORE, Seat
from agent.scripts import Needs
from agent.task.inventory import stage, total_bytes
from agent.task.model import Task
from agent.trials.jobs import Ending, Job, Policy
from memory.errors import PrecedentError
from memory.records import content_id, new_id

MEDIA = "media"  # the folder of the rows' files, and their name among the weights
_CACHE_BYTES = 4 * 2**30
_LARGEST_FILE_MB = 2**16
_MODEL_START_SECONDS = 6.0
_GPU_SPEED = 30  # over one core
_DECODING_SECONDS = 12.0  # for a gigabyte of files


class Supplies:
    """`cores` jobs at most share one extraction. With `gpu`, a pretrained model's is one job."""

    def __init__(
        self, task: Task, folder: Path, note: Callable[[str], None], cores: int, gpu: bool = False
    ) -> None:
        self._folder, self._note, self._cores, self._gpu = folder, note, cores, gpu
        self._media, self._tables = task.media, (task.train, task.test)
        self._fetched: dict[str, Future[Path]] = {}  # weights by name, and MEDIA
        self._waiting: list[tuple[str, int]] = []  # an extractor, and a shard of its work
        self._running: dict[Job, str] = {}
        self._began: dict[Job, float] = {}
        self._requested: set[str] = set()
        self._lost: set[str] = set()
        self._found: dict[str, Path] = {}
        self._inputs = cache(self._inputs_of)
        self._gigabytes = total_bytes(task.media) / 1e9

    def request(self, needs: Needs) -> None:
        for name in self._fetches(needs):
            if name not in self._fetched:
                self._fetched[name] = Future()
                Thread(target=self._fetch, args=(name,), daemon=True).start()
        for name in self._extractors(needs):
            if name not in self._requested and not self._cached(name):
                self._requested.add(name)
                self._waiting += [(name, shard) for shard in range(self._shards(name))]

    def lost(self, needs: Needs) -> bool:
        return not self._lost.isdisjoint([*self._fetches(needs), *needs.features])

    def ready(self, needs: Needs) -> bool:
        fetched = all(self._fetched[name].done() for name in self._fetches(needs))
        return fetched and all(self._cached(name) for name in self._extractors(needs))

    def seconds(self, needs: Needs) -> float:
        """On the reference machine, for the extractors that have yet to finish."""
        missing = [name for name in self._extractors(needs) if not self._cached(name)]
        return sum(self._shards(name) * self._job_seconds(name) for name in missing)

    def backlog(self) -> float:
        """As `seconds`, for what is left of those that have been asked for."""
        now = time.monotonic()
        jobs = [(name, 0.0) for name, _ in self._waiting]
        jobs += [(name, (now - self._began[job]) * speed()) for job, name in self._running.items()]
        return sum(max(0, self._job_seconds(name) - spent) for name, spent in jobs)

    def give_up_beyond(self, seconds: float) -> None:
        """Drops the pretrained extractions that waited until they could not end in this time."""
        for name, shard in list(self._waiting):
            if shard == 0 and EXTRACTORS[name].weights and self._job_seconds(name) > seconds:
                self._lose(name)

    def features(self, needs: Needs) -> dict[str, Path]:
        return {name: self._found[name] for name in self._extractors(needs)}

    def weights(self, needs: Needs) -> dict[str, Path]:
        return {name: self._fetched[name].result() for name in needs.weights}

    def files(self, needs: Needs) -> tuple[Path, ...]:
        return (self._folder / MEDIA,) if MEDIA in self._fetches(needs) else ()

    def next_job(self, memory_mb: float, gpu: Seat | None) -> Job | None:
        """`gpu` is one that is free."""
        for name, shard in self._waiting:
            extractor = EXTRACTORS[name]
            needs = Needs(
                weights=tuple(filter(None, [extractor.weights])), files=extractor.reads_files
            )
            seat = gpu if self._gpu and extractor.weights else ONE_CORE
            if seat and self.ready(needs) and not self.lost(needs):
                self._waiting.remove((name, shard))
                job = self._job(name, shard, needs, memory_mb, seat)
                self._running[job], self._began[job] = name, time.monotonic()
                return job
        return None

    def ended(self, ending: Ending) -> None:
        name = self._running.pop(ending.job)
        del self._began[ending.job]
        if ending.state != "done":
            if ending.state != "stopped" and name not in self._lost:
                last_line = (ending.log.strip().splitlines() or [ending.state])[-1]
                self._note(f"Going on without the '{name}' features: {last_line}")
            self._lose(name)
        elif name not in [*self._lost, *self._running.values(), *dict(self._waiting)]:
            self._found[name] = _keep(ending.job.folder.parent, self._entry(name))

    def _lose(self, name: str) -> None:
        self._lost.add(name)
        self._waiting = [part for part in self._waiting if part[0] != name]

    def _job_seconds(self, name: str) -> float:
        return self._work(name) / self._shards(name) + _start(name)

    def _job(self, name: str, shard: int, needs: Needs, memory_mb: float, seat: Seat) -> Job:
        inputs, folder = self._folder / f"{name}.json", self._folder / "features" / name
        if shard == 0:
            shutil.rmtree(folder, ignore_errors=True)  # a resumed run's shards may be others
            found = self._inputs(needs.files)[0]
            paths = (own and f"{self._folder / MEDIA}/{own}" for own in found)
            inputs.write_text(json.dumps(list(paths) if needs.files else found))
        weights = self.weights(needs)
        orders = {"extractor": name, "inputs": inputs, "weights": weights, "device": seat.device}
        read = (inputs, *weight_paths(weights.values()), *self.files(needs))
        return Job(
            entry="agent.harness.worker:extract",
            argument=json.dumps(
                orders | {"shard": shard, "shards": self._shards(name)}, default=str
            ),
            folder=folder / str(shard),
            policy=Policy(
                read=read,
                devices=seat.device_files,
                memory_mb=seat.memory_mb(memory_mb),
                file_mb=_LARGEST_FILE_MB,
            ),
            threads=seat.threads,
            torch=bool(weights),
        )

    def _inputs_of(self, files: bool) -> tuple[list[str], float, str]:
        """The distinct texts or files; their amount, in an extractor's unit; and an id for them."""
        read = columns.paths if files else columns.documents
        found = sorted({each for table in self._tables for each in read(table)})
        amount = len(found) / 1e3 if files else sum(min(len(text), 2000) for text in found) / 1e6
        hashes = pd.util.hash_pandas_object(pd.Series(found, dtype=object), index=False)
        return found, amount, content_id(len(hashes), int(hashes.sum()))

    def _work(self, name: str) -> float:
        extractor = EXTRACTORS[name]
        seconds = extractor.seconds * self._inputs(extractor.reads_files)[1]
        decoding = _DECODING_SECONDS * self._gigabytes * extractor.reads_files
        if self._gpu and extractor.weights:
            return seconds / _GPU_SPEED + decoding / max(1, self._cores // 2)
        return seconds + decoding

    def _shards(self, name: str) -> int:
        if self._gpu and EXTRACTORS[name].weights:
            return 1
        return max(1, min(self._cores, int(self._work(name) / (_start(name) + 0.5))))

    def _fetches(self, needs: Needs) -> list[str]:
        return [*needs.weights, *[MEDIA] * bool(needs.files and self._media)]

    def _extractors(self, needs: Needs) -> list[str]:
        known = (name for name in needs.features if name in EXTRACTORS)
        return [name for name in known if self._inputs(EXTRACTORS[name].reads_files)[0]]

    def _entry(self, name: str) -> Path:
        content = self._inputs(EXTRACTORS[name].reads_files)[2]
        return cache_folder().resolve() / "features" / f"{name}-1-{content}"

    def _cached(self, name: str) -> bool:
        if name not in self._found and self._entry(name).is_dir():
            self._found[name] = self._entry(name)
        return name in self._found

    def _fetch(self, name: str) -> None:
        try:
            if name == MEDIA:
                stage(self._media, self._folder / MEDIA)
            self._fetched[name].set_result(self._folder if name == MEDIA else fetch_weights(name))
        except (PrecedentError, OSError) as error:
            self._lost.add(name)
            what = "the rows' files" if name == MEDIA else "them"
            self._note(f"Going on without {what}. {str(error).splitlines()[0]}")


def _start(extractor: str) -> float:
    return _MODEL_START_SECONDS if EXTRACTORS[extractor].weights else 0.0


def weight_paths(folders: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(path for folder in folders for path in readable_paths(folder))


def _keep(made: Path, entry: Path) -> Path:
    """Copies features into the cache, dropping its oldest entries to make room."""
    partial = entry.with_name(new_id())
    try:
        shutil.copytree(made, partial)
        partial.rename(entry)
        entries = sorted(entry.parent.glob("*-*"), key=lambda folder: folder.stat().st_mtime)
        sizes = [sum(file.stat().st_size for file in each.glob("*/rows.*")) for each in entries]
        while len(entries) > 3 and sum(sizes[-len(entries) :]) > _CACHE_BYTES:
            shutil.rmtree(entries.pop(0))
    except OSError:  # the cache is full or read-only, or another run got there first
        shutil.rmtree(partial, ignore_errors=True)
    return made
