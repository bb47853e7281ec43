"""The `elmx` command."""

from elmx.cli._main import main

__all__ = ["main"]
