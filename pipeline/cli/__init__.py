"""The command line: arguments in, one library call, an exit code out."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
lazy import traceback

from pipeline.cli import standard_streams
from pipeline.support.errors import HpccostError
lazy from pipeline.cli.app import app as run_command  # in this package, the name `app` is the submodule's
lazy from pipeline.cli.console import say


def main(arguments: Sequence[str] | None = None) -> None:
    _tune_interpreter()
    standard_streams.make_forgiving()

    given = list(sys.argv[1:] if arguments is None else arguments)
    # Being told to stop is handled like Ctrl-C, so that temporary files are removed.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop_signal, signal.default_int_handler)
    try:
        run_command(given, prog_name="hpccost")
    except SystemExit as stop:
        if stop.code == 130:
            print("Interrupted. Earlier outputs are untouched.", file=sys.stderr)
        raise
    except Exception as error:
        if "--debug" in given or "-d" in given:
            traceback.print_exc()
        say(f"Error: {_message(error)}", "red")
        sys.exit(2)


def _tune_interpreter() -> None:
    """Saves a quarter of a small run. Importing makes a million objects that are never garbage."""
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and our products are small


def _message(error: Exception) -> str:
    if isinstance(error, HpccostError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Earlier outputs are untouched."
    if isinstance(error, MemoryError):
        return "Out of memory. Narrow the window with --starttime and --endtime."
    return f"Unexpected {type(error).__name__}: {error}. Run again with --debug and report the output."
