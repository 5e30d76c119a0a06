"""FASTSim's side of `drive_cycles`. It is a script, since FASTSim needs a Python of its own.

It prints UDDS as a line of JSON. Then, for each row of FASTSim's vehicle database that it reads,
it drives that car with FASTSim's compiled core and prints the CPU time.
"""

import contextlib
import importlib
import json
import sys
import time


def main() -> None:
    # FASTSim prints advice as it loads.
    with contextlib.redirect_stdout(sys.stderr):
        fastsim = importlib.import_module("fastsim")
    udds = fastsim.cycle.Cycle.from_file("udds")
    trace = {"time": udds.time_s.tolist(), "speed": udds.mps.tolist()}
    print(json.dumps([fastsim.__version__, trace]), flush=True)
    for row in sys.stdin:
        cycle, car = udds.to_rust(), fastsim.vehicle.Vehicle.from_vehdb(int(row)).to_rust()
        start = time.process_time()
        fastsim.simdrive.RustSimDrive(cycle, car).sim_drive()
        print(time.process_time() - start, flush=True)


if __name__ == "__main__":
    main()
