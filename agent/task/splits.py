"""Finds how the test rows were set apart: at random, by group or by time."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agent.settings import TaskOptions
from agent.task import dates
from agent.task.cells import for_each_distinct
from agent.task.model import Split
from agent.task.notes import Notes, counted, listed
from agent.task.tables import name_words
from memory.errors import InputError

_UNITS = {
    "year": {"year", "yr", "yyyy"},
    "quarter": {"quarter", "qtr"},
    "month": {"month", "mnth", "mon", "mo"},
    "week": {"week", "wk"},
    "day": {"day", "dom"},
    "hour": {"hour", "hr"},
    "minute": {"minute"},
}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "period", "step", "epoch", "season", "ts"}
_ROW_TIME_WORDS = {"date", "datetime", "timestamp", "time", "month", "week", "period", "snapshot"}
_SAYS_TIME = re.compile(
    r"chronolog|by (?:time|date)|time[- ](?:based|order|split)|temporal(?:ly)? (?:split|order)"
    r"|\btest\b[^.]{0,60}\b(?:later|after|follows|future|most recent|subsequent)\b",
    re.I,
)
_SAYS_GROUP = re.compile(
    r"(?:split|divided|separated|partitioned|grouped|held out) (?:is |was )?by|never appears?"
    r"|\bunseen\b|absent from|not? [^.]{0,60}(?:appears? in|in both)|disjoint",
    re.I,
)
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": dates.DAY, "w": 7 * dates.DAY}
_SECONDS |= {"mo": 28 * dates.DAY, "y": 365 * dates.DAY}

Clock = tuple[tuple[str, ...], np.ndarray, bool]  # columns, a time for each row, in seconds?


def find_split(
    train: pd.DataFrame, test: pd.DataFrame, options: TaskOptions, description: str, notes: Notes
) -> Split:
    """`options` names its columns as `train` spells them; "" rules that kind of split out."""
    if options.time_column and options.group_column:
        raise InputError("Give --time-column or --group-column, not both.")
    if options.time_column:
        return _by_time(_named_clock(train, options.time_column), len(train), options.gap, notes)
    if options.group_column:
        split = _by_group(train[options.group_column])
    elif options.time_column is None and (clock := _clock(train, test, description, notes)):
        return _by_time(clock, len(train), options.gap, notes)
    elif options.group_column is None and (group := _group(train, test, description)):
        notes.because(f"split: by {group!r}", "its values repeat, yet the test rows have new ones")
        split = _by_group(train[group])
    else:
        why = "no column sets the test rows apart" if len(test) else "nothing shows a time order"
        if "" not in (options.time_column, options.group_column):
            notes.because("split: random", f"{why}; see --time-column and --group-column")
        split = Split()
    if options.gap:
        raise InputError("--gap needs a time order. Name its column with --time-column.")
    return split


def _by_group(cells: pd.Series) -> Split:
    codes, groups = pd.factorize(cells)
    if len(groups) < 2:
        raise InputError(f"{cells.name!r} holds one group only. Give another --group-column.")
    lone = codes < 0
    codes[lone] = len(groups) + np.arange(lone.sum())
    return Split(kind="group", keys=codes, columns=(str(cells.name),))


def _by_time(clock: Clock, rows: int, gap: str | None, notes: Notes) -> Split:
    columns, times, in_seconds = clock
    times = times[:rows]
    if not _spread(times):
        raise InputError(f"{listed(columns)} holds no two different times. Check --time-column.")
    if (undated := np.isnan(times)).any():
        notes.warn(
            f"The time is missing in {counted(undated.sum(), 'row')}, so the earliest is used."
        )
        times = np.where(undated, np.nanmin(times), times)
    length = _gap(gap, in_seconds) if gap else 0.0
    if length >= np.ptp(times):
        raise InputError(f"--gap {gap} is as long as the whole table. Give a shorter one.")
    return Split(kind="time", keys=times, columns=columns, gap=length)


def _gap(text: str, in_seconds: bool) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    if found and not found[2]:
        return float(found[1]) * (dates.DAY if in_seconds else 1)
    units = [size for unit, size in _SECONDS.items() if found and found[2].startswith(unit)]
    if not (found and units and in_seconds):
        how = "12h, 7d, 2w or 3mo" if in_seconds else "a plain number, in the time column's unit"
        raise InputError(f"Cannot read --gap {text!r}. Write it as {how}.")
    return float(found[1]) * units[0]


def _spread(times: np.ndarray) -> bool:
    return not np.isnan(times).all() and np.nanmin(times) < np.nanmax(times)


def _values(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "M":
        return dates.seconds(cells)
    if cells.dtype.kind == "f":
        return cells.to_numpy()
    months = {name: float(place) for place, name in enumerate(dates.MONTHS, 1)}
    return for_each_distinct(
        cells, lambda names: names.astype("str").str[:3].str.lower().map(months).to_numpy(float)
    )


def _named_clock(rows: pd.DataFrame, name: str) -> Clock:
    if rows[name].dtype.kind not in "fM":
        raise InputError(
            f"--time-column {name!r} holds neither dates nor numbers, but "
            f"{listed(rows[name].dropna().unique(), 3)}. Write its dates as 2024-01-31."
        )
    return (name,), _values(rows[name]), rows[name].dtype.kind == "M"


def _calendar(rows: pd.DataFrame) -> Clock | None:
    """A time that is spread over columns for the year, the month and so on."""
    named: dict[str, str] = {}
    for name in sorted(rows.columns, key=len):
        parts = set(name_words(name))
        units = [unit for unit, spellings in _UNITS.items() if parts & spellings]
        if len(units) == 1 and rows[name].dtype.kind != "M":
            named.setdefault(units[0], name)
    found = {unit: _values(rows[named[unit]]) for unit in _UNITS if unit in named}
    found = {unit: values for unit, values in found.items() if not np.isnan(values).all()}
    if "month" in found:
        found = {unit: found[unit] for unit in found if unit not in {"quarter", "week"}}
    if len(found) < 2:
        return None
    columns = tuple(named[unit] for unit in found)
    if "year" in found and "month" in found:
        times = dates.from_calendar(found["year"], found["month"], found.get("day", np.array(1)))
        if np.isnan(times).mean() < 0.05:
            return columns, times + 3600 * found.get("hour", 0) + 60 * found.get("minute", 0), True
    times = np.zeros(len(rows))
    for values in found.values():
        times = times * (np.nanmax(values) - np.nanmin(values) + 1) + values
    return columns, times, False


def _timely(name: str) -> bool:
    return not _TIME_WORDS.union(*_UNITS.values()).isdisjoint(name_words(name))


def _clocks(rows: pd.DataFrame, any_number: bool) -> Iterator[Clock]:
    yield from (_named_clock(rows, name) for name in rows if rows[name].dtype.kind == "M")
    if calendar := _calendar(rows):
        yield calendar
    numeric = [name for name in rows if rows[name].dtype.kind == "f"]
    named = [name for name in numeric if _timely(name)]
    yield from (_named_clock(rows, name) for name in named + (numeric if any_number else []))
    for name, cells in rows.items():  # periods that sort by their spelling, such as 2019/20
        if cells.dtype == "category" and _timely(str(name)):
            yield (str(name),), cells.cat.codes.where(cells.notna()).to_numpy(float), False


def _clock(train: pd.DataFrame, test: pd.DataFrame, description: str, notes: Notes) -> Clock | None:
    if test.empty:
        return _own_clock(train, notes)
    said = bool(_SAYS_TIME.search(description))
    names = [name for name in train if said or train[name].dtype.kind == "M" or _timely(name)]
    rows = pd.concat([train[names], test[names]], ignore_index=True)
    # Where the description speaks of time, series may end on different days.
    for overlap, any_number in ((0.01, said), (0.25, False))[: 1 + said]:
        for clock in _clocks(rows, any_number):
            past, future = np.split(clock[1], [len(train)])
            if not _spread(past) or max(np.isnan(past).mean(), np.isnan(future).mean()) > 0.2:
                continue
            last = np.nanquantile(past, 1 - overlap)
            if np.nanquantile(future, overlap) >= last and (future > last).mean() > 0.5:
                notes.because(f"split: by time, in {listed(clock[0])}", "the test rows come later")
                return clock
    return None


def _own_clock(train: pd.DataFrame, notes: Notes) -> Clock | None:
    """With no test rows: a date that the rows are sorted by, or that is named as their own."""
    for name in train:
        cells = train[name]
        if cells.dtype.kind != "M" or cells.isna().mean() > 0.05 or cells.nunique() < 3:
            continue
        in_order = cells.dropna().is_monotonic_increasing or cells.dropna().is_monotonic_decreasing
        if in_order or set(name_words(name)) <= _ROW_TIME_WORDS:
            why = "the rows are sorted by it" if in_order else "it dates each row"
            notes.because(
                f"split: by time, in {name!r}", f"{why}; --time-column names another, or none"
            )
            return _named_clock(train, name)
    return None


def _group(train: pd.DataFrame, test: pd.DataFrame, description: str) -> str | None:
    sentences = re.split(r"(?<=[.!?])\s+", description)
    said = set(name_words(" ".join(filter(_SAYS_GROUP.search, sentences))))
    found = []
    for name in train if len(test) else ():
        glimpse = train[name].head(20_000)  # rules out most columns cheaply
        if test[name].head(200).isin(glimpse.dropna().unique()).mean() > 0.1 or glimpse.is_unique:
            continue
        known, new = train[name].dropna(), test[name].dropna()
        if len(known) < 0.8 * len(train) or len(new) < 0.8 * len(test):
            continue
        sizes = known.value_counts()
        sizes = sizes[sizes > 0]
        by_chance = (sizes == 1).sum() / len(known)  # the unseen share after a random split
        if len(sizes) < 3 or by_chance > 0.8 or by_chance ** len(new) > 1e-6:
            continue
        if new.isin(sizes.index).mean() <= min(0.02, (1 - by_chance) / 20):
            measured = known.dtype.kind == "f" and bool((known % 1 != 0).any())
            found.append((not said & set(name_words(name)), measured, len(sizes), name))
    return min(found)[-1] if found else None
