"""The command's messages: one line each, whatever characters a file name has."""

import os
import sys
from typing import TextIO


def escape_unprintable(text: str) -> str:
    """Escape newlines, terminal control sequences and undecodable bytes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_status(text: str) -> None:
    _print_line(text, sys.stdout)


def print_error(text: str) -> None:
    _print_line(f"depthdeblur: {text}", sys.stderr)


def _print_line(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    line = escape_unprintable(text).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(line, file=stream, flush=True)
    except OSError:  # The reader closed the pipe, as `head` does. The batch continues without output.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
