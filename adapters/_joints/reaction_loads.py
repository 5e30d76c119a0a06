"""The outputs of a joint's reaction, in the order in which sn_joint_report writes them."""

from dataclasses import replace

from .._common.variable_list import output

LOADS = (
    output("force", "N", "Size of the force on its body"),
    output("torque", "N.m", "Size of the torque on its body, about the anchor"),
    *(output(f"force{axis}", "N", f"On its body, along the world's {axis}") for axis in "XYZ"),
    *(output(f"torque{axis}", "N.m", f"On its body, about the world's {axis}") for axis in "XYZ"),
    *(output(f"localForce{axis}", "N", f"On its body, along the joint's {axis}") for axis in "XYZ"),
    output("axial", "N", "Along the member at its body's end; tension is positive"),
    output("connectedAxial", "N", "Along the member at the connected body's end"),
    output("shear", "N", "Across the member"),
    output("bending", "N.m", "Size of the torque across the member"),
    output("torsion", "N.m", "Torque about the member"),
    output("load", None, "The larger share of breakForce and of breakTorque; 0 with neither"),
)
PEAKS = tuple(
    replace(
        output(f"peak{name.title()}", unit, f"Highest {name} since this was read"), is_peak=True
    )
    for name, unit in (("force", "N"), ("torque", "N.m"), ("load", None))
)
