"""What ModelStructure says of an FMU's variables while it is being initialised."""

from dataclasses import dataclass
from typing import Any

# A variable and its aliases: the type, in which FMI 2.0 numbers them, and the value reference.
Key = tuple[str, int]


@dataclass(frozen=True)
class InitialNeeds:
    # What may be read, and the inputs that must be set first. None stands for all of them, where
    # the FMU does not say. The rest may be read only once initialisation has ended.
    readable: dict[Key, frozenset[Key] | None]
    # The inputs that a value other than a derivative is declared to depend on.
    shaping: frozenset[Key] = frozenset()
    # The states, and the outputs that are declared to depend on no input during the steps.
    lagging: frozenset[Key] = frozenset()


def initial_needs(description: Any) -> InitialNeeds:
    """From FMPy's description."""
    is_fmi2 = description.fmiVersion == "2.0"

    def key(scalar: Any) -> Key:
        name = scalar.type.replace("Enumeration", "Integer" if is_fmi2 else "Int64")
        return name, scalar.valueReference

    def inputs(unknown: Any) -> frozenset[Key]:
        return frozenset(key(v) for v in unknown.dependencies or () if v.causality == "input")

    rates = {key(unknown.variable) for unknown in description.derivatives}
    states = {key(v.derivative) for v in description.modelVariables if v.derivative}
    direct = {key(unknown.variable): inputs(unknown) for unknown in description.outputs}
    readable: dict[Key, frozenset[Key] | None] = {}
    for scalar in description.modelVariables:
        own = key(scalar)
        if not is_fmi2 or scalar.causality == "output" or own in states or own in rates:
            readable[own] = None
    for scalar in description.modelVariables:
        if (own := key(scalar)) in readable and scalar.initial == "exact":
            readable[own] = frozenset([own] if scalar.causality == "input" else [])
    shaping: set[Key] = set()
    for unknown in description.initialUnknowns:
        own = key(unknown.variable)
        # Some tools list an output's inputs only for the steps.
        needs = inputs(unknown) | direct.get(own, frozenset())
        readable[own] = None if unknown.dependencies is None else needs
        shaping.update(() if own in rates else needs)
    declared = (key(each.variable) for each in description.outputs if each.dependencies is not None)
    lagging = states | {own for own in declared if not direct[own]}
    return InitialNeeds(readable, frozenset(shaping), frozenset(lagging))
