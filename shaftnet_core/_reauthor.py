"""Builds a network anew, as if its file had given other values. `set` would start from the old."""

from collections.abc import Mapping
from typing import Any

from ._base.variable import decode_name
from ._network import ShaftNetwork, model_of
from ._runtime.set_fields import with_item
from ._runtime.variables import camel, exposed_bindings, field_named


def reauthored(network: ShaftNetwork, values: Mapping[str, float]) -> ShaftNetwork:
    """A new network, as if its file had given these `<name>.<field>` values."""
    overlay: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        variable = field_named(network._authored, name)
        changes = overlay.setdefault(variable.owner_name, {})
        if variable.list_item:
            attribute, index = variable.list_item
            authored = getattr(network._authored.elements[variable.owner_name].element, attribute)
            key = camel(attribute)
            changes[key] = with_item(changes.get(key, authored), index, value)
        else:
            changes[variable.field] = value
    changed = ShaftNetwork(**model_of(network).overlaid(overlay).as_data())
    # Its tables are not read again.
    changed._warnings = list(dict.fromkeys([*network._warnings, *changed._warnings]))
    return changed


def starting_from(network: ShaftNetwork, settings: Mapping[str, float]) -> ShaftNetwork:
    """The network with the initial speeds and energy that its file would give with these values.

    Its FMU takes only parameters before the start. Where those alone give the same start, the
    inputs wait for the first step here too, so that the two write the same first row.
    """

    def start_of(candidate: ShaftNetwork) -> object:
        state = candidate.state()
        return state.energy, [part.speed for part in state.parts.values()]

    # A flange's fields and a curve's points are left to the run's inputs.
    scopes = {scope.path for scope in network._authored.model.scopes}
    fields = {n: v for n, v in settings.items() if decode_name(n, "input").owner[:-1] in scopes}
    exposed = exposed_bindings(network._authored)
    inputs = {binding.variable.name for binding in exposed if binding.variable.role == "input"}
    like_its_fmu = reauthored(network, {n: value for n, value in fields.items() if n not in inputs})
    like_a_file = reauthored(network, fields)
    return like_its_fmu if start_of(like_its_fmu) == start_of(like_a_file) else like_a_file
