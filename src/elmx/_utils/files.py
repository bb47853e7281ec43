"""Writing a file so that a failure, or `kill`, leaves the old one whole and nothing else."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# These end a process without unwinding it.
_FATAL_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

_drafts: set[Path] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drafts.clear)


def _remove_drafts_and_end(number: int, _: object) -> None:
    for draft in _drafts.copy():
        with suppress(OSError):
            draft.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    # Only the main thread can take a signal. One that the program ignores or handles, as under
    # nohup, stays the program's.
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [n for n in _FATAL_SIGNALS if on_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    try:
        _drafts.add(draft)
        for number in taken:
            signal.signal(number, _remove_drafts_and_end)
        yield
    finally:
        with suppress(OSError):
            draft.unlink()
        _drafts.discard(draft)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty draft, which takes the place of `path` if the block succeeds.

    It lies beside its target, so a new file gets the permissions that its folder gives.
    """
    name, target = os.fspath(path), Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"the folder {target.parent} does not exist", name)
    if str(name).endswith(("/", os.sep)) or (os.path.exists(path) and not target.is_file()):
        raise OSError(errno.EINVAL, "it is a folder or a device, not a regular file", name)
    draft = target.with_name(f".elmx-{secrets.token_hex(8)}.tmp")
    with _removed_afterwards(draft):
        try:
            # The draft of a private file is private too.
            draft.touch(target.stat().st_mode | 0o600 if target.exists() else 0o666, exist_ok=False)
        except OSError as error:
            raise OSError(error.errno, error.strerror, name) from None
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)


def write_atomically(path: str | os.PathLike[str], *pieces: bytes | bytearray) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)
