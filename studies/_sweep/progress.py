"""A progress bar for a terminal or a notebook. Elsewhere it shows nothing."""

import contextlib
import importlib
import math
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Report = Callable[[int, int], object]

_REDRAW_SECONDS = 0.25


@contextlib.contextmanager
def _notebook_bar() -> Iterator[Report]:
    """Plain HTML, since rich would need ipywidgets."""
    handle = importlib.import_module("IPython.display").DisplayHandle()
    handle.display({"text/plain": ""}, raw=True)
    started, drawn, done_before = time.monotonic(), -math.inf, -1

    def report(done: int, total: int) -> None:
        nonlocal drawn, done_before
        now, done_before = time.monotonic(), done if done_before < 0 else done_before
        if now - drawn < _REDRAW_SECONDS and done < total:
            return
        drawn, text = now, f"{done:,} of {total:,} cases in {now - started:.1f} s"
        if done_before < done < total:
            text += f", about {(now - started) * (total - done) / (done - done_before):.0f} s left"
        bar = f'<progress value="{done}" max="{total}"></progress> {text}'
        handle.update({"text/html": bar, "text/plain": text}, raw=True)

    yield report


@contextlib.contextmanager
def _terminal_bar(console: Console) -> Iterator[Report]:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Sweeping", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def reporting(progress: bool | Report) -> contextlib.AbstractContextManager[Report]:
    if callable(progress):
        return contextlib.nullcontext(progress)
    console = Console(stderr=True)
    if progress and console.is_jupyter and "IPython" in sys.modules:
        return _notebook_bar()
    if progress and console.is_terminal:
        return _terminal_bar(console)
    return contextlib.nullcontext(lambda done, total: None)
