/* Switches a body off and on, and puts it at a new pose, in either engine. Only a change of an
 * input is an order, so a host may feed the start values at every step. */

/* In m. A wheel that is put deeper into the ground lifts its body out. */
#define SN_MOST_OVERLAP 1e-3

static inline int sn_is_on(const sn_vehicle *car) { return car->state->taken.active != 0; }

static inline int sn_has_orders(const sn_body_state *s) {
    int differs = s->given.active != s->taken.active || s->given.place != s->taken.place;
    for (int n = 0; n < 6; n++) differs |= s->given.pose[n] != s->taken.pose[n];
    return differs;
}

/* Yaw about z, then pitch about the new y, then roll about the new x. */
static sn_quaternion sn_attitude_of(const double *angles) {
    sn_quaternion q = {1, 0, 0, 0};
    for (int n = 2; n >= 0; n--) q = sn_turned(q, (sn_vector){n == 0, n == 1, n == 2}, angles[n]);
    return q;
}

/* Takes the coordinates whose inputs have changed, or all six. Returns whether there were any. */
static int sn_take_pose(sn_body_state *s, int takes_all) {
    sn_body_motion *m = &s->motion;
    const sn_quaternion p = m->attitude, q = sn_attitude_of(s->taken.pose + 3);
    double pose[6] = {m->centre.x, m->centre.y, m->centre.z, s->roll, s->pitch, s->yaw};
    /* Many angles give one attitude. Those last given hold until the body turns by itself. */
    if (sn_abs(p.w * q.w + p.x * q.x + p.y * q.y + p.z * q.z) > 1 - 1e-14)
        sn_copy(pose + 3, s->taken.pose + 3, 3);
    int moves = 0, turns = 0;
    for (int n = 0; n < 6; n++)
        if (takes_all || s->given.pose[n] != s->taken.pose[n])
            pose[n] = s->given.pose[n], moves = 1, turns = n >= 3;
    m->centre = (sn_vector){pose[0], pose[1], pose[2]};
    if (turns) m->attitude = sn_attitude_of(pose + 3), s->yaw = pose[5];
    return moves;
}

static void sn_lift_out_of_ground(const sn_vehicle *car, const sn_axes *axes) {
    double lift = 0;
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_vector hub = sn_plus(car->state->motion.centre, sn_to_world(axes, sn_hub_of(car, n)));
        const sn_surface under = sn_surface_ahead(car, n, hub, 0);
        lift = sn_max(lift, under.height + car->wheels[n].radius / under.normal.z - hub.z);
    }
    if (lift > SN_MOST_OVERLAP) car->state->motion.centre.z += lift;
}

/* A body keeps its speeds in its own axes, which are those that a network knows it by. */
static void sn_body_obey(const sn_vehicle *car) {
    sn_body_state *s = car->state;
    const sn_vector none = {0, 0, 0};
    const int is_placed = s->given.place > s->taken.place;
    const int is_jolted = is_placed || s->given.active != s->taken.active;
    if (sn_is_on(car)) s->kept_velocity = s->own_velocity, s->kept_spin = s->motion.spin;
    if (is_placed) s->kept_velocity = s->kept_spin = none;
    const int is_moved = sn_take_pose(s, is_placed);
    s->taken = s->given;
    if (!is_moved && !is_jolted) return;
    const sn_axes axes = sn_axes_of(s->motion.attitude);
    s->motion.velocity = sn_is_on(car) ? sn_to_world(&axes, s->kept_velocity) : none;
    s->motion.spin = sn_is_on(car) ? s->kept_spin : none;
    for (int32_t n = 0; n < car->body->wheel_count && is_jolted; n++)
        car->wheel_states[n].rate = car->wheel_states[n].load = 0;
    if (is_moved) sn_lift_out_of_ground(car, &axes);
    s->yaw = sn_unwrapped_yaw(&axes, s->yaw);
    sn_report_pose(car);
    s->wheels_momentum = sn_spin_momentum(car, s->motion.attitude);
    if (is_jolted && car->body->wheel_count) sn_ports_begin(car, none, none);
}
