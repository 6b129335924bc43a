"""Run a command, and write its seconds and peak bytes to a file: `stopwatch.py FILE COMMAND...`.

It is a process of its own because Linux counts the peak memory of a parent in that of its child.
"""

import os
import sys
import time

if __name__ == "__main__":
    figures, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - began
    with open(figures, "w") as file:  # noqa: PTH123
        print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
