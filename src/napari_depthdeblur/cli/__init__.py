"""The `depthdeblur` command."""

from .command import main, run_console_script

__all__ = ["main", "run_console_script"]
