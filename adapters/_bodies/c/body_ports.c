/* Couples a body on wheels to a network: six ports, and each tyre's Jacobian over them.
 *
 * Impulses pass as running totals, so that none is lost when the two sides take different steps.
 * Twists and wrenches are at the body's centre of mass, in its own axes.
 */

/* A host's fixed step varies in its last bits, which must not change a count of steps. */
#define SN_STEP_ROUNDING 1e-6

/* U twist */
static void sn_to_ports(const sn_body *body, sn_vector linear, sn_vector angular, double *speeds) {
    sn_six(linear, angular, speeds);
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 6; j++) speeds[i] += body->basis[6 * i + j] * speeds[j];
}

/* The accelerations are the rates of the twist. */
static void sn_ports_begin(const sn_vehicle *car, sn_vector linear, sn_vector angular) {
    double speeds[6], rates[6];
    sn_to_ports(car->body, car->state->own_velocity, car->state->motion.spin, speeds);
    sn_to_ports(car->body, linear, angular, rates);
    for (int i = 0; i < 6; i++) {
        sn_body_port *port = &car->state->ports[i];
        port->connected = 1;
        port->inverse_inertia = car->body->inverse_inertias[i];
        port->speed = speeds[i];
        port->acceleration = rates[i];
    }
}

/* Takes this step's share of the impulses sent but not yet applied, as the wrench U' forces. */
static void sn_ports_receive(const sn_vehicle *car, double step) {
    double wrench[6] = {0, 0, 0, 0, 0, 0};
    for (int i = 0; i < 6; i++) {
        sn_body_port *port = &car->state->ports[i];
        double sent = port->sent, sent_time = port->sent_time;
        const double span = sent_time - port->received_time;
        if (span > step * (1 + SN_STEP_ROUNDING)) {
            sent = port->received + (sent - port->received) * step / span;
            sent_time = port->received_time + step;
        }
        port->impulse = sent - port->received;
        port->received = sent, port->received_time = sent_time;
        const double force = port->impulse / step;
        for (int j = i; j < 6; j++) wrench[j] += force * car->body->basis[6 * i + j];
    }
    car->state->port_force = (sn_vector){wrench[0], wrench[1], wrench[2]};
    car->state->port_torque = (sn_vector){wrench[3], wrench[4], wrench[5]};
}

/* Ends the step that sn_ports_receive began. */
static void sn_ports_report(const sn_vehicle *car, double step) {
    double speeds[6];
    sn_to_ports(car->body, car->state->own_velocity, car->state->motion.spin, speeds);
    for (int i = 0; i < 6; i++) {
        sn_body_port *port = &car->state->ports[i];
        const double mean = (port->speed + speeds[i]) / 2;
        /* change of speed = measured acceleration step + inverse inertia impulse */
        const double gained = speeds[i] - port->speed - port->inverse_inertia * port->impulse;
        port->acceleration +=
            (gained - port->acceleration * step) / (step + car->body->smoothing[i]);
        port->position += mean * step;
        port->work += mean * port->impulse;
        port->speed = speeds[i];
    }
}

/* speed = direction . (velocity + spin x point), per unit of each port's speed */
static inline void sn_levers_of(const sn_body *body, sn_vector point, sn_vector direction,
                                double *levers) {
    double row[6];
    sn_six(direction, sn_wedge(point, direction), row);
    for (int j = 0; j < 6; j++) {
        double sum = row[j];
        for (int i = 0; i < j; i++) sum += row[i] * body->inverse_basis[6 * i + j];
        levers[j] = sum;
    }
}

/* On a face steeper than this cosine, the strut no longer follows the ground. */
#define SN_STEEPEST_FOLLOWED 0.3

/* The strut gives way so that the wheel stays on the ground, at rate = -up . velocity / up.z. So a
 * tyre's speed along a direction is (direction - up direction.z / up.z) . velocity. Without that,
 * braked tyres on different slopes would fight over the body's heave. */
static inline sn_vector sn_past_strut(sn_vector direction, sn_vector up) {
    return sn_minus(direction, sn_times(direction.z / sn_max(SN_STEEPEST_FOLLOWED, up.z), up));
}

/* The cosine of the tilt, about 80 degrees, past which a wheel lies on its side. */
#define SN_OVERTURNED 0.17

static void sn_wheel_report(const sn_vehicle *car, int32_t n, const sn_axes *axes) {
    sn_wheel_state *s = &car->wheel_states[n];
    const sn_vector centre = car->state->motion.centre, hub = sn_hub_of(car, n);
    const sn_surface surface = sn_surface_ahead(car, n, sn_plus(centre, sn_to_world(axes, hub)), 0);
    const sn_vector up = s->up = sn_to_body(axes, surface.normal);
    const sn_vector contact = sn_minus(hub, sn_times(car->wheels[n].radius, up));
    /* The wheel rolls where its plane meets the ground: along axle x up. */
    sn_vector along = sn_wedge(s->axle, up);
    const double length = sn_length(along);
    s->inclination = sn_bearing(sn_inner(s->axle, up), length);
    along = length > 0 ? sn_times(1 / length, along) : (sn_vector){0, 0, 1};
    if (s->steer_ahead != 0)
        along = sn_plus(sn_times(sn_cos(s->steer_ahead), along),
                        sn_times(sn_sin(s->steer_ahead), sn_wedge(up, along)));
    sn_vector across = sn_wedge(up, along);
    if (car->wheels[n].has_road) along = sn_past_strut(along, up), across = sn_past_strut(across, up);
    sn_levers_of(car->body, contact, along, s->along);
    sn_levers_of(car->body, contact, across, s->across);
    if (s->load > 0 && sn_inner(axes->z, car->model->ground->normal) < SN_OVERTURNED)
        car->state->alarm = 2;
    s->ground_grip = sn_grip_at(car->model, sn_plus(centre, sn_to_world(axes, contact)));
}
