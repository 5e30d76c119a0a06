import numpy as np
import pytest
import xarray as xr

from shaftnet import Bar, ModelError, ShaftNetwork
from shaftnet.reports import plot_waterfall
from shaftnet.studies import count_cycles, damage_equivalent_load, track_orders

pytestmark = pytest.mark.filterwarnings("error")


def run_up(step=1e-3, way=1, turning="angle"):
    time = np.arange(0, 12, step)
    angle = way * (60 * time + 8 * time**2)
    signal = 500 + 40 * time + 30 * np.cos(2 * angle + 0.7) + 4 * np.cos(2.5 * angle - 1)
    motion = {"angle": angle, "rpm": way * (60 + 16 * time) * 30 / np.pi}[turning]
    columns = {"x": ("time", signal, {"units": "N.m"}), f"parts.e.{turning}": ("time", motion)}
    return xr.Dataset(columns, {"time": time})


def series(values, step=1.0):
    return xr.Dataset({"x": ("time", values)}, {"time": step * np.arange(len(values))})


@pytest.mark.parametrize(("way", "turning"), [(1, "angle"), (-1, "angle"), (1, "rpm")])
def test_orders_keep_their_amplitude_and_phase_through_a_run_up(way, turning):
    tracked = track_orders(run_up(way=way, turning=turning), "x", "e", [2, 2.5, 4])
    assert np.abs(tracked["x"] - [30 * np.exp(0.7j), 4 * np.exp(-1j), 0]).max() < 0.01
    rpm = way * (60 + 16 * tracked["time"]) * 30 / np.pi
    np.testing.assert_allclose(tracked["rpm"], rpm, rtol=5e-3)


def test_a_torque_is_taken_for_its_mean_over_each_step():
    time, omega = np.arange(0, 3, 0.01), 2 * 80
    means = np.diff(np.sin(omega * np.r_[-0.01, time])) / (omega * 0.01)
    run = (
        series(means, 0.01)
        .rename(x="links.s.torque")
        .assign({"parts.e.angle": ("time", 80 * time)})
    )
    found = track_orders(run, "links.s.torque", "e", 2)["links.s.torque"]
    np.testing.assert_allclose(found, 1, atol=2e-3)
    as_sampled = track_orders(run, "links.s.torque", "e", 2, averaged=False)["links.s.torque"]
    np.testing.assert_allclose(abs(as_sampled), np.sin(0.8) / 0.8, atol=2e-3)


def test_an_order_that_the_rows_cannot_resolve_is_nan_and_warned_of():
    with pytest.warns(RuntimeWarning, match="too far apart for order 6 at"):
        tracked = track_orders(run_up(3e-3), "x", "e", [2, 6])
    missing = np.isnan(tracked["x"].values)
    assert missing[[0, -1]].tolist() == [[False, False], [False, True]]
    with pytest.warns(RuntimeWarning, match="too far apart for order 6 at"):
        plot_waterfall(run_up(3e-3), "x", "e", orders=[2, 6])
    with pytest.warns(RuntimeWarning, match="nothing above 50 Hz"):
        plot_waterfall(run_up(0.01), "x", "e")
    with pytest.warns(RuntimeWarning, match="cannot part these orders; give 4 or more"):
        track_orders(run_up(), "x", "e", [2, 2.5], turns=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("y", "e", 2), "signal = 'y': not in the run"),
        (("x", "f", 2), "no angle or speed of that part"),
        (("x", "e", [0]), "orders = 0"),
        (("x", "e", 0.001), "never makes the 8e.03 turns"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ModelError, match=message):
        track_orders(run_up(0.01), *arguments)


def test_the_waterfalls_ridge_follows_the_order():
    axes = plot_waterfall(run_up(), "x", "e", orders=2, window=0.25).axes[0]
    [mesh] = axes.collections
    corners = mesh.get_coordinates()
    middles = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    ridge = middles[np.arange(len(middles)), mesh.get_array().argmax(axis=1)]
    np.testing.assert_allclose(ridge[:, 0], 2 * ridge[:, 1] / 60, atol=2)
    # At the top speed, the next order is well apart.
    assert mesh.get_array()[-1].max() == pytest.approx(30, rel=0.02)


def test_a_waterfall_at_one_speed_is_over_time_and_its_names_stay_text(tmp_path):
    time = np.arange(0, 1, 1e-3)
    run = xr.Dataset({r"$\x$": ("time", 0 * time), "parts.$.angle": ("time", time)}, {"time": time})
    figure = plot_waterfall(run, r"$\x$", "$", orders=1)
    figure.savefig(tmp_path / "still.png", dpi=20)
    assert figure.axes[0].get_ylabel() == "time (s)"


def test_the_counts_are_those_of_the_standards_example():
    peaks = [-2, 1, -3, 5, -1, 3, -4, 4, -2]
    run = series(np.interp(np.arange(81), 10 * np.arange(9), peaks), 0.1)
    cycles = count_cycles(run, "x")
    counts = cycles["count"].groupby(cycles["range"]).sum().to_series().to_dict()
    assert counts == {3: 0.5, 4: 1.5, 6: 0.5, 8: 1, 9: 0.5}
    damage = sum(count * size**4 for size, count in counts.items())
    assert damage_equivalent_load(run, "x", 4) == pytest.approx((damage / 8) ** 0.25)
    assert damage_equivalent_load(run, "x", 4, cycles=1e6) == pytest.approx((damage / 1e6) ** 0.25)


def test_a_constant_does_no_damage_and_coarse_rows_are_warned_of():
    assert damage_equivalent_load(series(np.ones(9)), "x", 3) == 0
    with pytest.warns(RuntimeWarning, match="ranges are understated"):
        count_cycles(series(np.sin(1.3 * np.arange(99))), "x")
    with pytest.raises(ModelError, match="no gaps"):
        count_cycles(series([1, np.nan, 2]), "x")


@pytest.mark.parametrize(
    ("name", "units", "factor"), [("RPM", None, 1), ("tacho", "rad/s", np.pi / 30)]
)
def test_a_measured_speed_may_be_the_reference(name, units, factor):
    run = run_up(turning="rpm").rename({"parts.e.rpm": name})
    run[name] = (run[name] * factor).assign_attrs({"units": units} if units else {})
    assert (
        np.abs(track_orders(run, "x", name, [2, 2.5])["x"][:, 0] - 30 * np.exp(0.7j)).max() < 0.01
    )
    with pytest.raises(ModelError, match="not known to be an angle or a speed"):
        track_orders(run, "x", "x", 2)


def test_a_bar_whose_ends_swing_out_of_phase_has_the_orders_of_each_end():
    # Its own inertia is 1, so pushes on its light ends pass into it all but whole.
    bar = Bar(name="s", a="a", b="b", length=1, diameter=0.1, density=32e4 / np.pi, damping=2e3)
    parts = [{"name": name, "inertia": 1e-6, "initialSpeed": 200} for name in "ab"]
    pushes = [
        {"name": "on" + part, "part": part, "order": order, "amplitude": 10}
        for part, order in (("a", 1), ("b", 2))
    ]
    run = ShaftNetwork(parts, [bar], excitations=pushes, max_step=2e-4).simulate(0.4, 2e-4)
    stress = 10 * 16 / (np.pi * 0.1**3)
    for name, expected in ("links.s.stress", [1, 0]), ("links.s.outputStress", [0, 1]):
        tracked = track_orders(run, name, "a", [1, 2])[name].values[-1]
        assert abs(tracked) / stress == pytest.approx(expected, abs=0.01)
    assert run["links.s.maxStress"].values[100:].max() == pytest.approx(stress, rel=0.01)
    with pytest.warns(RuntimeWarning, match="has no sign"):
        track_orders(run, "links.s.maxStress", "a", 1)
