"""Builds the FMU of a network."""

import hashlib
from collections.abc import Container, Iterable, Sequence

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.gc import without_collection
from shaftnet.core._base.variable import Variable
from shaftnet.core._compiler.tables import Lowered, lower
from shaftnet.core._elements.links.own_kinds import refuse_own_kinds
from shaftnet.core._language.scope import cycle_duration
from shaftnet.core._network import model_of, tables_of
from shaftnet.core._runtime.kernel import fingerprint
from shaftnet.core._runtime.variables import exposed_bindings
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION

from .._format.identifiers import guid_from, host_names, model_identifier
from .._format.model_description import Interface
from . import python_runtime
from .native import native_files, shared_sources
from .options import Naming, Runtime, choose_platforms
from .writing import write_fmu


@without_collection()
def write_network_fmu(
    network: ShaftNetwork,
    path: FilePath,
    platforms: Iterable[str] | None,
    runtime: Runtime = "native",
    current: bool = False,
    naming: Naming = "flat",
    left_out: Container[str] = (),
    fmi: int = 2,
) -> None:
    targets = choose_platforms(runtime, platforms)
    lowered = lower(model_of(network, current)) if current else tables_of(network)
    bindings = [b for b in exposed_bindings(lowered) if b.variable.name not in left_out]
    interface = _interface(
        lowered, [binding.variable for binding in bindings], naming, runtime, fmi
    )
    if runtime == "native":
        files = native_files(lowered, bindings, interface, targets)
    else:
        refuse_own_kinds(lowered.model.links, "a Python-runtime FMU", 'use runtime="native"')
        data = lowered.model.as_data()
        files = python_runtime.python_files("NetworkSlave", data, {}, interface, targets)
    write_fmu(path, interface, runtime, targets, files, lowered.model)


def _interface(
    lowered: Lowered, variables: Sequence[Variable], naming: str, runtime: str, fmi: int
) -> Interface:
    name, names = lowered.model.name, host_names(variables, naming)
    # The GUID also guards saved states, so it covers the code that gives them their meaning.
    digest = hashlib.sha256(fingerprint(lowered))
    roles = [variable.role for variable in variables]
    digest.update(repr((name, names, roles, runtime, dict(lowered.model.fmu))).encode())
    for source in shared_sources(fmi=fmi):
        digest.update(source.read_bytes())
    guid = guid_from(digest.digest())
    duration = cycle_duration(lowered.model.scopes) or DEFAULT_DURATION
    return Interface(
        name, model_identifier(name), guid, variables, names, naming, duration=duration, fmi=fmi
    )
