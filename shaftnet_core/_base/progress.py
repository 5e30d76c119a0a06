"""A progress bar for a terminal or a notebook. Elsewhere it shows nothing."""

import contextlib
import importlib
import math
import sys
import time
from collections.abc import Callable, Iterator

# Takes a label, the amount done, and the total.
ShowProgress = Callable[[str, float, float], None]

_REDRAW_SECONDS = 0.25


@contextlib.contextmanager
def progress_bar(items: str = "", *, redirect_stdout: bool = True) -> Iterator[ShowProgress]:
    """Yields the function that moves the bar.

    If `items` names what is counted, such as "cases", the bar shows the count too.
    `redirect_stdout` puts whatever is printed meanwhile above a terminal's bar.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if items and console.is_jupyter and "IPython" in sys.modules:
        yield _notebook_bar(items)
    elif console.is_terminal:
        columns = (*Progress.get_default_columns(), *([MofNCompleteColumn()] if items else []))
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=redirect_stdout)
        with bar:
            task = bar.add_task("", total=None)
            yield lambda label, done, total: bar.update(
                task, description=escape(label), completed=done, total=total
            )
    else:
        yield lambda label, done, total: None


def _notebook_bar(items: str) -> ShowProgress:
    """Plain HTML, since rich would need ipywidgets."""
    handle = importlib.import_module("IPython.display").DisplayHandle()
    handle.display({"text/plain": ""}, raw=True)
    started, drawn, done_before = time.monotonic(), -math.inf, -1.0

    def show(label: str, done: float, total: float) -> None:
        nonlocal drawn, done_before
        now, done_before = time.monotonic(), done if done_before < 0 else done_before
        if now - drawn < _REDRAW_SECONDS and done < total:
            return
        drawn, text = now, f"{done:,} of {total:,} {items} in {now - started:.1f} s"
        if done_before < done < total:
            text += f", about {(now - started) * (total - done) / (done - done_before):.0f} s left"
        bar = f'<progress value="{done}" max="{total}"></progress> {text}'
        handle.update({"text/html": bar, "text/plain": text}, raw=True)

    return show
