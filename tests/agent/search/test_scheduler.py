import time
from types import SimpleNamespace

import numpy as np
import pytest

from agent.candidates import Candidate
from agent.clock import Clock
from agent.contract import Context
from agent.features.splits import boost
from agent.harness.seats import Seat
from agent.search.scheduler import Flight, Scheduler
from agent.trials.jobs import Job, Policy
from memory.records import Strategy


class Fits:
    """A trial of five folds, of which two have taken 100 seconds each."""

    def __init__(self, losses=(1.0, 2.0)):
        self.strategy, self.needs = Strategy(script="s@1"), SimpleNamespace(gpu=False, packages=())
        self.bench = SimpleNamespace(fits=5, folds=range(5), valid=range(5))
        self.harness = SimpleNamespace(objective=SimpleNamespace(fold_loss=lambda loss, _: loss))
        self.started, self.finished, self.seconds, self.valid = 2, {0, 1}, 200.0, losses
        self.running, self.fault, self.complete, self.deadlines = {}, None, False, []

    def leading_folds(self):
        return self.valid

    def next_job(self, deadline, seconds, seat):
        self.started += 1
        self.deadlines.append(deadline and deadline - time.time())
        return Job(entry="none:none", argument="", folder=None, policy=Policy())

    def ended(self, ending):
        pass


def scheduled(fitting, source="default", **flight):
    supplies = SimpleNamespace(lost=lambda _: False, ready=lambda _: True, next_job=lambda *_: None)
    supplies.give_up_beyond = lambda seconds: None
    harness = SimpleNamespace(supplies=supplies, memory_mb=1)
    pool = SimpleNamespace(submit=lambda job: None)
    scheduler = Scheduler(pool, harness, Clock(time.monotonic(), 1000), cores=1)
    candidate = Candidate(strategy=fitting.strategy, source=source, reason="")
    scheduler.flights.append(Flight(candidate=candidate, fitting=fitting, fit_seconds=1, **flight))
    return scheduler


@pytest.mark.parametrize(
    ("left", "source", "deadlines"),
    [
        (240, "default", [pytest.approx(68, abs=5)]),
        (240, "rehearsal", [None]),
        (150, "default", []),
    ],
)
def test_a_trial_that_is_a_little_late_is_hurried_and_a_hopeless_one_given_up(
    left, source, deadlines
):
    scheduler = scheduled(fitting := Fits(), source)
    scheduler.abandon_beyond(left)
    scheduler.fill()
    assert fitting.deadlines == deadlines


@pytest.mark.parametrize(
    ("losses", "pruned"), [((1.0, 2.0), True), ((1.1, 2.2), True), ((0.9, 1.8), False)]
)
def test_a_move_goes_on_only_if_it_changed_something_and_is_not_behind(losses, pruned):
    scheduler = scheduled(Fits(losses), rival=(1.0, 2.0, 3.0))
    scheduler._ended(scheduler.flights[0], None)
    assert scheduler.flights[0].pruned == pruned


@pytest.mark.parametrize(("folds", "deadline"), [(range(5), 60), ((), 250)])
def test_a_network_trains_until_the_search_ends_unless_it_is_a_refit(folds, deadline):
    scheduler = scheduled(fitting := Fits())
    fitting.needs.gpu, fitting.bench.folds = True, folds
    scheduler.abandon_beyond(240)
    scheduler._start(scheduler.flights[0])
    assert fitting.deadlines == [pytest.approx(deadline, abs=5)]


def test_the_fits_that_queue_for_one_gpu_are_not_counted_as_spread_over_the_cores():
    def backlog(gpus):
        harness = SimpleNamespace(supplies=SimpleNamespace(backlog=lambda: 0))
        scheduler, fitting = Scheduler(None, harness, Clock(0, None), 6, gpus), Fits()
        fitting.needs.gpu = True
        scheduler.flights.append(Flight(candidate=None, fitting=fitting, fit_seconds=1))
        return scheduler.backlog()

    assert (backlog([]), backlog([Seat("cuda:0")])) == (50, 300)


def test_a_refit_that_the_deadline_cut_short_gives_way_to_the_model_before_it():
    context = SimpleNamespace(**vars(Context(problem="regression", loss="squared")), late=False)

    def train(rows, held, rounds):
        context.late = held is None
        return rows, 300

    assert len(np.unique(boost(train, 1000, context, repeats=1))) == 800
