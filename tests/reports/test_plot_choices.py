"""`plot` draws the signals and units that are asked for, over each other, at any size."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.reports import plot
from support.plots import legend, panels

SIGNALS = {
    "parts.motor.speed": (10 * np.pi, "rad/s"),
    "parts.drum.speed": (np.pi, "rad/s"),
    "parts.drum.angle": (np.pi, "rad"),
    "parts.car.speed": (10, "m/s"),
    "parts.motor.power": (2500, "W"),
    "links.brake.torque": (135.58179483314004, "N.m"),
    "links.brake.temperature": (373.15, "K"),
    "links.brake.loss": (7.2e6, "J"),
    "links.box.engagedGear": (2, ""),
    "motor.throttle": (0.5, ""),
}


def run(factor=1, signals=SIGNALS, time=(0, 60, 120)):
    variables = {
        name: ("time", np.ones(len(time)) * value * factor, {"units": units})
        for name, (value, units) in signals.items()
    }
    return xr.Dataset(variables, {"time": np.array(time, float)}, {"name": "rig"})


def ends(figure):
    """The last value of each panel's first line."""
    return {label: axes.lines[0].get_ydata()[-1] for label, axes in panels(figure).items()}


def test_signals_share_a_panel_by_what_they_measure():
    figure = plot(run(), ["*.speed", "*.throttle", "*.engagedGear"])
    assert {label: legend(axes) for label, axes in panels(figure).items()} == {
        "speed (rad/s)": ["motor", "drum"],
        "speed (m/s)": ["car"],
        "throttle": ["motor"],
        "gear": ["box"],
    }


def test_the_users_groups_are_kept_but_an_axis_has_one_unit():
    figure = plot(run(), [["parts.drum.speed"], "parts.motor.speed"])
    assert [legend(axes) for axes in figure.axes] == [["drum"], ["motor"]]
    titled = plot(run(), {r"$\drum{$": ["parts.drum.*"]})
    assert list(panels(titled)) == [r"$\drum{$ (rad/s)", r"$\drum{$ (rad)"]


def test_each_unit_of_a_list_applies_where_it_fits():
    figure = plot(run(), "*", units=["rpm", "km/h", "°C", "kW", "lbf.ft", "kWh", "deg", "%", "min"])
    assert ends(figure) == pytest.approx(
        {
            "speed (rpm)": 300,
            "angle (deg)": 180,
            "speed (km/h)": 36,
            "power (kW)": 2.5,
            "torque (lbf·ft)": 100,
            "temperature (°C)": 100,
            "loss (kWh)": 2,
            "gear": 2,
            "throttle (%)": 50,
        }
    )
    assert (figure.axes[-1].get_xlabel(), figure.axes[-1].get_xlim()) == ("time (min)", (0, 2))


def test_the_default_panels_take_units_by_signal_too():
    shown = ends(plot(run(), units=["rpm", {"parts.drum.speed": "deg/s", "*.temperature": "°F"}]))
    labels = ("speed (rpm)", "speed (deg/s)", "speed (m/s)", "temperature (°F)")
    assert [shown[label] for label in labels] == pytest.approx([300, 180, 10, 212])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signals": "parts.motr.speed"}, "did you mean `parts.motor.speed`"),
        ({"signals": []}, "give names"),
        ({"signals": [3]}, "give names"),
        ({"units": "rmp"}, "did you mean `rpm`"),
        ({"units": 3}, "is no unit"),
        ({"signals": "parts.car.speed", "units": "rpm"}, "fits nothing.*km/h"),
        ({"units": {"parts.motor.speed": "km/h"}}, "does not fit parts.motor.speed.*rpm"),
        ({"units": {"parts.motor.sped": "rpm"}}, "did you mean `parts.motor.speed`"),
        ({"units": ["km/h", "mph"]}, "measure the same"),
        ({"columns": {"n": "parts.motor.speed"}}, "give `measured`"),
    ],
)
def test_a_slip_in_the_choices_is_named(options, message):
    with pytest.raises(ModelError, match=message):
        plot(run(), **options)


def test_runs_differ_in_stroke_and_signals_in_colour():
    runs = {"_stock": run(), r"$\light{$": run(2, time=(0, 50))}
    axes = panels(plot(runs))["speed (rad/s)"]
    assert legend(axes) == ["motor", "drum", *runs]
    assert [line.get_ydata()[-1] / np.pi for line in axes.lines] == pytest.approx([10, 20, 1, 2])
    assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == 4


def test_runs_of_one_model_are_numbered_and_those_past_eight_counted():
    [axes] = plot([run(n) for n in range(11)], "parts.car.speed").axes
    assert legend(axes) == ["car", *(f"rig ({n})" for n in range(1, 9)), "3 more runs"]
    assert len({line.get_color() for line in axes.lines}) == 9


def test_a_log_is_drawn_as_it_came_from_the_logger(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time_ms;v [km/h];remark\n0;18;go\n500;;\n1000;36;stop\n")
    [axes] = plot(run(), measured=log, columns={"v": "parts.car.speed"}).axes
    assert legend(axes) == ["car", "rig", "measured"]
    assert axes.lines[1].get_xydata() == pytest.approx(np.array([[0, 5], [1, 10]]))
    assert axes.lines[1].get_marker() == "o"


def test_a_measurement_must_show_among_the_signals():
    log = pd.DataFrame({"time": [0, 1], "parts.car.speed": [1, 2]})
    assert len(plot(run(), "*.speed", measured=log).axes) == 2
    with pytest.raises(ModelError, match=r"add one of parts\.car\.speed"):
        plot(run(), "parts.motor.speed", measured=log)


def test_a_csv_result_takes_its_units_from_the_other_runs(tmp_path):
    old = tmp_path / "old.csv"
    old.write_text("time,parts.car.speed\n0,5\n1,20\n")
    [axes] = plot([run(), old], "parts.car.speed", units="km/h").axes
    assert axes.lines[1].get_ydata() == pytest.approx([18, 72])
    assert list(panels(plot(old))) == ["speed (unit unknown)"]
    with pytest.raises(ModelError, match="holds no units"):
        plot(old, units="km/h")


def test_a_long_run_is_thinned_and_keeps_its_peaks_and_gaps():
    result = run(0, {"parts.a.speed": (1, "rad/s")}, np.arange(1_000_001) / 1000)
    speed = result["parts.a.speed"].values
    speed[[123_457, 123_458]], speed[500_000:600_000] = (7, -3), np.nan
    time, values = plot(result).axes[0].lines[0].get_data()
    assert len(time) < 10_000
    assert (np.nanmax(values), np.nanmin(values), time[0], time[-1]) == (7, -3, 0, 1000)
    assert time[np.nanargmax(values)] == pytest.approx(123.457, abs=0.5)
    assert np.isnan(values[(time > 501) & (time < 599)]).all()


def test_a_thousand_parts_are_a_band_behind_the_named_ones():
    [axes] = plot(run(signals={f"parts.p{n}.speed": (n, "rad/s") for n in range(1000)})).axes
    assert (len(axes.lines), legend(axes)[-1]) == (8, "992 more")
    assert axes.collections[0].get_paths()[0].get_extents().intervaly.tolist() == [1, 998]


def test_a_log_that_misses_the_run_warns_and_can_be_moved():
    log = pd.DataFrame({"time": [5000, 5010], "parts.car.speed": [1, 2]})
    with pytest.warns(RuntimeWarning, match="from_first_row"):
        plot(run(), measured=log)
    [axes] = plot(run(), measured=log, from_first_row=True).axes
    assert axes.lines[1].get_xdata().tolist() == [0, 10]
