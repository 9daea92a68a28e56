"""What a strategy will cost: a rule of thumb, corrected by the memory and by this run's trials."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from agent import scripts
from agent.clock import speed
from agent.trials.jobs import Ending, Job, Policy
from memory.records import Evidence, Profile, Strategy, Trial
from replay import forecast
from replay.forecast import Usage

_FORK_SECONDS = 0.07
_LOADING_SECONDS = 5.0  # each fit of a pretrained model imports transformers
_SERVER_MB = 200
_LINEAR_FROM_ROWS = 100_000  # fixed costs no longer count, and time grows with the rows
_SIZES = {"epochs": 1, "width": 2, "side": 2}
# A backbone's time, over that of its recipe's default.
_BACKBONES: dict[object, float] = {"FacebookAI/roberta-base": 8, "facebook/dinov2-small": 1.4}
# Of a network on a GPU over one core. It is a guess, which a run's first such trial corrects.
_GPU_SPEED = 100


def rule_of_thumb(strategy: Strategy, profile: Profile, rows: int) -> Usage:
    known = scripts.recipes().get(strategy.script)
    base, growth = known.cost if known else scripts.Script.cost
    family = known.family if known else "written"
    width = ((profile.columns + 2 * profile.categories + 8) / 28) ** (
        0.6 if family in ("boosting", "forest", "linear") else 0.3
    )
    if family == "text":
        width = (profile.text_length + 30) / 130
    if family == "media":
        width = 1
    if known:  # a network's time goes with its epochs, and with the square of its sizes
        for name, power in _SIZES.items():
            if isinstance(value := strategy.params.get(name), int) and family in ("text", "media"):
                width *= (value / float(known.params[name] or 1)) ** power
        width *= _BACKBONES.get(strategy.params.get("backbone"), 1)
    outputs = profile.outputs ** {"boosting": 0.7, "text": 0.6}.get(family, 0.2)
    if known and known.needs.gpu:
        outputs = 1
    base *= max(1, rows / _LINEAR_FROM_ROWS) ** max(0, 1 - growth)
    moves = math.prod(scripts.moves()[m].cost[0] for m in strategy.moves if m in scripts.moves())
    cells = rows * (profile.columns + profile.outputs + profile.text_length)
    start = _LOADING_SECONDS if known and known.needs.weights else _FORK_SECONDS
    return Usage(
        seconds=start + base * (rows / 10_000) ** growth * width * outputs * moves,
        megabytes=_SERVER_MB + 40 * cells / 2**20,
    )


class Forecasts:
    def __init__(self, profile: Profile, by_clock: bool = True, gpu: bool = False) -> None:
        self._profile, self._by_clock, self._gpu = profile, by_clock, gpu
        self._remembered: dict[str, Sequence[float]] = {}  # factors, by strategy id and by script
        self._asked: list[str] = []
        self._surprises: dict[str, list[float]] = {}  # logs of measured over expected, by script

    def seconds(self, strategy: Strategy, rows: int) -> float:
        """For one fit on this machine."""
        own = self._surprises.get(strategy.script)
        others = [fmean(found) for found in self._surprises.values()]
        surprise = fmean(own[-4:]) if own else sum(others) / (len(others) + 1)
        return self._expected(strategy, rows) * math.exp(surprise)

    def megabytes(self, strategy: Strategy, rows: int) -> float:
        return rule_of_thumb(strategy, self._profile, rows).megabytes * self._factors(strategy)[1]

    def observe(self, strategy: Strategy, trial: Trial) -> None:
        if self._by_clock and trial.fits and trial.state != "failed":
            ratio = (trial.seconds / trial.fits + 1e-3) / self._expected(strategy, trial.rows)
            self._surprises.setdefault(strategy.script, []).append(math.log(ratio))

    def learning_job(
        self, evidence: Evidence, strategies: Sequence[Strategy], folder: Path
    ) -> Job | None:
        """XGBoost is loaded in the warm server already; here it would cost the run two seconds."""
        found = forecast.examples(evidence, rule_of_thumb) if self._by_clock else None
        if found is None:
            return None
        plain = [Strategy(script=name) for name in scripts.recipes()]
        self._asked = [*(s.script for s in plain), *(s.id for s in strategies)]
        rows = self._profile.rows
        queries = [forecast.features(s, self._profile, rows) for s in [*plain, *strategies]]
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "examples.npz", x=found[0], y=found[1], queries=np.array(queries))
        return Job(entry=f"{__name__}:learn", argument="", folder=folder, policy=Policy(seconds=20))

    def learnt(self, ending: Ending) -> None:
        if ending.state == "done":
            factors = np.load(ending.job.folder / "factors.npy").tolist()
            self._remembered = dict(zip(self._asked, factors, strict=True))

    def _factors(self, strategy: Strategy) -> Sequence[float]:
        return self._remembered.get(strategy.id) or self._remembered.get(strategy.script, (1, 1))

    def _expected(self, strategy: Strategy, rows: int) -> float:
        usual = rule_of_thumb(strategy, self._profile, rows).seconds * self._factors(strategy)[0]
        if self._gpu and scripts.read_script(strategy).needs.gpu:
            usual = max(usual / _GPU_SPEED, min(usual, 10))
        return usual / speed() if self._by_clock else usual


def learn(_: str) -> None:
    """The entry of `learning_job`."""
    with np.load("examples.npz") as given:
        np.save("factors.npy", forecast.corrections(given["x"], given["y"], given["queries"]))
