/* Followers: rows whose bounds scale with the torque of another row, their leader.
 *     -low = high = max(floor, gain |leader's T|),   where the floor is the row's own `high`. */

static void sn_set_bound(sn_live_row *live, double bound) {
    live->low = -bound;
    live->high = bound;
}

static int32_t sn_leader(const sn_kernel *k, int32_t row) { return k->model->shapes[row].leader; }

static double sn_floor(const sn_kernel *k, int32_t row) { return k->rows[row].high; }

/* Only the bound in the direction of the row's torque matters, so both take that one's gain. */
static double sn_gain(const sn_kernel *k, int32_t row) {
    const double direction =
        k->live_rows[row].active_bound ? k->live_rows[row].active_bound : k->motion.torque[row];
    const int agrees = sn_sign(direction) == sn_sign(k->motion.torque[sn_leader(k, row)]);
    return agrees ? k->rows[row].gain : k->rows[row].counter_gain;
}

/* The bound that the torques in k->motion imply. */
static double sn_implied_bound(const sn_kernel *k, int32_t row) {
    return sn_max(sn_floor(k, row), sn_gain(k, row) * sn_abs(k->motion.torque[sn_leader(k, row)]));
}

/* The change of that bound, if it is above the floor, under the torque changes in k->trial. */
static double sn_bound_response(const sn_kernel *k, int32_t row) {
    const int32_t leader = sn_leader(k, row);
    return sn_gain(k, row) * sn_sign(k->motion.torque[leader]) * k->trial.torque[leader];
}

/* An unloaded follower's torques are all rounding, so the other torques on its dofs count too. */
static double sn_follower_rounding(const sn_kernel *k, int32_t row) {
    const int32_t leader = sn_leader(k, row);
    double size = sn_gain(k, row) * k->size.torque[leader] + k->size.torque[row];
    SN_EACH_ENTRY (e, &k->live_rows[leader]) size += k->masses[k->model->entry_dofs[e]].torque_size;
    return SN_ROUNDING * size;
}

static int sn_follower_is_met(sn_kernel *k, int32_t row, int lenient) {
    const sn_live_row *live = &k->live_rows[row];
    const double wanted = sn_implied_bound(k, row);
    const double mismatch =
        live->active_bound ? sn_abs(wanted - live->high) : sn_abs(k->motion.torque[row]) - wanted;
    return mismatch <= 1e-12 * wanted + (lenient ? sn_follower_rounding(k, row) : 0);
}

/* Whether the bound and the solution depend on each other, so that Newton's method is needed. */
static int sn_follower_is_unknown(const sn_kernel *k, int32_t row) {
    return k->live_rows[row].active_bound && sn_implied_bound(k, row) > sn_floor(k, row);
}

/* Any other follower takes the implied bound. When `cautious`, a held one moves only half way,
 * which stops two of them from passing a load back and forth for ever. */
static void sn_update_follower(sn_kernel *k, int32_t row, int cautious) {
    sn_live_row *live = &k->live_rows[row];
    const double wanted = sn_implied_bound(k, row), excess = sn_abs(k->motion.torque[row]) - wanted;
    const int halve = cautious && !live->active_bound && excess > 1e-3 * wanted;
    sn_set_bound(live, halve ? wanted + excess / 2 : wanted);
}
