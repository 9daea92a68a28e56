"""A campaign's progress and figures, in lines of text."""

from collections.abc import Iterator, Sequence

from agent.task.notes import counted
from precedent.campaign.comparison import Comparison, Tally
from precedent.campaign.folder import Campaign
from precedent.campaign.results import Result
from precedent.campaign.summary import Rate, Spread, Summary

_FAILURES_SHOWN = 10


def span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f}s"
    minutes = round(seconds / 60)
    return f"{minutes}m" if minutes < 100 else f"{minutes // 60}h {minutes % 60:02}m"


def opening(campaign: Campaign, at_once: int, cores: int, seconds: float) -> Iterator[str]:
    plan, left = campaign.plan, len(campaign.pending)
    factors = [
        counted(len(plan.competitions), "competition"),
        counted(len(plan.seeds), "seed"),
        counted(plan.rounds, "round"),
        *([counted(len(plan.arms), "arm")] if len(plan.arms) > 1 else []),
    ]
    yield f"{' × '.join(factors)} = {counted(left + len(campaign.results), 'run')}."
    if any(each.mlebench for each in plan.competitions):
        for arm in plan.arms:
            searching = "on" if arm.research else "off"
            yield f"MLE-bench, arm {arm.name}: recall {arm.recall}, research {searching}."
    rest = f"The {left} left" if campaign.results else "They"
    pace = f"{at_once} at a time on {counted(cores, 'core')} each"
    yield f"{rest} will take about {span(seconds)}, {pace}."


def progress(campaign: Campaign, result: Result, seconds_left: float) -> str:
    finished, pending = len(campaign.results), len(campaign.pending)
    total = finished + pending
    what = f"failed. {result.problem}"
    if not result.failed:
        notes = [
            f"{result.metric} {result.score:.5g} in {span(result.seconds)}",
            result.medal and f"{result.medal} medal",
            result.model_lost and f"lost its model ({result.model_lost})",
        ]
        what = ", ".join(filter(None, notes))
    left = f" ({span(seconds_left)} left)" if pending else ""
    return f"[{finished:{len(str(total))}}/{total}] {result.slot}: {what}{left}"


def status(campaign: Campaign, summary: Summary) -> Iterator[str]:
    spent = f", {counted(summary.tokens, 'token')}" if summary.tokens else ""
    yield (
        f"{summary.finished} of {counted(summary.planned, 'run')} finished, "
        f"{summary.failed} failed, in {span(summary.seconds)}{spent}."
    )
    if not summary.rounds:
        return
    rounds = summary.rounds
    yield from _table(
        {
            "arm": [each.arm for each in rounds],
            "round": [str(each.round) for each in rounds],
            "runs": [str(each.runs) for each in rounds],
            "failed": [f"{each.failure_rate:.0%}" for each in rounds],
            "failed trials": [f"{each.trial_failure_rate:.0%}" for each in rounds],
            "lost model": [str(each.model_lost or "") for each in rounds],
            "any medal": [_rate(each.medal_rate) for each in rounds],
            "above median": [_rate(each.above_median_rate) for each in rounds],
            "time": [span(each.seconds) for each in rounds],
            "tokens": [f"{each.tokens:,}" if each.tokens else "" for each in rounds],
        }
    )
    metrics = {r.competition: r.metric for r in campaign.results if not r.failed}
    ungraded = {r.competition for r in campaign.results if not (r.failed or r.graded)}
    names = list(dict.fromkeys(name for each in rounds for name in each.scores))
    for arm in dict.fromkeys(each.arm for each in rounds):
        scores = {
            f"round {each.round}": [_spread(each.scores.get(name)) for name in names]
            for each in rounds
            if each.arm == arm
        }
        labels = [metrics.get(name, "") + " (validation)" * (name in ungraded) for name in names]
        title = f"competition ({arm})" if len(campaign.plan.arms) > 1 else "competition"
        yield from _table({title: names, "metric": labels, **scores})
    judged = {
        f"{each.arm}, round {each.round} against 1": each.against_first_round
        for each in rounds
        if each.against_first_round
    }
    first = campaign.plan.arms[0].name
    judged |= {f"{first} against {arm}": it for arm, it in summary.against_first_arm.items()}
    yield from _tallies([row for title, it in judged.items() for row in _parts(it, f"{title}: ")])
    yield from _remarks(summary)


def _remarks(summary: Summary) -> Iterator[str]:
    if summary.exceptions or summary.unranked or summary.failures:
        yield ""
    yield from _exceptions(summary.exceptions)
    if summary.unranked:
        yield (
            f"Counted as no medal, for want of a leaderboard: {', '.join(summary.unranked)}. "
            "`mlebench grade` can rank them from submissions.jsonl."
        )
    for result in summary.failures[:_FAILURES_SHOWN]:
        yield f"Failed: {result.slot}: {result.problem}"
    if summary.failed > _FAILURES_SHOWN:
        yield f"results.csv has {summary.failed - _FAILURES_SHOWN} more failures."


def compared(comparison: Comparison) -> Iterator[str]:
    yield "A against B. A win is A's, and an error ratio under 1 means that A is better."
    yield from _tallies([*comparison.competitions.items(), *_parts(comparison, "")])
    yield ""
    if comparison.unpaired:
        yield f"Left out, with no partner: {counted(comparison.unpaired, 'run')}."
    yield from _exceptions(comparison.exceptions)
    yield from [f"Regression: {text}" for text in comparison.regressions] or ["No regression."]


def _exceptions(names: Sequence[str]) -> Iterator[str]:
    if names:
        yield f"Outside MLE-bench's rules, so not comparable with its figures: {', '.join(names)}."


def _parts(comparison: Comparison, prefix: str) -> list[tuple[str, Tally]]:
    parts = {
        "new": comparison.new,
        "seen": comparison.seen,
        "all": comparison.overall if comparison.new and comparison.seen else None,
        "model lost": comparison.model_lost,
    }
    return [(f"{prefix}{name} data" if name in ("new", "seen") else f"{prefix}{name}", tally)
            for name, tally in parts.items() if tally]  # fmt: skip


def _tallies(rows: Sequence[tuple[str, Tally]]) -> Iterator[str]:
    tallies = [tally for _, tally in rows]
    if tallies:
        yield from _table(
            {
                "": [title for title, _ in rows],
                "wins": [str(tally.wins) for tally in tallies],
                "ties": [str(tally.ties) for tally in tallies],
                "losses": [str(tally.losses) for tally in tallies],
                "error ratio": [f"{tally.error_ratio:.3f}" for tally in tallies],
                "90% interval": [
                    "{:.3f} to {:.3f}".format(*tally.interval_90) if tally.pairs > 1 else ""
                    for tally in tallies
                ],
            }
        )


def _rate(rate: Rate | None) -> str:
    if rate is None:
        return ""
    error = "" if rate.standard_error is None else f" ± {100 * rate.standard_error:.1f}"
    return f"{rate.mean:.1%}{error}"


def _spread(spread: Spread | None) -> str:
    if spread is None or spread.mean is None:
        return "failed" if spread else ""
    deviation = "" if spread.deviation is None else f" ± {spread.deviation:.2g}"
    return f"{spread.mean:.5g}{deviation}" + f" ({spread.failed} failed)" * bool(spread.failed)


def _table(columns: dict[str, list[str]]) -> Iterator[str]:
    """After a blank line, and without the columns that are empty."""
    kept = [[title, *cells] for title, cells in columns.items() if any(cells)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in kept]
    yield ""
    yield from ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
