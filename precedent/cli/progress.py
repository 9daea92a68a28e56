"""Shows a run: a live leaderboard on a terminal, and plain lines elsewhere."""

import contextlib
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from agent.events import Analysed, Event, Listener, Submitted, TrialEnded, sentence
from agent.task.notes import counted
from precedent.cli.shared import plain

_SHOWN = 8


@contextlib.contextmanager
def progress(stream: TextIO) -> Iterator[Listener]:
    if not stream.isatty():
        yield lambda event: _print(sentence(event), stream)
        return

    board = _Leaderboard()
    console = Console(file=stream, markup=False, highlight=False, emoji=False)
    with Live(console=console, refresh_per_second=2, get_renderable=board.render) as live:

        def listener(event: Event) -> None:
            if isinstance(event, Analysed) and board.trials:  # another run begins
                console.print(board.render())
            if not board.take(event):
                live.console.print(plain(sentence(event)))

        yield listener


def _print(text: str, stream: TextIO) -> None:
    with contextlib.suppress(BrokenPipeError):  # a reader that left is no reason to lose the run
        print(plain(text), file=stream, flush=True)


class _Leaderboard:
    def __init__(self) -> None:
        self.trials: list[TrialEnded] = []
        self._blend: Submitted | None = None
        self._metric = ""

    def take(self, event: Event) -> bool:
        """Whether the board says all there is to say of the event."""
        if isinstance(event, Analysed):
            self.trials, self._blend, self._metric = [], None, event.metric
        elif isinstance(event, Submitted):
            self._blend = event
        elif isinstance(event, TrialEnded):
            self.trials.append(event)
            return not event.problem
        return isinstance(event, Submitted)

    def render(self) -> Table | str:

        done = [event for event in self.trials if event.trial.error is not None]
        if not done:
            return "Training the first model…" if self._metric else "Reading the task…"
        ended = sum(event.trial.state != "stopped" for event in self.trials)
        caption = f"{counted(ended, 'trial')} in {self.trials[-1].trial.ended_at:.0f}s"
        table = Table(box=None, caption=caption, caption_justify="left")
        for heading in (self._metric, "in blend", "from"):
            table.add_column(Text(heading), justify="right", no_wrap=True)
        table.add_column("strategy")
        shares = dict(self._blend.members) if self._blend else {}
        if self._blend:
            table.add_row(f"{self._blend.score:.5g}", "", "", "the submitted blend", style="bold")
        comparable = [event for event in done if event.trial.folds == done[-1].trial.folds]
        for event in sorted(comparable, key=lambda event: event.trial.error or 0)[:_SHOWN]:
            share = f"{shares[event.label]:.0%}" if event.label in shares else ""
            table.add_row(
                f"{event.trial.score:.5g}", share, event.trial.source, Text(plain(event.label))
            )
        return table
