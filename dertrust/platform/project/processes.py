"""Stops what a command has started, down to the last stage."""

import signal
import subprocess
from contextlib import suppress
from typing import Any

import psutil

STOP_SECONDS = 20


def stop(process: subprocess.Popen[Any]) -> None:
    """Ask `process` and all its descendants to end, and kill those that do not.

    Airflow gives each task a process group of its own, so one signal to a group would miss them.
    """
    if process.poll() is not None:
        return
    parent = psutil.Process(process.pid)
    family = [parent, *parent.children(recursive=True)]
    for request in (signal.SIGTERM, signal.SIGKILL):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(request)
        _, family = psutil.wait_procs(family, STOP_SECONDS)


def interrupt_on_termination() -> None:
    """Treat a service manager's stop, or a closed terminal, as Ctrl-C, which cleans up."""
    for request in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, signal.default_int_handler)
