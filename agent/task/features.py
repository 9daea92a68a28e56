"""Chooses and types the columns that models learn from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from agent.task import dates
from agent.task.cells import unread, words
from agent.task.columns import Column, Kind, describe_column, sampled, typed, word_count
from agent.task.inventory import Item
from agent.task.linking import Library, Linked
from agent.task.notes import Notes, counted, listed
from agent.task.tables import Table
from memory.errors import InputError

_LONG_TEXT = 160  # characters in a row: longer than a short post, the text is the task
_MOST_METADATA = 30  # columns; with more, a row's image is an addition to the table
_TWO_PARTS = r"^([^\W_]+)[_/:-]([^\W_]+)$"


@dataclass
class Features:
    columns: dict[str, Column]
    train: pd.DataFrame
    test: pd.DataFrame

    def drop(self, names: Sequence[str]) -> None:
        for name in names:
            del self.columns[name], self.train[name], self.test[name]


def read_features(
    names: list[str],
    train: Table,
    test: Table | None,
    description: str,
    notes: Notes,
    texts: Sequence[str] = (),
) -> Features:
    """`texts` are text whatever they look like, and come first."""
    tables = [train, test] if test else [train]
    columns = [Column(name, "text") for name in texts]
    day_first = _day_first(description)
    columns += [describe_column(name, tables, day_first) for name in names if name not in texts]
    columns = _settle_dates(columns, train, notes)
    rows = [
        pd.DataFrame(
            {c.name: typed(c, table, notes) for c in columns}, table.cells.index, copy=False
        )
        for table in tables
    ]
    return Features({c.name: c for c in columns}, rows[0], rows[1] if test else rows[0][:0].copy())


def add_files(
    features: Features, library: Library, key: str, train: Table, test: Table | None, notes: Notes
) -> dict[str, Item]:
    """Adds a last column of each row's file, which `key` names, and returns those files."""
    found = library.link(train.cells[key], "train")
    new = library.link(test.cells[key], "test") if test else Linked(found.cells[:0], {})
    if test and not new.items:
        if features.columns:
            return {}
        raise InputError(f"{library.root} has no file for any row of {test.name}.")
    name = kind = found.kind
    while name in features.columns or name in train.cells:
        name += "_"
    features.columns[name] = Column(name, cast(Kind, kind))
    features.train = pd.concat([features.train, found.cells.rename(name)], axis=1)
    features.test = pd.concat([features.test, new.cells.rename(name)], axis=1)
    notes.because(f"each row has its own {kind}", f"{key!r} names it")
    if absent := found.absent + new.absent:
        notes.warn(
            f"{library.root} has no {kind} for {counted(absent, 'row')}, so a blank is used."
        )
    return found.items | new.items


def id_prefixes(cells: pd.Series) -> pd.Series | None:
    """The first parts of ids such as group_member, where both parts repeat."""
    text = words(cells)
    if not text.head(100).str.match(_TWO_PARTS).all():
        return None
    first, second = (text.str.replace(_TWO_PARTS, part, regex=True) for part in (r"\1", r"\2"))
    repeat = all(1 < part.nunique() < 0.95 * len(text) for part in (first, second))
    return first if repeat else None


def id_informs(name: str, train: Table) -> bool:
    """Whether an id is also a date, a text or a code whose parts mean something."""
    cells = train.cells[name]
    if id_prefixes(cells) is not None:
        return True
    shown = replace(train, cells=sampled(cells).to_frame())
    kind = describe_column(name, [shown]).kind
    return kind == "date" or (kind == "text" and word_count(words(shown.cells[name])) >= 4)


def is_constant(cells: pd.Series) -> bool:
    return all(part.nunique(dropna=False) < 2 for part in (cells.head(100), cells))


def text_length(rows: pd.DataFrame) -> float:
    texts = [cells for _, cells in rows.items() if cells.dtype == "str"]
    return float(sum(cells.str.len().sum() for cells in texts) / max(len(rows), 1))


def settle_modality(features: Features, notes: Notes) -> str:
    kinds = [column.kind for column in features.columns.values()]
    if kinds[-1] in ("image", "audio") and len(kinds) <= _MOST_METADATA:
        notes.because(f"modality: {kinds[-1]}", "each row has such a file, and few other columns")
        return kinds[-1]
    if "text" not in kinds:
        return "tabular"
    if text_length(features.train) >= _LONG_TEXT:
        notes.because("modality: text", "its rows hold long free text")
        return "text"
    full = [
        c.kind for c in features.columns.values() if features.train[c.name].notna().mean() > 0.9
    ]
    if "number" in kinds or "date" in full or kinds.count("category") > 2:
        return "tabular"
    notes.because("modality: text", "it has free text and little else")
    for name, column in features.columns.items():  # repeated phrases are text here too
        levels = pd.Series(column.levels, dtype="str")
        if len(levels) > 100 and word_count(levels) > 1.5:
            features.columns[name] = Column(name, "text")
            for rows in (features.train, features.test):
                rows[name] = rows[name].astype("str")
    return "text"


def check_readable(features: Features, test: Table) -> None:
    """A column that is read in training and nowhere in the test rows is spelt another way."""
    for name, column in features.columns.items():
        if column.kind in {"number", "date"} and features.test[name].isna().all():
            strays = unread(test.cells[name], np.full(len(test.cells), np.nan))
            if len(strays) > len(test.cells) / 2:
                raise InputError(
                    f"{name!r} holds {column.kind}s in the training rows, but in {test.name} "
                    f"it holds {listed(strays.unique(), 3)}."
                )


def _day_first(description: str) -> bool | None:
    day = re.search(r"day[- ]first|dd[/.-]mm|day/month", description, re.I)
    month = re.search(r"month[- ]first|mm[/.-]dd[/.-]yy|month/day", description, re.I)
    return bool(day) if bool(day) != bool(month) else None


def _settle_dates(columns: list[Column], train: Table, notes: Notes) -> list[Column]:
    """Dates that read both ways follow the table's other dates."""
    proven = {column.day_first for column in columns} - {None}
    settled = []
    for column in columns:
        if column.kind == "date" and column.day_first is None:
            if len(proven) == 1:
                column = replace(column, day_first=next(iter(proven)))
            elif dates.reads_two_ways(cells := train.cells[column.name]):
                notes.warn(
                    f"Dates in {column.name!r}, such as {cells.dropna().iloc[0]!r}, could have "
                    "the day or the month first. They are read month first; "
                    "if that is wrong, write them as 2024-01-31."
                )
        settled.append(column)
    return settled
