"""What the `memory` commands share."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memory.bulk import uncollected
from precedent.cli.listing import jsonable
from precedent.cli.shared import plain, print_json

if TYPE_CHECKING:
    from memory.store import Memory

TasksOption = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="TASK", help="Only this task, by name or id. Repeatable."),
]


@contextmanager
def opened(folder: Path | None, *, embeds: bool = False) -> Iterator["Memory"]:
    """Opens the memory, and prints its warnings at the end."""
    from memory.store import Memory

    with uncollected(), Memory.open(folder) as memory:
        if embeds:
            memory.vectors.patience = None  # no budget is running: a download may finish
            memory.vectors.progress = _show_backlog
        yield memory
        for warning in memory.warnings:
            print(f"Warning: {plain(warning)}", file=sys.stderr)


def _show_backlog(done: int, total: int) -> None:
    if sys.stderr.isatty():
        end = "\n" if done == total else ""
        print(f"\rEmbedding new texts, once: {done:,} of {total:,}", end=end, file=sys.stderr)


def say(*lines: object) -> None:
    print(plain("\n".join(map(str, lines))))


def print_record(record: Any) -> None:
    print_json(jsonable(record))


def counted(counts: Mapping[str, int]) -> str:
    """`2 tasks, 1 strategy`, or `nothing`."""

    def one(plural: str) -> str:
        head, of, tail = plural.partition(" of ")
        return (head[:-3] + "y" if head.endswith("ies") else head[:-1]) + of + tail

    parts = [f"{n:,} {one(what) if n == 1 else what}" for what, n in counts.items() if n]
    return ", ".join(parts) or "nothing"
