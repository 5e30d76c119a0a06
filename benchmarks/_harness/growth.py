"""Tables of costs against the number of parts."""

from collections.abc import Mapping, Sequence

from .timing import Options, judged, print_table, three_digits

MOST_GROWTH = 13


def part_counts(options: Options) -> Sequence[int]:
    return (100, 1000) if options.quick else (100, 1000, 10_000)


def print_growth(
    headings: Sequence[str],
    figures: Mapping[str, Mapping[int, Sequence[float]]],
    counted: str = "Parts",
) -> None:
    """`figures` are by shape and number of parts."""
    rows = []
    for shape, by_count in figures.items():
        for count, row in by_count.items():
            cells = list(map(three_digits, row))
            for n, before in enumerate(by_count.get(count // 10, ())):
                cells[n] += f" (×{judged(row[n] / before, most=MOST_GROWTH)})"
            rows.append([shape, f"{count:,}", *cells])
    print_table(["Shape", counted, *headings], rows)
