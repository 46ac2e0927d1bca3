"""Runs a command with its output discarded, and prints its seconds and peak memory in MB.

A child's peak starts at its parent's, so the parent must be as small a process as this one.
"""

import resource
import subprocess
import sys
import time

_MEMORY_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    print(
        seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * _MEMORY_UNIT_BYTES / 1e6
    )
    sys.exit(status)
