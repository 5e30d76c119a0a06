// Each rig is one drivetrain under one load. test_modelica_flanges.py has their closed forms.
model Swept "A damped hub of 1 kg.m2, under a sine from the load"
  parameter Real loadInertia;
  Hub.Drivetrain network(hub_torque = 10, hub_brake = 0, hub_damping = 2);
  Loads.Flywheel load(inertia = loadInertia, torque = 30 * sin(10 * time));
equation
  connect(network.hub_flange, load.shaft);
end Swept;

model Geared "A light hub, on to which a gear reflects 100 kg.m2"
  parameter Real loadInertia;
  Gearbox.Drivetrain network(engine_torque = 10, gear_ratio = 10, useSupport = true);
  Loads.Flywheel load(inertia = loadInertia, torque = 300 * sin(10 * time));
  Loads.Flywheel housing(inertia = 50, phi(start = 0, fixed = true), w(start = 0, fixed = true));
equation
  connect(network.hub_flange, load.shaft);
  connect(network.support, housing.shaft);
end Geared;

model Sprung "The hub rings against a flywheel, at about four samples a cycle"
  Hub.Drivetrain network(hub_initialSpeed = 10, hub_torque = 0, hub_brake = 0);
  Loads.SprungFlywheel load(inertia = 1, stiffness = 1e6, w(start = -10));
equation
  connect(network.hub_flange, load.shaft);
end Sprung;

model Flexing "The spring is inside the network, behind a light hub"
  Coupling.Drivetrain network;
  Loads.Flywheel load(inertia = 1);
equation
  connect(network.hub_flange, load.shaft);
end Flexing;

model Winch "Runs away, is braked to a stop, is held, and is let go, once a second"
  parameter Real loadInertia;
  parameter Real weight = 10 * (1 + loadInertia);
  Hub.Drivetrain network(hub_torque = 0,
    hub_brake = if mod(time + 1e-6, 1) < 0.25 then 0 else 1.6 * weight);
  Loads.Flywheel load(inertia = loadInertia, torque = weight);
equation
  connect(network.hub_flange, load.shaft);
end Winch;

model Overloaded "A light hub, whose load overcomes its brake at 0.5 s"
  Hub.Drivetrain network(hub_inertia = 0.001, hub_torque = 0, hub_brake = 1000);
  Loads.Flywheel load(inertia = 100, torque = if time < 0.5 then 999 else 3000);
equation
  connect(network.hub_flange, load.shaft);
end Overloaded;

model Launch "The clutch locks, slips again after a shift at 1.25 s, and locks again"
  parameter Real loadInertia;
  Gearbox.Drivetrain network(engine_initialSpeed = 100, engine_torque = 0, clutch_capacity = 100,
    hub_friction = 2, gear_ratio = if time < 1.2499 then 2 else 1);
  Loads.Flywheel load(inertia = loadInertia);
equation
  connect(network.hub_flange, load.shaft);
end Launch;

model Split "Unlike loads on the two sides of a differential"
  parameter Boolean locked = false;
  parameter Real bias = 1;
  parameter Real brake = 0;
  Axle.Drivetrain network(diff_locked = locked, diff_bias = bias, left_brake = brake);
  Loads.Flywheel left(inertia = 1, torque = -5);
  Loads.Flywheel right(inertia = 30);
equation
  connect(network.left_flange, left.shaft);
  connect(network.right_flange, right.shaft);
end Split;

model Dynamometer "The load prescribes the motion, and the input is made from the flange's torque"
  Hub.Drivetrain network(hub_flange_setsStart = false, hub_brake = 3, hub_initialSpeed = 20,
    hub_torque = 0.25 * network.hub_flange.tau);
  Loads.Motion load(phi = 7 + 20 * time + time ^ 2);
equation
  connect(network.hub_flange, load.shaft);
end Dynamometer;

model Drive "The example car, with all but 0.01 kg.m2 of each wheel outside"
  Boolean braking = time > 0.9999;
  Car.Drivetrain network(engine_throttle = if braking then 0 else 0.8,
    clutch_engage = if braking then 0 else 2 * time,
    gear_ratio = if time < 0.6999 then 3.2 else 2,
    rearLeft_brake = if braking then 1700 else 0, rearRight_brake = if braking then 1500 else 0);
  Loads.Flywheel left(inertia = 69.99), right(inertia = 69.99);
equation
  connect(network.rearLeft_flange, left.shaft);
  connect(network.rearRight_flange, right.shaft);
end Drive;

model Rigs
  Swept swept1(loadInertia = 0.01), swept2(loadInertia = 1), swept3(loadInertia = 100);
  Geared geared1(loadInertia = 1), geared2(loadInertia = 100), geared3(loadInertia = 10000);
  Winch winch1(loadInertia = 0.01), winch2(loadInertia = 1), winch3(loadInertia = 100);
  Launch launch1(loadInertia = 0.4), launch2(loadInertia = 4), launch3(loadInertia = 400);
  Sprung sprung;
  Flexing flexing;
  Overloaded overloaded;
  Split open, locked(locked = true), biased(bias = 2), braked(brake = 100);
  Dynamometer dynamometer;
  Drive drive;
  // At the default of 1e-6, the solver's own phase error in the spring reaches 1 %.
  annotation(experiment(Tolerance = 1e-7));
end Rigs;
