import io
from xml.etree import ElementTree

import numpy as np
import pytest

from shaftnet import ShaftNetwork, sweep
from shaftnet.reports import plot_campbell, plot_energy, plot_modes, plot_response
from shaftnet.reports._plots.energy_flow import energy_flows
from support.sweeps import EXAMPLES, two_discs

ODD = "$a^$ <&>"


def oscillator():
    """At 20 Hz."""
    spring = {"kind": "spring", "stiffness": 2 * (40 * np.pi) ** 2, "damping": 5}
    return ShaftNetwork(
        [{"name": ODD, "inertia": 2}, {"name": "frame", "drivenSpeed": 0}],
        [{"name": "coil", "a": ODD, "b": "frame", **spring}],
        name=ODD,
    )


def drawn(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return figure.axes[0]


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")]


def test_the_diagram_shows_names_as_text_and_what_was_set():
    network = oscillator()
    network.set("coil", stiffness=11000)
    assert {ODD, "2 kg·m²", "spring 11000"} <= set(texts(network._repr_svg_()))


def test_the_diagram_of_a_vehicle_has_its_wheels_and_chassis():
    network = ShaftNetwork(
        [{"name": "hub", "wheel": "rear"}],
        chassis={"name": "van", "mass": 900},
        wheels=[{"name": name, "radius": 0.3} for name in ("front", "rear")],
    )
    svg = network._repr_svg_()
    assert {"hub", "front", "rear", "van", "900 kg"} <= set(texts(svg))
    assert svg.count("<path") == 3


def test_energy_flows_match_closed_forms():
    network = two_discs(initialSpeed=100)
    network.set("load", torque=-6)
    result = network.simulate(2, 1 / 1000)
    # The load gains 48 rad/s² until the two meet, and then both lose 1.5.
    met = 100 / 198
    speed, left = 48 * met, 2 - met
    end = speed - 1.5 * left
    expected = {
        "clutch": 150 * 100 * met / 2,
        "load": 6 * (speed * met + (speed + end) * left) / 2,
        "kinetic": 2 * end**2 - 5000,
    }
    flows = {flow.label: flow.energy for flow in energy_flows(result) if abs(flow.energy) > 1e-6}
    assert flows == pytest.approx(expected, rel=1e-5)
    labels = [text.get_text() for text in drawn(plot_energy(result)).texts]
    assert [label.split()[0] for label in labels] == ["kinetic", "clutch", "load"]


def test_energy_flows_sum_to_nothing_for_a_vehicle_on_a_slope():
    network = ShaftNetwork.load(EXAMPLES / "straight-line.toml")
    result = network.simulate(3, inputs={"engine.throttle": 1, "chassis.grade": 0.1})
    flows = energy_flows(result)
    assert sum(flow.energy for flow in flows) == pytest.approx(0, abs=1e-6)
    assert next(flow.energy for flow in flows if flow.label == "other work") > 1000


def test_a_run_without_its_ledger_is_refused():
    with pytest.raises(ValueError, match=r"record `energy\.\*`"):
        plot_energy(two_discs().simulate(1, outputs=["parts.*"]))


def test_the_mode_plots_show_the_mode():
    network = oscillator()
    assert "20 Hz" in drawn(plot_modes(network.modes())).get_title("left")

    axes = drawn(plot_response(network, f"{ODD}.torque", "links.coil.windup"))
    hz, gain = axes.lines[0].get_data()
    s = 2j * np.pi * hz
    assert gain == pytest.approx(abs(1 / (2 * s**2 + 5 * s + 2 * (40 * np.pi) ** 2)))
    assert hz[gain.argmax()] == pytest.approx(20, rel=2e-3)

    axes = drawn(plot_campbell({ODD: network.modes()}, orders=[0.1, 1, 2], rpm=(500, 3000)))
    [crossings] = [line for line in axes.lines if line.get_gid() == "crossings"]
    assert crossings.get_xdata() == pytest.approx([1200, 600])


def test_a_machine_with_no_spring_has_no_modes_to_plot():
    with pytest.raises(ValueError, match="needs a spring"):
        plot_modes(two_discs().modes())


def test_slips_in_the_plots_arguments_are_named():
    spring = {"name": "s", "kind": "spring", "a": "a", "b": "b", "stiffness": 200, "damping": 5}
    network = ShaftNetwork([{"name": "a", "inertia": 1}, {"name": "b", "inertia": 1}], [spring])
    runs = sweep(network, {"a.torque": [1, 2]}, 0.1, workers=1)
    for plot, message in [
        (lambda: plot_campbell(network), "that `net.modes"),
        (lambda: plot_campbell(network.modes(), orders=2, rpm=6000), "give .low, high."),
        (lambda: plot_response(network, "a.torque", "parts.b.speed", hz=[1, 2, 3]), "low, high"),
        (lambda: plot_energy(runs), r"isel\(\{'a.torque': 0\}\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot()
