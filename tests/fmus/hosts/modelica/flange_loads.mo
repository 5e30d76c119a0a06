// Loads for exported flanges. They know nothing of shaftnet, and use a connector of their own.
package Loads
  connector Shaft
    Real phi(quantity = "Angle", unit = "rad");
    flow Real tau(quantity = "Torque", unit = "N.m");
  end Shaft;

  model Flywheel
    parameter Real inertia;
    input Real torque = 0;
    Shaft shaft;
    Real phi = shaft.phi;
    Real w = der(phi);
  equation
    inertia * der(w) = shaft.tau + torque;
  end Flywheel;

  model SprungFlywheel "A flywheel behind an undamped spring"
    parameter Real inertia;
    parameter Real stiffness;
    Shaft shaft;
    Real phi(start = 0, fixed = true);
    Real w(start = 0, fixed = true);
  equation
    shaft.tau = stiffness * (shaft.phi - phi);
    der(phi) = w;
    inertia * der(w) = shaft.tau;
  end SprungFlywheel;

  model Motion "Turns a shaft, whatever torque that takes"
    input Real phi;
    Shaft shaft;
  equation
    shaft.phi = phi;
  end Motion;
end Loads;
