"""The confined job in which saved models predict rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from agent.harness.fitting import added_packages
from agent.harness.seats import ONE_CORE, Seat
from agent.harness.supplies import weight_paths
from agent.scripts import Needs
from agent.trials.jobs import Job, Policy


def predicting_job(
    rows: Path, models: Sequence[Path], needs: Needs, problem: str, folder: Path, policy: Policy,
    *, weights: Mapping[str, Path], features: Mapping[str, Path], seat: Seat = ONE_CORE,
) -> Job:  # fmt: skip
    """`policy` has the job's limits, and the folder of the rows' own files if it may read them."""
    packages = added_packages()
    orders = {
        "rows": rows,
        "models": models,
        "features": features,
        "weights": weights,
        "packages": packages,
        "problem": problem,
        "device": seat.device,
    }
    read = (rows, *models, *features.values(), *weight_paths(weights.values()), *packages)
    return Job(
        entry="agent.harness.worker:predict_rows",
        argument=json.dumps(orders, default=str),
        folder=folder,
        policy=replace(policy, read=(*read, *policy.read), devices=seat.device_files),
        threads=seat.threads,
        torch="torch" in needs.packages,
    )
