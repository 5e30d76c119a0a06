/* Which way a wheel points, and what the tyres' forces do to the steering and the struts. */

/* A wheel's turn, and its slope against the angle of a steered wheel on the centre line. */
typedef struct {
    double angle, gain;
} sn_turn;

/* tan(turn) = lead sin(angle) / (base cos(angle) - offset sin(angle))
 *
 * With offset = y, all the wheels' axles meet in one point. That is Ackermann's geometry. */
static sn_turn sn_turn_of(const sn_vehicle *car, int32_t n) {
    const sn_wheel *wheel = &car->wheels[n];
    if (wheel->steer_lead == 0) return (sn_turn){0, 0};
    const double base = car->body->steering_base;
    const double angle = car->state->steering_angle / car->body->steering_ratio;
    const double sine = sn_sin(angle), y = wheel->steer_lead * sine;
    const double x = base * sn_cos(angle) - wheel->steer_offset * sine;
    return (sn_turn){sn_bearing(y, x), wheel->steer_lead * base / (x * x + y * y)};
}

static inline double sn_alignment(const sn_vehicle *car, int32_t n, int32_t table) {
    if (!table) return 0;
    const double compression = car->wheel_states[n].compression;
    return car->wheels[n].outward * sn_look_up(car->model->tables + table, compression, 0);
}

/* The network uses a wheel's levers over the next step, whose middle is 1.5 steps after this one's
 * steer was read. So they are turned on by that much of a steady change: the lesser of the last
 * two, which leaves a jump or a reversal as it is. */
static inline void sn_foresee_steer(sn_wheel_state *s, double steer) {
    const double change = steer - s->last_steer, before = s->steer_change;
    s->steer_ahead =
        change * before <= 0 ? 0 : 1.5 * (sn_abs(change) < sn_abs(before) ? change : before);
    s->last_steer = steer, s->steer_change = change;
}

/* Finds each wheel's steer angle and axle, and the torque that holds the steering wheel. */
static void sn_point_wheels(const sn_vehicle *car) {
    double torque = 0;
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        sn_wheel_state *s = &car->wheel_states[n];
        const sn_turn turn = sn_turn_of(car, n);
        const double steer = s->steer + turn.angle - sn_alignment(car, n, car->wheels[n].toe);
        const double camber = sn_alignment(car, n, car->wheels[n].camber);
        s->steer_angle = steer;
        sn_foresee_steer(s, s->steer + turn.angle);
        s->axle = steer == 0 ? (sn_vector){0, 1, 0} : (sn_vector){-sn_sin(steer), sn_cos(steer), 0};
        if (camber != 0) s->axle = sn_times(sn_cos(camber), s->axle), s->axle.z = -sn_sin(camber);
        /* By virtual work. The side force acts `trail` behind the steering axis. */
        torque += turn.gain * (car->body->trail * s->side_force - s->aligning_moment);
    }
    if (car->body->steering_ratio != 0)
        car->state->steering_torque = torque / car->body->steering_ratio;
}

/* In m/s. Below this the jacking fades out. At rest the tyres' forces are constraints that may
 * oppose each other, and fed back to the struts a step late they would rock the vehicle. */
#define SN_JACKING_SPEED 2.0

/* Links move a tyre along x and y as it rises, so they carry some of its force up to the body:
 *
 *     jacking = -(force along x dx/dz + force along y dy/dz)
 *
 * It acts between the wheel and the body, and so changes no momentum. */
static void sn_find_jacking(const sn_vehicle *car) {
    const double share = sn_min(1, sn_length(car->state->motion.velocity) / SN_JACKING_SPEED);
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_wheel *wheel = &car->wheels[n];
        sn_wheel_state *s = &car->wheel_states[n];
        const double x = s->force * s->axle.y + s->side_force * s->axle.x;
        const double y = s->side_force * s->axle.y - s->force * s->axle.x;
        const double slope = x < 0 ? wheel->dive_slope : wheel->squat_slope;
        s->jacking = -share * (x * slope + y * wheel->scrub);
    }
}
