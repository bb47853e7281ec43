"""Ctrl-C while the `elmx` command starts.

Python imports the package, which takes a second, before the command can catch anything. So the
package imports this module first. In any other program it does nothing.
"""

import os
import signal
import sys

# As a shell reports SIGINT.
INTERRUPTED = 130


def _is_the_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # Python is still looking for the module that it is to run.
        return sys.orig_argv[-len(sys.argv)] in ("elmx", "-melmx")
    return os.path.basename(program) in ("elmx", "elmx.exe")


def _end_quietly(*_: object) -> None:
    # An exception could be swallowed, or turned into an ImportError, by the import under way.
    os.write(2, b"elmx: interrupted\n")
    os._exit(INTERRUPTED)


def finish() -> None:
    """From here on, Ctrl-C raises KeyboardInterrupt as usual."""
    if signal.getsignal(signal.SIGINT) is _end_quietly:
        signal.signal(signal.SIGINT, signal.default_int_handler)


# A child that multiprocessing spawns has its parent's arguments, but never reaches `finish`.
if (
    "multiprocessing" not in sys.modules
    and _is_the_command()
    and signal.getsignal(signal.SIGINT) is signal.default_int_handler
):
    signal.signal(signal.SIGINT, _end_quietly)
