from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.records import Recall, Run
from replay import forecast
from replay.credit import credits, trust
from replay.expand import vary
from replay.gains import move_gains, paired_gain
from replay.recall import Question, recall
from replay.similarity import task_weights
from replay.sketches import tables
from tests.experience import (
    FIRST,
    JUNK,
    OTHER,
    ROWS,
    TWIN,
    evidence,
    task,
    trial,
    usual_evidence,
    usual_trials,
)  # fmt: skip

MOVED = replace(FIRST, moves=("ratios@1",))


def recalled(found, cost=lambda strategy: 0.1, family=""):
    weights = {record.id: 1.0 for record in found.tasks}
    asked = Question(
        weights=weights, first=FIRST, cost=cost, generalise=lambda s: s,
        moves=frozenset(MOVED.moves), family=family,
    )  # fmt: skip
    return [precedent.strategy for precedent in recall(found, asked).precedents]


def harms(item, runs, support=(), gain=-0.1):
    return tuple(
        Recall(
            run_id=name,
            task_id=name,
            item=item,
            kind="strategy",
            reason="",
            support=support,
            gain=gain,
        )
        for name in runs
    )


def test_sketches_give_the_error_of_a_blend():
    a, b = np.random.default_rng(0).normal(size=(2, ROWS))
    record, errors = task("t"), [a, 0.6 * a + b]
    found = evidence([record], map(trial, [record] * 2, [FIRST, TWIN], errors))
    weights = np.array([0.7, 0.3])
    gram = tables(found, lambda strategy: strategy)["t"].gram
    assert weights @ gram @ weights == pytest.approx(((weights @ errors) ** 2).mean(), rel=0.05)


def test_the_portfolio_prefers_what_complements_the_blend_to_the_best_alone():
    found = recalled(usual_evidence())
    assert found[0] == OTHER
    assert JUNK not in found


def test_what_cannot_run_is_not_recalled():
    assert recalled(usual_evidence(), lambda s: None if s == OTHER else 0.1) == [TWIN]


def test_of_two_equal_gains_the_cheaper_comes_first():
    record, (a, b, c) = task("t"), np.random.default_rng(0).normal(size=(3, ROWS))
    found = evidence([record], map(trial, [record] * 3, [FIRST, TWIN, OTHER], [a, b, c]))
    for cheap in (TWIN, OTHER):
        assert recalled(found, lambda s, cheap=cheap: 0.01 if s == cheap else 0.3)[0] == cheap


def test_the_same_problem_starts_from_its_last_winners():
    run = Run(id="r", task_id="task0", blend={JUNK.id: 0.9, TWIN.id: 0.1})
    assert recalled(usual_evidence(runs=(run,)), family="task0")[:2] == [JUNK, TWIN]


def test_after_the_last_winner_comes_what_earlier_blends_also_held():
    runs = (
        Run(id="may", task_id="task0", created=1, blend={TWIN.id: 1.0}),
        Run(id="june", task_id="task0", created=2, blend={JUNK.id: 0.6, OTHER.id: 0.4}),
    )
    assert recalled(usual_evidence(runs=runs), family="task0")[:3] == [JUNK, TWIN, OTHER]


def test_what_keeps_hurting_retires_and_can_be_restored():
    assert OTHER in recalled(usual_evidence(recalls=harms(OTHER.id, "abc")))
    retired = usual_evidence(recalls=harms(OTHER.id, "abcd"))
    assert credits(retired)[0].retired
    assert OTHER not in recalled(retired)
    assert OTHER in recalled(replace(retired, restored=frozenset([OTHER.id])))


def test_a_task_whose_advice_mostly_harms_stops_being_believed():
    recalls = harms("x", "aabbccdd", ("liar", "friend")) + harms("y", "a", ("liar",), gain=0.01)
    recalls += harms("y", "abcdefg", ("friend",), gain=0.01) + harms("z", "a" * 9, ("unlucky",))
    found = trust(usual_evidence(recalls=recalls))
    assert found == {"liar": 0, "friend": 1, "unlucky": pytest.approx(0.6)}


def test_tasks_that_are_not_believed_propose_nothing():
    liars = tuple(record.id for record in usual_evidence().tasks)
    assert recalled(usual_evidence(recalls=harms("x", "aabb", liars)))
    assert recalled(usual_evidence(recalls=harms("x", "aabbcc", liars))) == []


def moved_trials(record, factor, change="+ratios@1"):
    errors = np.random.default_rng(0).normal(size=ROWS)
    parent, child = (FIRST, MOVED) if change[0] == "+" else (MOVED, FIRST)
    grown = trial(record, child, errors * factor, parent_id=parent.id, change=change)
    return [trial(record, parent, errors), grown]


def test_a_moves_gain_counts_once_a_family_and_is_shrunk():
    tasks = [replace(task(name), family="one") for name in "abc"]
    found = evidence(tasks, [t for record in tasks for t in moved_trials(record, 0.9)], [MOVED])
    (gain,) = move_gains(found)
    assert (gain.families, gain.wins) == (1, 1)
    assert gain.gain == pytest.approx(0.1 / 2.5)


def test_an_ablation_that_hurts_is_evidence_for_the_move():
    record = task("t")
    (gain,) = move_gains(evidence([record], moved_trials(record, 1 / 0.9, "-ratios@1"), [MOVED]))
    assert gain.gain == pytest.approx(0.1 / 2.5)


def test_a_gain_within_the_folds_noise_is_not_taken_as_one():
    assert not paired_gain([0.9, 1.1, 0.95, 1.02, 0.98], [1.0] * 5).real
    assert paired_gain([0.99, 0.991, 0.989, 0.99, 0.99], [1.0] * 5).real


def test_tasks_are_weighted_by_profile_and_embedding_within_a_modality():
    tasks = [task("same"), task("worded"), task("large", rows=10**6), task("text", modality="text")]
    weights = task_weights(task("new").profile, tasks, {"same": 1.0, "worded": 0.8, "large": 1.0})
    assert list(weights) == ["same", "worded", "large"]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_variations_stay_in_the_declared_space(seed):
    space = {"n": ("int", 1, 9), "rate": ("log", 0.01, 0.1), "kind": ("choice", "a", "b")}
    defaults = {"n": 5, "rate": 0.05, "kind": "a", "fixed": 1}
    values = defaults | vary({}, defaults, space, Random(seed))
    assert values != defaults
    assert values["n"] in range(1, 10)
    assert 0.01 <= values["rate"] <= 0.1
    assert values["fixed"] == 1


def test_forecasts_learn_which_strategy_the_rule_of_thumb_misjudges():
    tasks = [task(f"t{number}") for number in range(20)]
    trials = [t for record in tasks for t in usual_trials(record, 0)]
    trials = [
        replace(t, seconds=40.0, speed=0.5) if t.strategy_id == JUNK.id else t for t in trials
    ]
    x, y = forecast.examples(evidence(tasks, trials), lambda *_: forecast.Usage(0.4, 50))
    queries = np.array([forecast.features(s, tasks[0].profile, ROWS) for s in (FIRST, JUNK)])
    assert forecast.corrections(x, y, queries)[:, 0] == pytest.approx([1, 10], rel=0.05)
