"""The report on one campaign, finished or not, from its folder alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agent.task.notes import counted
from precedent.campaign.folder import RESULTS, STATE, Campaign, load
from precedent.campaign.results import Result
from precedent.campaign.summary import Rate, RoundSummary, Summary, summarise
from precedent.report import contests, wording
from precedent.report.document import Column, Finding, Report, Section, Table

_ENOUGH_SEEDS = 3  # as MLE-bench asks


class RunRow(NamedTuple):
    competition: str
    seed: int
    round: int
    arm: str
    status: str
    metric: str
    score: float | None
    graded: bool
    medal: str
    seen: bool
    trials: int
    seconds: float
    tokens: int
    folder: str  # inside the campaign's


class ScoreRow(NamedTuple):
    competition: str
    arm: str
    round: int
    metric: str
    mean: float | None
    deviation: float | None
    runs: int
    failed: int


def campaign_report(folder: Path) -> Report:
    campaign = load(folder)
    summary, plan, results = summarise(campaign), campaign.plan, campaign.results
    arms = ", ".join(f"{arm.name} (--recall {arm.recall})" for arm in plan.arms)
    every = contests.of(summary, results, plan.arms[0].name)
    latest = {each.arm: each for each in summary.rounds}.values()
    return Report(
        kind="campaign",
        title=campaign.folder.name,
        subtitle=f"{counted(len(plan.competitions), 'competition')} × "
        f"{counted(len(plan.seeds), 'seed')} × {counted(plan.rounds, 'round')}. "
        f"Arms: {arms}.",
        totals={
            "runs": summary.finished,
            "planned_runs": summary.planned,
            "failed_runs": summary.failed,
            "trials": sum(result.trials for result in results),
            "seconds": round(summary.seconds),
            "tokens": summary.tokens,
        },
        findings=[
            *(contests.finding(contest, _runs(contest.runs)) for contest in every),
            *(_medals(each, each.medal_rate, campaign) for each in latest if each.medal_rate),
            *_completion(summary, results),
        ],
        no_findings="No run has ended yet.",
        warnings=_warnings(summary, results),
        sections=[
            contests.curve(summary),
            contests.by_competition(every),
            _scores(summary),
            Section(
                name="runs",
                title="Runs",
                caption="For the story of one, give its folder to: precedent report --run DIR",
                table=_runs(results, shown=20),
                absent="No run has ended.",
            ),
        ],
        main_table="runs",
        method=[
            "Error is a score's distance from perfect. Runs are paired by competition and seed, "
            "and a change is the geometric mean of the ratios of their errors, with a 90% interval "
            "from resampling competitions.",
            "A failed run counts as twice the error of a finished one, and no ratio counts below a "
            "half. A pair in which a run lost its language model is left out.",
            "Data is seen when either run of a pair could recall earlier work on it. Only new data "
            "shows whether experience carries over.",
        ],
        sources=[folder / name for name in (STATE, RESULTS, "summary.json")],
    )


def _runs(results: Sequence[Result], shown: int = 25) -> Table:
    """Without `problem`, since a run's last words may quote its data."""
    rows = [
        RunRow._make(
            (*(getattr(result, name) for name in RunRow._fields[:-1]), result.slot.path.as_posix())
        )
        for result in results
    ]
    columns = {
        "competition": Column("Competition"),
        "arm": Column("Arm"),
        "round": Column("Round"),
        "seed": Column("Seed"),
        "metric": Column("Metric"),
        "score": Column("Score", wording.score),
        "medal": Column("Medal"),
        "status": Column("Ended", lambda status: "" if status == "done" else status),
        "trials": Column("Trials"),
        "seconds": Column("Time", wording.seconds),
    }
    return Table(RunRow, rows, columns, shown)


def _medals(last: RoundSummary, rate: Rate, campaign: Campaign) -> Finding:
    ranked = {each.name for each in campaign.plan.competitions if each.mlebench}
    runs = [r for r in campaign.results if (r.arm, r.round) == (last.arm, last.round)]
    error = rate.standard_error
    spread = "" if error is None else f", standard error {wording.percent(error)}"
    seeds = counted(rate.seeds, "seed")
    return Finding(
        kind="medals",
        text=f"In round {last.round}, the arm “{last.arm}” won a medal on {rate.mean:.0%} of "
        f"{counted(len(ranked), 'MLE-bench competition')} ({seeds}{spread}).",
        figure=f"{rate.mean:.0%}",
        tone="good" if rate.mean else "plain",
        thin=f"only {seeds}" if rate.seeds < _ENOUGH_SEEDS else "",
        evidence=_runs([run for run in runs if run.competition in ranked]),
    )


def _completion(summary: Summary, results: Sequence[Result]) -> list[Finding]:
    if not results:
        return []
    good = summary.finished - summary.failed
    return [
        Finding(
            kind="completion",
            text=f"Of {counted(summary.finished, 'run')}, {good:,} ended with a score"
            + (f" and {summary.failed:,} failed." if summary.failed else "."),
            figure=f"{good}/{summary.finished}",
            tone="bad" if summary.failed else "plain",
            evidence=_runs(summary.failures or results),
        )
    ]


def _warnings(summary: Summary, results: Sequence[Result]) -> list[str]:
    ungraded = sorted({r.competition for r in results if not r.failed and not r.graded})
    pending = counted(summary.planned - summary.finished, "run")
    lost = sum(each.model_lost for each in summary.rounds)
    said = {
        f"The campaign is unfinished, with {pending} to go.": summary.finished < summary.planned,
        f"Without private answers, these have validation scores: {', '.join(ungraded)}.": ungraded,
        f"Exceptions to MLE-bench's rules: {'; '.join(summary.exceptions)}.": summary.exceptions,
        f"No leaderboard is known for: {', '.join(summary.unranked)}.": summary.unranked,
        f"The language model was lost in {counted(lost, 'run')}.": lost,
    }
    return [text for text, holds in said.items() if holds]


def _scores(summary: Summary) -> Section:
    rows = [
        ScoreRow(name, each.arm, each.round, s.metric, s.mean, s.deviation, s.runs, s.failed)
        for each in summary.rounds
        for name, s in each.scores.items()
    ]
    columns = {
        "competition": Column("Competition"),
        "arm": Column("Arm"),
        "round": Column("Round"),
        "metric": Column("Metric"),
        "mean": Column("Mean", wording.score),
        "deviation": Column("Deviation", "{:.2g}".format),
        "runs": Column("Runs"),
        "failed": Column("Failed", lambda failed: str(failed or "")),
    }
    return Section(
        name="scores",
        title="Scores",
        caption="Over the seeds that finished.",
        table=Table(ScoreRow, sorted(rows, key=lambda row: row.competition), columns, shown=400),
        absent="No run has ended.",
    )
