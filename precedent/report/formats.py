"""Writes a report as HTML, Markdown, JSON or CSV. Users' text stays text in each."""

import csv
import io
import json
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from agent.task.notes import counted
from memory.errors import InputError
from precedent.report.document import Report, Table
from precedent.report.wording import clean, words

FORMAT = 1
SUFFIXES = (".html", ".md", ".json", ".csv")

# An underscore inside a word is no emphasis, and most labels have one.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def check_destination(path: Path, table: str | None) -> None:
    """What can be refused before any work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell a format from {path}. End it in {', '.join(SUFFIXES)}.")
    if table is not None and path.suffix.lower() != ".csv":
        raise InputError("--table chooses the table of a .csv file. Other formats hold them all.")


def write(report: Report, path: Path, table: str | None = None) -> None:
    """In the format that the suffix names. An earlier file is replaced whole or not at all."""
    check_destination(path, table)
    if path.resolve() in {source.resolve() for source in report.sources}:
        raise InputError(f"{path} belongs to the {report.kind} itself. Choose another --out.")
    renderers: dict[str, Callable[[Report], str]] = {
        ".html": as_html,
        ".md": as_markdown,
        ".json": as_json,
        ".csv": lambda report: as_csv(report, table),
    }
    text = renderers[path.suffix.lower()](report)
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, encoding="utf-8")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}). Choose another --out.") from None


def as_html(report: Report) -> str:
    from precedent.report.canvas import picture

    return _render("report.html", report, clean, picture=picture)


def as_markdown(report: Report) -> str:
    return _render("report.md", report, lambda text: _MARKDOWN.sub(r"\\\g<0>", clean(text)))


def as_json(report: Report) -> str:
    document = {
        "format": FORMAT,
        "kind": report.kind,
        "title": report.title,
        "totals": report.totals,
        "warnings": report.warnings,
        "findings": [
            {
                "kind": finding.kind,
                "text": finding.text,
                "thin": bool(finding.thin),
                "evidence": _objects(finding.evidence),
            }
            for finding in report.findings
        ],
    }
    tables = {section.name: _objects(section.table) for section in report.sections}
    return json.dumps(document | tables, allow_nan=False) + "\n"


def as_csv(report: Report, name: str | None = None) -> str:
    tables = {section.name: section.table for section in report.sections}
    if (table := tables.get(name or report.main_table)) is None:
        raise InputError(f"This report has no table {name!r}. It has: {', '.join(tables)}.")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table.row_type._fields)
    writer.writerows(map(_inert, row) for row in table.rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet takes a cell that starts like a formula as text once a quote comes first."""
    if isinstance(value, tuple):
        value = "; ".join(value)
    return re.sub(r"^(?=[=+@-])", "'", clean(value)) if isinstance(value, str) else _finite(value)


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _objects(table: Table) -> list[dict[str, object]]:
    return [dict(zip(row._fields, map(_finite, row), strict=True)) for row in table.rows]


class _Grid(NamedTuple):
    """A table as a page shows it."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int


def _grid(table: Table) -> _Grid:
    """Leaves out columns that are empty all the way down."""
    rows = table.rows[: table.shown]
    headings, numeric, columns = [], [], []
    for name, column in table.columns.items():
        values = [_finite(getattr(row, name)) for row in rows]
        cells = ["" if value is None else column.form(value) for value in values]
        if any(cells):
            headings.append(column.heading)
            numeric.append(any(type(value) in (int, float) for value in values))
            columns.append(cells)
    cut = len(table.rows) - len(rows)
    return _Grid(headings, numeric, [list(row) for row in zip(*columns, strict=True)], cut)


def _render(template: str, report: Report, escape: Callable[[str], str], **names: Any) -> str:
    """Every value that a template prints goes through `escape`, so that none can be forgotten."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=template.endswith(".html"),
        finalize=lambda value: escape(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(names, grid=_grid, counted=counted, words=words)
    return environment.get_template(template).render(report=report, day=time.strftime("%Y-%m-%d"))
