/* Bounds that follow another row, the leader. There are two laws.
 *
 * A biased lock:  bound = max(floor, gain |leader's T|).
 *
 * A pair of grip rows, each the other's leader, shares one limit L as a friction circle. Let
 *     t = T + (slip past what T needs) / mobility
 * for each. Outside the circle, bound = L |t| / |(t, leader's t)|, which is met exactly when the
 * pair is at the limit and slides the way that it pushes. Inside, bound^2 = L^2 - (leader's t)^2.
 */

static void sn_set_bound(sn_live_row *live, double bound) {
    live->low = -bound;
    live->high = bound;
}

static int32_t sn_leader(const sn_kernel *k, int32_t row) { return k->model->shapes[row].leader; }

static int sn_is_grip(const sn_kernel *k, int32_t row) { return k->live_rows[row].law == SN_LAW_GRIP; }

static double sn_hypotenuse(double a, double b) { return sn_sqrt(a * a + b * b); }

/* Any positive value gives the same solution. Well above the pair's own slip per unit of torque, it
 * keeps t near T, where Newton's method converges best. */
static double sn_grip_mobility(const sn_kernel *k, int32_t row) {
    const int32_t pair[2] = {row, sn_leader(k, row)};
    double mobility = SN_TINY;
    for (int n = 0; n < 2; n++) {
        const sn_live_row *live = &k->live_rows[pair[n]];
        mobility += sn_compliance(live);
        for (int32_t e = live->first_entry; e < live->end_entry; e++)
            mobility += k->entries[e] * k->entries[e] * k->masses[k->model->entry_dofs[e]].mobility;
    }
    return 15 * mobility;
}

static double sn_grip_trial(const sn_kernel *k, int32_t row, double mobility) {
    const int side = k->live_rows[row].side;
    return k->motion.torque[row] + (side ? side * sn_max(sn_overrun(k, row), 0) / mobility : 0);
}

/* The change of t that k->trial stands for. */
static double sn_grip_trial_response(const sn_kernel *k, int32_t row, double mobility) {
    const sn_live_row *live = &k->live_rows[row];
    const double torque = k->trial.torque[row];
    if (!live->side) return torque;
    return torque + (sn_row_times(k, row, k->trial.change) - sn_compliance(live) * torque) / mobility;
}

/* What k->motion asks of a follower's bound. */
static sn_wish sn_follower_wish(const sn_kernel *k, int32_t row) {
    const sn_row *own = &k->rows[row];
    if (!sn_is_grip(k, row)) {
        const double bound = own->gain * sn_abs(k->motion.torque[sn_leader(k, row)]);
        return (sn_wish){sn_max(own->high, bound), bound > own->high};
    }
    const double mobility = sn_grip_mobility(k, row), limit = own->high;
    const double trial = sn_grip_trial(k, row, mobility);
    const double other = sn_grip_trial(k, sn_leader(k, row), mobility);
    const double length = sn_hypotenuse(trial, other);
    if (length > limit) return (sn_wish){limit * (sn_abs(trial) / length), 1};
    return (sn_wish){sn_sqrt((limit - sn_abs(other)) * (limit + sn_abs(other))), 0};
}

/* The change of a binding wish that k->trial stands for. */
static double sn_wish_response(const sn_kernel *k, int32_t row) {
    const int32_t leader = sn_leader(k, row);
    if (!sn_is_grip(k, row))
        return k->rows[row].gain * sn_sign(k->motion.torque[leader]) * k->trial.torque[leader];
    /* d(t / length) = other (other dt - t d other) / length^3 */
    const double mobility = sn_grip_mobility(k, row);
    const double trial = sn_grip_trial(k, row, mobility), other = sn_grip_trial(k, leader, mobility);
    const double length = sn_hypotenuse(trial, other);
    const double turn = other / length * sn_grip_trial_response(k, row, mobility) -
                        trial / length * sn_grip_trial_response(k, leader, mobility);
    return k->live_rows[row].side * k->rows[row].high * (other / length) * turn / length;
}

/* How closely a bound must meet its wish. Rounding bounds can be far too wide, so they count only
 * when `lenient`. An idle follower's torques are all rounding, so its dofs' torques count too. */
static double sn_follower_tolerance(const sn_kernel *k, int32_t row, double wish, int lenient) {
    const int32_t leader = sn_leader(k, row);
    const int is_grip = sn_is_grip(k, row);
    const double tolerance = 1e-12 * (is_grip ? k->rows[row].high : wish);
    if (!lenient) return tolerance;
    double size = (is_grip ? 1 : k->rows[row].gain) * k->size.torque[leader] + k->size.torque[row];
    for (int32_t e = k->live_rows[leader].first_entry; e < k->live_rows[leader].end_entry; e++)
        size += k->masses[k->model->entry_dofs[e]].torque_size;
    return tolerance + SN_ROUNDING * size;
}

static double sn_allowed_bound(const sn_kernel *k, int32_t row, double bound) {
    const double high = k->rows[row].high;
    return sn_is_grip(k, row) ? sn_clamp(bound, 0, high) : sn_max(bound, high);
}

/* The limit, shared in the proportion own : other. */
static double sn_share_of_limit(double limit, double own, double other) {
    const double length = sn_hypotenuse(own, other);
    return limit * (length > 0 ? own / length : sn_sqrt(0.5));
}

/* A step along the circle's tangent leaves it; this brings both bounds of the pair back. */
static void sn_return_to_circle(sn_kernel *k, int32_t row) {
    sn_live_row *own = &k->live_rows[row], *other = &k->live_rows[sn_leader(k, row)];
    const double limit = k->rows[row].high, own_bound = own->high;
    sn_set_bound(own, sn_share_of_limit(limit, own_bound, other->high));
    sn_set_bound(other, sn_share_of_limit(limit, other->high, own_bound));
}

/* Where the last tick left it. */
static double sn_first_bound(const sn_kernel *k, int32_t row) {
    const sn_row *own = &k->rows[row], *leader = &k->rows[sn_leader(k, row)];
    if (!sn_is_grip(k, row)) return sn_max(own->high, own->reach);
    if (own->side == 0 && leader->side == 0) return own->high;
    return sn_share_of_limit(own->high, sn_abs(own->torque), sn_abs(leader->torque));
}

/* For a tick that found no solution: a lock keeps to its floor, and a pair to its circle. */
static double sn_safe_bound(const sn_kernel *k, int32_t row) {
    if (!sn_is_grip(k, row)) return k->rows[row].high;
    return sn_share_of_limit(k->rows[row].high, sn_abs(k->motion.torque[row]),
                             sn_abs(k->motion.torque[sn_leader(k, row)]));
}
