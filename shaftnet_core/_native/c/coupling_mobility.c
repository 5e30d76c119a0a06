/* Trial steps for a host that integrates some dofs itself, under loads that it does not know ahead.
 *
 * While no clutch or brake changes between holding and sliding, a step is linear in the impulses on
 * those dofs,
 *     end speeds = predicted speeds + inverse inertia * impulses,
 * and the host can solve that together with any load. Each trial takes the step as one tick, and
 * leaves the state as it was.
 */

/* The dominant inertia over the network's total: large enough to stand for any host, and small
 * enough that a row which breaks loose under it slips by more than rounding. */
#define SN_DOMINANCE 1e6
/* A slip above this fraction of a row's speeds comes from a gear shift, not from a CVT's drift. */
#define SN_SHIFT_SHARE 0.01

SN_API double sn_dominant_inertia(const sn_kernel *k) {
    double total = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) total += k->dofs[j].inertia;
    return SN_DOMINANCE * total;
}

static void sn_begin_trial_tick(sn_kernel *k, double step) {
    k->whole->step = k->whole->tick = step;
    sn_sample_for_trial(k, step);
    sn_open_step(k);
    sn_update_dynamic(k);
}

static void sn_open_trial(sn_kernel *k, double step) {
    sn_copy(k->backup, k->state, sn_state_length(k->model));
    sn_latch_requests(k);
    sn_begin_trial_tick(k, step);
    sn_prepare(k);
    sn_pose_tick(k);
}

static void sn_close_trial(sn_kernel *k) {
    sn_copy(k->state, k->backup, sn_state_length(k->model));
    sn_state_replaced(k);
}

/* Solves with the active set, the outer loop's unknowns and the curves' pieces as they were. */
static void sn_solve_unchanged(sn_kernel *k) {
    sn_raise_peaks(k);
    sn_start_limits(k);
    sn_apply_active_set(k);
    sn_solve_linear(k);
}

/* Solves the tick in full, with the dominant inertia as a flywheel on each dof. Left alone, it
 * would change speed by changes[n], so its torque is  weight (changes[n] - d).  Returns that
 * weight. */
static double sn_solve_with_flywheels(sn_kernel *k, int32_t count, const int32_t *dofs,
                                      const double *changes) {
    const double inertia = sn_dominant_inertia(k), weight = inertia / k->whole->tick;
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
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const int is_rigid = !live->bounded && !live->compliant;
        shifted |= is_rigid && sn_abs(live->start_slip) > SN_SHIFT_SHARE * live->goal_size;
    }
    return shifted;
}

/* A clutch that stayed locked through a shift would hand the host the whole impact at once. So a
 * shift takes the active set that it would have under a heavy load. */
static void sn_open_prediction(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                               double *scratch) {
    sn_open_trial(k, step);
    if (sn_has_shifted(k)) {
        sn_clear(scratch, (size_t)count);
        sn_solve_with_flywheels(k, count, dofs, scratch);
        sn_save_active_set(k);
        sn_close_trial(k);
        sn_open_trial(k, step);
        sn_restore_active_set(k);
    }
    sn_solve_unchanged(k);
}

static int sn_a_slide_has_ended(sn_kernel *k) {
    int ended = 0;
    sn_review_active_set(k);
    SN_EACH_ROW (i, k->bounded) {
        const sn_live_row *live = &k->live_rows[i];
        ended |= !live->compliant && live->active_bound && !live->next_bound;
    }
    return ended;
}

SN_API sn_status sn_predict(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                            double *speeds, double *inverse_inertia) {
    if (!sn_check_curves(k)) return SN_BAD_CURVE;
    sn_open_prediction(k, step, count, dofs, speeds);
    const int in_range = sn_find_end_speeds(k);
    for (int32_t n = 0; n < count; n++) {
        speeds[n] = k->masses[dofs[n]].end_speed;
        sn_load *unit_impulse = sn_empty_trial_load(k);
        unit_impulse->force[dofs[n]] = 1 / step;
        sn_solve_for_load(k, unit_impulse, &k->trial);
        for (int32_t m = 0; m < count; m++) *inverse_inertia++ = k->trial.change[dofs[m]];
    }
    sn_close_trial(k);
    return in_range ? SN_OK : SN_OVERFLOW;
}

/* If a brake breaks loose during the period, the host has still treated its load as held. Applied
 * in full, the load's torque would then throw a light part far ahead of the load and switch other
 * rows wrongly, so the excess is held back. Nothing is held back when a row stops sliding, since a
 * part comes to rest exactly only when no flywheel stands in for its load. */
SN_API sn_status sn_find_excess(sn_kernel *k, double step, int32_t count, const int32_t *dofs,
                                double *excess) {
    if (!sn_check_curves(k)) return SN_BAD_CURVE;
    sn_open_prediction(k, step, count, dofs, excess);
    if (sn_a_slide_has_ended(k)) {
        sn_clear(excess, (size_t)count);
    } else {
        double *changes = excess;
        for (int32_t n = 0; n < count; n++) changes[n] = k->motion.change[dofs[n]];
        const double weight = sn_solve_with_flywheels(k, count, dofs, changes);
        for (int32_t n = 0; n < count; n++)
            excess[n] = weight * (k->motion.change[dofs[n]] - changes[n]);
    }
    const int in_range = sn_find_end_speeds(k);
    sn_close_trial(k);
    return in_range ? SN_OK : SN_OVERFLOW;
}
