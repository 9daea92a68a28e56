"""What to try next: an opening of diverse or remembered strategies, then growth from the best."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from statistics import fmean

from agent import scripts
from agent.candidates import Candidate, Outcome
from agent.catalogue import Catalogue
from agent.recall import move_reason
from agent.search.board import Board, Entry
from agent.search.openings import long_shots, openings, ranked_moves, shares, shortened
from memory.records import Source, Strategy
from replay.expand import vary
from replay.gains import paired_gain
from replay.recall import Recollection

_FIRST_OPENINGS = 3
_MOVES_IN_A_ROW = 4


class Policy:
    """`cost` forecasts a trial's processor seconds, of which the run has `capacity` on `cores`."""

    def __init__(
        self,
        catalogue: Catalogue,
        recollection: Recollection,
        board: Board,
        cost: Callable[[Strategy], float],
        capacity: float,
        cores: int,
        random: Random,
    ) -> None:
        self._catalogue, self._board, self._cost = catalogue, board, cost
        self._capacity, self._cores, self._random = capacity, cores, random
        self._barred = recollection.barred
        self._gains = {gain.move: gain for gain in recollection.moves}
        self._shares = shares(catalogue)
        self._openings = openings(catalogue, recollection)
        insisted = sum(p.insisted and p.runnable for p in recollection.precedents)
        self._first_openings = _FIRST_OPENINGS + insisted
        self._moves = ranked_moves(catalogue, recollection)
        self._long_shots = long_shots(recollection)
        self._tried: set[str] = set()
        self._losses: dict[str, tuple[float, ...]] = {}  # by strategy id
        self._tested: set[tuple[str, str]] = set()  # a move, and the script it was tested on
        self._adopted: dict[str, None] = {}  # moves that paid here, in order
        self._spent = {"opening": 0.0, "growth": 0.0}
        self._booked: dict[str, tuple[str, float]] = {}  # forecasts, until the trials tell better
        self._counts = {"opening": 0, "growth": 0}

    pending = False

    def propose(self, seconds: float) -> Candidate | None:
        room = min(seconds * self._cores, self._shares.largest * self._capacity)
        opened, grown = self._spent["opening"], self._spent["growth"]
        early = self._counts["opening"] < self._first_openings
        ways = [("opening", self._open()), ("growth", self._grow(self._long_shots))]
        if not early and opened > self._shares.opening * (opened + grown):
            ways.reverse()
        for kind, candidates in [*ways, ("growth", self._grow(set()))]:
            for candidate in candidates:
                strategy = candidate.strategy
                if strategy.id in self._tried or strategy.id in self._barred:
                    continue
                cost = self._cost(strategy)
                if cost <= room or not self._tried:
                    self._spent[kind] += cost
                    self._booked[strategy.id] = kind, cost
                    self._counts[kind] += 1
                    self._note(candidate)
                    return candidate
        return None

    def observe(self, outcome: Outcome) -> None:
        candidate, trial = outcome.candidate, outcome.trial
        self._note(candidate)
        if booked := self._booked.pop(trial.strategy_id, None):
            finished = trial.fits / self._board.bench.fits
            spent = finished * self._cost(candidate.strategy) if trial.fits else 0  # it may be inf
            self._spent[booked[0]] += spent - booked[1]
        if trial.state != "done" or trial.folds != self._board.bench.id:
            return
        self._losses[trial.strategy_id] = trial.fold_losses
        before = self._losses.get(trial.parent_id)
        if before and trial.change.startswith("+") and paired_gain(trial.fold_losses, before).real:
            self._adopted[trial.change[1:]] = None

    def _note(self, candidate: Candidate) -> None:
        self._tried.add(candidate.strategy.id)
        if candidate.change[:1] in ("+", "-"):
            self._tested.add((candidate.change[1:], candidate.strategy.script))

    def _open(self) -> Iterator[Candidate]:
        untried = [c for c in self._openings if c.strategy.id not in self._tried]
        yield from untried
        for candidate in untried if self._catalogue.profile.modality != "tabular" else ():
            forms = shortened(candidate)
            if self._tried.isdisjoint(form.strategy.id for form in forms):
                yield from forms

    def _grow(self, deferred: set[str]) -> Iterator[Candidate]:
        """While any moves are `deferred`, so is the blind variation of parameters."""
        if not self._board.entries:
            return
        yield from self._crossings()
        if deferred:
            yield from self._with_a_move([move for move in self._moves if move not in deferred])
            return
        if self._counts["growth"] % (_MOVES_IN_A_ROW + 1) < _MOVES_IN_A_ROW:
            yield from self._with_a_move(self._moves)
            yield from self._ablations()
        yield from self._variations()

    def _leaders(self) -> list[Entry]:
        """The best of each script: those that carry the blend first, and then by loss."""
        best: dict[str, Entry] = {}
        for entry in sorted(self._board.entries, key=lambda entry: entry.loss):
            best.setdefault(entry.strategy.script, entry)
        return sorted(best.values(), key=lambda entry: -self._share(entry.strategy.script))

    def _share(self, script: str) -> float:
        ensemble = self._board.ensemble
        if not ensemble:
            return 0.0
        shares = ensemble.shares
        return sum(shares[e.strategy.id] for e in ensemble.members if e.strategy.script == script)

    def _crossings(self) -> Iterator[Candidate]:
        """The columns that paid with one model, under the other models of the blend."""
        shared = [move for move in self._adopted if scripts.moves()[move].family != "params"]
        for entry in self._leaders()[:4]:
            parent = entry.strategy
            new = [move for move in shared if (move, parent.script) not in self._tested]
            child = self._catalogue.with_moves(parent, [*parent.moves, *new])
            if self._share(parent.script) >= 0.1 and child.id != parent.id:
                names = ", ".join(_bare(move) for move in child.moves if move not in parent.moves)
                reason = f"{names} paid with another model"
                yield Candidate(
                    strategy=child, source="grown", reason=reason, parent=parent, change="cross"
                )

    def _with_a_move(self, moves: list[str]) -> Iterator[Candidate]:
        """Columns are tested once, on a quick and good model; parameters on each leading one."""
        leaders = self._leaders()
        least = min(entry.loss for entry in leaders) + 1e-12
        probes = sorted(leaders, key=lambda entry: self._awkwardness(entry, least))
        seen = {move for move, _ in self._tested}
        for again in (False, True):
            for move in moves:
                tuning = scripts.moves()[move].family == "params"
                if (move in seen) != again or (again and not tuning and move not in self._gains):
                    continue
                for entry in leaders[:2] if tuning or again else probes:
                    parent = entry.strategy
                    child = self._catalogue.with_moves(parent, [*parent.moves, move])
                    if child.id != parent.id and (move, parent.script) not in self._tested:
                        yield self._moved(child, parent, move)
                        break

    def _awkwardness(self, entry: Entry, least: float) -> float:
        """Trees show best what a new column is worth, unless they are slow or far behind."""
        boosting = scripts.read_script(entry.strategy).family == "boosting"
        return (
            entry.loss / least + 0.6 * self._cost(entry.strategy) / self._capacity - 0.05 * boosting
        )

    def _moved(self, child: Strategy, parent: Strategy, move: str) -> Candidate:
        gain = self._gains.get(move)
        source: Source = "memory" if gain and gain.wins else "grown"
        reason = move_reason(gain) if gain and gain.wins else f"tests {_bare(move)}"
        return Candidate(
            strategy=child, source=source, reason=reason, parent=parent, change=f"+{move}"
        )

    def _ablations(self) -> Iterator[Candidate]:
        for entry in self._leaders()[:2]:
            parent = entry.strategy
            for move in parent.moves:
                if (move, parent.script) not in self._tested:
                    yield Candidate(
                        strategy=self._catalogue.with_moves(parent, set(parent.moves) - {move}),
                        source="grown",
                        reason=f"ablates {_bare(move)}, to see whether it earns its place",
                        parent=parent,
                        change=f"-{move}",
                    )

    def _variations(self) -> Iterator[Candidate]:
        leaders = [e.strategy for e in self._leaders() if scripts.read_script(e.strategy).space]
        typical = fmean(map(self._cost, leaders)) if leaders else 0
        odds = [(self._share(s.script) + 0.04) / (self._cost(s) + typical) for s in leaders]
        for parent in self._random.choices(leaders, odds, k=12) if leaders else ():
            script = scripts.read_script(parent)
            params = vary(parent.params, script.params, script.space, self._random)
            yield Candidate(
                strategy=replace(parent, params=params),
                source="grown",
                reason="varies the parameters of a leading strategy",
                parent=parent,
                change="params",
            )


def _bare(move: str) -> str:
    return move.partition("@")[0]
