"""Reads new rows as a task's own, and writes predictions as its submission."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from agent.task.cells import spelt
from agent.task.columns import typed
from agent.task.formats import holds_table
from agent.task.inventory import Item
from agent.task.layout import Layout
from agent.task.linking import Library, linked
from agent.task.model import Task
from agent.task.notes import Notes, counted, listed
from agent.task.pixels import every_pixel
from agent.task.rewriting import with_neighbours
from agent.task.tables import Source, Table, read_table
from memory.errors import InputError, PrecedentError


@dataclass(frozen=True)
class NewRows:
    rows: pd.DataFrame  # typed as `Task.train`
    carried: pd.DataFrame  # the ids and other columns that go back unchanged
    warnings: tuple[str, ...] = ()
    media: Mapping[str, Item] = field(default_factory=dict)


def read_rows(layout: Layout, source: Source) -> NewRows:
    """`source` is a table; or for a task on media alone, those files, their folder or archive."""
    path = Path() if isinstance(source, pd.DataFrame) else Path(source)
    if layout.kind == "image_to_image":
        rows, ids, media = every_pixel(_media_in(path), layout)
        return NewRows(rows, ids, media=media)
    columns = layout.columns[:-1] if layout.file_key else layout.columns
    needed = [column.name for column in columns] + [layout.file_key] * bool(layout.file_key)
    carried = [name for name in layout.header if name not in layout.target_columns]
    found = None
    if layout.file_key and not isinstance(source, pd.DataFrame) and not holds_table(path):
        found = linked(items := _media_in(path))
        names = {layout.file_key: [item.place.name for item in items]}
        table = Table(path.name, pd.DataFrame(names, dtype="str"))
        carried = [layout.file_key]
    else:
        table = read_table(source).named_as([*needed, *carried, layout.sequence])
    if layout.sequence and {layout.sequence, needed[0]} <= set(table.columns):
        table = with_neighbours(table, needed[0], layout.sequence)
    if absent := [name for name in needed if name not in table.cells]:
        raise InputError(f"{table.name} lacks columns that the models need: {listed(absent)}.")
    notes = Notes(warnings=list(table.warnings))
    rows = pd.DataFrame({c.name: typed(c, table, notes) for c in columns}, table.cells.index)
    if layout.file_key:
        found = found or Library(path.parent).link(table.cells[layout.file_key], "test")
        rows = pd.concat([rows, found.cells.rename(layout.columns[-1].name)], axis=1)
        if not found.items and layout.columns[-1].kind != "file":
            raise InputError(f"{path.parent} has none of the files that {table.name} names.")
        if found.absent:
            lacking = counted(found.absent, "row")
            notes.warn(f"{path.parent} has no file for {lacking}, so a blank is used.")
    ids = pd.DataFrame({n: spelt(table.cells[n]) for n in carried if n in table.cells}, rows.index)
    return NewRows(rows, ids, tuple(notes.warnings), found.items if found else {})


def _media_in(path: Path) -> list[Item]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not (items := Library(path).media):
        raise InputError(f"{path} holds no images or sounds.")
    return items


def prediction_frame(layout: Layout, new_rows: NewRows, predictions: np.ndarray) -> pd.DataFrame:
    strings = layout.output == "strings"
    predictions = np.asarray(predictions, object if strings else float)
    predictions = predictions.reshape(len(new_rows.rows), -1)
    if not strings and not np.isfinite(predictions).all():
        raise PrecedentError("The predictions hold missing or infinite values.")
    columns = dict(zip(layout.target_columns, _spell(layout, predictions).T, strict=True))
    columns |= dict(new_rows.carried.items())
    header = [*(name for name in new_rows.carried if name not in layout.header), *layout.header]
    return pd.DataFrame({name: columns[name] for name in header if name in columns})


def submission_frame(task: Task, predictions: np.ndarray) -> pd.DataFrame:
    if task.test.empty:
        return pd.DataFrame(columns=list(task.layout.header))
    if task.cells is not None:
        return task.carried.assign(**{task.target_columns[0]: predictions.ravel()[task.cells]})
    return prediction_frame(task.layout, NewRows(task.test, task.carried), predictions)


def write_submission(task: Task, predictions: np.ndarray, path: Path) -> None:
    """A reader of `path` sees the last submission or this one, never a part."""
    frame = submission_frame(task, predictions)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        # With \r\n the writer also quotes a cell that holds a lone \r.
        returns = any(cells.str.contains("\r").any() for _, cells in task.carried.items())
        frame.to_csv(partial, index=False, lineterminator="\r\n" if returns else "\n")
        partial.replace(path)
    except OSError as problem:
        raise InputError(f"Cannot write {path}: {problem.strerror or problem}.") from None
    finally:
        if partial.exists():
            partial.unlink()


def _spell(layout: Layout, predictions: np.ndarray) -> np.ndarray:
    if layout.output == "strings":  # an empty cell would be read as no prediction
        return np.where(predictions == "", " ", predictions)
    if layout.output == "values":
        return predictions if layout.floor is None else predictions.clip(layout.floor)
    chances = predictions.clip(0, 1)
    if layout.kind == "multilabel":
        return chances if layout.output == "probabilities" else (chances > 0.5).astype(int)
    if layout.kind == "binary":
        if layout.output == "probabilities" and not layout.column_classes:
            return chances
        predictions = chances = np.hstack([1 - chances, chances])
    best = predictions.argmax(axis=1)[:, None]
    if not layout.column_classes:
        return np.array(layout.classes, dtype=object)[best]
    if layout.output == "labels":
        return (best == layout.column_classes).astype(int)
    chances = chances + 1e-300  # a row of zeros becomes an even guess
    return (chances / chances.sum(axis=1, keepdims=True))[:, layout.column_classes]
