"""Which precedents helped the runs that followed them, and which hurt."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from agent.task.notes import counted
from precedent.report import wording
from precedent.report.axes import height_for, legend_above, name_rows
from precedent.report.citing import Citations
from precedent.report.document import Chart, Column, Finding, Section, Table, thinness
from precedent.report.palette import BAD, FAINT, GOOD
from replay.credit import Credit

_DRAWN = 12


class PrecedentRow(NamedTuple):
    item: str
    kind: str
    precedent: str
    gain: float
    families: int
    helped: int
    hurt: int
    status: str


def findings(credits: Sequence[Credit], cite: Citations) -> list[Finding]:
    """The one that helped on most tasks, and the one that hurt on most, where that was the rule."""
    helpers = [c for c in credits if c.helped > c.hurt and c.gain > 0]
    harmers = [c for c in credits if c.hurt > c.helped and c.gain < 0]
    chosen = [
        *sorted(helpers, key=lambda c: c.hurt - c.helped)[:1],
        *sorted(harmers, key=lambda c: c.helped - c.hurt)[:1],
    ]
    found = []
    for credit in chosen:
        good, tasks = credit.gain > 0, counted(credit.families, "task")
        name = cite.label(credit.item).removeprefix("+ ")
        found.append(
            Finding(
                kind="precedent",
                text=f"The {'most useful' if good else 'most misleading'} precedent is the "
                f"{credit.kind} {name}: recalled on {tasks}, it helped on {credit.helped:,} and "
                f"hurt on {credit.hurt:,}." + " It has been retired." * credit.retired,
                figure=f"{(credit.helped if good else credit.hurt) / credit.families:.0%}",
                tone="good" if good else "bad",
                thin=thinness(credit.families),
                evidence=cite.table(cite.followed.get(key, "") for key in credit.recalls),
            )
        )
    return found


def section(credits: Sequence[Credit], cite: Citations, statuses: Mapping[str, str]) -> Section:
    rows = [
        PrecedentRow(
            item=credit.item,
            kind=credit.kind,
            precedent=cite.label(credit.item),
            gain=credit.gain,
            families=credit.families,
            helped=credit.helped,
            hurt=credit.hurt,
            status=statuses.get(credit.item, "active"),
        )
        for credit in sorted(credits, key=lambda credit: -credit.families)
    ]
    drawn = sorted(rows[:_DRAWN], key=lambda row: row.hurt - row.helped)
    columns = {
        "precedent": Column("Precedent"),
        "families": Column("Tasks"),
        "helped": Column("Helped"),
        "hurt": Column("Hurt"),
        "gain": Column("Gain", wording.signed),
        "status": Column("Status", lambda status: status.replace("active", "")),
    }
    return Section(
        name="precedents",
        title="Precedents that helped or hurt",
        caption="What runs recalled most often, and what came of it.",
        table=Table(PrecedentRow, rows, columns),
        charts=[Chart(partial(_draw, drawn), height_for(len(drawn)))],
        absent="No run has yet followed a precedent and measured the outcome.",
    )


def _draw(rows: Sequence[PrecedentRow], axes: Any) -> None:
    places, helped = range(len(rows)), [row.helped for row in rows]
    idle = [row.families - row.helped - row.hurt for row in rows]
    bars = [
        axes.barh(places, [-row.hurt for row in rows], 0.66, color=BAD),
        axes.barh(places, helped, 0.66, color=GOOD),
        axes.barh(places, idle, 0.66, helped, color=FAINT),
    ]
    legend_above(axes, bars, ["hurt", "helped", "neither"])
    name_rows(axes, [row.precedent for row in rows])
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.xaxis.set_major_formatter(lambda tasks, _: f"{abs(tasks):g}")
    axes.grid(axis="x")
    axes.set_xlabel("Tasks")
