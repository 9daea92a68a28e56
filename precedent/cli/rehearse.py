"""`rehearse`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agent.task.notes import counted
from memory.errors import InputError
from precedent.cli.campaign import SchedulerOption, SendDataOption
from precedent.cli.shared import INTERRUPTED, JsonOption, MemoryOption, parse_duration, print_json

app = typer.Typer()


@app.command()
def rehearse(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(help="Competitions. The default is every remembered task that is here."),
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Wall time for all of them: 10m, 2h.")
    ] = None,
    max_trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="For each task.")
    ] = None,
    cores: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The default is all.")
    ] = None,
    scheduler: SchedulerOption = None,
    send_data: SendDataOption = False,
    memory: MemoryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try strategies on past tasks, to fill the gaps in the memory."""
    from precedent import rehearsal
    from precedent.campaign.venues import Placement
    from precedent.cli.progress import progress

    if budget is None and max_trials is None:
        raise InputError("Say how long to rehearse, with --budget or --max-trials.")
    seconds = None if budget is None else parse_duration(budget)
    with progress(sys.stderr if as_json else sys.stdout) as listener:
        asked = (folders or [], memory, seconds, listener, max_trials)
        if scheduler:
            placement = Placement(cores=cores, scheduler=scheduler, send_data=send_data)
            done = rehearsal.rehearse_on_cluster(*asked, placement)
        else:
            done = rehearsal.rehearse(*asked, cores)
    if as_json:
        print_json(asdict(done))
    else:
        trials = counted(sum(done.trials.values()), "trial")
        print(f"\nStored {trials} on {counted(len(done.trials), 'task')}.")
    if done.interrupted:
        raise typer.Exit(INTERRUPTED)
