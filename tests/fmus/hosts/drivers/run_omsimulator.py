"""OMSimulator, through its Lua scripting."""

import json

import numpy as np

from .locate import openmodelica, run_program

# OMSimulator reports a failure in a status, and carries on.
_PRELUDE = """
function ok(status) assert(status == 0, "a call has the status " .. tostring(status)) end
function got(value, status)
  ok(status)
  return string.format("%.17g", value == true and 1 or value or 0)
end
"""


def run_lua(script, folder, environment=None):
    """Returns the log. The script may wrap a call in `ok`, and a getter in `got` for its text."""
    (folder / "script.lua").write_text(_PRELUDE + script, "utf-8")
    command = [openmodelica("OMSimulator"), "script.lua"]
    return run_program(command, folder, environment).decode(errors="replace")


def lua_string(text):
    return json.dumps(str(text), ensure_ascii=False)


def run_fmu(job, folder, environment=None):
    def name(port):
        return lua_string(f"model.root.fmu.{port.name}")

    def set_input(port, value):
        return (
            f"ok(oms_set{port.type}({name(port)}, {value if port.type == 'Real' else int(value)}))"
        )

    readings = ", ".join(f"got(oms_get{port.type}({name(port)}))" for port in job.outputs)
    lines = [
        'samples = io.open("samples.txt", "w")',
        f'function record() samples:write(table.concat({{{readings}}}, " "), "\\n") end',
        'ok(oms_newModel("model"))',
        'ok(oms_addSystem("model.root", oms_system_wc))',
        f'ok(oms_addSubModel("model.root.fmu", {lua_string(job.fmu)}))',
        f'ok(oms_setFixedStepSize("model.root", {job.step}))',
        f'ok(oms_setStopTime("model", {len(job.rows) * job.step}))',
        'ok(oms_instantiate("model"))',
        'ok(oms_initialize("model"))',
        "record()",
    ]
    for number, row in enumerate(job.rows.tolist(), start=1):
        # Half a step short, so that rounding in OMSimulator's clock cannot add a step.
        step = f'ok(oms_stepUntil("model", {(number - 0.5) * job.step}))'
        lines += [*map(set_input, job.inputs, row), step, "record()"]
    lines += ['ok(oms_terminate("model"))', 'ok(oms_delete("model"))', "samples:close()"]
    log = run_lua("\n".join(lines), folder, environment)
    assert "warning" not in log, log
    assert "error" not in log, log
    return np.loadtxt(folder / "samples.txt", ndmin=2)
