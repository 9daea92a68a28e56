"""Whole runs on media and strings, in the sandbox."""

from pathlib import Path

import pandas as pd
import pytest

import precedent
from agent.forecasts import rule_of_thumb
from agent.harness.seats import Seat
from agent.journal import read_outcomes
from agent.task.analysis import analyze
from agent.task.profile import task_record
from tests import layouts
from tests.commands import command


@pytest.mark.parametrize(
    ("layout", "new_rows", "check"),
    [
        (layouts.images, "test", lambda score: score > 0.95),
        (layouts.sounds, None, lambda score: score > 0.95),
        (layouts.pixels, "test", lambda score: score < 0.03),
        (layouts.tokens, "test.csv", lambda score: score == 1),
        (layouts.spans, "test.csv", lambda score: score > 0.9),
    ],
)
def test_a_run_solves_the_layout_and_its_solution_predicts_the_same(
    layout, new_rows, check, tmp_path
):
    folder = layout(tmp_path / "competition")
    result = precedent.run(folder, out=tmp_path / "run", max_trials=1, recall="none", learn=False)
    assert check(result.grade.score), result.grade
    if new_rows:
        found = result.predict(folder / "prepared/public" / new_rows).iloc[:, -1]
        submitted = pd.read_csv(result.submission, keep_default_na=False).iloc[:, -1]
        assert sorted(found) == pytest.approx(sorted(submitted), abs=1e-5)


def test_a_network_takes_the_gpus_seat_and_its_time_is_not_remembered_as_a_cores(
    tmp_path, monkeypatch
):
    """The seat is a stand-in, whose device is the processor."""
    seat = Seat("cpu", 1, (Path("/dev/null"),))
    for module in ("agent.workshop", "agent.applying"):
        monkeypatch.setattr(f"{module}.gpu_seats", lambda *_: (seat,))
    folder = layouts.images(tmp_path / "competition")
    result = precedent.run(folder, out=tmp_path / "run", max_trials=3, recall="none", learn=False)
    *_, network = read_outcomes(tmp_path / "run")
    strategy, trial = network.candidate.strategy, network.trial
    usual = rule_of_thumb(strategy, task_record(analyze(folder)).profile, trial.rows).seconds
    assert (strategy.label, trial.state) == ("small_cnn", "done")
    assert trial.seconds * trial.speed / trial.fits == pytest.approx(usual, rel=0.01)
    found = result.predict(folder / "prepared/public/test").iloc[:, -1]
    submitted = pd.read_csv(result.submission).iloc[:, -1]
    assert sorted(found) == pytest.approx(sorted(submitted), abs=1e-4)


def test_without_weights_a_run_says_so_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "nothing"))
    flags = ["--max-trials=3", "--recall=none", "--no-learn", "--out", tmp_path / "run"]
    done = command("run", layouts.images(tmp_path / "competition"), *flags)
    assert "Could not fetch the weights facebook/dinov2-small" in done.stdout
    finished = [
        o.candidate.strategy.label for o in read_outcomes(tmp_path / "run") if o.trial.score
    ]
    assert finished == ["media_head", "small_cnn"]
    assert command("weights", "facebook/dinov2-small").returncode == 1
