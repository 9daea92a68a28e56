"""One way to sort, cut and print every listing: as a table, as JSON or as CSV."""

import csv
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

import typer

from memory.errors import InputError
from precedent.cli.shared import plain

# A table is for reading, so it stops here unless --limit says otherwise. JSON and CSV hold all.
TABLE_ROWS = 30
# In a pipe nothing wraps, so that each row is one line for grep.
PIPE_WIDTH = 10_000

CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV alone.")]
SortOption = Annotated[
    str | None, typer.Option("--sort", metavar="FIELD", help="Sort by this field, lowest first.")
]
ReverseOption = Annotated[bool, typer.Option("--reverse", help="Turn the order around.")]
LimitOption = Annotated[
    int | None,
    typer.Option(
        "--limit",
        min=0,
        metavar="N",
        help=f"Print N rows at most; 0 for all. The default is {TABLE_ROWS} in a table, else all.",
    ),
]

Formats = dict[str, Callable[[Any], str]]


def number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"


def percent(value: float) -> str:
    return f"{value:+.1%}"


def short_id(value: str) -> str:
    return value[:8]


@dataclass(frozen=True)
class Listing:
    json: bool = False
    csv: bool = False
    sort: str | None = None
    reverse: bool = False
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise InputError("Choose one of --json and --csv.")

    @property
    def most(self) -> int | None:
        """How many rows are printed at most."""
        if self.limit is None:
            return None if self.json or self.csv else TABLE_ROWS
        return self.limit or None

    def show(self, row_type: Any, rows: Sequence[Any], table: Formats, empty: str) -> None:
        """Prints named tuples. A table has the columns in `table`; JSON and CSV have all."""
        names = list(row_type._fields)
        rows = self._ordered(rows, names)
        shown = rows[: self.most]
        if self.json:
            lines = ",\n".join(_json_lines(row._asdict() for row in shown))
            print(f"[\n{lines}\n]" if shown else "[]")
        elif self.csv:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(names)
            writer.writerows([_csv_cell(value) for value in row] for row in shown)
        elif not rows:
            print(plain(empty))
        else:
            print_table(shown, table)
            if len(shown) < len(rows):
                print("There are more rows. --limit 0 shows all.")

    def _ordered(self, rows: Sequence[Any], names: list[str]) -> Sequence[Any]:
        if (name := self.sort) is None:
            return rows[::-1] if self.reverse else rows
        if name not in names:
            raise InputError(f"Cannot sort by {name!r}. The fields are: {', '.join(names)}.")
        known = [row for row in rows if getattr(row, name) is not None]
        known.sort(key=lambda row: getattr(row, name), reverse=self.reverse)
        return known + [row for row in rows if getattr(row, name) is None]


def print_table(rows: Sequence[Any], formats: Formats) -> None:
    """Leaves out columns that are empty all the way down."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    columns = []
    for name, form in formats.items():
        values = [getattr(row, name) for row in rows]
        cells = ["" if value is None else " ".join(plain(form(value)).split()) for value in values]
        if any(cells):
            numeric = any(isinstance(value, int | float) for value in values)
            table.add_column(
                name.replace("_", " "),
                justify="right" if numeric else "left",
                no_wrap=numeric or form is short_id,
                overflow="fold",
            )
            columns.append([Text(cell) for cell in cells])  # Text, so that [red] is not markup
    for row in zip(*columns, strict=True):
        table.add_row(*row)
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def jsonable(value: Any) -> Any:
    """Dataclasses and named tuples become objects. JSON has no NaN or infinity, so null."""
    if is_dataclass(value) or hasattr(value, "_asdict"):
        value = vars(value) if is_dataclass(value) else value._asdict()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    return [jsonable(item) for item in value] if isinstance(value, list | tuple) else value


def _json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """In ASCII, which any terminal takes. Pydantic is far quicker than json, but writes UTF-8."""
    from pydantic_core import to_json

    for row in rows:
        try:
            yield to_json(row, inf_nan_mode="null").decode("ascii")
        except ValueError:  # which the surrogates of an undecodable name raise too
            yield json.dumps(jsonable(row), separators=(",", ":"))


def _csv_cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that starts like a formula, unless a quote comes first.
    return f"'{plain(value)}" if value.lstrip()[:1] in ("=", "+", "-", "@") else plain(value)
