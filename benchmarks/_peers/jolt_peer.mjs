// Jolt's side of `vehicles`. Its argument is the URL of Jolt's WebAssembly build.
// For each line [step, count] that it reads, it drives a car into a curve and prints the times.
// The car has the size and mass of rear-drive.toml, and Jolt's default engine, gearbox and tyres.
import { createInterface } from "node:readline";

const Jolt = await (await import(process.argv[2])).default();
const GROUND = 0;
const CAR = 1;

function emptyWorld() {
  const pairs = new Jolt.ObjectLayerPairFilterTable(2);
  const layers = new Jolt.BroadPhaseLayerInterfaceTable(2, 2);
  for (const layer of [GROUND, CAR]) {
    pairs.EnableCollision(layer, CAR);
    layers.MapObjectToBroadPhaseLayer(layer, new Jolt.BroadPhaseLayer(layer));
  }
  return new Jolt.JoltInterface(
    Object.assign(new Jolt.JoltSettings(), {
      mObjectLayerPairFilter: pairs,
      mBroadPhaseLayerInterface: layers,
      mObjectVsBroadPhaseLayerFilter: new Jolt.ObjectVsBroadPhaseLayerFilterTable(layers, 2, pairs, 2),
      // Jolt's default limits are for thousands of bodies, and would slow each step.
      mMaxBodies: 16,
      mMaxBodyPairs: 16,
      mMaxContactConstraints: 16,
    }),
  );
}

// In Jolt, y is up and z is forward.
function box(halfSize, height, motion, layer) {
  const shape = new Jolt.BoxShape(new Jolt.Vec3(...halfSize));
  const upright = Jolt.Quat.prototype.sIdentity();
  return new Jolt.BodyCreationSettings(shape, new Jolt.RVec3(0, height, 0), upright, motion, layer);
}

function add(physics, settings) {
  const body = physics.GetBodyInterface().CreateBody(settings);
  physics.GetBodyInterface().AddBody(body.GetID(), Jolt.EActivation_Activate);
  return body;
}

function putOnWheels(physics, body) {
  const settings = new Jolt.VehicleConstraintSettings();
  for (const ahead of [1.3, -1.4]) {
    for (const left of [0.8, -0.8]) {
      const wheel = new Jolt.WheelSettingsWV();
      wheel.mPosition = new Jolt.Vec3(left, -0.1, ahead);
      wheel.mMaxSteerAngle = ahead > 0 ? 0.05 : 0;
      settings.mWheels.push_back(wheel);
    }
  }
  const drivetrain = new Jolt.WheeledVehicleControllerSettings();
  const rearAxle = { mLeftWheel: 2, mRightWheel: 3 };
  drivetrain.mDifferentials.push_back(Object.assign(new Jolt.VehicleDifferentialSettings(), rearAxle));
  settings.mController = drivetrain;
  const vehicle = new Jolt.VehicleConstraint(body, settings);
  vehicle.SetVehicleCollisionTester(new Jolt.VehicleCollisionTesterRay(CAR));
  physics.AddConstraint(vehicle);
  physics.AddStepListener(new Jolt.VehicleConstraintStepListener(vehicle));
  return Jolt.castObject(vehicle.GetController(), Jolt.WheeledVehicleController);
}

function drive(step, count) {
  const world = emptyWorld();
  const physics = world.GetPhysicsSystem();
  add(physics, box([1000, 1, 1000], -1, Jolt.EMotionType_Static, GROUND)).SetFriction(1);
  const shell = box([0.9, 0.2, 2], 0.8, Jolt.EMotionType_Dynamic, CAR);
  shell.mOverrideMassProperties = Jolt.EOverrideMassProperties_CalculateInertia;
  shell.mMassPropertiesOverride.mMass = 1500;
  shell.mAllowSleeping = false;
  const car = add(physics, shell);
  const controls = putOnWheels(physics, car);

  const [wallStart, cpuStart] = [performance.now(), process.cpuUsage()];
  for (let n = 0; n < count; n++) {
    const ramp = Math.min(n * step, 1);
    controls.SetDriverInput(0.5 * ramp, ramp, 0, 0);
    world.Step(step, 1);
  }
  const { user, system } = process.cpuUsage(cpuStart);
  const run = {
    wall: (performance.now() - wallStart) / 1e3,
    cpu: (user + system) / 1e6,
    speed: car.GetLinearVelocity().Length(),
    yawRate: car.GetAngularVelocity().GetY(),
  };
  Jolt.destroy(world);
  return run;
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(drive(...JSON.parse(line))));
}
