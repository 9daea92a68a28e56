"""A campaign's comparisons: between its arms, and between its rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from agent.task.notes import counted
from precedent.campaign.comparison import Comparison, Tally
from precedent.campaign.results import Result
from precedent.campaign.summary import Summary
from precedent.report import wording
from precedent.report.axes import height_for, in_percent, legend_above, name_rows
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from precedent.report.palette import BAD, GOOD, MUTED, SERIES

_DRAWN = 40  # competitions


@dataclass(frozen=True)
class Contest:
    ours: str  # an arm, or a round of one
    theirs: str
    comparison: Comparison
    overall: Tally
    runs: Sequence[Result]


class RoundRow(NamedTuple):
    arm: str
    round: int
    error_ratio: float
    low: float
    high: float


class CompetitionRow(NamedTuple):
    comparison: str
    competition: str
    error_ratio: float
    wins: int
    ties: int
    losses: int


def of(summary: Summary, results: Sequence[Result], first: str) -> list[Contest]:
    found = []
    for other, comparison in summary.against_first_arm.items():
        if overall := comparison.overall:
            runs = [run for run in results if run.arm in (first, other)]
            found.append(Contest(f"the arm “{first}”", f"“{other}”", comparison, overall, runs))
    for last in {each.arm: each for each in summary.rounds}.values():
        if (since := last.against_first_round) and since.overall:
            runs = [run for run in results if run.arm == last.arm and run.round in (1, last.round)]
            ours = f"round {last.round} of “{last.arm}”"
            found.append(Contest(ours, "its first round", since, since.overall, runs))
    return found


def finding(contest: Contest, evidence: Table) -> Finding:
    tally, comparison = contest.overall, contest.comparison
    change, competitions = tally.error_ratio - 1, len(comparison.competitions)
    low, high = (end - 1 for end in tally.interval_90)
    ends = (-high, -low) if change <= 0 else (low, high)
    text = (
        f"Against {contest.theirs}, {contest.ours} has {wording.percent(abs(change))} "
        f"{'less' if change <= 0 else 'more'} error ({counted(competitions, 'competition')}, "
        f"interval {wording.interval(*ends)}). Run for run, it won {tally.wins:,}, tied "
        f"{tally.ties:,} and lost {tally.losses:,}."
    )
    if comparison.seen and comparison.new:
        text += f" On new data alone, the change is {wording.change(comparison.new.error_ratio)}."
    elif comparison.seen:
        text += " All of this is on data that a memory had seen."
    return Finding(
        kind="comparison",
        text=text,
        figure=wording.signed(change),
        tone="good" if change < 0 else "bad",
        thin=thinness(competitions, (low, high), "competition"),
        evidence=evidence,
    )


def curve(summary: Summary) -> Section:
    rows = [
        RoundRow(each.arm, each.round, tally.error_ratio, *tally.interval_90)
        for each in summary.rounds
        if each.against_first_round and (tally := each.against_first_round.overall)
    ]
    columns = {
        "arm": Column("Arm"),
        "round": Column("Round"),
        "error_ratio": Column("Error", wording.change),
        "low": Column("From", wording.change),
        "high": Column("To", wording.change),
    }
    return Section(
        name="curve",
        title="Learning curve",
        caption="Measured: each arm's error against its own first round, with a 90% interval.",
        table=Table(RoundRow, rows, columns),
        charts=[Chart(partial(_draw_curve, rows))],
        absent="It takes a second round. Start a campaign with --rounds 2 or more.",
    )


def by_competition(contests: Sequence[Contest]) -> Section:
    groups = [
        [
            CompetitionRow(
                f"{c.ours} against {c.theirs}", name, t.error_ratio, t.wins, t.ties, t.losses
            )
            for name, t in sorted(c.comparison.competitions.items(), key=lambda e: e[1].error_ratio)
        ]
        for c in contests
    ]
    first = groups[0] if groups else []
    drawn = first if len(first) <= _DRAWN else first[: _DRAWN // 2] + first[-_DRAWN // 2 :]
    columns = {
        "competition": Column("Competition"),
        "error_ratio": Column("Error", wording.change),
        "wins": Column("Wins"),
        "ties": Column("Ties"),
        "losses": Column("Losses"),
        "comparison": Column("Comparison"),
    }
    extremes = f" The {_DRAWN // 2} at either end are drawn." if drawn != first else ""
    return Section(
        name="competitions",
        title="Competition by competition",
        caption=f"The change in error for {first[0].comparison}.{extremes}" if first else "",
        table=Table(CompetitionRow, [row for rows in groups for row in rows], columns, shown=200),
        charts=[Chart(partial(_draw_competitions, drawn), max(2.6, height_for(len(drawn))))],
        absent="There is no second arm or round to compare with.",
    )


def _draw_curve(rows: Sequence[RoundRow], axes: Any) -> None:
    lines = {}
    for place, arm in enumerate(dict.fromkeys(row.arm for row in rows)):
        own = [RoundRow(arm, 1, 1, 1, 1), *(row for row in rows if row.arm == arm)]
        rounds, colour = [row.round for row in own], SERIES[place % len(SERIES)]
        [lines[arm]] = axes.plot(rounds, [row.error_ratio - 1 for row in own], "o-", color=colour)
        band = [row.low - 1 for row in own], [row.high - 1 for row in own]
        axes.fill_between(rounds, *band, color=colour, alpha=0.15, lw=0)
    legend_above(axes, list(lines.values()), list(lines))
    axes.locator_params(axis="x", integer=True)
    in_percent(axes.yaxis)
    axes.grid(axis="y")
    axes.set(xlabel="Round", ylabel="Change in error (lower is better)")


def _draw_competitions(rows: Sequence[CompetitionRow], axes: Any) -> None:
    changes = [row.error_ratio - 1 for row in rows]
    axes.barh(range(len(rows)), changes, 0.66, color=[GOOD if c < 0 else BAD for c in changes])
    axes.axvline(0, color=MUTED, lw=0.8)
    name_rows(axes, [row.competition for row in rows])
    in_percent(axes.xaxis)
    axes.grid(axis="x")
    axes.set_xlabel("Change in error (lower is better)")
