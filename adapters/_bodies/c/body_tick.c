/* What surrounds the motion, whichever engine finds it: the forces held over a tick, and the
 * outputs. */

static inline sn_vector sn_air_velocity(const sn_vehicle *car) {
    return sn_minus(car->state->motion.velocity, car->common->flow);
}

/* Adds the mean drag over the tick: exact on a straight line, and stable at any tick. Here v
 * is the velocity through the air.
 *
 * dv/dt = a - k|v|v gives v(tick) = (v + a T)/(1 + k|v| T), T = tanh(L tick)/L, L^2 = k|a|. */
static sn_vector sn_with_drag(const sn_vehicle *car, sn_vector force, double tick) {
    const double mass = car->body->total_mass, k = car->body->drag / mass;
    const sn_vector velocity = sn_air_velocity(car), unforced = car->state->unforced;
    const sn_vector pushed = sn_plus(sn_times(1 / mass, force), unforced);
    const double slowing = k * sn_length(velocity), phase = sn_sqrt(k * sn_length(pushed)) * tick;
    const double shortening = phase != 0 ? sn_tanh(phase) / phase : 1;
    const double gain = shortening / (1 + slowing * shortening * tick);
    const sn_vector mean = sn_times(gain, sn_minus(pushed, sn_times(slowing, velocity)));
    return sn_times(mass, sn_minus(mean, unforced));
}

/* The angular momentum of the wheels' spins at an attitude of their body, in the world's axes. */
static sn_vector sn_spin_momentum(const sn_vehicle *car, sn_quaternion attitude) {
    const sn_axes axes = sn_axes_of(attitude);
    sn_vector sum = {0, 0, 0};
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_wheel_state *s = &car->wheel_states[n];
        sum = sn_plus(sum, sn_times(car->wheels[n].spin_inertia * s->spin, s->axle));
    }
    return sn_to_world(&axes, sum);
}

/* The body loses the angular momentum that its wheels gain, by spinning up or by turning with it.
 * Returns that torque over a tick, in the world's axes. */
static sn_vector sn_wheels_reaction(const sn_vehicle *car, double tick) {
    sn_body_state *s = car->state;
    const sn_vector before = s->wheels_momentum;
    s->wheels_momentum = sn_spin_momentum(car, sn_turned(s->motion.attitude, s->motion.spin, tick));
    return sn_times(1 / tick, sn_minus(before, s->wheels_momentum));
}

/* Finds the force, in the world's axes, and the torque that the engine holds over a tick. */
static void sn_body_push(const sn_vehicle *car, double tick, int torque_in_world) {
    sn_body_state *s = car->state;
    /* The body turns under the force, so change axes as they will be half way through. */
    const sn_axes axes = sn_axes_of(sn_turned(s->motion.attitude, s->motion.spin, tick / 2));
    sn_vector force = s->port_force, torque = s->port_torque, world_torque = s->applied_torque;
    sn_vector resisting = {0, 0, 0};
    double down = 0;
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_wheel_state *wheel = &car->wheel_states[n];
        const sn_vector aligning = sn_times(wheel->aligning_moment, wheel->up);
        torque = sn_plus(torque, aligning), resisting = sn_plus(resisting, aligning);
        /* An axle's links hold the tyre's contact, which so swings out as the body rolls. The
         * engines put the load straight under the hub. */
        if (car->wheels[n].is_on_axle) torque.x += wheel->load * car->wheels[n].radius * wheel->up.y;
    }
    if (car->body->downforce != 0) {
        const double speed = sn_to_body(&axes, sn_air_velocity(car)).x;
        down = car->body->downforce * speed * speed;
        force.z -= down, torque.y += down * car->body->pressure_centre;
        resisting.y += down * car->body->pressure_centre;
    }
    if (car->body->wheel_moments && tick > 0)
        world_torque = sn_plus(world_torque, sn_wheels_reaction(car, tick));
    force = sn_plus(sn_to_world(&axes, force), s->applied_force);
    s->force = car->body->drag != 0 ? sn_with_drag(car, force, tick) : force;
    const sn_vector up = {axes.x.z, axes.y.z, axes.z.z};
    s->air_force = sn_minus(sn_minus(s->force, force), sn_times(down, up));
    s->input_torque = torque_in_world ? s->applied_torque : sn_to_body(&axes, s->applied_torque);
    s->resisting_torque = torque_in_world ? sn_to_world(&axes, resisting) : resisting;
    s->torque = torque_in_world ? sn_plus(sn_to_world(&axes, torque), world_torque)
                                : sn_plus(sn_to_body(&axes, world_torque), torque);
    s->old_velocity = s->motion.velocity;
}

static void sn_note_acceleration(const sn_vehicle *car, sn_vector acceleration) {
    if (car->body->drag != 0)
        car->state->unforced =
            sn_minus(acceleration, sn_times(1 / car->body->total_mass, car->state->force));
}

/* The yaw, with the whole turns that bring it nearest to `expected`. */
static double sn_unwrapped_yaw(const sn_axes *axes, double expected) {
    const double yaw = sn_bearing(axes->y.x, axes->x.x), turn = 2 * SN_HALF_TURN;
    return yaw + turn * sn_round((expected - yaw) / turn);
}

static void sn_body_end_tick(const sn_vehicle *car, double tick) {
    sn_body_state *s = car->state;
    sn_note_acceleration(car, sn_times(1 / tick, sn_minus(s->motion.velocity, s->old_velocity)));
    /* Unwrap around the yaw that the spin predicts, which holds even past half a turn a tick. */
    const sn_axes axes = sn_axes_of(s->motion.attitude);
    s->yaw = sn_unwrapped_yaw(&axes, s->yaw + sn_inner(axes.z, s->motion.spin) * tick);
}

static void sn_report_pose(const sn_vehicle *car) {
    sn_body_state *s = car->state;
    const sn_axes axes = sn_axes_of(s->motion.attitude);
    s->roll = sn_bearing(axes.z.y, axes.z.z);
    s->pitch = sn_bearing(-axes.z.x, sn_hypot(axes.x.x, axes.y.x));
    s->own_velocity = sn_to_body(&axes, s->motion.velocity);
    sn_point_wheels(car);
    for (int32_t n = 0; n < car->body->wheel_count; n++) sn_wheel_report(car, n, &axes);
}

/* Publishes the start, given the rates of the velocity and the spin under a push of no length. */
static void sn_body_begin(const sn_vehicle *car, sn_vector acceleration, sn_vector spin_rate) {
    sn_body_state *s = car->state;
    const sn_axes axes = sn_axes_of(s->motion.attitude);
    sn_note_acceleration(car, acceleration);
    s->yaw = sn_unwrapped_yaw(&axes, s->yaw);
    sn_report_pose(car);
    /* In turning axes, d(velocity)/dt = acceleration - spin x velocity. */
    const sn_vector turning = sn_wedge(s->motion.spin, s->own_velocity);
    if (car->body->wheel_count)
        sn_ports_begin(car, sn_minus(sn_to_body(&axes, acceleration), turning), spin_rate);
}

static void sn_body_begin_step(const sn_vehicle *car, double step) {
    if (car->body->wheel_count) sn_ports_receive(car, step);
    sn_find_jacking(car);
}

static void sn_body_end_step(const sn_vehicle *car, double step) {
    sn_report_pose(car);
    if (car->body->wheel_count) sn_ports_report(car, step);
}
