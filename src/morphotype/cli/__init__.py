"""The `morphotype` command."""

import atexit
import os
import sys

from morphotype.cli.commands import app

__all__ = ["app", "main"]


def main() -> None:
    """Once all else is closed, end without taking the modules apart, which would add a tenth to a short command."""
    status = [1]

    @atexit.register  # the first to be registered is the last to run
    def leave() -> None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status[0])

    try:
        app(prog_name="morphotype")
    except SystemExit as end:
        status[0] = int(end.code or 0)
        raise
