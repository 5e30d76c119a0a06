"""How an FMU shows that something happened: a count, with the time and value of the latest."""

from dataclasses import replace

from shaftnet.core._base.variable import EVENTS

from .variable_list import VariableList, counter, output


class EventOutput:
    """The outputs `events.<source>.<kind>.count`, `.time` and `.value`, which are all its state."""

    def __init__(
        self, listing: VariableList, source: str, kind: str, unit: str | None, meaning: str
    ) -> None:
        """`unit` and `meaning` are those of the value."""
        self._values = listing.values
        self.outputs = listing.add(
            EVENTS,
            f"{source}.{kind}",
            [
                counter("count", f"Number of `{kind}` events so far"),
                replace(output("time", "s", "Time of the latest; 0 before any"), discrete=True),
                replace(output("value", unit, meaning), discrete=True),
            ],
        )

    def fire(self, time: float, value: float = 0.0) -> None:
        """Counts one event, at `time` (s)."""
        self._values[self.outputs] = self._values[self.outputs.start] + 1, time, value
