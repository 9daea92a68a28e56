"""Which moves pay, on what kind of task, and at what cost."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from agent import scripts
from agent.task.notes import counted
from memory.records import Profile
from precedent.report import wording
from precedent.report.axes import height_for, in_percent, legend_above, name_points, name_rows
from precedent.report.citing import Citations
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from precedent.report.palette import BAD, GOOD, MUTED, PLAIN
from replay.gains import MoveGain

_PAYING, _HURTING = 4, 2  # findings of each sort, at most
_BEST, _WORST = 12, 4  # intervals drawn
_NAMED = 12  # points
_TRAITS = {
    "high_cardinality": "high-cardinality categories",
    "wide": "many columns for their rows",
    "imbalanced": "imbalanced classes",
    "missing": "missing values",
    "skewed_target": "a skewed target",
    "positive_target": "a target that is never negative",
}


class MoveRow(NamedTuple):
    move: str
    gain: float
    low: float
    high: float
    cost: float
    families: int
    wins: int
    trials: int
    thin: bool
    status: str
    plan: str


_COLUMNS = {
    "move": Column("Move", wording.bare),
    "gain": Column("Gain", wording.signed),
    "low": Column("From", wording.signed),
    "high": Column("To", wording.signed),
    "cost": Column("Time", "×{:.2f}".format),
    "families": Column("Tasks"),
    "thin": Column("Evidence", lambda thin: "thin" if thin else ""),
    "status": Column("Status", lambda status: status.replace("active", "")),
    "plan": Column("What it does"),
}


def findings(gains: Sequence[MoveGain], cite: Citations) -> list[Finding]:
    """The surest gains and losses. If no gain is sure, the most promising, marked as thin."""
    hopeful = sorted((g for g in gains if g.gain > 0), key=lambda g: (bool(_thin(g)), -g.low))
    paying = [gain for gain in hopeful if not _thin(gain)][:_PAYING]
    hurting = sorted((g for g in gains if g.gain < 0 and not _thin(g)), key=lambda g: g.high)
    chosen = sorted(paying or hopeful[:2], key=lambda gain: -gain.gain) + hurting[:_HURTING]
    return [_finding(gain, cite) for gain in chosen]


def section(gains: Sequence[MoveGain], statuses: Mapping[str, str]) -> Section:
    rows = [
        MoveRow(
            move=gain.move,
            gain=gain.gain,
            low=gain.low,
            high=gain.high,
            cost=gain.cost,
            families=gain.families,
            wins=gain.wins,
            trials=len(gain.trials),
            thin=bool(_thin(gain)),
            status=statuses.get(gain.move, "active"),
            plan=shipped.plan if (shipped := scripts.moves().get(gain.move)) else "",
        )
        for gain in gains
    ]
    drawn = rows if len(rows) <= _BEST + _WORST else rows[:_BEST] + rows[-_WORST:]
    height = height_for(len(drawn))
    return Section(
        name="moves",
        title="Moves: gain against cost",
        caption="A move is one change to a strategy. Its gain is the share of the validation loss "
        "that it saved, against the same strategy without it on the same folds.",
        table=Table(MoveRow, rows, _COLUMNS, shown=60),
        charts=[
            Chart(partial(_draw_intervals, drawn), height),
            Chart(partial(_draw_costs, rows), max(3.0, height)),
        ],
        absent="No move has been measured against its parent. Runs try moves after their opening "
        "strategies, so give them more time or trials.",
    )


def _thin(gain: MoveGain) -> str:
    return thinness(gain.families, (gain.low, gain.high))


def _finding(gain: MoveGain, cite: Citations) -> Finding:
    paid = gain.gain > 0
    ends = (gain.low, gain.high) if paid else (-gain.high, -gain.low)
    where = _where(gain.move, [cite.tasks[key].profile for key in gain.tasks])
    return Finding(
        kind="move",
        text=f"On {where}, the move {wording.bare(gain.move)} {'cut' if paid else 'raised'} "
        f"validation loss by {wording.percent(abs(gain.gain))}, at {gain.cost:.1f} times the cost "
        f"({counted(gain.families, 'task')}, interval {wording.interval(*ends)}).",
        figure=wording.signed(-gain.gain),
        tone="good" if paid else "bad",
        thin=_thin(gain),
        evidence=cite.table(gain.trials),
    )


def _where(move: str, profiles: Sequence[Profile]) -> str:
    """What the measured tasks have in common.

    Only the traits that the move asks for are named. Searching all traits for one that flatters
    a move would find one by chance.
    """
    modalities = {profile.modality for profile in profiles}
    kinds = {"regression" if "regression" in p.task else "classification" for p in profiles}
    shared = [next(iter(each)) for each in (modalities, kinds) if len(each) == 1]
    needed = scripts.moves()[move].needs.traits if move in scripts.moves() else ()
    met = [trait for trait in needed if any(trait in p.traits for p in profiles)]
    common = [trait for trait in met if all(trait in p.traits for p in profiles)][:1]
    traits = common or (met if all(set(met) & set(p.traits) for p in profiles) else [])
    if not shared and not traits:
        return "tasks of several kinds"
    having = " or ".join(_TRAITS.get(trait, wording.words(trait)) for trait in traits)
    return " ".join([*shared, "tasks"]) + (f" with {having}" if having else "")


def _colour(row: MoveRow) -> str:
    return PLAIN if row.thin else GOOD if row.gain > 0 else BAD


def _draw_intervals(rows: Sequence[MoveRow], axes: Any) -> None:
    places, colours = range(len(rows)), [_colour(row) for row in rows]
    axes.hlines(places, [row.low for row in rows], [row.high for row in rows], colours, lw=1.6)
    axes.scatter([row.gain for row in rows], places, c=colours, s=28, zorder=3)
    axes.axvline(0, color=MUTED, lw=0.8)
    name_rows(axes, [f"{wording.bare(row.move)} ({row.families})" for row in rows])
    in_percent(axes.xaxis)
    axes.grid(axis="x")
    axes.set_xlabel("Gain and 90% interval (tasks in brackets)")


def _draw_costs(rows: Sequence[MoveRow], axes: Any) -> None:
    kinds = {GOOD: "pays", BAD: "hurts", PLAIN: "thin evidence"}
    handles = [
        axes.scatter([r.cost for r in own], [r.gain for r in own], c=colour, s=36, zorder=3)
        for colour in kinds
        for own in [[row for row in rows if _colour(row) == colour]]
    ]
    legend_above(axes, handles, list(kinds.values()))
    axes.axhline(0, color=MUTED, lw=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(0.9, *(r.cost / 1.2 for r in rows)), max(2.1, *(r.cost * 1.3 for r in rows)))
    axes.xaxis.set_major_formatter(lambda factor, _: f"×{factor:g}")
    axes.margins(y=0.1)
    in_percent(axes.yaxis)
    axes.grid()
    axes.set(xlabel="Time, against the strategy without the move", ylabel="Gain")
    notable = sorted(rows, key=lambda row: -abs(row.gain))
    name_points(axes, [(wording.bare(row.move), row.cost, row.gain) for row in notable], _NAMED)
