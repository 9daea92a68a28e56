import math
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import numpy as np

from agent.candidates import Outcome
from agent.catalogue import Catalogue
from agent.search.board import Entry
from agent.search.openings import ranked_moves
from agent.search.policy import Policy
from replay.gains import MoveGain
from replay.precedents import Precedent
from replay.recall import Recollection
from tests import experience

RECORD = experience.task("t", dates=1, traits=("dates",))
ERRORS = np.random.default_rng(0).normal(size=experience.ROWS)


def search(count, recollection=None, cost=lambda strategy: 1.0, record=RECORD):
    """The candidates of a search in which only the move `ratios` pays."""
    board = SimpleNamespace(entries=[], ensemble=None, bench=SimpleNamespace(id="t", fits=5))
    policy = Policy(
        Catalogue(record), recollection or Recollection(), board, cost, 100, 2, Random(0)
    )
    tried = []
    for _ in range(count):
        tried.append(candidate := policy.propose(math.inf))
        strategy, parent = candidate.strategy, candidate.parent
        errors = ERRORS * (0.9 if "ratios@1" in strategy.moves else 1)
        trial = experience.trial(
            RECORD, strategy, errors, change=candidate.change, parent_id=parent.id if parent else ""
        )
        board.entries.append(
            Entry(strategy=strategy, trial=trial, valid=None, test=None, folder=None)
        )
        members = board.entries[:2]
        board.ensemble = SimpleNamespace(
            members=members, shares={e.strategy.id: 0.5 for e in members}
        )
        policy.observe(Outcome(candidate=candidate, trial=trial))
    return tried


def test_growth_tests_moves_crosses_what_pays_ablates_and_varies_with_lineage():
    tried = search(90)
    assert len({candidate.strategy.id for candidate in tried}) == 90
    assert {"+ratios@1", "cross", "-date_parts@1", "params"} <= {c.change for c in tried}
    crossed = next(candidate for candidate in tried if candidate.change == "cross")
    assert set(crossed.strategy.moves) - set(crossed.parent.moves) == {"ratios@1"}
    assert all(
        c.parent.id in {t.strategy.id for t in tried[:n]} for n, c in enumerate(tried) if c.parent
    )


def test_a_move_that_has_rarely_paid_waits_until_the_openings_run_out():
    def place_of_ratios(families):
        known = MoveGain(
            move="ratios@1", gain=0, low=0, high=0, upside=0.002, cost=1, families=families,
            wins=0, tasks=(), trials=(),
        )  # fmt: skip
        tried = search(60, Recollection(moves=(known,)))
        last_opening = max(n for n, c in enumerate(tried) if c.source == "default")
        return [c.change for c in tried].index("+ratios@1") - last_opening

    assert place_of_ratios(families=2) < 0 < place_of_ratios(families=20)


def test_thin_evidence_puts_no_move_back_unless_it_is_from_the_same_data():
    catalogue = Catalogue(RECORD)
    first, *others = catalogue.moves()

    def place(families, precedents=()):
        useless = MoveGain(
            move=first, gain=0, low=0, high=0, upside=0, cost=1, families=families, wins=0,
            tasks=("may",), trials=(),
        )  # fmt: skip
        known = (useless, *(replace(useless, move=m, upside=0.01, families=9) for m in others))
        recollection = Recollection(precedents=precedents, moves=known)
        return ranked_moves(catalogue, recollection).index(first)

    winner = Precedent(experience.OTHER, "won", ("may",), incumbent=True)
    assert (place(2), place(9), place(1, (winner,))) == (1, len(others), len(others))


def test_what_would_starve_the_rest_is_not_started():
    tried = search(30, cost=lambda strategy: 60 if "catboost" in strategy.script else 1)
    assert not any("catboost" in candidate.strategy.script for candidate in tried)


def test_on_images_every_look_that_fits_comes_before_any_tuning_and_a_network_is_cut_to_fit():
    def cost(strategy):
        if strategy.script != "media_head@1":
            return (30 if "cnn" in strategy.script else 999) * strategy.params.get("epochs", 8)
        return {None: 1, "dinov2_126": 65}.get(strategy.params.get("extractor"), 80)

    photos = experience.task("t", modality="image", media="image", numbers=0)
    tried = search(5, cost=cost, record=photos)
    labels = [candidate.strategy.label for candidate in tried]
    assert labels[:3] == ["media_head", "media_head(extractor=dinov2_126)", "small_cnn(epochs=2)"]
    assert all(candidate.parent for candidate in tried[3:])


def test_precedents_come_early_but_some_trials_ignore_the_memory():
    remembered = [replace(experience.OTHER, params={"depth": depth}) for depth in (1, 3, 4, 5, 6)]
    recollection = Recollection(precedents=tuple(Precedent(s, "why") for s in remembered))
    opening = [c.source for c in search(14, recollection) if not c.parent]
    assert opening[:7] == ["default", *["memory"] * 4, "default", "memory"]


def test_the_move_that_paid_elsewhere_is_tried_first_and_a_retired_one_never():
    gain = MoveGain(
        move="components@1", gain=0.02, low=0, high=0, upside=0.02, cost=1, families=5, wins=4,
        tasks=(), trials=(),
    )  # fmt: skip
    tried = search(60, Recollection(moves=(gain,), barred=frozenset(["ratios@1"])))
    first = next(candidate for candidate in tried if candidate.change.startswith("+"))
    assert (first.change, first.source) == ("+components@1", "memory")
    assert not any("ratios@1" in candidate.strategy.moves for candidate in tried)
