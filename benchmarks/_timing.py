"""What every benchmark shares: taking the fastest of several runs, and printing a table."""

from collections.abc import Callable, Iterable, Sequence


def fastest(runs: Sequence[Callable[[], float]], repeats: int) -> list[float]:
    """The runs take turns, so that other load on the machine falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown."""
    table = [headings, ["---"] * len(headings), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")
    print(flush=True)
