block SpeedController "Sampled PI control, with connectors like the standard library's"
  connector In = input Real;
  connector Out = output Real;
  parameter Real period;
  parameter Real target;
  In speed;
  Out throttle;
  discrete Real integral(start = 0, fixed = true);
protected
  parameter Real startTime(fixed = false);
initial equation
  startTime = time;
  throttle = 0;
equation
  when sample(startTime, period) then
    integral = min(1, max(0, pre(integral) + 0.4 * period * (target - speed)));
    throttle = min(1, max(0, 0.5 * (target - speed) + integral));
  end when;
end SpeedController;

model SpeedLoop
  parameter Real period = 0.02;
  SpeedController controller(period = period, target = 20);
  Car.Drivetrain car(samplePeriod = period, clutch_engage = 1, gear_ratio = 3.2,
    rearLeft_brake = 100, rearRight_brake = 100);
  // A second instance, with another parameter and period, under a continuous controller.
  Car.Drivetrain heavy(samplePeriod = 2 * period, rearLeft_inertia = 140, clutch_engage = 1,
    gear_ratio = 3.2, rearLeft_brake = 100, rearRight_brake = 100);
  // Each sample sets off further rounds of event iteration.
  Boolean echo(start = false, fixed = true);
  Boolean echoOfEcho(start = false, fixed = true);
equation
  connect(car.parts_rearLeft_speed, controller.speed);
  connect(controller.throttle, car.engine_throttle);
  heavy.engine_throttle = noEvent(min(1, max(0, 0.5 * (10 - heavy.parts_rearLeft_speed))));
  when sample(0, period) then
    echo = not pre(echo);
  end when;
  echoOfEcho = pre(echo);
end SpeedLoop;
