"""Examines this machine: what a run needs, and what it would have to do without."""

import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

import psutil
from dotenv import dotenv_values
from packaging.requirements import Requirement

from agent.task.notes import counted
from agent.trials import gpus
from agent.trials.probe import prove
from agent.trials.sandbox import confinement
from memory import embedder
from memory.errors import PrecedentError
from memory.ledger import LEDGER
from memory.store import Memory, memory_folder

_DISTRIBUTION = "precedent-ml"
_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
_GIGABYTE = 2**30
_ENOUGH_FREE_GB = 2  # two warm servers and two small trials
_MODEL_LIBRARIES = re.compile("pandas|scikit-learn|lightgbm|xgboost|catboost|torch")

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status  # with a warning, runs work but do without something
    summary: str
    facts: dict[str, object]


def examine(memory: Path | None = None) -> Iterator[Check]:
    """Downloads nothing, calls no language model and creates no memory."""
    yield _machine()
    yield _libraries()
    yield _sandbox()
    yield _gpu()
    yield _embedding_model()
    yield _keys()
    yield _memory(memory_folder(memory))


def _machine() -> Check:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count()
    ram = psutil.virtual_memory()
    total, free = round(ram.total / _GIGABYTE, 1), round(ram.available / _GIGABYTE, 1)
    system, python = f"{platform.system()} {platform.release()}", platform.python_version()
    return Check(
        "machine",
        "ok" if free >= _ENOUGH_FREE_GB else "warning",
        f"{cores} cores, {total} GB of RAM ({free} GB free), {system}, Python {python}",
        {"cores": cores, "ram_gb": total, "free_ram_gb": free, "system": system, "python": python},
    )


def _libraries() -> Check:
    versions: dict[str, str | None] = {}
    faults = []
    for needed in _requirements():
        versions[needed.name] = version = _version(needed.name)
        if version is None:
            faults.append(f"{needed.name} is not installed")
        elif not needed.specifier.contains(version, prereleases=True):
            faults.append(f"{needed.name} is {version}, not {needed.specifier}")
    facts: dict[str, object] = {"versions": versions}
    if faults:
        return Check("libraries", "failed", f"{'; '.join(faults)}. Reinstall Precedent.", facts)
    shown = [f"{name} {versions[name]}" for name in versions if _MODEL_LIBRARIES.match(name)]
    return Check("libraries", "ok", ", ".join(shown), facts)


def _requirements() -> list[Requirement]:
    listed = map(Requirement, metadata.requires(_DISTRIBUTION) or [])
    return [each for each in listed if not each.marker or each.marker.evaluate({"extra": ""})]


def _version(name: str) -> str | None:
    # A GPU user replaces xgboost-cpu with xgboost, which is the same library.
    for spelling in (name, name.removesuffix("-cpu")):
        for distribution in metadata.distributions(name=spelling):
            return distribution.version
    return None


def _sandbox() -> Check:
    missing = confinement().missing
    facts: dict[str, object] = {"missing": missing, "breaches": (), "private_loopback": False}
    try:
        proof = prove()
    except (PrecedentError, OSError) as error:
        return Check("sandbox", "failed", str(error), facts)
    facts |= {"breaches": proof.breaches, "private_loopback": proof.loopback}
    if missing:
        cure = "Only shipped recipes run, unless you pass --unconfined."
        return Check("sandbox", "warning", f"Here {'; '.join(missing)}. {cure}", facts)
    if proof.breaches:
        summary = f"A trial can {', '.join(proof.breaches)}, though it should not. Report this bug."
        return Check("sandbox", "failed", summary, facts)
    summary = "A real trial could reach no outside file, key, process or listener."
    if not proof.loopback:
        summary += " Without user namespaces, tasks that start a service cannot run."
    return Check("sandbox", "ok", summary, facts)


def _gpu() -> Check:
    if not (devices := gpus.device_files()):
        return Check("gpu", "ok", "No NVIDIA GPU; trials use the CPU.", {"gpus": []})
    try:
        names = gpus.try_each(devices)
    except PrecedentError as error:
        return Check("gpu", "warning", f"A trial cannot use the GPU: {error}", {"gpus": []})
    return Check("gpu", "ok", f"A confined step trained on {', '.join(names)}.", {"gpus": names})


def _embedding_model() -> Check:
    from huggingface_hub import try_to_load_from_cache

    model = embedder.chosen_model()
    if model == embedder.DEFAULT_MODEL:
        files = [(embedder.ONNX_REPOSITORY, name) for name in embedder.ONNX_FILES]
    else:
        files = [(model if "/" in model else f"sentence-transformers/{model}", "config.json")]
    try:
        cached = Path(model).is_dir() or all(
            isinstance(try_to_load_from_cache(*file), str) for file in files
        )
    except ValueError:  # neither a folder nor a name that the hub allows
        cached = False
    facts: dict[str, object] = {"model": model, "cached": cached}
    if cached:
        return Check("embedding", "ok", f"{model} is on this machine.", facts)
    summary = (
        f"{model} is not on this machine. A run downloads it, or recalls by profile alone when "
        "offline; `precedent memory reindex` fetches it now."
    )
    return Check("embedding", "warning", summary, facts)


def _keys() -> Check:
    try:
        in_file = dotenv_values(".env")
    except (OSError, UnicodeError):
        return Check("keys", "warning", ".env cannot be read as UTF-8 text.", {"present": []})
    present = [name for name in _KEYS if os.environ.get(name) or in_file.get(name)]
    summary = (
        f"Set, and not tried: {', '.join(present)}."
        if present
        else "None, and none is needed. Set GEMINI_API_KEY to let Gemini write scripts."
    )
    return Check("keys", "ok", summary, {"present": present})


def _memory(folder: Path) -> Check:
    facts: dict[str, object] = {"folder": str(folder), "counts": None, "problems": []}
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        problems = [f"{nearest} is not a writable folder. Choose another with --memory."]
    elif not os.path.lexists(folder / LEDGER):
        return Check("memory", "ok", f"The first run will create it in {folder}.", facts)
    else:
        try:
            with Memory.open(folder) as memory:
                problems = memory.check()
                facts["counts"] = counts = memory.counts()
        except PrecedentError as error:
            problems = [str(error)]
    if problems:
        return Check("memory", "failed", " ".join(problems), facts | {"problems": problems})
    held = f"{counted(counts['tasks'], 'task')} and {counted(counts['trials'], 'trial')}"
    summary = f"Healthy: {held} in {folder}."
    return Check("memory", "ok", summary, facts)
