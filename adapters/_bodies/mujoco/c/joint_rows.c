/* The constraint rows along one coordinate of a joint: a lock, stops, a motor or a spring. */

/* A joint closes a gap at up to this speed, and with this acceleration, in m or rad and s. That is
 * well under gravity, so that a load which is reeled in does not fly on. */
#define SN_CORRECTION_SPEED 3.0
#define SN_CORRECTION_RATE 4.0

/* A sub-step that ends with the speed s along the Jacobian adds h (s + convective) to the value.
 *
 * The convective term, about h/2 (dJ/dt) v, comes from the Jacobian's turning with the bodies. Rows
 * that allow for it hold positions, not only speeds, and so lose no energy. */
typedef struct {
    double value, rate, convective;
    sn_jacobian jacobian;
} sn_coordinate;

static inline sn_coordinate sn_coordinate_on(const sn_world *w, double value, sn_jacobian j) {
    return (sn_coordinate){value, sn_speed(w, &j), 0, j};
}

/* How fast a coordinate may move toward a stop that is `gap` away. Negative beyond it. */
static double sn_closing_speed(double gap, double h, double fastest) {
    if (gap >= 0) return gap / h;
    return -sn_min(sn_min(-gap / h, fastest), sn_sqrt(-2 * SN_CORRECTION_RATE * gap));
}

/* Holds a coordinate at zero. Until it is seated, it is brought there gently. */
static void sn_lock(sn_world *w, const sn_coordinate *c, double h, int is_seated) {
    const double gap = sn_abs(c->value);
    /* A gap closes over the longest sub-step that the pace allows, so a halved one is no harsher.
     * A slower correction would lag a fast linkage's motion, and so do work in every turn. */
    const double longest = w->laws->max_sub_step;
    const double paced = w->state.pace * longest > 1 ? sn_max(1 / w->state.pace, h) : longest;
    double speed = gap / (is_seated ? paced : h);
    if (!is_seated && gap > 0) {
        const double closing = -sn_sign(c->value) * c->rate;
        const double gentle = sn_min(-sn_closing_speed(-gap, h, SN_CORRECTION_SPEED),
                                     sn_max(closing, 0) + SN_CORRECTION_RATE * h);
        /* What comes in faster is braked evenly over the gap: deceleration = closing^2 / (2 gap).
         */
        speed = sn_min(speed, sn_max(gentle, closing - h * closing * closing / (2 * gap)));
    }
    sn_row *row = sn_add_row(w, &c->jacobian, -sn_sign(c->value) * speed - c->convective);
    row->is_lock = 1, row->workless = is_seated;
}

/* Pulls a coordinate to `rest`. `mobility` is at least the inverse inertia that it meets.
 *
 * force = -k (x- + 2 x + x+)/4 - c (share v+ + (1 - share) v-). This keeps the energy of an
 * undamped spring, however stiff. The share is a half unless the damper is so strong that it would
 * ring. */
static sn_row *sn_spring(sn_world *w, const sn_coordinate *c, double h, double rest,
                         double stiffness, double damping, double mobility,
                         sn_spring_store *store) {
    const double share = 1 - 1 / sn_max(damping * mobility * h, 2);
    const double effective = stiffness * h / 4 + damping * share, before = c->rate - c->convective;
    const double pull =
        stiffness * (c->value - rest - h * before / 4) + damping * (1 - share) * before;
    sn_row *row = sn_add_row(w, &c->jacobian, -pull / effective - c->convective);
    row->damping = effective, row->account = SN_ELASTIC;
    row->spring = (sn_spring_law){stiffness, damping, share, rest, c->value, c->convective, store};
    return row;
}

/* Holds a speed with a capped force, and takes back the `lag` of the last sub-step. */
static sn_row *sn_hold_speed(sn_world *w, const sn_coordinate *c, double h, double speed,
                             double cap, double lag) {
    sn_row *row = sn_add_row(w, &c->jacobian, speed - c->convective - lag / h);
    row->low = -cap, row->high = cap;
    return row;
}

/* The creep that such a row's compliance allowed. */
static inline double sn_lag_of(const sn_row *row, double h) {
    return row && !row->saturated ? h * (row->end_speed - row->speed) : 0;
}

static inline void sn_forget_rows(sn_free_axis *axis) {
    axis->low_stop = axis->high_stop = axis->drive = NULL;
}

static inline int sn_is_driven_rigidly(const sn_free_axis *axis) {
    return axis->holds_speed && !sn_is_finite(axis->cap);
}

static void sn_free_axis_begin_step(const sn_world *w, sn_free_axis *axis, double step) {
    if (!sn_is_driven_rigidly(axis)) axis->state.was_rigid = 0;
    /* Numbered as the motor's modes are. */
    const int pulls = axis->stiffness > 0, mode = axis->holds_speed ? !axis->yields : 2 * pulls;
    sn_aim_ramp(w, &axis->state.ramp, axis->holds_speed ? axis->speed : axis->target, mode, step);
}

/* A speed motor or a yield acts along `moving`, and all else along `c`. */
static void sn_free_axis_rows(sn_world *w, sn_free_axis *axis, const sn_coordinate *c,
                              const sn_coordinate *moving, double h) {
    const double slowest = -sn_closing_speed(c->value - axis->low, h, SN_CORRECTION_SPEED);
    const double fastest = sn_closing_speed(axis->high - c->value, h, SN_CORRECTION_SPEED);
    if (sn_is_finite(slowest))
        (axis->low_stop = sn_add_row(w, &c->jacobian, slowest - c->convective))->low = 0;
    if (sn_is_finite(fastest))
        (axis->high_stop = sn_add_row(w, &c->jacobian, fastest - c->convective))->high = 0;
    const double lack = sn_lack_of(w, &axis->state.ramp, h);
    if (axis->holds_speed) {
        double speed = axis->speed - lack;
        /* Against a stop, the force of a motor with no cap would have no bound. */
        if (sn_is_driven_rigidly(axis)) speed = sn_min(sn_max(speed, slowest), fastest);
        if (sn_is_driven_rigidly(axis) && axis->state.was_rigid == 0) {
            const double smooth = moving->rate + moving->convective + h * axis->state.ramp.rate;
            speed = sn_jump(w, sn_min(sn_max(smooth, slowest), fastest), speed, h);
        }
        axis->drive = sn_hold_speed(w, moving, h, speed, axis->cap, axis->state.lag);
    } else if (axis->stiffness > 0 || axis->damping > 0) {
        const double mobility = axis->per_inertia ? 1 : sn_free_mobility(w, &c->jacobian);
        sn_row *row = sn_spring(w, c, h, axis->target - lack, axis->stiffness, axis->damping,
                                mobility, &axis->store);
        row->low = -axis->cap, row->high = axis->cap, row->per_inertia = axis->per_inertia;
        axis->drive = row;
    }
    if (axis->low_stop) axis->low_stop->account = SN_CLOSING;
    if (axis->high_stop) axis->high_stop->account = SN_CLOSING;
    if (axis->drive && axis->is_motor) axis->drive->account = SN_SOURCE;
    if (axis->yields) axis->drive->account = SN_LOSS;
}

static inline void sn_free_axis_moved(sn_free_axis *axis, double h) {
    axis->state.lag = axis->holds_speed ? sn_lag_of(axis->drive, h) : 0;
    axis->state.was_rigid = axis->drive && sn_is_driven_rigidly(axis);
}

static inline double sn_limit_force(const sn_free_axis *axis) {
    return sn_force_of(axis->low_stop) + sn_force_of(axis->high_stop);
}

static inline int sn_is_slipping(const sn_free_axis *axis) {
    const sn_row *drive = axis->drive;
    return drive && axis->yields && drive->saturated && sn_abs(drive->end_speed) > 1e-9;
}
