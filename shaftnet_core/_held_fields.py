"""A network that starts with some fields held at one value."""

from collections.abc import Mapping

from ._lowering import lower
from ._network import ShaftNetwork, model_of, reauthored
from ._variables import exposed_bindings


def starting_from(network: ShaftNetwork, settings: Mapping[str, float]) -> ShaftNetwork:
    """The network with the initial speeds and energy that its file would give with these values.

    Its FMU takes only parameters before the start. Where those alone give the same start, the
    inputs wait for the first step here too, so that the two write the same first row.
    """

    def start_of(candidate: ShaftNetwork) -> object:
        state = candidate.state()
        return state.energy, [part.speed for part in state.parts.values()]

    fields = {name: value for name, value in settings.items() if name.count(".") <= 1}
    exposed = exposed_bindings(lower(model_of(network)))
    inputs = {binding.variable.name for binding in exposed if binding.variable.role == "input"}
    like_its_fmu = reauthored(network, {n: value for n, value in fields.items() if n not in inputs})
    like_a_file = reauthored(network, fields)
    return like_its_fmu if start_of(like_its_fmu) == start_of(like_a_file) else like_a_file
