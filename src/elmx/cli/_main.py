"""Parse the arguments, run a command, and turn a user's error into one line."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import elmx
from elmx._utils import startup
from elmx.cli._commands import evaluate, export, fit, inspect, predict, report, reproduce
from elmx.cli._messages import note, warning_printer

# Each imports the packages of the `cli` extra only when it runs, so that --help needs none.
_COMMANDS = (fit, predict, evaluate, inspect, report, export, reproduce)
_EXTRA_PACKAGES = {"chardet", "jinja2", "matplotlib", "openpyxl", "pandas", "pyarrow"}

_FAILED, _BAD_USAGE = 1, 2
# As a shell reports SIGPIPE.
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: object) -> None:
        # A flag added later would break scripts that abbreviate another.
        super().__init__(allow_abbrev=False, **settings)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        note(f"error: {message} (see {self.prog} --help)")
        sys.exit(_BAD_USAGE)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="elmx", description="Fit Extreme Learning Machines to tables in files.")
    parser.add_argument("--version", action="version", version=f"elmx {elmx.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the user a fit.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        startup.finish()
        with warnings.catch_warnings():
            warnings.simplefilter("always", elmx.ColumnWarning)
            warnings.showwarning = warning_printer()
            status = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted")
        return startup.INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRA_PACKAGES:
            raise
        return _fail(f'this command needs {package}; in a clone of elmx, run: pip install ".[cli]"')
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError as error:
        return _fail(f"out of memory. {error}")
    except ValueError as error:
        return _fail(str(error))
    return status or 0


def _fail(message: str) -> int:
    note("error: " + " ".join(message.strip().splitlines()))
    return _FAILED
