"""What a report holds, whatever it is about and whichever format it is written in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agent.task.notes import counted

# Evidence from fewer families of tasks than this is marked as thin.
ENOUGH_FAMILIES = 5

Tone = Literal["good", "bad", "plain"]
Draw = Callable[[Any], None]  # on one matplotlib Axes


def thinness(families: int, interval: tuple[float, float] | None = None, noun: str = "task") -> str:
    """Why evidence is thin, if it is."""
    if families < ENOUGH_FAMILIES:
        return f"only {counted(families, noun)}"
    return "the interval includes zero" if interval and interval[0] <= 0 <= interval[1] else ""


class Column(NamedTuple):
    heading: str
    form: Callable[[Any], str] = str


@dataclass(frozen=True)
class Table:
    """JSON and CSV have every row and field. A page has `columns` of the first `shown` rows."""

    row_type: Any  # a NamedTuple
    rows: Sequence[Any]
    columns: Mapping[str, Column]  # by field
    shown: int = 40


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    text: str
    figure: str  # the number that the sentence is about, for the margin
    tone: Tone = "plain"
    thin: str = ""  # why the evidence is thin, if it is
    evidence: Table  # the trials or runs behind it


@dataclass(frozen=True)
class Chart:
    draw: Draw
    height: float = 3.5  # inches
    wide: bool = False  # as the page; otherwise half as wide


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str  # its key in JSON, and what --table takes
    title: str
    caption: str
    table: Table
    charts: Sequence[Chart] = ()
    absent: str  # stands in for the rest when the table has no rows


@dataclass(frozen=True, kw_only=True)
class Report:
    kind: Literal["memory", "run", "campaign"]
    title: str
    subtitle: str
    totals: Mapping[str, int | float]
    findings: Sequence[Finding]
    no_findings: str
    sections: Sequence[Section]
    main_table: str  # the section that a CSV holds by default
    warnings: Sequence[str] = ()
    method: Sequence[str] = ()
    sources: Sequence[Path] = ()  # files that writing the report must not replace
