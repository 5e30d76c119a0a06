/* Trial steps for a host that integrates some dofs itself, under loads that it cannot state ahead.
 *
 * While no clutch or brake changes between holding and sliding, a step is linear in the torques on
 * those dofs, and the host can solve it together with any load. Each trial takes the step as one
 * tick, and leaves the state as it was.
 */

/* Large enough to stand for any host, and small enough that a row which breaks loose under it slips
 * by more than rounding. */
#define SN_OUTWEIGH 1e6
/* A slip above this share of a row's speeds comes from a shift, not from a ratio that glides. */
#define SN_SHIFT_SHARE 0.01

SN_API double sn_outweighing_inertia(const sn_kernel *k) {
    double total = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) total += k->dofs[j].inertia;
    return SN_OUTWEIGH * total;
}

static void sn_open_trial(sn_kernel *k, double step) {
    sn_copy(k->backup, k->state, sn_state_length(k->model));
    sn_latch_requests(k);
    k->whole->step = k->whole->tick = step;
    sn_open_step(k);
    sn_update_tickers(k);
    sn_prepare(k);
    sn_pose_tick(k);
}

static void sn_close_trial(sn_kernel *k) {
    sn_copy(k->state, k->backup, sn_state_length(k->model));
    sn_state_replaced(k);
}

/* Every row stays on its side, every limit where it was, and every curve on its piece. */
static void sn_solve_unchanged(sn_kernel *k) {
    sn_raise_peaks(k);
    sn_start_limits(k);
    for (int32_t c = 0; c < k->model->curve_count; c++) sn_start_rise(k, c);
    sn_apply_sides(k);
    sn_solve_linear(k);
}

/* Solves the tick in full, with a flywheel on each dof that changes speed by changes[n] if left
 * alone. Returns the weight in its torque,  weight (changes[n] - d). */
static double sn_solve_outweighed(sn_kernel *k, int32_t count, const int32_t *dofs,
                                  const double *changes) {
    const double inertia = sn_outweighing_inertia(k), weight = inertia / k->whole->tick;
    for (int32_t n = 0; n < count; n++) {
        k->dofs[dofs[n]].inertia += inertia;
        k->dofs[dofs[n]].applied += weight * changes[n];
    }
    sn_prepare(k);
    sn_pose_tick(k);
    sn_solve_tick(k);
    return weight;
}

static int sn_has_shifted(const sn_kernel *k) {
    int shifted = 0;
    for (int32_t n = 0; n < k->live.count; n++) {
        const sn_live_row *live = &k->live_rows[k->live.rows[n]];
        const int is_rigid = !live->bounded && !live->compliant;
        shifted |= is_rigid && sn_abs(live->start_slip) > SN_SHIFT_SHARE * live->goal_size;
    }
    return shifted;
}

/* A clutch that stayed shut through a shift would hand the host the whole jolt at once, so a shift
 * takes the sides that it would have under a heavy load. */
static void sn_open_foreseen_trial(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                                   double *scratch) {
    sn_open_trial(k, step);
    if (sn_has_shifted(k)) {
        sn_clear(scratch, (size_t)count);
        sn_solve_outweighed(k, count, dofs, scratch);
        sn_remember_valid_sides(k);
        sn_close_trial(k);
        sn_open_trial(k, step);
        sn_recall_valid_sides(k);
    }
    sn_solve_unchanged(k);
}

static int sn_a_slide_has_ended(sn_kernel *k) {
    int ended = 0;
    sn_review_sides(k);
    for (int32_t n = 0; n < k->bounded.count; n++) {
        const sn_live_row *live = &k->live_rows[k->bounded.rows[n]];
        ended |= !live->compliant && live->side && !live->next_side;
    }
    return ended;
}

SN_API sn_status sn_foresee(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                            double *speeds, double *inverse_inertia) {
    if ((k->faulty_field = sn_find_unordered_point(k)) >= 0) return SN_BAD_CURVE;
    sn_open_foreseen_trial(k, step, count, dofs, speeds);
    const int in_range = sn_find_end_speeds(k);
    for (int32_t n = 0; n < count; n++) {
        speeds[n] = k->masses[dofs[n]].end_speed;
        sn_load *unit_impulse = sn_empty_trial_load(k);
        unit_impulse->push[dofs[n]] = 1 / step;
        sn_respond(k, unit_impulse, &k->trial);
        for (int32_t m = 0; m < count; m++) *inverse_inertia++ = k->trial.change[dofs[m]];
    }
    sn_close_trial(k);
    return in_range ? SN_OK : SN_OVERFLOW;
}

/* When a brake breaks loose, the host has held its load still all the same. The excess torque
 * would throw a light part far ahead of that load, and other rows on to the wrong side. A slide
 * that ends needs the opposite: only a part that is free of its load comes to rest exactly. */
SN_API sn_status sn_find_excess(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                                double *excess) {
    if ((k->faulty_field = sn_find_unordered_point(k)) >= 0) return SN_BAD_CURVE;
    sn_open_foreseen_trial(k, step, count, dofs, excess);
    if (sn_a_slide_has_ended(k)) {
        sn_clear(excess, (size_t)count);
    } else {
        double *changes = excess;
        for (int32_t n = 0; n < count; n++) changes[n] = k->motion.change[dofs[n]];
        const double weight = sn_solve_outweighed(k, count, dofs, changes);
        for (int32_t n = 0; n < count; n++)
            excess[n] = weight * (k->motion.change[dofs[n]] - changes[n]);
    }
    const int in_range = sn_find_end_speeds(k);
    sn_close_trial(k);
    return in_range ? SN_OK : SN_OVERFLOW;
}
