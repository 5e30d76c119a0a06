"""PyFMI. It has a Python of its own, which runs this file as a script."""

import json
import sys
from pathlib import Path


def run_fmu(job, folder, environment=None):
    import numpy as np

    from .locate import python_with_pyfmi, run_program

    outputs = [port.name for port in job.outputs]
    request = json.dumps([str(job.fmu), job.step, list(job.given), job.rows.tolist(), outputs])
    run_program([python_with_pyfmi(), __file__], folder, environment, request.encode())
    return np.array(json.loads((folder / "samples.json").read_text()))


def _step_through(path, step, inputs, rows, outputs):
    import pyfmi

    fmu = pyfmi.load_fmu(path)
    fmu.setup_experiment(start_time=0.0)
    fmu.initialize()
    yield [float(value[0]) for value in fmu.get(outputs)]
    for number, row in enumerate(rows):
        fmu.set(inputs, row)
        assert fmu.do_step(number * step, step) == 0, fmu.get_log()
        yield [float(value[0]) for value in fmu.get(outputs)]
    fmu.terminate()


if __name__ == "__main__":
    Path("samples.json").write_text(json.dumps(list(_step_through(*json.load(sys.stdin)))))
