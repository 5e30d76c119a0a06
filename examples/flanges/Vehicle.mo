package Vehicle "Tyres, wheels and a chassis on a straight road. It needs no library."
  type AngularSpeed = Real(unit = "rad/s");
  type Torque = Real(unit = "N.m");

  model Tyre "A carcass spring and damper in series with a tread that slips"
    parameter Real radius = 0.3 "m";
    parameter Real slipStiffness = 80000 "N per unit of slip";
    parameter Real stiffness = 400000 "Of the carcass, N/m";
    parameter Real damping = 4000 "Of the carcass, N.s/m";
    parameter Real startForce = 0 "N";
    input AngularSpeed spin;
    input Real groundSpeed;
    input Real limit "Most force, N";
    output Real force "Of the road on the tyre, N";
    output Real slope "Rise of force times radius with spin, N.m.s/rad";
  protected
    Real deflection(start = startForce/stiffness, fixed = true);
    Real share = 1/(1 + damping*noEvent(abs(groundSpeed))/slipStiffness);
    Real gripping = share*(stiffness*deflection + damping*(spin*radius - groundSpeed));
  equation
    force = min(max(gripping, -limit), limit);
    force = stiffness*deflection + damping*der(deflection);
    slope = if noEvent(abs(gripping) < limit) then share*damping*radius^2 else 0;
  end Tyre;

  partial model Car "The front wheels roll freely"
    parameter Real mass = 1500 "kg";
    parameter Real drag = 0.4 "N.s2/m2";
    parameter Real grade = 0 "Rise over run";
    parameter Real wheelInertia = 1.2 "kg.m2";
    output Real speed(unit = "m/s", start = 0, fixed = true);
    output Real x(unit = "m", start = 0, fixed = true);
  protected
    parameter Real weight = mass*9.81/sqrt(1 + grade^2) "Normal to the road, N";
    parameter Real parked = grade*weight/2 "What each rear tyre holds at the start, N";
    Tyre left(startForce = parked, spin = leftSpin, groundSpeed = speed, limit = weight/4);
    Tyre right(startForce = parked, spin = rightSpin, groundSpeed = speed, limit = weight/4);
    AngularSpeed leftSpin, rightSpin;
  equation
    der(x) = speed;
    (mass + 2*wheelInertia/left.radius^2)*der(speed) =
      left.force + right.force - drag*speed*noEvent(abs(speed)) - grade*weight;
  end Car;

  model TyresOnly "Takes the rear wheels' speeds and gives the road's torques on them"
    extends Car;
    input AngularSpeed leftSpeed(start = 0), rightSpeed(start = 0);
    output Torque leftTorque = -left.force*left.radius;
    output Torque rightTorque = -right.force*right.radius;
    output Real leftSlope(unit = "N.m.s/rad") = left.slope;
    output Real rightSlope(unit = "N.m.s/rad") = right.slope;
  equation
    leftSpin = leftSpeed;
    rightSpin = rightSpeed;
  end TyresOnly;

  model WithWheels "Takes the torques on the rear wheels and gives their speeds"
    extends Car;
    input Torque leftTorque(start = 0), rightTorque(start = 0);
    output AngularSpeed leftSpeed(start = 0, fixed = true), rightSpeed(start = 0, fixed = true);
  equation
    leftSpin = leftSpeed;
    rightSpin = rightSpeed;
    wheelInertia*der(leftSpeed) = leftTorque - left.force*left.radius;
    wheelInertia*der(rightSpeed) = rightTorque - right.force*right.radius;
  end WithWheels;
end Vehicle;
