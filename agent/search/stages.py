"""How much of the table a run can afford, and the way from a subset to all of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from agent.candidates import Candidate, Outcome
from agent.harness.bench import Design
from agent.search.board import Board
from memory.records import Strategy

FOLDS = 5
_MANY_FOLDS = 10
# On this many images or sounds, three folds measure well enough, and networks cost half as much.
_FEW_FOLDS, _FEW_FOLDS_FROM = 3, 5000
# Shares of the run's processor time that one trial of the first strategy may take:
_WITH_MANY_FOLDS = 0.012  # below this, small tables are better spent on more folds
_WITHOUT_SUBSET = 0.3
_ON_SUBSET = 0.03
_IN_FULL = 0.45
_AT_A_PINCH = 0.7  # if a subset would not make it this many times cheaper:
_LEAST_SAVING = 4
_FEWEST_ROWS = 2000
# From here one holdout measures well enough, and a fit may take this share, to leave a blend.
_ONE_FOLD_FROM_ROWS = 1_000_000
_AS_ONE_OF_MANY = 0.04
# Of the budget, or of the trials, for the search on the subset.
SUBSET_SHARE = 0.35


def designs(
    rows: int,
    fit_seconds: Callable[[int], float],
    capacity: float,
    seed: int,
    frugal: bool,
    most_rows: float = math.inf,
    media: bool = False,
) -> list[Design]:
    """The whole table's design, after a subset's if the whole is too costly to search on.

    A `frugal` run never takes more than the usual number of folds. `most_rows` fit in memory.
    """

    def affordable(share: float) -> int:
        count = int(min(rows, most_rows))
        while count > _FEWEST_ROWS and fit_seconds(count) > share * capacity:
            count = int(count * 0.8)
        return count

    share = FOLDS * fit_seconds(rows) / capacity
    subset = affordable(_ON_SUBSET / FOLDS)
    if rows > min(_ONE_FOLD_FROM_ROWS, most_rows):
        whole = Design(rows=affordable(_AS_ONE_OF_MANY), folds=1, seed=seed)
        first = Design(rows=min(subset, whole.rows // 4), folds=FOLDS, seed=seed)
        return [first, whole]
    # Boosting takes smaller steps on fewer rows, so a tenth of them can cost half as much.
    futile = fit_seconds(rows) < _LEAST_SAVING * fit_seconds(subset) and share <= _AT_A_PINCH
    if share <= _WITHOUT_SUBSET or 3 * subset > rows or futile:
        many = share < _WITH_MANY_FOLDS and not frugal
        usual = _FEW_FOLDS if media and rows >= _FEW_FOLDS_FROM else FOLDS
        return [Design(rows=rows, folds=_MANY_FOLDS if many else usual, seed=seed)]
    full = Design(rows=rows, folds=FOLDS, seed=seed)
    if share > _IN_FULL:
        full = Design(rows=affordable(_IN_FULL / 2), folds=1, seed=seed)
    return [Design(rows=subset, folds=FOLDS, seed=seed), full]


@dataclass
class Promotions:
    """Proposes the subset's best strategies for training in full, its blend's members first."""

    subset: Board
    cost: Callable[[Strategy], float]
    cores: int
    tried: set[str]
    pending = False

    def propose(self, seconds: float) -> Candidate | None:
        shares = self.subset.ensemble.shares if self.subset.ensemble else {}
        least = min((entry.loss for entry in self.subset.entries), default=math.inf)
        ranked = sorted(
            self.subset.entries,
            key=lambda e: (e.loss > 1.01 * least, -shares.get(e.strategy.id, 0), e.loss),
        )
        for entry in ranked:
            strategy = entry.strategy
            # A weak member alone would displace the subset's whole blend.
            worthy = (self.tried and strategy.id in shares) or entry.loss <= 1.03 * least
            if (
                worthy
                and strategy.id not in self.tried
                and self.cost(strategy) <= seconds * self.cores
            ):
                self.tried.add(strategy.id)
                return Candidate(strategy=strategy, source="grown", reason="did well on the subset")
        return None

    def observe(self, outcome: Outcome) -> None:
        """The ranking is the subset's, and does not change."""
