"""Explained trust verdicts for solar and wind units, from their logs.

examples:
  dertrust score drop/                        a verdict for every log, email and table in a folder
  dertrust inspect export.csv > fleet.yaml    a fleet file for interval readings
  dertrust score export.csv --fleet fleet.yaml --out store
  dertrust report store --html report.html

`dertrust COMMAND --help` explains each command.
"""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from dertrust.cli.messages import tell
from dertrust.errors import DertrustError, UsageError

# Each is a module of this package with HELP, add_arguments(parser) and run(args).
COMMANDS = (
    "score",
    "explain",
    "inspect",
    "incidents",
    "annotate",
    "statement",
    "standing",
    "admit",
    "report",
    "nightly",
    "rescore",
    "refused",
    "history",
    "verify",
    "review",
    "correct",
    "init",
    "run",
    "up",
    "rollback",
)

_KILLED_BY = 128


def main(argv: Sequence[str] | None = None) -> int:
    """0 if all went well, 1 if input was refused or the work failed, 2 for a wrong call."""
    args = build_parser().parse_args(argv)
    _show_log_messages()
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except DertrustError as error:
        tell(f"dertrust: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _KILLED_BY + signal.SIGPIPE
    except OSError as error:
        tell(f"dertrust: {error}")
        return 1
    except KeyboardInterrupt:
        tell("dertrust: interrupted")
        return _KILLED_BY + signal.SIGINT
    return status


def build_parser() -> argparse.ArgumentParser:
    verbatim = argparse.RawDescriptionHelpFormatter
    summary, _, examples = (__doc__ or "").partition("\n\n")
    parser = argparse.ArgumentParser(
        prog="dertrust", description=summary, epilog=examples, formatter_class=verbatim
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"dertrust.cli.{name}")
        command = commands.add_parser(
            name, help=module.HELP, description=module.__doc__, formatter_class=verbatim
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


class _ShowVersion(argparse.Action):
    """Looks the version up only when asked, which keeps every other start quick."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"dertrust {version('dertrust')}")
        parser.exit()


class _Tell(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _show_log_messages() -> None:
    logger = logging.getLogger("dertrust")
    if not logger.handlers:
        logger.addHandler(_Tell())
        logger.setLevel(logging.INFO)
