"""The course of a run's search: its folds and proposers, on a subset first if need be."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from random import Random

from agent import clock as machine
from agent.cache_folder import cache_folder
from agent.candidates import Outcome, Proposer
from agent.events import Listener, Note
from agent.forecasts import rule_of_thumb
from agent.harness.bench import Design
from agent.llm.session import Session
from agent.recall import Recalled
from agent.search.baseline import Baseline
from agent.search.board import Board
from agent.search.openings import openings
from agent.search.policy import Policy
from agent.search.stages import SUBSET_SHARE, Promotions, designs
from agent.settings import Settings
from agent.workshop import Workshop
from memory.records import Strategy

# A run that is bounded by trials plans as if it had this many processor seconds.
_NOMINAL_CAPACITY = 240.0
# Whoever asks for fewer trials than this wants a quick run.
_FEW_TRIALS = 30
_BYTES_A_CELL = 40  # at a fit's peak: the staged rows, its own share and their encodings


def search_task(
    shop: Workshop,
    recalled: Recalled,
    settings: Settings,
    session: Session | None,
    baseline: Strategy | None,
    listener: Listener,
) -> None:
    search, record, budget = shop.search, shop.record, settings.budget
    capacity = budget * shop.cores if budget else _NOMINAL_CAPACITY
    first = shop.catalogue.defaults()[0]
    pace = machine.speed() if budget else 1.0
    planned = designs(
        len(shop.task.train),
        lambda rows: rule_of_thumb(first, record.profile, rows).seconds / pace,
        capacity,
        settings.seed,
        most_rows=shop.harness.memory_mb
        * 2**20
        / _BYTES_A_CELL
        / (record.profile.columns + record.profile.outputs),
        frugal=(settings.max_trials or math.inf) < _FEW_TRIALS
        or record.profile.modality != "tabular",
        media=shop.catalogue.reads_media,
    )
    shop.journal.save(designs=shop.journal.state.get("designs") or list(map(asdict, planned)))
    opening, *later = (Design(**design) for design in shop.journal.state["designs"])
    strategies = [c.strategy for c in openings(shop.catalogue, recalled.recollection)]
    if job := search.forecasts.learning_job(
        recalled.evidence, strategies, shop.journal.work / "forecast"
    ):
        search.scheduler.submit(job, search.forecasts.learnt)

    def policy_on(board: Board, outcomes: Iterable[Outcome]) -> Policy:
        cost = partial(search.cost, bench=board.bench)
        random = Random(settings.seed + 1000 * len(shop.recorder.outcomes))
        policy = Policy(
            shop.catalogue, recalled.recollection, board, cost, capacity, shop.cores, random
        )
        for outcome in outcomes:
            policy.observe(outcome)
        return policy

    board = shop.board(opening)
    proposers: list[Proposer] = [Baseline(baseline, board)] if baseline else []
    if session:
        objective, precedents = shop.objective, recalled.recollection.precedents
        author = session.author(
            shop.task, record, precedents, recalled.evidence.notes, shop.lessons, shop.cores,
            objective.problem, objective.loss, cache_folder(),
        )  # fmt: skip
        for outcome in shop.recorder.outcomes:
            author.observe(outcome)
        proposers.append(author)
    proposers.append(policy_on(board, shop.recorder.outcomes))
    until, trials = budget or math.inf, settings.max_trials or math.inf
    if later:
        listener(Note(f"Searching on {opening.rows:,} rows, then training on {later[0].rows:,}."))
        began = 0 if shop.recorder.outcomes else search.clock.elapsed
        ends = began + SUBSET_SHARE * (until - began)
        search.run(board, proposers, ends, max(1, 2 * SUBSET_SHARE * trials))
    if later and board.entries and not search.interrupted.is_set():
        shop.submitter.submit(board, quick=False)
        full = shop.board(later[0])
        tried = {entry.strategy.id for entry in full.entries}
        promotions = Promotions(board, partial(search.cost, bench=full.bench), shop.cores, tried)
        again: list[Proposer] = [Baseline(baseline, full)] if baseline else []
        search.run(full, [*again, promotions], until, trials)
        if full.entries:  # whatever time is left goes to a search on these rows
            own = [o for o in shop.recorder.outcomes if o.trial.folds == full.bench.id]
            board, proposers = full, [policy_on(full, own)]
    search.run(board, proposers, until, trials)
    if board.entries:
        shop.submitter.submit(board, quick=False)
