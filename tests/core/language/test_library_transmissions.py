"""The library's gearboxes and shift controller, against numbers worked out from their data."""

import math

import pytest

from shaftnet import ShaftNetwork

RPM = math.pi / 30


def on_a_bench(library, gear, torque=100, **parameters):
    """The box's output is held at 50 rad/s."""
    return ShaftNetwork(
        [{"name": "motor", "inertia": 0.1, "torque": torque}, {"name": "dyno", "drivenSpeed": 50}],
        [
            {"name": "in", "kind": "shaft", "a": "motor", "b": "at.input"},
            {"name": "out", "kind": "shaft", "a": "at.output", "b": "dyno"},
        ],
        assemblies=[
            {"name": "at", "library": library, "inputs": {"gear": gear}, "parameters": parameters}
        ],
        start="engaged",
    )


def eight_ratios(k1=2, k2=2, k3=111 / 69, k4=85 / 23):
    """By Willis's equation for each set, with k its ring's teeth over its sun's."""
    # With B on and the input at 1, set 4's ring turns at s / (1 + k1) for the suns' speed s, and
    # set 2's ring at (1 + k2 - s) / k2.
    third = (1 + k4) / (1 + k4 / (1 + k1))
    fifth_suns = (k3 + (1 + k2) / k2 - (1 + k3) / (1 + k4)) / (
        1 / k2 + (1 + k3) * k4 / ((1 + k4) * (1 + k1))
    )
    fast = (1 + k2) / k2
    return {
        1: 1 + k4,
        2: (1 + k4) / fast,
        3: third,
        4: (1 + k1 + k2) / (1 + k2),
        5: (1 + k4) / (1 + k4 * fifth_suns / (1 + k1)),
        6: 1,
        7: (1 + k3) / (fast + k3),
        8: 1 / fast,
        -1: (1 - k3 * k4) / fast,
    }


@pytest.mark.parametrize("gear", eight_ratios())
def test_the_eight_speed_holds_its_rated_torque_in_each_gear(gear):
    ratio = eight_ratios()[gear]
    for torque in (600, -600):
        run = on_a_bench("eight-speed", gear, torque).simulate(0.1, 0.1)
        assert run["parts.motor.speed"].values == pytest.approx(50 * ratio)


def test_the_eight_speed_shifts_through_the_ratios_of_other_teeth():
    teeth = {"sun1": 40, "ring1": 88, "sun2": 44, "ring2": 84, "sun3": 60, "ring4": 80}
    ratios = eight_ratios(88 / 40, 84 / 44, 111 / 60, 80 / 23)
    run = on_a_bench("eight-speed", "1 + floor(time)", **teeth).simulate(8, 1)
    assert run["parts.motor.speed"].values[1:] == pytest.approx(
        [50 * ratios[g] for g in range(1, 9)]
    )


@pytest.mark.parametrize(("gear", "torque"), [(1, 100 * (1 + 0.98 * 85 / 23)), (6, 100)])
def test_the_eight_speed_loses_only_where_teeth_roll(gear, torque):
    assert on_a_bench("eight-speed", gear).simulate(0.1)["links.out.torque"][-1] == pytest.approx(
        torque
    )


def test_the_dual_clutch_box_shifts_up_skips_and_reverses():
    gears, ratios = [1, 2, 3, 5, 8, 2, -1], [4.2, 2.7, 1.9, 1.1, 0.63, 2.7, -3.4]
    run = on_a_bench("dual-clutch", 1).simulate(7, 0.5, {"at.inputs.gear": (range(7), gears)})
    assert run["parts.motor.speed"].values[2::2] == pytest.approx([50 * ratio for ratio in ratios])
    assert run["links.out.torque"].values[2:13:2] == pytest.approx(
        [97 * ratio for ratio in ratios[:6]]
    )


def controller(speed, pedal=0, step=0.1, tables=None, **parameters):
    inputs = {"speed": speed, "pedal": pedal}
    use = {"name": "tcu", "library": "shift-controller", "inputs": inputs, "parameters": parameters}
    use |= {"tables": tables} if tables else {}
    return ShaftNetwork([{"name": "idle", "inertia": 1}], assemblies=[use], max_step=step)


def changes(run):
    """When each new gear was chosen, which is a step before the row that shows it."""
    gears, times = run["tcu.signals.gear"].values, run.time.values
    return [(times[n - 1], gears[n]) for n in range(1, len(gears)) if gears[n] != gears[n - 1]]


@pytest.mark.parametrize("step", [0.125, 1])
def test_it_shifts_up_on_the_map_and_down_below_it(step):
    # A light pedal shifts up at 1800 rpm, and down at 85 % of the speed at which it did.
    tables = {"ratios": {"x": [1, 2, 3], "values": [4, 2, 1]}}
    net = controller("min(time, 220 - time)", step=step, tables=tables, gears=3, minSpeed=0)
    run = net.simulate(220, step)
    line = 1800 * RPM
    times = [line / 4, line / 2, 220 - 0.85 * line / 2, 220 - 0.85 * line / 4]
    expected = [math.ceil(time / step) * step for time in times]
    assert changes(run) == list(zip(expected, [2, 3, 2, 1], strict=True))


def test_it_starts_in_the_right_one_of_eighteen_gears():
    ratios = {"x": [1, 18], "values": [18, 1]}
    for gear in (1, 7, 16, 17, 18):
        # Just under the line of this gear, whose ratio is 19 - gear.
        net = controller(1790 * RPM / (19 - gear), tables={"ratios": ratios}, gears=18)
        assert net.state().signals["tcu.gear"] == gear


def test_it_waits_between_shifts_but_not_for_a_kick_down():
    # At 100 rad/s a light pedal asks for gear 4, and at 125 rad/s for gear 5. At 150 rad/s it asks
    # for 6. In gear 2 that is 469 rad/s, under 85 % of 5800 rpm, so a kick-down takes that.
    speed = "100 if time < 1 else 125 if time < 1.5 else 150"
    run = controller(speed, "time >= 3", step=0.25).simulate(4, 0.25)
    assert changes(run) == [(1, 5), (2.5, 6), (3, 2)]


def test_it_locks_up_by_a_ramp_and_unlocks_for_a_kick_down():
    run = controller("20 if time < 1 else 100", "time >= 4", step=0.25).simulate(5, 0.25)
    assert run["tcu.signals.lockUp"].values.tolist() == [0] * 5 + [0.5] + [1] * 11 + [0] * 4


def test_it_unlocks_before_braking_stalls_the_engine():
    run = controller("max(100 - 25 * time, 0)", step=1).simulate(5, 1)
    # A row's lock-up held until that row's time.
    locked = run["tcu.signals.lockUp"].values > 0
    ratios = [eight_ratios()[gear] for gear in run["tcu.signals.gear"].values[locked]]
    assert locked[0]
    assert min((100 - 25 * run.time.values[locked]) * ratios) > 800 * RPM
