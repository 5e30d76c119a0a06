"""libcosim, the master of the Open Simulation Platform."""

import importlib.util

import numpy as np

from .locate import absent


def require_libcosim():
    if not importlib.util.find_spec("libcosimpy"):
        absent("libcosimpy is not installed")
    from libcosimpy.CosimLogging import CosimLogLevel, log_output_level

    log_output_level(CosimLogLevel.WARNING)


def nanoseconds(seconds):
    return round(seconds * 1e9)


def last_values(observer, slave, ports):
    read = {"Real": observer.last_real_values, "Boolean": observer.last_boolean_values}
    return [float(read[port.type](slave, [port.reference])[0]) for port in ports]


def run_fmu(job, folder):
    """Has no row for the start: libcosimpy initialises and takes the first step in one call."""
    require_libcosim()
    from libcosimpy.CosimExecution import CosimExecution
    from libcosimpy.CosimManipulator import CosimManipulator
    from libcosimpy.CosimObserver import CosimObserver
    from libcosimpy.CosimSlave import CosimLocalSlave

    execution = CosimExecution.from_step_size(nanoseconds(job.step))
    local_slave = CosimLocalSlave(str(job.fmu), "fmu")
    slave = execution.add_local_slave(local_slave)
    observer, manipulator = CosimObserver.create_last_value(), CosimManipulator.create_override()
    assert execution.add_observer(observer)
    assert execution.add_manipulator(manipulator)
    write = {"Real": manipulator.slave_real_values, "Boolean": manipulator.slave_boolean_values}

    samples = []
    for row in job.rows.tolist():
        for port, value in zip(job.inputs, row, strict=True):
            assert write[port.type](slave, [port.reference], [value])
        assert execution.step()
        samples.append(last_values(observer, slave, job.outputs))
    return np.array(samples)
