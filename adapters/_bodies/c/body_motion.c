/* The native engine: one sub-step of a free body and its wheels, in the body's axes.
 *
 * It is implicit Euler in the struts, their stops and the ground. A wheel has one freedom of its
 * own, which is eliminated. That leaves a 3 x 3 inertia and an impulse at its hub, so the body's
 * system stays 6 x 6 and the work is linear in the wheels. Which wheels touch the ground or a stop
 * is guessed from the last sub-step, and corrected until the solution agrees.
 */

/* Past the first count, one guess changes in a round, which cannot cycle (Murty's rule). */
enum { SN_BOLD_ROUNDS = 4, SN_ROUNDS_PER_WHEEL = 50 };

/* A force that only pushes: max(0, force + slope x), where x is the change of the closing speed. */
typedef struct {
    double force, slope;
} sn_pusher;

/* A wheel within one sub-step. */
typedef struct {
    sn_vector hub;
    sn_vector normal, world_normal; /* of the ground */
    sn_vector weight;               /* less the inertial forces of the body's spin */
    sn_pusher strut;                /* this one pulls too */
    sn_pusher ground, bump, droop;
    /* The guess: whether it is on the ground, and 1 on its bump stop or -1 on its droop stop. */
    int32_t touches, stop;
    /* change of rate = free_change - response . (change of the velocity of the body at the hub) */
    double free_change;
    sn_vector response;
    double change, load; /* the solution */
    /* For the ledger: the strut's damping, and the depth in the ground with its rate and change. */
    double damping, depth, closing, closing_change;
} sn_corner;

/* inertia (change of velocity, change of spin) = impulse. Only the upper triangle is used. */
typedef struct {
    double inertia[6][6];
    double impulse[6];
} sn_body_system;

/* A spring and damper as they will be after h. Until it touches, the damper does nothing. */
static inline sn_pusher sn_pusher_of(double stiffness, double damping, double depth, double closing,
                                     double h) {
    const double slope = stiffness * h + (depth >= 0 ? damping : 0);
    return (sn_pusher){stiffness * depth + slope * closing, slope};
}

static inline void sn_corner_begin(const sn_vehicle *car, int32_t n, const sn_axes *axes,
                                   sn_vector own_velocity, double h, sn_corner *corner) {
    const sn_wheel *wheel = &car->wheels[n];
    const sn_wheel_state *s = &car->wheel_states[n];
    const sn_vector spin = car->state->motion.spin, hub = sn_hub_of(car, n);
    const sn_vector place = sn_plus(car->state->motion.centre, sn_to_world(axes, hub));
    const sn_surface surface = sn_surface_ahead(car, n, place, h);
    const sn_vector normal = sn_to_body(axes, surface.normal);
    const double gap = (place.z - surface.height) * surface.normal.z - wheel->radius;
    sn_vector swing = sn_wedge(spin, hub);
    swing.z += s->rate;
    corner->hub = hub, corner->normal = normal, corner->world_normal = surface.normal;
    corner->depth = wheel->contact_margin - gap;
    corner->closing = -sn_inner(normal, sn_plus(own_velocity, swing));
    corner->ground = sn_pusher_of(wheel->contact_stiffness, wheel->contact_damping, corner->depth,
                                  corner->closing, h);
    /* centripetal and Coriolis acceleration = spin x (spin x hub + 2 rate z) */
    swing.z += s->rate;
    corner->weight = sn_times(
        -wheel->mass, sn_plus(sn_times(car->model->gravity, axes->z), sn_wedge(spin, swing)));
    const sn_strut strut = sn_strut_of(car, n, h);
    corner->damping = strut.damping;
    corner->strut = (sn_pusher){strut.force + strut.stiffness * h * s->rate,
                                strut.damping + strut.stiffness * h};
    corner->bump = sn_pusher_of(wheel->stop_stiffness, wheel->stop_damping,
                                s->compression - wheel->travel, s->rate, h);
    corner->droop = sn_pusher_of(wheel->stop_stiffness, wheel->stop_damping,
                                 -s->compression - wheel->travel, -s->rate, h);
    corner->touches = s->load > 0;
    corner->stop = (s->compression > wheel->travel) - (s->compression < -wheel->travel);
}

/* With q the change of the body's velocity at the hub, c that of the rate, and n the normal:
 *
 *     B (q + c z) = p - h (strut + slope c) z + the body's hold on the wheel, across the strut
 *     B = mass + h (the ground's slope) n n'        p = h (weight + (the ground's force) n)
 *
 * The row along z gives c. What remains is the inertia B - B z z' B / pivot at the hub. */
static inline void sn_corner_add(sn_corner *corner, double mass, double h, sn_body_system *system) {
    const sn_vector n = corner->normal, r = corner->hub;
    const sn_pusher ground = corner->touches ? corner->ground : (sn_pusher){0, 0};
    sn_pusher strut = corner->strut;
    if (corner->stop > 0) strut.force += corner->bump.force, strut.slope += corner->bump.slope;
    if (corner->stop < 0) strut.force -= corner->droop.force, strut.slope += corner->droop.slope;
    const sn_vector held = sn_times(h * ground.slope, n);
    const sn_vector p = sn_times(h, sn_plus(corner->weight, sn_times(ground.force, n)));
    const sn_vector b = {held.x * n.z, held.y * n.z, held.z * n.z + mass};
    const double inverse_pivot = 1 / (b.z + h * strut.slope);
    const sn_vector response = corner->response = sn_times(inverse_pivot, b);
    corner->free_change = (p.z - h * strut.force) * inverse_pivot;

    const double xx = mass + held.x * n.x - b.x * response.x, xy = held.x * n.y - b.x * response.y;
    const double yy = mass + held.y * n.y - b.y * response.y;
    const sn_vector z = sn_times(h * strut.slope, response);
    const sn_vector impulse = sn_minus(p, sn_times(corner->free_change, b));
    /* q = change of velocity + change of spin x hub */
    const sn_vector mx = sn_wedge(r, (sn_vector){xx, xy, z.x});
    const sn_vector my = sn_wedge(r, (sn_vector){xy, yy, z.y}), mz = sn_wedge(r, z);
    const sn_vector moment = sn_wedge(r, impulse);
    double(*a)[6] = system->inertia, *f = system->impulse;
    a[0][0] += xx, a[0][1] += xy, a[0][2] += z.x, a[1][1] += yy, a[1][2] += z.y, a[2][2] += z.z;
    a[0][3] += mx.x, a[0][4] += mx.y, a[0][5] += mx.z;
    a[1][3] += my.x, a[1][4] += my.y, a[1][5] += my.z;
    a[2][3] += mz.x, a[2][4] += mz.y, a[2][5] += mz.z;
    a[3][3] += r.y * mz.x - r.z * my.x, a[3][4] += r.y * mz.y - r.z * my.y;
    a[3][5] += r.y * mz.z - r.z * my.z, a[4][4] += r.z * mx.y - r.x * mz.y;
    a[4][5] += r.z * mx.z - r.x * mz.z, a[5][5] += r.x * my.z - r.y * mx.z;
    f[0] += impulse.x, f[1] += impulse.y, f[2] += impulse.z;
    f[3] += moment.x, f[4] += moment.y, f[5] += moment.z;
}

/* Whether a pusher's force contradicts the guess that it is, or is not, in touch. */
static inline int sn_contradicts(const sn_pusher *pusher, double closing, int is_in_touch) {
    const double force = pusher->force + pusher->slope * closing;
    return (is_in_touch ? -force : force) > 1e-10 * sn_abs(pusher->force) + 1e-13 * pusher->slope;
}

/* Finds the wheel's share of the solution. Returns 1 if its guess was wrong and it may correct it. */
static inline int sn_corner_solve(sn_corner *corner, sn_vector velocity_change,
                                  sn_vector spin_change, int may_mend) {
    const sn_vector q = sn_plus(velocity_change, sn_wedge(spin_change, corner->hub));
    const double change = corner->change = corner->free_change - sn_inner(corner->response, q);
    const double closing = -(sn_inner(corner->normal, q) + corner->normal.z * change);
    corner->closing_change = closing;
    corner->load = corner->touches ? corner->ground.force + corner->ground.slope * closing : 0;
    if (!may_mend) return 0;
    if (sn_contradicts(&corner->ground, closing, corner->touches))
        corner->touches = !corner->touches;
    else if (corner->stop >= 0 && sn_contradicts(&corner->bump, change, corner->stop > 0))
        corner->stop = 1 - corner->stop;
    else if (corner->stop <= 0 && sn_contradicts(&corner->droop, -change, corner->stop < 0))
        corner->stop = -1 - corner->stop;
    else
        return 0;
    return 1;
}

#ifdef __clang__
#define SN_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define SN_UNROLLED
#endif

/* Gaussian elimination, which a positive definite matrix needs no pivoting for. It leaves the
 * changes in place of the impulse. */
static inline void sn_body_solve(sn_body_system *system) {
    double(*a)[6] = system->inertia, *x = system->impulse;
    SN_UNROLLED for (int k = 0; k < 6; k++) {
        a[k][k] = 1 / a[k][k];
        SN_UNROLLED for (int i = k + 1; i < 6; i++) {
            const double factor = a[k][i] * a[k][k];
            SN_UNROLLED for (int j = i; j < 6; j++) a[i][j] -= factor * a[k][j];
            x[i] -= factor * x[k];
        }
    }
    SN_UNROLLED for (int k = 5; k >= 0; k--) {
        SN_UNROLLED for (int j = 5; j > k; j--) x[k] -= a[k][j] * x[j];
        x[k] *= a[k][k];
    }
}

/* The impulse of Euler's equations over h, by Kahan's method, under which a tumbling body's energy
 * does not drift: Ix dx = h (Iy - Iz) (y z + (y dz + z dy) / 2), and so on round. */
static inline sn_vector sn_gyroscopic_impulse(sn_vector moments, sn_vector w, double h) {
    const double a = h / 2 * (moments.y - moments.z), b = h / 2 * (moments.z - moments.x);
    const double c = h / 2 * (moments.x - moments.y);
    const sn_vector first = {moments.x, -a * w.z, -a * w.y};
    const sn_vector second = {-b * w.z, moments.y, -b * w.x};
    const sn_vector third = {-c * w.y, -c * w.x, moments.z};
    const sn_axes adjugate = {sn_wedge(second, third), sn_wedge(third, first),
                              sn_wedge(first, second)};
    const sn_vector change = sn_times(
        2 / sn_inner(first, adjugate.x),
        sn_to_body(&adjugate, (sn_vector){a * w.y * w.z, b * w.z * w.x, c * w.x * w.y}));
    return (sn_vector){moments.x * change.x, moments.y * change.y, moments.z * change.z};
}

/* The impulse of the held torque and of Euler's equations over h. A fast body's torque is held in
 * the world's axes, and half of it acts before the gyroscopic impulse, which is of second order. */
static inline sn_vector sn_angular_impulse(const sn_vehicle *car, const sn_axes *axes, double h,
                                           int is_fast) {
    const sn_vector moments = car->body->moments;
    sn_vector impulse = sn_times(h, car->state->torque), spin = car->state->motion.spin;
    if (is_fast) {
        impulse = sn_to_body(axes, impulse);
        spin.x += impulse.x / (2 * moments.x), spin.y += impulse.y / (2 * moments.y);
        spin.z += impulse.z / (2 * moments.z);
    }
    return sn_plus(impulse, sn_gyroscopic_impulse(moments, spin, h));
}

/* Solves a sub-step and moves nothing. Returns 0 if no guess holds. */
static int sn_find_changes(const sn_vehicle *car, const sn_axes *axes, double h, int is_fast,
                           sn_corner *corners, sn_vector *velocity_change, sn_vector *spin_change) {
    const sn_body *body = car->body;
    const sn_body_state *s = car->state;
    const int32_t count = body->wheel_count;
    const sn_vector own_velocity = sn_to_body(axes, s->motion.velocity);
    for (int32_t n = 0; n < count; n++) sn_corner_begin(car, n, axes, own_velocity, h, &corners[n]);
    sn_vector force = s->force;
    force.z -= body->mass * car->model->gravity;
    const sn_vector impulse = sn_times(h, sn_to_body(axes, force));
    const sn_vector moment = sn_angular_impulse(car, axes, h, is_fast);

    for (int32_t round = 0; round <= SN_ROUNDS_PER_WHEEL * count; round++) {
        sn_body_system system;
        double diagonal[6];
        sn_six((sn_vector){body->mass, body->mass, body->mass}, body->moments, diagonal);
        SN_UNROLLED for (int i = 0; i < 6; i++)
            SN_UNROLLED for (int j = i; j < 6; j++) system.inertia[i][j] = i == j ? diagonal[i] : 0;
        sn_six(impulse, moment, system.impulse);
        for (int32_t n = 0; n < count; n++)
            sn_corner_add(&corners[n], car->wheels[n].mass, h, &system);
        sn_body_solve(&system);
        const double *x = system.impulse;
        *velocity_change = (sn_vector){x[0], x[1], x[2]};
        *spin_change = (sn_vector){x[3], x[4], x[5]};
        int corrected = 0;
        for (int32_t n = 0; n < count; n++)
            corrected |= sn_corner_solve(&corners[n], *velocity_change, *spin_change,
                                      round < SN_BOLD_ROUNDS || !corrected);
        if (!corrected) return 1;
    }
    return 0;
}

/* The velocity of the vehicle's centre of mass relative to the body's, in the world's axes. */
static inline sn_vector sn_wheels_drift(const sn_vehicle *car, const sn_axes *axes) {
    sn_vector moment = {0, 0, 0};
    double rising = 0;
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        moment = sn_plus(moment, sn_times(car->wheels[n].mass, sn_hub_of(car, n)));
        rising += car->wheels[n].mass * car->wheel_states[n].rate;
    }
    sn_vector momentum = sn_wedge(car->state->motion.spin, moment);
    momentum.z += rising;
    return sn_times(1 / car->body->total_mass, sn_to_world(axes, momentum));
}

/* Books a wheel's solved sub-step, before its rate changes. */
static inline void sn_book_corner(const sn_vehicle *car, int32_t n, const sn_corner *c, double h) {
    sn_body_ledger *ledger = &car->common->ledger;
    sn_wheel_state *s = &car->wheel_states[n];
    sn_book_strut(ledger, c->damping, s->jacking, s->rate, s->rate + c->change, h);
    if (c->stop) {
        const double force = c->stop > 0 ? c->bump.force + c->bump.slope * c->change
                                         : c->droop.slope * c->change - c->droop.force;
        ledger->contact_heat += force * h * (s->rate + c->change / 2);
    }
    const double travel = h * (c->closing + c->closing_change / 2);
    if (!car->wheels[n].has_soft_tyre) {
        ledger->contact_heat += c->load * travel;
        return;
    }
    const double stride = h * (c->closing + c->closing_change);
    ledger->heat +=
        (c->load - car->wheels[n].contact_stiffness * sn_max(c->depth + stride, 0)) * travel;
    s->squash = sn_max(c->depth + stride / 2, 0);
}

/* Adds what a body and its wheels hold, after a sub-step of h. */
static void sn_add_stored(const sn_vehicle *car, const sn_axes *axes, double h, sn_stored *stored) {
    const sn_body_motion *m = &car->state->motion;
    const sn_vector w = m->spin, own_velocity = sn_to_body(axes, m->velocity);
    double twice = car->body->mass * sn_inner(m->velocity, m->velocity) +
                   sn_inner(car->body->moments, (sn_vector){w.x * w.x, w.y * w.y, w.z * w.z});
    double moment = car->body->mass * (m->centre.z - h / 2 * m->velocity.z);
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_vector hub = sn_hub_of(car, n);
        sn_vector velocity = sn_plus(own_velocity, sn_wedge(w, hub));
        velocity.z += car->wheel_states[n].rate;
        twice += car->wheels[n].mass * sn_inner(velocity, velocity);
        moment += car->wheels[n].mass *
                  (m->centre.z + sn_inner(axes->z, sn_minus(hub, sn_times(h / 2, velocity))));
    }
    stored->kinetic += twice / 2, stored->potential += car->model->gravity * moment;
    stored->elastic += sn_suspension_energy(car, h);
}

/* Takes `count` sub-steps of h under the held force and torque. Returns 0 if no guess holds. */
static int sn_body_move(const sn_vehicle *car, double h, int32_t count, int is_fast,
                        sn_corner *corners) {
    sn_body_motion *motion = &car->state->motion;
    sn_axes axes = sn_axes_of(motion->attitude);
    sn_vector overall = sn_plus(motion->velocity, sn_wheels_drift(car, &axes));
    sn_vector travel = {0, 0, 0}, turn = {0, 0, 0};
    for (int32_t done = 0; done < count; done++) {
        sn_vector velocity_change, spin_change, force = car->state->force;
        if (!sn_find_changes(car, &axes, h, is_fast, corners, &velocity_change, &spin_change))
            return 0;
        for (int32_t n = 0; n < car->body->wheel_count; n++) {
            sn_wheel_state *s = &car->wheel_states[n];
            sn_book_corner(car, n, &corners[n], h);
            s->rate = sn_zero_below(s->rate + corners[n].change, SN_TINY);
            s->compression += h * s->rate;
            s->load = sn_max(0, corners[n].load);
            force = sn_plus(force, sn_times(s->load, corners[n].world_normal));
        }
        const sn_vector velocity = sn_plus(motion->velocity, sn_to_world(&axes, velocity_change));
        const sn_vector spin = sn_plus(motion->spin, sn_times(0.5, spin_change));
        travel = sn_plus(travel, sn_times(h / 2, sn_plus(motion->velocity, velocity)));
        turn = sn_plus(turn, sn_times(h, is_fast ? sn_to_world(&axes, spin) : spin));
        motion->centre = sn_plus(motion->centre, sn_times(h, velocity));
        motion->spin = sn_plus(motion->spin, spin_change);
        motion->attitude = sn_turned(motion->attitude, motion->spin, h);
        axes = sn_axes_of(motion->attitude);
        /* The body's velocity follows from the whole momentum, which therefore stays exact. */
        overall = sn_plus(overall, sn_times(h / car->body->total_mass, force));
        overall.z -= h * car->model->gravity;
        motion->velocity = sn_minus(overall, sn_wheels_drift(car, &axes));
    }
    sn_book_push(car, travel, turn, h * count);
    return 1;
}
