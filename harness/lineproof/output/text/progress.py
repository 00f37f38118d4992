"""Progress on a terminal. Elsewhere nothing is shown, and rich is not imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a line on standard error until the block ends. Call the result after each step."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress as bars
    from rich.console import Console

    counter = [bars.BarColumn(), bars.MofNCompleteColumn()] if total else []
    columns = [bars.SpinnerColumn(), bars.TextColumn(label, markup=False), *counter, bars.TimeElapsedColumn()]
    console = Console(stderr=True, soft_wrap=True)
    # Lines printed meanwhile go above it, unless standard output is a file or a pipe.
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
