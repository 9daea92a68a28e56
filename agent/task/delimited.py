"""Reads CSV and its kin as text cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from agent.task.grids import HEAD_ROWS, header_row
from agent.task.limits import check_width
from agent.task.notes import Notes, counted
from memory.errors import InputError

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**24  # a row must fit in one


def read_delimited(name: str, data: bytes, notes: Notes) -> tuple[pd.DataFrame, str]:
    """The cells under the header, and the delimiter. `data` is UTF-8."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(data[:_HEAD_BYTES].decode(errors="ignore"), newline="").readlines(2**20)
    stated = re.fullmatch(r'"?sep=([^\w\s"]|\t)"?\s*', lines[0], re.ASCII) if lines else None
    if stated and stated[1].isascii() and stated[1] != "\0":
        delimiter = stated[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda mark: _fitness(lines, mark))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    ends = []
    for row in islice(reader, HEAD_ROWS):
        rows.append([] if stated and not rows else row)
        ends.append(reader.line_num)
    check_width(name, max(map(len, rows), default=0))
    place = header_row(name, rows)
    header, skipped = rows[place], ends[place]
    spaced = lines[skipped - 1].count(f"{delimiter} ") >= len(header) - 1 > 0
    start = len("".join(lines[:skipped]).encode())
    quotes = data.count(b'"', start)
    cells = None
    if not (quotes % 2 or spaced or (quotes and delimiter == "\t")):
        cells = _regular_cells(pa.py_buffer(data).slice(start), delimiter, len(header))
    if cells is None:
        body = _split_rows(name, data[start:].decode(), delimiter, spaced, skipped)
        cells = _irregular_cells(name, body, len(header), notes)
    return cells.set_axis(header, axis=1), delimiter


def _fitness(lines: list[str], delimiter: str) -> tuple[float, int]:
    """How many lines split into one number of cells, and into how many."""
    rows = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEAD_ROWS)
    widths = Counter(len(row) for row in rows if row)
    if not widths:
        return 0, 0
    width = max(widths, key=lambda width: (widths[width], width))
    return (widths[width] / widths.total(), width) if width > 1 else (0, 0)


def _regular_cells(body: pa.Buffer, delimiter: str, width: int) -> pd.DataFrame | None:
    """The quick way, for files whose rows are all as wide as the header."""
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return pd.DataFrame({name: pd.array(table[name], dtype="str") for name in names}, copy=False)


def _split_rows(
    name: str, text: str, delimiter: str, spaced: bool, skipped: int
) -> list[tuple[int, list[str]]]:
    """Each row with the number of the line that it starts on."""
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            skipinitialspace=spaced,
            quoting=quoting,
            strict=True,
        )
        rows, line = [], skipped + 1
        try:
            for row in reader:
                rows.append((line, row))
                line = skipped + reader.line_num + 1
        except csv.Error:
            if delimiter != "\t":  # between tabs, a quote is often just a character
                break
        else:
            return rows
    raise InputError(
        f'{name}, line {line}: a quote (") is never closed, or stands inside a quoted cell '
        'without being doubled ("").'
    )


def _irregular_cells(
    name: str, rows: list[tuple[int, list[str]]], width: int, notes: Notes
) -> pd.DataFrame:
    rows = [(line, row) for line, row in rows if any(cell.strip() for cell in row)]
    rows = [(line, row) for line, row in rows if len(row) == width or not row[0].startswith("#")]
    while len(rows) > 1 and len(rows[-1][1]) == 1 < width - 1:
        notes.warn(f"{name}: line {rows.pop()[0]} is a note under the table, and is left out.")
    for line, row in rows:
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{name}, line {line}: {len(row)} cells, but the header has {width}. "
                "Put quotes around cells that hold the separator."
            )
    if short := [line for line, row in rows if len(row) < width]:
        notes.warn(
            f"{name} has {counted(len(short), 'row')} with fewer cells than the header, from line "
            f"{short[0]} on. The last columns count as missing there."
        )
    grid = [[cell or None for cell in row[:width]] + [None] * (width - len(row)) for _, row in rows]
    return pd.DataFrame(grid, columns=range(width), dtype="str")
