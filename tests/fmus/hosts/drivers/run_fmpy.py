"""FMPy, through its own simulation loop."""

import fmpy
import numpy as np


def run_fmu(job, folder):
    stop = len(job.rows) * job.step
    # FMPy interpolates, so each step's inputs stand in two rows.
    times = np.repeat(np.arange(len(job.rows) + 1) * job.step, 2)[1:-1]
    table = np.rec.fromarrays(
        [times, *np.repeat(job.rows, 2, axis=0).T], names=["time", *job.given]
    )
    result = fmpy.simulate_fmu(job.fmu, stop_time=stop, output_interval=job.step, input=table)
    return np.column_stack([result[port.name] for port in job.outputs]).astype(float)
