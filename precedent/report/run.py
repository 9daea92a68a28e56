"""The report on one run, from its folder alone."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agent.candidates import Outcome
from agent.journal import read_json, read_outcomes
from agent.results import FORMAT
from agent.task.notes import counted
from failure_taxonomy.classifier import classify
from memory.errors import InputError
from precedent.report import lineage, wording
from precedent.report.document import Chart, Column, Finding, Report, Section, Table, Tone
from precedent.report.timeline import TrialRow, draw_timeline


class MemberRow(NamedTuple):
    strategy_id: str
    strategy: str
    weight: float
    score: float | None


class RecalledRow(NamedTuple):
    item: str
    kind: str
    precedent: str
    gain: float | None
    reason: str
    tasks: tuple[str, ...]


def run_report(folder: Path) -> Report:
    if not (folder / "result.json").is_file():
        if (folder / "run.json").is_file():
            raise InputError(f"The run in {folder} has not ended. Wait for it, or --resume it.")
        raise InputError(f"{folder} is not a run: it has no result.json. Give a run's --out.")
    result = read_json(folder / "result.json", FORMAT)
    try:
        return _report(folder, result, list(read_outcomes(folder)))
    except (KeyError, TypeError) as error:
        raise InputError(f"The run in {folder} is damaged ({error!r}).") from None


def _report(folder: Path, result: Mapping[str, Any], outcomes: Sequence[Outcome]) -> Report:
    weights = {member["strategy"]: member["weight"] for member in result["blend"]}
    rows = [_row(outcome, weights) for outcome in outcomes]
    strategies = {o.trial.strategy_id: o.candidate.strategy for o in outcomes}
    tree = lineage.deepest(outcome.trial for outcome in outcomes)
    metric, budget = result["metric"], result["budget"]
    limit = f"a budget of {wording.seconds(budget)}" if budget else "a fixed number of trials"
    stopped = ["The run was interrupted. Pass --resume to continue it."] * result["interrupted"]
    return Report(
        kind="run",
        title=result["name"],
        subtitle=f"Scored by {metric}, where {_better(result)} is better. Run with {limit}, "
        f"seed {result['seed']} and --recall {result['recall']}.",
        totals={
            "trials": result["trials"],
            "failed_trials": result["failed_trials"],
            "precedents": len(result["precedents"]),
            "blend_members": len(weights),
            "seconds": round(result["seconds"]),
        },
        findings=[*_score_findings(result, rows), *_search_findings(result, rows)],
        no_findings="No trial finished. Give the run a longer --budget.",
        warnings=[*stopped, *result["warnings"]],
        sections=[
            _progress(result, rows),
            lineage.section(tree, strategies, metric, "this run"),
            _blend(result),
            _precedents(result),
            Section(
                name="trials",
                title="Why each candidate was tried",
                caption="In the order that they ended. A pruned trial was clearly behind after "
                "its first folds, and a stopped one met the end of the run.",
                table=_trials(rows, metric, shown=2000),
                absent="No trial ended.",
            ),
        ],
        main_table="trials",
        method=[
            "The search chose by validation scores, so they are somewhat optimistic. A grade is "
            "not: the private answers are read only after the submission is final.",
            "Error is a score's distance from perfect. Loss is the smooth measure that runs "
            "select by.",
        ],
        sources=[
            folder / name for name in ("result.json", "run.json", "submission.csv", "trace.md")
        ],
    )


def _better(result: Mapping[str, Any]) -> str:
    return "lower" if result["lower_is_better"] else "higher"


def _row(outcome: Outcome, weights: Mapping[str, float]) -> TrialRow:
    trial = outcome.trial
    return TrialRow(
        trial=trial.id,
        ended_at=trial.ended_at,
        strategy_id=trial.strategy_id,
        strategy=outcome.candidate.strategy.label,
        state=trial.state,
        score=trial.score,
        error=trial.error,
        folds=trial.folds,
        rows=trial.rows,
        seconds=trial.seconds,
        source=trial.source,
        reason=trial.reason,
        parent_id=trial.parent_id,
        change=trial.change,
        weight=weights.get(trial.strategy_id) if trial.state == "done" else None,
        # The category alone, since a log may quote the data.
        failure=classify(outcome.log).category if trial.state == "failed" else "",
    )


def _trials(rows: Sequence[TrialRow], metric: str, shown: int = 25) -> Table:
    columns = {
        "ended_at": Column("At", wording.seconds),
        "strategy": Column("Strategy"),
        "score": Column(metric, wording.score),
        "state": Column("Ended", lambda state: "" if state == "done" else state),
        "failure": Column("Failure"),
        "source": Column("From"),
        "reason": Column("Why"),
    }
    if len({row.rows for row in rows}) > 1:
        columns["rows"] = Column("Rows", "{:,}".format)
    return Table(TrialRow, rows, columns, shown)


def _score_findings(result: Mapping[str, Any], rows: Sequence[TrialRow]) -> list[Finding]:
    if not (best := result["best_single"]):
        return []
    metric, blended = result["metric"], wording.score(result["validation_score"])
    members = _trials([row for row in rows if row.weight], metric)
    text = f"The submission has a validation {metric} of {blended}"
    if len(result["blend"]) > 1:
        text += f", from a blend of {len(result['blend'])} strategies"
    text += f". The best single strategy, {best['label']}, has {wording.score(best['score'])}."
    found = [Finding(kind="score", text=text, figure=blended, evidence=members)]
    if grade := result.get("grade"):
        if grade["valid"]:
            rank = ", above the median" if grade.get("above_median") else ""
            rank = f", which earns a {grade['medal']} medal" if grade["medal"] else rank
            figure = wording.score(grade["score"])
            text = f"On the private answers it scores {figure}{rank}."
        else:
            figure, text = "invalid", f"The grader refused the submission: {grade['reason']}"
        tone: Tone = "good" if grade["medal"] else "plain" if grade["valid"] else "bad"
        found.append(Finding(kind="grade", text=text, figure=figure, tone=tone, evidence=members))
    return found


def _search_findings(result: Mapping[str, Any], rows: Sequence[TrialRow]) -> list[Finding]:
    metric, found = result["metric"], []
    recalled = [row for row in rows if row.source == "memory" and row.state != "stopped"]
    if used := result["precedents"]:
        helped = sum((each["gain"] or 0) > 0 for each in used)
        found.append(
            Finding(
                kind="precedents",
                text=f"The run followed {counted(len(used), 'precedent')}, of which "
                f"{helped} helped.",
                figure=f"{helped}/{len(used)}",
                tone="good" if helped else "plain",
                evidence=_trials(recalled, metric),
            )
        )
    if failed := [row for row in rows if row.state == "failed"]:
        causes = Counter(row.failure for row in failed).most_common()
        found.append(
            Finding(
                kind="failures",
                text=f"Of {counted(result['trials'], 'trial')}, {len(failed)} failed: "
                f"{', '.join(f'{number} {cause}' for cause, number in causes)}.",
                figure=f"{len(failed)}/{result['trials']}",
                tone="bad",
                evidence=_trials(failed, metric),
            )
        )
    return found


def _progress(result: Mapping[str, Any], rows: Sequence[TrialRow]) -> Section:
    best: dict[str, float] = {}
    records = []
    for row in rows:
        if row.error is not None and row.error < best.get(row.folds, math.inf):
            best[row.folds] = row.error
            records.append(row)
    label = f"Validation {result['metric']} ({_better(result)} is better)"
    draw = partial(draw_timeline, rows, records, result["validation_score"], label)
    return Section(
        name="progress",
        title="Score over time",
        caption="Each finished trial, by where its candidate came from. The line is the "
        "best so far."
        + " Scores on a subset of the rows are hollow, and do not compare with the others."
        * (len(best) > 1),
        table=_trials(records, result["metric"]),
        charts=[Chart(draw, 3.9)],
        absent="No trial finished.",
    )


def _blend(result: Mapping[str, Any]) -> Section:
    rows = [MemberRow(m["strategy"], m["label"], m["weight"], m["score"]) for m in result["blend"]]
    columns = {
        "strategy": Column("Strategy"),
        "weight": Column("Weight", "{:.0%}".format),
        "score": Column(f"{result['metric']} alone", wording.score),
    }
    return Section(
        name="blend",
        title="The blend",
        caption="What the submission is made of.",
        table=Table(MemberRow, rows, columns),
        absent="No trial finished.",
    )


def _precedents(result: Mapping[str, Any]) -> Section:
    rows = [
        RecalledRow(p["item"], p["kind"], p["label"], p["gain"], p["reason"], tuple(p["tasks"]))
        for p in result["precedents"]
    ]
    columns = {
        "precedent": Column("Precedent"),
        "gain": Column("Gain", wording.signed),
        "reason": Column("Why"),
        "tasks": Column("Learnt on", lambda names: ", ".join(names[:3]) + ", …" * (len(names) > 3)),
    }
    return Section(
        name="precedents",
        title="Precedents",
        caption="What the memory proposed, and the share of the loss that each saved here.",
        table=Table(RecalledRow, rows, columns),
        absent="The run followed none.",
    )
