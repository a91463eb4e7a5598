"""The command line. Each command is one call into the API, and a report."""

from .commands import main

__all__ = ["main"]
