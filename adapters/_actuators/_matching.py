"""Which events a binding waits for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from shaftnet.core._errors import ModelError, shown, suggest
from shaftnet.core._fields import finite

from ._model import ActuatorModel
from ._runner import Event, Runner
from ._senses import Senses

# Each names where an event comes from.
_SOURCE_KEYS = ("name", "actuator", "joint", "zone", "element", "entity")
# Each tells whether an event's value is other than 0.
_STATE_KEYS = ("stalled", "overloaded", "on")
_MATCH_KEYS = (*_SOURCE_KEYS, *_STATE_KEYS, "value", "actor")
# These are raised as a state begins and as it ends. Unless told, a binding waits for the first.
_TWO_WAY = ("stall", "overload")
_NO_OUTPUT = "no other FMU has this output; spell it as a result does"


def actors_named(actor: object, actors: Mapping[str, Sequence[str]]) -> set[str]:
    """`actors` gives each body's tags."""
    known = {body: {body} for body in actors}
    for body, tags in actors.items():
        for tag in tags:
            known.setdefault(f"tag:{tag}", set()).add(body)
    if actor is None and actors:
        return set(actors)
    if not isinstance(actor, str) or actor not in known:
        fault = f"actor = {shown(actor)}: no such body or tag" if actor else "no body could enter"
        raise ModelError(f"{fault}; {suggest(actor, known) if known else 'add `bodies`'}")
    return known[actor]


def _candidates(
    model: ActuatorModel, runners: Iterable[Runner], senses: Senses
) -> dict[str, dict[str, str | None]]:
    """By the event's name in a file: its sources, each with the outside counter to listen to."""
    found: dict[str, dict[str, str | None]] = {}
    own = [("actuator", r.name, kind, None) for r in runners for kind in r.event_kinds]
    own += [("machine", name, kind, None) for _, name, kind, _ in own if kind == "stall"]
    zones = [("zone", zone, kind, None) for zone in model.zones for kind in ("enter", "exit")]
    outside = [
        (family, source, kind, counter)
        for counter, (source, kind) in senses.outside_events().items()
        for family in ("joint", "machine")
    ]
    for family, source, kind, counter in (*own, *zones, *outside):
        for name in (f"{family}:{kind}", kind):
            found.setdefault(name, {})[source] = counter
    return found


def event_test(
    name: str,
    match: Mapping[str, Any],
    model: ActuatorModel,
    runners: Iterable[Runner],
    senses: Senses,
    actors: Mapping[str, Sequence[str]],
) -> Callable[[Event], bool]:
    """Also has `senses` listen for it."""
    if unknown := [key for key in match if key not in _MATCH_KEYS]:
        raise ModelError(f"match: {unknown[0]}: unknown key; {suggest(unknown[0], _MATCH_KEYS)}")
    candidates = _candidates(model, runners, senses)
    if name in senses.signals:
        kind, sources = name, dict[str, str | None]({name: name})
    elif name in candidates:
        kind, sources = name.rpartition(":")[2], candidates[name]
    else:
        known = (each for each in candidates if ":" in each)
        fault = _NO_OUTPUT if "." in name else f"nothing here raises it; {suggest(name, known)}"
        raise ModelError(f"event = {name!r}: {fault}")

    def node_of(source: str) -> str | None:
        actuator = model.actuators.get(source)
        return actuator.node if actuator else senses.carriers.get(source)

    for key in (key for key in _SOURCE_KEYS if key in match):
        wanted = match[key]
        named = {s: counter for s, counter in sources.items() if wanted in (s, node_of(s))}
        if not named:
            raise ModelError(
                f"match: {key} = {shown(wanted)}: it raises no {name!r}; {suggest(wanted, sources)}"
            )
        sources = named
    states = [match[key] for key in _STATE_KEYS if key in match]
    if not all(isinstance(state, bool) for state in states):
        raise ModelError(f"match: give {' and '.join(match.keys() & _STATE_KEYS)} true or false")
    try:
        values = [finite(match["value"])] if "value" in match else []
    except ValueError as mend:
        raise ModelError(f"match: value = {shown(match['value'])}: {mend}") from None
    if kind in _TWO_WAY and not states and not values:
        states = [True]
    if "actor" in match and kind not in ("enter", "exit"):
        raise ModelError("match: only a zone's events have an `actor`; leave it out")
    bodies = actors_named(match["actor"], actors) if "actor" in match else None
    for counter in filter(None, sources.values()):
        senses.listen(counter)

    def test(event: Event) -> bool:
        return (
            event.kind == kind
            and event.source in sources
            and all(bool(event.value) == state for state in states)
            and all(event.value == value for value in values)
            and (bodies is None or event.actor in bodies)
        )

    return test
