"""The `precedent` command."""

import gc
import io
import os
import sys
import time

# A budget counts from the start of the process, which is about this long before.
STARTED = time.monotonic() - 0.03


def main() -> None:
    # The cores belong to the trials. Here, more threads would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from memory.errors import InputError, PrecedentError
    from precedent.cli.app import app
    from precedent.cli.shared import plain

    for stream in (sys.stdout, sys.stderr):  # users' names need not fit the terminal's encoding
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="precedent")
    except PrecedentError as error:
        print(f"Error: {plain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or Python would look through every library's objects before it exits
