"""The orders in which a run tries strategies and moves, with or without a memory."""

from dataclasses import dataclass, replace

from agent import scripts
from agent.candidates import Candidate
from agent.catalogue import Catalogue
from memory.records import LOCAL, Source
from replay.recall import Recollection

# After this many remembered openings comes one that ignores the memory.
_REMEMBERED_IN_A_ROW = 4
# What a move that the memory knows nothing about is hoped to gain.
_UNKNOWN_UPSIDE = 0.002
_WORTHWHILE_UPSIDE = 0.003
_ENOUGH_FAMILIES = 10
_FEW_FAMILIES = 5


@dataclass(frozen=True)
class Shares:
    opening: float  # of the time, while there are openings left. Growth takes the rest.
    largest: float  # of the budget, for one trial. More would starve the rest of the blend.


TABLE_SHARES = Shares(opening=0.6, largest=0.4)
# One close look at images or sounds is worth more than any tuning of a cheap one.
MEDIA_SHARES = Shares(opening=1.0, largest=0.7)


def shares(catalogue: Catalogue) -> Shares:
    return MEDIA_SHARES if catalogue.reads_media else TABLE_SHARES


def shortened(candidate: Candidate) -> list[Candidate]:
    """A network with half of its epochs, a quarter, and so on down to one."""
    strategy = candidate.strategy
    script = scripts.read_script(strategy)
    epochs = strategy.params.get("epochs", script.params.get("epochs"))
    if strategy.code or not isinstance(epochs, int):
        return []
    return [
        replace(
            candidate,
            strategy=replace(strategy, params={**strategy.params, "epochs": epochs >> halvings}),
            reason=f"{candidate.reason}, with fewer epochs to fit the budget",
        )
        for halvings in range(1, epochs.bit_length())
    ]


def openings(catalogue: Catalogue, recollection: Recollection) -> list[Candidate]:
    """An incumbent, the first default, then precedents with the other defaults among them."""
    defaults = [
        Candidate(strategy=strategy, source="default", reason="comes next in the default order")
        for strategy in catalogue.defaults()
    ]
    incumbents, insisted, remembered = list[Candidate](), list[Candidate](), list[Candidate]()
    for p in filter(lambda p: p.runnable, recollection.precedents):
        strategy = p.strategy if p.incumbent else catalogue.standard(p.strategy)
        place = incumbents if p.incumbent else insisted if p.insisted else remembered
        own = p.insisted and strategy.code and not strategy.task_id and strategy.origin == LOCAL
        source: Source = "user" if own else "memory"
        place.append(Candidate(strategy=strategy, source=source, reason=p.reason))
    chosen = {candidate.strategy.id for candidate in remembered}
    found = [*incumbents, *defaults[:1], *insisted]
    defaults = [c for c in defaults[1:] if c.strategy.id not in chosen]
    for start in range(0, len(remembered), _REMEMBERED_IN_A_ROW):
        found += [*remembered[start : start + _REMEMBERED_IN_A_ROW], *defaults[:1]]
        defaults = defaults[1:]
    return found + defaults


def long_shots(recollection: Recollection) -> set[str]:
    """The moves that have so rarely paid on such tasks that every opening goes before them."""
    return {
        gain.move
        for gain in recollection.moves
        if gain.families >= _ENOUGH_FAMILIES
        and gain.upside < _WORTHWHILE_UPSIDE
        and gain.move not in recollection.pinned
    }


def ranked_moves(catalogue: Catalogue, recollection: Recollection) -> list[str]:
    gains = {gain.move: gain for gain in recollection.moves}

    def promise(move: str) -> float:
        if move in recollection.pinned:
            return 1.0
        if move not in gains:
            return _UNKNOWN_UPSIDE
        gain = gains[move]
        return gain.upside / gain.cost**0.5 + _UNKNOWN_UPSIDE / (1 + gain.families)

    allowed = [move for move in catalogue.moves() if move not in recollection.barred]
    ranked = sorted(allowed, key=promise, reverse=True)
    own = {task for p in recollection.precedents if p.incumbent for task in p.support}

    def place(move: str) -> tuple[bool, int]:
        """Thin evidence from other data may bring a move forward, but never puts it back."""
        gain, found = gains.get(move), ranked.index(move)
        thin = not gain or (gain.families < _FEW_FAMILIES and own.isdisjoint(gain.tasks))
        return move not in recollection.pinned, min(found, allowed.index(move)) if thin else found

    return sorted(ranked, key=place)
